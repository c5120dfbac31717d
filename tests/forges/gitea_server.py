"""A real Gitea on loopback, and what its users do there."""

import base64
import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from tests.sync.network import eventually

PASSWORD = "a-long-password-1"
SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = true
[api]
MAX_RESPONSE_ITEMS = 3
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""
EVENTS = {"approve": "APPROVED", "request_changes": "REQUEST_CHANGES", "comment": "COMMENT"}


class Server:
    """`owner` administers it. `agent` and `reviewer` may write to each repository, and `outsider` may only read."""

    def __init__(self, url):
        self.url = url
        self.tokens = {}
        self.repositories = 0

    def call(self, user, method, path, body=None):
        login = base64.b64encode(f"{user}:{self.tokens.get(user, PASSWORD)}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=120
            ) as reply:
                return json.loads(reply.read() or b"null")
        except urllib.error.HTTPError as error:
            raise Refused(f"{method} {path}: {error.code} {error.read()}") from None

    def is_up(self):
        with contextlib.suppress(OSError):
            return self.call("owner", "GET", "/version")


class Refused(Exception):
    pass


@contextlib.contextmanager
def running():
    """Gitea refuses to run as root, so root starts it as `nobody`."""
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        user = "nobody" if os.geteuid() == 0 else getpass.getuser()
        Path(folder, "app.ini").write_text(SETTINGS.format(user=user, folder=folder, port=port))
        options = {"cwd": folder, "env": {"HOME": folder, "USER": user, "PATH": os.defpath}}
        if os.geteuid() == 0:
            options |= {"user": user, "group": 65534, "extra_groups": []}
            for path in (folder, f"{folder}/app.ini"):
                shutil.chown(path, user)
        gitea = [os.path.realpath(shutil.which("gitea")), "-c", f"{folder}/app.ini"]
        admin = (
            f"admin user create --admin --username owner --password {PASSWORD} --email owner@example.invalid"
        )
        for command in ("migrate", f"{admin} --must-change-password=false"):
            done = subprocess.run([*gitea, *command.split()], capture_output=True, **options)
            assert done.returncode == 0, done
        process = subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **options)
        try:
            server = Server(f"http://127.0.0.1:{port}")
            eventually(server.is_up)
            for name in ("owner", "agent", "reviewer", "outsider"):
                if name != "owner":
                    account = {"username": name, "password": PASSWORD, "email": f"{name}@example.invalid"}
                    server.call("owner", "POST", "/admin/users", account | {"must_change_password": False})
                token = server.call(
                    name, "POST", f"/users/{name}/tokens", {"name": "tests", "scopes": ["all"]}
                )
                server.tokens[name] = token["sha1"]
            yield server
        finally:
            process.kill()
            process.wait()


class GiteaHost:
    """One repository. `GitHubHost` has the same methods."""

    def __init__(self, server, organisation=None):
        self.server = server
        server.repositories += 1
        name = f"project{server.repositories}"
        self.repository = f"{organisation or 'owner'}/{name}"
        place = f"/orgs/{organisation}/repos" if organisation else "/user/repos"
        server.call("owner", "POST", place, {"name": name, "default_branch": "main"})
        for user, permission in (("agent", "write"), ("reviewer", "write"), ("outsider", "read")):
            self.call("owner", "PUT", f"collaborators/{user}", {"permission": permission})
        self.token = server.tokens["agent"]
        self.url = f"{server.url}/{self.repository}.git"
        self.variables = {"GITEA_TOKEN": self.token}
        credentials = Path.home() / ".git-credentials"
        credentials.write_text(server.url.replace("://", f"://agent:{self.token}@") + "\n")
        subprocess.run(["git", "config", "--global", "credential.helper", "store"], check=True)

    def call(self, user, method, path, body=None):
        return self.server.call(user, method, f"/repos/{self.repository}/{path}", body)

    def protect(self):
        rules = {"required_approvals": 1, "enable_status_check": True, "status_check_contexts": ["ci"]}
        self.call("owner", "POST", "branch_protections", {"rule_name": "main", "enable_push": False, **rules})

    def _page_of_pulls(self, page):
        """Gitea now and then answers 404 here, while a pull request or its branch is changing."""
        path = f"pulls?state=all&sort=oldest&page={page}&limit=3"
        for _ in range(10):
            with contextlib.suppress(Refused):
                return self.call("owner", "GET", path)
            time.sleep(0.5)
        return self.call("owner", "GET", path)

    def pulls(self):
        found = []
        for page in range(1, 100):
            listed = self._page_of_pulls(page)
            found += listed
            if len(listed) < 3:
                break
        return [
            {
                **{key: each[key] for key in ("number", "title", "body", "draft")},
                "state": "merged" if each["merged"] else each["state"],
                "branch": each["head"]["label"],
                "head": each["head"]["sha"],
                "base": each["base"]["ref"],
            }
            for each in sorted(found, key=lambda each: each["number"])
        ]

    def report_ci(self, commit, state, text=""):
        self.call(
            "owner", "POST", f"statuses/{commit}", {"state": state, "context": "ci", "description": text}
        )

    def review(self, number, verdict, body="", user="reviewer", line=None):
        comments = [{"path": line[0], "new_position": line[1], "body": line[2]}] if line else []
        self.call(
            user,
            "POST",
            f"pulls/{number}/reviews",
            {"event": EVENTS[verdict], "body": body, "comments": comments},
        )

    def comment(self, number, body, user="reviewer"):
        self.call(user, "POST", f"issues/{number}/comments", {"body": body})

    def edit(self, number, body):
        self.call("owner", "PATCH", f"pulls/{number}", {"body": body})

    def close(self, number):
        self.call("owner", "PATCH", f"pulls/{number}", {"state": "closed"})

    def reopen(self, number):
        self.call("owner", "PATCH", f"pulls/{number}", {"state": "open"})

    def will_merge(self, number):
        events = self.call("owner", "GET", f"issues/{number}/timeline?limit=100")
        kinds = [each["type"] for each in events if "scheduled_merge" in each["type"]]
        return kinds[-1:] == ["pull_scheduled_merge"]

    def try_merge(self, number, method="squash", delete_branch=False):
        """Return whether it was merged. Gitea refuses while a rule is unmet, or while it looks for conflicts."""
        with contextlib.suppress(Refused):
            self.call(
                "reviewer",
                "POST",
                f"pulls/{number}/merge",
                {"Do": method, "delete_branch_after_merge": delete_branch},
            )
            return True
        return False

    def add_issue(self, title, body="", label="agent", user="reviewer", blocked_by=None):
        number = self.call(user, "POST", "issues", {"title": title, "body": body})["number"]
        known = [each for each in self.call("owner", "GET", "labels") if each["name"] == label]
        found = (
            known[0] if known else self.call("owner", "POST", "labels", {"name": label, "color": "#00aa00"})
        )
        self.call("owner", "POST", f"issues/{number}/labels", {"labels": [found["id"]]})
        if blocked_by:
            owner, name = self.repository.split("/")
            self.call(
                "owner",
                "POST",
                f"issues/{number}/dependencies",
                {"index": blocked_by, "owner": owner, "repo": name},
            )
        return number

    def is_issue_open(self, number):
        return self.call("owner", "GET", f"issues/{number}")["state"] == "open"
