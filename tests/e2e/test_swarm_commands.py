"""The swarm's commands as they are typed. Their rules are tested in-process."""

import json

import pytest

from tests.library import EXAMPLE, Team
from turgit.session import wake
from turgit.tasks import board
from turgit.tasks.handover import handover
from turgit.team import coordinator, messages, monitors, sessions


@pytest.fixture(autouse=True)
def as_alice(isolated, monkeypatch):
    monkeypatch.setenv("TUR_AGENT_ID", "alice")


def test_messages(project):
    for args, recipient, content in [
        (["bob"], "*", "bob"),
        (["bob", "-", "-t", "warn"], "bob", "\x1b[2J from stdin"),
        (["--to", "bob", "--content", "- first"], "bob", "- first"),
    ]:
        sent = project.json("message", "send", *args, stdin="\x1b[2J from stdin\n")
        assert (sent["recipient"], sent["content"]) == (recipient, content)
    project.refused("UsageError", "message", "send", "bob", "not", "quoted")
    project.refused("ValidationError", "message", "send", "", "a recipient from an unset variable")
    project.refused("UsageError", "message", "ack")
    found = project.json("message", "read", "--wait", "60", agent="bob")
    assert {"id", "timestamp", "sender", "recipient", "type", "content", "vector_clock"} <= found[0].keys()
    assert "\\x1b[2J" in project.tur("message", "read", agent="bob").stdout
    assert project.tur("message", "ack", "--all", agent="bob").stdout == "Acknowledged 3 messages.\n"
    assert project.run("tur-adm", "message", "inspect").stdout.count("read by bob") == 3


def test_the_board(project):
    project.write({"task.json": json.dumps(EXAMPLE).encode("utf-16")})
    project.tur("board", "write", "task", "task.json")
    assert (
        json.loads(project.tur("board", "read", "task:AUTH-12", "--raw").stdout)["title"] == EXAMPLE["title"]
    )
    assert (
        "priority"
        in project.refused("ValidationError", "board", "write", "task", '{"priority": 7}')["message"]
    )
    project.tur("board", "write", "doc", "README.md")
    assert project.tur("board", "read", "doc", "--raw").stdout == "README.md\n"
    racers = [
        project.start("tur", "board", "write", "doc", name, "--if-version", "1", "-j", agent=name)
        for name in "ab"
    ]
    answers = sorted(
        (json.loads(b"".join(each.communicate())) for each in racers), key=lambda each: "status" in each
    )
    assert (answers[0]["version"], answers[1]["error_type"]) == (2, "VersionConflictError")
    assert project.tur("board", "list").stdout.split()[4:] == ["doc", "2", *[answers[0]["value"]] * 2]
    project.refused("UsageError", "board", "clear")
    assert project.tur("board", "clear", "--all").stdout == "Cleared 1 key.\n"


def test_items_plans_and_the_graph(project):
    Team(project).alice.start("T")
    assert "[ ] 2. two" in project.tur("item", "set", '["one", "two"]').stdout
    assert project.json("item", "replace", "2", "deux", "--task", "T")["work_items"][1]["title"] == "deux"
    project.refused("ValidationError", "item", "update", "[{")
    project.tur("plan", "write", "-", stdin="# Plan\r\n- first\r\n")
    assert project.tur("plan", "mode", "execute").stdout == "execute\n"
    assert project.tur("plan", "show").stdout == "Mode: execute\n# Plan\n- first\n"
    assert project.json("plan", "classify", "Fix a typo")["complexity"] == "trivial"
    assert project.tur("task", "graph").stdout == "T A task (in_progress)\n"
    assert project.tur("task", "graph", "--format", "mermaid").stdout.startswith("flowchart LR\n")


def test_monitors_agents_and_administration(project):
    project.tur("monitor", "add", "m", "--file", "README.md", "--match", "h.llo")
    assert "README.md matches /h.llo/" in project.tur("monitor", "list").stdout
    assert project.tur("monitor", "wait", "m").stdout == "m matched: hello\n"
    project.refused("KeyNotFoundError", "monitor", "check", "other")
    assert project.tur("agent", "coordinate").stdout == "alice coordinates.\n"
    assert project.tur("agent", "context", "80%").stdout == "yellow\n"
    project.refused("ValidationError", "agent", "context", "full")
    assert "alice" in project.tur("agent", "list", "--active-only").stdout
    session_id = Team(project).bob.ws.run(wake.run)["session_id"]
    assert session_id in project.run("tur-adm", "session", "end", "bob").stdout
    assert project.run("tur-adm", "session", "list").stdout.split()[4:7] == [session_id, "bob", "ended"]
    project.tur("config", "write", "janitor.retention", "0s")
    assert project.run("tur-adm", "clean", "--dry-run").stdout == "Would retire 1 agent, 1 session.\n"


def test_wake_and_status_show_it_all_within_the_budget(project):
    team = Team(project)
    team.bob(coordinator.take)
    team.bob.start("H")
    team.bob(handover.hand_over, note="take this", to="alice")
    team.alice.start("T")
    team.alice(sessions.write_plan, plan="my plan\n" + "and more of it\n" * 3000)
    team.alice(monitors.add, name="build", file="build.log")
    team.alice(board.put, key="key", value="value")
    team.bob(messages.send, content="mind the gap", type="warn")
    for n in range(12):
        team.bob(messages.send, content=f"chatter {n} " * 300)
    woken = project.json("wake")
    for words in ("bob coordinates", "take this", "mind the gap", "my plan", "build (waiting)"):
        assert words in woken["briefing"]
    assert woken["tokens"] <= 2000 and woken["omitted"]["messages"] > 0
    shown = project.tur("status").stdout
    for words in (
        "bob (coordinator, handing_off)",
        "open to you: H",
        "messages: 14",
        "1 key",
        "build (waiting)",
    ):
        assert words in shown
