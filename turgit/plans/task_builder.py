"""Validates a plan's steps, and builds a task from each."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, cast

from turgit import text
from turgit.errors import TurError, ValidationError
from turgit.exchange import import_limits, sanitize
from turgit.exchange.batch import FIX_HINT, UPDATED, Batch, Record
from turgit.exchange.writer import Writer
from turgit.git import path_patterns
from turgit.model.kind import Doc
from turgit.model.task import COMPLETED, OPEN, PENDING, TASK, Status, Task
from turgit.plans import context, origin, reimport, task_ids
from turgit.plans.links import Links
from turgit.plans.outline import Step
from turgit.store import schema
from turgit.store.transaction import Transaction
from turgit.tasks import finish

_MINIMAL_TASK = {"task_id": "A", "title": "A"}
_PATH_LISTS: tuple[Literal["target_files", "shared_files"], ...] = ("target_files", "shared_files")
_COPIED_FIELDS = (
    "status",
    "priority",
    "objective",
    "labels",
    "work_items",
    "verification_baseline",
    "context_breadcrumbs",
)


@dataclass
class Plan:
    """A parsed plan, as the importer gets it in `Batch.plan`."""

    path: str
    steps: list[Step]
    """In the order of the file, so a parent comes before its children."""
    context: list[str] = field(default_factory=list)
    """The sections that apply to the whole plan, such as its rules. The most important come first."""
    above_new_work: set[str] = field(default_factory=set)
    """The ids of the tasks that get a new open task below them, as `build_tasks` found."""

    def update_task(self, writer: Writer, task: Task, current: Task, warnings: list[str]) -> str:
        """Merge a task into the stored one, and return UPDATED, UNCHANGED or the reason for skipping it."""
        is_extended = current["task_id"] in self.above_new_work and origin.source_of(current).get("heading")
        if not is_extended or current["status"] != COMPLETED:
            return reimport.update_task(writer, task, current, warnings)
        current = finish.reopen(writer.tx, task_id=current["task_id"], note="The plan added a task below it.")
        reimport.update_task(writer, task, current, warnings)
        return UPDATED

    def build_tasks(self, tx: Transaction, batch: Batch) -> Batch:
        """Return a copy of the batch that has a record for each step."""
        batch = replace(batch)
        for step in self.steps:
            _require_valid(step)
        assigner = task_ids.IdAssigner(tx, self.path, self.steps, batch)
        stored = set(assigner.taken)
        ids = assigner.assign()
        links = Links(tx, self.steps, ids, import_limits.LinkCounter(self.path))
        _warn_of_emptied_headings(self.steps, ids, links, batch)
        unfinished = links.with_open_descendants()
        self.above_new_work = links.with_open_descendants(ignored=stored) if stored else set()
        resolve_path = cache(lambda written: _resolve_path(tx, assigner.root, written))
        tops = sum(map(_is_top, self.steps))
        shared_context = _storable(self.context, tops, self.path, batch)
        tasks = [_with_short_title(step) for step in self.steps]
        for step, task in zip(self.steps, tasks, strict=True):
            _resolve_files(task, step, resolve_path, assigner.root)
        for n, (step, task) in enumerate(zip(self.steps, tasks, strict=True)):
            name = ids[step]
            command = (task.get("verification_baseline") or {}).get("command")
            if command:
                tx.refuse_secrets(command, f"{step.place_of('verification_baseline')}: the baseline")
            status = _status(step, batch)
            task |= {
                "task_id": name,
                "status": COMPLETED if step.is_heading and name not in unfinished else status,
                "parent": links.parents[name],
                "depends_on": links.depends_on[name],
                "work_items": task.get("work_items", []),
                "created_by": tx.me,
                # The oldest task is handed out first, so the digits after the milliseconds keep the plan's order.
                "created_at": f"{tx.stamp[:-1]}{n:06d}Z",
                "source": {**task.get("source", {}), "plan": assigner.prefix, "file": assigner.file},
                "imported": {"from": origin.PLAN},
            }
            own_context = _storable(step.context, 1, step.where, batch) if step.context else []
            if shared_context and _is_top(step):
                own_context = (
                    context.combined(shared_context, own_context) if own_context else [*shared_context]
                )
            if own_context:
                task["source"]["context"] = own_context
            if step.criteria:
                task["source"]["criteria"] = step.criteria
        batch.records = [
            _record(step, sanitize.fit_task(batch, task))
            for step, task in zip(self.steps, tasks, strict=True)
        ]
        return batch


def _is_top(step: Step) -> bool:
    """Return whether a step needs its own copy of the plan's rules, as it may have no parent in the plan."""
    return step.parent is None or "parent" in step.fields


def _warn_of_emptied_headings(steps: list[Step], ids: dict[Step, str], links: Links, batch: Batch) -> None:
    """Name the headings whose text no agent gets, because `parent` has moved all of their tasks elsewhere."""
    if not any("parent" in step.fields for step in steps):
        return
    above_tasks = set()
    for step in steps:
        name = None if step.is_heading else links.parents[ids[step]]
        while name and name not in above_tasks:
            above_tasks.add(name)
            name = links.parents.get(name)
    emptied = [
        step
        for step in steps
        if step.is_heading and ids[step] not in above_tasks and (step.context or step.fields.get("objective"))
    ]
    if emptied:
        titles = text.list_first([repr(text.one_line(step.title, 40)) for step in emptied])
        batch.warnings.append(
            f"{emptied[0].where}: the tasks under {titles} have another `parent`, so their agents don't get "
            "the text there; move it to that parent, or into the tasks"
        )


def _storable(texts: list[str], copies: int, where: str, batch: Batch) -> list[str]:
    """Return as much of the texts as can be stored in each of `copies` tasks, and warn if that is not all."""
    kept = context.cut(texts, copies)
    rules = origin.split_rules(texts)[0]
    if kept[: len(rules)] != rules:
        batch.warnings.append(f"{where}: its rules are too long to store, so agents get only their start")
    elif kept != texts:
        batch.warnings.append(
            f"{where}: its other sections are too long to store, so agents get only their start"
        )
    return kept


def _status(step: Step, batch: Batch) -> Status:
    """Return the status that a step comes in with. One that is under way elsewhere is pending here."""
    status = cast(Status, step.fields.get("status", PENDING))
    if status in OPEN and status != PENDING:
        batch.warnings.append(f"{step.place_of('status')}: {status} comes in as pending, open to any agent")
        return PENDING
    return status


def _record(step: Step, task: Doc) -> Record:
    """Return a masked task's record, with what the next import needs to recognise it."""
    if step.written_id:
        task["source"]["id"] = step.written_id
    if step.is_heading:
        task["source"]["heading"] = True
    task["source"]["under"] = origin.parent_fingerprint(step)
    task["source"]["planned"] = reimport.fingerprints(task) | {"title": origin.fingerprint(step.title)}
    # `_require_valid` has checked the step's values. Masking and cutting make new ones.
    given = cast(Doc, step.fields)
    valid = [
        name for name in ("work_items", "labels", "objective") if name in given and task[name] is given[name]
    ]
    return Record(TASK, task, step.where, valid_fields=valid)


def _resolve_files(task: Task, step: Step, resolve: Callable[[str], list[str]], root: str) -> None:
    """Replace a task's paths, as the plan writes them, with targets. A shared file is no target."""
    for name in _PATH_LISTS:
        if not task.get(name):
            task[name] = []
            continue
        try:
            task[name] = list(
                dict.fromkeys(path for written in task.get(name, ()) for path in resolve(written))
            )
        except TurError as error:
            message = error.message.replace(os.path.join(root, ""), "").removeprefix("target_files: ")
            raise ValidationError(f"{step.place_of(name)}: {message}", FIX_HINT) from None
    task["target_files"] = [each for each in task["target_files"] if each not in task["shared_files"]]


def _resolve_path(tx: Transaction, root: str, written: str) -> list[str]:
    """Return the targets for a path in a plan. It is relative to the repository's root, wherever the plan is."""
    if len(written) > import_limits.MAX_PATH_LENGTH:
        raise ValidationError(f"a path has at most {import_limits.MAX_PATH_LENGTH:,} characters")
    if "," in written.partition("{")[2].rpartition("}")[0]:
        raise ValidationError(f"{written} would match no file, since braces are not expanded")
    tx.refuse_secrets(written, "a target")
    path = re.sub(r"(?<=\w):\d+(-\d+)?$", "", written.replace("\\", "/"))  # without line numbers
    return path_patterns.with_links_followed(
        tx.repo, [path_patterns.target(tx.repo, os.path.join(root, path))]
    )


def _require_valid(step: Step) -> None:
    """Validate a step's fields one by one, so that an error names the field's own line."""
    links = [*step.fields.get("depends_on", ()), step.fields.get("parent") or ""]
    if not all(isinstance(name, str) for name in links):
        raise ValidationError(f"{step.where}: `after` and `parent` name tasks by their id or title", FIX_HINT)
    for key in _PATH_LISTS:
        if not all(isinstance(each, str) and each.strip() for each in step.fields.get(key, ())):
            raise ValidationError(f"{step.place_of(key)}: expected a list of paths", FIX_HINT)
    own = {name: value for name, value in step.fields.items() if name in _COPIED_FIELDS}
    if not schema.accepts(TASK.schema_file, _MINIMAL_TASK | own):
        for name, value in own.items():
            try:
                schema.validate(TASK.schema_file, _MINIMAL_TASK | {name: value}, step.place_of(name))
            except TurError as error:
                raise type(error)(error.message, FIX_HINT) from None


def _with_short_title(step: Step) -> Task:
    """Return a step's fields and title. A title that is too long is cut, and repeated whole in the objective."""
    fields = cast(Task, {**step.fields, "title": step.title})
    if len(step.title) > sanitize.MAX_TITLE:
        fields["objective"] = f"{step.title}\n\n{fields.get('objective', '')}".strip()
        # Cut between words, where no secret can be cut in half and so escape masking.
        fields["title"] = step.title[:120].rpartition(" ")[0] + "…"
    return fields
