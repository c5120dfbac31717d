"""What spec-kit's `tasks.md` says without fields: its order of work, its stories and the files of each task."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from turgit.exchange.bounds import PATH_LENGTH, LinkCounter
from turgit.exchange.plans.outline import Step
from turgit.model.task import CLOSED

_OWN_MARK = re.compile(r"\[(P|US\d+)\]", re.IGNORECASE)
_MARKS = re.compile(r"(?:\[\w[\w-]{0,15}\](?!\()\s*)+(?=\S)")
_PHASE = re.compile(r"\W*Phase\b", re.IGNORECASE)
_STORY = re.compile(r"\b(User Story|US) ?\d", re.IGNORECASE)
_LINK = r"T\d+[a-z]?"
_DEPENDS = re.compile(
    rf"(?:(?<!\s)\s++)?(\()?\b(?:depends on|blocked by|(?<=\()after):? "
    rf"({_LINK}(?:(?:[\s,&+\u2013-]|and|to)+{_LINK})*)(\))?",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?:[\w.@*\[\]()-]+/)+(?:[\w.*\[\]-]*\.[A-Za-z*]\w*|Dockerfile|Makefile)?")
_FILE = re.compile(r"[\w.-]+\.(?:py|[jt]sx?|go|rs|json|toml|ya?ml|md|txt|ini|cfg|html|css|sh)")
_PRODUCTS = re.compile(r"(?:[A-Z][\w.]*/)*[A-Z][a-z]+\.js")  # such as Express/Node.js
_BEFORE_A_FILE = ("in", "to", "into", "update", "create", "edit", "add", "write")
_BEFORE_A_SOURCE = ("per", "from", "see", "following", "using", "against", "like", "on", "run")


def is_id(name: str) -> bool:
    return bool(re.fullmatch(r"T\d{3,}[a-z]?", name))


def apply(steps: list[Step], counter: LinkCounter) -> None:
    """Does nothing to a plan of another shape."""
    tasks = [step for step in steps if not step.is_heading]
    if not any(is_id(task.name) for task in tasks) or not any(
        (_PHASE if step.is_heading else _OWN_MARK).match(step.title) for step in steps
    ):
        return
    names = [task.name for task in tasks]
    places = {name: number for number, name in enumerate(names)}
    parallel = {task for task in tasks if _read_line(task, names, places, counter)}
    before: list[Step] = []
    stories: list[Step] = []
    for phase, group in groupby(tasks, _phase):
        own = list(group)
        # Stories run side by side, and the phase after them waits for them all.
        if (phase and _STORY.search(phase.title)) or all(map(_has_story, own)):
            stories += _chain(own, before, parallel, counter)
        else:
            before, stories = _chain(own, stories or before, parallel, counter), []


def _phase(task: Step) -> Step | None:
    step = task.parent
    while step and step.parent and not _PHASE.match(step.title):
        step = step.parent
    return step if step and _PHASE.match(step.title) else task.parent


def _has_story(task: Step) -> bool:
    return any(map(_STORY.match, task.fields.get("labels", ())))


def _chain(tasks: list[Step], before: list[Step], parallel: set[Step], counter: LinkCounter) -> list[Step]:
    """Make each task follow the one above it, and return the last. Neighbours with `[P]` count as one."""
    for _, group in groupby(tasks, lambda task: (task.parent, task in parallel or task)):
        together = list(group)
        counter.add(len(together) * len(before))
        for task in together:
            task.follows = list(dict.fromkeys(before))
        # A task that was ticked out of turn holds nothing back, so what it waited for must.
        passed = [each for each in before if _is_open(each)] if not any(map(_is_open, together)) else []
        before = [*passed, *together]
    return before


def _is_open(task: Step) -> bool:
    return task.fields.get("status") not in CLOSED


def _read_line(task: Step, names: list[str], places: dict[str, int], counter: LinkCounter) -> bool:
    """Take the marks, links and files from a task's line. Whether it may run beside its neighbours."""
    marks = []
    if found := _MARKS.match(task.title):
        marks, task.title = (
            [each.upper() for each in re.findall(r"[\w-]+", found[0])],
            task.title[found.end() :],
        )
    # An editor may have wrapped the line, whose end is then the start of the objective.
    line = f"{task.title} {re.split(r'(?m)^[-*+] |^$', task.fields['objective'])[0]}"
    links = [name for each in _DEPENDS.finditer(line) for name in _linked(each[2], names, places, counter)]
    task.title = _DEPENDS.sub(lambda each: "" if each[1] and each[3] else each[0], task.title) or task.title
    task.fields["labels"] = [*task.fields.get("labels", ()), *(mark for mark in marks if mark != "P")]
    task.fields["depends_on"] = [*task.fields.get("depends_on", ()), *links]
    if "target_files" not in task.fields:
        shared = task.fields.get("shared_files", ())
        task.fields["target_files"] = [path for path in _paths(line) if path not in shared]
    return "P" in marks


def _linked(words: str, names: list[str], places: dict[str, int], counter: LinkCounter) -> Iterator[str]:
    for first, last in re.findall(rf"(?i)({_LINK})(?:\s*(?:[\u2013-]|to)\s*({_LINK}))?", words):
        if first in places and last in places and places[first] < places[last]:
            counter.add(places[last] - places[first])
            yield from filter(None, names[places[first] : places[last] + 1])
        else:
            yield from filter(None, (first, last))


def _paths(line: str) -> Iterator[str]:
    """The paths that a line says to work on, and not those that it only refers to."""
    previous = ""
    for word in line.split():
        if len(word) > PATH_LENGTH:
            continue
        path = word.rpartition("](")[2].lstrip("`(\"'").rstrip("`),;:.\"'").removeprefix("./")
        is_path = _PATH.fullmatch(path) or (previous in _BEFORE_A_FILE and _FILE.fullmatch(path))
        is_path = None if _PRODUCTS.fullmatch(path) else is_path
        if is_path and previous not in _BEFORE_A_SOURCE and ".." not in path.split("/"):
            yield path
        elif not is_path and word != "and":
            previous = word.lower().strip("(")
