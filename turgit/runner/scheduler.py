"""Starts attempts, and acts on how they end. Only the run's deciding thread calls it."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from turgit import log, text, times
from turgit.errors import RunError, SyncError, TurError
from turgit.git import working_tree
from turgit.landing.queue import Outcome
from turgit.model.landing import LANDED, open_concerns
from turgit.model.run import ATTEMPT, Attempt, AttemptRole
from turgit.model.task import RUNNER_AGENT_PREFIX, TASK, Task, landing_of
from turgit.runner import attempt as attempts
from turgit.runner import early_starts, events, steps, transcripts, triage
from turgit.runner.agent_process import Ending
from turgit.runner.agents import Agent
from turgit.runner.attempt import Turn, Worked
from turgit.runner.budget import Budget
from turgit.runner.choice import Chooser
from turgit.runner.context import Context
from turgit.runner.delivery import Delivery, Report
from turgit.runner.roster import Roster, clock_time
from turgit.runner.steps import Closing
from turgit.runner.triage import Cause, Findings, Verdict
from turgit.runner.trunk_check import TrunkCheck
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import runs
from turgit.tasks import readiness
from turgit.worktrees import removal, start

T = TypeVar("T")
_MAX_FAILED_STARTS = 3


class _Reserved(NamedTuple):
    """A task that is kept for its next agent, which starts before any new task does."""

    task_id: str
    agent_id: str


class Tally:
    """The ids of what this run has finished, in the order in which that happened."""

    def __init__(self) -> None:
        self.completed: dict[str, None] = {}
        self.landed: dict[str, None] = {}
        self.failed: dict[str, None] = {}
        self.undelivered: dict[str, None] = {}
        """Completed tasks that wait for a person, or for the trunk."""


class Scheduler:
    """The attempts of one run, and what is waiting to become one."""

    def __init__(self, context: Context, new_delivery: Callable[[Context, Report], Delivery]) -> None:
        orders = context.orders
        self.turns: list[Turn] = []
        self.tally = Tally()
        self.roster = Roster(orders.agents)
        self.triage = triage.Triage(len(orders.agents))
        self.budget = Budget(orders.budget_usd) if orders.budget_usd else None
        self.cost_usd: float | None = None
        """Of the attempts that have ended."""
        self.delivery = new_delivery(context, self._report_delivery)
        self.delivering: dict[str, Attempt | None] = {}
        """The tasks that wait for an outcome, each with the attempt that completed it, if that was this run's."""
        self.trunk = TrunkCheck(context, self.delivery.will_push)
        self.unstartable: dict[str, TurError] = {}
        """The tasks that are not tried again until another one has been completed."""
        self._context = context
        self._orders = orders
        self._chooser = Chooser(orders.label)
        self._early = early_starts.EarlyStarts()
        self._behind: set[str] = set()
        """The tasks that were said to wait for another's landing. That is said once, however often they are tried."""
        self._reserved: list[_Reserved] = []
        self._started_tasks: set[str] = set()
        self._failed_starts: Counter[str] = Counter()
        self._last_failed_with: dict[str, str] = {}
        """For a task, the name of the agent that failed at it last, so that the next one takes over."""
        self._tried_in_vain = context.workspace().run(steps.tried_in_vain)
        self._has_started = False

    # What keeps new attempts from starting.

    def reached_bound(self) -> str | None:
        """Return which of `--until` and `--budget` forbids new attempts, as a reason for the report."""
        orders = self._orders
        if orders.until and self._context.clock() >= orders.until:
            return f"its time was up at {clock_time(orders.until)}"
        if self.budget and self.budget.is_used_up():
            return self.budget.why_used_up()
        return None

    def has_taken_max_tasks(self) -> bool:
        """Return whether `--max-tasks` allows no further task."""
        return bool(self._orders.max_tasks and len(self._started_tasks) >= self._orders.max_tasks)

    def has_work(self, ws: Workspace) -> bool:
        """Return whether a task is ready that this run could take, if no bound or limit held it back."""
        busy = self._context.records.tasks()

        def is_wanted(view: View, task: Task) -> bool:
            return task["task_id"] not in busy and self.may_start(view, task)

        return bool(self._reserved or ws.run(query(self._chooser.best), is_wanted))

    def may_start(self, view: View, task: Task) -> bool:
        """Return whether the work that a ready task needs has come far enough."""
        if self.delivery.may_start(view, task):
            return True
        return task["task_id"] not in self._early.must_wait and self.delivery.may_start_early(view, task)

    def is_busy(self) -> bool:
        """Return whether news of a completed task is still to be expected."""
        return self.delivery.is_busy()

    def needed_roster(self) -> Roster:
        """Return the agents that the work which is waiting needs."""
        return self.roster

    def _may_launch(self, roster: Roster) -> bool:
        is_free = len(self.turns) < self._orders.slots and roster.available(self._context.clock())
        return bool(is_free and not (self._context.error or self.reached_bound()))

    # Starting.

    def plan(self, ws: Workspace, stop: threading.Event) -> None:
        """Bring the run in line with the state: end agents that lost their task, and fill the free slots."""
        self._end_dispossessed(ws)
        self._adopt_orphans(ws)
        for task_id in ws.run(query(self.delivery.leftovers)):
            if task_id not in self.delivering:  # its outcome may be in the inbox, or postponed
                self._deliver(task_id, None)
        while not stop.is_set() and self._may_launch(self.roster) and self._start_next(ws):
            if not self._context.inbox.empty():
                break  # the news may change what to start
        if self.delivery.takes_work and self._started_tasks:
            self.trunk.run_if_due(ws)

    def _start_next(self, ws: Workspace) -> bool:
        """Start a task that was kept for its next agent, or else the best ready one. Return False if there is none."""
        if self._reserved:
            task_id, agent_id = self._reserved.pop(0)
            self._claim(agent_id, lambda there, new: there.run(steps.take_reserved, new(task_id)), task_id)
            return True
        excluded = self._context.records.tasks() | self.unstartable.keys() | self.triage.set_aside()
        # Another task must show whether the agent works at all, before one that it failed at is tried again.
        suspected = self.triage.suspected().keys() if len(self._orders.agents) == 1 else set()
        choices = [excluded | suspected | self._tried_in_vain, excluded | suspected]
        if not (self.turns or self.is_busy()):
            choices.append(excluded)
        for unwanted in dict.fromkeys(map(frozenset, choices)):
            is_wanted = partial(self._is_wanted, unwanted)
            if ws.run(query(self._chooser.best), is_wanted):
                self._claim_best(is_wanted)
                return True
        return False

    def _is_wanted(self, unwanted: frozenset[str], view: View, task: Task) -> bool:
        if task["task_id"] in unwanted:
            return False
        if task["task_id"] not in self._started_tasks:
            is_first_wave = len(self._started_tasks) < self._orders.slots
            if self.has_taken_max_tasks() or not (is_first_wave or self.trunk.may_start(task)):
                return False
        return self.may_start(view, task)

    def _claim_best(self, is_wanted: Callable[[View, Task], bool]) -> None:
        self._claim(new_agent_id(), lambda ws, new: ws.run(steps.take_best, self._chooser, is_wanted, new))

    def _claim(
        self,
        agent_id: str,
        take: Callable[[Workspace, Callable[[str], Attempt]], steps.Taken | None],
        task_id: str | None = None,
    ) -> None:
        """Have `take` claim a task for an agent, and launch the attempt."""
        context = self._context
        ws = context.workspace(agent_id)
        available = self.roster.available
        now = context.clock()
        turn = None

        def new_attempt(chosen: str) -> Attempt:
            nonlocal turn, task_id
            task_id = chosen
            context.records.add_agent(agent_id, chosen)
            agent = available(now, self._last_failed_with.get(chosen))[0]
            turn = self.new_turn("worker", agent, agent_id, chosen)
            return turn.attempt

        taken = None
        try:
            start.prepare(ws, self._orders.trust)
            with working_tree.caching():
                taken = take(ws, new_attempt)
        except TurError as error:
            if task_id is None or isinstance(error, SyncError):
                raise
            context.say(f"{task_id} can't be started: {error.message}")
            self._note_failed_start(task_id, error)
        if taken and taken.claimed and turn:
            self._started_tasks.add(taken.task_id)
            if self._orders.land:
                self._early.note_start(
                    taken.task_id, ws.run(early_starts.unlanded_beneath, taken.claimed.task)
                )
            work = partial(attempts.work, context, turn, taken.claimed, self.delivery.will_push)
            self.launch(turn, work, partial(self._after_work, turn, taken.claimed))
        elif taken:
            self._close(agent_id, taken.task_id, None, Closing())
            self.tally.completed[taken.task_id] = None
            context.say(f"{taken.task_id} is completed, since all of its parts are")
        elif task_id:
            self._close(agent_id, task_id, None, Closing())

    def new_turn(self, role: AttemptRole, agent: Agent, agent_id: str, task_id: str) -> Turn:
        """Return an attempt that is about to start. The caller stores its document."""
        attempt = ATTEMPT.fill(
            {
                "id": f"a-{os.urandom(4).hex()}",
                "run_id": self._context.run_id,
                "task_id": task_id,
                "role": role,
                "agent": agent.name,
                "agent_id": agent_id,
                "started_at": times.stamp(self._context.clock()),
            }
        )
        return Turn(attempt, agent)

    def launch(self, turn: Turn, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Give an attempt of any role a slot and its budget. `work` runs in a new thread, and `then` in this one."""
        context = self._context
        if self.budget:
            unstarted = context.workspace().run(steps.count_open, self._orders.label) - len(self.turns)
            sharers = max(1, min(self._orders.slots - len(self.turns), unstarted))
            turn.budget_usd = self.budget.allot(turn.attempt["id"], turn.agent, sharers)
            turn.on_cost = partial(self._charge, turn)

        def finish(result: T) -> None:
            self.turns.remove(turn)
            then(result)
            for task_id, outcome in self._early.pop_due([each.task_id for each in self.turns]).items():
                self._after_delivery(task_id, outcome)

        def in_thread() -> None:
            try:
                context.inbox.put(partial(finish, work()))
            except Exception as error:  # the agent stays on record, so that the next run takes its task over
                context.fail(error)
                context.inbox.put(partial(self.turns.remove, turn))

        self.turns.append(turn)
        context.emit(events.AttemptStarted(turn.attempt))
        threading.Thread(target=in_thread, daemon=True).start()

    def _charge(self, turn: Turn, cost_usd: float) -> None:
        """Record an attempt's cost, from any thread. At the total, end the agents that have no share of their own."""
        if self.budget and self.budget.charge(turn.attempt["id"], cost_usd):
            for each in list(self.turns):
                if each.agent.cost == "live":
                    each.stop("was stopped, since the run's budget is used up")

    def _note_failed_start(self, task_id: str, error: TurError) -> None:
        self.unstartable[task_id] = error
        self._failed_starts[task_id] += 1
        if not self._has_started and not self.turns and len(self.unstartable) >= _MAX_FAILED_STARTS:
            self._context.fail(RunError(f"no task can be started: {error.message}", error.hint))

    # Changes from outside.

    def _end_dispossessed(self, ws: Workspace) -> None:
        """End each worker whose task somebody else has cancelled, released or reassigned."""
        workers = {
            turn.agent_id: turn
            for turn in self.turns
            if turn.attempt["role"] == "worker" and not turn.was_taken_away
        }
        for agent_id in ws.run(
            steps.without_their_task, {key: each.task_id for key, each in workers.items()}
        ):
            turn = workers[agent_id]
            if ws.run(steps.last_changed_by, turn.task_id) != agent_id:
                turn.was_taken_away = True
                turn.stop("lost the task")

    def _adopt_orphans(self, ws: Workspace) -> None:
        """Take over the agents that this clone's dead runners had on tasks with our label."""
        context = self._context

        def is_ours(task_id: str) -> bool:
            task = ws.run(query(lambda view: view.get(TASK, task_id)))
            return task is None or readiness.has_label(task, self._orders.label)

        orphans = context.records.adopt(is_ours, lambda *names: ws.run(steps.holds, *names))
        for agent_id, task_id in orphans.items():
            there = context.workspace(agent_id)
            attempt = there.run(query(lambda view: view.last(ATTEMPT, agent=view.me)))
            if attempt and not attempt["ended_at"]:  # it ended with its runner, which may be long ago
                last_sign = transcripts.last_written_at(context.local, attempt["id"])
                ended_at = max(last_sign or 0, times.seconds(attempt["started_at"]))
                attempt = attempt | {"ended_at": times.stamp(ended_at)}
            found = there.run(steps.findings, task_id, True)
            if attempt is None or attempt["role"] != "worker":
                unfinished = attempt and attempt | {"outcome": "stopped", "summary": "its runner was killed"}
                note = None if attempt else f"{agent_id} was ended when its runner was killed."
                self._close(agent_id, task_id, unfinished, Closing(note, new_agent_id()))
                continue
            ending = Ending("stopped", "was ended when its runner was killed")
            self._settle(attempt, ending, found, self.triage.judge(attempt, ending, found), None)

    # After an attempt.

    def finished(self, turn: Turn, ending: Ending) -> Attempt:
        """Account for what an attempt of any role has used, and return its document with those facts."""
        self.cost_usd = runs.total_cost([self.cost_usd, ending.cost_usd])
        if ending.cost_usd is not None:
            self._charge(turn, ending.cost_usd)
        elif not ending.may_have_answered:
            self._charge(turn, 0)
        elif self.budget:
            self.budget.assume_spent(turn.attempt["id"])
        tokens = ending.tokens
        return turn.attempt | {
            "ended_at": times.stamp(self._context.clock()),
            "tokens": {"input": tokens.input, "output": tokens.output} if tokens else None,
            "cost_usd": ending.cost_usd,
        }

    def _after_work(self, turn: Turn, claimed: start.Claimed, result: Worked | TurError) -> None:
        if isinstance(result, TurError):
            self._charge(turn, 0)
            summary = f"it can't be started: {result.message}"
            attempt = turn.attempt | {"outcome": "failed", "summary": summary}
            self._close(turn.agent_id, turn.task_id, attempt, Closing(undo=claimed))
            self._context.emit(events.AttemptEnded(attempt, "That costs no attempt."))
            if not self._early.note_failed_start(turn.task_id):
                self._note_failed_start(turn.task_id, result)
            return
        self._has_started = True
        ending, found = result
        if turn.was_taken_away:
            found = found._replace(is_mine=False)
        if found.has_changed_files:
            ending = ending._replace(may_have_answered=True)
        attempt = self.finished(turn, ending)
        verdict = self.triage.judge(attempt, ending, found)
        if verdict.cause in (Cause.TASK, Cause.UNCLEAR) and self._early.has_faulty_base(turn.task_id):
            verdict = verdict._replace(cause=Cause.STOPPED)
        attempt = self._settle(attempt, ending, found, verdict, claimed)
        self._learn(attempt, ending, found, verdict)

    def _settle(
        self,
        attempt: Attempt,
        ending: Ending,
        found: Findings,
        verdict: Verdict,
        claimed: start.Claimed | None,
    ) -> Attempt:
        """Record an attempt's outcome, and deliver its task or pass it on. Return the attempt as recorded."""
        task_id = found.task["task_id"]
        agent_id = attempt["agent_id"]
        attempt = attempt | {
            "outcome": verdict.outcome,
            "summary": verdict.summary,
            "counted": verdict.cause is Cause.TASK,
        }
        if verdict.outcome == "completed":
            self._after_completion(attempt, found.task)
            return attempt

        note = text.with_full_stop(verdict.summary)
        if verdict.outcome == "asked":  # the next agent gets the question with its answer
            note = f"{attempt['agent']} stopped to wait for the answer to its question."
        if found.uncommitted:
            note += " Commit or discard that, and complete it again."
        if ending.output and verdict.cause is not Cause.PROGRESS:
            note += f" Its last output:\n{ending.output[-600:]}"
        is_untouched = claimed is not None and not found.has_changed_files and found.is_mine
        if not found.is_mine:
            closing = Closing()
        elif is_untouched and verdict.cause not in (Cause.TASK, Cause.PROGRESS):
            is_outside = verdict.cause in (Cause.LIMIT, Cause.UNUSABLE, Cause.STOPPED)
            closing = Closing(note, new_agent_id() if is_outside else None, undo=claimed)
        else:
            closing = Closing(note, new_agent_id())
        closed = self._close(agent_id, task_id, attempt, closing)
        had_branch = claimed and claimed.before and claimed.before.get("branch")
        if is_untouched and not (closed.is_kept or had_branch):
            self._remove_worktree(agent_id, found.task)  # so that the task later starts from the newest code
        self._announce(attempt, closed, may_count_later=verdict.cause is Cause.UNCLEAR)
        return attempt

    def _learn(self, attempt: Attempt, ending: Ending, found: Findings, verdict: Verdict) -> None:
        """Draw the conclusions about the agent, and about the attempts that changed nothing."""
        name = attempt["agent"]
        cause = verdict.cause
        if cause in (Cause.TASK, Cause.UNCLEAR, Cause.STALL):
            self._last_failed_with[found.task["task_id"]] = name
        if cause is Cause.PROGRESS or found.has_changed_files:
            self.roster.note_work(name)

        if cause is Cause.PROGRESS:
            self._tried_in_vain.clear()
            for earlier in self.triage.note_success(attempt):
                self._context.say(f"{earlier['task_id']}: its attempt counts, since {name} works elsewhere")
                if self._context.workspace().run(steps.count, earlier, self._orders.attempts):
                    self._announce(earlier | {"counted": True}, steps.Closed(is_given_up=True))
        elif cause in (Cause.LIMIT, Cause.UNUSABLE):
            self.triage.pardon(name)
            self.rest(self.roster, attempt, ending)
        elif cause is Cause.UNCLEAR or (cause is Cause.STALL and not found.has_changed_files):
            why = self.triage.suspect(attempt, may_count=cause is Cause.UNCLEAR)
            if why:
                self.roster.drop(name, why)
                self._context.say(f"No longer used: {why}")
        elif found.has_changed_files:
            self.triage.note_changes(attempt)

    def rest(self, roster: Roster, attempt: Attempt, ending: Ending) -> None:
        """Pause the agent of a `limited` attempt, or drop the agent of one that showed it can't work."""
        context = self._context
        name = attempt["agent"]
        now = context.clock()
        until = None
        was_dropped = roster.why_dropped(name)
        if attempt["outcome"] == "limited":
            until = roster.pause(name, attempt["summary"], now, ending.resets_at)
        else:
            roster.drop(name, attempt["summary"])
        if until:
            span = runs.Span(
                kind="limit",
                started_at=times.stamp(now),
                ended_at=times.stamp(until),
                task_ids=[],
                summary=f"{name} is paused until {clock_time(until)}",
            )
            context.emit(events.Spanned(span))
        elif roster.why_dropped(name) and not was_dropped:
            context.say(f"No longer used: {roster.why_dropped(name)}")

    def _close(
        self,
        agent_id: str,
        task_id: str,
        attempt: Attempt | None,
        closing: Closing,
        is_delivering: bool = False,
    ) -> steps.Closed:
        """Record an attempt's end and retire its agent. While its task is delivered, the agent stays on record."""
        context = self._context
        ws = context.workspace(agent_id)
        task = ws.run(query(lambda view: view.get(TASK, task_id)))
        place = working_tree.open_for_branch(ws.repo, task.get("branch")) if task else None
        if closing.successor:
            context.records.add_agent(closing.successor, task_id)
        closed = context.workspace(agent_id, place.root if place else None).run(
            steps.close, attempt, task_id, closing, self._orders.attempts
        )
        if closing.successor and closed.is_kept:
            self._reserved.append(_Reserved(task_id, closing.successor))
        elif closing.successor:
            context.records.remove_agent(closing.successor)
        if not is_delivering:
            context.records.remove_agent(agent_id)
        return closed

    def _announce(self, attempt: Attempt, closed: steps.Closed, may_count_later: bool = False) -> None:
        if closed.is_given_up:
            self.tally.failed[str(attempt["task_id"])] = None
        if closed.is_given_up or attempt["outcome"] == "asked":
            then = "Now it has a question for you."
        elif attempt["counted"]:
            then = "Another agent goes on." if closed.is_kept else "It is handed over."
        elif may_count_later:
            then = f"It changed nothing, so that counts only if {attempt['agent']} succeeds at another task."
        else:
            then = "That costs no attempt."
        self._context.emit(events.AttemptEnded(attempt, then))

    def _remove_worktree(self, agent_id: str, task: Task) -> None:
        ws = self._context.workspace(agent_id)
        head = ws.repo.commit_of(f"refs/heads/{task.get('branch')}")
        if head:
            removal.remove_finished(ws, task["task_id"], head)
        for warning in ws.warnings:
            self._context.say(f"{task['task_id']}: {warning}")

    def release_reserved(self) -> None:
        """Open the tasks that were kept for this run's next agents to anyone, since the run ends."""
        while self._reserved:
            task_id, agent_id = self._reserved.pop()
            with log.ignoring(TurError):  # the next run takes the agent over
                self._close(agent_id, task_id, None, Closing())

    # Delivering.

    def _after_completion(self, attempt: Attempt, task: Task) -> None:
        task_id = task["task_id"]
        is_delivered = self._takes(task)
        self._close(attempt["agent_id"], task_id, attempt, Closing(), is_delivered)
        self.tally.failed.pop(task_id, None)
        self.unstartable = {
            name: error
            for name, error in self.unstartable.items()
            if self._failed_starts[name] >= _MAX_FAILED_STARTS
        }
        self._context.emit(events.AttemptEnded(attempt, "It is queued." if is_delivered else ""))
        if is_delivered:
            self._deliver(task_id, attempt)
        else:
            self._keep_on_branch(attempt["agent_id"], task)

    def _takes(self, task: Task) -> bool:
        """Return whether a completed task goes to `_deliver`."""
        return bool(landing_of(task) and self.delivery.takes_work)

    def _keep_on_branch(self, agent_id: str, task: Task) -> None:
        """Count a completed task that is not delivered as done. One without commits needs its worktree no more."""
        work = landing_of(task)
        self.tally.completed[task["task_id"]] = None
        if open_concerns(work):
            self.tally.undelivered[task["task_id"]] = None
        elif work is None:
            self._remove_worktree(agent_id, task)

    def _deliver(self, task_id: str, attempt: Attempt | None) -> None:
        self.delivering[task_id] = attempt
        self.delivery.add(task_id)

    def _report_delivery(self, task_id: str, outcome: Outcome) -> None:
        self._context.inbox.put(partial(self._after_delivery, task_id, outcome))

    def _after_delivery(self, task_id: str, outcome: Outcome) -> None:
        """Act on a delivery's outcome. Only a fault in the task's code goes back to an agent."""
        kind = outcome["kind"]
        if kind == "faulty" and self._postpone_refusal(task_id, outcome):
            return
        attempt = self.delivering.get(task_id)
        tally = self.tally
        if kind != "held":
            self.delivering.pop(task_id, None)
        for ids in (tally.failed, tally.undelivered):
            ids.pop(task_id, None)
        if kind == "faulty" and self._give_back_refused(task_id, attempt, outcome):
            return

        is_behind = kind == "waiting" and "other" in outcome["details"]
        if not (is_behind and task_id in self._behind):
            self._context.emit(events.Delivered(task_id, outcome))
        if is_behind:
            self._behind.add(task_id)
        if attempt:
            tally.completed[task_id] = None
        if attempt and kind != "held":
            self._context.records.remove_agent(attempt["agent_id"])
        if kind == "landed":
            tally.landed[task_id] = None
        elif kind in ("blocked", "untrusted") and attempt:
            tally.failed[task_id] = None
        elif kind in ("blocked", "untrusted", "faulty", "held", "waiting"):
            tally.undelivered[task_id] = None

    def _postpone_refusal(self, task_id: str, outcome: Outcome) -> bool:
        """Keep a faulty task completed while agents work on top of it, and tell them. Return whether any does."""
        agents = {turn.task_id: turn.agent_id for turn in self.turns}
        on_top = self._early.on_top_of(task_id, agents)
        if on_top:
            self._early.postpone(task_id, outcome)
            self._context.say(
                f"{task_id} did not land, and is fixed once {text.list_first(on_top)} has ended"
            )
        for other in on_top:
            self._context.workspace().run(early_starts.warn_agent, agents[other], other, task_id)
        return bool(on_top)

    def _give_back_refused(self, task_id: str, attempt: Attempt | None, outcome: Outcome) -> bool:
        """Pass a faulty task to another agent, if it is this run's or was started early."""
        if attempt is None and self._orders.land:
            attempt = self._context.workspace().run(early_starts.early_attempt, task_id)
        return attempt is not None and self.give_back(attempt, "it did not land", outcome)

    def give_back(self, attempt: Attempt, headline: str, outcome: Outcome) -> bool:
        """Reopen the task that an attempt completed, with feedback for the next agent. That may cost the attempt.

        Return False if the task has landed meanwhile, or is no longer as that attempt left it.
        """
        task_id = str(attempt["task_id"])
        found = self._context.workspace(attempt["agent_id"]).run(steps.findings, task_id, True)
        work = landing_of(found.task)
        if not found.is_mine or (work and work["state"] == LANDED):
            return False
        redone = self._orders.land and self._context.workspace().run(early_starts.redone_base, attempt)
        if redone:
            headline += f" after {redone} was changed beneath it"
        summary = f"{headline}: {outcome['message']}"
        hint = outcome["hint"].replace("and land again", "and complete it again")
        note = f"{attempt['agent_id']} completed it, but {summary}\nNext: {hint}"
        attempt = attempt | {"outcome": "failed", "counted": not redone, "summary": triage.gist(summary)}
        self._last_failed_with[task_id] = attempt["agent"]
        self.tally.completed.pop(task_id, None)
        self._announce(
            attempt, self._close(attempt["agent_id"], task_id, attempt, Closing(note, new_agent_id()))
        )
        return True


def new_agent_id() -> str:
    return f"{RUNNER_AGENT_PREFIX}{os.urandom(4).hex()}"
