"""The runner's loop. Each slot is a thread that takes a task, and runs one agent after another on it."""

from __future__ import annotations

import math
import os
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from turgit import failure, log, text
from turgit.errors import EvidenceError, RunError, SyncError, TurError
from turgit.git import without_repository, working_tree
from turgit.landing.queue import Outcome
from turgit.model.results import RunOutcome, Started
from turgit.model.task import COMPLETED, LANDED, Task, baseline_of, landing_of, open_questions
from turgit.runner import attempt, steps
from turgit.runner.attempt import Ending
from turgit.runner.landings import Landings
from turgit.runner.run_records import RunRecords
from turgit.runtime.workspace import Workspace
from turgit.session import sleep
from turgit.store import log_files, trust
from turgit.store.operation import WorkspaceProtocol, query
from turgit.tasks import lookup, queries
from turgit.tasks.commits import own_commits
from turgit.worktrees import checkout, installation, removal, settings, start
from turgit.worktrees.environment import Environment

_AT_ONCE_SECONDS = 15
"""A command that fails within this time, and has changed nothing, may not work at all."""
_QUICK_FAILURES_AT_FIRST = 3
_QUICK_FAILURES_LATER = 10
"""How many of those in a row stop the run: before any command has worked, and afterwards."""
_IDLE_SECONDS = 5
_QUEUED = "(queued)"
"""In place of the next agent's id: the task waits in the landing queue."""


class Orders(NamedTuple):
    """The options of `tur run`."""

    command: Sequence[str]
    agents: int = 1
    label: str | None = None
    attempts: int = 2
    seconds: float | None = None
    land: bool = False
    push: bool = False
    trust: bool = False


class _Queued(NamedTuple):
    agent_id: str | None
    """The runner's agent that completed the task. None for work from outside this run."""
    counts_as_attempt: bool


class Run:
    def __init__(self, ws: Workspace, orders: Orders, show: Callable[[int | None, str], None]) -> None:
        """`show` gets a line to print, and the number of the slot that it is about, if any."""
        self.ws, self.orders, self.show = (
            ws,
            orders._replace(command=_with_absolute_program(ws, orders.command)),
            show,
        )
        self.show_status: Callable[[str], None] = lambda line: None
        """Gets the progress of a long check or install. An empty line means that it has ended."""
        self.stop = threading.Event()
        self.records = RunRecords(ws.store.local)
        self.outcome: RunOutcome = {"completed": [], "landed": [], "failed": [], "waiting": []}
        self.home = checkout.home(ws.repo)
        self._changed = threading.Condition()
        """Guards all that follows. One slot at a time looks for work, and an idle one waits on it."""
        self._busy = 0
        self._landings = Landings(
            partial(self._workspace, None), orders.push, orders.trust, self._on_landing, self._changed
        )
        self._queued: dict[str, _Queued] = {}
        """The tasks in the landing queue that have no outcome yet, or are held."""
        self._follow_ups: list[Callable[[int], None]] = []
        """Work that a landing's outcome has left for a slot."""
        self._is_over = False
        self._fatal: TurError | None = None
        self._unstartable: set[str] = set()
        """Tasks that can't be started, until something else has been finished."""
        self._tried_to_land: set[str] = set()
        self._quick_failures: list[tuple[str, Ending]] = []
        self._has_worked = False
        self._other_runner_seen_at = -math.inf

    def run(self) -> RunOutcome:
        """Work until no task is left or `stop` is set. Raise `RunError` if any task could not be finished."""
        ws, orders = self.ws, self.orders
        ws.run(query(own_commits.branches)).require_trunk()
        settings.require_trusted_setup(ws.store.local, ws.run(settings.read), orders.trust, "tur run")
        check = ws.run(query(settings.command_setting), "landing.check")
        if orders.land and check:
            settings.require_trust(ws.store.local, check, "landing.check", orders.trust, "tur run")
        slots = [threading.Thread(target=self._serve, args=(n,), daemon=True) for n in range(orders.agents)]
        for each in slots:
            each.start()
        self._landings.start()
        for each in slots:
            while each.is_alive():
                each.join(0.1)  # a plain join would keep signal handlers from running on Windows
        self._landings.close(wait=not self.stop.is_set())  # a landing may take long, and is safe to cut short
        for task_id, queued in self._queued.items() if not self.stop.is_set() else ():
            self._note("waiting", task_id)
            self._retire(queued.agent_id)

        outcome, first = self.outcome, self._workspace(None)
        waiting = dict.fromkeys([*outcome["waiting"], *first.run(steps.still_open, orders.label)])
        outcome["waiting"] = [
            each for each in waiting if each not in (*outcome["failed"], *outcome["landed"])
        ]
        if self._fatal:
            raise RunError(self._fatal.message, self._fatal.hint, **outcome)
        held = self._landings.held()
        if held and not self.stop.is_set():
            raise RunError(f"nothing more can land, since {held['message']}", held["hint"], **outcome)
        if outcome["failed"]:
            raise RunError(f"{text.list_first(outcome['failed'], 20)} could not be finished", **outcome)
        return outcome

    def _workspace(self, agent_id: str | None, folder: str | None = None) -> Workspace:
        """Open a workspace as one of the run's agents, or as the runner. Threads can't share one."""
        ws = Workspace(
            folder or self.home,
            agent_id or "runner",
            env=without_repository(self.ws.env),
            clock=self.ws.clock,
        )
        ws.progress = partial(self.show, None)
        ws.show_status = self.show_status
        return ws

    def _new_agent(self) -> str:
        return f"{steps.AGENT_PREFIX}{os.urandom(4).hex()}"

    def _note(self, name: Literal["completed", "landed", "failed", "waiting"], task_id: str) -> None:
        if task_id not in self.outcome[name]:
            self.outcome[name].append(task_id)

    # Finding work.

    def _serve(self, slot: int) -> None:
        """Run one slot's jobs until there are no more."""
        try:
            for job in iter(partial(self._next_job, slot), None):
                try:
                    job()
                finally:
                    with self._changed:
                        self._busy -= 1
                        self._changed.notify_all()
        except Exception as error:
            self._fatal = self._fatal or failure.as_tur_error(error)
        finally:
            with self._changed:
                self._is_over = True
                self._changed.notify_all()

    def _next_job(self, slot: int) -> Callable[[], None] | None:
        """Wait for a slot's next job. Return None once nothing is ready, and nothing runs that could change that."""
        has_synced = False
        with self._changed:
            while not (self.stop.is_set() or self._is_over):
                job = None if self._command_seems_broken() else self._find_job(slot)
                if job:
                    self._busy += 1
                    return job
                if self._landings.error:
                    raise self._landings.error
                if self._busy or self._landings.is_busy():
                    self._changed.wait(1 if self._queued else _IDLE_SECONDS)
                elif self._command_seems_broken():
                    raise self._broken_command_error()
                elif self._waits_for_another_runner():
                    has_synced = False
                    self._changed.wait(1)
                    self._workspace(None).sync_briefly()
                elif has_synced:
                    break
                else:  # one last look, with what other clones have done
                    self._workspace(None).sync_briefly()
                    self._unstartable.clear()
                    has_synced = True
        return None

    def _waits_for_another_runner(self) -> bool:
        """Return whether another runner was at work a moment ago, and may yet make some of our tasks ready."""
        ws, label = self._workspace(None), self.orders.label
        if ws.run(steps.waits_for_work, label) and (
            self.records.has_other_runner() or ws.run(steps.is_a_runner_at_work)
        ):
            self._other_runner_seen_at = time.monotonic()
        return time.monotonic() - self._other_runner_seen_at < _IDLE_SECONDS and ws.run(
            steps.waits_for_work, label
        )

    def _find_job(self, slot: int) -> Callable[[], None] | None:
        """Return a refused landing to fix, a dead runner's task, work to queue, or a ready task, in that order."""
        if self._follow_ups:
            return partial(self._follow_ups.pop(0), slot)
        orders, ws = self.orders, self._workspace(None)
        orphan = self.records.adopt() or self.records.adopt_again(
            lambda agent_id, task_id: ws.run(steps.holds, agent_id, task_id)
        )
        if orphan:
            return partial(self._work_on, slot, *orphan, None)
        for task_id in ws.run(steps.needed_landings, orders.label) if orders.land else ():
            if task_id not in self._tried_to_land and task_id not in self.records.tasks():
                self._tried_to_land.add(task_id)
                return partial(self._queue_earlier_work, task_id)
        # While the command may not work at all, each task that has not tried it comes before one that has.
        for avoided in ({task_id for task_id, _ in self._quick_failures if not self._has_worked}, set()):
            while True:
                unwanted = avoided | self._unstartable | self.records.tasks()

                def is_wanted(task: Task, unwanted: set[str] = unwanted) -> bool:
                    return task["task_id"] not in unwanted

                if ws.run(steps.choose, orders.label, is_wanted, orders.land) is None:
                    break
                if job := self._start_best(slot, is_wanted):
                    return job
        return None

    def _start_best(self, slot: int, is_wanted: Callable[[Task], bool]) -> Callable[[], None] | None:
        """Start the best wanted task for a new agent, and return the job that works on it."""
        agent_id, orders = self._new_agent(), self.orders
        ws, chosen, claims = self._workspace(agent_id), [], []

        def note_choice(task_id: str) -> None:
            chosen.append(task_id)
            self.records.add_agent(agent_id, task_id)

        def claim() -> start.Claimed | None:
            claims.append(ws.run(steps.take_best, orders.label, is_wanted, orders.land, note_choice))
            return claims[-1]

        try:
            started = start.start_with(ws, claim, None, orders.trust, will_push=orders.push)
        except TurError as error:
            if not chosen or isinstance(error, SyncError):
                raise
            self.show(slot, f"{chosen[-1]} can't be started: {error.message}")
            self._unstartable.add(chosen[-1])
            started = None
        if started:
            return partial(
                self._work_on,
                slot,
                agent_id,
                started["task_id"],
                started,
                claims[-1] and claims[-1].before,
            )
        self.records.remove_agent(agent_id)
        if (
            chosen
            and claims
            and (task := ws.run(query(lookup.get), chosen[-1]))["status"] == COMPLETED
            and ws.run(steps.is_mine, task)
        ):
            self._note("completed", chosen[-1])
            self.show(slot, f"{chosen[-1]} is completed, since all of its parts are")
            ws.run(sleep.sleep_without_sync)
        return None

    # Whether the command works at all.

    def _command_seems_broken(self) -> bool:
        return len(self._quick_failures) >= (
            _QUICK_FAILURES_LATER if self._has_worked else _QUICK_FAILURES_AT_FIRST
        )

    def _broken_command_error(self) -> RunError:
        last = self._quick_failures[-1][1]
        output = "\n".join(last.output.split("\n")[-10:])
        message = (
            f"the command {last.words} at once, {len(self._quick_failures)} times in a row, "
            f"so the run has stopped\n{output}"
        )
        return RunError(
            message.strip(), f"try it by hand; its output is in {self.ws.store.local.path('logs')}"
        )

    def _is_free_try(
        self, there: WorkspaceProtocol, started: Started, head: str | None, ending: Ending
    ) -> bool:
        """Note whether an attempt failed at once. Return True, so it doesn't count, if no command has worked yet."""
        task_id = started["task_id"]
        there.repo.refresh()
        is_quick_failure = (
            bool(ending.exit_code)
            and ending.seconds < _AT_ONCE_SECONDS
            and os.path.isdir(started["worktree"])
            and there.run(query(lookup.get), task_id)["version"] == started["version"]
            and _worktree_fingerprint(there) == head
        )
        with self._changed:
            self._quick_failures = [*self._quick_failures, (task_id, ending)] if is_quick_failure else []
            self._has_worked |= not is_quick_failure
            return not self._has_worked

    # One task.

    def _work_on(
        self,
        slot: int,
        agent_id: str,
        task_id: str,
        started: Started | None,
        before: Task | None = None,
        refusal: Outcome | None = None,
        counts: bool = False,
    ) -> None:
        """Run one agent after another on a task, until it is completed or given up.

        With nothing `started`, the first agent has ended already: its work met a `refusal`, or its runner died.
        """
        while True:
            ending = Ending("was ended when its runner was killed")
            if started:
                there = self._workspace(agent_id, started["worktree"])
                self._enter_environment(slot, there)
                state = _worktree_fingerprint(there)
                ending = self._attempt(slot, there, agent_id, started)
                if self._is_free_try(there, started, state, ending):
                    self._give_back(agent_id, started, before)
                    self.show(slot, f"{task_id}: the command {ending.words} at once")
                    return
                counts = not self.stop.is_set()
            successor = self._settle(slot, agent_id, task_id, ending, counts, refusal)
            if successor == _QUEUED:
                return  # the agent stays on record until the outcome, so that a new runner can take it over
            self._retire(agent_id)
            refusal, counts = None, False
            if successor is None:
                return
            agent_id, before = successor, self._workspace(None).run(query(lookup.get), task_id)
            try:
                started = self._workspace(agent_id).run(start.start, task_id=task_id, trust=self.orders.trust)
            except TurError as error:
                self.show(slot, f"{task_id} can't be started again: {error.message}")
                self._unstartable.add(task_id)
                started = None

    def _retire(self, agent_id: str | None) -> None:
        """End an agent's session, and take it off this clone's record of agents at work."""
        if agent_id:
            with log.ignoring(TurError):
                self._workspace(agent_id).run(sleep.sleep_without_sync)
            self.records.remove_agent(agent_id)

    def _enter_environment(self, slot: int, there: Workspace) -> None:
        """Install the worktree's dependencies, and give the agent's workspace their variables."""
        environment = Environment(there, there.repo)
        try:
            problem = installation.ensure_installed(environment, self.orders.trust, "tur run")
            if problem:  # the agent still starts: its briefing has the error, and fixing it may be the task
                self.show(slot, f"{environment.task_id}: {problem.summary} ({problem.hint})")
        except EvidenceError as error:
            self.show(
                slot, f"{environment.task_id} starts without an install: {error.message} ({error.hint})"
            )
        there.env = there.repo.env = environment.agent_variables()

    def _attempt(self, slot: int, there: WorkspaceProtocol, agent_id: str, started: Started) -> Ending:
        if self.orders.trust and (command := baseline_of(started).get("command")):
            trust.allow(there.store.local, command)
        log_path = os.path.join(
            there.store.local.path(log_files.FOLDER), f"{started['task_id']}-{agent_id}.log"
        )
        self.show(slot, f"{started['task_id']}: {agent_id} is at work; its output goes to {log_path}")
        return attempt.run(
            there, agent_id, started, self.orders.command, self.orders.seconds, log_path, self.stop
        )

    def _give_back(self, agent_id: str, started: Started, before: Task | None) -> None:
        """Release a task whose agent never began, and remove the worktree that was made for it."""
        ws = self._workspace(agent_id)
        ws.run(start.give_back, started["task_id"], before)
        ws.run(sleep.sleep_without_sync)
        if not (before and before.get("branch")):
            removal.remove_finished(
                ws, started["task_id"], ws.repo.commit_of(f"refs/heads/{started['branch']}") or ""
            )
        self.records.remove_agent(agent_id)

    def _settle(
        self, slot: int, agent_id: str, task_id: str, ending: Ending, counts: bool, refusal: Outcome | None
    ) -> str | None:
        """Queue, finish or hand over a task after its agent has ended. Return the next agent's id, if there is one."""
        ws = self._workspace(agent_id)
        task = ws.run(queries.show, task_id=task_id)
        if task is None or not ws.run(steps.is_mine, task):
            self.show(slot, f"{task_id} is no longer this runner's")
            return None
        why = f"{agent_id} {ending.words} before it had finished." + (
            ending.output and f" Its last output:\n{ending.output[-600:]}"
        )
        if task["status"] == COMPLETED:
            uncommitted = ws.run(steps.left_uncommitted, task)
            work = landing_of(task)
            if refusal and not (work and work["state"] == LANDED):
                hint = refusal["hint"].replace("and land again", "and complete it again")
                why = f"{agent_id} completed it, but it did not land: {refusal['message']}\nNext: {hint}"
            elif uncommitted:
                why = (
                    f"{agent_id} completed it, but left {text.list_first(uncommitted, 10)} uncommitted. "
                    "Commit or discard that, and complete it again."
                )
            elif self.orders.land and landing_of(task):
                self.show(slot, f"{task_id} is completed, and queued to land")
                self._queue(task_id, _Queued(agent_id, counts))
                return _QUEUED
            else:
                self._finish_without_landing(slot, ws, task)
                return None

        is_last = (
            counts
            and not open_questions(task)
            and self.records.count_attempt(task_id) >= self.orders.attempts
        )
        goes_on = not (
            is_last
            or open_questions(task)
            or self.stop.is_set()
            or self._command_seems_broken()
            or task_id in self._unstartable
        )
        successor, question = self._new_agent() if goes_on else None, None
        if is_last:
            question = (
                f"{text.plural(self.orders.attempts, 'attempt')} did not finish this. "
                f"What should the next agent do? {why}"
            )
        if successor:
            self.records.add_agent(successor, task_id)
        place = working_tree.open_for_branch(ws.repo, task.get("branch"))
        is_kept = self._workspace(agent_id, place.root if place else None).run(
            steps.pass_on, task_id, why, successor, question
        )
        if is_last:
            self.records.forget_attempts(task_id)
            self._note("failed", task_id)
        then = (
            "it has a question for you"
            if is_last or open_questions(task)
            else "another agent goes on"
            if is_kept
            else "it is handed over"
        )
        self.show(slot, f"{task_id}: {text.one_line(why.partition(' Its last output')[0], 160)} Now {then}.")
        if successor and not is_kept:
            self.records.remove_agent(successor)
        return successor if is_kept else None

    def _finish_without_landing(self, slot: int, ws: Workspace, task: Task) -> None:
        task_id = task["task_id"]
        self.show(slot, f"{task_id} is completed")
        head = ws.repo.commit_of(f"refs/heads/{task.get('branch')}")
        if head and not landing_of(task):
            removal.remove_finished(ws, task_id, head)
            for warning in ws.warnings:
                self.show(slot, f"{task_id}: {warning}")
        self._note_completed(task_id)

    def _note_completed(self, task_id: str) -> None:
        self._note("completed", task_id)
        self.records.forget_attempts(task_id)
        self._unstartable.clear()

    # Landing.

    def _queue(self, task_id: str, queued: _Queued) -> None:
        with self._changed:
            self._tried_to_land.add(task_id)
            self._queued[task_id] = queued
        self._landings.add(task_id)

    def _queue_earlier_work(self, task_id: str) -> None:
        """Queue work that was completed outside this run, if its commits are in this clone."""
        ws = self._workspace(None)
        task = ws.run(queries.show, task_id=task_id)
        work = task and landing_of(task)
        if work and work["state"] != LANDED and ws.repo.commit_of(work["head"]):
            self._queue(task_id, _Queued(None, counts_as_attempt=False))

    def _on_landing(self, task_id: str, outcome: Outcome) -> None:
        """Act on the outcome of a landing. Only the task's own fault goes back to an agent."""
        kind = outcome["kind"]
        agent_id, counts = self._queued[task_id]
        if kind == "landed":
            self._note("landed", task_id)
            self.show(None, f"{task_id} has landed")
        elif kind != "faulty" or agent_id is None:
            self.show(None, f"{task_id} did not land: {outcome['message']} ({outcome['hint']})")
            if kind != "held":
                self._note("waiting" if kind == "waiting" or agent_id is None else "failed", task_id)
        if agent_id and kind != "faulty":
            self._note_completed(task_id)
        if kind == "held":
            return
        if kind != "faulty":
            self._retire(agent_id)
        with self._changed:
            del self._queued[task_id]
            if agent_id and kind == "faulty":
                retry = partial(
                    self._work_on,
                    agent_id=agent_id,
                    task_id=task_id,
                    started=None,
                    refusal=outcome,
                    counts=counts,
                )
                self._follow_ups.append(retry)
            self._changed.notify_all()


def _worktree_fingerprint(there: WorkspaceProtocol) -> str:
    """Return a text that changes when anything is committed or edited in a worktree."""
    changed = [each.path for each in working_tree.uncommitted(there.repo)]
    return (
        f"{there.repo.head} {changed} {working_tree.fingerprint(working_tree.blob_ids(there.repo, changed))}"
    )


def _with_absolute_program(ws: Workspace, command: Sequence[str]) -> list[str]:
    """Return the command with its program's absolute path, since it runs in another folder."""
    if (program := shutil.which(command[0], path=ws.env.get("PATH"))) is None:
        what = "can't be run: it is not executable" if os.path.isfile(command[0]) else "was not found"
        empty: RunOutcome = {"completed": [], "landed": [], "failed": [], "waiting": []}
        raise RunError(
            f"the command {command[0]} {what}", "give a program on the PATH, or its path, after --", **empty
        )
    return [os.path.abspath(program), *command[1:]]
