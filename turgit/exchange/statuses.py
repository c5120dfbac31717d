"""Classifies the status words that other trackers and people use."""

from __future__ import annotations

from turgit.exchange.entries import fold_word
from turgit.model.task import CANCELLED, COMPLETED

_CLOSED = {
    **dict.fromkeys(("done", "closed", "completed", "complete", "resolved", "finished"), COMPLETED),
    **dict.fromkeys(("cancelled", "canceled", "wontdo", "wontfix", "rejected", "duplicate"), CANCELLED),
}
STARTED = ("inprogress", "doing", "hooked", "review", "inreview")
NOT_STARTED = ("", "open", "todo", "pending")
_ON_HOLD = ("deferred", "draft", "onhold", "hold", "paused", "postponed", "icebox", "waiting", "blocked")


def closed_status(status: str) -> str | None:
    """Return `completed` or `cancelled` for a status that means either, and otherwise None."""
    return _CLOSED.get(fold_word(status))


def is_on_hold(status: str) -> bool:
    """Return whether the status means that the task is not to be worked on for now."""
    return fold_word(status) in _ON_HOLD


def is_workable(status: str) -> bool:
    """Return whether the status is one of the common ones for a task that is open or in progress."""
    return fold_word(status) in (*NOT_STARTED, "inprogress", "doing")
