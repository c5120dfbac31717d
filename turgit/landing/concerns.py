"""Finds the concerns about each task of a batch that has passed its checks.

A task that changes a check file may pass only because of that change. So the trunk's version of those files runs
against the task's code, and the tests that ran are compared with the trunk's. That is done for the whole batch
first, and task by task only if it shows a difference that may hold a task, or that several tasks may have caused.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from turgit import text
from turgit.checks import test_ids
from turgit.checks.test_ids import TestRun
from turgit.landing import bisection, test_records
from turgit.landing.batch import Entry
from turgit.landing.check_files import changes
from turgit.landing.check_files.changes import Change, CheckFiles, Diff, Role
from turgit.landing.checker import Check, Checker, Source
from turgit.model.review import Concern
from turgit.model.task import writer_files
from turgit.store.operation import WorkspaceProtocol, query
from turgit.tasks import concerns


def _name_of(check: Check) -> str:
    """Return what stands for a failing check whose output names no test."""
    return f"`{text.one_line(check.command, 80)}`"


def _cause(paths: list[str], blocks: bool) -> str:
    """Say which check files a task changes, and whether that was planned."""
    unplanned = f"{concerns.which_is(paths)} not among the files planned for this task"
    return f"it changes {text.list_first(paths, 3)}, {unplanned if blocks else 'as planned for this task'}"


@dataclass
class _Differences:
    """How the trunk's tests do worse on a task's code."""

    failing: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.failing or self.removed)

    def as_concern(
        self,
        cause: str,
        files: Sequence[str],
        blocks: bool,
        own_baselines: Collection[str] = (),
        code: str = "its code",
    ) -> Concern:
        failing, removed = list(dict.fromkeys(self.failing)), list(dict.fromkeys(self.removed))
        effects = []
        if failing and all(name in own_baselines for name in failing):
            effects.append(
                "only its own baseline fails with the trunk's version, which is expected if the task added the test, "
                f"but not if it changed one: {text.list_first(failing, 3)}"
            )
        elif failing:
            effects.append(f"the trunk's version fails on {code}: {text.list_first(failing, 3)}")
        if removed:
            effects.append(f"removed or skipped: {text.list_first(removed, 3)}")
        found = concerns.concern("checks_changed", "; ".join([cause, *effects]), files, blocks)
        found["failing"] = [text.printable(name) for name in failing[: concerns.MAX_LISTED]]
        found["removed"] = [text.printable(name) for name in removed[: concerns.MAX_LISTED]]
        return found


class Inspector:
    """Finds the concerns about the tasks of one batch."""

    def __init__(
        self,
        ws: WorkspaceProtocol,
        checker: Checker,
        entries: Sequence[Entry],
        project_checks: Sequence[Check],
    ) -> None:
        self._ws = ws
        self._checker = checker
        self._entries = list(entries)
        self._project_checks = project_checks
        baselines = [check.command for entry in entries for check in entry.baselines]
        commands = [check.command for check in project_checks]
        self._has_checks = bool(commands or baselines)
        self._files = CheckFiles(ws.repo, checker.trunk, entries[-1].commit, commands, baselines)
        self._second_runs: dict[tuple[Check, str], TestRun] = {}

    def each_task(self, start: int = 0) -> Iterator[tuple[Entry, list[Concern]]]:
        """Yield each task with its concerns, in order. Nothing is run for tasks that the caller doesn't reach."""
        for entry, found in self._about_checks(self._entries[start:]):
            for check in entry.baselines:
                if check.source is Source.REPLACED_BASELINE:
                    fails = not self._checker.confirmed(check, entry.commit).passed
                    found += concerns.about_baseline(entry.task, fails)
            # The list in the task's record is cut off, and a task that repeats the trunk's change did make one.
            changed = self._diff([entry]).paths or entry.work["files"]
            found += self._ws.run(query(concerns.from_files), entry.task, changed)
            yield entry, [*entry.concerns, *found]

    def remember_tests(self) -> None:
        """Keep which of the project's tests passed on the trunk and on the batch, for later landings."""
        for commit in (self._checker.trunk, self._entries[-1].commit) if self._project_checks else ():
            runs = {check.command: self._checker.tests_seen(check, commit) for check in self._project_checks}
            seen = {command: run for command, run in runs.items() if run}
            test_records.remember(self._ws.repo, self._ws.store.local, commit, seen)

    def _before(self, entry: Entry) -> str:
        """Return the commit that a task was merged into."""
        index = self._entries.index(entry)
        return self._entries[index - 1].commit if index else self._checker.trunk

    def _diff(self, entries: Sequence[Entry]) -> Diff:
        return self._files.diff(self._before(entries[0]), entries[-1].commit)

    def _about_checks(self, entries: list[Entry]) -> Iterator[tuple[Entry, list[Concern]]]:
        """Yield each of these consecutive tasks with its `checks_changed` concerns."""
        by_task = self._about_together(entries) if self._has_checks else {}
        if by_task is None:
            for part in self._split(entries):
                yield from self._about_checks(part)
        else:
            yield from ((entry, by_task.get(entry.task_id, [])) for entry in entries)

    def _split(self, entries: list[Entry]) -> list[list[Entry]]:
        """Set apart each task that may have weakened a check. If none has, split the tasks in half."""
        by_doubt = groupby(entries, lambda entry: entry.task_id if self._diff([entry]).doubtful else None)
        parts = [list(part) for _, part in by_doubt]
        return parts if len(parts) > 1 else [entries[: len(entries) // 2], entries[len(entries) // 2 :]]

    def _about_together(self, entries: list[Entry]) -> dict[str, list[Concern]] | None:
        """Return the concerns about consecutive tasks, by task. Return None if they must be inspected separately."""
        if len(entries) == 1:
            return self._about_change(entries[0], entries)
        changers = [entry for entry in entries if self._diff([entry]).doubtful]
        doubted = [change for entry in changers for change in self._diff([entry]).check_files]
        times_changed = Counter(path for entry in entries for path in self._diff([entry]).paths)
        # A task may weaken a test that an earlier one added, and then the trunk has no version to compare with.
        if any(times_changed[change.path] > 1 or change.role is Role.SOURCE for change in doubted):
            return None
        before, after = self._before(entries[0]), entries[-1].commit
        if not changers:
            return None if self._lost_since(before, after, may_run=False) else {}
        if len(changers) == 1 and not self._unnamed(changers[0]):
            return self._about_change(changers[0], entries)
        old = self._undone(after, doubted)
        if self._compare(self._checks(entries), old, after, doubted):
            return None
        return None if self._lost_since(before, old, may_run=True) else {}

    def _unnamed(self, entry: Entry) -> list[Change]:
        """Return a task's changes that may weaken a check, in files that its writer did not name."""
        named = writer_files(entry.task)
        return [change for change in self._diff([entry]).doubtful if change.path not in named]

    def _about_change(self, entry: Entry, entries: list[Entry]) -> dict[str, list[Concern]] | None:
        """Return the concerns about one task's change to check files, from a run on the last of `entries`.

        If there are other tasks, they change no check file, and this change is planned, so it holds no task. Return
        None if tests are lost that it doesn't explain, since the code of any of them may have switched those off.
        """
        before, after = self._before(entries[0]), entries[-1].commit
        has_others = len(entries) > 1
        diff = self._diff([entry])
        if not diff.doubtful:
            return {entry.task_id: self._about_code(entry, diff, after)}
        checks = self._checks([entry])
        old = self._undone(after, diff.check_files)
        unnamed = self._unnamed(entry)
        found = self._compare(checks, old, after, diff.check_files, is_planned=not unnamed)
        about_code = []
        if found.failing or any(change.role is Role.SOURCE for change in diff.doubtful):
            # That run can't list all of the trunk's tests: a file may not load, and a deleted doctest is not put back.
            lost = self._lost_since(before, after, may_run=True)
            old_runs = (self._checker.tests(check, old) for check in checks)
            if has_others and set(lost) - {name for run in old_runs for name in (*run.passed, *run.failed)}:
                return None
            found.removed += lost
        elif not has_others:
            about_code = self._about_code(entry, diff, old)
        elif self._lost_since(before, old, may_run=True):
            return None
        if not found:
            return {entry.task_id: about_code}

        blocks = bool(unnamed)
        is_at_fault = any(change.path in name for change in unnamed for name in found.removed)
        if unnamed and len(unnamed) < len(diff.doubtful) and not is_at_fault:
            blocks = bool(self._compare(checks, self._undone(after, unnamed), after, unnamed))
        paths = [change.path for change in diff.doubtful if (change in unnamed) == blocks]
        code = "the code of its batch" if has_others else "its code"
        concern = found.as_concern(
            _cause(paths, blocks), paths, blocks, self._own_baselines(entry, checks), code
        )
        return {entry.task_id: [concern, *about_code]}

    def _own_baselines(self, entry: Entry, checks: Sequence[Check]) -> set[str]:
        """Return the names of a task's present baselines, except any that is also another of these checks."""
        own = [check for check in entry.baselines if check.source is not Source.REPLACED_BASELINE]
        others = [*self._project_checks, *(check for check in checks if check not in own)]
        return set(map(_name_of, own)) - set(map(_name_of, others))

    def _about_code(self, entry: Entry, diff: Diff, commit: str) -> list[Concern]:
        """Return a concern if tests no longer run on a commit that has the trunk's check files."""
        lost = self._lost_since(self._before(entry), commit, may_run=bool(diff.doubtful))
        if not lost:
            return []
        # Fewer cases of a test are honest if the cases come from the code, and the writer named that code.
        skips_more = any(
            self._checker.tests(check, commit).skip_count > earlier.skip_count
            for (check, before), earlier in self._second_runs.items()
            if before == self._before(entry)
        )
        is_named = set(diff.paths) <= set(writer_files(entry.task))
        blocks = skips_more or not is_named or not all(name.endswith("]") for name in lost)
        return [_Differences(removed=lost).as_concern("fewer tests pass with its code", diff.paths, blocks)]

    def _checks(self, entries: Sequence[Entry]) -> list[Check]:
        """Return the checks of these tasks, and the baselines of earlier ones in the batch that share a file."""
        paths = set(self._diff(entries).paths)
        earlier = self._entries[: self._entries.index(entries[0])]
        related = [each for each in earlier if paths & set(each.work["files"])]
        replaced = [
            check
            for entry in entries
            for check in entry.baselines
            if check.source is Source.REPLACED_BASELINE and self._checker.verdict(check, entry.commit).passed
        ]
        return bisection.checks_for([*related, *entries], self._project_checks) + replaced

    def _undone(self, commit: str, check_files: Sequence[Change]) -> str:
        """Return a commit with the old version of these files. A new script stays, since a command may name it."""
        to_undo = [each for each in check_files if not (each.is_new and each.role is Role.SCRIPT)]
        return changes.undone(self._ws.repo, self._checker.trunk, commit, to_undo)

    def _compare(
        self, checks: Sequence[Check], old: str, new: str, undone: Sequence[Change], is_planned: bool = False
    ) -> _Differences:
        """Run the checks on a commit with the old check files, and compare that with the commit that has the new.

        A failure gets a retry, unless the change was planned and only tests in the changed files fail.
        """
        found = _Differences()
        has_ids = False
        for check in checks:
            verdict = self._checker.verdict(check, old)
            failed = verdict.tests.failed if verdict.tests else ()
            if not (is_planned and failed and self._files.had_tests(undone, failed)):
                verdict = self._checker.confirmed(check, old)
            before, after = self._checker.tests(check, old), self._checker.tests(check, new)
            has_ids = has_ids or (after.has_ids and not check.task_id)
            if verdict.passed:
                found.removed += test_ids.lost(before, after, counts_skips=True)
            elif before.failed and not any("_FailedTest" in name for name in before.failed):
                found.failing += before.failed - after.failed or before.failed
            elif not self._needs_new_tests(check, undone) and self._existed(check, undone):
                found.failing.append(_name_of(check))
        if not has_ids:
            # A test that has moved to another file is not lost.
            gone = sum((each.removed_tests for each in undone), Counter[str]())
            gone -= sum((each.added_tests for each in undone), Counter[str]())
            found.removed = [
                name for name in gone if not any(name in each for each in found.removed)
            ] + found.removed
        return found

    def _needs_new_tests(self, check: Check, undone: Sequence[Change]) -> bool:
        """Return whether a baseline names a test or a test file that the trunk doesn't have, and so can't run there."""
        if check.task_id is None or self._files.run_by(check.command) & {each.path for each in undone}:
            return False
        new_files = [each.path for each in undone if each.is_new and each.role is Role.TEST]
        names = [posixpath.splitext(posixpath.basename(path))[0] for path in new_files]
        names += [name for each in undone for name in each.added_tests]
        return any(re.search(rf"\b{re.escape(name)}\b", check.command) for name in names)

    def _existed(self, check: Check, undone: Sequence[Change]) -> bool:
        """Return whether a check had anything to run on the trunk. A project's first tests bring their settings."""
        old_files = [each for each in undone if each.may_weaken and not each.is_new]
        run = self._files.run_by(check.command)
        if any(each.role in (Role.TEST, Role.SOURCE) or each.path in run for each in old_files):
            return True
        return self._checker.verdict(check, self._checker.trunk).passed or bool(
            self._checker.tests(check, self._checker.trunk).failed
        )

    def _lost_since(self, before: str, after: str, may_run: bool) -> list[str]:
        """Return the project's tests that pass on one commit, and are missing or skipped on a later one.

        Without `may_run`, a check is left out if it is not known what passed before.
        """
        lost = []
        for check in self._project_checks:
            known = self._known(check, before, is_exact=may_run)
            if known is None and may_run:
                known = self._checker.tests(check, before)
            if not (
                known and (known.passed or known.pass_count) and self._checker.confirmed(check, after).passed
            ):
                continue
            now = self._known(check, after, is_exact=True) or self._checker.tests(check, after)
            suspected = test_ids.lost(known, now)
            if suspected:
                # A test's name may be random, and a test may now be skipped because a service is down.
                if (check, before) not in self._second_runs:
                    self._second_runs[check, before] = self._checker.tests(check, before, again=True)
                confirmed = test_ids.lost(self._second_runs[check, before], now)
                lost += [name for name in confirmed if name in suspected or not known.has_ids]
        return lost

    def _known(self, check: Check, commit: str, is_exact: bool) -> TestRun | None:
        """Return the tests that pass on a commit, if that needs no run.

        Without `is_exact`, an earlier commit's will do, if tests have only been added since.
        """
        seen = self._checker.tests_seen(check, commit)
        if seen:
            return seen
        recalled = test_records.recall(self._ws.repo, self._ws.store.local, commit, check.command)
        if recalled is None:
            return None
        checked, run = recalled
        if checked == commit or not (is_exact or self._files.diff(checked, commit).doubtful):
            return run
        return None
