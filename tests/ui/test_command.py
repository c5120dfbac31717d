"""`tur ui`: how it starts, fails and ends, and the monitors that it evaluates."""

import json
import re
import sys
import time

import psutil
import pytest

from tests.ui.running import Panel
from turgit.team import monitors

pytestmark = pytest.mark.slow

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and sh")


@posix
def test_it_prints_its_url_listens_on_loopback_and_ends_quietly(project, panel):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{40,}\n", panel.first_line)
    assert panel.ok("GET", "/api/tasks") == []
    sockets = psutil.Process(panel.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    busy = project.refused("ValidationError", "ui", "--no-open", "--port", panel.port)
    assert f"port {panel.port}: address already in use" in busy["message"] and "--port" in busy["hint"]
    assert panel.interrupt() == (0, "", "The panel is running. Ctrl-C stops it.\n")
    assert project.tip() is None

    with Panel(project, "--json", "--port", panel.port) as again:
        assert json.loads(again.first_line) == {"url": f"{panel.origin}/?token={again.token}"}
        again.refused(401, "AccessError", "GET", "/api/tasks", Authorization=f"Bearer {panel.token}")
        assert again.interrupt() == (0, "", "")


def test_without_the_extra_it_says_what_to_install(project):
    without = "import sys; sys.modules['uvicorn'] = None; from turgit.cli.entry import main; main()"
    done = project.run(sys.executable, "-c", without, "ui", code=1)
    assert done.stdout == "" and "uvicorn" in done.stderr and 'pip install ".[ui]"' in done.stderr


def test_outside_a_repository_it_does_not_start(project):
    project.refused("NotARepositoryError", "ui", "--no-open", cwd="..")


@posix
def test_it_evaluates_monitors_holds_no_lock_and_takes_their_commands_with_it(project, team):
    project.write({"build.log": "Build finished\n"})
    team.alice(monitors.add, name="build", file="build.log", match="finished")
    with Panel(project) as panel:
        (message,) = project.json("message", "read", "--wait", 60, agent="alice")
        assert (message["sender"], message["content"]) == ("panel", "Monitor build matched: Build finished")

        team.alice(monitors.add, name="slow", shell="echo $$ > pid.new; mv pid.new pid; exec sleep 600")
        for _ in range(1200):
            if (project.path / "pid").exists():
                break
            time.sleep(0.05)
        command = psutil.Process(int((project.path / "pid").read_text()))
        team.alice.ws.store.patience = 0.1
        team.alice.create("T-1")
        assert [task["task_id"] for task in panel.ok("GET", "/api/tasks")] == ["T-1"]
        assert panel.interrupt()[0] == 0
        assert not command.is_running()
