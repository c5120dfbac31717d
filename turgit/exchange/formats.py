"""Finds out whose data a path holds, and runs that reader."""

from __future__ import annotations

import os
from collections.abc import Callable

from turgit.errors import UsageError, ValidationError
from turgit.exchange import backlog, beads, native, sources, taskmaster
from turgit.exchange.batch import NATIVE, Batch, loosely
from turgit.store import limits

NAMES = ("beads", "backlog", "taskmaster", "tur", NATIVE)
_FILES = {
    "beads": (".beads/issues.jsonl", "issues.jsonl", ".beads/beads.jsonl", "beads.jsonl"),
    "taskmaster": (".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"),
}
_BACKLOG_SIGNS = ("config.yml", *backlog.FOLDERS)
_TUR_SIGNS = ("personas.yaml", "state.yaml", "sessions", "personas")
_HINT = f"name the tracker's file or folder; the formats: {', '.join(NAMES)}"
Progress = Callable[[int], None]


def read(
    path: str, wanted: str | None = None, masks: bool = True, progress: Progress = lambda count: None
) -> Batch:
    """`path` is a tracker's file, its folder, or the root of its project."""
    if os.path.isdir(path):
        wanted, path = _in_folder(path, wanted)
    elif wanted in (None, "tur") and os.path.isfile(path) and (root := _tur_above(path)):
        wanted, path = "tur", root
    elif wanted == "tur":
        raise ValidationError(f"{path} is no folder of Tur", "name .tur, or the project's root")
    elif wanted is None and path.lower().endswith(".md"):
        wanted = "backlog"
    if wanted not in ("backlog", "tur"):
        return read_text(limits.read_text(path), path, wanted, masks, progress)
    batch = Batch(wanted, masks, progress)
    if wanted == "backlog":
        backlog.read(path, batch)
    else:
        from turgit.exchange import tur  # loads YAML, which the others can do without

        tur.read(path, batch)
    return batch


def read_text(
    source: str,
    name: str,
    wanted: str | None = None,
    masks: bool = True,
    progress: Progress = lambda count: None,
) -> Batch:
    wanted = wanted or _of_text(source, name)
    if wanted == NATIVE:
        return native.read(source, name, progress)
    if wanted not in _FILES:
        raise UsageError(f"{wanted} keeps a folder, which can't come from {name}", "name the folder")
    batch = Batch(wanted, masks, progress)
    (beads.read if wanted == "beads" else taskmaster.read)(source, name, batch)
    return batch


def _of_text(source: str, name: str) -> str:
    for first, where in sources.objects(source, name):
        keys = {loosely(key) for key in first}
        if "taskid" in keys or "tur.dev" in str(first.get("$schema")).lower():
            return NATIVE
        if "id" in keys or keys >= {"key", "value"} or "_type" in first:
            return "beads"
        return "taskmaster" if taskmaster.tags(first, where) else NATIVE
    return NATIVE


def _in_folder(folder: str, wanted: str | None) -> tuple[str, str]:
    found = {name: path for name in ([wanted] if wanted else NAMES) if (path := _locate(folder, name))}
    if len(found) > 1:
        raise UsageError(
            f"{folder} holds data of {' and '.join(found)}", f"pick one: --from {next(iter(found))}"
        )
    if not found and wanted in (None, "backlog") and _holds_task_files(folder):
        return "backlog", folder
    if not found:
        raise ValidationError(f"{folder} holds nothing to import{f' from {wanted}' if wanted else ''}", _HINT)
    return next(iter(found.items()))


def _locate(folder: str, name: str) -> str | None:
    if name == "backlog":
        below = (sources.find(folder, each) for each in ("backlog", ".backlog"))
        named = (each for each in below if any(sources.find(each, sign) for sign in _BACKLOG_SIGNS))
        is_one = any(" - " in os.path.basename(path) for _, path in backlog.task_files(folder))
        return next(named, folder if is_one or _is_named(folder, "backlog", ".backlog") else None)
    if name == "tur":
        signs = sum(sources.find(folder, each) is not None for each in _TUR_SIGNS)
        inner = sources.find(folder, ".tur")
        return (
            inner
            if inner and os.path.isdir(inner)
            else folder
            if signs > 1 or _is_named(folder, ".tur")
            else None
        )
    paths = (sources.find(folder, each) for each in _FILES.get(name, ()))
    return next((path for path in paths if path and os.path.isfile(path)), None)


def _is_named(folder: str, *names: str) -> bool:
    """A project that happens to have such a name is not the tool's folder."""
    return os.path.basename(os.path.abspath(folder)).lower() in names and not sources.find(folder, ".git")


def _holds_task_files(folder: str) -> bool:
    loose = any(" - " in os.path.basename(path) for path in sources.files(folder, ".md"))
    return loose or bool(backlog.task_files(folder))


def _tur_above(path: str) -> str | None:
    """The `.tur` folder that one of Tur's own files lies in."""
    if not path.lower().endswith((".db", ".yaml", ".md")):
        return None
    folder = os.path.abspath(path)
    while folder != (folder := os.path.dirname(folder)):
        if os.path.basename(folder) == ".tur":
            return folder
    return None
