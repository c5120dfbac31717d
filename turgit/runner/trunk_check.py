"""The check at the start of a run: the trunk can be set up, and passes the project's checks."""

from __future__ import annotations

import threading

from turgit import text, times
from turgit.errors import LandingError, RunError, TurError
from turgit.landing import checker
from turgit.model.landing import waits_for_trunk
from turgit.model.run import RUN
from turgit.model.task import Task, completion_of, landing_of
from turgit.runner import events
from turgit.runner.context import Context
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise.runs import Span
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees.landing_checkout import LandingCheckout


class TrunkCheck:
    """Checks the trunk beside the first attempts. While it fails, it is checked again each time that it moves."""

    def __init__(self, context: Context, on_remote: bool) -> None:
        self.failure: TurError | None = None
        self.is_running = False
        self._context = context
        self._on_remote = on_remote
        self._checked: str | None = None
        self._failing_since = context.workspace().run(_trouble_since)

    def run_if_due(self, ws: Workspace) -> None:
        """Start the check in a thread, unless the trunk has passed, or has failed and not moved since."""
        if self.is_running or (self._checked and not self.failure):
            return
        refs = ws.run(query(own_commits.branches))
        name = refs.require_trunk()
        commit = (self._on_remote and refs.on_remote(name)) or refs.newest(name)
        if commit and commit != self._checked:
            self._checked = commit
            self.is_running = True
            threading.Thread(target=self._check, args=(name, commit), daemon=True).start()

    def may_start(self, task: Task) -> bool:
        """Return whether a task is worth starting. On a failing trunk, only one that was written since may fix it."""
        return not self.failure or times.seconds(task.get("created_at")) >= self._failing_since

    def _check(self, name: str, commit: str) -> None:
        context = self._context
        started_at = times.stamp(context.clock())
        failure = None
        try:
            summary, failure = self._judge(context.workspace(), name, commit)
        except LandingError as error:  # a landing will meet the same obstacle, and report it
            context.say(f"{name} can't be checked: {error.message}")
        except Exception as error:
            context.fail(error)
        else:
            span = Span(
                kind="check",
                started_at=started_at,
                ended_at=times.stamp(context.clock()),
                task_ids=[],
                summary=text.one_line(summary, 300),
            )
            context.emit(events.Spanned(span))

        def finish() -> None:
            self.failure = failure
            self.is_running = False

        context.inbox.put(finish)

    def _judge(self, ws: Workspace, name: str, commit: str) -> tuple[str, TurError | None]:
        """Run the trunk's checks. Return the result in words, and the error if one has failed."""
        checks = ws.run(checker.project_checks, commit)
        if not checks:
            return f"{name} has no checks to run", None
        summary = f"{name} passes its checks"
        with (
            ws.store.local.lock("landing", times.DAY),
            LandingCheckout(ws, self._context.orders.trust, "tur run") as checkout,
        ):
            checkout.label = name
            judge = checker.Checker(ws, checkout, commit, None)
            for check in (checker.SETUP, *checks):
                verdict = judge.confirmed(check, commit)
                for gap in verdict.gaps:
                    summary = f"{name} could not be checked in full"
                    ws.progress(f"Work may land unchecked: {gap['reason']}; {gap['hint']}")
                if not verdict.passed:
                    problem = "can't be set up:" if check is checker.SETUP else "fails its check"
                    remedy = f"fix {name}, or create a task that does"
                    if check is checker.SETUP:
                        remedy += ", or change the set-up: tur config write worktree.setup COMMAND"
                    error = RunError(
                        f"{name} itself {problem} {verdict.failure}",
                        f"{remedy}; then: {self._context.orders.command_line}",
                    )
                    return error.message, error
        return summary, None


@query
def _trouble_since(view: View) -> float:
    """Return the earliest time from which a person may have known that the trunk fails.

    That is when held work was completed, or when the last run began if it stopped early, and otherwise now.
    """
    moments = [view.now]
    last_run = view.last(RUN)
    if last_run and last_run["hint"]:
        moments.append(times.seconds(last_run["started_at"]))
    for task in landing_state.unlanded(view):
        work = landing_of(task)
        if work and waits_for_trunk(work):
            moments.append(times.seconds(completion_of(task).get("at")))
    return min(moments)
