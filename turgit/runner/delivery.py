"""How a run delivers a completed task: not at all, by landing it, or through a pull request."""

from __future__ import annotations

from collections.abc import Callable

from turgit.errors import TurError
from turgit.landing.queue import Outcome
from turgit.model.task import Task
from turgit.store.view import View

Report = Callable[[str, Outcome], None]
"""Gives the scheduler a task's outcome, from any thread. `faulty` sends the task back to an agent, and `held`
promises a later outcome.
"""


class Delivery:
    """The interface, and also the delivery of a run that leaves completed work on its branches.

    The scheduler's thread calls every method. A delivery does its slow work in a thread of its own, and calls
    `Context.wake` when `is_busy` may have changed, and `Context.fail` with an error that ends the run.
    """

    takes_work = False
    """Whether completed tasks are passed to `add`. The trunk is then checked at the start."""
    will_push = False
    """Whether branches start from the remote's trunk."""

    def start(self) -> None:
        """Get ready, or raise an error that says what is missing."""

    def close(self, wait: bool) -> None:
        """Stop working. Without `wait`, the process is about to end."""

    def add(self, task_id: str) -> None:
        """Begin to deliver a completed task, and return at once."""

    def is_busy(self) -> bool:
        """Return whether an outcome is still to be expected, so that the run must not end."""
        return False

    def may_start(self, view: View, task: Task) -> bool:
        """Return whether the work that a ready task needs has been delivered far enough."""
        return True

    def may_start_early(self, view: View, task: Task) -> bool:
        """Return whether a ready task may start on top of work that is still being delivered."""
        return False

    def leftovers(self, view: View) -> list[str]:
        """Return the tasks to deliver, or to deliver again, although no agent of this run has just completed them."""
        return []

    def obstacle(self) -> TurError | None:
        """Return what keeps all work from being delivered, for the error at the end of the run."""
        return None

    def given_up(self) -> list[str]:
        """Return the tasks that came back after their delivery too often, and now have a question for a person."""
        return []
