"""Reads the folder of Backlog.md."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from turgit.errors import ValidationError
from turgit.exchange import drafts, sources
from turgit.exchange.batch import Batch, Entry, as_list, as_text, loosely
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


class _Config(NamedTuple):
    statuses: list[str]
    prefix: str
    day_first: bool | None


def task_files(root: str) -> list[tuple[str, str]]:
    """(folder, path) for each file that may be a task."""
    found = []
    for name in FOLDERS:
        folder = sources.find(root, name)
        below = [each for each in sources.folders(folder) if os.path.basename(each).lower() not in _NO_TASKS]
        found += [(name, path) for each in (folder, *below) for path in sources.files(each, ".md")]
    return found


def read(path: str, batch: Batch) -> None:
    """`path` is the backlog's folder, one of its folders, or one task's file."""
    root, files = path, task_files(path)
    if not files:
        root, name = _above(path)
        files = [(name, each) for each in (sources.files(path, ".md") if os.path.isdir(path) else [path])]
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
    drafts.add(batch, found, resolver([each.name for each in found], config.prefix))
    for name in _NO_TASKS if root == path else ():
        for folder in filter(None, (sources.find(root, name), sources.find(root, f"archive/{name}"))):
            if sources.files(folder, ".md"):
                batch.skip(folder, f"{name} are no tasks")


def _above(path: str) -> tuple[str, str]:
    """The backlog's folder, and which of its folders holds the path."""
    folder = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))
    for each in (os.path.dirname(folder), folder):
        if (name := os.path.basename(each).lower()) in (FOLDERS if each == folder else ("archive",)):
            return os.path.dirname(each), name
    return path, "tasks"


def _config(root: str) -> _Config:
    """Only these three settings are read. `onStatusChange` is a command, and nothing here runs one."""
    places = (
        sources.find(root, "config.yml"),
        sources.find(root, "config.yaml"),
        sources.find(root, "../backlog.config.yml"),
    )
    path = next(filter(None, places), None)
    from turgit.exchange import front_matter

    fields = front_matter.fields(limits.read_text(path, sources.ONE_OF_MANY), path) if path else {}
    entry = Entry(fields, "statuses task_prefix date_format", path or root)
    day_first = {"d": True, "m": False}.get(entry.text("date_format")[:1].lower())
    return _Config(entry.texts("statuses") or _STATUSES, entry.text("task_prefix"), day_first)


def _status(status: str, folder: str, config: _Config) -> str | None:
    """The board's last column is its end, unless another is plainly that."""
    if closed := drafts.closed_as(status):
        return closed
    open_ones = [each for each in config.statuses if drafts.closed_as(each) != CANCELLED]
    is_end = len(open_ones) > 1 and loosely(status) == loosely(open_ones[-1])
    if folder == "completed" or (is_end and COMPLETED not in map(drafts.closed_as, open_ones)):
        return COMPLETED
    return CANCELLED if folder == "archive" else None


def _draft(entry: Entry, body: str, folder: str, config: _Config) -> Draft:
    named, dash, _ = os.path.basename(entry.where).partition(" - ")
    if not (task_id := entry.text("id") or (named if dash else "")):
        raise ValidationError(f"{entry.where}, line 1: a task needs an id", "add one; nothing was imported")
    status = entry.choice("status", ",".join([*config.statuses, *_STATUSES, "Draft"]))
    draft = Draft(task_id, entry, entry.text("title"), status or "Draft" * (folder == "drafts"))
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
    draft.fields = {
        "status": _status(status, folder, config),
        "objective": parts.pop(DESCRIPTION, ""),
        "labels": entry.texts("labels"),
        "work_items": items,
        "context_breadcrumbs": [f"{name}: {parts.pop(name)}" for name in crumbs if name in parts],
        "created_at": entry.time("created_date", day_first=config.day_first),
    }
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
