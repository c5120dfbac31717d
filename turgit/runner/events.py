"""What a run tells its listeners. A listener may be called from any thread, but never from two at once."""

from __future__ import annotations

from typing import NamedTuple

from turgit import text
from turgit.landing.queue import Outcome
from turgit.model.run import Attempt
from turgit.supervise.runs import Live, Span


class AttemptStarted(NamedTuple):
    """An attempt has its task. Its worktree is yet to be set up, which may fail."""

    attempt: Attempt


class AgentStarted(NamedTuple):
    """An attempt's worktree is ready, and its agent's command is being started."""

    attempt: Attempt


class AttemptEnded(NamedTuple):
    """An attempt has its outcome. This comes a second time if its work is refused, or if it is counted later."""

    attempt: Attempt
    then: str
    """What happens to the task now."""


class Delivered(NamedTuple):
    """A completed task has landed, or was refused."""

    task_id: str
    outcome: Outcome


class Spanned(NamedTuple):
    """A wait at a limit has begun, or a landing or the check of the trunk has ended."""

    span: Span


class Waiting(NamedTuple):
    """Nothing runs, but the run goes on."""

    reason: str


class Notice(NamedTuple):
    text: str


class Status(NamedTuple):
    """The progress of a long check or install. An empty text means that it has ended."""

    text: str


class Progress(NamedTuple):
    live: Live


class RunEnded(NamedTuple):
    reason: str
    hint: str | None


Event = (
    AttemptStarted
    | AgentStarted
    | AttemptEnded
    | Delivered
    | Spanned
    | Waiting
    | Notice
    | Status
    | Progress
    | RunEnded
)


def as_line(event: Event) -> str:
    """Return the line that the terminal prints for an event, or an empty string if it prints none."""
    match event:
        case AgentStarted(attempt):
            role = "is at work" if attempt["role"] == "worker" else f"is the {attempt['role']}"
            return f"{attempt['task_id']}: {attempt['agent']} {role}; see: tur attempt log {attempt['id']}"
        case AttemptEnded(attempt, then) if attempt["outcome"] == "completed" and attempt["role"] == "worker":
            return f"{attempt['task_id']} is completed. {then}".strip()
        case AttemptEnded(attempt, then):
            summary = text.with_full_stop(text.whole_words(attempt["summary"], 200))
            return f"{attempt['task_id']}: {summary} {then}".strip()
        case Delivered(task_id, outcome) if outcome["kind"] == "landed":
            return f"{task_id} has landed"
        case Delivered(task_id, outcome) if "waits_for" in outcome["details"]:
            return f"{task_id} waits for {text.list_first(outcome['details']['waits_for'])} to land"
        case Delivered(task_id, outcome) if outcome["message"]:
            return f"{task_id} did not land: {outcome['message']} ({outcome['hint']})"
        case Spanned(span) if span["kind"] != "landing":
            return span["summary"]
        case Waiting(reason):
            return f"Waiting: {reason}"
        case Notice(words):
            return words
    return ""
