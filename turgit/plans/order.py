"""Finds the order that a plan implies by its layout, or states in sentences such as "US2 requires T002"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from turgit.exchange.batch import Batch
from turgit.exchange.import_limits import LinkCounter
from turgit.plans.outline import Step
from turgit.plans.sections import Section

_TASK = r"T\d{3,}[a-z]?"
_NAME = re.compile(
    rf"\b(?:(?P<first>{_TASK})(?:\s?[\u2013-]\s?(?P<last>{_TASK}))?"
    r"|(?P<story>(?:[A-Z]+-)?US ?\d+|(?i:(?:user )?story) \d+)|(?i:phase) (?P<phase>\d+(?:\.\d+)?)(?!-\d))\b"
)
_NEEDS = re.compile(
    r"(?i)\b(?:depends? (?:up)?on|dependencies:|requires?|needs?|after|blocked by|builds on|extends)"
)
_PRECEDES = re.compile(r"(?i)\b(?:before|blocks)\b")
_ARROW = re.compile(r"→|->")
_NO_CONSTRAINT = re.compile(r"(?i)\b(?:no|not|none|may|independent(?:ly)?|parallel|any order|shares)\b")
_CLAUSE_END = re.compile(r"\s[-\u2013\u2014]\s|[;.]\s|\sbut\s")


def chain(steps: list[Step]) -> None:
    """Make each task follow the one above it. A task that names its own prerequisites waits only for those."""
    tasks = [step for step in steps if not step.is_heading]
    by_id = {task.written_id.lower(): task for task in tasks if task.written_id}
    loose_ends: dict[Step, None] = {}  # the open tasks that no open task waits for yet
    for above, task in zip([None, *tasks], tasks, strict=False):
        if "depends_on" not in task.fields and above:
            # A task that was ticked out of turn blocks nothing, so the open ones above it must.
            task.implied_prerequisites = list(loose_ends | {above: None}) if task.is_open else [above]
        if task.is_open:
            named = (by_id.get(name.lower(), task) for name in task.fields.get("depends_on", ()))
            for other in (*task.implied_prerequisites, *named):
                loose_ends.pop(other, None)
            loose_ends[task] = None


def follow(tasks: list[Step], before: list[Step], parallel: set[Step], counter: LinkCounter) -> list[Step]:
    """Make each task follow the one above it, and return those that the next must follow. Neighbours in `parallel`
    count as one.
    """
    for _, group in groupby(tasks, lambda task: (task.parent, task in parallel or task)):
        together = list(group)
        counter.add(len(together) * len(before))
        for task in together:
            task.implied_prerequisites = list(dict.fromkeys(before))
        # Tasks that were ticked out of turn block nothing, so their open prerequisites must.
        is_ticked = not any(task.is_open for task in together)
        before = [*(task for task in before if task.is_open), *together] if is_ticked else together
    return before


class StatedOrder:
    """Adds the prerequisites that sentences state between a spec-kit plan's tasks, stories and phases."""

    def __init__(self, steps: list[Step], counter: LinkCounter, batch: Batch) -> None:
        self.counter = counter
        self.batch = batch
        self.tasks = [step for step in steps if not step.is_heading]
        self.positions = {task.written_id: n for n, task in enumerate(self.tasks)}
        self.groups: dict[str, list[Step]] = {}
        for task in self.tasks:
            titles = list(task.fields.get("labels", ()))
            above = task.parent
            while above:
                titles.append(above.title)
                above = above.parent
            for key in {_group_key(name) for title in titles for name in _NAME.finditer(title)}:
                self.groups.setdefault(key, []).append(task)

    def read(self, rest: list[Section], parents: dict[Section, Step], lines: list[str], name: str) -> None:
        """Read the plan's section on dependencies, and each phase's own line such as "Depends on: US1"."""
        for section in [*parents, *rest]:
            is_about_order = section not in parents and any(
                "dependenc" in each.title.lower() for each in section.lineage()
            )
            for n in range(section.text_start, section.end):
                line = lines[n].replace("*", "").strip(" -\t")
                if is_about_order:
                    self._read_sentence(line, f"{name}, line {n + 1}")
                elif section in parents and _NEEDS.match(line):
                    self._read_sentence(f"{section.title.partition(':')[0]}: {line}", f"{name}, line {n + 1}")

    def _read_sentence(self, line: str, where: str) -> None:
        """Add the links that a line states. Warn if it relates tasks that have no order, in a way that is not known."""
        named = self._named(line)
        if len(named) < 2:
            return
        self.counter.add(len(named) ** 2)
        pairs = list(self._stated_pairs(line))
        for first, then in pairs:
            self._link(first, then, where)
        if pairs or _NO_CONSTRAINT.search(line):
            return
        if not all(self._is_ordered(*pair) for pair in pairwise(named)):
            self.batch.warnings.append(
                f"{where}: the line names tasks that run side by side; if it means an order, add `after:` to them"
            )

    def _stated_pairs(self, line: str) -> Iterator[tuple[list[Step], list[Step]]]:
        """Yield each pair of task groups that a line puts in order, the earlier one first."""
        if _ARROW.search(line):
            parts = _ARROW.split(line)
            stages = [self._named(parts[0].rpartition(":")[2]) or self._named(parts[0])]
            stages += [self._named(_CLAUSE_END.split(part)[0]) for part in parts[1:]]
            for earlier, later in pairwise(stages):
                yield from ((first, then) for first in earlier for then in later)
            return
        label, colon, statement = line.partition(":")
        if not colon or _NEEDS.search(label) or _PRECEDES.search(label):
            label, statement = "", line
        for clause in _CLAUSE_END.split(statement):
            verb = _NEEDS.search(clause) or _PRECEDES.search(clause)
            if not verb or _NO_CONSTRAINT.search(clause[: verb.start()].replace("parallel", "")):
                continue
            subjects = self._named(clause[: verb.start()]) or self._named(label)
            objects = self._named(_NO_CONSTRAINT.split(clause[verb.end() :])[0])
            if verb.re is _PRECEDES:
                subjects, objects = objects, subjects
            yield from ((first, then) for first in objects for then in subjects)

    def _named(self, words: str) -> list[list[Step]]:
        """Return the tasks that each name in a text stands for."""
        found = []
        for name in _NAME.finditer(words):
            if name["first"] in self.positions:
                first = self.positions[name["first"]]
                found.append(self.tasks[first : self.positions.get(name["last"], first) + 1])
            elif not name["first"]:
                found.append(self.groups.get(_group_key(name), []))
        self.counter.add(sum(map(len, found)))
        return [each for each in found if each]

    def _link(self, first: list[Step], then: list[Step], where: str) -> None:
        """Make the open tasks of `then` wait for those of `first`, with no link that others imply."""
        if not set(first).isdisjoint(then):
            return
        for task in then:
            if not task.is_open:
                continue
            waits_for = self._prerequisites(task)
            for other in reversed(first):
                if other in waits_for or not other.is_open:
                    continue
                further = self._prerequisites(other)
                if task in further:
                    self.batch.warnings.append(
                        f"{where}: {task.written_id} can't wait for {other.written_id}, which comes after it"
                    )
                    return
                task.implied_prerequisites.append(other)
                waits_for |= further

    def _is_ordered(self, first: list[Step], second: list[Step]) -> bool:
        """Return whether two groups of tasks overlap, have an order already, or need none since one is finished."""
        first, second = ([task for task in group if task.is_open] for group in (first, second))
        if not (first and second and set(first).isdisjoint(second)):
            return True
        return first[0] in self._prerequisites(second[-1]) or second[0] in self._prerequisites(first[-1])

    def _prerequisites(self, task: Step) -> set[Step]:
        """Return the open tasks that a task waits for by the plan's layout, directly or not."""
        found: set[Step] = set()
        pending = [task]
        while pending:
            direct = {each for each in pending.pop().implied_prerequisites if each.is_open} - found
            found |= direct
            pending += direct
        self.counter.add(len(found) // 10)
        return found


def _group_key(name: re.Match[str]) -> str:
    """Return one spelling for "User Story 2" and "US2", and another for "Phase 2"."""
    if name["story"]:
        return re.sub(r"(?i)(?:user )?story", "US", name["story"]).replace(" ", "")
    return f"phase {name['phase']}"
