import json
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

from tests.real import programs
from tests.real.session import Session
from tests.support import Project

HIS, MINE = "src/his.py", "src/mine.py"


class Team(Project):
    """A project in which Bob, who works in a plain shell, holds a file."""

    def __init__(self, project, home):
        super().__init__(project.path)
        self.home, self.sessions = home, []
        self.tur("init", agent="bob")
        self.tur("task", "claim", "HIS", "-t", "Bob's work", "--target", HIS, agent="bob")

    def set_up(self, name, where=None, **options):
        """Run `tur setup`, commit its files, and follow its advice."""
        if not programs.ALL[name].path.exists():
            pytest.skip(f"{name} is not installed; run: python -m tests.real")
        where = where or self
        printed = where.tur("setup", name, **options).stdout
        if advice := re.search(r"\[sandbox_workspace_write]\n.*\n", printed):
            Project(self.home).write({".codex/config.toml": advice[0]})
        where.git("add", ".")
        where.git("commit", "-q", "--allow-empty", "--no-verify", "-m", "Set up turgit")

    def begin(self, name, where=None, **options):
        """Start a harness, and wait for its first request."""
        folders = [
            os.path.dirname(each) for each in (sys.executable, shutil.which("git"), shutil.which("node"))
        ]
        path = os.pathsep.join([*folders, "/usr/bin", "/bin"])
        session = Session(programs.ALL[name], (where or self).path, self.home, **{"path": path} | options)
        self.sessions.append(session)
        assert session.listen(), session.output()
        return session

    def session_of(self, agent_id):
        """The harness's own id for the agent's latest session, with which to resume it."""
        rows = json.loads((self.path / ".git/tur/contexts.json").read_text())["rows"]
        return next(row["session"] for row in rows if row["agent"] == agent_id and row["session"])

    def trailers(self, revision="HEAD"):
        return self.git("log", "-1", "--format=%(trailers:only)", revision).stdout.strip().splitlines()

    def tell(self, agent_id, words):
        return self.json("message", "send", agent_id, words, agent="bob")["id"]


@pytest.fixture
def team(project):
    # The harnesses call their makers' servers unless they can't.
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("a harness runs only where there is no network but loopback; run: python -m tests.real")
    team = Team(project, Path(os.environ["HOME"]))
    yield team
    for session in team.sessions:
        session.close()


@pytest.fixture(params=programs.ALL)
def name(request, team):
    """Each harness in turn, set up."""
    team.set_up(request.param)
    return request.param
