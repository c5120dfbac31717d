"""`TUR_DEBUG=1` shows each gate's verdict. Every hook here is a real process."""

import json
import re

import pytest

from tests.hook_support import add_remote

DEBUG = {"TUR_DEBUG": "1"}


@pytest.fixture
def repo(project):
    project.tur("init")
    project.tur("task", "claim", "HIS", "-t", "Bob's work", "--target", "src/b.py", agent="bob")
    return project


def run_hook(repo, hook, env, tool, **arguments):
    sent = json.dumps({"session_id": "s", "tool_name": tool, "tool_input": arguments})
    return repo.run("git-tur", "hook", "run", "claude", hook, stdin=sent, agent="alice", env=env)


def logged(done):
    return "\n".join(line for line in done.stderr.splitlines() if line.startswith("debug: "))


@pytest.mark.slow
def test_the_git_gates_log_their_verdicts(repo):
    add_remote(repo)
    repo.write({"src/a.py": "a = 2\n"})
    assert "pre-commit: passed" in logged(repo.git("commit", "-am", "Free", agent="alice", env=DEBUG))
    assert "pre-push: passed" in logged(repo.git("push", "origin", "main", agent="alice", env=DEBUG))

    repo.write({"src/b.py": "b = 2\n"})
    refused = repo.git("commit", "-am", "His", agent="alice", env=DEBUG, code=1)
    assert "pre-commit: refused: src/b.py is claimed by bob" in logged(refused)
    assert not logged(repo.git("commit", "-am", "His", agent="alice", code=1))
    repo.git("commit", "--no-verify", "-am", "His", agent="alice")
    refused = repo.git("push", "origin", "main", agent="alice", env=DEBUG, code=1)
    assert "pre-push: refused" in logged(refused)


def test_the_harness_gates_log_their_verdicts_and_leave_the_answer_alone(repo):
    assert "edit: passed" in logged(run_hook(repo, "edit", DEBUG, "Edit", file_path="src/a.py"))
    assert "shell: passed" in logged(run_hook(repo, "shell", DEBUG, "Bash", command="make"))
    refused = run_hook(repo, "edit", DEBUG, "Edit", file_path="src/b.py")
    assert "edit: refused: src/b.py is claimed by bob" in logged(refused)
    assert json.loads(refused.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.slow
def test_with_logging_off_no_hook_imports_it(repo, without_coverage):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    repo.write({"src/a.py": "a = 2\n"})
    for done in (
        run_hook(repo, "edit", env, "Edit", file_path="src/a.py"),
        run_hook(repo, "deliver", env, "Edit", file_path="src/a.py"),
        run_hook(repo, "deliver", env, "Read", file_path="src/a.py"),
        run_hook(repo, "shell", env, "Bash", command="make"),
        repo.git("commit", "-am", "Free", agent="alice", env=env),
    ):
        modules = re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr)
        assert "turgit.hooks.run" in modules and "logging" not in modules
