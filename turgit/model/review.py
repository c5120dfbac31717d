"""What is judged of a task's work: checks, concerns, reviews and reopenings.

The lists of reviews and reopenings only grow, so two clones' lists merge without a conflict.
"""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict, TypeVar, cast

ConcernKind = Literal["checks_changed", "protected", "baseline_changed", "no_change", "outside_files"]


class Concern(TypedDict):
    """A reason to doubt completed work, although its checks pass."""

    kind: ConcernKind
    summary: str
    files: list[str]
    blocks: bool
    """Whether the task waits for an approval because of it."""
    failing: NotRequired[list[str]]
    """The trunk's tests that fail on the task's code, or the command, if it names no tests."""
    removed: NotRequired[list[str]]
    """The trunk's tests that the task has removed, or that are now skipped."""


class Review(TypedDict):
    """A verdict on a completed task's commits."""

    verdict: Literal["approved", "rejected"]
    by: str
    at: str
    head: str
    note: str
    concerns: NotRequired[list[Concern]]
    """The concerns that an approval covers."""


class KeptReview(Review):
    """An entry of a task's `reviews`."""

    id: str
    overrules: list[str]
    """The ids of the rejections that an approval lifts: those that its author could see, whatever the clocks say."""


class CheckResult(TypedDict):
    """One command that ran on the merge before a task landed."""

    command: str
    task_id: str | None
    """The task whose baseline it is. None for the project's own check."""
    passed: bool
    seconds: float


class Reopening(TypedDict):
    """One return of a closed task to `pending`, with the work that the task had at that time."""

    by: str
    at: str
    note: str
    base: NotRequired[str]
    head: NotRequired[str]
    commit: NotRequired[str]
    """The commit that had landed the work."""
    marked: NotRequired[bool]
    """The work was only marked as landed, so `commit` is not its own."""
    checks: NotRequired[list[CheckResult]]
    """The commands that ran before it landed."""
    taken_off: NotRequired[str]
    """The patch id of the work, if a revert or a reset had taken it off the trunk."""
    reverted_by: NotRequired[str]
    """The commit that took the work off the trunk again."""


_Entry = TypeVar("_Entry", KeptReview, Reopening)


def union(ours: list[_Entry] | None, theirs: list[_Entry] | None) -> list[_Entry]:
    """Merge two clones' lists, oldest first."""
    entries = list(theirs or ())
    entries += [each for each in ours or () if each not in entries]
    return sorted(entries, key=lambda each: each["at"])


def open_rejections(reviews: Sequence[KeptReview]) -> list[KeptReview]:
    """Return the rejections that no approval has lifted."""
    lifted = {name for each in reviews for name in each["overrules"]}
    return [each for each in reviews if each["verdict"] == "rejected" and each["id"] not in lifted]


def in_force(reviews: Sequence[KeptReview], head: str | None) -> Review | None:
    """Return the latest open rejection, or else the latest approval of exactly this commit, or None."""
    found = open_rejections(reviews)
    if not found:
        found = [each for each in reviews if each["verdict"] == "approved" and each["head"] == head]
    if not found:
        return None
    return cast(Review, {name: value for name, value in found[-1].items() if name not in ("id", "overrules")})
