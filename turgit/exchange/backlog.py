"""Reads the folder of Backlog.md."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from turgit.errors import ValidationError
from turgit.exchange import drafts, sources
from turgit.exchange.batch import MEND_HINT, Batch, Entry, as_list, as_text, loosely
from turgit.exchange.drafts import Draft
from turgit.model.task import CANCELLED, COMPLETED
from turgit.store import limits

_FIELDS = (
    "id title status assignee reporter labels dependencies priority parent_task_id milestone ordinal "
    "created_date updated_date"
)
_STATUSES = ["To Do", "In Progress", "Done"]
# Where an id repeats, the earlier folder's task keeps it.
FOLDERS = ("tasks", "completed", "drafts", "archive")
_NO_TASKS = ("milestones", "docs", "decisions")
_ROOT_CONFIG = "backlog.config.yml"
_DEEPEST = 500


class _Config(NamedTuple):
    statuses: list[str]
    priorities: dict[str, int]
    prefix: str
    day_first: bool | None


def locate(folder: str) -> str | None:
    if (path := sources.first_file(folder, _ROOT_CONFIG)) and (
        named := _settings(path).text("backlog_directory")
    ):
        if not (found := sources.find(folder, named.replace("\\", "/").strip("/"))):
            raise ValidationError(f"{path}: backlog_directory names {named}, which is not there", MEND_HINT)
        return found
    for below in (sources.find(folder, "backlog"), sources.find(folder, ".backlog")):
        if any(sources.find(below, sign) for sign in ("config.yml", *FOLDERS)):
            return below
    near = (path for _, path in task_files(folder, 1))
    return (
        folder if sources.is_named(folder, "backlog", ".backlog") or any(map(_has_its_name, near)) else None
    )


def _has_its_name(path: str) -> bool:
    return " - " in os.path.basename(path)


def holds_task_files(folder: str) -> bool:
    return any(map(is_task_file, [*sources.files(folder, ".md"), *(path for _, path in task_files(folder))]))


def is_task_file(path: str) -> bool:
    """Whether a file is one task of Backlog.md, and not a plan."""
    if not (path.lower().endswith(".md") and os.path.isfile(path)):
        return False
    source = limits.read_text(path, sources.ONE_OF_MANY)
    if not (opening := re.match(r"(?s)\s*---[ \t]*\n(.*?)(?:\n---|\Z)", source)):
        return False
    has_id, has_status = (re.search(rf"(?im)^[^\w\n]*+{key}\W*:", opening[1]) for key in ("id", "status"))
    is_named_so = re.match(r"\S*\d - ", os.path.basename(path))
    return bool(is_named_so or (has_id and (has_status or "[ ]" not in source)))


def task_files(root: str, depth: int = _DEEPEST) -> list[tuple[str, str]]:
    """(folder, path) for each file that may be a task."""
    return [(name, path) for name in FOLDERS for path in _below(sources.find(root, name), name, depth, set())]


def _below(folder: str | None, name: str, depth: int, seen: set[str]) -> Iterator[str]:
    if folder is None or (real := os.path.realpath(folder)) in seen:  # a link may lead back up
        return
    is_archive = name == "archive" and not seen
    seen.add(real)
    yield from sources.files(folder, ".md")
    for inner in sources.folders(folder) if depth else ():
        if not (is_archive and os.path.basename(inner).lower() in _NO_TASKS):
            yield from _below(inner, name, depth - 1, seen)


def read(path: str, batch: Batch) -> None:
    """`path` is the backlog's folder, one of its folders, or one task's file."""
    root, files = path, task_files(path)
    if not files:
        root, name = _above(path)
        files = [
            (name, each) for each in (_below(path, name, _DEEPEST, set()) if os.path.isdir(path) else [path])
        ]
    sources.require_total(path, (each for _, each in files))
    config = _config(root)
    from turgit.exchange import front_matter  # loads YAML, which most other formats can do without

    found = []
    for folder, file in files:
        batch.progress(1)
        if parts := front_matter.split(limits.read_text(file, sources.ONE_OF_MANY), file):
            found.append(_draft(Entry(parts[0], _FIELDS, file), parts[1], folder, config))
        else:
            batch.skip(file, "it has no front matter, so it is no task")
    found.sort(key=lambda each: each.entry.peek("updated_date"), reverse=True)
    found.sort(key=lambda each: FOLDERS.index(each.entry.rest["folder"]))
    promoted = _promoted(found)
    for name, task in promoted.items():
        batch.skip(name, f"the draft was promoted to {task}")
    found = [each for each in found if each.name not in promoted or each.entry.rest["folder"] != "drafts"]
    became = {name.lower(): task for name, task in promoted.items()}
    resolve = resolver([each.name for each in found], config.prefix)
    drafts.add(batch, found, lambda link: resolve(became.get(link.lower(), link)))
    for name in _NO_TASKS if root == path else ():
        for folder in filter(None, (sources.find(root, name), sources.find(root, f"archive/{name}"))):
            if sources.files(folder, ".md"):
                batch.skip(folder, f"{name} are no tasks")


def _promoted(found: list[Draft]) -> dict[str, str]:
    """The task that each draft became, where the draft's file was left behind."""

    def key(each: Draft) -> tuple[str, str | None]:
        return each.title, each.fields["created_at"]

    tasks = {key(each): each.name for each in found if each.entry.rest["folder"] in ("tasks", "completed")}
    return {
        each.name: tasks[key(each)]
        for each in found
        if each.entry.rest["folder"] == "drafts" and each.title and key(each) in tasks
    }


def _above(path: str) -> tuple[str, str]:
    """The backlog's folder, and which of its folders holds the path."""
    folder = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))
    while folder != (root := os.path.dirname(folder)) and not sources.find(folder, ".git"):
        if (name := os.path.basename(folder).lower()) in FOLDERS:
            is_archived = os.path.basename(root).lower() == "archive"
            return (os.path.dirname(root), "archive") if is_archived else (root, name)
        folder = root
    return path, "tasks"


def _settings(path: str) -> Entry:
    """Only these are read. `onStatusChange` is a command, and nothing here runs one."""
    from turgit.exchange import front_matter

    fields = front_matter.fields(limits.read_text(path, sources.ONE_OF_MANY), path)
    return Entry(fields, "statuses priorities task_prefix date_format backlog_directory", path)


def _config_file(root: str) -> str | None:
    """The one at the project's root, if it names this folder. Else the folder's own, else the one just above."""
    folder = whole = os.path.abspath(root)
    while folder != (folder := os.path.dirname(folder)):
        if path := sources.first_file(folder, _ROOT_CONFIG) if os.access(folder, os.R_OK) else None:
            if _settings(path).peek("backlog_directory") and locate(folder) == whole:
                return path
            break
        if os.path.exists(os.path.join(folder, ".git")):
            break
    return sources.first_file(root, "config.yml", "config.yaml", f"../{_ROOT_CONFIG}")


def _config(root: str) -> _Config:
    entry = _settings(path) if (path := _config_file(root)) else Entry({}, "", root)
    names = entry.texts("priorities")
    return _Config(
        entry.texts("statuses") or _STATUSES,
        {loosely(name): _rank(n, len(names)) for n, name in enumerate(names)},
        entry.text("task_prefix"),
        {"d": True, "m": False}.get(entry.text("date_format")[:1].lower()),
    )


def _rank(place: int, count: int) -> int:
    """Its priorities are listed from the highest down, and are spread over our five."""
    few = {1: (2,), 2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 2, 3)}
    return few[count][place] if count in few else place * 5 // count


def _status(status: str, folder: str, config: _Config) -> str | None:
    """The board's last column is its end, unless that is plainly where work is dropped or put aside."""
    if closed := drafts.closed_as(status):
        return closed
    columns = [
        each
        for each in config.statuses
        if drafts.closed_as(each) != CANCELLED and not drafts.is_put_aside(each)
    ]
    is_end = len(columns) > 1 and loosely(status) == loosely(columns[-1])
    if folder == "completed" or (
        is_end and (columns[-1] == config.statuses[-1] or not drafts.is_workable(status))
    ):
        return COMPLETED
    return CANCELLED if folder == "archive" else None


def _draft(entry: Entry, body: str, folder: str, config: _Config) -> Draft:
    named, dash, _ = os.path.basename(entry.where).partition(" - ")
    if not (task_id := entry.text("id") or (named if dash else "")):
        raise ValidationError(f"{entry.where}, line 1: a task needs an id", "add one; nothing was imported")
    status = entry.choice("status", ",".join([*config.statuses, *_STATUSES, "Draft"]))
    if status == "Draft" and folder == "tasks" and "Draft" not in config.statuses:
        status = ""  # some versions leave it on a draft that was promoted
    draft = Draft(task_id, entry, entry.text("title"), status)
    draft.depends_on, draft.parent = entry.texts("dependencies"), entry.text("parent_task_id")
    draft.assignee = next(map(as_text, as_list(entry.rest.get("assignee"))), "")
    entry.time("updated_date", keep=True, day_first=config.day_first)
    parts = read_sections(body)
    criteria = parts.pop(CRITERIA, "")
    items, rest = drafts.checklist(criteria, boxes_only=True)
    if not items:
        items, rest = drafts.checklist(criteria)
    if rest:
        parts[CRITERIA] = rest
    crumbs = (PLAN, NOTES, SUMMARY)
    if (priority := config.priorities.get(loosely(entry.peek("priority")))) is not None:
        entry.rest["priority"] = priority
    draft.fields = {
        "status": _status(status, folder, config),
        "objective": parts.pop(DESCRIPTION, ""),
        "labels": entry.texts("labels"),
        "work_items": items,
        "context_breadcrumbs": [f"{name}: {parts.pop(name)}" for name in crumbs if name in parts],
        "created_at": entry.time("created_date", day_first=config.day_first),
    }
    if folder == "drafts":
        draft.defer("it is a draft")
    entry.rest |= {"folder": folder, **({"sections": parts} if parts else {})}
    return draft


# Finds the task that a link means. Projects change their prefix and padding, and old links stay as they were.


_ID = re.compile(r"(?:([A-Za-z][\w-]*?)-)?(\d+(?:\.\d+)*)")
_DRAFT = "draft"


def _keys(prefix: str | None, number: str) -> list[tuple[bool, str]]:
    """Drafts are numbered by themselves."""
    unpadded = ".".join(part.lstrip("0") for part in number.split("."))
    return [((prefix or "").lower() == _DRAFT, each) for each in (number, f"#{unpadded}")]


def resolver(ids: list[str], configured: str) -> Callable[[str], str]:
    """Where several of `ids` fit, the first is meant."""
    known = {name.lower() for name in ids}
    matches = [match for name in ids if (match := _ID.fullmatch(name))]
    by_number = {key: match[0] for match in reversed(matches) for key in _keys(match[1], match[2])}
    used = Counter(match[1] for match in matches if match[1] and match[1].lower() != _DRAFT)
    usual = configured.upper() or next((prefix for prefix, _ in used.most_common(1)), "TASK")
    ours = {"", "task", _DRAFT, usual.lower(), *map(str.lower, used)}

    def resolve(link: str) -> str:
        match = _ID.fullmatch(link)
        if link.lower() in known or not match or (match[1] or "").lower() not in ours:
            return link
        keys = _keys(match[1], match[2])
        missing = link if keys[0][0] else f"{usual}-{match[2]}"
        return next((by_number[key] for key in keys if key in by_number), missing)

    return resolve


# The sections in the body of a task's file.


DESCRIPTION, CRITERIA = "Description", "Acceptance Criteria"
PLAN, NOTES, SUMMARY = "Implementation Plan", "Implementation Notes", "Final Summary"
_BY_MARKER = {
    "description": DESCRIPTION,
    "ac": CRITERIA,
    "plan": PLAN,
    "notes": NOTES,
    "final_summary": SUMMARY,
    "dod": "Definition of Done",
    "comments": "Comments",
}
_BY_HEADING = {loosely(name): name for name in _BY_MARKER.values()}
_FENCES = ("```", "~~~")
_MARKER = re.compile(r"<!-- *(?:SECTION:)?(\w+):(BEGIN|END) *-->", re.IGNORECASE)


def read_sections(body: str) -> dict[str, str]:
    """Text by heading. A heading between markers, or in a code block, is part of the text."""
    lines = [line.rstrip() for line in body.split("\n")]
    markers = {
        n: each
        for n, line in enumerate(lines)
        if "<!--" in line and (each := _MARKER.fullmatch(line.strip()))
    }
    last_end = {each[1].lower(): n for n, each in markers.items() if each[2].upper() == "END"}
    fences = (
        [n for n, line in enumerate(lines) if line.startswith(_FENCES)]
        if "``" in body or "~~" in body
        else []
    )
    found: dict[str, list[str]] = {}
    heading, inside, fence = DESCRIPTION, "", ""
    for n, line in enumerate(lines):
        if n in markers and not fence:
            name, begins = markers[n][1].lower(), markers[n][2].upper() == "BEGIN"
            if begins and not inside:
                heading = _BY_MARKER.get(name, heading)
                inside = name if last_end.get(name, 0) > n else ""
            elif name == inside and not begins:
                inside = ""
        elif line.startswith("## ") and not inside and not fence:
            title = line[3:].strip()
            heading = _BY_HEADING.get(loosely(title.rstrip(":")).removesuffix("(optional)"), title)
        else:
            if fences and not inside and line.startswith(fence or _FENCES):
                fence = "" if fence or n == fences[-1] else line[:3]
            found.setdefault(heading, []).append(line)
    return {name: text for name, lines in found.items() if (text := "\n".join(lines).strip())}
