"""The interface of a forge, and the rules that are the same for every forge."""

from __future__ import annotations

import email.utils
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from turgit import text, times
from turgit.errors import ForgeError
from turgit.model.kind import Doc
from turgit.model.pull_request import CiState, Comment, Failure, PullState, ReviewState
from turgit.model.settings import LandingMethod
from turgit.privacy import outgoing

TIMEOUT_SECONDS = 60
_PERMISSION_CACHE_SECONDS = 3600
_MAX_COMMENT_CHARACTERS = 4000


class PullRequest(NamedTuple):
    """A pull request as the forge shows it now."""

    number: int
    url: str
    state: PullState
    base: str
    head: str
    """The commit at the tip of its branch."""
    is_draft: bool
    body: str
    merge_commit: str | None
    ci: CiState | None
    review: ReviewState | None
    activity: str
    """A text that changes whenever a comment or a review is added. Empty if there is none."""


class Forge(ABC):
    """One repository on a forge."""

    name: str

    def __init__(self, url: str, repository: str) -> None:
        """`url` is the forge's web address, and `repository` is OWNER/NAME."""
        self.url = url
        self.repository = repository
        self.ignored_authors: set[str] = set()
        """The people whose comments were left out, since they lack write access."""
        self._writers: dict[str, tuple[bool, float]] = {}

    @abstractmethod
    def require_access(self) -> None:
        """Raise `ForgeError` unless the forge answers, and shows the repository to the user's login."""

    @abstractmethod
    def poll_seconds(self, count: int) -> float:
        """Return how long to wait between two looks at this many pull requests."""

    @abstractmethod
    def find_open(self, branch: str) -> PullRequest | None:
        """Return the open pull request of a branch in this repository. One from a fork doesn't count."""

    @abstractmethod
    def pull_requests(self, numbers: Sequence[int]) -> list[PullRequest]:
        """Return these pull requests, in the same order."""

    @abstractmethod
    def open(self, branch: str, base: str, title: str, body: str, is_draft: bool) -> PullRequest:
        """Open a pull request."""

    @abstractmethod
    def edit(self, number: int, base: str | None, body: str | None) -> None:
        """Change a pull request's base or description. None leaves it as it is."""

    @abstractmethod
    def mark_ready(self, number: int) -> None:
        """Turn a draft into a pull request that is ready for review."""

    @abstractmethod
    def merge_when_allowed(self, pull: PullRequest, method: LandingMethod) -> None:
        """Ask the forge to merge once its own rules are met. If it forbids `method`, use one that it allows."""

    @abstractmethod
    def cancel_merge(self, number: int) -> None:
        """Take back a request to merge, if there is one."""

    @abstractmethod
    def failures(self, commit: str, with_logs: bool = True) -> list[Failure]:
        """Return the CI jobs that failed on a commit."""

    @abstractmethod
    def issues(self, label: str) -> list[Doc]:
        """Return the open issues that have a label, without comments, in the form of `gh issue list --json`."""

    @abstractmethod
    def _all_comments(self, number: int) -> list[Comment]:
        """Return a pull request's comments and reviews by anybody, except resolved and dismissed ones."""

    @abstractmethod
    def _has_write_access(self, login: str) -> bool:
        """Ask the forge whether a user may push to the repository."""

    def can_write(self, login: str | None) -> bool:
        """Return whether a user may push to the repository. The answer is cached for an hour."""
        if not login:
            return False
        if login not in self._writers or self._writers[login][1] < time.monotonic():
            self._writers[login] = (
                self._has_write_access(login),
                time.monotonic() + _PERMISSION_CACHE_SECONDS,
            )
        return self._writers[login][0]

    def comments(self, number: int) -> list[Comment]:
        """Return the comments and reviews of people with write access, masked, oldest first."""
        found: list[Comment] = []
        for comment in sorted(self._all_comments(number), key=lambda each: times.seconds(each["at"])):
            if not self.can_write(comment["author"]):
                self.ignored_authors.add(comment["author"] or "a deleted user")
            elif comment["body"].strip() or comment["requests_changes"]:
                body = outgoing.mask(comment["body"].replace("\r\n", "\n")).strip()
                found.append(comment | {"body": text.printable(body[:_MAX_COMMENT_CHARACTERS])})
        return found

    def _unreachable(self, reason: str) -> ForgeError:
        """Return the error for a request that got no usable answer."""
        return ForgeError(
            f"{self.name} at {self.url} doesn't answer: {outgoing.one_line(reason, 300)}",
            "check the network and the forge, and try again",
            retry_seconds=0,
        )

    def _refusal(self, status: int, headers: Mapping[str, str], reason: str, login_hint: str) -> ForgeError:
        """Return the error for an HTTP status. The names in `headers` are in lower case."""
        reason = outgoing.one_line(reason, 300)
        is_limit = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
        if status == 429 or (status == 403 and (is_limit or "rate limit" in reason.lower())):
            seconds = _seconds_until_reset(headers)
            message = f"the rate limit of {self.name} is reached: {reason}"
            return ForgeError(message, f"try again in {times.span(seconds)}", retry_seconds=seconds)
        if status >= 500:
            return self._unreachable(f"HTTP {status} {reason}")
        if status == 401:
            message = f"{self.name} refuses the token, which may have expired: {reason}"
            return ForgeError(message, login_hint, http_status=status)
        hint = f"see the repository on the forge: {self.url}/{self.repository}"
        if status in (403, 404):
            hint = f"check that the token may write to {self.repository}; {login_hint}"
        return ForgeError(f"{self.name} refused: {reason or f'HTTP {status}'}", hint, http_status=status)


def _seconds_until_reset(headers: Mapping[str, str]) -> float:
    """Return how long a rate limit lasts. Without a header that says so, GitHub's docs ask for a minute."""
    retry_after = headers.get("retry-after", "")
    reset = headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return float(retry_after)
    date = email.utils.parsedate_tz(retry_after)
    if date:
        return max(email.utils.mktime_tz(date) - time.time(), 1)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return 60


def review_state(verdicts: Iterable[ReviewState]) -> ReviewState | None:
    """Combine the latest verdicts of the reviewers who have write access."""
    given = set(verdicts)
    if "changes_requested" in given:
        return "changes_requested"
    return "approved" if given else None


def allowed_method(wanted: LandingMethod, allowed: Mapping[LandingMethod, object]) -> LandingMethod:
    """Return the wanted merge method if the repository allows it, and otherwise the first that it allows."""
    return next((method for method in (wanted, *allowed) if allowed[method]), wanted)


def failure(name: str, url: str | None, summary: str | None, log: str = "") -> Failure:
    """Return a CI failure with its texts masked, and only the end of its log."""
    return {
        "name": text.printable(outgoing.one_line(name, 200)),
        "url": outgoing.one_line(url, 500) if url else None,
        "summary": text.printable(outgoing.one_line(summary or "", 500)),
        "log": text.printable(outgoing.tail(log.replace("\r\n", "\n"), lines=60, characters=3000)),
    }
