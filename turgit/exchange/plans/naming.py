"""Gives each step of a plan its id: that of the task which an earlier import made of it, or else a new one."""

from __future__ import annotations

import difflib
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import TypeVar

from turgit import text
from turgit.errors import UsageError, ValidationError
from turgit.exchange import fitting
from turgit.exchange.batch import MEND_HINT, STDIN, Batch
from turgit.exchange.plans.outline import Plan, Step
from turgit.model.kind import Doc
from turgit.model.task import CLOSED, TASK, Task
from turgit.privacy import secrets
from turgit.store.view import View

ORIGIN = "plan"
"""What `imported.from` says, so that a plan may change its format."""
_COMMON_NAMES = ("tasks", "plan", "todo", "readme", "index")
_MOST_COMPARISONS = 40_000
New = TypeVar("New")
Old = TypeVar("Old")


def mark(value: object) -> str:
    """Stands for a value of the plan, so that the next import can tell whether the plan changed it."""
    return fitting.digest(value)[:8]


def about(task: Task) -> Doc:
    """What an import of a plan recorded in the task."""
    return task.get("source", {}) if task.get("imported", {}).get("from") == ORIGIN else {}


def planned(task: Task) -> Doc:
    marks = about(task).get("planned")
    return marks if isinstance(marks, dict) else {}


class Naming:
    def __init__(self, view: View, plan: Plan, batch: Batch) -> None:
        self.view, self.steps, self.batch = view, plan.steps, batch
        self.root = view.repo.root or view.repo.cwd
        self.file = STDIN if plan.path == STDIN else self._relative(plan.path)
        self.taken: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}
        """For each id that several steps want, the numbers that have not been tried yet."""
        from_plans = []
        for task in view.scan(TASK):
            self.taken.add(task["task_id"].lower())
            if about(task):
                from_plans.append(task)
        files = {str(about(task).get("file")) for task in from_plans} - {self.file}
        # A plan whose file is gone may have been moved here.
        self.other_files = {each for each in files if os.path.isfile(os.path.join(self.root, each))}
        self.prefix = batch.prefix or self._prefix(from_plans)
        self.earlier = [
            task
            for task in from_plans
            if about(task).get("plan") == self.prefix and not self._is_another_plans(task)
        ]

    def _relative(self, path: str) -> str:
        try:
            return os.path.relpath(os.path.realpath(path), self.root).replace(os.sep, "/")
        except ValueError:  # on another drive
            return os.path.basename(path)

    def _is_another_plans(self, task: Task) -> bool:
        return str(about(task).get("file")) in self.other_files

    def _prefix(self, from_plans: list[Task]) -> str:
        if self.file == STDIN:
            if any(step.needs_prefix for step in self.steps):
                raise UsageError(
                    "a plan from stdin has no name to put before its numbers", "add --prefix NAME"
                )
            return STDIN
        if own := [task for task in from_plans if about(task).get("file") == self.file]:
            return str(about(max(own, key=lambda task: task.get("created_at", ""))).get("plan"))
        *folders, stem = (part for part in os.path.splitext(self.file)[0].split("/") if part != "..")
        parts = [stem]
        if folders and stem.lower() in _COMMON_NAMES:
            # OpenSpec puts a date before the folder's name when it archives a change.
            parts = [re.sub(r"^\d{4}-\d\d-\d\d-", "", folders.pop()), *([stem] * (stem.lower() != "tasks"))]
        used = {about(task).get("plan") for task in from_plans if self._is_another_plans(task)}
        while (prefix := _slug("-".join(parts), 60)) in used and folders:
            parts.insert(0, folders.pop())
        if prefix in used:
            prefix = f"{prefix}-{mark(self.file)[:4]}"
        self._require_not_renamed(from_plans, prefix)
        return prefix

    def _require_not_renamed(self, from_plans: list[Task], prefix: str) -> None:
        """Refuse a new file that has most of the titles of a plan whose file is gone. Its tasks would be doubled."""
        titles = {mark(step.title) for step in self.steps if step.needs_prefix or not step.name}
        matches: dict[tuple[str, str], set[str]] = {}
        for task in from_plans:
            file, title = str(about(task).get("file")), str(planned(task).get("title"))
            if title in titles and file != STDIN and file not in self.other_files:
                matches.setdefault((str(about(task).get("plan")), file), set()).add(title)
        if not matches:
            return
        (old_prefix, old_file), shared = max(
            matches.items(), key=lambda each: (len(each[1]), each[0][0] == prefix)
        )
        if old_prefix != prefix and len(shared) >= 2 and 2 * len(shared) > len(titles):
            raise ValidationError(
                f"{self.file} has most of the tasks of {old_file}, which is gone",
                f"if it is that plan, add --prefix {old_prefix}; if it is a new one, add --prefix {prefix}",
            )

    def ids(self) -> dict[Step, str]:
        self._require_unique()
        own = [step for step in self.steps if step.name and not step.needs_prefix]
        found = {step: step.name for step in own if step.name.lower() in self.taken}
        named = {step.name.lower() for step in own}
        left = {key: task for task in self.earlier if (key := task["task_id"].lower()) not in named}

        def settle(pairs: Iterable[tuple[Step, Task]]) -> None:
            for step, task in list(pairs):
                found[step] = left.pop(task["task_id"].lower())["task_id"]

        def unsettled() -> list[Step]:
            return [step for step in self.steps if step not in found]

        # The title counts before the number, since one task that is put in between renumbers all that follow.
        for strictness in (2, 1):
            settle(self._with_same_title(unsettled(), list(left.values()), strictness))
        found |= {step: step.name for step in own if step not in found}
        is_known = any(not step.is_heading and found[step].lower() in self.taken for step in found)
        moved = list(self._with_same_title(unsettled(), list(left.values()), 0))
        # A new plan in an old file may share a title such as "Write tests", whose work is then still to do.
        is_known = is_known or 2 * len(moved) >= sum(not step.is_heading for step in self.steps)
        settle(pair for pair in moved if is_known or pair[1]["status"] not in CLOSED)
        numbered = {str(about(task).get("id")).lower(): task for task in left.values()}
        pairs = [(step, task) for step in unsettled() if (task := numbered.get(step.name.lower()))]
        self._require_same_plan(pairs, is_known)
        settle(pairs)
        if self.file == STDIN and not self.batch.prefix:
            left.clear()  # nothing says that what came from stdin before was this plan
        is_lone = sum(not step.is_heading for step in self.steps) == 1
        unnumbered = [
            task
            for task in left.values()
            if not about(task).get("id") and (is_known or is_lone or task["status"] not in CLOSED)
        ]
        for is_heading in (True, False):
            steps = [step for step in unsettled() if step.is_heading == is_heading]
            tasks = [task for task in unnumbered if bool(about(task).get("heading")) == is_heading]
            reworded = alike(steps, tasks, lambda step: step.title, lambda task: task["title"])
            self.batch.warnings += [
                f"{step.where}: taken for a rewording of {task['task_id']}, {text.one_line(task['title'], 60)!r}"
                for step, task in reworded
            ]
            settle(reworded)
        self._report_left(left.values())
        self.taken |= named
        for step in sorted(unsettled(), key=lambda step: not step.name):
            found[step] = self._new_id(step)
        for step in self.steps:
            self._check(step, found[step])
        return found

    def _require_unique(self) -> None:
        seen: dict[str, Step] = {}
        for step in self.steps:
            if step.name and not fitting.is_id(step.name):
                raise ValidationError(
                    f"{step.place_of('task_id')}: an id is 1 to 128 letters, digits and ._-", MEND_HINT
                )
            if step.name and (first := seen.setdefault(step.name.lower(), step)) is not step:
                raise ValidationError(
                    f"{step.where}: the id {step.name} is also that of {first.where}", MEND_HINT
                )

    def _with_same_title(
        self, steps: list[Step], tasks: list[Task], strictness: int
    ) -> Iterable[tuple[Step, Task]]:
        """Where titles repeat, the parent tells them apart, then the number, and last their order."""
        waiting: dict[object, list[Task]] = {}
        for task in sorted(tasks, key=lambda task: task.get("created_at", ""), reverse=True):
            title, parent = planned(task).get("title"), about(task).get("under")
            key = (str(title), str(parent), str(about(task).get("id", "")))
            waiting.setdefault(key[: strictness + 1], []).append(task)
        for step in steps if waiting else ():
            key = (mark(step.title), under(step), step.name)
            if same := waiting.get(key[: strictness + 1]):
                yield step, same.pop()

    def _require_same_plan(self, pairs: list[tuple[Step, Task]], any_other_is_known: bool) -> None:
        """A new plan in an old file must not inherit the progress of the old one."""
        if any_other_is_known or len(pairs) < 2 or any(_likeness(a.title, b["title"]) for a, b in pairs):
            return
        if begun := [
            task["task_id"] for _, task in pairs if task["status"] in CLOSED or task["manifestation"]
        ]:
            raise ValidationError(
                f"{pairs[0][0].where}: this seems to be another plan than the one that gave {text.some(begun, 3)}",
                "give it ids of its own with --prefix NAME; nothing was imported",
            )

    def _report_left(self, tasks: Iterable[Task]) -> None:
        self.batch.warnings += [
            f"{name} is no longer in the plan, and stays; to drop it: tur task cancel {name}"
            for task in tasks
            if task["status"] not in CLOSED and (name := task["task_id"])
        ]

    def _new_id(self, step: Step) -> str:
        wanted = f"{self.prefix}-{step.name or _slug(step.title, 32)}"
        other = self.view.get(TASK, wanted) if step.name and wanted.lower() in self.taken else None
        if other and self._is_another_plans(other):
            return wanted  # for `_check` to refuse
        numbers = self._numbers.setdefault(wanted, count(1))
        choices = (wanted if n == 1 else f"{wanted}-{n}" for n in numbers)
        name = next(each for each in choices if each.lower() not in self.taken)
        self.taken.add(name.lower())
        return name

    def _check(self, step: Step, task_id: str) -> None:
        expected = f"{self.prefix}-{step.name}" if step.needs_prefix else step.name
        if step.name and task_id.lower() != expected.lower():
            here = self.view.get(TASK, task_id)
            if not here or about(here).get("id") != step.name:
                self.batch.warnings.append(
                    f"{step.where}: {step.name} is {task_id} here, since a task keeps the id that it first got"
                )
        other = self.view.get(TASK, task_id) if step.name and self.other_files else None
        if other and self._is_another_plans(other) and planned(other).get("title") != mark(step.title):
            raise ValidationError(
                f"{step.where}: {task_id} is another task, which came from {about(other)['file']}",
                f"{'add another --prefix' if step.needs_prefix else 'give it another id'}; nothing was imported",
            )


def under(step: Step) -> str:
    return mark(step.parent and step.parent.title)


def _slug(words: str, longest: int) -> str:
    plain = unicodedata.normalize("NFKD", secrets.mask(words)[0]).lower()
    slug = re.sub(r"[^a-z0-9]+", "-", re.sub("[\u0300-\u036f']", "", plain.replace("ß", "ss"))).strip("-")
    if len(slug) > longest:
        slug = slug[: longest + 1].rpartition("-")[0] or slug[:longest]
    return slug or mark(words)[:6]


def _likeness(first: str, second: str) -> float:
    """0 unless the second could be the first with a typo mended, or with words added or dropped."""
    first, second = first.casefold()[:200], second.casefold()[:200]
    words = [set(re.findall(r"\w+", each)) for each in (first, second)]
    fewer, more = sorted(words, key=len)
    is_extended = fewer <= more and 2 * len(fewer) >= len(more)
    matcher = difflib.SequenceMatcher(None, first, second, autojunk=False)
    if not is_extended and (
        re.findall(r"\d+", first) != re.findall(r"\d+", second) or matcher.quick_ratio() < 0.9
    ):
        return 0
    return ratio if (ratio := matcher.ratio()) >= 0.9 or is_extended else 0


def alike(
    new: list[New], old: list[Old], new_text: Callable[[New], str], old_text: Callable[[Old], str]
) -> list[tuple[New, Old]]:
    """The pairs that seem to be one text, reworded. The closest come first, and none is used twice."""
    if len(new) * len(old) > _MOST_COMPARISONS:
        return []
    scores = [
        (-score, i, j)
        for i, first in enumerate(new)
        for j, second in enumerate(old)
        if (score := _likeness(new_text(first), old_text(second)))
    ]
    pairs: dict[int, int] = {}
    for _, i, j in sorted(scores):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return [(new[i], old[j]) for i, j in pairs.items()]
