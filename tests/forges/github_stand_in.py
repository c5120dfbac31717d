"""A stand-in for GitHub on loopback, which the real `gh` reaches as its HTTP proxy.

A GraphQL request is validated against GitHub's published schema and executed by it, which checks the reply too. A REST
call and its reply are checked against the OpenAPI description. What fails is kept in `violations`.
"""

import itertools
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import graphql

from tests.forges import github_schemas

WEB = "http://github.localhost/owner/project"
PERMISSIONS = {"owner": "admin", "agent": "write", "reviewer": "write", "outsider": "read"}
STATES = {"approve": "APPROVED", "request_changes": "CHANGES_REQUESTED", "comment": "COMMENTED"}
PAGE_SIZE = 3
PROTECTION = """\
#!/bin/sh
if grep -q ' refs/heads/main$'; then echo 'GH006: Protected branch update failed for refs/heads/main.' >&2; exit 1; fi
"""


class Refusal(Exception):
    """What GitHub answers to a valid request that it won't carry out."""


class GitHubHost:
    """One repository. `GiteaHost` has the same methods."""

    def __init__(self, folder):
        self.folder = folder
        self.token = "ghp_" + "t0Ken" * 7 + "9"
        self.violations = []
        self.requests = []
        self.points = 0
        """The use of the hourly limits, by GitHub's formula."""
        self.intercept = lambda request: None
        """Gets each request's text, and may return (status, headers, body) in place of the real reply."""
        self.afterwards = lambda request: None
        """Gets each request's text when it was carried out, before the reply is sent."""
        self._lock = threading.RLock()
        self._ids = itertools.count(1)
        self._items = {}
        self._jobs = {}
        self._is_protected = False
        self._connections = 0
        subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
        self.url = f"{WEB}.git"
        subprocess.run(["git", "config", "--global", f"url.{folder}.insteadOf", self.url], check=True)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"host": self}))
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        self.variables = {
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
            "GH_HOST": "github.localhost",
            "GH_TOKEN": self.token,
            "GH_TELEMETRY": "0",
            "GH_NO_UPDATE_NOTIFIER": "1",
        }

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _git(self, *args, check=True):
        done = subprocess.run(
            ["git", "--git-dir", self.folder, *args], capture_output=True, text=True, check=check
        )
        return done.stdout.strip() if done.returncode == 0 else None

    # What people do.

    def protect(self):
        self._is_protected = True
        (self.folder / "hooks/pre-receive").write_text(PROTECTION)
        (self.folder / "hooks/pre-receive").chmod(0o755)

    def pulls(self):
        with self._lock:
            self._refresh()
            return [dict(each) for each in self._pulls()]

    def report_ci(self, commit, state, text=""):
        self._jobs[commit] = {"id": next(self._ids), "state": state, "log": text}

    def review(self, number, verdict, body="", user="reviewer", line=None):
        pull = self._items[number]
        pull["reviews"].append(self._comment(body, user) | {"state": STATES[verdict]})
        if line:
            pull["threads"].append((line[0], line[1], self._comment(line[2], user) | {"state": "SUBMITTED"}))

    def comment(self, number, body, user="reviewer"):
        self._items[number]["comments"].append(self._comment(body, user))

    def _comment(self, body, user):
        number = next(self._ids)
        at = f"2026-01-01T00:{number // 60 % 60:02}:{number % 60:02}Z"
        return {"id": f"C_{number}", "body": body, "createdAt": at, "author": _user(user)}

    def edit(self, number, body):
        self._items[number]["body"] = body

    def close(self, number):
        self._items[number]["state"] = "closed"

    def reopen(self, number):
        self._items[number]["state"] = "open"

    def will_merge(self, number):
        return bool(self._items[number]["auto_merge"])

    def try_merge(self, number, method="squash", delete_branch=False):
        with self._lock:
            self._refresh()
            pull = self._items[number]
            return self._meets_rules(pull) and self._merge(pull, method, delete_branch)

    def add_issue(self, title, body="", label="agent", user="reviewer", blocked_by=None):
        number = len(self._items) + 1
        self._items[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "label": label,
            "user": user,
            "blocked_by": blocked_by,
        }
        return number

    def is_issue_open(self, number):
        return self._items[number]["state"] == "open"

    # What GitHub does by itself.

    def _pulls(self):
        return [each for each in self._items.values() if "branch" in each]

    def _refresh(self):
        listing = self._git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        tips = dict(line.split() for line in listing.splitlines())
        for pull in self._pulls():
            if pull["state"] != "open":
                continue
            if pull["branch"] not in tips or pull["base"] not in tips:
                pull["state"] = "closed"
            elif pull["head"] != tips[pull["branch"]]:
                pull["head"] = tips[pull["branch"]]
                self._git("update-ref", f"refs/pull/{pull['number']}/head", pull["head"])
            elif pull["auto_merge"] and self._meets_rules(pull):
                self._merge(pull, pull["auto_merge"], False)

    def _verdicts(self, pull, writers_only=True):
        given = (each for each in pull["reviews"] if each["state"] != "COMMENTED")
        latest = {each["author"]["login"]: each for each in given}
        return [each for login, each in latest.items() if PERMISSIONS[login] != "read" or not writers_only]

    def _meets_rules(self, pull):
        if pull["state"] != "open" or pull["draft"]:
            return False
        is_green = self._jobs.get(pull["head"], {}).get("state") == "success"
        is_approved = {each["state"] for each in self._verdicts(pull)} == {"APPROVED"}
        return not self._is_protected or pull["base"] != "main" or (is_green and is_approved)

    def _merge(self, pull, method, delete_branch):
        base, head = self._git("rev-parse", f"refs/heads/{pull['base']}"), pull["head"]
        tree = self._git("merge-tree", "--write-tree", base, head, check=False)
        if tree is None:
            return False
        commit = base
        if method == "rebase":
            for each in self._git("rev-list", "--reverse", "--no-merges", f"{base}..{head}").split():
                step = self._git("merge-tree", "--write-tree", base, each)
                commit = self._git("commit-tree", step, "-p", commit, "-m", f"Copy of {each}")
        else:
            parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
            commit = self._git("commit-tree", tree, *parents, "-m", f"{pull['title']} (#{pull['number']})")
        self._git("update-ref", f"refs/heads/{pull['base']}", commit, base)
        pull |= {"state": "merged", "merge_commit": commit}
        for number in re.findall(r"Closes #(\d+)", pull["body"]) if pull["base"] == "main" else ():
            self._items[int(number)]["state"] = "closed"
        if delete_branch:
            self._git("update-ref", "-d", f"refs/heads/{pull['branch']}")
            for other in self._pulls():
                if other["base"] == pull["branch"] and other["state"] == "open":
                    other["base"] = pull["base"]
        return True

    # The API.

    def answer(self, method, url, authorization, body):
        """Return the status, headers and body for a request."""
        host, path = urlsplit(url)[1:3]
        request = f"{method} {path} {body}"
        self.requests.append(request)
        if host == "logs.github.localhost":
            (log,) = (each["log"] for each in self._jobs.values() if path == f"/{each['id']}")
            lines = [
                "Set up job",
                log,
                "##[error]Process completed with exit code 1.",
                *["Cleaning up"] * 200,
            ]
            return 200, {}, "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines)
        assert host == "api.github.localhost", url
        if authorization != f"token {self.token}":
            return 401, {}, {"message": "Bad credentials"}
        reply = self.intercept(request)
        if reply is None:
            with self._lock:
                self._refresh()
                self._connections = 0
                reply = (
                    self._graphql(method, json.loads(body))
                    if path == "/graphql"
                    else self._rest(method, path)
                )
                self.points += max(1, round(self._connections / 100))
            self.afterwards(request)
        return reply

    def _rest(self, method, path):
        _, repository, resource, name, rest = re.fullmatch(
            r"(/repos)/(\w+/\w+)/([\w/]+)/([^/]+)/(\w+)", path
        ).groups()
        assert (repository, resource, rest) in (
            ("owner/project", "actions/jobs", "logs"),
            ("owner/project", "collaborators", "permission"),
        )
        if rest == "logs":
            reply = 302, {"Location": f"http://logs.github.localhost/{name}"}, None
        elif name in PERMISSIONS:
            reply = 200, {}, {"permission": PERMISSIONS[name], "role_name": PERMISSIONS[name], "user": None}
        else:
            reply = 404, {}, {"message": f"{name} is not a user"}
        github_schemas.check_rest(method, path, reply[0], reply[2])
        return reply

    def _graphql(self, method, request):
        assert method == "POST"
        root = {
            "repository": self._repository,
            "createPullRequest": self._create,
            "updatePullRequest": self._mutation(self._update),
            "markPullRequestReadyForReview": self._mutation(lambda pull, given: pull.update(draft=False)),
            "enablePullRequestAutoMerge": self._mutation(self._enable_auto_merge),
            "disablePullRequestAutoMerge": self._mutation(lambda pull, given: pull.update(auto_merge=None)),
            "mergePullRequest": self._mutation(self._merge_now),
        }
        schema = github_schemas.graphql_schema()
        result = graphql.graphql_sync(schema, request["query"], root, variable_values=request["variables"])
        assert all(isinstance(each.original_error, Refusal) for each in result.errors or ()), result.errors
        return 200, {}, result.formatted

    def _connection(self, nodes, page_size=PAGE_SIZE):
        def resolve(info, first=None, last=None, after=None, **filters):
            self._connections += 1
            found = nodes(**filters) if callable(nodes) else nodes
            asks_for_nodes = any(
                each.name.value == "nodes" for each in info.field_nodes[0].selection_set.selections
            )
            assert not asks_for_nodes or 1 <= (first or last or 0) <= 100, (
                "GitHub needs first or last, up to 100"
            )
            start = int(after or 0)
            end = start + min(first or last or 0, page_size)
            page = {"hasNextPage": end < len(found), "endCursor": str(end)}
            return {"nodes": found[start:end], "totalCount": len(found), "pageInfo": page}

        return resolve

    def _repository(self, info, owner, name, **defaults):
        assert (owner, name) == ("owner", "project")

        def pulls(headRefName, states, **defaults):
            found = (each for each in self._pulls() if each["branch"] == headRefName)
            return [self._as_pull(each) for each in found if each["state"].upper() in states]

        def issues(labels, states, **defaults):
            found = (each for each in self._items.values() if each.get("label") in labels)
            return [self._as_issue(each) for each in found if each["state"].upper() in states]

        return {
            "id": "R_1",
            "viewerPermission": "WRITE",
            "mergeCommitAllowed": False,
            "squashMergeAllowed": True,
            "rebaseMergeAllowed": True,
            "pullRequest": lambda info, number: self._as_pull(self._items[number]),
            "pullRequests": self._connection(pulls),
            "issues": self._connection(issues),
            "object": lambda info, oid: {"__typename": "Commit", "statusCheckRollup": self._rollup(oid)},
        }

    def _as_issue(self, issue):
        blockers = [self._as_issue(self._items[issue["blocked_by"]])] if issue["blocked_by"] else []
        return {
            **issue,
            "url": f"{WEB}/issues/{issue['number']}",
            "state": issue["state"].upper(),
            "createdAt": "2026-01-01T00:00:00Z",
            "author": _user(issue["user"]),
            "labels": self._connection([{"name": issue["label"]}]),
            "blockedBy": self._connection(blockers),
        }

    def _rollup(self, commit):
        job = self._jobs.get(commit)
        if job is None:
            return None
        run = {
            "__typename": "CheckRun",
            "name": "ci",
            "databaseId": job["id"],
            "conclusion": None if job["state"] == "pending" else job["state"].upper(),
            "detailsUrl": f"{WEB}/actions/runs/1/job/{job['id']}",
        }
        others = [
            {"__typename": "StatusContext", "context": f"lint {n}", "state": "SUCCESS"}
            for n in range(PAGE_SIZE)
        ]
        return {"state": job["state"].upper(), "contexts": self._connection([*others, run])}

    def _as_pull(self, pull):
        threads = [
            {"isResolved": False, "path": path, "line": line, "comments": self._connection([comment])}
            for path, line, comment in pull["threads"]
        ]
        return {
            "id": f"PR_{pull['number']}",
            "number": pull["number"],
            "url": f"{WEB}/pull/{pull['number']}",
            "state": pull["state"].upper(),
            "body": pull["body"],
            "isDraft": pull["draft"],
            "baseRefName": pull["base"],
            "headRefOid": pull["head"],
            "isCrossRepository": False,
            "isMergeQueueEnabled": False,
            "isInMergeQueue": False,
            "mergeStateStatus": "CLEAN" if self._meets_rules(pull) else "BLOCKED",
            "autoMergeRequest": {"enabledAt": "2026-01-01T00:00:00Z"} if pull["auto_merge"] else None,
            "mergeCommit": {"oid": pull["merge_commit"]} if pull["state"] == "merged" else None,
            "statusCheckRollup": self._rollup(pull["head"]),
            "totalCommentsCount": len(pull["comments"]) + len(threads),
            "comments": self._connection(pull["comments"]),
            "reviews": self._connection(pull["reviews"]),
            "reviewThreads": self._connection(threads),
            "latestOpinionatedReviews": self._connection(
                lambda writersOnly: self._verdicts(pull, writersOnly)
            ),
        }

    def _create(self, info, input):
        branch, base = input["headRefName"], input["baseRefName"]
        assert input["repositoryId"] == "R_1"
        # GitHub allows a second pull request from one branch, if its base is another.
        if any(
            (each["branch"], each["base"], each["state"]) == (branch, base, "open") for each in self._pulls()
        ):
            raise Refusal(f"A pull request already exists for owner:{branch}.")
        if not self._git("rev-list", f"refs/heads/{base}..refs/heads/{branch}", check=False):
            raise Refusal(f"No commits between {base} and {branch}")
        number = len(self._items) + 1
        self._items[number] = {
            "number": number,
            "branch": branch,
            "base": base,
            "head": None,
            "state": "open",
            "auto_merge": None,
            **{key: input[key] for key in ("title", "body", "draft")},
            "comments": [],
            "reviews": [],
            "threads": [],
        }
        self._refresh()
        return {"pullRequest": self._as_pull(self._items[number])}

    def _mutation(self, change):
        def resolve(info, input):
            pull = self._items[int(input["pullRequestId"].removeprefix("PR_"))]
            if input.get("expectedHeadOid", pull["head"]) != pull["head"]:
                raise Refusal("Head branch was modified.")
            if input.get("mergeMethod") == "MERGE":
                raise Refusal("Merge commits are not allowed on this repository.")
            change(pull, input)
            return {}

        return resolve

    def _update(self, pull, given):
        pull |= {"base": given.get("baseRefName", pull["base"]), "body": given.get("body", pull["body"])}

    def _enable_auto_merge(self, pull, given):
        if self._meets_rules(pull):
            raise Refusal("Pull request is in clean status")
        pull["auto_merge"] = given["mergeMethod"].lower()

    def _merge_now(self, pull, given):
        assert self._meets_rules(pull), "an administrator's token would have bypassed the rules"
        self._merge(pull, given["mergeMethod"].lower(), False)


def _user(login):
    return {"__typename": "User", "login": login}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        try:
            status, headers, body = self.host.answer(
                self.command, self.path, self.headers["Authorization"], request
            )
        except Exception as error:
            self.host.violations.append(f"{self.command} {self.path} {request}: {error!r}")
            status, headers, body = 400, {}, {"message": f"the stand-in refuses this: {error!r}"}
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/plain" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        try:
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the test has killed the client

    do_GET = do_CONNECT = do_POST

    def log_message(self, *args):
        pass
