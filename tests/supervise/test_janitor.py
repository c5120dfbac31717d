import json
import os

from turgit.model import KINDS
from turgit.runtime.workspace import Workspace
from turgit.session import wake
from turgit.session.sleep import sleep
from turgit.store import diff, log_files, settings
from turgit.supervise import janitor
from turgit.tasks.handover import handover
from turgit.team import agents, messages, monitors, sessions

WEEK = 7 * 24 * 60


def stored(team, kind):
    return team.alice.ws.store.read(lambda view: view.find(KINDS[kind]))


def test_the_dead_leave_the_tip_and_stay_in_history(team):
    session_id = team.bob.ws.run(wake.run)["session_id"]
    old = team.bob(messages.send, content="old news")["id"]
    monitor = team.bob(monitors.add, name="m", file="never")["id"]
    before = team.project.tip()
    assert not any(team.alice(janitor.clean).values())
    team.wait(WEEK + 1)
    expected = {"agents": ["bob"], "sessions": [session_id], "monitors": [monitor], "messages": [old]}
    expected |= {"runs": [], "attempts": []}
    assert team.alice(janitor.clean, dry_run=True) == {
        "dry_run": True,
        "snapshots": [],
        "logs": [],
        "kept_folders": [],
        **expected,
    }
    assert team.project.tip() == before
    assert team.alice(janitor.clean) == {
        "dry_run": False,
        "snapshots": [],
        "logs": [],
        "kept_folders": [],
        **expected,
    }
    assert [stored(team, kind) for kind in ("agent", "session", "monitor", "message")] == [[]] * 4
    changes = team.alice(diff.diff, base=before, target=None, sessions=None, since=None, type=())
    assert {each["id"] for each in changes} == {"bob", session_id, monitor, old}
    assert "old news" in team.out("log", "-p", "tur/state")


def test_the_latest_epilogue_and_an_agent_with_a_task_stay(team):
    for name in ("first", "last"):
        team.agent(name)(sleep, f"{name} words")
    team.bob.start("T")
    team.bob.ws.run(wake.run)
    team.alice(messages.send, content="unread", to="bob")
    team.wait(WEEK + 1)
    team.agent("carol").ws.run(wake.run)
    assert {each["id"] for each in stored(team, "agent")} == {"bob", "carol"}
    assert {each["agent_id"] for each in stored(team, "session")} == {"last", "bob", "carol"}
    briefing = team.bob.ws.run(wake.run)["briefing"]
    assert all(words in briefing for words in ("T: ", "last words", "unread"))


def test_the_recipient_of_a_handover_stays(team):
    team.alice(settings.change, "janitor.retention", "1m")
    team.bob(agents.register, harness=None, capabilities=["rust"])
    team.alice.start("T")
    team.alice(handover.hand_over, to="bob", needs=["rust"])
    team.wait(5)
    assert not any(team.alice(janitor.clean).values())


def test_a_person_who_cleans_is_not_the_dead_agent_that_last_worked_here(team):
    team.alice.ws.run(wake.run)
    team.wait(WEEK + 1)
    person = Workspace(team.project.path, clock=lambda: team.now)
    assert person.run(janitor.clean)["agents"] == ["alice"]


def test_wake_cleans_in_small_doses_at_most_every_interval(team):
    message = {"$schema": KINDS["message"].schema_url, "timestamp": "2020-01-01T00:00:00Z", "sender": "gone"}
    team.alice.load(
        "\n".join(
            json.dumps({**message, "id": f"m{n}", "recipient": "*", "content": "x"}) for n in range(100)
        )
    )
    left = []
    for minutes in (0, 30, 31):
        team.wait(minutes)
        team.alice.ws.run(wake.run)
        left.append(len(stored(team, "message")))
    assert left == [60, 60, 20]


def test_a_session_is_ended_for_its_agent_and_its_lease_runs_on(team):
    first = team.bob.ws.run(wake.run)["session_id"]
    team.bob.start("T")
    assert team.alice(sessions.close, "bob")["status"] == "ended"
    assert (team.status("T"), team.bob(agents.whoami)["status"]) == ("in_progress", "idle")
    team.wait(1)
    second = team.bob.ws.run(wake.run)["session_id"]
    assert [each["id"] for each in team.alice(sessions.list_sessions, "bob")] == [second, first]


def test_logs_and_abandoned_prompts_go_after_the_retention(team):
    local = team.alice.ws.store.local
    team.alice.create("T")
    with log_files.open_log(local, "old"), log_files.open_log(local, "recent") as recent:
        (team.local / "killed.prompt").write_text("the briefing")
    team.wait(WEEK + 1)
    os.utime(recent.path, (team.now, team.now))
    assert team.alice(janitor.clean, dry_run=True)["logs"] == ["killed.prompt", "old.log"]
    assert len(log_files.private_files(local)) == 3
    janitor.clean_if_due(team.alice.ws)
    assert log_files.private_files(local) == [recent.path]
    team.wait(WEEK + 1)
    assert team.alice(janitor.clean)["logs"] == ["recent.log"]
    assert log_files.private_files(local) == []
