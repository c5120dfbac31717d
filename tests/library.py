"""Drives the library in-process on a real repository, with a clock that the test moves."""

import ctypes
import json
import os
import subprocess
import sys
import time

import pytest

from turgit.exchange import importer, jsonl
from turgit.git import Repo
from turgit.runtime.workspace import Workspace
from turgit.store.local import Local
from turgit.tasks import edit, queries
from turgit.tasks.claims import claims

REF = "refs/tur/state"

EXAMPLE = {
    "$schema": "https://tur.dev/schemas/task.v1.json",
    "task_id": "AUTH-12",
    "title": "Rotate refresh tokens",
    "status": "in_progress",
    "depends_on": [],
    "objective": "A stolen token works once at most.",
    "manifestation": {"agent_id": "alice", "claimed_at": "2026-12-01T09:00:00Z", "lease_ttl_minutes": 30},
    "work_items": [{"title": "Add the reuse check", "done": True}],
    "target_files": ["src/auth/"],
    "verification_baseline": {
        "command": "pytest tests/auth",
        "expected_result": "12 passed",
        "last_run_exit_code": 0,
    },
    "context_breadcrumbs": ["The clock fixture hides the expiry bug."],
}


def ids(tasks):
    return [task["task_id"] for task in tasks]


def lines(*docs):
    return "".join(json.dumps(doc) + "\n" for doc in docs)


class Agent:
    """Calling it runs an operation as this agent. `warnings` are those of its last call."""

    def __init__(self, team, name, path):
        self.team = team
        self.ws = Workspace(path, name, clock=lambda: team.now)
        self.warnings = self.ws.warnings

    def __call__(self, operation, *args, **kwargs):
        self.team.now += 0.01
        self.warnings.clear()
        return self.ws.run(operation, *args, **kwargs)

    def create(self, task_id, title="A task", **fields):
        return self(edit.create, task_id=task_id, title=title, **fields)

    def claim(self, task_id=None, ttl=None, **fields):
        return self(claims.claim, task_id=task_id, ttl_minutes=ttl, **fields)

    def start(self, task_id, title="A task", **fields):
        """Create a task by claiming it."""
        return self.claim(task_id, title=title, **fields)

    def update(self, task_id=None, **fields):
        return self(edit.update, task_id=task_id, **fields)

    def show(self, task_id=None):
        return self(queries.show, task_id=task_id)

    def load(self, source, dry_run=False):
        return self(importer.store, jsonl.read(source, "input"), dry_run)

    def warned(self, *words):
        return any(all(word in warning for word in words) for warning in self.warnings)


class Team:
    """Alice and Bob in one repository."""

    def __init__(self, project):
        self.project = project
        self.now = float(int(time.time()))
        self.alice = self.agent("alice")
        self.bob = self.agent("bob")
        self.local = project.path / ".git" / "tur"

    def agent(self, name, cwd="."):
        return Agent(self, name, self.project.path / cwd)

    def wait(self, minutes):
        self.now += minutes * 60

    def status(self, task_id):
        return self.alice.show(task_id)["status"]

    def refused(self, error_type, call, *args, **kwargs):
        """The call must raise this error, with a hint, and leave the state alone."""
        before = self.project.tip()
        with pytest.raises(error_type) as caught:
            call(*args, **kwargs)
        assert caught.value.message and caught.value.hint
        assert self.project.tip() == before
        return caught.value

    def out(self, *args, **options):
        return self.project.git(*args, **options).stdout.strip()

    def plant(self, path, content):
        """Commit a file to the state with git's plumbing, behind turgit's back. None removes it."""
        env = {"GIT_INDEX_FILE": str(self.project.path.parent / "planted-index")}
        self.out("read-tree", REF, env=env)
        if content is None:
            self.out("update-index", "--force-remove", path, env=env)
        else:
            blob = self.out("hash-object", "-w", "--stdin", stdin=content)
            self.out("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", env=env)
        commit = self.out("commit-tree", "-p", REF, "-m", "by hand", self.out("write-tree", env=env))
        self.out("update-ref", REF, commit)
        return commit

    def loose(self, revision):
        oid = self.out("rev-parse", revision)
        return self.project.path / ".git" / "objects" / oid[:2] / oid[2:]


@pytest.fixture
def team(project):
    return Team(project)


def assert_sound(project):
    # A packer may still be at work, and fsck reports a loose object that was pruned after it listed it.
    with Local(Repo(project.path).local_dir).lock("packing", patience=120):
        checked = project.git("fsck", "--strict", "--no-dangling", "--no-progress")
    assert [line for line in (checked.stdout + checked.stderr).splitlines() if "notice:" not in line] == []


def _obey_permissions():
    """Root ignores file modes, unless the programs that it starts lack the capability for that."""
    capbset_drop, dac_override = 24, 1
    if sys.platform == "linux" and os.geteuid() == 0:
        ctypes.CDLL(None).prctl(capbset_drop, dac_override, 0, 0, 0)


def read_only(folder):
    """Take the write bits off a folder, and return the options that start a process which obeys them."""
    if sys.platform == "win32":
        pytest.skip("folders have no write bit on Windows")
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    options = {"preexec_fn": _obey_permissions}
    if subprocess.run(["touch", folder / "probe"], capture_output=True, **options).returncode == 0:
        pytest.skip("this user can't give up its right to write to read-only folders")
    return options
