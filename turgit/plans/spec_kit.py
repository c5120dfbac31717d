"""Reads the conventions of spec-kit's `tasks.md`: the order of work, the user stories, and the files in each title."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from turgit.exchange.import_limits import MAX_PATH_LENGTH, LinkCounter
from turgit.plans import order
from turgit.plans.outline import Step

_SPEC_KIT_MARK = re.compile(r"\[(P|US\d+)\]", re.IGNORECASE)
_MARKS = re.compile(r"(?:\[\w[\w-]{0,15}\](?!\()\s*)+(?=\S)")
_PHASE = re.compile(r"\W*Phase\b", re.IGNORECASE)
_STORY = re.compile(r"\b(User Story|US) ?\d", re.IGNORECASE)
_TASK_ID = r"T\d+[a-z]?"
_DEPENDS = re.compile(
    rf"(?:(?<!\s)\s++)?(\()?\b(?:depends on|blocked by|(?<=\()after):? "
    rf"({_TASK_ID}(?:(?:[\s,&+\u2013-]|and|to)+{_TASK_ID})*)(\))?",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?:[\w.@*\[\]()-]+/)+(?:[\w.*\[\]-]*\.[A-Za-z*]\w*|Dockerfile|Makefile)?")
_FILE = re.compile(
    r"[\w.-]+\.(?:py|[jt]sx?|go|rs|json|toml|ya?ml|md|txt|ini|cfg|html|css|sh|rb|java|kt|swift|cs|php|sql|vue|xml)"
)
# Names that are files at the repository's root, whichever word comes before them.
_ROOT_FILE = re.compile(
    r"\.(?:\w+ignore|gitattributes|editorconfig|env(?:\.\w+)?|\w+rc(?:\.\w+)?|pre-commit-config\.yaml)"
    r"|Makefile|Dockerfile|pyproject\.toml|package\.json|Cargo\.toml|go\.mod|CHANGELOG\.md"
)
# In "Add build/ to .gitignore", the first path is only the text that is added.
_ADDED_ENTRIES = re.compile(
    r"(?i)\b(?:add|append|ignore|exclude|list)\s.{1,300}?\s"
    r"(?=(?:to|in) (?:the )?`?[\w/]*\.(?:\w+ignore|gitattributes)\b)"
)
_PRODUCTS = re.compile(r"(?:[A-Z][\w.]*/)*[A-Z][a-z]+\.js")  # such as Express/Node.js
_WORDS_BEFORE_TARGET = ("in", "to", "into", "update", "create", "edit", "add", "write", "modify", "extend")
_WORDS_BEFORE_REFERENCE = ("per", "from", "see", "following", "using", "against", "like", "on", "run")


def is_id(name: str) -> bool:
    """Return whether the name is a spec-kit task id, such as T012."""
    return bool(re.fullmatch(r"T\d{3,}[a-z]?", name))


def apply_conventions(steps: list[Step], counter: LinkCounter) -> bool:
    """Set the steps' labels, files and prerequisites from spec-kit's layout. Return False for any other plan."""
    tasks = [step for step in steps if not step.is_heading]
    has_phase = any(_PHASE.match(step.title) for step in steps if step.is_heading)
    has_mark = any(_SPEC_KIT_MARK.match(task.title) for task in tasks)
    if not (any(is_id(task.written_id) for task in tasks) and (has_phase or has_mark)):
        return False
    names = [task.written_id for task in tasks]
    positions = {name: number for number, name in enumerate(names)}
    parallel = {task for task in tasks if _read_line(task, names, positions, counter)}
    before: list[Step] = []
    stories: list[Step] = []
    for phase, group in groupby(tasks, _phase):
        own = list(group)
        # Stories run side by side, and the phase after them waits for them all.
        if (phase and _STORY.search(phase.title)) or all(map(_has_story, own)):
            stories += order.follow(own, before, parallel, counter)
        else:
            before = order.follow(own, stories or before, parallel, counter)
            stories = []
    return True


def _phase(task: Step) -> Step | None:
    """Return the "Phase" heading above a task, or else the task's parent."""
    step = task.parent
    while step and step.parent and not _PHASE.match(step.title):
        step = step.parent
    return step if step and _PHASE.match(step.title) else task.parent


def _has_story(task: Step) -> bool:
    return any(map(_STORY.match, task.fields.get("labels", ())))


def _read_line(task: Step, names: list[str], positions: dict[str, int], counter: LinkCounter) -> bool:
    """Set a task's labels, prerequisites and files from its line. Return whether it is marked `[P]`, for parallel."""
    marks = []
    found = _MARKS.match(task.title)
    if found:
        marks = [each.upper() for each in re.findall(r"[\w-]+", found[0])]
        task.title = task.title[found.end() :]
    # An editor may have wrapped the line, whose end is then the start of the objective.
    line = f"{task.title} {re.split(r'(?m)^[-*+] |^$', task.fields['objective'])[0]}"
    links = [
        name for each in _DEPENDS.finditer(line) for name in _expand_ids(each[2], names, positions, counter)
    ]
    task.title = _DEPENDS.sub(lambda each: "" if each[1] and each[3] else each[0], task.title) or task.title
    task.fields["labels"] = [*task.fields.get("labels", ()), *(mark for mark in marks if mark != "P")]
    task.fields["depends_on"] = [*task.fields.get("depends_on", ()), *links]
    if "target_files" not in task.fields:
        shared = task.fields.get("shared_files", ())
        task.fields["target_files"] = [path for path in _target_paths(line) if path not in shared]
    return "P" in marks


def _expand_ids(
    words: str, names: list[str], positions: dict[str, int], counter: LinkCounter
) -> Iterator[str]:
    """Yield the task ids in a text, with a range such as `T001-T004` expanded."""
    for first, last in re.findall(rf"(?i)({_TASK_ID})(?:\s*(?:[\u2013-]|to)\s*({_TASK_ID}))?", words):
        if last and first in positions and positions[first] < positions.get(last, -1):
            counter.add(positions[last] - positions[first])
            yield from filter(None, names[positions[first] : positions[last] + 1])
        else:
            yield from filter(None, (first, last))


def _target_paths(line: str) -> Iterator[str]:
    """Yield the paths that a line says to work on, but not those that it only refers to."""
    previous = ""
    for word in _ADDED_ENTRIES.sub("", line).split():
        if len(word) > MAX_PATH_LENGTH:
            continue
        path = word.rpartition("](")[2].lstrip("`(\"'").rstrip("`),;:.\"'").removeprefix("./")
        path = re.sub(r"(?<=\w):\d+(?:-\d+)?$", "", path)
        is_file = previous in _WORDS_BEFORE_TARGET and _FILE.fullmatch(path)
        is_path = (
            _PATH.fullmatch(path) or is_file or _ROOT_FILE.fullmatch(path)
        ) and not _PRODUCTS.fullmatch(path)
        if is_path and previous not in _WORDS_BEFORE_REFERENCE and ".." not in path.split("/"):
            yield path
        elif not is_path and word not in ("and", "the"):
            previous = word.lower().strip("(")
