"""Decides what an attempt's ending means, and whether it costs the task one of its attempts."""

from __future__ import annotations

import re
from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

from turgit import text
from turgit.checks import test_ids
from turgit.model.run import Attempt, AttemptOutcome
from turgit.model.task import COMPLETED, Task, completion_of, open_handover
from turgit.runner.agent_process import Ending
from turgit.tasks.handover import handover

FRUITLESS_TASKS = 3
"""An agent that changes nothing in this many tasks in a row is taken not to work at all."""
_FREE_STALLS = 2
_FREE_WAITS = 3
"""A task that stalls or splits itself more often than this in one run pays for it, so that it can't loop."""


class Cause(Enum):
    """What ended an attempt."""

    PROGRESS = auto()
    """It completed the task, asked a question, or has to wait for other tasks."""
    TASK = auto()
    """It failed at the task, which costs an attempt."""
    UNCLEAR = auto()
    """It failed without changing anything, so the task or the agent's set-up may be at fault."""
    STALL = auto()
    LIMIT = auto()
    """A usage limit or an outage, which will pass."""
    UNUSABLE = auto()
    """The agent can't work in this run, as with a bad key."""
    STOPPED = auto()
    """The runner or a person ended it."""


class Verdict(NamedTuple):
    outcome: AttemptOutcome
    cause: Cause
    summary: str


class Findings(NamedTuple):
    """What an agent has left behind."""

    task: Task
    is_mine: bool
    """Nobody else has had the task since."""
    uncommitted: list[str]
    """The files that a completed task has left uncommitted."""
    waits_for: str | None
    """Why the task is not ready, if other tasks must come first."""
    has_changed_files: bool
    unfinished_command: str | None = None
    """The git command, such as "rebase", that it left half done."""


class Suspect(NamedTuple):
    """An attempt that failed without changing anything."""

    attempt: Attempt
    may_count: bool
    is_in_a_row: bool = True
    """Its agent has changed nothing since."""


class Triage:
    """Judges the attempts of one run."""

    def __init__(self, agent_count: int) -> None:
        self._tries = max(2, agent_count)
        self._suspects: list[Suspect] = []
        """Each agent's attempts that have changed nothing, since its last success."""
        self._at_fault: set[tuple[str, str | None]] = set()
        """Each agent and task where the agent changed nothing, and then succeeded elsewhere."""
        self._excuses: Counter[tuple[str, str]] = Counter()

    def judge(self, attempt: Attempt, ending: Ending, found: Findings) -> Verdict:
        """Return the verdict on an attempt. The task's state comes first, and then how the process ended."""
        task = found.task
        name = attempt["agent"]
        asked = [each["text"] for each in task.get("questions", ()) if each["by"] == attempt["agent_id"]]
        if not found.is_mine:
            return Verdict(
                "stopped", Cause.STOPPED, "the task was cancelled, released or given to another agent"
            )
        if task["status"] == COMPLETED and not found.uncommitted:
            summary = completion_of(task).get("summary") or ending.final_text
            return Verdict("completed", Cause.PROGRESS, summary)
        outside = outside_cause(attempt, ending, task)
        if outside:
            return outside
        if task["status"] == COMPLETED:
            left = text.list_first(found.uncommitted, 10)
            return Verdict("failed", Cause.TASK, f"{name} completed it, but left {left} uncommitted")
        if asked:
            return Verdict("asked", Cause.PROGRESS, f"{name} asked: {asked[-1]}")
        if found.waits_for and self._is_excused(task, "wait", _FREE_WAITS):
            return Verdict("waiting", Cause.PROGRESS, f"it {found.waits_for}")
        if ending.cause == "stalled" and self._is_excused(task, "stall", _FREE_STALLS):
            return Verdict("timed_out", Cause.STALL, f"{name} {ending.summary}")

        packet = open_handover(task)
        if packet and packet["from"] == attempt["agent_id"] and ending.cause is None:
            note = packet.get("note") or "it gave no reason"
            return Verdict("handed_over", Cause.TASK, f"{name} gave up, saying: {note}")
        is_clear = found.has_changed_files or found.waits_for or (name, attempt["task_id"]) in self._at_fault
        cause = Cause.TASK if is_clear else Cause.UNCLEAR
        if ending.cause:
            return Verdict("timed_out", cause, f"{name} {ending.summary}")
        last_words = text.whole_words(ending.final_text, 400) or _last_lines(ending.output)
        summary = f"{name} {ending.summary} before it had finished"
        if found.unfinished_command:
            summary += f", in the middle of a `git {found.unfinished_command}`"
        return Verdict("failed", cause, f"{summary}: {last_words}" if last_words else summary)

    def _is_excused(self, task: Task, kind: str, times_free: int) -> bool:
        self._excuses[task["task_id"], kind] += 1
        return self._excuses[task["task_id"], kind] <= times_free

    def suspect(self, attempt: Attempt, may_count: bool) -> str | None:
        """Record an attempt that changed nothing. If its agent now seems not to work at all, return why."""
        self._suspects.append(Suspect(attempt, may_count))
        in_a_row = [each.attempt for each in self._suspects if each.is_in_a_row]
        own = [each for each in in_a_row if each["agent"] == attempt["agent"]]
        task_ids = list(dict.fromkeys(str(each["task_id"]) for each in own))
        if len(task_ids) < FRUITLESS_TASKS:
            return None
        self.pardon(attempt["agent"])
        return f"{attempt['summary']} (it changed nothing in {text.list_first(task_ids)}, one after another)"

    def pardon(self, agent: str) -> list[Suspect]:
        """Forget an agent's attempts that changed nothing, and return them."""
        own = [each for each in self._suspects if each.attempt["agent"] == agent]
        self._suspects = [each for each in self._suspects if each not in own]
        return own

    def note_changes(self, attempt: Attempt) -> None:
        """Record that an agent changed files and then failed.

        That settles nothing about its attempts at other tasks, since one outage may have ended them all.
        """
        own = self.pardon(attempt["agent"])
        self._suspects += [
            each._replace(is_in_a_row=False) for each in own if each.attempt["task_id"] != attempt["task_id"]
        ]

    def note_success(self, attempt: Attempt) -> list[Attempt]:
        """Record that an agent works. Return its attempts at other tasks that therefore count after all."""
        self._suspects = [
            each._replace(may_count=False) if each.attempt["task_id"] == attempt["task_id"] else each
            for each in self._suspects
        ]
        counting = [each.attempt for each in self.pardon(attempt["agent"]) if each.may_count]
        self._at_fault |= {(each["agent"], each["task_id"]) for each in counting}
        return counting

    def suspected(self) -> dict[str, Attempt]:
        """Return the tasks that other work should go before, each with its latest fruitless attempt."""
        return {str(each.attempt["task_id"]): each.attempt for each in self._suspects}

    def set_aside(self) -> set[str]:
        """Return the tasks that are not tried again until another task's attempt has succeeded."""
        tries = Counter(str(each.attempt["task_id"]) for each in self._suspects)
        return {task_id for task_id, count in tries.items() if count >= self._tries}


def outside_cause(attempt: Attempt, ending: Ending, task: Task) -> Verdict | None:
    """Return the verdict if something other than the task ended the attempt."""
    summary = f"{attempt['agent']} {ending.summary}"
    if ending.cause in ("limit", "outage"):
        return Verdict("limited", Cause.LIMIT, summary)
    if ending.cause in ("credentials", "unpriced"):
        return Verdict("failed", Cause.UNUSABLE, summary)
    if ending.cause in ("budget", "stopped"):
        return Verdict("stopped", Cause.STOPPED, summary)
    packet = open_handover(task)
    if packet and packet.get("note") == f"{attempt['agent_id']} {handover.USAGE_LIMIT}.":
        return Verdict("limited", Cause.LIMIT, f"{attempt['agent']} {handover.USAGE_LIMIT}")
    return None


def gist(message: str) -> str:
    """Return a message's first line, and the failing tests in the output that follows it, or else that output's end."""
    first, _, rest = message.partition("\n")
    failing = test_ids.failing(rest)
    # A failed check names its tests on the second line, since the rest is only the end of its output.
    named = re.match(r"(?:Failed|These don't fail on the trunk): (.+)", rest)
    if named or failing:
        names = text.one_line(named[1], 300) if named else text.list_first(failing, 3)
        return f"{first.rstrip('.:')}: {names} failed"
    return f"{first.rstrip('.:')}: {_last_lines(rest)}" if rest.strip() else first


def _last_lines(output: str) -> str:
    """Return the end of a command's output on one line. The cause of a failure is mostly there."""
    undecorated = (re.sub(r"^[-=_]{3,}|[-=_]{3,}$", "", line.strip()[-300:]) for line in output.splitlines())
    lines = [line.strip() for line in undecorated if line.strip() not in ("", "short test summary info")]
    return " / ".join(lines[-2:])[-300:]
