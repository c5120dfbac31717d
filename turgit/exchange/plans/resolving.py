"""Makes tasks of a plan's steps. What a tracker's import would mend is refused here, with its line."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from typing import Literal, cast

from turgit import text
from turgit.errors import DependencyError, TurError, ValidationError
from turgit.exchange import bounds, drafts, fitting
from turgit.exchange.batch import MEND_HINT, Batch, Record
from turgit.exchange.plans import naming, updating
from turgit.exchange.plans.outline import Plan, Step
from turgit.git import path_patterns
from turgit.model.task import CLOSED, COMPLETED, OPEN, PENDING, TASK, Task
from turgit.store import schema
from turgit.store.transaction import Transaction

_ANY_TASK = {"task_id": "A", "title": "A"}
_PATH_LISTS: tuple[Literal["target_files", "shared_files"], ...] = ("target_files", "shared_files")
_AS_THEY_ARE = (
    "status",
    "priority",
    "objective",
    "labels",
    "work_items",
    "verification_baseline",
    "context_breadcrumbs",
)


def resolved(tx: Transaction, given: Batch, plan: Plan) -> Batch:
    """A new batch, since a write may run again and must leave the given one as it is."""
    batch = replace(given, records=[], warnings=list(given.warnings))
    for step in plan.steps:
        _require_valid(step)
    names = naming.Naming(tx, plan, batch)
    ids = names.ids()
    links = _Links(tx, plan.steps, ids, bounds.LinkCounter(plan.path))
    unfinished = links.with_open_work()

    @cache
    def targets(typed: str) -> list[str]:
        """A plan's paths start at the repository's root, wherever it is imported from."""
        if len(typed) > bounds.PATH_LENGTH:
            raise ValidationError(f"a path has at most {bounds.PATH_LENGTH:,} characters")
        if "," in typed.partition("{")[2].rpartition("}")[0]:
            raise ValidationError(f"{typed} would match no file, since braces are not expanded")
        tx.refuse_secrets(typed, "a target")
        path = re.sub(r"(?<=\w):\d+(-\d+)?$", "", typed.replace("\\", "/"))  # less its line numbers
        return path_patterns.with_links_followed(
            tx.repo, [path_patterns.target(tx.repo, os.path.join(names.root, path))]
        )

    for n, step in enumerate(plan.steps):
        fields = _with_short_title(step)
        for name in _PATH_LISTS:
            try:
                fields[name] = list(
                    dict.fromkeys(path for each in fields.get(name, ()) for path in targets(each))
                )
            except TurError as error:
                message = error.message.replace(os.path.join(names.root, ""), "").removeprefix(
                    "target_files: "
                )
                raise ValidationError(f"{step.place_of(name)}: {message}", MEND_HINT) from None
        if command := (fields.get("verification_baseline") or {}).get("command"):
            tx.refuse_secrets(command, f"{step.place_of('verification_baseline')}: the baseline")
        if (status := fields.get("status", PENDING)) != _status(step):
            batch.warnings.append(
                f"{step.place_of('status')}: {status} comes in as pending, open to any agent"
            )
        is_finished = step.is_heading and ids[step] not in unfinished
        fields |= {
            "task_id": ids[step],
            "status": COMPLETED if is_finished else _status(step),
            "parent": links.parents[ids[step]],
            "depends_on": links.needs[ids[step]],
            "target_files": [each for each in fields["target_files"] if each not in fields["shared_files"]],
            "work_items": fields.get("work_items", []),
            "created_by": tx.me,
            # The oldest task is handed out first, so the digits after the milliseconds keep the plan's order.
            "created_at": f"{tx.stamp[:-1]}{n:06d}Z",
            "source": {**fields.get("source", {}), "plan": names.prefix, "file": names.file},
            "imported": {"from": naming.ORIGIN},
        }
        task = fitting.task(batch, fields)
        task["source"] |= {"id": step.name} if step.name else {}
        task["source"] |= {"heading": True} if step.is_heading else {}
        task["source"]["under"] = naming.under(step)
        task["source"]["planned"] = updating.marks(task) | {"title": naming.mark(step.title)}
        batch.records.append(Record(TASK, task, step.where))
    return batch


def _require_valid(step: Step) -> None:
    """Each field by itself, so that an error has the field's own line."""
    links = [*step.fields.get("depends_on", ()), step.fields.get("parent") or ""]
    if not all(isinstance(name, str) for name in links):
        raise ValidationError(
            f"{step.where}: `after` and `parent` name tasks by their id or title", MEND_HINT
        )
    for key in _PATH_LISTS:
        if not all(isinstance(each, str) and each.strip() for each in step.fields.get(key, ())):
            raise ValidationError(f"{step.place_of(key)}: expected a list of paths", MEND_HINT)
    own = {name: value for name, value in step.fields.items() if name in _AS_THEY_ARE}
    if not schema.accepts(TASK.schema_file, _ANY_TASK | own):
        for name, value in own.items():
            try:
                schema.validate(TASK.schema_file, _ANY_TASK | {name: value}, step.place_of(name))
            except TurError as error:
                raise type(error)(error.message, MEND_HINT) from None


def _status(step: Step) -> str:
    status = step.fields.get("status", PENDING)
    return PENDING if status in OPEN else status


def _with_short_title(step: Step) -> Task:
    """A title that is too long goes on in the objective, where an agent sees it."""
    fields = cast(Task, {**step.fields, "title": step.title})
    if len(step.title) > fitting.TITLE:
        fields["objective"] = f"{step.title}\n\n{fields.get('objective', '')}".strip()
        # Cut between words, where no secret can be halved and so escape its masking.
        fields["title"] = step.title[:120].rpartition(" ")[0] + "…"
    return fields


class _Links:
    """The parent and the prerequisites of each task, by id."""

    def __init__(
        self, tx: Transaction, steps: list[Step], ids: dict[Step, str], counter: bounds.LinkCounter
    ) -> None:
        self.tx, self.ids = tx, ids
        self.counter = counter
        self.steps = {ids[step]: step for step in steps}
        self.by_name = {name.lower(): name for name in self.steps}
        self.by_name |= {step.name.lower(): ids[step] for step in steps if step.name}
        self.by_title: dict[str, list[str]] = {}
        for step in steps:
            self.by_title.setdefault(step.title.casefold(), []).append(ids[step])
        self.parents = {ids[step]: self._parent(step) for step in steps}
        self._refuse_cycle({name: [other] if other else [] for name, other in self.parents.items()}, "parent")
        self.needs = {ids[step]: self._written(step) for step in steps}
        self._refuse_cycle(self._waiting(), "depends_on")
        self._add_implied()

    def _find(self, written: str, step: Step, field: str) -> str | None:
        name = written.strip().removeprefix("#").rstrip(".")
        if found := self.by_name.get(name.lower()):
            return found
        same = self.by_title.get(written.casefold()) or self.by_title.get(name.casefold(), [])
        if len(same) > 1:
            raise DependencyError(
                f"{step.place_of(field)}: several tasks have the title {text.one_line(written, 60)!r}",
                "give the one that is meant an id; nothing was imported",
            )
        here = None if same or not text.is_id(name) else self.tx.get(TASK, name)
        return same[0] if same else here["task_id"] if here else None

    def _missing(self, written: str, step: Step, field: str) -> DependencyError:
        return DependencyError(
            f"{step.place_of(field)}: {text.one_line(written, 60)!r} is no task, in the plan or here",
            "name a task by its id or its whole title; nothing was imported",
        )

    def _parent(self, step: Step) -> str | None:
        if not (written := step.fields.get("parent")):
            return self.ids[step.parent] if step.parent else None
        if found := self._find(written, step, "parent"):
            return found
        raise self._missing(written, step, "parent")

    def _written(self, step: Step) -> list[str]:
        found = []
        for written in step.fields.get("depends_on", ()):
            if whole := self._find(written, step, "depends_on"):
                found.append(whole)
                continue
            words = [word for word in written.split() if word not in ("and", "&")] or [written]
            for word in words:
                if not (other := self._find(word, step, "depends_on")):
                    raise self._missing(written, step, "depends_on")
                found.append(other)
        return list(dict.fromkeys(found))

    def _waiting(self) -> dict[str, list[str]]:
        """What each task waits for. A parent waits for its children, and they for its prerequisites."""
        graph = {name: list(others) for name, others in self.needs.items()}
        for name in self.needs:
            if (above := self.parents[name]) in graph:
                graph[above].append(name)
            while above in self.needs:
                self.counter.add(1 + len(self.needs[above]))
                graph[name] += self.needs[above]
                above = self.parents[above]
        return graph

    def _refuse_cycle(self, graph: dict[str, list[str]], field: str) -> None:
        for name, other in drafts.closing_links(graph):
            if field == "depends_on" and other not in self.needs[name] and name in self.needs[other]:
                name, other = other, name
            step = self.steps[name]
            problem = "would be its own ancestor" if field == "parent" else f"and {other} wait for each other"
            raise DependencyError(
                f"{step.place_of(field)}: a cycle: {name} {'waits for itself' if name == other else problem}",
                "drop one of these links; nothing was imported",
            )

    def _add_implied(self) -> None:
        """Where the layout and a written link disagree, the written one counts."""
        dependants: dict[str, list[str]] = {}
        for name, others in self.needs.items():
            for other in others:
                dependants.setdefault(other, []).append(name)
        for name, step in self.steps.items():
            written = set(self.needs[name])
            implied = [self.ids[each] for each in step.follows if self.ids[each] not in written]
            if not implied:
                continue
            waiting = self._all_waiting_for(name, dependants)
            for other in implied:
                if other not in waiting:
                    self.needs[name].append(other)
                    dependants.setdefault(other, []).append(name)

    def _all_waiting_for(self, name: str, dependants: dict[str, list[str]]) -> set[str]:
        """Return the task and all that depend on it, directly or not."""
        seen, pending = {name}, [name]
        while pending:
            direct = dependants.get(pending.pop(), [])
            self.counter.add(len(direct))
            further = set(direct) - seen
            seen |= further
            pending += further
        return seen

    def with_open_work(self) -> set[str]:
        """The tasks that have an open task somewhere below them."""
        found = set()
        for name, step in self.steps.items():
            above = None if step.is_heading or step.fields.get("status") in CLOSED else self.parents[name]
            while above and above not in found:
                found.add(above)
                above = self.parents.get(above)
        return found
