"""How `tur-mcp` starts and ends."""

import json
import signal
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}


def send(server, method, params, **more):
    server.stdin.write(
        json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode() + b"\n"
    )
    server.stdin.flush()


@pytest.fixture
def server(project):
    with project.start("tur-mcp", "--agent-id", "dana") as process:
        try:
            send(process, "initialize", HELLO, id=1)
            assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "turgit"
            send(process, "notifications/initialized", {})
            yield process
        finally:
            process.kill()


def test_without_the_extra_it_says_what_to_install(project):
    # -S leaves every installed package off the path.
    program = "from turgit.mcp.entry import main; main()"
    done = project.run(sys.executable, "-S", "-c", program, env={"PYTHONPATH": str(ROOT)}, code=1)
    assert done.stdout == "" and "[mcp]" in done.stderr


def test_with_an_sdk_that_is_too_old_it_says_what_to_install(project):
    project.write({"old/mcp/__init__.py": ""})
    done = project.run("tur-mcp", env={"PYTHONPATH": str(project.path / "old")}, code=1)
    assert done.stdout == "" and "mcp>=2" in done.stderr


def test_bad_flags_are_refused_before_it_serves(project):
    assert "no folder" in project.run("tur-mcp", "-C", "nowhere", code=1).stderr
    assert "--tools" in project.run("tur-mcp", "--tools", "some", code=2).stderr


def test_it_survives_garbage_and_ends_with_its_stdin_though_a_call_waits(server):
    server.stdin.write(b"\xff not json\n")
    send(server, "tools/call", {"name": "read_messages", "arguments": {"wait": 3600}}, id=2)
    send(server, "tools/call", {"name": "wake"}, id=3)
    reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 3)
    assert reply["result"]["structuredContent"]["agent_id"] == "dana"
    errors = server.communicate(timeout=60)[1]
    assert (server.returncode, errors) == (0, b"")


def test_it_ends_quietly_when_its_client_stops_reading(server):
    server.stdout.close()
    send(server, "tools/list", {}, id=2)
    server.stdin.close()
    server.wait(60)
    assert server.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_it_quietly(server):
    server.send_signal(signal.SIGINT)
    server.wait(20)
    assert server.stderr.read() == b""
