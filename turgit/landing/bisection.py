"""Finds how much of a batch may land, and what is to blame for the rest.

A task is blamed only if the commit before it passes a check, and its own commit fails that check twice.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from turgit.git import Repo, merging
from turgit.landing.batch import Batch, Entry
from turgit.landing.checker import SETUP, Check, Checker, Source, Verdict

_PARTNER_CANDIDATES = 128


class Failure(NamedTuple):
    check: Check
    verdict: Verdict
    culprit: Entry | None
    """None if the trunk fails the check by itself."""


class Finding(NamedTuple):
    good: list[Entry]
    """The start of the batch, whose last commit passes every check."""
    failure: Failure | None


def checks_for(entries: Sequence[Entry], project_checks: Sequence[Check]) -> list[Check]:
    """Return the distinct commands that these tasks must pass together, in the order in which they run."""
    baselines = [check for entry in entries for check in entry.baselines]
    by_command: dict[str, Check] = {}
    # A baseline that is also the project's check is judged as that, so a failing trunk is not blamed on its task.
    for check in (*project_checks, *sorted(baselines, key=lambda each: each.source.value)):
        by_command.setdefault(check.command, check)
    return sorted(by_command.values(), key=lambda each: each.source.value)


def search(checker: Checker, batch: Batch, project_checks: Sequence[Check], needs_checkout: bool) -> Finding:
    """Check the whole batch, and if that fails, shorten it to the part before the first task at fault."""
    good = batch.entries
    failure = None
    while good:
        checks = checks_for(good, project_checks)
        failing = _first_failing(
            checker, [SETUP, *checks] if checks or needs_checkout else [], good[-1].commit
        )
        if failing is None:
            break
        failure = _blame(checker, failing, good)
        good = good[: good.index(failure.culprit)] if failure.culprit else []

    if failure and failure.culprit and not good and failure.check.source is Source.OWN_BASELINE:
        # A baseline is meant to fail without its task, so only the project's checks can show that the trunk is sound.
        failing = _first_failing(checker, project_checks, batch.trunk)
        if failing:
            failure = Failure(failing, checker.verdict(failing, batch.trunk), None)
    return Finding(good, failure)


def _first_failing(checker: Checker, checks: Sequence[Check], commit: str) -> Check | None:
    return next((check for check in checks if not checker.confirmed(check, commit).passed), None)


def _blame(checker: Checker, check: Check, entries: list[Entry]) -> Failure:
    """Find the first task whose commit fails a check. The last one's is known to."""
    low = 0
    if check.source is Source.OWN_BASELINE:
        low = [entry.task_id for entry in entries].index(check.task_id or "")
    first_checked = low
    while True:
        index = bisect.bisect_left(
            entries,
            True,
            low,
            len(entries) - 1,
            key=lambda entry: not checker.verdict(check, entry.commit).passed,
        )
        verdict = checker.confirmed(check, entries[index].commit)
        if not verdict.passed:
            break
        low = index + 1  # that failure was flaky, so the fault lies later

    # A remembered pass proves nothing here: a service may have gone down since, and then every commit fails.
    while (
        index > first_checked
        and not checker.confirmed(check, entries[index - 1].commit, must_run=True).passed
    ):
        index -= 1
        verdict = checker.verdict(check, entries[index].commit)
    if index == 0 and check.source is not Source.OWN_BASELINE:
        on_trunk = checker.confirmed(check, checker.trunk, must_run=True)
        if not on_trunk.passed:
            return Failure(check, on_trunk, None)
    return Failure(check, verdict, entries[index])


def find_partner(repo: Repo, checker: Checker, check: Check, culprit: Entry, trunk: str) -> str | None:
    """Return the commit of the trunk that a task fails together with, if it passes without that commit."""
    head = culprit.work["head"]
    flags = ("--first-parent", "--reverse", f"-{_PARTNER_CANDIDATES}")
    candidates = repo.run("rev-list", *flags, trunk, f"^{head}", "--").text.split()
    if not candidates or check.source in (Source.SETUP, Source.EARLIER_BASELINE):
        return None
    if not checker.verdict(check, head).passed:
        return None

    def fails_with(commit: str) -> bool:
        merged = merging.merge(repo, commit, head)
        if merged.conflicts:
            return True
        return not checker.verdict(check, merging.scratch_commit(repo, merged.tree, commit, head)).passed

    return candidates[bisect.bisect_left(candidates, True, 0, len(candidates) - 1, key=fails_with)]
