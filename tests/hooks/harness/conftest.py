import io
import json
import subprocess
import sys

import pytest

from tests.hooks.harness.stand_in import (
    EVENTS,
    FILES,
    HIS,
    STAND_IN,
    Harness,
    edit_call,
    payload,
)
from turgit.cli import root
from turgit.hooks import run as hooks
from turgit.runtime.workspace import Workspace
from turgit.setup import harness


@pytest.fixture
def tur(project, monkeypatch, capsys):
    """The command line in this process, for arranging and looking."""

    def run(*args, agent="bob"):
        with monkeypatch.context() as inside:
            inside.chdir(project.path)
            assert root.run("tur", [*args, "--json", "--agent-id", agent]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def repo(project, tur):
    tur("init", "--no-hooks")
    tur("task", "claim", "HIS", "-t", "Bob's work", "--target", HIS, "--target", "docs/")
    for name in FILES:
        harness.run(Workspace(project.path), name, status_line=name == "claude")
    return project


@pytest.fixture
def start(repo, tmp_path):
    processes = []

    def start(name):
        script = tmp_path / name
        if not script.exists():
            script.write_text(STAND_IN)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([sys.executable, "-S", script], **pipes))
        return Harness(name, repo, processes[-1])

    # Bob is to be someone elsewhere, or a fresh harness would take his place in this worktree.
    (repo.path / ".git/tur/contexts.json").unlink()
    yield start
    for process in processes:
        process.communicate(timeout=300)


@pytest.fixture
def fire(repo, monkeypatch, capsys):
    """A hook in this process, as Alice. It gives what went to stdout."""
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("TUR_AGENT_ID", "alice")

    def fire(name, hook, sent):
        data = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert hooks.main([name, hook]) == 0
        out, err = capsys.readouterr()
        assert "bug" not in err, err
        return out if hook == "status" else json.loads(out or "null")

    return fire


@pytest.fixture
def edit(repo, fire):
    def edit(path, name="claude", cwd=repo.path):
        return fire(name, "edit", payload(name, EVENTS[name]["edit"], cwd, **edit_call(name, cwd, path)[1]))

    return edit
