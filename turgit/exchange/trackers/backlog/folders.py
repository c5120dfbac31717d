"""Finds a Backlog.md folder, its task files and its settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from turgit.errors import ValidationError
from turgit.exchange import front_matter, source_files
from turgit.exchange.batch import FIX_HINT
from turgit.exchange.entries import Entry, fold_word

DEFAULT_STATUSES = ["To Do", "In Progress", "Done"]
# Where an id repeats, the earlier folder's task keeps it.
TASK_FOLDERS = ("tasks", "completed", "drafts", "archive")
NON_TASK_FOLDERS = ("milestones", "docs", "decisions")
_ROOT_CONFIG = "backlog.config.yml"
_MAX_DEPTH = 500


class Config(NamedTuple):
    """The settings of a backlog that matter to an import."""

    statuses: list[str]
    priorities: dict[str, int]
    prefix: str
    day_first: bool | None


def locate(folder: str) -> str | None:
    """Return the backlog's folder, given that folder or its project's root. None if there is no backlog."""
    config_path = source_files.first_file(folder, _ROOT_CONFIG)
    configured = _read_settings(config_path).peek("backlog_directory") if config_path else ""
    if configured:
        found = source_files.find(folder, configured.replace("\\", "/").strip("/"))
        if not found:
            raise ValidationError(
                f"{config_path}: backlog_directory names {configured}, which is not there", FIX_HINT
            )
        return found
    for below in (source_files.find(folder, "backlog"), source_files.find(folder, ".backlog")):
        if any(source_files.find(below, name) for name in ("config.yml", *TASK_FOLDERS)):
            return below
    names = (os.path.basename(path) for _, path in _task_files(folder, 1))
    if source_files.is_named(folder, "backlog", ".backlog") or any(" - " in name for name in names):
        return folder
    return None


def holds_task_files(folder: str) -> bool:
    """Return whether the folder, or one of its task folders, has a Backlog.md task."""
    return any(
        map(is_task_file, [*source_files.files(folder, ".md"), *(path for _, path in _task_files(folder))])
    )


def is_task_file(path: str) -> bool:
    """Return whether a file is a Backlog.md task, and not a Markdown plan."""
    if not (path.lower().endswith(".md") and os.path.isfile(path)):
        return False
    source = source_files.read_text(path)
    header = re.match(r"(?s)\s*---[ \t]*\n(.*?)(?:\n---|\Z)", source)
    if not header or re.search(r"(?im)^todos ?:", header[1]):
        return False
    has_id, has_status = (re.search(rf"(?im)^[^\w\n]*+{key}\W*:", header[1]) for key in ("id", "status"))
    has_task_name = re.match(r"\S*\d - ", os.path.basename(path))
    return bool(has_task_name or (has_id and (has_status or "[ ]" not in source)))


def _task_files(root: str, depth: int = _MAX_DEPTH) -> list[tuple[str, str]]:
    """Return (task folder, path) for each Markdown file in the backlog's task folders."""
    return [
        (name, path)
        for name in TASK_FOLDERS
        for path in _markdown_files(source_files.find(root, name), name, depth, set())
    ]


def root_and_files(path: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the backlog's folder, and (task folder, path) for each file at or below `path` that may be a task."""
    files = _task_files(path)
    if files:
        return path, files
    root, name = _enclosing_backlog(path)
    if not os.path.isdir(path):
        return root, [(name, path)]
    return root, [(name, file) for file in _markdown_files(path, name, _MAX_DEPTH, set())]


def _markdown_files(folder: str | None, name: str, depth: int, seen: set[str]) -> Iterator[str]:
    """Yield the Markdown files up to `depth` levels below a folder that is in the task folder `name`."""
    if folder is None or os.path.realpath(folder) in seen:  # a symbolic link may lead back up
        return
    is_archive = name == "archive" and not seen
    seen.add(os.path.realpath(folder))
    yield from source_files.files(folder, ".md")
    if not depth:
        return
    for inner in source_files.folders(folder):
        if not (is_archive and os.path.basename(inner).lower() in NON_TASK_FOLDERS):
            yield from _markdown_files(inner, name, depth - 1, seen)


def _enclosing_backlog(path: str) -> tuple[str, str]:
    """Return the folder of the backlog that contains the path, and the name of the task folder that the path is in."""
    start = Path(os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path)))
    for folder in (start, *start.parents):
        if source_files.find(str(folder), ".git"):
            break
        if folder.name.lower() in TASK_FOLDERS:
            if folder.parent.name.lower() == "archive":
                return str(folder.parent.parent), "archive"
            return str(folder.parent), folder.name.lower()
    return path, "tasks"


def _read_settings(path: str) -> Entry:
    """Parse a settings file. Its `onStatusChange` is a command, which an import never runs."""
    fields = front_matter.parse_lenient(source_files.read_text(path), path)
    return Entry(fields, "statuses priorities task_prefix date_format backlog_directory", path)


def _config_file(root: str) -> str | None:
    """Return the settings file: the project's if it names this folder, else the folder's own, else its parent's."""
    absolute = os.path.abspath(root)
    for folder in map(str, Path(absolute).parents):
        path = source_files.first_file(folder, _ROOT_CONFIG) if os.access(folder, os.R_OK) else None
        if path and _read_settings(path).peek("backlog_directory") and locate(folder) == absolute:
            return path
        if path or os.path.exists(os.path.join(folder, ".git")):
            break
    return source_files.first_file(root, "config.yml", "config.yaml", f"../{_ROOT_CONFIG}")


def read_config(root: str) -> Config:
    """Return the settings of the backlog in the folder `root`, with defaults for those that are missing."""
    path = _config_file(root)
    entry = _read_settings(path) if path else Entry({}, "", root)
    names = entry.take_list("priorities")
    return Config(
        entry.take_list("statuses") or DEFAULT_STATUSES,
        {fold_word(name): _priority_at(n, len(names)) for n, name in enumerate(names)},
        entry.take_text("task_prefix"),
        {"d": True, "m": False}.get(entry.take_text("date_format")[:1].lower()),
    )


def _priority_at(place: int, count: int) -> int:
    """Return the priority from 0 to 4 for the entry at `place` in a list of `count` priorities, highest first."""
    few = {1: (2,), 2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 2, 3)}
    return few[count][place] if count in few else place * 5 // count
