"""Gitea and Forgejo, through their REST API."""

from __future__ import annotations

import base64
import http.client
import itertools
import json
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from turgit import log
from turgit.errors import ForgeError
from turgit.forges import base
from turgit.forges.base import Forge, PullRequest
from turgit.git import Repo, host_errors
from turgit.model.kind import Doc
from turgit.model.pull_request import CiState, Comment, Failure, PullState, ReviewState
from turgit.model.settings import LandingMethod
from turgit.privacy import secrets

_PAGE_SIZE = 50
_RETRY_PAUSES_SECONDS = (0.5, 1, 2)
_DRAFT_PREFIX = "WIP: "
_FAILED = ("failure", "error")
_VERDICTS: dict[str, ReviewState] = {"APPROVED": "approved", "REQUEST_CHANGES": "changes_requested"}
_NETWORK_ERRORS = (OSError, http.client.HTTPException)


def is_served_at(url: str) -> bool:
    """Return whether a web address belongs to Gitea or Forgejo. No token is sent. Raise if nothing answers."""
    try:
        with urllib.request.urlopen(f"{url}/api/v1/version", timeout=10) as reply:
            return b'"version"' in reply.read(200)
    except urllib.error.HTTPError as error:
        if error.code < 500:
            return b"Only signed in user" in error.read(200)
        reason = str(error)
    except _NETWORK_ERRORS as error:
        reason = str(getattr(error, "reason", error))
    hint = "check the network and the forge; if its web address is another: git config tur.forgeUrl URL"
    raise ForgeError(f"the forge at {url} doesn't answer: {reason}", hint, retry_seconds=0)


class Gitea(Forge):
    name = "Gitea"

    def __init__(self, repo: Repo, url: str, repository: str, remote_url: str) -> None:
        super().__init__(url, repository)
        self._repo = repo
        self._remote_url = remote_url
        self._login_hint = f"set GITEA_TOKEN to a token from {url}/user/settings/applications"

    @cached_property
    def _authorization(self) -> str:
        """The token from the environment, or else the password that git has for the repository."""
        token = self._repo.env.get("GITEA_TOKEN", "").strip()
        if token:
            return f"token {token}"
        url = self._remote_url if self._remote_url.startswith("http") else f"{self.url}/{self.repository}"
        never_ask = host_errors.NEVER_PROMPT | {"GIT_ASKPASS": ""}
        with log.ignoring(TimeoutError):
            stored = self._repo.run(
                "credential", "fill", stdin=f"url={url}\n".encode(), env=never_ask, timeout=30
            )
            fields = dict(line.partition("=")[::2] for line in stored.text.splitlines())
            if fields.get("password"):
                pair = f"{fields.get('username', '')}:{fields['password']}"
                return f"Basic {base64.b64encode(pair.encode()).decode()}"
        raise ForgeError(f"there is no token for {self.url}", self._login_hint, http_status=401)

    def _send(self, method: str, path: str, body: Doc | None = None) -> tuple[bytes, dict[str, str]]:
        """Send one request, and return the reply's body and headers. A relative path is below the repository."""
        if not path.startswith("/"):
            path = f"/repos/{self.repository}/{path}".rstrip("/")
        if not (self._authorization.isascii() and self._authorization.isprintable()):
            raise ForgeError(
                "GITEA_TOKEN has characters that no token has", self._login_hint, http_status=401
            )
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}", data, {"Content-Type": "application/json"}, method=method
        )
        request.add_unredirected_header("Authorization", self._authorization)
        log.debug("%s %s", method, request.full_url)
        try:
            try:
                reply = urllib.request.urlopen(request, timeout=base.TIMEOUT_SECONDS)
            except urllib.error.HTTPError as error:
                reply = error
            with reply:
                content = reply.read()
        except _NETWORK_ERRORS as error:
            raise self._unreachable(str(getattr(error, "reason", error))) from None
        headers = {name.lower(): value for name, value in reply.headers.items()}
        if reply.url != request.full_url or 300 <= reply.status < 400:
            message = f"{self.url}/{self.repository} has moved"
            raise ForgeError(message, "give git its new address: git remote set-url origin URL")
        if reply.status >= 400:
            reason = reply.reason
            with log.ignoring(ValueError, LookupError, TypeError):
                reason = str(json.loads(content)["message"])
            # Gitea has been known to quote a token that it refuses.
            reason = reason.replace(self._authorization.partition(" ")[2], secrets.MASK)
            raise self._refusal(reply.status, headers, reason, self._login_hint)
        return content, headers

    def _json(self, content: bytes) -> Any:
        try:
            return json.loads(content or b"null")
        except ValueError:
            raise self._unreachable("its reply is not JSON") from None

    def _call(self, method: str, path: str, body: Doc | None = None) -> Any:
        return self._json(self._send(method, path, body)[0])

    def _get_page(self, path: str) -> tuple[bytes, dict[str, str]]:
        """Get a page of a list. Gitea may briefly answer 404 for a repository's list while one of its items changes."""
        for seconds in () if path.startswith("/") else _RETRY_PAUSES_SECONDS:
            try:
                return self._send("GET", path)
            except ForgeError as error:
                if error.details.get("http_status") != 404:
                    raise
            time.sleep(seconds)
        return self._send("GET", path)

    def _pages(self, path: str, **parameters: str) -> Iterator[Doc]:
        """Yield every item of a list. The server may cap the size of a page below what is asked for."""
        seen = 0
        for page in itertools.count(1):
            query = urllib.parse.urlencode({**parameters, "limit": _PAGE_SIZE, "page": page})
            content, headers = self._get_page(f"{path}?{query}")
            items = self._json(content) or []
            yield from items
            seen += len(items)
            total = headers.get("x-total-count", "")
            if not items or (total.isdecimal() and seen >= int(total)):
                return

    def require_access(self) -> None:
        if not self._call("GET", "")["permissions"]["push"]:
            raise ForgeError(
                f"the token may not push to {self.repository}", self._login_hint, http_status=403
            )

    def poll_seconds(self, count: int) -> float:
        return max(3, count / 2)

    def find_open(self, branch: str) -> PullRequest | None:
        for pull in self._pages("pulls", state="open"):
            if pull["head"]["label"] == branch and pull["head"]["repo_id"] == pull["base"]["repo_id"]:
                return self._as_pull_request(pull)
        return None

    def pull_requests(self, numbers: Sequence[int]) -> list[PullRequest]:
        return [self._as_pull_request(self._call("GET", f"pulls/{number}")) for number in numbers]

    def _as_pull_request(self, pull: Doc) -> PullRequest:
        state: PullState = "merged" if pull["merged"] else pull["state"]
        submitted = self._reviews(pull["number"])
        # Gitea dismisses a reviewer's verdict when the reviewer gives another.
        standing = (each for each in submitted if each["state"] in _VERDICTS and not each["dismissed"])
        verdicts = {_login(each): _VERDICTS[each["state"]] for each in standing}
        counts = (pull["comments"], [(each["id"], each["comments_count"]) for each in submitted])
        return PullRequest(
            number=pull["number"],
            url=pull["html_url"],
            state=state,
            base=pull["base"]["ref"],
            head=pull["head"]["sha"],
            is_draft=bool(pull.get("draft")),
            body=pull["body"] or "",
            merge_commit=pull["merge_commit_sha"],
            ci=self._ci_state(pull["head"]["sha"]),
            review=base.review_state(verdicts[login] for login in filter(self.can_write, verdicts)),
            activity=str(counts) if pull["comments"] or submitted else "",
        )

    def _reviews(self, number: int) -> list[Doc]:
        """Return the submitted reviews, oldest first."""
        return [each for each in self._pages(f"pulls/{number}/reviews") if each["state"] != "PENDING"]

    def _statuses(self, commit: str) -> list[Doc]:
        """Return the latest status of each CI job."""
        history = (
            sorted(self._pages(f"commits/{commit}/statuses"), key=lambda each: each["id"]) if commit else []
        )
        return list({each["context"]: each for each in history}.values())

    def _ci_state(self, commit: str) -> CiState | None:
        states = {each["status"] for each in self._statuses(commit)}
        if states.intersection(_FAILED):
            return "failed"
        if "pending" in states:
            return "pending"
        return "passed" if states else None

    def open(self, branch: str, base: str, title: str, body: str, is_draft: bool) -> PullRequest:
        fields = {"head": branch, "base": base, "title": _DRAFT_PREFIX * is_draft + title, "body": body}
        return self._as_pull_request(self._call("POST", "pulls", fields))

    def edit(self, number: int, base: str | None, body: str | None) -> None:
        fields = {name: value for name, value in (("base", base), ("body", body)) if value is not None}
        self._call("PATCH", f"pulls/{number}", fields)

    def mark_ready(self, number: int) -> None:
        title = self._call("GET", f"pulls/{number}")["title"]
        self._call("PATCH", f"pulls/{number}", {"title": title.removeprefix(_DRAFT_PREFIX)})

    def merge_when_allowed(self, pull: PullRequest, method: LandingMethod) -> None:
        rules = self._call("GET", "")
        method = base.allowed_method(
            method,
            {
                "merge": rules["allow_merge_commits"],
                "squash": rules["allow_squash_merge"],
                "rebase": rules["allow_rebase"],
            },
        )
        fields = {"Do": method, "merge_when_checks_succeed": True, "head_commit_id": pull.head}
        try:
            self._call("POST", f"pulls/{pull.number}/merge", fields)
        except ForgeError as error:
            if "already scheduled" not in error.message:
                raise

    def cancel_merge(self, number: int) -> None:
        try:
            self._call("DELETE", f"pulls/{number}/merge")
        except ForgeError as error:
            if error.details.get("http_status") != 404:
                raise

    def failures(self, commit: str, with_logs: bool = True) -> list[Failure]:
        return [
            base.failure(
                each["context"],
                each["target_url"],
                each["description"],
                self._job_log(each["target_url"] or "") if with_logs else "",
            )
            for each in self._statuses(commit)
            if each["status"] in _FAILED
        ]

    def _job_log(self, url: str) -> str:
        """Return the log of a job of Gitea Actions, given its page. Other CI systems give no log here."""
        page = re.search(rf"/{re.escape(self.repository)}/actions/runs/\d+/jobs/\d+$", url)
        if page:
            with log.ignoring(ForgeError):  # older servers and Forgejo lack these calls
                for job in self._call("GET", f"actions/jobs?status=failure&limit={_PAGE_SIZE}")["jobs"] or []:
                    if job["html_url"].endswith(page[0]):
                        return self._send("GET", f"actions/jobs/{job['id']}/logs")[0].decode(errors="replace")
        return ""

    def _all_comments(self, number: int) -> list[Comment]:
        found = [_comment(each, "comment") for each in self._call("GET", f"issues/{number}/comments") or []]
        for review in self._reviews(number):
            if not review["dismissed"]:
                found.append(
                    _comment(review, "review") | {"requests_changes": review["state"] == "REQUEST_CHANGES"}
                )
            if review["comments_count"]:
                on_lines = self._call("GET", f"pulls/{number}/reviews/{review['id']}/comments")
                found += [_comment(each, "line") for each in on_lines if not each["resolver"]]
        return found

    def _has_write_access(self, login: str) -> bool:
        try:
            found = self._call("GET", f"collaborators/{urllib.parse.quote(login)}/permission")
        except ForgeError as error:
            if error.details.get("http_status") == 403:  # only an administrator may ask about others
                return self._is_assignable_writer(login)
            if error.details.get("http_status") == 404:
                return False
            raise
        return found["permission"] in ("write", "admin", "owner")

    def _is_assignable_writer(self, login: str) -> bool:
        """Tell write access from the list of assignees: the writers, and in an organisation the teams that read."""
        if all(each["login"] != login for each in self._call("GET", "assignees")):
            return False
        try:
            teams = self._call("GET", "teams")
        except ForgeError as error:
            if error.details.get("http_status") == 405:  # a user owns it, so there are no teams
                return True
            raise
        may_push = []
        for team in teams:
            try:
                is_member = any(
                    each["login"] == login for each in self._pages(f"/teams/{team['id']}/members")
                )
            except ForgeError as error:
                if error.details.get("http_status") not in (403, 404):
                    raise
                if not _may_push(team):
                    may_push.append(False)  # the user may be in it, and be assignable only for that reason
                continue
            if is_member:
                may_push.append(_may_push(team))
        return any(may_push) or not may_push

    def issues(self, label: str) -> list[Doc]:
        # Gitea ignores a label that doesn't exist, and then lists every issue.
        listed = self._pages("issues", state="open", type="issues", labels=label)
        return [
            {
                "number": issue["number"],
                "url": issue["html_url"],
                "title": issue["title"],
                "body": issue["body"],
                "state": "OPEN",
                "author": {"login": _login(issue)},
                "labels": [each["name"] for each in issue["labels"]],
                "createdAt": issue["created_at"],
                "blockedBy": self._blockers(issue["number"]),
            }
            for issue in listed
            if label.lower() in (each["name"].lower() for each in issue["labels"])
        ]

    def _blockers(self, number: int) -> list[Doc]:
        try:
            found = self._call("GET", f"issues/{number}/dependencies") or []
        except ForgeError as error:
            if error.details.get("http_status") == 404:  # the repository has turned dependencies off
                return []
            raise
        return [{"number": each["number"], "url": each["html_url"], "state": each["state"]} for each in found]


def _may_push(team: Doc) -> bool:
    levels = (team["permission"], (team.get("units_map") or {}).get("repo.code"))
    return levels[0] in ("admin", "owner") or levels[1] in ("write", "admin", "owner")


def _login(item: Doc) -> str:
    """Return who wrote an item. One that was migrated from another forge has no author here."""
    return "" if item.get("original_author") else str((item.get("user") or {}).get("login", ""))


def _comment(item: Doc, kind: str) -> Comment:
    return {
        "id": f"{kind}-{item['id']}",
        "author": _login(item),
        "at": item.get("submitted_at") or item["created_at"],
        "body": item["body"] or "",
        "path": item.get("path"),
        "line": item.get("position") or item.get("original_position") or None,
        "requests_changes": False,
    }
