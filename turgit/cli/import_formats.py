"""The formats that `tur import` reads: detects which one a path or text has, and runs its reader."""

from __future__ import annotations

import glob
import importlib
import os
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from turgit import log, text
from turgit.errors import UsageError, ValidationError
from turgit.exchange import import_limits, json_objects, jsonl, source_files
from turgit.exchange.batch import NATIVE, Batch, Progress
from turgit.exchange.entries import fold_word
from turgit.exchange.trackers import taskmaster
from turgit.exchange.trackers.backlog import folders
from turgit.exchange.trackers.beads import issues
from turgit.plans.outline import PRD_LISTS
from turgit.store import limits


class Format(NamedTuple):
    """How to detect and read one format."""

    title: str
    module: str
    """The reader, below `turgit`. It is imported on use, since the Markdown and YAML parsers are slow to load."""
    is_folder: bool = False
    """Whether the reader's `read` takes a path. Otherwise it takes a text and its name."""
    locate: Callable[[str], str | None] = lambda folder: None
    """Returns the path of the format's data in a folder, which may be a project's root."""
    recognises: Callable[[set[str], dict[str, object]], bool] = lambda keys, first: False
    """Returns whether JSON has this format, given the folded keys of the first few objects, and the first object."""
    endings: tuple[str, ...] = ()
    """The file name endings of a plan format."""
    takes_prefix: bool = False


def _locate_tur(folder: str) -> str | None:
    """Return Tur's folder, given that folder or its project's root. None if there is none."""
    inner = source_files.find(folder, ".tur")
    if inner and os.path.isdir(inner):
        return inner
    markers = [
        source_files.find(folder, each) for each in ("personas.yaml", "state.yaml", "sessions", "personas")
    ]
    return folder if sum(map(bool, markers)) > 1 or source_files.is_named(folder, ".tur") else None


def _is_github(keys: set[str], first: dict[str, object]) -> bool:
    has_issue_url = bool(re.fullmatch(r".*/issues/\d+", str(first.get("url"))))
    return "status" not in keys and ("number" in keys or has_issue_url)


def _is_prd(keys: set[str], first: dict[str, object]) -> bool:
    own = {fold_word(key) for key in first}
    has_list = any(fold_word(key) in PRD_LISTS and isinstance(value, list) for key, value in first.items())
    is_story = "passes" in own or own >= {"description", "steps"}
    return is_story or (has_list and "id" not in own)


FORMATS = {
    "markdown": Format(
        "a Markdown plan", "plans.markdown_reader", endings=(".md", ".markdown"), takes_prefix=True
    ),
    "yaml": Format("a YAML plan", "plans.yaml_reader", endings=(".yaml", ".yml"), takes_prefix=True),
    # JSON belongs to the first format that recognises it.
    NATIVE: Format("turgit's JSON Lines", "exchange.jsonl", recognises=jsonl.recognises),
    "prd": Format("a prd.json of user stories", "plans.todo_lists", recognises=_is_prd, takes_prefix=True),
    "github": Format(
        "GitHub's issue JSON", "exchange.trackers.github", recognises=_is_github, takes_prefix=True
    ),
    "beads": Format(
        "Beads", "exchange.trackers.beads.issues", locate=issues.locate, recognises=issues.recognises
    ),
    "backlog": Format("Backlog.md", "exchange.trackers.backlog.tasks", is_folder=True, locate=folders.locate),
    "taskmaster": Format(
        "Task Master",
        "exchange.trackers.taskmaster",
        locate=taskmaster.locate,
        recognises=taskmaster.recognises,
    ),
    "tur": Format("Tur", "exchange.trackers.tur.reader", is_folder=True, locate=_locate_tur),
}
NAMES = tuple(FORMATS)


def read(
    path: str,
    format_name: str | None = None,
    masks: bool = True,
    progress: Progress = lambda count: None,
    prefix: str | None = None,
) -> Batch:
    """Read a plan, a tracker's file or folder, or a project's root into a batch. The format is detected if not
    given.
    """
    tur_folder = _enclosing_tur_folder(path)
    if os.path.isdir(path):
        format_name, path = _detect_in_folder(path, format_name)
    elif format_name in (None, "tur") and tur_folder:
        format_name = "tur"
        path = tur_folder
    elif format_name == "tur":
        raise ValidationError(f"{path} is no folder of Tur", "name .tur, or the project's root")
    elif format_name is None and folders.is_task_file(path):
        format_name = "backlog"
    if format_name and FORMATS[format_name].is_folder:
        return _run_reader(Batch(format_name, masks, progress, prefix), path)
    format_name = format_name or next(
        (name for name, each in FORMATS.items() if path.lower().endswith(each.endings)), None
    )
    limit = source_files.MAX_FILE_BYTES if format_name and FORMATS[format_name].endings else limits.IMPORT
    return read_text(import_limits.read_file(path, limit), path, format_name, masks, progress, prefix)


def read_text(
    source: str,
    name: str,
    format_name: str | None = None,
    masks: bool = True,
    progress: Progress = lambda count: None,
    prefix: str | None = None,
) -> Batch:
    """Read a text into a batch. `name` is its file name, for messages. The format is detected if not given."""
    nothing = re.fullmatch(r"[\s\ufeff]*+(\[\s*+\]\s*+)?", source)
    # JSON Lines may have no line, but a JSON file with no value is what a failed command leaves.
    is_blank_json = nothing and not nothing[1] and name.lower().endswith(".json")
    if is_blank_json or (nothing and prefix is not None and not format_name):
        raise ValidationError(
            f"{name} is empty: it holds no issue or task", "check the command that wrote it"
        )
    format_name = format_name or _detect_in_text(source, name)
    if FORMATS[format_name].is_folder:
        raise UsageError(f"{format_name} keeps a folder, which can't come from {name}", "name the folder")
    if FORMATS[format_name].endings:
        limits.require_size(name, len(source), source_files.MAX_FILE_BYTES)
    return _run_reader(Batch(format_name, masks, progress, prefix), source, name)


def _run_reader(batch: Batch, *source: str) -> Batch:
    """Validate the batch's prefix, fill the batch with its format's reader, and return it."""
    chosen = FORMATS[batch.format]
    if batch.prefix is not None:
        batch.prefix = batch.prefix.rstrip("-")
        if not chosen.takes_prefix:
            raise UsageError(
                f"--prefix is for plans and GitHub's issues, not for {chosen.title}", "leave it out"
            )
        if not text.is_id(batch.prefix) or len(batch.prefix) > 60:
            raise UsageError("a prefix is 1 to 60 letters, digits and ._-", "for example: --prefix cart")
    log.debug("reading the import as %s", chosen.title)
    importlib.import_module(f"turgit.{chosen.module}").read(*source, batch)
    return batch


def _detect_in_text(source: str, name: str) -> str:
    """Return the name of the format that a text has, or raise ValidationError."""
    if re.match(r"[\s\ufeff]*+(?:\{|\[\s*+(?![xX]?\s*\] *\w)|<<<<<<<|$)", source):
        return _detect_in_json(source, name)
    if re.match(r"(?s)\s*+---\s.*?\ntodos:", source) or re.search(r"(?m)^#{2,4} +Task \d", source):
        return "markdown"
    if re.match(r"(?:\s*+(?:#.*|---)\n)*+\s*+(?:- +[\w ]+|tasks):\s", source):
        return "yaml"
    if re.search(r"(?m)^[ \t]*+(?:[-*+]|\d+[.)])\s*+\[[ xX]?\]", source):
        return "markdown"
    if name.lower().endswith((".json", ".jsonl")) and re.search(r"(?m)^[ \t]*+[\[{]", source):
        return _detect_in_json(source, name)
    known = ", ".join(each.title for each in FORMATS.values())
    raise ValidationError(
        f"{name}, line 1: this is none of the formats that turgit reads: {known}",
        "write each task as a line such as `- [ ] Parse sizes`, or name the format with --from",
    )


def _detect_in_json(source: str, name: str) -> str:
    """Return the name of the format that a JSON text has, by its first objects."""
    objects = [value for value, _ in islice(json_objects.parse(source, name), 20)]
    keys = {fold_word(key) for value in objects for key in value}
    return next(
        (name for name, each in FORMATS.items() if objects and each.recognises(keys, objects[0])), NATIVE
    )


def _detect_in_folder(folder: str, format_name: str | None) -> tuple[str, str]:
    """Return the format and the path of the data in a folder. Raise an error if there is none, or several."""
    candidates = [format_name] if format_name else NAMES
    located = {name: FORMATS[name].locate(folder) for name in candidates}
    found = {name: path for name, path in located.items() if path}
    if len(found) > 1:
        raise UsageError(
            f"{folder} holds data of {' and '.join(found)}", f"pick one: --from {next(iter(found))}"
        )
    if found:
        return next(iter(found.items()))
    if format_name in (None, "backlog") and folders.holds_task_files(folder):
        return "backlog", folder
    plan = source_files.first_file(folder, "tasks.md")
    if format_name in (None, "markdown") and plan:
        return "markdown", plan
    if format_name in (None, "beads"):
        issues.refuse_database(folder)
    places = (
        "specs/*/tasks.md",
        ".kiro/specs/*/tasks.md",
        "openspec/changes/*/tasks.md",
        "prd.json",
        "[Pp][Ll][Aa][Nn].*",
        "[Tt][Oo][Dd][Oo].md",
    )
    plans = [path for place in places for path in sorted(glob.glob(os.path.join(glob.escape(folder), place)))]
    hint = f"name a plan, or a tracker's file or folder; the formats: {', '.join(NAMES)}"
    if plans:
        hint = f"name a plan, such as {plans[-1]}"
    origin = f" from {format_name}" if format_name else ""
    raise ValidationError(f"{folder} holds nothing to import{origin}", hint)


def _enclosing_tur_folder(path: str) -> str | None:
    """Return the `.tur` folder that contains one of Tur's own files, or None for any other path."""
    if not (os.path.isfile(path) and path.lower().endswith((".db", ".yaml", ".md"))):
        return None
    return next(
        (str(folder) for folder in Path(os.path.abspath(path)).parents if folder.name == ".tur"), None
    )
