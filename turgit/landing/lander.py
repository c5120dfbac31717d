"""One round of the landing queue: build a batch, check it, move the trunk, and record what happened."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator, Mapping, Sequence

from turgit import log, text
from turgit.checks import test_ids
from turgit.errors import EvidenceError, LandingError, StoreError
from turgit.landing import batch, bisection, check_logs, checker, moving, queue, review, stages
from turgit.landing.batch import Batch, Entry
from turgit.landing.bisection import Failure, Finding
from turgit.landing.checker import SETUP, Check, Checker, Source
from turgit.landing.concerns import Inspector
from turgit.landing.queue import Outcome, Request
from turgit.model.landing import LANDED, Gap, has_no_commits, open_concerns
from turgit.model.review import CheckResult, Concern
from turgit.model.task import TASK, completion_of, landing_of
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks.commits import checking, landing_state, own_commits
from turgit.worktrees import removal
from turgit.worktrees.checkout import home as checkout_home
from turgit.worktrees.landing_checkout import LandingCheckout

_LOCK_WAIT_SECONDS = 0.2


def run_round(ws: WorkspaceProtocol, push: bool) -> bool | None:
    """Land one batch of the waiting requests. `ws` must not be in a worktree that may be removed.

    Return whether any request got an outcome, or None if another lander is at work.
    """
    local = ws.store.local
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(local.lock("landing", _LOCK_WAIT_SECONDS))
        except StoreError:
            return None
        requests = {task_id: each for task_id, each in queue.read(local).items() if each["push"] == push}
        waiting = {task_id: each for task_id, each in requests.items() if each["outcome"] is None}
        if not waiting:
            return True
        # Held tasks come along, since a new task may fix the trunk.
        held = {task_id: each for task_id, each in requests.items() if queue.is_held(each)}
        return _Round(ws, waiting | held, push).run()


def check_only(
    ws: WorkspaceProtocol, task_id: str, trust: bool = False, push: bool = False
) -> Outcome | None:
    """Check a completed task against the trunk as a landing would, store its checks and concerns, and move nothing.

    Return why it would not land, reviews aside, or None if it would. With `push`, the trunk is the remote's.
    """
    home = ws.elsewhere(checkout_home(ws.repo))
    with home.store.local.lock("landing", math.inf):
        return _Trial(home, task_id, trust, push).check()


class _Round:
    def __init__(self, ws: WorkspaceProtocol, requests: Mapping[str, Request], push: bool) -> None:
        self._ws = ws
        self._local = ws.store.local
        self._requests = requests
        self._push = push
        self._refs = ws.run(query(own_commits.branches))
        self._trunk_name = self._refs.require_trunk()
        self._heads = ws.run(_heads_of, list(requests))
        self._has_outcome = False
        self._project_checks: list[Check] = []

    def run(self) -> bool:
        """Return whether any request got an outcome. If none did, the trunk or a task has changed meanwhile."""
        unfinished = list(self._requests)
        try:
            self._settle_unchanged()
            unfinished = list(self._requests)
            built = self._ws.run(batch.build, self._requests, self._current_trunk())
            log.debug("the batch on %s: %s", built.trunk[:10], [entry.task_id for entry in built.entries])
            self._record_landed(built.already_landed)
            self._refuse(built.refused)
            unfinished = [entry.task_id for entry in built.entries]
            if built.entries:
                self._check_and_land(built)
        except (LandingError, EvidenceError) as error:
            outcome = queue.outcome_of("held" if "busy" in error.details else "blocked", error)
            still_open = queue.read(self._local)
            self._refuse({each: outcome for each in unfinished if _is_open(still_open.get(each))})
        return self._has_outcome

    def _settle_unchanged(self) -> None:
        """Answer the requests of the tasks that have only the concern that they changed nothing."""
        unchanged = [each for each in self._ws.run(_unchanged) if each.task_id in self._requests]
        for entry in unchanged:
            results = stages.Results([], [], [], entry.work.get("concerns", []))
            results = results._replace(forced_by=self._forced_by(entry, results.concerns))
            rejection = self._ws.run(query(review.obstacle), entry.task)
            if open_concerns(entry.work) and not results.forced_by:
                self._hold(entry, results)
            elif rejection:
                self._refuse({entry.task_id: rejection})
            else:
                self._ws.run(stages.accept_without_change, entry.task_id, results.forced_by)
                removal.remove_finished(
                    self._ws, entry.task_id, completion_of(entry.task).get("head") or entry.commit
                )
                self._finish({entry.task_id: queue.LANDED})
        settled = {entry.task_id for entry in unchanged}
        self._requests = {task_id: each for task_id, each in self._requests.items() if task_id not in settled}

    def _current_trunk(self) -> str:
        """Return the commit to build on: the remote's trunk for a push, and otherwise the newest that is known."""
        self._refs = moving.fetch_trunk(self._refs, self._push)
        return moving.base_commit(self._refs, self._push)

    def _check_and_land(self, built: Batch) -> None:
        ws = self._ws
        if not self._push:
            moving.require_idle(ws.repo, self._trunk_name)
            if self._refuse_overwriting(built):
                return
        task_ids = [entry.task_id for entry in built.entries]
        with self._checking(built, task_ids) as (judge, finding):
            trunk_failure = finding.failure if finding.failure and finding.failure.culprit is None else None
            if trunk_failure:
                finding = self._find_fix(judge, built, trunk_failure)
            finding, results, held = self._stop_at_concern(judge, finding)
            has_landed = bool(finding.good) and self._land(judge, built.trunk, finding.good, results)
            if has_landed or not finding.good:
                self._refuse_failure(judge, built, finding)
                if held:
                    self._hold(*held)
        still_waiting = [
            task_id for task_id, each in queue.read(self._local).items() if each["outcome"] is None
        ]
        if still_waiting:
            ws.run(stages.set_stage, [each for each in task_ids if each in still_waiting], "queued")

    @contextlib.contextmanager
    def _checking(self, built: Batch, task_ids: list[str]) -> Iterator[tuple[Checker, Finding]]:
        """Run a batch's checks for these of its tasks, and keep the checkout for further runs."""
        ws = self._ws
        checking.note(self._local, task_ids)
        ws.run(stages.set_stage, task_ids, "checking")
        self._project_checks = ws.run(checker.project_checks, built.trunk)
        # A submodule's new commit must be one that others can fetch, even where there are no tests.
        moves_submodule = " 160000 " in ws.repo.must("diff-tree", "-r", built.trunk, built.tip).text
        is_allowed = any(self._requests[task_id]["trust"] for task_id in task_ids)
        with LandingCheckout(ws, is_allowed, f"tur task land {task_ids[0]}") as checkout:
            checkout.label = text.list_first(task_ids, 3)
            judge = Checker(ws, checkout, built.trunk, task_ids[0] if len(task_ids) == 1 else None)
            yield judge, bisection.search(judge, built, self._project_checks, moves_submodule)

    def _stop_at_concern(
        self, judge: Checker, finding: Finding
    ) -> tuple[Finding, dict[str, stages.Results], tuple[Entry, stages.Results] | None]:
        """Shorten what may land to the part before the first task that needs an approval.

        Return that part, the results of its tasks, and the task that is held, with its results.
        """
        held = None
        while finding.good:
            results = self._inspect(judge, finding.good)
            last = finding.good[len(results) - 1]
            if not _needs_approval(last, results[last.task_id]):
                return finding, results, held
            held = (last, results[last.task_id])
            before = Batch(judge.trunk, finding.good[: len(results) - 1])
            finding = bisection.search(judge, before, self._project_checks, needs_checkout=False)
            if finding.failure and finding.failure.culprit:
                held = None  # its concern may be that task's fault
        return finding, {}, held

    def _inspect(self, judge: Checker, entries: list[Entry], start: int = 0) -> dict[str, stages.Results]:
        """Return the results of tasks that pass their checks, up to and with the first that needs an approval."""
        results = {}
        inspector = Inspector(self._ws, judge, entries, self._project_checks)
        for entry, concerns in inspector.each_task(start):
            results[entry.task_id] = self._results_for(judge, entry, entries, concerns)
            if _needs_approval(entry, results[entry.task_id]):
                break
        inspector.remember_tests()
        return results

    def _forced_by(self, entry: Entry, concerns: list[Concern]) -> str | None:
        """Return who has forced the landing of these commits, if there is a concern that needs it."""
        force = self._requests[entry.task_id].get("force")
        is_needed = open_concerns(entry.work | {"concerns": concerns})
        return force["by"] if force and is_needed and force["head"] == entry.work["head"] else None

    def _hold(self, entry: Entry, results: stages.Results) -> None:
        """Record that a task waits for an approval of its concerns."""
        task_id = entry.task_id
        waiting = _needs_approval(entry, results)
        error = LandingError(
            f"{task_id} needs an approval: {'; and '.join(each['summary'] for each in waiting)}",
            f"someone other than its author runs: tur task diff {task_id}; tur task review {task_id} --approve",
            concerns=[each["kind"] for each in waiting],
        )
        outcome = queue.outcome_of("waiting", error)
        self._ws.run(stages.record_results, entry, results, outcome)
        self._finish({task_id: outcome})

    def _finish(self, outcomes: Mapping[str, Outcome], held_on: str | None = None) -> None:
        """Answer requests. A task that has changed during the round is not refused, but waits for the next one."""
        heads = self._ws.run(_heads_of, [each for each in outcomes if outcomes[each] != queue.LANDED])
        changed = {task_id for task_id, head in heads.items() if head != self._heads[task_id]}
        answered = {task_id: outcome for task_id, outcome in outcomes.items() if task_id not in changed}
        queue.finish(self._local, answered, held_on)
        self._has_outcome |= bool(answered)

    def _refuse_overwriting(self, built: Batch) -> bool:
        """Refuse the tasks that would overwrite a person's uncommitted files. Return whether there were any."""
        refused = {}
        in_the_way = moving.in_the_way(self._ws.repo, self._trunk_name, built.trunk, built.tip)
        for entry in built.entries if in_the_way else ():
            assert in_the_way is not None
            files = [name for name in in_the_way.files if name in entry.work["files"]]
            if files:
                error = moving.overwrite_error(self._trunk_name, in_the_way.folder, files)
                refused[entry.task_id] = queue.outcome_of("blocked", error)
        self._refuse(refused)
        return bool(refused)

    def _find_fix(self, judge: Checker, built: Batch, failure: Failure) -> Finding:
        """Look for a task that makes a failing trunk pass, since a faulty one in the batch may hide it."""
        before = failure.verdict.tests
        after = judge.verdict(failure.check, built.tip).tests
        if not (before and after and test_ids.still_fails(before, after)):
            for entry in built.entries:
                if self._requests[entry.task_id]["held_on"] == built.trunk or len(built.entries) == 1:
                    continue
                alone = self._ws.run(batch.build, self._requests, built.trunk, only=entry.task_id)
                if alone.entries and judge.verdict(failure.check, alone.tip).passed:
                    return bisection.search(judge, alone, self._project_checks, needs_checkout=True)
        return Finding([], failure)

    def _land(
        self, judge: Checker, trunk: str, entries: list[Entry], results: Mapping[str, stages.Results]
    ) -> bool:
        """Move the trunk to the last of these tasks. Return False if it, or one of them, has changed meanwhile."""
        ws = self._ws
        tip = entries[-1].commit
        if not ws.run(stages.confirm, entries, results):
            return False
        if not moving.move(ws, self._refs, self._push, trunk, tip):
            return False
        ws.run(query(landing_state.revalidate_cache), self._refs, tip, set(results))

        for entry in entries:
            if entry.left_out:
                ws.warn(f"{entry.task_id} lands without {entry.left_out}, which is not its own work")
        for task_id, each in results.items():
            for gap in each.unchecked:
                ws.warn(f"{task_id} landed unchecked: {gap['reason']}; {gap['hint']}")
        for command in judge.flaky:
            ws.warn(
                f"a check is flaky: it failed and then passed on the same commit: {text.one_line(command)}"
            )
        self._record_landed(entries)
        queue.release_held(self._local)
        return True

    def _results_for(
        self, judge: Checker, entry: Entry, entries: Sequence[Entry], concerns: list[Concern]
    ) -> stages.Results:
        """Return the results, on the batch's last commit, of the checks that apply to one of its tasks."""
        tip = entries[-1].commit
        as_run = {check.command: check for check in bisection.checks_for(entries, self._project_checks)}
        own = bisection.checks_for([entry], self._project_checks)
        checks: list[CheckResult] = []
        gaps: list[Gap] = list(judge.verdict(SETUP, tip).gaps) if own else []
        verdicts = [judge.verdict(as_run[check.command], tip) for check in own]
        for check, verdict in zip(own, verdicts, strict=True):
            gaps += verdict.gaps
            if verdict.result:
                checks.append(verdict.result | {"task_id": check.task_id})
        replaced = [
            judge.verdict(each, entry.commit)
            for each in entry.baselines
            if each.source is Source.REPLACED_BASELINE
        ]
        checks += [each.result for each in replaced if each.result]
        check_logs.remember(self._local, entry.task_id, [*verdicts, *replaced])
        if not gaps and not any(each["passed"] for each in checks):
            is_off = self._ws.run(query(lambda view: view.setting("landing.check"))) is not None
            reason = "landing.check is `none`" if is_off else "no test command was detected"
            gaps.append({"reason": f"it has no baseline, and {reason}", "hint": checker.SET_A_CHECK})
        return stages.Results(checks, gaps, sorted(judge.flaky), concerns, self._forced_by(entry, concerns))

    def _record_landed(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        ws = self._ws
        for entry in entries[:-1]:
            ws.run(stages.record_landed, entry.task_id, entry.work, entry.commit)
        ws.run(stages.record_last_landed, entries[-1])
        in_use = ws.run(_branches_in_use, [entry.work["branch"] for entry in entries])
        for entry in entries:
            if entry.work["branch"] not in in_use:
                removal.remove_finished(ws, entry.task_id, entry.work["head"])
        self._finish({entry.task_id: queue.LANDED for entry in entries})

    def _refuse(
        self, outcomes: Mapping[str, Outcome], checks: Sequence[CheckResult] = (), held_on: str | None = None
    ) -> None:
        if outcomes:
            self._ws.run(stages.record_refusals, outcomes, checks, self._heads)
            self._finish(outcomes, held_on)

    def _refuse_failure(self, judge: Checker, built: Batch, finding: Finding) -> None:
        """Hold the batch if the trunk fails, or else refuse the task that is to blame."""
        failure = finding.failure
        if failure is None:
            return
        checks = [failure.verdict.result] if failure.verdict.result else []
        culprit = failure.culprit
        for entry in [culprit] if culprit else built.entries:
            check_logs.remember(self._local, entry.task_id, [failure.verdict])
        if culprit is None:
            outcome = self._trunk_fails(failure)
            task_ids = [entry.task_id for entry in built.entries]
            if all(
                queue.is_held(self._requests[each]) for each in task_ids
            ):  # the new ones didn't fit beside them
                task_ids = [
                    each
                    for each, request in queue.read(self._local).items()
                    if each in self._requests and _is_open(request)
                ]
            self._refuse(dict.fromkeys(task_ids, outcome), checks, held_on=built.trunk)
        elif judge.install_failure and failure.check.source is Source.OWN_BASELINE:
            install = judge.install_failure
            message = (
                f"the trunk can't be set up, with or without {culprit.task_id}: {install.message}\n"
                f"Then its baseline failed {failure.verdict.failure}"
            )
            error = LandingError(message, f"{install.hint}; then land again", command=install.command)
            self._refuse({culprit.task_id: queue.outcome_of("blocked", error)}, checks)
        else:
            trunk = finding.good[-1].commit if finding.good else built.trunk
            self._refuse({culprit.task_id: self._task_fails(judge, failure, culprit, trunk)}, checks)

    def _trunk_fails(self, failure: Failure) -> Outcome:
        name = self._trunk_name
        if failure.check is SETUP:
            message = f"the trunk can't be set up, so nothing lands: {failure.verdict.failure}"
            hint = (
                "fix that, or set the right command: tur config write worktree.setup COMMAND; then land again"
            )
        else:
            message = f"{name} itself fails {_name_of(failure.check, None)} {failure.verdict.failure}"
            hint = f"fix {name}, or land a task that does; then: tur task land --all{_log_note(failure)}"
        return queue.outcome_of("held", LandingError(message, hint, trunk=name))

    def _trunk_broke(self, judge: Checker, check: Check, commit: str) -> bool:
        """Return whether a check passes just before a commit of the trunk, and fails with it."""
        parent = self._ws.repo.commit_of(f"{commit}^")
        return bool(
            parent and judge.verdict(check, parent).passed and not judge.confirmed(check, commit).passed
        )

    def _task_fails(self, judge: Checker, failure: Failure, culprit: Entry, trunk: str) -> Outcome:
        check = failure.check
        verdict = failure.verdict
        task_id = culprit.task_id
        other = check.task_id if check.task_id != task_id else None
        where = "the trunk"
        partner = None if other else bisection.find_partner(self._ws.repo, judge, check, culprit, trunk)
        if partner:
            other = self._ws.run(_task_landed_by, partner)
            # A baseline may simply be the project's tests, and then a person's commit may have broken them.
            if (
                other is None
                and check.source is Source.OWN_BASELINE
                and self._trunk_broke(judge, check, partner)
            ):
                return self._trunk_fails(Failure(check, judge.verdict(check, partner), None))
            where = f"the trunk, and only together with {other or f'the commit {partner[:10]}'}"
        judge.checkout.show(culprit.commit)

        what = (
            f"can't be set up: {verdict.failure}"
            if check is SETUP
            else f"fails {_name_of(check, task_id)} {verdict.failure}"
        )
        hint = (
            f"on {culprit.work['branch']}: merge the trunk, {verdict.remedy}, commit, and land again. "
            f"The merge that failed is the commit {culprit.commit[:12]}, and is in {judge.checkout.path} "
            f"until the next check{_log_note(failure)}"
        )
        if check is SETUP:
            hint += ". If the command is wrong, set worktree.setup"
        if verdict.timed_out:
            hint += ". To allow more time, raise landing.silence_minutes, or verify.timeout if it is set"
        command = verdict.result["command"] if verdict.result else check.command
        return queue.outcome_of(
            "faulty", LandingError(f"merged into {where}, {task_id} {what}", hint, check=command, other=other)
        )


class _Trial(_Round):
    """Checks one task as a landing would. It leaves the trunk, the queue and the other tasks alone."""

    def __init__(self, ws: WorkspaceProtocol, task_id: str, trust: bool, push: bool) -> None:
        options: queue.Options = {"method": "merge", "push": False, "trust": trust, "is_trial": True}
        request = Request(**options, at=ws.clock(), pid=os.getpid(), outcome=None, held_on=None)
        unlanded = [task["task_id"] for task in ws.run(query(landing_state.unlanded))]
        super().__init__(ws, dict.fromkeys([task_id, *unlanded], request), push)
        self._task_id = task_id
        self._outcome: Outcome | None = None

    def check(self) -> Outcome | None:
        """Return why the task would not land, or None if it would."""
        task_id = self._task_id
        try:
            self._settle_unchanged()
            if task_id in self._requests:
                built = self._ws.run(batch.build, self._requests, self._current_trunk(), only=task_id)
                self._refuse(built.refused)
                is_settled = task_id in (*built.refused, *(each.task_id for each in built.already_landed))
                if not is_settled:
                    self._check(built)
        except (LandingError, EvidenceError) as error:
            self._refuse({task_id: queue.outcome_of("blocked", error)})
        return self._outcome

    def _check(self, built: Batch) -> None:
        task_id = self._task_id
        if not built.entries or built.entries[-1].task_id != task_id:
            self._wait_for([entry.task_id for entry in built.entries], "conflicts with the trunk and")
            return
        entry = built.entries[-1]
        with self._checking(built, [task_id]) as (judge, finding):
            culprit = finding.failure.culprit if finding.failure else None
            if finding.failure and culprit in (None, entry):
                self._refuse_failure(judge, built, finding)
            elif finding.good != built.entries:
                self._wait_for(
                    [each.task_id for each in built.entries[:-1]], "can't be checked together with"
                )
            else:
                results = self._inspect(judge, built.entries, len(built.entries) - 1)[task_id]
                if _needs_approval(entry, results):
                    self._hold(entry, results)
                else:
                    self._ws.run(stages.record_results, entry, results, None)

    def _wait_for(self, others: list[str], problem: str) -> None:
        message = f"{self._task_id} {problem} {text.list_first(others)}, which it builds on"
        error = LandingError(message, "land that first: tur task land --all")
        self._refuse({self._task_id: queue.outcome_of("waiting", error)})

    def _refuse(
        self, outcomes: Mapping[str, Outcome], checks: Sequence[CheckResult] = (), held_on: str | None = None
    ) -> None:
        super()._refuse({each: outcomes[each] for each in outcomes if each == self._task_id}, checks)

    def _finish(self, outcomes: Mapping[str, Outcome], held_on: str | None = None) -> None:
        if outcomes.get(self._task_id, queue.LANDED) != queue.LANDED:
            self._outcome = outcomes[self._task_id]


def _needs_approval(entry: Entry, results: stages.Results) -> list[Concern]:
    """Return the concerns that hold a task: those that block, and that nobody has approved or forced."""
    return [] if results.forced_by else open_concerns(results.stored_in(entry.work))


@query
def _unchanged(view: View) -> list[Entry]:
    """Return the unlanded tasks that have no commits."""
    works = ((task, landing_of(task)) for task in landing_state.unlanded(view))
    return [Entry(task, work, work["head"], [], []) for task, work in works if work and has_no_commits(work)]


@query
def _heads_of(view: View, task_ids: list[str]) -> dict[str, str | None]:
    """Return the last commit of each task's completed work, or None if it has none."""
    stored = [task for task_id in task_ids if (task := view.get(TASK, task_id))]
    works = {task["task_id"]: landing_of(task) for task in landing_state.current(view, stored)}
    return {task_id: work["head"] if (work := works.get(task_id)) else None for task_id in task_ids}


def _is_open(request: Request | None) -> bool:
    return request is not None and (request["outcome"] is None or queue.is_held(request))


def _name_of(check: Check, task_id: str | None) -> str:
    """Name a check in a message about this task."""
    if check.task_id:
        return "its own baseline" if check.task_id == task_id else f"the baseline of {check.task_id}"
    return "landing.check" if check.source is Source.SETTING else "the project's tests"


def _log_note(failure: Failure) -> str:
    return f". The whole output is in {failure.verdict.log_path}" if failure.verdict.log_path else ""


@query
def _branches_in_use(view: View, branches: list[str | None]) -> set[str | None]:
    """Return those of these branches on which another task is open, or waits to land."""
    waiting = {task.get("branch") for task in landing_state.unlanded(view)}
    return {branch for branch in branches if branch in waiting or view.last(TASK, branch=branch or "")}


@query
def _task_landed_by(view: View, commit: str) -> str | None:
    """Return the landed task that a commit of the trunk names in its trailer."""
    shape = "--format=%(trailers:key=Tur-Task,valueonly,separator=%x20)"
    names = view.repo.run("log", "-1", "--no-show-signature", shape, commit, "--").text.split()
    task = view.get(TASK, names[-1]) if names else None
    work = landing_of(landing_state.current(view, [task])[0]) if task else None
    return task["task_id"] if task and work and work["state"] == LANDED else None
