"""Who a server's calls come from, when nobody says."""

import contextlib
import json
import os
import sys

import pytest

from tests.mcp.client import connect

pytestmark = pytest.mark.slow

# Starts the server on its own stdio, as a harness does, and runs the shell commands that come down a pipe.
STAND_IN = """
import json, os, subprocess, sys, threading
def shell():
    with open(sys.argv[1]) as requests, open(sys.argv[2], "w") as replies:
        for line in requests:
            command, markers = json.loads(line)
            env = os.environ | {name: value.replace("$PID", str(os.getpid())) for name, value in markers.items()}
            done = subprocess.run(command, shell=True, env=env, input="", capture_output=True, text=True)
            print(json.dumps([done.returncode, done.stdout + done.stderr]), file=replies, flush=True)
threading.Thread(target=shell, daemon=True).start()
subprocess.run("tur-mcp; exit", shell=True)
"""
# The name of each one's client, and what it sets in its shell. Its server gets none of that.
HARNESSES = {
    "claude": ("claude-code", {"CLAUDE_PID": "$PID", "CLAUDE_CODE_SESSION_ID": "after-clear"}),
    "codex": ("codex-mcp-client", {"CODEX_THREAD_ID": "thread-1"}),
}


@contextlib.contextmanager
def harness(name, project, folder, revision):
    client, markers = HARNESSES[name]
    (folder / name).write_text(STAND_IN)
    pipes = [folder / "requests", folder / "replies"]
    for pipe in pipes:
        os.mkfifo(pipe)
    server = connect(sys.executable, folder / name, *pipes, cwd=project.path, name=client, revision=revision)
    with server as call, open(pipes[0], "w") as requests, open(pipes[1]) as replies:

        def shell(command):
            print(json.dumps([command, markers]), file=requests, flush=True)
            code, output = json.loads(replies.readline())
            assert code == 0, output
            return output

        yield call, shell


def test_two_clients_are_two_agents_and_a_third_carries_on_for_one_that_ended(project):
    with connect("tur-mcp", cwd=project.path) as first:
        with connect("tur-mcp", "-C", project.path, cwd=project.path.parent) as second:
            gone = second("claim_task", task_id="A", title="Mine")["manifestation"]["agent_id"]
            assert first("wake")["agent_id"] != gone
            first.refused("TaskClaimedError", "claim_task", task_id="A")
            assert second("wake")["agent_id"] == gone
        with connect("tur-mcp", cwd=project.path) as third:
            assert third("wake")["agent_id"] == gone


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in needs named pipes")
@pytest.mark.parametrize(("name", "revision"), [("claude", "2026-07-28"), ("codex", "2025-11-25")])
def test_one_harness_s_server_shell_and_git_hooks_are_one_agent(project, tmp_path, name, revision):
    project.tur("init")
    # With another agent at work here, nobody is found just by being the only one.
    project.tur("task", "claim", "OTHER", "-t", "His", agent="bob")
    project.tur("task", "claim", "THIRD", "-t", "Hers", agent="carol")
    with harness(name, project, tmp_path, revision) as (call, shell):
        agent = call("claim_task", task_id="A", title="Mine", target_files=["src/"])["manifestation"][
            "agent_id"
        ]
        assert agent.startswith(f"{name}-")
        assert json.loads(shell("tur agent whoami --json"))["agent_id"] == agent
        shell("echo changed >src/a.py && git commit -qam Change")
        assert f"Tur-Agent: {agent}" in project.git("log", "-1").stdout

        assert call.at(project.worktree("A"))("wake")["agent_id"] == agent
        assert call.at(project.worktree("subagent"))("wake")["agent_id"] != agent
