"""Runs one agent's process to its end, and says how and why it ended."""

from __future__ import annotations

import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from turgit import harnesses, processes, text, times
from turgit.checks import supervisor
from turgit.checks.process import Limits, Supervised
from turgit.harnesses import instance
from turgit.harnesses.headless.base import Launch
from turgit.harnesses.headless.events import Event, Tokens, Trouble, TroubleCause, Usage
from turgit.privacy import outgoing
from turgit.runner import agent_output, transcripts
from turgit.runner.agents import Agent
from turgit.store import log_files
from turgit.store.local import Local

Cause = TroubleCause | Literal["unpriced", "stalled", "timed_out", "stopped"]

MAX_RETRYING_SECONDS = 300
"""Some harnesses retry without end while the network is down."""
_TICK_SECONDS = 0.25
_BUDGET_TICK_SECONDS = 0.05
"""Another agent may use up the budget, and this one should then make no further request."""
_FINAL_TEXT_CHARACTERS = 4_000
_SUMMARIES: dict[TroubleCause, str] = {
    "limit": "hit a usage limit",
    "outage": "could not reach its model",
    "credentials": "was refused for its credentials",
    "budget": "used up its share of the budget",
}


class Job(NamedTuple):
    attempt_id: str
    """Names the transcript."""
    prompt: str
    folder: str
    env: Mapping[str, str]
    timeout_seconds: float | None = None
    stall_seconds: float | None = None
    budget_usd: float | None = None
    """This attempt's share of the run's budget."""
    checks: Sequence[str] = ()
    """Command lines that may be silent for long, such as the task's baseline."""


class Ending(NamedTuple):
    cause: Cause | None
    """None if the agent ended by itself, and no outside cause was recognised."""
    summary: str
    """One masked line that follows the agent's name, such as "exited with 1"."""
    exit_code: int | None = None
    """None if the runner ended the agent."""
    seconds: float = 0
    tokens: Tokens | None = None
    cost_usd: float | None = None
    final_text: str = ""
    """The model's last message, masked."""
    output: str = ""
    """The end of the readable transcript, masked."""
    resets_at: float | None = None
    """When the usage limit ends, in seconds since the epoch."""
    may_have_answered: bool = True
    """False if its output shows no answer of the model, so that it has cost nothing."""


_STOPPED = Ending("stopped", "was stopped")


def run(
    local: Local,
    agent: Agent,
    job: Job,
    stop: threading.Event,
    *,
    on_event: Callable[[Event], None] = lambda event: None,
    on_tick: Callable[[], None] = lambda: None,
    fingerprint: Callable[[], object] = lambda: None,
) -> Ending:
    """Run the agent, and return once every process that it started has ended.

    `on_event` is called from other threads. `on_tick` is called from this thread, a few times a second.
    `fingerprint` returns a value that changes when the agent changes anything, and is called only during a silence.
    """
    transcript = transcripts.Writer(
        local, job.attempt_id, outgoing.mask(agent.line), outgoing.mask(job.prompt)
    )
    ending = Ending("stopped", "was stopped by an error of the runner")
    try:
        with (
            tempfile.TemporaryDirectory(prefix="tur-", ignore_cleanup_errors=True) as scratch_folder,
            log_files.prompt_file(local, job.attempt_id, job.prompt) as prompt_path,
        ):
            launch = Launch(agent.harness_words, job.env, scratch_folder, job.budget_usd)
            process = _AgentProcess(agent, job, launch, stop, transcript, on_event)
            ending = process.run(prompt_path, on_tick, fingerprint)
    finally:
        transcript.close(ending.summary)
    return ending


class _AgentProcess:
    def __init__(
        self,
        agent: Agent,
        job: Job,
        launch: Launch,
        stop: threading.Event,
        transcript: transcripts.Writer,
        on_event: Callable[[Event], None],
    ) -> None:
        self._agent = agent
        self._job = job
        self._stop = stop
        self._spends_live = agent.cost == "live" and job.budget_usd is not None
        self._on_event = on_event
        self._stream = agent.stream(launch) if agent.stream else None
        self._output = agent_output.AgentOutput(self._stream, transcript, self._examine)
        self._running: Supervised | None = None
        self._interruption: Ending | None = None
        """Why the runner has ended the agent."""

    def run(
        self,
        prompt_path: str,
        on_tick: Callable[[], None],
        fingerprint: Callable[[], object],
    ) -> Ending:
        job = self._job
        stream = self._stream
        env = {**job.env, **(stream.variables() if stream else {})}
        command = self._agent.command(stream.flags() if stream else [], env)
        on_stdout = self._output.feed_stream if stream else None
        exit_code = None
        with Supervised(
            command, job.folder, env, self._output.feed_plain, prompt_path, on_stdout=on_stdout
        ) as running:
            self._running = running
            stalls = _StallWatch(running, job, fingerprint)
            while self._interruption is None:
                exit_code = running.wait(_BUDGET_TICK_SECONDS if self._spends_live else _TICK_SECONDS)
                if exit_code is not None:
                    break
                on_tick()
                reason = self._reason_to_end(running, stalls)
                if reason and self._spends_live:
                    self._interrupt(reason)
                elif reason:  # the supervisor's own, slower way also finds the orphans on macOS
                    self._interruption = reason
        if self._interruption:
            exit_code = None
        trouble = self._output.finish(exit_code)
        ending = self._interruption or _ending_of(trouble, exit_code)
        return ending._replace(
            exit_code=exit_code,
            seconds=running.seconds,
            tokens=self._output.usage.tokens,
            cost_usd=self._output.usage.cost_usd,
            final_text=agent_output.shorten(self._output.final_text, _FINAL_TEXT_CHARACTERS),
            output=self._output.tail.strip(),
            may_have_answered=self._output.may_have_answered,
        )

    def _examine(self, event: Event) -> None:
        """Pass an event on. If it is a reason to end the agent, do that before its next request."""
        ending = None
        if isinstance(event, Trouble) and event.cause:
            if event.is_hopeless or (
                event.is_retrying and self._output.retrying_seconds > MAX_RETRYING_SECONDS
            ):
                ending = _ending_of(event, None)
        elif isinstance(event, Usage) and self._spends_live:
            if event.cost_usd is None:
                ending = Ending("unpriced", "reports no cost for its model, so the budget can't be kept")
            elif event.cost_usd >= (self._job.budget_usd or 0):
                ending = Ending("budget", _SUMMARIES["budget"])
        if ending:
            self._interrupt(ending)
        self._on_event(event)
        if (
            isinstance(event, Usage) and self._spends_live and self._stop.is_set()
        ):  # the run's total is reached
            self._interrupt(_STOPPED)

    def _interrupt(self, ending: Ending) -> None:
        """End the agent at once, from any thread."""
        if self._interruption is None:
            self._interruption = ending
            if self._running:
                self._running.terminate()

    def _reason_to_end(self, running: Supervised, stalls: _StallWatch) -> Ending | None:
        job = self._job
        flood = running.exceeded(Limits())
        if self._stop.is_set():
            return _STOPPED
        if job.timeout_seconds and running.seconds > job.timeout_seconds:
            ending = Ending("timed_out", f"ran out of time after {times.span(job.timeout_seconds)}")
        elif flood:
            ending = Ending("stalled", f"stalled: it {flood}")
        elif job.stall_seconds and stalls.has_stalled(job.stall_seconds, self._stream is not None):
            ending = Ending(
                "stalled", f"stalled: it printed and changed nothing for {times.span(job.stall_seconds)}"
            )
        else:
            return None
        trouble = self._stream.trouble if self._stream else None
        return (
            _ending_of(trouble, None) if trouble and trouble.cause else ending
        )  # it was waiting for its model


def _ending_of(trouble: Trouble | None, exit_code: int | None) -> Ending:
    """Describe the ending of an agent, given the error that it did not get past."""
    summary = f"exited with {exit_code}"
    if trouble is None or (trouble.is_retrying and exit_code == 0):
        return Ending(None, summary)
    if trouble.cause:
        summary = _SUMMARIES[trouble.cause]
    return Ending(
        trouble.cause, f"{summary}: {text.one_line(trouble.text, 300)}", resets_at=trouble.resets_at
    )


class _StallWatch:
    """Tells when an agent has neither printed nor changed anything for too long."""

    def __init__(self, running: Supervised, job: Job, fingerprint: Callable[[], object]) -> None:
        self._running = running
        self._checks = job.checks
        self._fingerprint = fingerprint
        self._last_fingerprint: object = self
        self._sampled_at = time.monotonic()
        self._active_at = time.monotonic()

    def has_stalled(self, seconds: float, is_streaming: bool) -> bool:
        """Return whether it has been idle that long. Files and processes are examined ten times in that period."""
        now = time.monotonic()
        if min(self._running.silent_seconds, now - self._sampled_at) < seconds / 10:
            return False
        self._sampled_at = now
        fingerprint = self._fingerprint()
        if fingerprint != self._last_fingerprint or self._may_be_silent(is_streaming):
            self._active_at = now
        self._last_fingerprint = fingerprint
        return min(self._running.silent_seconds, now - self._active_at) > seconds

    def _may_be_silent(self, is_streaming: bool) -> bool:
        """Return whether a check is running, or a harness that prints no events."""
        quiet_programs = {name for harness in harnesses.load_all() for name in harness.programs}
        for process in processes.descendants(self._running.pid):
            line = " ".join(process.command)
            if os.path.join("checks", os.path.basename(supervisor.__file__)) in line:
                return True
            if any(_runs(process.command, check) for check in self._checks):
                return True
            if not is_streaming and instance.program_names(process.command) & quiet_programs:
                return True
        return False


def _runs(command: Sequence[str], check: str) -> bool:
    """Return whether a process runs one of a check's commands, perhaps through an interpreter or with more flags."""
    for part in re.split(r"&&|\|\||[;|]", check):
        wanted = [os.path.basename(word.strip("'\"")) for word in part.split() if not re.match(r"\w+=", word)]
        words = [os.path.basename(word) for word in command]
        if wanted and any(words[start : start + len(wanted)] == wanted for start in range(3)):
            return True
    return command[-1] == check
