"""A completed task's landing record: where its commits are, what was checked, and what holds it."""

from typing import Final, Literal, NotRequired, TypedDict

from turgit.model.pull_request import PullSummary
from turgit.model.review import CheckResult, Concern, Review

LandingState = Literal["unlanded", "landed", "reverted"]
UNLANDED: Final = "unlanded"
LANDED: Final = "landed"
REVERTED: Final = "reverted"
Stage = Literal["queued", "checking", "held", "failed"]


class Gap(TypedDict):
    """Something that could not be checked before a task landed."""

    reason: str
    hint: str


class Landing(TypedDict):
    """Where a completed task's commits are, and whether they have reached the trunk."""

    state: LandingState
    branch: str | None
    head: str
    files: list[str]
    commit: str | None
    error: str | None
    review: Review | None
    """The entry of the task's `reviews` that is in force."""
    base: NotRequired[str]
    patch: NotRequired[str]
    completed_at: NotRequired[str | None]
    marked: NotRequired[bool]
    landed_at: NotRequired[str]
    reverted_by: NotRequired[str]
    taken_off: NotRequired[str]
    """For unlanded work, the commit by which it had landed before somebody took it off the trunk."""
    changed_at: NotRequired[str]
    """When it was last found to be reverted, reset or restored."""
    revision: NotRequired[int]
    """How often that has happened. Of two clones' records, the higher is the newer."""
    checks: NotRequired[list[CheckResult]]
    unchecked: NotRequired[list[Gap]]
    concerns: NotRequired[list[Concern]]
    flaky: NotRequired[list[str]]
    """The commands that failed and then passed on the same commit, in the batch that landed it."""
    pull_request: NotRequired[PullSummary | None]
    stage: NotRequired[Stage | None]
    """How far its landing has got. None unless it is unlanded, and its landing was asked for."""


def is_taken_off(landing: Landing | None) -> bool:
    """Return whether the work had landed, and a revert or a reset has taken it off the trunk."""
    return landing is not None and (landing["state"] == REVERTED or "taken_off" in landing)


def gaps_of(landing: Landing) -> list[Gap]:
    """Return what was not checked when the work reached the trunk. Empty if it has not landed."""
    pull = landing.get("pull_request")
    if landing["state"] != LANDED or (pull and pull["state"] == "merged" and pull["ci"] == "passed"):
        return []
    if landing.get("checks") == [] and not landing.get("unchecked"):
        reason = "it reached the trunk without `tur task land`, so turgit ran no check"
        return [{"reason": reason, "hint": "run the project's tests on the trunk"}]
    return landing.get("unchecked", [])


def is_approved(concern: Concern, landing: Landing) -> bool:
    """Return whether the present commits were approved with this concern, and all of its files and tests, known."""
    given = landing["review"]
    if not given or given["verdict"] != "approved" or given["head"] != landing["head"]:
        return False

    def subjects(each: Concern) -> set[str]:
        return {each["kind"], *each["files"], *each.get("failing", ()), *each.get("removed", ())}

    return any(subjects(concern) <= subjects(known) for known in given.get("concerns", ()))


def open_concerns(landing: Landing | None) -> list[Concern]:
    """Return the concerns for which unlanded work waits for an approval."""
    if landing is None or landing["state"] != UNLANDED:
        return []
    return [each for each in landing.get("concerns", ()) if each["blocks"] and not is_approved(each, landing)]


def waits_for_trunk(landing: Landing) -> bool:
    """Return whether work is held because the trunk fails or is in use, and not because of a concern."""
    return landing.get("stage") == "held" and not any(each["blocks"] for each in landing.get("concerns", ()))


def has_no_commits(landing: Landing) -> bool:
    """Return whether a landing record exists only to carry the concern that its task changed nothing."""
    return landing.get("base") == landing["head"] and not landing["files"]
