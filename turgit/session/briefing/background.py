"""The briefing's sections on what surrounds the active task: its plan's rules, and the work that it builds on."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice

from turgit import text
from turgit.git import path_patterns
from turgit.model.landing import LANDED
from turgit.model.task import COMPLETED, TASK, Task, author_of, completion_of
from turgit.plans import origin
from turgit.session.briefing.layout import (
    LONG_LIST,
    SHORT_LIST,
    Entry,
    Section,
    as_instruction,
    inline,
    quoted,
)
from turgit.store.view import View
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics
from turgit.team import notes

_COMPANIONS = ("proposal.md", "spec.md", "requirements.md", "design.md", "plan.md")
"""The documents that spec-kit, Kiro and OpenSpec keep beside a `tasks.md`."""
_MAX_SEARCHED = 60
_NOTES_OF_EACH = 2


def plan_rules(view: View, task: Task) -> Section:
    """Return the section with the plan's path, its rules, and the text of the headings above the task."""
    lineage = [task, *epics.ancestors(view, task)]
    file = next(filter(None, (origin.source_of(each).get("file") for each in lineage)), None)
    if not isinstance(file, str):
        return Section("", [], 0)
    entries = list(_path_entries(view, file))
    for each in reversed(lineage):
        rules, others = origin.split_rules(origin.texts_of(each, "context"))
        entries += [quoted("", body, "plan_rules", 700) for body in rules]
        if each in lineage[2:] and origin.source_of(each):  # the parent is named with the task
            entries.append(inline("Under the heading: ", each["title"], "plan_sections", 200, rank=1))
        if each is not task and each["objective"] and origin.source_of(each):
            entries.append(quoted("", each["objective"], "plan_sections", 700, rank=1))
        entries += [quoted("", body, "plan_sections", 700, rank=2) for body in others]
    entries = [as_instruction(each) for each in sorted(dict.fromkeys(entries), key=lambda each: each.rank)]
    return Section("## FROM THE TASK'S PLAN", entries, 400, is_essential=True, protected_group="plan_rules")


def _path_entries(view: View, file: str) -> Iterator[Entry]:
    """Yield where the plan's file can be read. One that was never committed is only in the main checkout."""
    here = os.path.join(view.repo.root, file)
    in_main_checkout = os.path.normpath(os.path.join(os.path.dirname(view.repo.common_dir), file))
    path = next(filter(os.path.isfile, (here, in_main_checkout)), None)
    if path is None:
        if file != "stdin":
            yield inline("File: ", file, "plan_rules", 200, -1, suffix=" (not on this machine)")
        return
    beside = []
    if os.path.basename(path) == "tasks.md":
        beside = [name for name in _COMPANIONS if os.path.isfile(os.path.join(os.path.dirname(path), name))]
    suffix = f" (beside it: {', '.join(beside)})" if beside else ""
    if path != here:
        suffix += " (outside your worktree, so only read it)"
    yield inline("File: ", file if path == here else path, "plan_rules", 300, -1, suffix)


def earlier_work(view: View, task: Task) -> Section:
    """Return the section with the summaries and notes of the prerequisites, and of earlier tasks on the same files."""
    related: dict[str, tuple[Task, str, float]] = {}
    for other, distance in islice(_prerequisites(view, task), LONG_LIST):
        related[other["task_id"]] = (other, "a prerequisite", 2 * distance)
    for other, path in _on_same_files(view, task):
        related.setdefault(other["task_id"], (other, f"changed {text.one_line(path, 60)}", 1))
    entries = []
    for other, relation, rank in sorted(related.values(), key=lambda each: each[2]):
        said = [completion_of(other).get("summary", ""), *_own_notes(view, other)]
        label = text.printable(f"{other['task_id']} {text.one_line(other['title'], 60)} ({relation})")
        if any(said):
            entries.append(quoted(f"{label}:", "\n".join(filter(None, said)), "earlier_tasks", 400, rank))
        elif rank == 0:
            entries.append(Entry(f"{label} left no summary.", "earlier_tasks", rank=1.5))
    return Section("## WHAT EARLIER TASKS DID AND DECIDED", entries, 300)


def _prerequisites(view: View, task: Task) -> Iterator[tuple[Task, int]]:
    """Yield the completed tasks that this one builds on, the nearest first, each with its distance from 0."""
    names = [name for each in (task, *epics.ancestors(view, task)) for name in each["depends_on"]]
    pending = deque((name, 0) for name in names)
    seen = {task["task_id"]}
    while pending and len(seen) < _MAX_SEARCHED:
        name, distance = pending.popleft()
        other = view.get(TASK, name)
        if not other or other["task_id"] in seen:
            continue
        seen.add(other["task_id"])
        parts = view.find(TASK, parent=other["task_id"], reverse=True, limit=LONG_LIST)
        pending.extendleft((part["task_id"], distance) for part in reversed(parts))
        pending.extend((each, distance + 1) for each in other["depends_on"])
        if other["status"] == COMPLETED and (not parts or completion_of(other).get("summary")):
            yield other, distance


def _on_same_files(view: View, task: Task) -> list[tuple[Task, str]]:
    """Return the latest completed tasks that changed one of this task's files, each with such a file."""
    targets = task["target_files"]
    if not targets:
        return []
    others = list(landing_state.unlanded(view))
    for target in targets[:LONG_LIST]:
        others += view.scan(TASK, landed_file=target, reverse=True, limit=SHORT_LIST)
    if any(each.endswith("/") or path_patterns.is_glob(each) for each in targets):
        others += view.scan(
            TASK, landing=LANDED, reverse=True, limit=_MAX_SEARCHED
        )  # the index has no patterns
    found = {}
    for other in sorted(others, key=lambda each: completion_of(each).get("at", ""), reverse=True):
        paths = (path for path in landing_state.files_of(other) if path_patterns.any_covers(targets, path))
        path = next(paths, None)
        if path and other["task_id"] != task["task_id"]:
            found[other["task_id"]] = (other, path)
        if len(found) == SHORT_LIST:
            break
    return list(found.values())


def _own_notes(view: View, task: Task) -> list[str]:
    """Return the latest notes that the agent who completed a task wrote on it."""
    latest, _ = notes.of_task(view, task["task_id"], SHORT_LIST)
    own = (each for each in latest if each["sender"] == author_of(task) and not notes.is_checkpoint(each))
    return [f"Note: {each['content']}" for each in own][-_NOTES_OF_EACH:]
