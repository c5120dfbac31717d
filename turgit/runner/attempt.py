"""One agent's turn at one task: its command runs in the task's worktree, while its lease is kept alive."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from turgit import log
from turgit.errors import EvidenceError, TurError
from turgit.forges import registry
from turgit.git import working_tree
from turgit.harnesses.headless import events as stream_events
from turgit.harnesses.headless.copilot import CopilotStream
from turgit.model.results import Started
from turgit.model.run import Attempt
from turgit.model.task import baseline_of, lease_seconds
from turgit.runner import agent_process, events, planner_prompt, steps, worker_prompt
from turgit.runner.agent_process import Ending, Job
from turgit.runner.agents import Agent
from turgit.runner.context import Context
from turgit.runner.triage import Findings
from turgit.runtime import assignments
from turgit.runtime.workspace import Workspace
from turgit.store import trust
from turgit.store.operation import query
from turgit.tasks.claims import claims, leases
from turgit.tasks.snapshots import automatic
from turgit.worktrees import installation, settings, start
from turgit.worktrees.environment import Environment

_LONGEST_PAUSE_SECONDS = 30.0


class Turn:
    """An attempt in progress, in any role. Its own thread and the scheduler's both use it."""

    def __init__(self, attempt: Attempt, agent: Agent) -> None:
        self.attempt = attempt
        self.agent = agent
        self.task_id = str(attempt["task_id"])
        self.agent_id = attempt["agent_id"]
        self.budget_usd: float | None = None
        self.cost_usd: float | None = None
        self.on_cost: Callable[[float], None] = lambda cost_usd: None
        self.last_action = "setting up"
        self.was_taken_away = False
        self._stop = threading.Event()
        self._stop_reason = ""

    def stop(self, reason: str) -> None:
        """End the agent. The reason follows its name, as in "was stopped with the runner"."""
        self._stop_reason = self._stop_reason or reason
        self._stop.set()

    def run_agent(
        self,
        context: Context,
        there: Workspace,
        prompt: str,
        checks: Sequence[str] = (),
        on_tick: Callable[[], None] = lambda: None,
    ) -> Ending:
        """Run the agent's command in its role, in the folder and environment of `there`, until it ends."""
        if self._stop.is_set():
            return Ending("stopped", self._stop_reason, cost_usd=0 if self.budget_usd else None)
        stall_minutes = there.run(query(lambda view: view.setting("run.stall_minutes")))
        self.last_action = ""
        env = there.env
        if context.orders.pull_requests:  # only the runner deals with the forge
            is_its_login = self.agent.stream is CopilotStream and not env.get("COPILOT_GITHUB_TOKEN")
            env = registry.without_tokens(there.repo, keep_github=is_its_login)
        with assignments.assign(
            context.local, self.agent_id, self.attempt["role"], self.task_id, env
        ) as variables:
            context.emit(events.AgentStarted(self.attempt))
            job = Job(
                attempt_id=self.attempt["id"],
                prompt=prompt,
                folder=there.repo.root,
                env=env | variables,
                timeout_seconds=context.orders.timeout_seconds,
                stall_seconds=stall_minutes * 60,
                budget_usd=self.budget_usd,
                checks=checks,
            )
            ending = agent_process.run(
                context.local,
                self.agent,
                job,
                self._stop,
                on_event=self._on_event,
                on_tick=on_tick,
                fingerprint=lambda: _fingerprint(there),
            )
        return ending._replace(summary=self._stop_reason) if ending.cause == "stopped" else ending

    def _on_event(self, event: stream_events.Event) -> None:
        self.last_action = stream_events.headline(event) or self.last_action
        if isinstance(event, stream_events.Usage) and event.cost_usd is not None:
            self.cost_usd = event.cost_usd
            self.on_cost(event.cost_usd)


class Worked(NamedTuple):
    """How a worker's attempt ended, and what it left."""

    ending: Ending
    findings: Findings


def work(context: Context, turn: Turn, claimed: start.Claimed, will_push: bool) -> Worked | TurError:
    """Open a claimed task's worktree, and run the worker there. Return the error if the task can't be started."""
    orders = context.orders
    ws = context.workspace(turn.agent_id)
    try:
        if not orders.trust:  # the task may have arrived after the run began
            steps.require_trusted_baselines(context.local, [claimed.task])
        started = start.open_worktree(ws, claimed, None, orders.trust, will_push)
        there = context.workspace(turn.agent_id, started["worktree"])
        is_installed = enter_environment(context, there, turn.task_id)
        prompt = worker_prompt.build(there, started, orders, is_installed)
    except TurError as error:
        return error

    baseline = baseline_of(started).get("command")
    if baseline and orders.trust:
        trust.allow(context.local, baseline)
    checks = [baseline, there.run(query(settings.command_setting), "landing.check")]
    before = _fingerprint(there)
    ending = turn.run_agent(
        context, there, prompt, list(filter(None, checks)), _Heartbeat(there, started).beat
    )
    return Worked(ending, ws.run(steps.findings, turn.task_id, _fingerprint(there) != before))


def enter_environment(context: Context, there: Workspace, task_id: str) -> bool:
    """Install the worktree's dependencies, and give the agent's workspace their variables.

    Return whether the project has an install, and it worked.
    """
    is_installed = False
    environment = Environment(there, there.repo, task_id)
    try:
        problem = installation.ensure_installed(environment, context.orders.trust, "tur run")
        if problem:  # the agent still starts: its briefing has the error, and fixing it may be the task
            context.say(f"{environment.task_id}: {problem.summary} ({problem.hint})")
        elif there.repo.head:
            is_installed = bool(there.run(planner_prompt.install_commands, there.repo.head))
    except EvidenceError as error:
        context.say(f"{environment.task_id} starts without an install: {error.message} ({error.hint})")
    there.env = there.repo.env = environment.agent_variables()
    return is_installed


def _fingerprint(there: Workspace) -> str | None:
    """Return a text that changes when anything is committed or edited in a worktree. None if that can't be read."""
    with log.ignoring(TurError, OSError):
        there.repo.refresh()
        changed = [each.path for each in working_tree.uncommitted(there.repo)]
        contents = working_tree.fingerprint(working_tree.blob_ids(there.repo, changed))
        return f"{there.repo.head} {changed} {contents}"
    return None


class _Heartbeat:
    """Takes snapshots of an agent's work, and renews its lease."""

    def __init__(self, there: Workspace, task: Started) -> None:
        self._there = there
        self._pause = _LONGEST_PAUSE_SECONDS
        if task["manifestation"]:
            self._pause = min(lease_seconds(task["manifestation"]) / 4, self._pause)
        self._last_at = time.monotonic()

    def beat(self) -> None:
        if time.monotonic() - self._last_at < self._pause:
            return
        self._last_at = time.monotonic()
        with log.ignoring(TurError, OSError):  # the next beat tries again
            self._there.run(automatic.take_snapshot)
            if self._there.run(query(leases.any_renewal_due)):
                self._there.run(claims.heartbeat)
