"""`-v` and TUR_DEBUG=1 log on stderr, with secrets masked. Each runs in a process of its own."""

import json
import os

import pytest

from tests.ui.running import Panel

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
SWITCHES = pytest.mark.parametrize("is_on", [True, False], ids=["on", "off"])


def variables(is_on):
    return {"PATH": os.environ["PATH"], "TUR_DEBUG": "1" if is_on else "0"}


def assert_logged(stderr, is_on, expected):
    logged = "\n".join(line for line in stderr.splitlines() if line.startswith("debug: "))
    if is_on:
        assert expected in logged and "[REDACTED]" in logged and SECRET not in logged
    else:
        assert logged == ""


@pytest.mark.parametrize("program, command", [("tur", "board read"), ("tur-adm", "session end")])
@pytest.mark.parametrize("flags, variable", [(["-v"], False), ([], True), ([], False)])
def test_a_command_logs_only_when_asked(project, program, command, flags, variable):
    done = project.run(program, *flags, *command.split(), SECRET, env=variables(variable), code=1)
    assert done.stdout == ""
    assert_logged(done.stderr, bool(flags) or variable, f"running {program} {command}")


def test_stdout_stays_the_same(project):
    project.tur("task", "create", "A", "-t", "Work")
    quiet = project.tur("task", "list", "--json")
    verbose = project.tur("-v", "task", "list", "--json", env=variables(False))
    assert verbose.stdout == quiet.stdout and quiet.stderr == ""
    assert all(line.startswith("debug: ") for line in verbose.stderr.splitlines()) and verbose.stderr


@pytest.mark.slow
@SWITCHES
def test_the_mcp_server_keeps_its_log_out_of_the_protocol(project, is_on):
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "tests", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "read_board", "arguments": {"key": SECRET}}},
    ]
    with project.start("tur-mcp", agent="alice", env=variables(is_on)) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message:
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        stdout, stderr = server.communicate(timeout=60)
    assert stdout == b""
    assert_logged(stderr.decode(), is_on, "calling read_board")


@pytest.mark.slow
@SWITCHES
def test_the_panel_logs_requests_but_not_its_token(project, is_on):
    with Panel(project, env=variables(is_on)) as panel:
        assert panel.request("GET", f"/?token={panel.token}").status == 200
        assert panel.request("GET", f"/api/agents/{SECRET}/state").status == 404
        code, stdout, stderr = panel.interrupt()
    assert (code, stdout) == (0, "") and panel.token not in stderr
    assert_logged(stderr, is_on, "GET /: 200")


def test_a_baseline_does_not_inherit_the_logging(project):
    project.tur(
        "task", "claim", "A", "-t", "First", "--baseline", 'test -z "$(tur task list 2>&1 >/dev/null)"'
    )
    project.tur("-v", "task", "verify", env={"PATH": os.environ["PATH"], "TUR_DEBUG": "1"})
