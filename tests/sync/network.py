"""Clones of one bare remote, driven in-process, each with an agent and a clock of its own."""

import json
import sys
import time

import psutil
import pytest

from tests.library import REF, Agent, Team
from tests.support import Project
from turgit.model import KINDS
from turgit.setup import init
from turgit.store import settings
from turgit.supervise import verify
from turgit.sync import sync_and_join, sync_status
from turgit.team import conflicts, messages

needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for ssh is a shell script")


class Clone(Agent):
    """It is its own `team`: its time is the network's, plus its skew."""

    def __init__(self, network, name, project, skew=0):
        self.network, self.name, self.project, self.skew = network, name, project, skew
        super().__init__(self, name, project.path)

    @property
    def now(self):
        return self.network.now + self.skew

    @now.setter
    def now(self, value):
        self.network.now = value - self.skew

    def init(self, remote=None, remote_ref=None):
        return init.init(self.ws, False, remote, remote_ref)

    def sync(self, remote=None, remote_ref=None):
        self.now += 0.01
        self.warnings.clear()
        return sync_and_join.sync(self.ws.store, remote, remote_ref)

    def set(self, key, value):
        return self(settings.change, key, str(value))

    def point_at(self, url):
        self.project.git("remote", "set-url", "origin", url)

    def go_offline(self):
        self.point_at(self.network.path / "nowhere")

    def go_online(self):
        self.point_at(self.network.remote.path)

    def tip(self):
        return self.ws.store.tip()

    def standing(self):
        return self(sync_status.status)

    def conflicts(self):
        return self(conflicts.list_conflicts)

    def mail(self):
        return " ".join(message["content"] for message in self(messages.read))

    def all(self, kind):
        return self.ws.store.read(lambda view: view.find(KINDS[kind]))

    def holder(self, task_id):
        return (self.show(task_id)["manifestation"] or {}).get("agent_id")

    def assert_sound(self):
        assert self.ws.run(verify.verify, strict=True)["problems"] == []


class Network:
    def __init__(self, path, *init_flags):
        self.path = path
        self.now = float(int(time.time()))
        self.remote = Project.create(path / "remote.git", "--bare", "--template=", *init_flags, commit=False)
        self._init_flags = init_flags

    def clone(self, name, skew=0):
        """Without code or state, which is quick to make."""
        project = Project.create(self.path / name, "--template=", *self._init_flags, commit=False)
        project.git("remote", "add", "origin", self.remote.path)
        return Clone(self, name, project, skew)

    def wait(self, minutes):
        self.now += minutes * 60

    def converge(self, *clones):
        """Sync in this order until all are equal and sound. The conflicts that this found."""
        found = []
        for clone in clones:
            clone.go_online()
            found += clone.sync()["conflicts"]
        for clone in clones[:-1]:
            assert clone.sync()["conflicts"] == []
        assert {clone.tip() for clone in clones} == {self.remote.tip()}
        clones[-1].assert_sound()
        return found

    def hook(self, name, script):
        """Give the remote a hook, or with None take it away."""
        path = self.remote.path / "hooks" / name
        if script is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"#!/bin/sh\n{script}\n", newline="\n")
            path.chmod(0o755)

    def plant(self, path, content):
        """Change the remote's state behind turgit's back."""
        scratch = Project(self.path / "planter")
        self.remote.git("init", "-q", scratch.path)
        scratch.git("fetch", "-q", self.remote.path, f"+{REF}:{REF}")
        Team(scratch).plant(path, json.dumps(content) if isinstance(content, dict) else content)
        scratch.git("push", "-q", self.remote.path, REF)


@pytest.fixture
def network(tmp_path):
    return Network(tmp_path)


@pytest.fixture
def pair(network):
    """Alice and Bob, who share a pending task T. Nothing syncs by itself but claims."""
    alice, bob = network.clone("alice"), network.clone("bob")
    alice.set("sync.auto", False)
    alice.create("T", work_items=["first", "second"], labels=["old"])
    alice.sync()
    bob.init()
    return alice, bob


def through_ssh(clone, script):
    """git runs this in place of ssh, with the command for the far side as $2. No socket is opened."""
    clone.project.git("config", "ssh.variant", "simple")
    clone.project.git("config", "core.sshCommand", f"f() {{ {script}; }}; f")
    clone.point_at(f"localhost:{clone.network.remote.path}")


def eventually(condition):
    """Wait for a detached process. The bound only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def is_syncing(project):
    """Whether a background sync runs in the clone."""
    return any(
        "turgit.runtime.background_sync" in (each.info["cmdline"] or ())
        and each.info["cwd"] == str(project.path)
        for each in psutil.process_iter(["cmdline", "cwd"])
    )
