"""What a task records about its pull request, and what a forge says about one."""

from typing import Literal, NotRequired, TypedDict

FORGE = "forge"
"""The author of a review that repeats what happened on the forge."""

PullState = Literal["open", "merged", "closed"]
CiState = Literal["pending", "passed", "failed"]
ReviewState = Literal["approved", "changes_requested"]


class Failure(TypedDict):
    """A CI job that failed."""

    name: str
    url: str | None
    summary: str
    log: str
    """The end of its log. Empty where the forge gives none."""


class Comment(TypedDict):
    """A comment on a pull request or on one of its lines, or the text of a review."""

    id: str
    author: str
    at: str
    body: str
    path: str | None
    line: int | None
    requests_changes: bool


class PullSummary(TypedDict):
    """Where a pull request stands. `ci` and `review` are None while there is no result."""

    number: int
    url: str
    state: PullState
    ci: CiState | None
    review: ReviewState | None


class Feedback(PullSummary):
    """The result of `tur task feedback`."""

    failures: list[Failure]
    comments: list[Comment]


class Published(Feedback):
    """A task's latest pull request. It stays while the task is reopened.

    Its `failures` and `comments` are those that the next agent has to deal with.
    """

    branch: str
    base: str
    draft: bool
    """Whether turgit made it a draft."""
    merge_commit: str | None
    heads: list[str]
    """The commits that its branch has had, the current one last. Other tasks may be built on any of them."""
    completed_at: str | None
    """The completion that was published. None for unfinished work."""
    at: str
    """When this record last changed."""
    handled: list[str]
    """The ids of the comments that published commits have answered, and a key for each CI failure of its base."""
    failed_rounds: int
    """How often in a row failed CI has sent the task back."""
    problem: str | None
    """What keeps the pull request from going on, if only a person can solve it."""
    merge_asked: NotRequired[str | None]
    """The commit that turgit has asked the forge to merge, until that is withdrawn."""
    has_had_ci: NotRequired[bool]
    """Whether CI has reported on any of its commits."""
    is_unchanged: NotRequired[bool]
    """Whether the latest completion answered comments without a new commit."""


def needs_work(comment: Comment) -> bool:
    """Return whether a comment starts a new attempt. Other comments only go along with the next one."""
    return comment["requests_changes"] or comment["path"] is not None


def summary_of(published: PullSummary) -> PullSummary:
    """Return the part of a record that `landing.pull_request` repeats."""
    return {
        "number": published["number"],
        "url": published["url"],
        "state": published["state"],
        "ci": published["ci"],
        "review": published["review"],
    }


def later(ours: Published | None, theirs: Published | None) -> Published | None:
    """Merge two clones' records: take the newer one, and keep what either has handled."""
    if not ours or not theirs:
        return ours or theirs
    older, newer = sorted((ours, theirs), key=lambda each: (each["number"], each["at"], each["heads"]))
    heads = [each for each in older["heads"] if each not in newer["heads"]] + newer["heads"]
    if older["number"] == newer["number"] and "merge_asked" in older and "merge_asked" not in newer:
        newer = newer | {"merge_asked": older["merge_asked"]}
    return newer | {"heads": heads, "handled": sorted({*older["handled"], *newer["handled"]})}
