"""A run from its start to its end: the loop of the deciding thread, and when it waits or stops."""

from __future__ import annotations

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from turgit import log, text
from turgit.errors import RunError, TurError
from turgit.model.results import RunOutcome
from turgit.model.task import COMPLETED, TASK
from turgit.runner import events, steps, unpushed_commits
from turgit.runner.backups import Backups
from turgit.runner.context import Context, Orders
from turgit.runner.delivery import Delivery, Report
from turgit.runner.journal import Journal
from turgit.runner.landings import Landings
from turgit.runner.notifier import Notifier
from turgit.runner.pull_requests import PullRequests
from turgit.runner.reviewing import ReviewingScheduler
from turgit.runner.roster import clock_time
from turgit.runner.scheduler import Scheduler
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import runs
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import settings

_TICK_SECONDS = 0.25
_WAITING_TICK_SECONDS = 1.0
_REPLAN_SECONDS = 15
"""Work may also become ready without a write: a deferral ends, a lease runs out, or the trunk is fixed."""
_SYNC_SECONDS = 60
_OTHER_RUNNER_GRACE_SECONDS = 5


class _End(NamedTuple):
    reason: str
    hint: str | None = None
    """What a person must do, if the run stops early."""
    is_error: bool = False


def _new_delivery(context: Context, report: Report) -> Delivery:
    if context.orders.pull_requests:
        return PullRequests(context, report)
    return Landings(context, report) if context.orders.land else Delivery()


@query
def _still_completed(view: View, task_ids: list[str]) -> list[str]:
    tasks = filter(None, (view.get(TASK, each) for each in task_ids))
    return [task["task_id"] for task in tasks if task["status"] == COMPLETED]


class Run:
    """One invocation of `tur run`."""

    def __init__(self, ws: Workspace, orders: Orders, listener: Callable[[events.Event], None]) -> None:
        """Raise if the run can't start, as with a command in the settings that is not trusted."""
        self.stop = threading.Event()
        """Set it to end the agents and hand their tasks over."""
        self.stopped_early: str | None = None
        """Why the run has ended, if that was before its work did."""
        self._context = context = Context(ws, orders)
        self._orders = orders
        self._ws = context.workspace()
        self._scheduler = (ReviewingScheduler if orders.reviewers else Scheduler)(context, _new_delivery)
        self._notify_command = self._require_trusted_commands()
        self._warning = None
        if self._scheduler.delivery.will_push:
            self._warning = self._ws.run(unpushed_commits.check, [*orders.agents, *orders.reviewers])
        self._waiting: str | None = None
        self._planned_tip: str | None = None
        self._plan_again_at = 0.0
        self._synced_at = time.monotonic()
        self._has_looked_twice = False
        self._other_runner_seen_at = -math.inf
        self._open_tasks = 0
        self._shown: runs.Live = {}
        context.listeners.append(listener)

    def _require_trusted_commands(self) -> str | None:
        """Raise unless each setting and baseline that this run will execute is trusted. Return `run.notify`."""
        ws = self._ws
        local = ws.store.local
        is_allowed = self._orders.trust
        ws.run(query(own_commits.branches)).require_trunk()
        settings.require_trusted_setup(local, ws.run(settings.read), is_allowed, "tur run")
        check = ws.run(query(settings.command_setting), "landing.check")
        if check and (self._scheduler.delivery.takes_work or self._orders.reviewers):
            settings.require_trust(local, check, "landing.check", is_allowed, "tur run")
        notify = ws.run(query(settings.command_setting), "run.notify")
        if notify:
            settings.require_trust(local, notify, "run.notify", is_allowed, "tur run")
        if not is_allowed:
            steps.require_trusted_baselines(local, ws.run(steps.tasks_to_come, self._orders.label))
        return notify

    def run(self) -> RunOutcome:
        """Work until no task is left or `stop` is set. Raise `RunError` if any task could not be finished."""
        context = self._context
        scheduler = self._scheduler
        if self._warning:
            context.say(self._warning)
        backups = Backups(context) if self._orders.backup else None
        scheduler.delivery.start()
        if backups:
            backups.start()
        journal = Journal(context)
        context.listeners.append(journal.on_event)
        journal.keep_up("running")
        notifier = Notifier(context, self._notify_command) if self._notify_command else None
        if notifier:
            context.listeners.append(notifier.on_event)

        end = None
        while end is None:
            try:
                end = self._step()
                if end is None:
                    journal.keep_up("waiting" if self._waiting else "running", self._waiting)
            except Exception as error:
                if context.error and not scheduler.turns:
                    end = _End(context.error.message, context.error.hint, is_error=True)
                context.fail(error)
                time.sleep(_TICK_SECONDS)  # the error may come again at once, while attempts still run

        scheduler.delivery.close(
            wait=not self.stop.is_set()
        )  # a landing may take long, and is safe to cut short
        if backups:
            backups.close()
        scheduler.release_reserved()
        for attempt in scheduler.delivering.values():
            if attempt and not self.stop.is_set():
                context.records.remove_agent(attempt["agent_id"])
        self.stopped_early = end.reason if end.hint else None
        with log.ignoring(TurError):
            journal.keep_up("ended", end.reason, end.hint)
        if backups:
            backups.sync_state()
        context.emit(events.RunEnded(end.reason, end.hint))
        if notifier:
            notifier.close()
        outcome = self._outcome()
        if end.is_error:
            raise RunError(end.reason, end.hint, **outcome)
        return outcome

    def _step(self) -> _End | None:
        """Wait briefly for news, act on it, and start what can be started. Return the run's end, if it has come."""
        scheduler = self._scheduler
        has_news = self._read_inbox()
        is_due = (
            has_news or time.monotonic() >= self._plan_again_at or self._ws.store.tip() != self._planned_tip
        )
        if is_due:
            self._plan_again_at = time.monotonic() + _REPLAN_SECONDS
        if self.stop.is_set():
            for turn in scheduler.turns:
                turn.stop("was stopped with the runner")
        elif is_due and not self._context.error:
            self._plan()
        self._show_progress()

        if scheduler.turns:
            self._waiting = None
            self._has_looked_twice = False
            return None
        if self.stop.is_set():
            return _End("it was interrupted", self._orders.command_line)
        is_checking = scheduler.trunk.is_running and not self._context.error
        if scheduler.is_busy() or is_checking or not self._context.inbox.empty():
            self._waiting = None
            return None
        return self._wait_or_end() if is_due else None

    def _read_inbox(self) -> bool:
        """Run what other threads have left, waiting a moment for the first. Return whether there was anything."""
        inbox = self._context.inbox
        tick = _WAITING_TICK_SECONDS if self._waiting else _TICK_SECONDS
        with contextlib.suppress(queue.Empty):
            inbox.get(timeout=max(0, min(tick, self._plan_again_at - time.monotonic())))()
            for _ in range(inbox.qsize()):
                inbox.get()()
            return True
        return False

    def _plan(self) -> None:
        ws = self._ws
        if time.monotonic() - self._synced_at > _SYNC_SECONDS:
            self._sync()
        self._planned_tip = ws.store.tip()
        self._scheduler.plan(ws, self.stop)
        self._open_tasks = ws.run(steps.count_open, self._orders.label)
        now = self._context.clock()
        resumption = self._scheduler.needed_roster().next_resumption(now)
        for moment in (resumption and resumption[0], self._orders.until):
            if moment and moment > now:
                self._plan_within(moment - now)

    def _plan_within(self, seconds: float) -> None:
        self._plan_again_at = min(self._plan_again_at, time.monotonic() + seconds)

    def _sync(self) -> None:
        self._ws = self._context.workspace()
        self._ws.sync_briefly()
        self._synced_at = time.monotonic()

    def _show_progress(self) -> None:
        scheduler = self._scheduler
        done = len(scheduler.tally.completed.keys() | scheduler.tally.landed.keys())
        queued = [task_id for task_id in scheduler.delivering if task_id not in scheduler.tally.completed]
        live = runs.Live(
            at_work=[
                runs.AtWork(
                    attempt_id=turn.attempt["id"],
                    task_id=turn.task_id,
                    role=turn.attempt["role"],
                    agent=turn.agent.name,
                    started_at=turn.attempt["started_at"],
                    last_action=turn.last_action,
                    cost_usd=turn.cost_usd,
                )
                for turn in scheduler.turns
            ],
            queue=list(scheduler.delivering),
            cost_usd=runs.total_cost([scheduler.cost_usd, *(turn.cost_usd for turn in scheduler.turns)]),
            done=done,
            total=done + len(queued) + self._open_tasks,
        )
        if live != self._shown:
            self._shown = live
            self._context.emit(events.Progress(live))

    # When nothing runs.

    def _wait_or_end(self) -> _End | None:
        """Return why the run ends, or else note what it waits for."""
        orders = self._orders
        scheduler = self._scheduler
        error = self._context.error
        if error:
            return _End(error.message, error.hint, is_error=True)
        has_work = scheduler.has_work(self._ws)
        roster = scheduler.needed_roster()
        no_agent = roster.why_empty()
        if no_agent and (has_work or orders.watch):
            hint = f"see what it printed: tur attempt list; then: {orders.command_line}"
            return _End(no_agent, hint, is_error=True)
        bound = scheduler.reached_bound()
        if bound:
            return self._conclusion(bound if has_work or orders.watch else None)

        now = self._context.clock()
        resumption = roster.next_resumption(now)
        if has_work and resumption and not roster.available(now):
            if orders.until and resumption[0] >= orders.until and not orders.watch:
                reset = f"no agent can work until {clock_time(resumption[0])}, which is after its --until"
                return self._conclusion(f"{reset}, since {resumption[1]}")
            self._wait(f"until {clock_time(resumption[0])}, since {resumption[1]}")
        elif self._plan_again_at <= time.monotonic():
            return None  # a pause has ended just now
        elif scheduler.has_taken_max_tasks():
            bound = f"it has taken {text.plural(orders.max_tasks or 0, 'task')}, which is its --max-tasks"
            return self._conclusion(bound if has_work else None)
        elif orders.watch:
            self._wait("for answers, approvals and new tasks")
        elif self._waits_for_another_runner():
            self._wait("for another runner, whose tasks may make others ready")
            self._has_looked_twice = False
            self._synced_at = -math.inf
            self._plan_within(1)
        elif not self._has_looked_twice:  # one last look, with what other clones have done
            self._has_looked_twice = True
            self._synced_at = -math.inf
            self._plan_within(0)
        else:
            return self._conclusion(None)
        return None

    def _wait(self, reason: str) -> None:
        if reason != self._waiting:
            self._waiting = reason
            self._context.emit(events.Waiting(reason))

    def _waits_for_another_runner(self) -> bool:
        """Return whether another runner was at work a moment ago, and may yet make some of our tasks ready."""
        ws = self._ws
        if not ws.run(steps.waits_for_work, self._orders.label):
            return False
        if self._context.records.has_other_runner() or ws.run(steps.is_a_runner_at_work):
            self._other_runner_seen_at = time.monotonic()
        return time.monotonic() - self._other_runner_seen_at < _OTHER_RUNNER_GRACE_SECONDS

    def _conclusion(self, bound: str | None) -> _End:
        """Return the end of a run that can do no more. `bound` is the option that kept it from ready work."""
        scheduler = self._scheduler
        again = self._orders.command_line
        outcome = self._outcome()
        obstacle = scheduler.delivery.obstacle() or (scheduler.trunk.failure if outcome["waiting"] else None)
        if obstacle:
            return _End(obstacle.message, obstacle.hint, is_error=True)
        for task_id, error in scheduler.unstartable.items():
            if task_id in outcome["waiting"]:
                return _End(f"{task_id} can't be started: {error.message}", error.hint, is_error=True)
        for task_id, attempt in scheduler.triage.suspected().items():
            if task_id in outcome["waiting"] and not bound:
                reason = (
                    f"{task_id}: {attempt['summary']} (this attempt changed nothing, so it was not counted)"
                )
                return _End(reason, f"see: tur attempt log {attempt['id']}; then: {again}", is_error=True)
        if outcome["failed"]:
            reason = f"{text.list_first(outcome['failed'], 20)} could not be finished"
            return _End(f"{bound}, and {reason}" if bound else reason, is_error=True)
        if bound:
            return _End(bound, again)
        return _End("nothing more was ready" if outcome["waiting"] else "no task was left")

    def _outcome(self) -> RunOutcome:
        tally = self._scheduler.tally
        still_open = self._ws.run(steps.still_open, self._orders.label)
        # A person may have cancelled, reopened, landed or reverted a task since the run last dealt with it.
        completed = self._ws.run(_still_completed, list(tally.completed))
        undelivered = self._ws.run(steps.still_undelivered, list(tally.undelivered))
        taken_off = {task["task_id"] for task in self._ws.run(query(landing_state.taken_off))}
        failed = [each for each in tally.failed if each in still_open or each in completed]
        failed += [
            each for each in self._scheduler.delivery.given_up() if each in still_open and each not in failed
        ]
        waiting = dict.fromkeys([*undelivered, *still_open])
        if self._scheduler.delivery.takes_work:
            waiting |= dict.fromkeys(self._ws.run(steps.undelivered, self._orders.label))
        return {
            "completed": completed,
            "landed": [each for each in tally.landed if each not in taken_off],
            "failed": failed,
            "waiting": [each for each in waiting if each not in failed],
        }
