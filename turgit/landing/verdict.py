"""Runs a landing's checks, and decides whose fault a failure is.

A failure counts against the merge only if the trunk does better. A detected command is only a guess, so where
it fails on the trunk too, the two runs are compared test by test. If that is impossible, the work may land,
with a note of what was not checked.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from turgit import text
from turgit.checks import test_counts, test_ids
from turgit.errors import LandingError
from turgit.model.task import CheckResult, Gap
from turgit.store import outgoing
from turgit.store.operation import Runner
from turgit.worktrees import detection, environment
from turgit.worktrees.environment import SetupFailure
from turgit.worktrees.landing_checkout import CheckRun, LandingCheckout

SET_A_CHECK = "tur config write landing.check COMMAND"


class Source(Enum):
    """Where a check comes from."""

    OWN_BASELINE = auto()
    SETTING = auto()
    DETECTED = auto()
    EARLIER_BASELINE = auto()
    """The baseline of a landed task that changed the same files."""


class Check(NamedTuple):
    command: str
    source: Source
    task_id: str | None = None
    """The task whose baseline it is."""
    folder: str = ""
    """The folder of the project that it was detected for."""
    fallback: str | None = None
    """A command to try instead, if this one fails on the trunk too and the runs can't be compared."""

    @property
    def name(self) -> str:
        if self.source is Source.OWN_BASELINE:
            return "its own baseline"
        if self.source is Source.EARLIER_BASELINE:
            return f"the baseline of {self.task_id}"
        return "landing.check" if self.source is Source.SETTING else "the project's tests"


@dataclass
class Verdict:
    """What ran on a merge that may land."""

    checks: list[CheckResult] = field(default_factory=list)
    unchecked: list[Gap] = field(default_factory=list)


def detected_checks(ws: Runner, trunk: str) -> list[Check]:
    """Return the usual test command of each project on the trunk."""
    checks = []
    for project in detection.projects_at(ws.repo, ws.store.local, trunk):
        commands = [project.from_root(command) for command in project.test_commands()]
        if commands:
            fallback = commands[1] if len(commands) > 1 else None
            checks.append(Check(commands[0], Source.DETECTED, folder=project.folder, fallback=fallback))
    return checks


class Judge:
    """Checks one merge against the trunk that it was built on."""

    def __init__(
        self, ws: Runner, checkout: LandingCheckout, task_id: str, branch: str | None, merge: str, trunk: str
    ) -> None:
        self._ws = ws
        self._checkout = checkout
        self._task_id = task_id
        self._branch = branch
        self._merge = merge
        self._trunk = trunk
        self._verdict = Verdict()
        self._setup_failure: SetupFailure | None = None

    def judge(self, checks: list[Check]) -> Verdict:
        """Run the checks on the merge. Raise `LandingError` if it must not land."""
        self._set_up()
        for check in checks:
            self._judge(check)
        return self._verdict

    def _set_up(self) -> None:
        failure = self._checkout.prepare(self._merge, self._task_id)
        if failure is None:
            return
        if self._checkout.prepare(self._trunk, self._task_id, in_full=True) is None:
            hint = f"on {self._branch}: fix that, commit, and land again. If the command is wrong, set worktree.setup"
            raise LandingError(
                f"merged into the trunk, {self._task_id} can't be set up: {failure.message}",
                hint,
                check=failure.command,
            )
        if not failure.is_detected:
            message = f"the trunk can't be set up, with or without {self._task_id}: {failure.message}"
            raise LandingError(message, f"{failure.hint}; then land again", command=failure.command)
        self._setup_failure = failure
        reason = f"on the trunk too, {failure.summary}{_last_words(failure.output)}"
        self._verdict.unchecked.append({"reason": reason, "hint": "tur config write worktree.setup COMMAND"})

    def _run(self, check: Check, commit: str) -> CheckRun:
        self._checkout.prepare(commit, self._task_id)
        is_detected = check.source is Source.DETECTED
        if is_detected:
            environment.announce(self._ws, "the project's tests", check.command, "landing.check")
        return self._checkout.run(check.command, self._task_id, check.folder, is_detected)

    def _note(self, check: Check, run: CheckRun, passed: bool = True) -> None:
        seconds = run.result.seconds
        self._verdict.checks.append(
            {"command": check.command, "task_id": check.task_id, "passed": passed, "seconds": seconds}
        )

    def _judge(self, check: Check) -> None:
        run = self._run(check, self._merge)
        if run.passed:
            self._note(check, run)
            if check.source is Source.DETECTED and test_counts.read(run.result.output).get("passed") == 0:
                self._verdict.unchecked.append(
                    {"reason": f"`{check.command}` ran no test", "hint": SET_A_CHECK}
                )
            return
        if check.source in (Source.OWN_BASELINE, Source.SETTING):
            raise self._refusal(check, run)

        on_trunk = self._run(check, self._trunk)
        if on_trunk.passed:
            raise self._refusal(check, run)
        if check.source is Source.EARLIER_BASELINE:
            self._note(check, run, passed=False)
            self._ws.warn(
                f"{check.name} fails on the trunk without {self._task_id} too, "
                f"so it doesn't count: {text.one_line(check.command)}"
            )
        else:
            self._compare(check, run, on_trunk)

    def _compare(self, check: Check, run: CheckRun, on_trunk: CheckRun) -> None:
        """Judge a detected check that fails both on the merge and on the trunk."""
        if set(run.changed_files) - set(on_trunk.changed_files):
            raise self._refusal(check, run)
        if run.result.exit_code == 0:  # it rewrites the same files on the trunk
            self._note(check, run)
            reason = f"`{check.command}` rewrites {text.some(run.changed_files)}, on the trunk too"
            self._verdict.unchecked.append({"reason": reason, "hint": SET_A_CHECK})
            return
        if on_trunk.result.exit_code == 0:
            raise self._refusal(check, run)

        before = test_ids.read(on_trunk.result.output)
        after = test_ids.read(run.result.output)
        if before.is_comparable:
            broken = test_ids.regressions(before, after)
            if broken:
                raise self._refusal(check, run, broken)
            self._note(check, run)
            reason = (
                f"the trunk fails tests too, so these failures did not count: {text.some(list(after.failed))}"
            )
            self._verdict.unchecked.append({"reason": reason, "hint": f"fix those tests, or: {SET_A_CHECK}"})
        elif check.fallback:
            self._verdict.unchecked.append(_fails_on_trunk(check, on_trunk))
            self._judge(check._replace(command=check.fallback, fallback=None))
        else:
            self._verdict.unchecked.append(_fails_on_trunk(check, on_trunk))

    def _refusal(self, check: Check, run: CheckRun, broken_tests: list[str] | None = None) -> LandingError:
        """Return the error for a check that the merge fails, and leave the merge checked out for debugging."""
        self._checkout.show(self._merge)
        how = run.result.ending
        if run.result.exit_code == 0:
            how = (
                f"it changed {text.some(run.changed_files)}, which must be committed as the check leaves them"
            )
        lines = [
            f"merged into the trunk, {self._task_id} fails {check.name} ({how}): {text.one_line(check.command)}"
        ]
        failed_tests = test_ids.failing(run.result.output)
        if broken_tests:
            lines.append(f"These pass on the trunk: {text.some(broken_tests)}")
        elif failed_tests:
            lines.append(f"Failed: {text.some(failed_tests)}")
        lines.append(outgoing.tail(test_ids.without_passes(run.result.output), lines=20, characters=2000))
        message = "\n".join(lines).strip()

        if self._setup_failure and check.source is not Source.DETECTED:
            failure = self._setup_failure
            message = f"the trunk can't be set up, with or without {self._task_id}: {failure.message}\nThen, {message}"
            return LandingError(message, f"{failure.hint}; then land again", command=failure.command)
        hint = (
            f"on {self._branch}: merge the trunk, fix it, commit, and land again. "
            f"The merge that failed is in {self._checkout.path}"
        )
        if run.result.timed_out:
            hint += ". To allow more time, raise landing.silence_minutes, or verify.timeout if it is set"
        other = check.task_id if check.source is Source.EARLIER_BASELINE else None
        return LandingError(message, hint, check=check.command, other=other)


def _fails_on_trunk(check: Check, on_trunk: CheckRun) -> Gap:
    reason = f"`{check.command}` fails on the trunk too ({on_trunk.result.ending}){_last_words(on_trunk.result.output)}"
    return {"reason": reason, "hint": SET_A_CHECK}


def _last_words(output: str) -> str:
    """Return the line of a failed command's output that best names the cause, ready to be appended."""
    cause = test_ids.cause(output)
    return f": {outgoing.one_line(cause, 200)}" if cause else ""
