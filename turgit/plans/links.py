"""Resolves the parents and prerequisites that a plan names or implies, and refuses cycles."""

from __future__ import annotations

from collections.abc import Container

from turgit import text
from turgit.errors import DependencyError
from turgit.exchange import cycles, import_limits
from turgit.model.task import CLOSED, TASK
from turgit.plans.outline import Step
from turgit.store.transaction import Transaction


class Links:
    """Computes `parents` and `depends_on` for each task of a plan, by task id."""

    def __init__(
        self, tx: Transaction, steps: list[Step], ids: dict[Step, str], counter: import_limits.LinkCounter
    ) -> None:
        self.tx = tx
        self.ids = ids
        self.counter = counter
        self.steps = {ids[step]: step for step in steps}
        self.by_id = {name.lower(): name for name in self.steps}
        self.by_id |= {step.written_id.lower(): ids[step] for step in steps if step.written_id}
        self.by_title: dict[str, list[str]] = {}
        for step in steps:
            self.by_title.setdefault(step.title.casefold(), []).append(ids[step])
        self.parents = {ids[step]: self._parent(step) for step in steps}
        self._refuse_cycle({name: [other] if other else [] for name, other in self.parents.items()}, "parent")
        self.depends_on = {ids[step]: self._written_prerequisites(step) for step in steps}
        self._refuse_cycle(self._wait_graph(), "depends_on")
        self._add_implied()

    def _find(self, written: str, step: Step, field: str) -> str | None:
        """Return the id of the task that a link names: by id or title in the plan, or else by id in the state."""
        name = written.strip().removeprefix("#").rstrip(".")
        if name.lower() in self.by_id:
            return self.by_id[name.lower()]
        same = self.by_title.get(written.casefold()) or self.by_title.get(name.casefold(), [])
        if len(same) > 1:
            raise DependencyError(
                f"{step.place_of(field)}: several tasks have the title {text.one_line(written, 60)!r}",
                "give the one that is meant an id; nothing was imported",
            )
        if same:
            return same[0]
        stored = self.tx.get(TASK, name) if text.is_id(name) else None
        return stored["task_id"] if stored else None

    def _require(self, name: str, written: str, step: Step, field: str) -> str:
        """Return the id of the task that `name` means. The error quotes the whole link, `written`."""
        found = self._find(name, step, field)
        if not found:
            raise DependencyError(
                f"{step.place_of(field)}: {text.one_line(written, 60)!r} is no task, in the plan or here",
                "name a task by its id or its whole title; nothing was imported",
            )
        return found

    def _parent(self, step: Step) -> str | None:
        """Return the id of the step's parent: the one in its `parent` field, or else the step that it is under."""
        written = step.fields.get("parent")
        if written:
            return self._require(written, written, step, "parent")
        return self.ids[step.parent] if step.parent else None

    def _written_prerequisites(self, step: Step) -> list[str]:
        """Return the ids that the step's `after` field names. An entry is one title, or one or more ids."""
        found = []
        for written in step.fields.get("depends_on", ()):
            whole = self._find(written, step, "depends_on")
            if whole:
                found.append(whole)
                continue
            words = [word for word in written.split() if word not in ("and", "&")] or [written]
            found += [self._require(word, written, step, "depends_on") for word in words]
        return list(dict.fromkeys(found))

    def _wait_graph(self) -> dict[str, list[str]]:
        """Return what each task waits for. A parent waits for its children, and they wait for its prerequisites."""
        graph = {name: list(others) for name, others in self.depends_on.items()}
        for name in self.depends_on:
            above = self.parents[name]
            if above in graph:
                graph[above].append(name)
            while above in self.depends_on:
                self.counter.add(1 + len(self.depends_on[above]))
                graph[name] += self.depends_on[above]
                above = self.parents[above]
        return graph

    def _refuse_cycle(self, graph: dict[str, list[str]], field: str) -> None:
        for name, other in cycles.closing_links(graph):
            if (
                field == "depends_on"
                and other not in self.depends_on[name]
                and name in self.depends_on[other]
            ):
                name, other = other, name
            step = self.steps[name]
            problem = "would be its own ancestor" if field == "parent" else f"and {other} wait for each other"
            if name == other:
                problem = "waits for itself"
            raise DependencyError(
                f"{step.place_of(field)}: a cycle: {name} {problem}",
                "drop one of these links; nothing was imported",
            )

    def _add_implied(self) -> None:
        """Add the prerequisites that the plan's layout implies, unless they would form a cycle with written ones."""
        dependants: dict[str, list[str]] = {}
        for name, others in self.depends_on.items():
            for other in others:
                dependants.setdefault(other, []).append(name)
        for name, step in self.steps.items():
            written = set(self.depends_on[name])
            implied = [self.ids[each] for each in step.implied_prerequisites if self.ids[each] not in written]
            if not implied:
                continue
            waiting = self._all_dependants(name, dependants)
            for other in implied:
                if other not in waiting:
                    self.depends_on[name].append(other)
                    dependants.setdefault(other, []).append(name)

    def _all_dependants(self, name: str, dependants: dict[str, list[str]]) -> set[str]:
        """Return the task and all that depend on it, directly or not."""
        seen, pending = {name}, [name]
        while pending:
            direct = dependants.get(pending.pop(), [])
            self.counter.add(len(direct))
            further = set(direct) - seen
            seen |= further
            pending += further
        return seen

    def with_open_descendants(self, ignored: Container[str] = ()) -> set[str]:
        """Return the ids of the tasks that have an open task below them. `ignored` has ids in lower case."""
        found = set()
        for name, step in self.steps.items():
            if step.is_heading or step.fields.get("status") in CLOSED or name.lower() in ignored:
                continue
            above = self.parents[name]
            while above and above not in found:
                found.add(above)
                above = self.parents.get(above)
        return found
