"""Gives each step of a plan its id: the id that an earlier import gave it, or else a new one."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from turgit import log, text
from turgit.errors import UsageError, ValidationError
from turgit.exchange import sanitize
from turgit.exchange.batch import FIX_HINT, STDIN, Batch
from turgit.model.task import CLOSED, TASK, Task
from turgit.plans import rewording
from turgit.plans.origin import fingerprint, fingerprints_of, parent_fingerprint, source_of
from turgit.plans.outline import Step
from turgit.privacy import secrets
from turgit.store.view import View

_TITLE_ONLY, _TITLE_AND_PARENT, _TITLE_PARENT_AND_ID = 1, 2, 3
_GENERIC_FILE_NAMES = ("tasks", "plan", "todo", "readme", "index")


class IdAssigner:
    """Matches the steps of one plan to the stored tasks, and makes ids for the new steps."""

    def __init__(self, view: View, path: str, steps: list[Step], batch: Batch) -> None:
        self.view = view
        self.steps = steps
        self.batch = batch
        self.root = view.repo.root or view.repo.cwd
        self.file = STDIN if path == STDIN else self._relative_to_root(path)
        self.ids: dict[Step, str] = {}
        self.taken: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}
        """For each id that several steps want, the numbers that have not been tried yet."""
        plan_tasks = []
        for task in view.scan(TASK):
            self.taken.add(task["task_id"].lower())
            if source_of(task):
                plan_tasks.append(task)
        files = {str(source_of(task).get("file")) for task in plan_tasks} - {self.file}
        # A plan whose file is gone may have been moved here.
        self.other_files = {each for each in files if os.path.isfile(os.path.join(self.root, each))}
        self.prefix = batch.prefix or self._choose_prefix(plan_tasks)
        self.unmatched = {
            task["task_id"].lower(): task
            for task in plan_tasks
            if source_of(task).get("plan") == self.prefix and not self._is_of_other_plan(task)
        }
        """The tasks from earlier imports of this plan that no step has yet, by their id in lower case."""

    def _relative_to_root(self, path: str) -> str:
        try:
            return os.path.relpath(os.path.realpath(path), self.root).replace(os.sep, "/")
        except ValueError:  # on another drive
            return os.path.basename(path)

    def _is_of_other_plan(self, task: Task) -> bool:
        """Return whether the task came from another plan file that still exists."""
        return str(source_of(task).get("file")) in self.other_files

    def _choose_prefix(self, plan_tasks: list[Task]) -> str:
        """Return the prefix for the plan's ids: the one from its last import, or an unused one made from its path."""
        if self.file == STDIN:
            if any(step.needs_prefix for step in self.steps):
                raise UsageError(
                    "a plan from stdin has no name to put before its numbers", "add --prefix NAME"
                )
            return STDIN
        own = [task for task in plan_tasks if source_of(task).get("file") == self.file]
        if own:
            return str(source_of(max(own, key=lambda task: task.get("created_at", ""))).get("plan"))
        *folders, stem = (part for part in os.path.splitext(self.file)[0].split("/") if part != "..")
        parts = [stem]
        if folders and stem.lower() in _GENERIC_FILE_NAMES:
            # OpenSpec puts a date before the folder's name when it archives a change.
            parts = [re.sub(r"^\d{4}-\d\d-\d\d-", "", folders.pop())]
            if stem.lower() != "tasks":
                parts.append(stem)
        used = {source_of(task).get("plan") for task in plan_tasks if self._is_of_other_plan(task)}
        prefix = _slug("-".join(parts), 60)
        while prefix in used and folders:
            parts.insert(0, folders.pop())
            prefix = _slug("-".join(parts), 60)
        if prefix in used:
            prefix = f"{prefix}-{fingerprint(self.file)[:4]}"
        self._require_not_renamed(plan_tasks, prefix)
        return prefix

    def _require_not_renamed(self, plan_tasks: list[Task], prefix: str) -> None:
        """Refuse a new file that has most of the titles of a plan whose file is gone. Its tasks would be doubled."""
        titles = {fingerprint(step.title) for step in self.steps if step.needs_prefix or not step.written_id}
        matches: dict[tuple[str, str], set[str]] = {}
        for task in plan_tasks:
            file = str(source_of(task).get("file"))
            title = str(fingerprints_of(task).get("title"))
            if title in titles and file != STDIN and file not in self.other_files:
                matches.setdefault((str(source_of(task).get("plan")), file), set()).add(title)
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

    def assign(self) -> dict[Step, str]:
        """Return the task id of each step."""
        self._require_unique()
        with_full_id = [step for step in self.steps if step.written_id and not step.needs_prefix]
        for step in with_full_id:
            self.unmatched.pop(step.written_id.lower(), None)
            if step.written_id.lower() in self.taken:
                self.ids[step] = step.written_id
        # The title counts before the number, since inserting one task renumbers all that follow.
        self._match(self._with_same_title(_TITLE_PARENT_AND_ID))
        self._match(self._with_same_title(_TITLE_AND_PARENT))
        for step in with_full_id:
            self.ids.setdefault(step, step.written_id)

        task_count = sum(not step.is_heading for step in self.steps)
        moved = self._with_same_title(_TITLE_ONLY)
        has_stored_task = any(
            not step.is_heading and name.lower() in self.taken for step, name in self.ids.items()
        )
        is_same_plan = has_stored_task or 2 * len(moved) >= task_count
        log.debug("%s has the prefix %s; imported before: %s", self.file, self.prefix, is_same_plan)
        # A new plan in an old file may share a title such as "Write tests", whose work is then still to do.
        self._match([(step, task) for step, task in moved if is_same_plan or task["status"] not in CLOSED])
        self._match_by_written_id(is_same_plan)
        if self.file == STDIN and not self.batch.prefix:
            self.unmatched.clear()  # nothing says that what came from stdin before was this plan
        self._match_reworded(include_closed=is_same_plan or task_count == 1)
        self._warn_of_removed()

        self.taken.update(step.written_id.lower() for step in with_full_id)
        for step in sorted(self._steps_without_id(), key=lambda step: not step.written_id):
            self.ids[step] = self._new_id(step)
        for step in self.steps:
            self._check_id(step, self.ids[step])
        return self.ids

    def _steps_without_id(self) -> list[Step]:
        return [step for step in self.steps if step not in self.ids]

    def _match(self, pairs: list[tuple[Step, Task]]) -> None:
        """Give each step the id of the stored task that it is paired with."""
        for step, task in pairs:
            self.ids[step] = self.unmatched.pop(task["task_id"].lower())["task_id"]

    def _match_by_written_id(self, is_same_plan: bool) -> None:
        """Match steps to stored tasks that had the same number in the plan, such as `1.2`."""
        oldest_first = sorted(self.unmatched.values(), key=lambda task: task.get("created_at", ""))
        by_id = {str(source_of(task).get("id")).lower(): task for task in oldest_first}
        steps = [step for step in self._steps_without_id() if step.written_id.lower() in by_id]
        pairs = [(step, by_id[step.written_id.lower()]) for step in steps]
        if not is_same_plan:
            self._require_same_plan(pairs)
        self._match(self._without_new_work(pairs))

    def _without_new_work(self, pairs: list[tuple[Step, Task]]) -> list[tuple[Step, Task]]:
        """Drop and report each pair of an open step and a finished task with another title. Its work is still to do."""
        kept = []
        for step, task in pairs:
            reopens = step.is_open and not step.is_heading and task["status"] in CLOSED
            if not reopens or rewording.differs_by_typo(step.title, task["title"]):
                kept.append((step, task))
                continue
            self.batch.warnings.append(
                f"{step.where}: taken for new work, since {task['task_id']} is {task['status']} "
                f"under another title, {text.one_line(task['title'], 60)!r}"
            )
        return kept

    def _match_reworded(self, include_closed: bool) -> None:
        """Match steps to unnumbered stored tasks with a similar title, and warn of each match."""
        unnumbered = [
            task
            for task in self.unmatched.values()
            if not source_of(task).get("id") and (include_closed or task["status"] not in CLOSED)
        ]
        for is_heading in (True, False):
            steps = [step for step in self._steps_without_id() if step.is_heading == is_heading]
            tasks = [task for task in unnumbered if bool(source_of(task).get("heading")) == is_heading]
            pairs = rewording.find_pairs(steps, tasks, lambda step: step.title, lambda task: task["title"])
            pairs = self._without_new_work(pairs)
            self.batch.warnings += [
                f"{step.where}: taken for a rewording of {task['task_id']}, {text.one_line(task['title'], 60)!r}"
                for step, task in pairs
            ]
            self._match(pairs)

    def _require_unique(self) -> None:
        """Refuse a written id that is invalid, or that two steps have."""
        seen: dict[str, Step] = {}
        for step in self.steps:
            if step.written_id and not sanitize.is_id(step.written_id):
                raise ValidationError(
                    f"{step.place_of('task_id')}: an id is 1 to 128 letters, digits and ._-", FIX_HINT
                )
            first = seen.setdefault(step.written_id.lower(), step)
            if step.written_id and first is not step:
                raise ValidationError(
                    f"{step.where}: the id {step.written_id} is also that of {first.where}", FIX_HINT
                )

    def _with_same_title(self, key_length: int) -> list[tuple[Step, Task]]:
        """Pair steps with unmatched tasks that agree in the first `key_length` of title, parent and written id."""
        candidates: dict[tuple[str, ...], list[Task]] = {}
        for task in sorted(
            self.unmatched.values(), key=lambda task: task.get("created_at", ""), reverse=True
        ):
            source = source_of(task)
            key = (
                str(fingerprints_of(task).get("title")),
                str(source.get("under")),
                str(source.get("id", "")),
            )
            candidates.setdefault(key[:key_length], []).append(task)
        if not candidates:
            return []
        pairs = []
        for step in self._steps_without_id():
            key = (fingerprint(step.title), parent_fingerprint(step), step.written_id)
            same = candidates.get(key[:key_length])
            if same:
                pairs.append((step, same.pop()))  # the oldest
        return pairs

    def _require_same_plan(self, pairs: list[tuple[Step, Task]]) -> None:
        """Refuse a plan that shares only its numbers with tasks that were started. It would inherit their progress."""
        if len(pairs) < 2 or any(rewording.similarity(step.title, task["title"]) for step, task in pairs):
            return
        started = [task["task_id"] for _, task in pairs if task["status"] in CLOSED or task["manifestation"]]
        if started:
            raise ValidationError(
                f"{pairs[0][0].where}: this seems to be another plan than the one that gave "
                f"{text.list_first(started, 3)}",
                "give it ids of its own with --prefix NAME; nothing was imported",
            )

    def _warn_of_removed(self) -> None:
        """Warn of each open task that is no longer in the plan."""
        names = [task["task_id"] for task in self.unmatched.values() if task["status"] not in CLOSED]
        self.batch.warnings += [
            f"{name} is no longer in the plan, and stays; to drop it: tur task cancel {name}"
            for name in names
        ]

    def _new_id(self, step: Step) -> str:
        """Return an unused id, made of the prefix and the step's written id or title, and reserve it."""
        wanted = f"{self.prefix}-{step.written_id or _slug(step.title, 32)}"
        other = self.view.get(TASK, wanted) if step.written_id and wanted.lower() in self.taken else None
        if other and self._is_of_other_plan(other):
            return wanted  # for `_check_id` to refuse
        numbers = self._numbers.setdefault(wanted, count(1))
        choices = (wanted if n == 1 else f"{wanted}-{n}" for n in numbers)
        name = next(each for each in choices if each.lower() not in self.taken)
        self.taken.add(name.lower())
        return name

    def _check_id(self, step: Step, task_id: str) -> None:
        """Warn if a step's task id differs from its written id. Refuse an id that belongs to another plan's task."""
        expected = f"{self.prefix}-{step.written_id}" if step.needs_prefix else step.written_id
        if step.written_id and task_id.lower() != expected.lower():
            here = self.view.get(TASK, task_id)
            if not here or source_of(here).get("id") != step.written_id:
                self.batch.warnings.append(
                    f"{step.where}: {step.written_id} is {task_id} here, since a task keeps the id that it first got"
                )
        other = self.view.get(TASK, task_id) if step.written_id and self.other_files else None
        if (
            other
            and self._is_of_other_plan(other)
            and fingerprints_of(other).get("title") != fingerprint(step.title)
        ):
            raise ValidationError(
                f"{step.where}: {task_id} is another task, which came from {source_of(other)['file']}",
                f"{'add another --prefix' if step.needs_prefix else 'give it another id'}; nothing was imported",
            )


def _slug(words: str, max_length: int) -> str:
    """Return a text as lower-case ASCII words joined by hyphens, with secrets masked."""
    plain = unicodedata.normalize("NFKD", secrets.mask(words)[0]).lower()
    slug = re.sub(r"[^a-z0-9]+", "-", re.sub("[\u0300-\u036f']", "", plain.replace("ß", "ss"))).strip("-")
    if len(slug) > max_length:
        slug = slug[: max_length + 1].rpartition("-")[0] or slug[:max_length]
    return slug or fingerprint(words)[:6]
