"""Runs a landing's checks on a commit, and decides whether the commit passes.

A detected command is only a guess. If it has never passed in this clone and fails on the trunk too, a commit
passes as long as it does no worse than the trunk, and the work lands with a note of what was not checked.
"""

from __future__ import annotations

import hashlib
from enum import Enum, auto
from typing import NamedTuple, TypedDict

from turgit import log, text, times
from turgit.checks import test_counts, test_ids
from turgit.model.landing import Gap
from turgit.model.review import CheckResult
from turgit.privacy import outgoing
from turgit.store.local import Record
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.worktrees import detection, installation, settings
from turgit.worktrees.landing_checkout import CheckRun, LandingCheckout

SET_A_CHECK = "tur config write landing.check COMMAND"
_PASS_SECONDS = times.DAY
"""A pass is not trusted for ever, since it also depends on tools and services that turgit can't see."""


class _Pass(TypedDict):
    at: float
    seconds: float
    log_path: str | None


_PASSES: Record[dict[str, _Pass]] = Record("check-passes", max_keys=500)
_HAS_PASSED: Record[dict[str, bool]] = Record("checks-that-passed", max_keys=200)


class Source(Enum):
    """Where a check comes from. Checks run in this order."""

    SETUP = auto()
    """The checkout can be set up. It has no command of its own."""
    OWN_BASELINE = auto()
    SETTING = auto()
    DETECTED = auto()
    EARLIER_BASELINE = auto()
    """The baseline of a landed task that changed the same files."""
    REPLACED_BASELINE = auto()
    """The baseline that a task was given, and its holder replaced. If it fails, that is a concern."""


class Check(NamedTuple):
    command: str
    source: Source
    task_id: str | None = None
    """The task whose baseline it is."""
    folder: str = ""
    """The folder of the project that it was detected for."""
    steps: tuple[str, ...] = ()
    """The command's steps. Each is judged alone if the whole fails on the trunk too, and can't be compared."""
    only_builds: bool = False
    """The project has no tests, so the command only builds it."""


SETUP = Check("", Source.SETUP)


class Verdict(NamedTuple):
    """What one check says about one commit."""

    passed: bool
    result: CheckResult | None = None
    """None if nothing ran that says anything about the commit."""
    gaps: tuple[Gap, ...] = ()
    failure: str = ""
    """How the command failed: its ending, the command, and the end of its output."""
    log_path: str | None = None
    timed_out: bool = False
    tests: test_ids.TestRun | None = None
    remedy: str = "fix it"
    hides_change: bool = False
    """The commit passes only because the trunk fails too, although it fails in another way."""


@query
def project_checks(view: View, trunk: str) -> list[Check]:
    """Return `landing.check`, or else the usual test command of each project on the trunk."""
    if view.setting("landing.check") is not None:
        command = settings.command_setting(view, "landing.check")
        return [Check(command, Source.SETTING)] if command else []
    checks = []
    for project in detection.projects_at(view.repo, view.local, trunk):
        steps = project.check_steps()
        if steps:
            command = project.from_root(" && ".join(steps))
            alone = tuple(map(project.from_root, steps)) if len(steps) > 1 else ()
            checks.append(
                Check(command, Source.DETECTED, None, project.folder, alone, not project.test_command())
            )
    return checks


class Checker:
    """Checks commits that were built on one commit of the trunk. Each verdict is worked out once."""

    def __init__(
        self, ws: WorkspaceProtocol, checkout: LandingCheckout, trunk: str, task_id: str | None
    ) -> None:
        """`task_id` is the batch's task, if it has only one."""
        self.checkout = checkout
        self.trunk = trunk
        self.flaky: set[str] = set()
        """The commands that failed and then passed on the same commit."""
        self.install_failure: installation.SetupFailure | None = None
        """Set if the detected install fails on the trunk too, so that checks run without their dependencies."""
        self._ws = ws
        self._local = ws.store.local
        self._task_id = task_id
        self._verdicts: dict[tuple[Check, str], Verdict] = {}
        self._remembered: set[tuple[Check, str]] = set()
        self._failed_twice: set[tuple[Check, str]] = set()
        self._trunk_runs: dict[str, CheckRun] = {}
        self._tests: dict[tuple[str, str], test_ids.TestRun] = {}

    def verdict(self, check: Check, commit: str, must_run: bool = False) -> Verdict:
        """Return a check's verdict on a commit. With `must_run`, a pass from an earlier landing won't do."""
        key = (check, commit)
        if key not in self._verdicts or (must_run and key in self._remembered):
            self._remembered.discard(key)
            self._verdicts[key] = self._judge(check, commit, must_run)
            log.debug(
                "%s on %s: passed=%s", check.command or "the set-up", commit[:10], self._verdicts[key].passed
            )
        return self._verdicts[key]

    def confirmed(self, check: Check, commit: str, must_run: bool = False) -> Verdict:
        """Return the verdict, after one retry if it is a failure."""
        verdict = self.verdict(check, commit, must_run)
        if verdict.passed or (check, commit) in self._failed_twice:
            return verdict
        return self.retry(check, commit)

    def retry(self, check: Check, commit: str) -> Verdict:
        """Run a check again on a commit that has failed it. If it now passes, it is flaky."""
        key = (check, commit)
        self.checkout.forget_failed_setup()
        verdict = self._verdicts[key] = self._judge(check, commit, must_run=True)
        if verdict.passed:
            self.flaky.add(check.command or "the install")
        else:
            self._failed_twice.add(key)
        return verdict

    def tests_seen(self, check: Check, commit: str) -> test_ids.TestRun | None:
        """Return the tests of a check's last run on a commit, if it has run in this batch."""
        return self._tests.get((check.command, commit))

    def tests(self, check: Check, commit: str, again: bool = False) -> test_ids.TestRun:
        """Return the tests of a check's run on a commit. It runs if it has not yet, or with `again`."""
        if not (again or self.tests_seen(check, commit)):
            # This stores the verdict too, so that asking for it later needs no second run.
            self.verdict(check, commit, must_run=True)
        if again or not self.tests_seen(check, commit):
            self._run(check, commit)
        return self._tests[check.command, commit]

    def _judge(self, check: Check, commit: str, must_run: bool) -> Verdict:
        if check is SETUP:
            return self._judge_setup(commit)
        setup_failure = self.checkout.prepare(commit, self._task_id)
        if setup_failure and not (setup_failure.is_detected and self.install_failure):
            return Verdict(False, failure=f"(it can't be set up): {setup_failure.message}")
        cache_key = self._cache_key(check)
        earlier = self._local.read(_PASSES).get(cache_key)
        if earlier and not must_run and 0 <= self._ws.clock() - earlier["at"] < _PASS_SECONDS:
            self._remembered.add((check, commit))
            return Verdict(
                True, _result(check, earlier["seconds"], passed=True), log_path=earlier.get("log_path")
            )

        run = self._run(check, commit)
        if run.passed:
            return self._passed(check, run, cache_key)
        with self._local.edit(_PASSES) as passes:
            passes.pop(cache_key, None)
        is_guess = check.source is Source.DETECTED and check.command not in self._local.read(_HAS_PASSED)
        if is_guess:
            return self._compare_with_trunk(check, commit, run)
        if check.source is Source.EARLIER_BASELINE and not self._on_trunk(check).passed:
            self._ws.warn(
                f"the baseline of {check.task_id} fails on the trunk without {self._task_id or 'this work'} too, "
                f"so it doesn't count: {text.one_line(check.command)}"
            )
            return Verdict(True, _result(check, run.result.seconds, passed=False))
        return _failed(check, run)

    def _judge_setup(self, commit: str) -> Verdict:
        # The trunk may need no install where the merge does, and then only a full one shows whose fault it is.
        failure = self.checkout.prepare(commit, self._task_id)
        if failure is None:
            return Verdict(True)
        if failure.is_detected and self.install_failure is None:
            self.install_failure = self.checkout.prepare(self.trunk, self._task_id, in_full=True)
        if failure.is_detected and self.install_failure:
            reason = f"on the trunk too, {self.install_failure.summary}{_cause(self.install_failure.output)}"
            return Verdict(
                True, gaps=({"reason": reason, "hint": "tur config write worktree.setup COMMAND"},)
            )
        result: CheckResult = {"command": failure.command, "task_id": None, "passed": False, "seconds": 0}
        return Verdict(False, result, failure=failure.message, remedy=failure.remedy)

    def _run(self, check: Check, commit: str) -> CheckRun:
        self.checkout.prepare(commit, self._task_id)
        is_detected = check.source is Source.DETECTED
        if is_detected:
            installation.announce(self._ws, "the project's tests", check.command, "landing.check")
        run = self.checkout.run(check.command, check.task_id or self._task_id, check.folder, is_detected)
        self._tests[check.command, commit] = test_ids.read(run.result.output)
        return run

    def _cache_key(self, check: Check) -> str:
        """Return the key of a pass on the prepared commit: its tree, the command, and the environment."""
        facts = [self.checkout.identity(), check.command, check.source is Source.DETECTED]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]

    def _passed(self, check: Check, run: CheckRun, cache_key: str) -> Verdict:
        result = _result(check, run.result.seconds, passed=True)
        if check.source is Source.DETECTED:
            with self._local.edit(_HAS_PASSED) as commands:
                commands[check.command] = True
            if check.only_builds or test_counts.read(run.result.output).get("passed") == 0:
                return Verdict(
                    True, result, (_gap(f"`{check.command}` passed, but ran no test"),), log_path=run.log_path
                )
        with self._local.edit(_PASSES) as passes:
            passes[cache_key] = {
                "at": self._ws.clock(),
                "seconds": run.result.seconds,
                "log_path": run.log_path,
            }
        return Verdict(True, result, log_path=run.log_path)

    def _on_trunk(self, check: Check) -> CheckRun:
        """Run a check on the trunk. A failure that would excuse everything gets a second try."""
        if check.command not in self._trunk_runs:
            run = self._run(check, self.trunk)
            if not (run.passed or run.result.timed_out or test_ids.read(run.result.output).is_comparable):
                run = self._run(check, self.trunk)
            if run.passed and check.source is Source.DETECTED:
                self._verdicts[check, self.trunk] = self._passed(check, run, self._cache_key(check))
            self._trunk_runs[check.command] = run
        return self._trunk_runs[check.command]

    def _compare_with_trunk(self, check: Check, commit: str, run: CheckRun) -> Verdict:
        """Judge a commit that fails a detected check, by whether it does worse than the trunk."""
        on_trunk = self._on_trunk(check)
        if on_trunk.passed or set(run.changed_files) - set(on_trunk.changed_files):
            return _failed(check, run)
        result = _result(check, run.result.seconds, passed=True)
        if run.result.exit_code == 0:
            gap = _gap(f"`{check.command}` rewrites {text.list_first(run.changed_files)}, on the trunk too")
            return Verdict(True, result, (gap,))
        if on_trunk.result.exit_code == 0:
            return _failed(check, run)

        before = test_ids.read(on_trunk.result.output)
        after = test_ids.read(run.result.output)
        hides_change = (before.failed, before.errors) != (after.failed, after.errors)
        if before.is_comparable:
            broken = test_ids.regressions(before, after)
            if broken:
                return _failed(check, run, broken)
            reason = (
                f"the trunk fails tests too, so these failures did not count: "
                f"{text.list_first(list(after.failed))}"
            )
            return Verdict(
                True,
                result,
                ({"reason": reason, "hint": f"fix those tests, or: {SET_A_CHECK}"},),
                log_path=run.log_path,
                hides_change=hides_change,
            )

        gap = _gap(
            f"`{check.command}` fails on the trunk too ({on_trunk.result.ending}){_cause(on_trunk.result.output)}"
        )
        if not check.steps:
            return Verdict(True, None, (gap,), hides_change=hides_change)
        verdicts = [
            self._judge(check._replace(command=step, steps=()), commit, must_run=True) for step in check.steps
        ]
        failures = [each for each in verdicts if not each.passed]
        results = [each.result for each in verdicts if each.result]
        gaps = tuple(gap for each in verdicts for gap in each.gaps)
        return (
            failures[0]
            if failures
            else Verdict(True, results[-1] if results else None, gaps or (gap,), hides_change=hides_change)
        )


def _result(check: Check, seconds: float, passed: bool) -> CheckResult:
    return {"command": check.command, "task_id": check.task_id, "passed": passed, "seconds": seconds}


def _gap(reason: str) -> Gap:
    return {"reason": reason, "hint": SET_A_CHECK}


def _failed(check: Check, run: CheckRun, broken_tests: list[str] | None = None) -> Verdict:
    output = run.result.output
    ending = run.result.ending
    if run.result.exit_code == 0:
        ending = f"it changed {text.list_first(run.changed_files)}, which must be committed as the check leaves them"
    lines = [f"({ending}): {text.one_line(check.command)}"]
    failed_tests = test_ids.failing(output)
    if broken_tests:
        lines.append(f"These don't fail on the trunk: {text.list_first(broken_tests)}")
    elif failed_tests:
        lines.append(f"Failed: {text.list_first(failed_tests)}")
    lines.append(outgoing.tail(test_ids.without_passes(output), lines=20, characters=2000))
    return Verdict(
        passed=False,
        result=_result(check, run.result.seconds, passed=False),
        failure="\n".join(lines).strip(),
        log_path=run.log_path,
        timed_out=run.result.timed_out,
        tests=test_ids.read(output),
    )


def _cause(output: str) -> str:
    """Return the line of a failed command's output that best names the cause, ready to be appended."""
    cause = test_ids.cause(output)
    return f": {outgoing.one_line(cause, 200)}" if cause else ""
