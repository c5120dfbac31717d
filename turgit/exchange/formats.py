"""Finds out whose data a path holds, and runs that reader."""

from __future__ import annotations

import glob
import importlib
import os
import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from turgit import text
from turgit.errors import UsageError, ValidationError
from turgit.exchange import backlog, beads, bounds, github, native, sources, taskmaster
from turgit.exchange.batch import NATIVE, Batch, loosely
from turgit.model.kind import Doc
from turgit.store import limits


class Format(NamedTuple):
    title: str
    module: str
    """Its `read` takes a text and its name, or with `is_folder` a path. It is imported only when it is needed."""
    is_folder: bool = False
    locate: Callable[[str], str | None] = lambda folder: None
    """Its data in a folder, which may be a project's root."""
    recognises: Callable[[set[str], Doc], bool] = lambda keys, first: False
    """Whether JSON is its own, by the keys of the first few objects and by the very first object."""
    endings: tuple[str, ...] = ()
    takes_prefix: bool = False


def _locate_tur(folder: str) -> str | None:
    if (inner := sources.find(folder, ".tur")) and os.path.isdir(inner):
        return inner
    signs = [sources.find(folder, each) for each in ("personas.yaml", "state.yaml", "sessions", "personas")]
    return folder if len(list(filter(None, signs))) > 1 or sources.is_named(folder, ".tur") else None


# JSON belongs to the first format that recognises it.
FORMATS = {
    "markdown": Format("a Markdown plan", "plans.markdown", endings=(".md", ".markdown"), takes_prefix=True),
    "yaml": Format("a YAML plan", "plans.yaml_list", endings=(".yaml", ".yml"), takes_prefix=True),
    NATIVE: Format("turgit's JSON Lines", "native", recognises=native.recognises),
    "github": Format("GitHub's issue JSON", "github", recognises=github.recognises, takes_prefix=True),
    "beads": Format("Beads", "beads", locate=beads.locate, recognises=beads.recognises),
    "backlog": Format("Backlog.md", "backlog", is_folder=True, locate=backlog.locate),
    "taskmaster": Format(
        "Task Master", "taskmaster", locate=taskmaster.locate, recognises=taskmaster.recognises
    ),
    "tur": Format("Tur", "tur", is_folder=True, locate=_locate_tur),
}
NAMES = tuple(FORMATS)
Progress = Callable[[int], None]


def read(
    path: str,
    wanted: str | None = None,
    masks: bool = True,
    progress: Progress = lambda count: None,
    prefix: str | None = None,
) -> Batch:
    """`path` is a plan, a tracker's file, its folder, or the root of its project."""
    if os.path.isdir(path):
        wanted, path = _in_folder(path, wanted)
    elif wanted in (None, "tur") and os.path.isfile(path) and (root := _tur_above(path)):
        wanted, path = "tur", root
    elif wanted == "tur":
        raise ValidationError(f"{path} is no folder of Tur", "name .tur, or the project's root")
    elif wanted is None and backlog.is_task_file(path):
        wanted = "backlog"
    if wanted and FORMATS[wanted].is_folder:
        return _run(Batch(wanted, masks, progress, prefix), path)
    wanted = wanted or next(
        (name for name, each in FORMATS.items() if path.lower().endswith(each.endings)), None
    )
    limit = sources.ONE_OF_MANY if wanted and FORMATS[wanted].endings else limits.IMPORT
    return read_text(bounds.read_file(path, limit), path, wanted, masks, progress, prefix)


def read_text(
    source: str,
    name: str,
    wanted: str | None = None,
    masks: bool = True,
    progress: Progress = lambda count: None,
    prefix: str | None = None,
) -> Batch:
    wanted = wanted or _of_text(source, name)
    if FORMATS[wanted].is_folder:
        raise UsageError(f"{wanted} keeps a folder, which can't come from {name}", "name the folder")
    if FORMATS[wanted].endings:
        limits.require_size(name, len(source), sources.ONE_OF_MANY)
    return _run(Batch(wanted, masks, progress, prefix), source, name)


def _run(batch: Batch, *source: str) -> Batch:
    chosen = FORMATS[batch.format]
    if batch.prefix is not None:
        batch.prefix = batch.prefix.rstrip("-")
        if not chosen.takes_prefix:
            raise UsageError(
                f"--prefix is for plans and GitHub's issues, not for {chosen.title}", "leave it out"
            )
        if not text.is_id(batch.prefix) or len(batch.prefix) > 60:
            raise UsageError("a prefix is 1 to 60 letters, digits and ._-", "for example: --prefix cart")
    importlib.import_module(f"turgit.exchange.{chosen.module}").read(*source, batch)
    return batch


def _of_text(source: str, name: str) -> str:
    if re.match(r"[\s\ufeff]*+(?:\{|\[\s*+(?![xX]?\s*\] *\w)|<<<<<<<|$)", source):
        return _of_json(source, name)
    if re.match(r"(?:\s*+(?:#.*|---)\n)*+\s*+(?:- +[\w ]+|tasks):\s", source):
        return "yaml"
    if re.search(r"(?m)^[ \t]*+(?:[-*+]|\d+[.)])\s*+\[[ xX]?\]", source):
        return "markdown"
    if name.lower().endswith((".json", ".jsonl")) and re.search(r"(?m)^[ \t]*+[\[{]", source):
        return _of_json(source, name)
    known = ", ".join(each.title for each in FORMATS.values())
    raise ValidationError(
        f"{name}, line 1: this is none of the formats that turgit reads: {known}",
        "write each task as a line such as `- [ ] Parse sizes`, or name the format with --from",
    )


def _of_json(source: str, name: str) -> str:
    objects = [value for value, _ in islice(sources.objects(source, name), 20)]
    keys = {loosely(key) for value in objects for key in value}
    return next(
        (name for name, each in FORMATS.items() if objects and each.recognises(keys, objects[0])), NATIVE
    )


def _in_folder(folder: str, wanted: str | None) -> tuple[str, str]:
    found = {name: path for name in ([wanted] if wanted else NAMES) if (path := FORMATS[name].locate(folder))}
    if len(found) > 1:
        raise UsageError(
            f"{folder} holds data of {' and '.join(found)}", f"pick one: --from {next(iter(found))}"
        )
    if found:
        return next(iter(found.items()))
    if wanted in (None, "backlog") and backlog.holds_task_files(folder):
        return "backlog", folder
    if wanted in (None, "markdown") and (plan := sources.first_file(folder, "tasks.md")):
        return "markdown", plan
    if wanted in (None, "beads"):
        beads.refuse_database(folder)
    places = ("specs/*/tasks.md", "openspec/changes/*/tasks.md", "[Pp][Ll][Aa][Nn].*", "[Tt][Oo][Dd][Oo].md")
    plans = [path for place in places for path in sorted(glob.glob(os.path.join(glob.escape(folder), place)))]
    raise ValidationError(
        f"{folder} holds nothing to import{f' from {wanted}' if wanted else ''}",
        f"name a plan, such as {plans[-1]}"
        if plans
        else f"name a plan, or a tracker's file or folder; the formats: {', '.join(NAMES)}",
    )


def _tur_above(path: str) -> str | None:
    """The `.tur` folder that one of Tur's own files lies in."""
    if not path.lower().endswith((".db", ".yaml", ".md")):
        return None
    folder = os.path.abspath(path)
    while folder != (folder := os.path.dirname(folder)):
        if os.path.basename(folder) == ".tur":
            return folder
    return None
