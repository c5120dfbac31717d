"""GitHub, through `gh api`, which has the user's login.

Nearly everything is GraphQL, where one query gives the state of 50 pull requests for one point of the hourly limit.
"""

from __future__ import annotations

import json
import math
import re
import subprocess
import tempfile
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from turgit import log
from turgit.errors import ForgeError
from turgit.forges import base
from turgit.forges.base import Forge, PullRequest
from turgit.model.kind import Doc
from turgit.model.pull_request import CiState, Comment, Failure, ReviewState
from turgit.model.settings import LandingMethod

_PULLS_PER_QUERY = 50
_MAX_LOGS = 5
_GH_NEEDS_LOGIN = 4
# These would add to what gh prints.
_UNWANTED_VARIABLES = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
_CI_STATES: dict[str, CiState] = {
    "SUCCESS": "passed",
    "PENDING": "pending",
    "EXPECTED": "pending",
    "FAILURE": "failed",
    "ERROR": "failed",
}
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_VERDICTS: dict[str, ReviewState] = {"APPROVED": "approved", "CHANGES_REQUESTED": "changes_requested"}

_PULL = """number url state baseRefName headRefOid isDraft isCrossRepository body totalCommentsCount
    mergeCommit { oid } statusCheckRollup { state } reviews { totalCount }
    latestOpinionatedReviews(first: 50, writersOnly: true) { nodes { state } }"""
_COMMENT = "id body createdAt author { login }"
_PAGE = "pageInfo { hasNextPage endCursor }"
_LINKS = "nodes { number url state }"


class GitHub(Forge):
    name = "GitHub"

    def __init__(self, env: Mapping[str, str], url: str, repository: str) -> None:
        super().__init__(url, repository)
        self._env = {name: value for name, value in env.items() if name not in _UNWANTED_VARIABLES}
        self._host = urllib.parse.urlsplit(url).hostname or ""
        self._login_hint = f"log in: gh auth login --hostname {self._host}"

    def _run_gh(self, path: str, body: Doc | None) -> subprocess.CompletedProcess[bytes]:
        """Run `gh api`. The body goes through a file, since gh sends its stdin in chunks, which a proxy may refuse."""
        command = ["gh", "api", "--hostname", self._host, "--include", path]
        log.debug("%s", " ".join(command))
        with tempfile.TemporaryDirectory() as folder:
            if body:
                request = Path(folder, "request.json")
                request.write_text(json.dumps(body), "utf-8")
                command += ["--input", str(request)]
            try:
                return subprocess.run(
                    command,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    env=self._env,
                    timeout=base.TIMEOUT_SECONDS,
                )
            except FileNotFoundError:
                raise ForgeError(
                    "gh is not on the PATH", f"install GitHub's CLI, and {self._login_hint}"
                ) from None
            except subprocess.TimeoutExpired:
                raise self._unreachable("no answer in time") from None

    def _api(self, path: str, body: Doc | None = None) -> tuple[str, dict[str, str]]:
        """Send one request, and return the reply's body and headers."""
        done = self._run_gh(path, body)
        if done.returncode == _GH_NEEDS_LOGIN:
            raise ForgeError(f"gh is not logged in to {self._host}", self._login_hint, http_status=401)
        head, _, content = done.stdout.decode(errors="replace").replace("\r\n", "\n").partition("\n\n")
        status = re.match(r"HTTP/\S+ (\d+)", head)
        complaint = done.stderr.decode(errors="replace").removeprefix("gh: ")
        if status is None:
            raise self._unreachable(complaint)
        headers = {name.lower(): value for name, value in re.findall(r"(?m)^([\w-]+): (.*)", head)}
        if int(status[1]) >= 400:
            raise self._refusal(int(status[1]), headers, complaint, self._login_hint)
        return content, headers

    def _json(self, content: str) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise self._unreachable("its reply is not JSON") from None

    def _graphql(self, document: str, variables: Doc) -> Any:
        """Run a query or a mutation. GitHub reports its errors, a rate limit too, with the status 200."""
        content, headers = self._api("graphql", {"query": document, "variables": variables})
        reply = self._json(content)
        errors = reply.get("errors")
        if not errors:
            return reply["data"]
        reason = "; ".join(each["message"] for each in errors)
        statuses = {"RATE_LIMITED": 429, "RATE_LIMIT": 429, "FORBIDDEN": 403, "NOT_FOUND": 404}
        status = 500 if "Something went wrong" in reason else statuses.get(errors[0].get("type"), 422)
        raise self._refusal(status, headers, reason, self._login_hint)

    def _query(self, fields: str, declared: str = "", **variables: object) -> Any:
        """Return fields of the repository. `declared` gives the types of the variables."""
        owner, _, name = self.repository.partition("/")
        document = (
            f"query($owner: String!, $name: String!, {declared}) "
            f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        )
        return self._graphql(document, {"owner": owner, "name": name, **variables})["repository"]

    def _pages(self, fields: str, path: str, declared: str = "", **variables: object) -> Iterator[Doc]:
        """Yield every node of the connection at a dotted path. `fields` must pass it `after: $after`."""
        after = None
        while True:
            found = self._query(fields, f"$after: String, {declared}", after=after, **variables)
            connection = reduce(lambda inner, key: inner and inner[key], path.split("."), found)
            if not connection:
                return
            yield from filter(None, connection["nodes"])
            if not connection["pageInfo"]["hasNextPage"]:
                return
            after = connection["pageInfo"]["endCursor"]

    def _mutate(self, name: str, result: str = "clientMutationId", /, **fields: object) -> Any:
        input_type = f"{name[0].upper()}{name[1:]}Input"
        document = f"mutation($input: {input_type}!) {{ {name}(input: $input) {{ {result} }} }}"
        given = {key: value for key, value in fields.items() if value is not None}
        return self._graphql(document, {"input": given})[name]

    def _fields_of(self, number: int, fields: str) -> Any:
        return self._query(f"pullRequest(number: {number}) {{ {fields} }}")["pullRequest"]

    @cached_property
    def _settings(self) -> Any:
        return self._query("id viewerPermission mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed")

    def require_access(self) -> None:
        # The token of an app or a workflow has no `viewerPermission`.
        if self._settings["viewerPermission"] in ("READ", "TRIAGE"):
            raise ForgeError(
                f"this login may not push to {self.repository}", self._login_hint, http_status=403
            )

    def poll_seconds(self, count: int) -> float:
        return 15 * max(1, math.ceil(count / _PULLS_PER_QUERY))

    def find_open(self, branch: str) -> PullRequest | None:
        fields = f"""pullRequests(headRefName: $branch, states: OPEN, first: 20, after: $after)
            {{ {_PAGE} nodes {{ {_PULL} }} }}"""
        found = self._pages(fields, "pullRequests", "$branch: String!", branch=branch)
        return next((_as_pull_request(each) for each in found if not each["isCrossRepository"]), None)

    def pull_requests(self, numbers: Sequence[int]) -> list[PullRequest]:
        found = []
        for start in range(0, len(numbers), _PULLS_PER_QUERY):
            batch = numbers[start : start + _PULLS_PER_QUERY]
            reply = self._query(
                " ".join(f"n{each}: pullRequest(number: {each}) {{ {_PULL} }}" for each in batch)
            )
            found += [_as_pull_request(reply[f"n{each}"]) for each in batch]
        return found

    def open(self, branch: str, base: str, title: str, body: str, is_draft: bool) -> PullRequest:
        created = self._mutate(
            "createPullRequest",
            f"pullRequest {{ {_PULL} }}",
            repositoryId=self._settings["id"],
            headRefName=branch,
            baseRefName=base,
            title=title,
            body=body,
            draft=is_draft,
        )
        return _as_pull_request(created["pullRequest"])

    def edit(self, number: int, base: str | None, body: str | None) -> None:
        self._mutate(
            "updatePullRequest",
            pullRequestId=self._fields_of(number, "id")["id"],
            baseRefName=base,
            body=body,
        )

    def mark_ready(self, number: int) -> None:
        self._mutate("markPullRequestReadyForReview", pullRequestId=self._fields_of(number, "id")["id"])

    def merge_when_allowed(self, pull: PullRequest, method: LandingMethod) -> None:
        now = self._fields_of(
            pull.number,
            "id mergeStateStatus isMergeQueueEnabled isInMergeQueue autoMergeRequest { enabledAt }",
        )
        if now["autoMergeRequest"] or now["isInMergeQueue"]:
            return
        allowed: dict[LandingMethod, object] = {
            "merge": self._settings["mergeCommitAllowed"],
            "squash": self._settings["squashMergeAllowed"],
            "rebase": self._settings["rebaseMergeAllowed"],
        }
        target = {"pullRequestId": now["id"], "expectedHeadOid": pull.head}
        merge_method = base.allowed_method(method, allowed).upper()
        # GitHub refuses auto-merge for a pull request that already meets every rule.
        if now["mergeStateStatus"] not in ("CLEAN", "HAS_HOOKS"):
            self._mutate("enablePullRequestAutoMerge", mergeMethod=merge_method, **target)
        elif now["isMergeQueueEnabled"]:
            self._mutate("enqueuePullRequest", **target)
        else:
            self._mutate("mergePullRequest", mergeMethod=merge_method, **target)

    def cancel_merge(self, number: int) -> None:
        now = self._fields_of(number, "id state isInMergeQueue autoMergeRequest { enabledAt }")
        if now["state"] == "OPEN" and now["autoMergeRequest"]:
            self._mutate("disablePullRequestAutoMerge", pullRequestId=now["id"])
        if now["isInMergeQueue"]:
            self._mutate("dequeuePullRequest", id=now["id"])

    def failures(self, commit: str, with_logs: bool = True) -> list[Failure]:
        fields = f"""object(oid: $commit) {{ ... on Commit {{ statusCheckRollup {{
            contexts(first: 100, after: $after) {{ {_PAGE} nodes {{
                ... on CheckRun {{ name conclusion detailsUrl title summary databaseId }}
                ... on StatusContext {{ context state targetUrl description }}
            }} }} }} }} }}"""
        jobs = self._pages(
            fields, "object.statusCheckRollup.contexts", "$commit: GitObjectID!", commit=commit
        )
        found: list[Failure] = []
        for job in jobs:
            if job.get("state") in _FAILED:
                found.append(base.failure(job["context"], job["targetUrl"], job["description"]))
            elif job.get("conclusion") in _FAILED:
                has_log = (
                    with_logs and len(found) < _MAX_LOGS and "/actions/runs/" in (job["detailsUrl"] or "")
                )
                summary = ": ".join(filter(None, (job["title"], job["summary"])))
                job_log = self._job_log(job["databaseId"]) if has_log else ""
                found.append(base.failure(job["name"], job["detailsUrl"], summary, job_log))
        return found

    def _job_log(self, job_id: int) -> str:
        """Return the log of a job of GitHub Actions, without its timestamps and the clean-up after its last error."""
        try:
            content = self._api(f"repos/{self.repository}/actions/jobs/{job_id}/logs")[0]
        except ForgeError as error:
            if "retry_seconds" in error.details:
                raise
            return ""  # it has expired, or the token may not read it
        content = re.sub(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", "", content)
        before, marker, after = content.rpartition("##[error]")
        return before + marker + after.partition("\n")[0] if marker else content

    def _all_comments(self, number: int) -> list[Comment]:
        def nodes(connection: str, fields: str) -> Iterator[Doc]:
            listing = f"{connection}(first: 50, after: $after) {{ {_PAGE} nodes {{ {fields} }} }}"
            return self._pages(f"pullRequest(number: {number}) {{ {listing} }}", f"pullRequest.{connection}")

        found = [_comment(each) for each in nodes("comments", _COMMENT)]
        reviews = [each for each in nodes("reviews", f"{_COMMENT} state") if each["state"] != "PENDING"]
        latest = {_login(each): each["id"] for each in reviews if each["state"] != "COMMENTED"}
        for review in reviews:
            if review["state"] == "COMMENTED" or (
                review["id"] in latest.values() and review["state"] in _VERDICTS
            ):
                found.append(_comment(review) | {"requests_changes": review["state"] == "CHANGES_REQUESTED"})
        threads = f"isResolved path line originalLine comments(last: 100) {{ nodes {{ {_COMMENT} state }} }}"
        for thread in nodes("reviewThreads", threads):
            for each in thread["comments"]["nodes"]:
                if not thread["isResolved"] and each["state"] != "PENDING":
                    line = thread["line"] or thread["originalLine"]
                    found.append(_comment(each) | {"path": thread["path"], "line": line})
        return found

    def _has_write_access(self, login: str) -> bool:
        path = f"repos/{self.repository}/collaborators/{urllib.parse.quote(login)}/permission"
        try:
            return self._json(self._api(path)[0])["permission"] in ("admin", "write")
        except ForgeError as error:
            if error.details.get("http_status") == 404:
                return False
            raise

    def issues(self, label: str) -> list[Doc]:
        def listed(links: str) -> list[Doc]:
            fields = f"""issues(labels: [$label], states: OPEN, first: 50, after: $after) {{ {_PAGE} nodes {{
                number url title body state createdAt author {{ login }} labels(first: 100) {{ nodes {{ name }} }}
                {links} }} }}"""
            return list(self._pages(fields, "issues", "$label: String!", label=label))

        try:
            return listed(f"parent {{ number url }} blockedBy(first: 100) {{ {_LINKS} }}")
        except ForgeError as error:
            if "doesn't exist on type" not in error.message:
                raise
            return listed("")  # an older GitHub Enterprise Server


def _login(item: Doc) -> str:
    return str((item["author"] or {}).get("login", ""))


def _comment(item: Doc) -> Comment:
    return {
        "id": item["id"],
        "author": _login(item),
        "at": item["createdAt"],
        "body": item["body"],
        "path": None,
        "line": None,
        "requests_changes": False,
    }


def _as_pull_request(pull: Doc) -> PullRequest:
    reviews = (pull["latestOpinionatedReviews"] or {}).get("nodes") or []
    counts = (pull["totalCommentsCount"], (pull["reviews"] or {}).get("totalCount"))
    return PullRequest(
        number=pull["number"],
        url=pull["url"],
        state=pull["state"].lower(),
        base=pull["baseRefName"],
        head=pull["headRefOid"],
        is_draft=pull["isDraft"],
        body=pull["body"],
        merge_commit=(pull["mergeCommit"] or {}).get("oid"),
        ci=_CI_STATES.get((pull["statusCheckRollup"] or {}).get("state", "")),
        review=base.review_state(_VERDICTS[each["state"]] for each in reviews if each["state"] in _VERDICTS),
        activity=str(counts) if any(counts) else "",
    )
