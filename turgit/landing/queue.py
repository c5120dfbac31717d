"""This clone's landing queue: the tasks whose landing was asked for, and how each request ended."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from turgit import processes, times
from turgit.errors import EvidenceError, LandingError, TurError
from turgit.store.local import Local, Record

if TYPE_CHECKING:
    from turgit.errors import Details
    from turgit.model.settings import LandingMethod

OutcomeKind = Literal["landed", "published", "faulty", "held", "waiting", "blocked", "untrusted"]
"""
- published: it has a pull request. Only a runner's delivery gives this.
- faulty: the task conflicts or fails a check, which an agent can fix.
- held: the trunk fails, or a person is using it. The task stays in the queue.
- waiting: it needs a review or an approval of its concerns, or another task must land first.
- blocked: something outside the task's code is in the way, such as a protected trunk.
- untrusted: one of its commands needs `--trust`.
"""


class Outcome(TypedDict):
    kind: OutcomeKind
    message: str
    hint: str
    details: Details


class Force(TypedDict):
    """Who asked to land which commits in spite of their concerns."""

    by: str
    head: str


class Options(TypedDict):
    method: LandingMethod
    push: bool
    trust: bool
    force: NotRequired[Force | None]
    is_trial: NotRequired[bool]
    """The task is only checked, so its reviews don't matter."""


class Request(Options):
    at: float
    pid: int
    """The process that made the request."""
    outcome: Outcome | None
    """None while the request waits for a round."""
    held_on: str | None
    """The commit of a failing trunk that this task was tried on, and did not fix."""


_RECORD: Record[dict[str, Request]] = Record("landing-queue")
MUST_LAND_FIRST = "which must land first"
"""Ends the message for a task that only waits its turn."""
LANDED: Outcome = {"kind": "landed", "message": "", "hint": "", "details": {}}


def outcome_of(kind: OutcomeKind, error: TurError) -> Outcome:
    """Return an error as an outcome that can be stored."""
    if isinstance(error, EvidenceError):
        kind = "untrusted"
    return {"kind": kind, "message": error.message, "hint": error.hint, "details": error.details}


def as_error(task_id: str, outcome: Outcome) -> TurError:
    """Return the error that `tur task land` gives for an outcome."""
    error_type = EvidenceError if outcome["kind"] == "untrusted" else LandingError
    details: Details = {"task_id": task_id}
    return error_type(outcome["message"], outcome["hint"], **(details | outcome["details"]))


def read(local: Local) -> dict[str, Request]:
    """Return the requests by task, oldest first."""
    return local.read(_RECORD)


def is_held(request: Request) -> bool:
    """Return whether a request waits for the trunk to be fixed or freed."""
    return request["outcome"] is not None and request["outcome"]["kind"] == "held"


def is_under_way(request: Request) -> bool:
    """Return whether a request waits for its outcome, and the command that made it is still running."""
    return request["outcome"] is None and processes.is_running(request["pid"], None)


def add(local: Local, task_ids: Sequence[str], options: Options, now: float) -> None:
    """Ask for these tasks to be landed. A task that waits already keeps its place."""
    with local.edit(_RECORD) as requests:
        # An outcome stays for a while, since several commands may be waiting to read it.
        for task_id, request in list(requests.items()):
            if request["outcome"] and not is_held(request) and now - request["at"] > times.DAY:
                del requests[task_id]
        for task_id in task_ids:
            if task_id in requests and requests[task_id]["outcome"]:
                del requests[task_id]
            requests[task_id] = Request(**options, at=now, pid=os.getpid(), outcome=None, held_on=None)


def withdraw(local: Local, task_ids: Sequence[str]) -> None:
    """Take back the requests that have no outcome yet."""
    with local.edit(_RECORD) as requests:
        for task_id in task_ids:
            if task_id in requests and requests[task_id]["outcome"] is None:
                del requests[task_id]


def finish(local: Local, outcomes: Mapping[str, Outcome], held_on: str | None = None) -> None:
    """Store how these requests ended."""
    with local.edit(_RECORD) as requests:
        for task_id in outcomes.keys() & requests.keys():
            requests[task_id] |= {"outcome": outcomes[task_id], "held_on": held_on}


def release_held(local: Local) -> None:
    """Let the held requests wait for a round again, since the trunk has changed."""
    with local.edit(_RECORD) as requests:
        for request in filter(is_held, requests.values()):
            request["outcome"] = None
