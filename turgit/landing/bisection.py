"""Finds how much of a batch may land, and what is to blame for the rest.

A task is blamed only if the commit before it passes a check, and its own commit fails that check twice, once
of them after that pass.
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
    baselines = [
        check
        for entry in entries
        for check in entry.baselines
        if check.source is not Source.REPLACED_BASELINE
    ]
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
        checks = [SETUP, *checks] if checks or needs_checkout else []
        tip = good[-1].commit
        # One retry is cheaper than a bisection. A single task gets its retry after the trunk's run instead.
        judge = checker.confirmed if len(good) > 1 else checker.verdict
        failing = next((check for check in checks if not judge(check, tip).passed), None)
        if failing:
            found = _blame(checker, failing, good)
            if found:
                failure = found
                good = good[: good.index(found.culprit)] if found.culprit else []
        elif len(good) > 1 and any(checker.verdict(check, tip).hides_change for check in checks):
            # One task may have fixed the trunk's failure, and another caused a new one.
            good = good[: len(good) // 2]
            failure = None
        else:
            break

    if failure and failure.culprit and not good and failure.check.source is Source.OWN_BASELINE:
        # A baseline is meant to fail without its task, so only the project's checks can show that the trunk is sound.
        failing = next(
            (each for each in project_checks if not checker.confirmed(each, batch.trunk).passed), None
        )
        if failing:
            failure = Failure(failing, checker.verdict(failing, batch.trunk), None)
    return Finding(good, failure)


def _blame(checker: Checker, check: Check, entries: list[Entry]) -> Failure | None:
    """Find the first task whose commit fails a check, given that the last one's did. None if that was flaky."""
    first = 0
    if check.source is Source.OWN_BASELINE:
        first = [entry.task_id for entry in entries].index(check.task_id or "")
    last = len(entries) - 1
    low, high = first, last
    while low <= last:
        index = bisect.bisect_left(
            entries, True, low, high, key=lambda entry: not checker.verdict(check, entry.commit).passed
        )
        # A remembered pass proves nothing here: a service may have gone down since, and then every commit fails.
        if index > first and not checker.confirmed(check, entries[index - 1].commit, must_run=True).passed:
            low, high = first, index - 1
            continue
        if index == 0 and check.source is not Source.OWN_BASELINE:
            on_trunk = checker.confirmed(check, checker.trunk, must_run=True)
            if not on_trunk.passed:
                return Failure(check, on_trunk, None)
        verdict = checker.retry(check, entries[index].commit)
        if not verdict.passed:
            return Failure(check, verdict, entries[index])
        low, high = index + 1, last  # that failure was flaky, so any fault lies later
    return None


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
