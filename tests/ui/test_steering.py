"""A person reads and changes an agent's mode, plan and items."""

import pytest

from tests.library import EXAMPLE, lines
from turgit.errors import ValidationError
from turgit.session import sleep, wake
from turgit.supervise import operation_log
from turgit.tasks import finish, items
from turgit.team import agents, messages, sessions
from turgit.ui import steering


@pytest.fixture
def person(team):
    team.alice(wake.wake)
    team.alice.start("T-1", work_items=["One", "Two"])
    return team.agent("panel")


def test_the_version_follows_mode_plan_and_items_but_not_a_renewal(team, person):
    def version():
        return person(steering.state, "ALICE")["version"]

    seen = [version()]
    team.wait(30)
    tip = team.project.tip()
    team.alice(wake.wake)
    assert team.project.tip() != tip and version() == seen[0]
    for change in (
        lambda: team.alice(sessions.write_plan, plan="A plan"),
        lambda: team.alice(sessions.set_mode, mode="plan"),
        lambda: team.alice(items.edit, action="start", item=1),
        lambda: team.alice(items.edit, action="replace", item=2, text="Three"),
        lambda: team.alice(finish.complete, task_id="T-1"),
        lambda: team.alice(sleep.sleep),
    ):
        change()
        assert version() not in seen
        seen.append(version())


def test_a_change_is_one_commit_that_robs_nobody_and_is_no_heartbeat(team, person):
    lease, known = team.alice.show()["manifestation"], team.alice(agents.list_agents)
    commits = team.project.commits()
    team.wait(30)
    items = [{"id": 2, "text": "Two", "status": "completed"}, {"text": "New"}]
    state = person(steering.steer, "alice", {"mode": "plan", "plan": "Think", "tasks": items})

    assert state["tasks"] == [items[0], {"id": 3, "text": "New", "status": "pending"}]
    assert team.project.commits() == commits + 1
    task = team.alice.show()
    assert (task["status"], task["manifestation"], task.get("overrides")) == ("in_progress", lease, None)
    assert team.alice(agents.list_agents) == known
    (row,) = person(operation_log.operations, task_id="T-1", limit=1)
    assert (row["agent_id"], row["op"]) == ("panel", "agent.steer")
    (message,) = team.alice(messages.read)
    assert all(word in message["content"] for word in ("your plan", "mode to plan", "items of T-1"))

    assert person(steering.steer, "alice", state) == state
    team.refused(ValidationError, person, steering.steer, "alice", {"plan": "Half", "tasks": [{"text": " "}]})
    assert team.project.commits() == commits + 1


def test_a_change_does_not_revive_an_expired_lease(team, person):
    team.wait(61)
    person(steering.steer, "alice", {"tasks": ["Only this"]})
    assert [item["title"] for item in team.bob.claim("T-1")["work_items"]] == ["Only this"]


def test_a_plan_for_a_sleeping_agent_reaches_its_next_wake(team, person):
    team.alice(sleep.sleep)
    person(steering.steer, "alice", {"plan": "Start with the parser", "mode": "execute"})
    assert team.alice(agents.whoami)["status"] == "idle"
    woken = team.alice(wake.wake)
    assert woken["mode"] == "execute" and woken["briefing"].count("Start with the parser") == 1
    assert team.alice(sessions.show)["plan"] == "Start with the parser"


def test_the_latest_plan_reaches_an_agent_that_slept_before_it_looked(team, person):
    person(steering.steer, "alice", {"plan": "First thought"})
    person(steering.steer, "alice", {"plan": "Second thought"})
    team.alice(sleep.sleep)
    briefing = team.alice(wake.wake)["briefing"]
    assert "Second thought" in briefing and "First thought" not in briefing


def test_a_holder_that_came_by_an_import_can_be_steered(team):
    team.bob.load(lines(EXAMPLE))
    state = team.agent("panel")(steering.steer, "alice", {"plan": "Go on"})
    assert (state["tasks"][0]["text"], team.alice(sessions.show)["plan"]) == ("Add the reuse check", "Go on")
