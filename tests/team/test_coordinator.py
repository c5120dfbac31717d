"""The coordinator's role, and the context levels that it hears of."""

import pytest

from turgit import errors
from turgit.session import context_level, context_report, wake
from turgit.session.sleep import sleep
from turgit.session.status import status
from turgit.tasks import finish
from turgit.tasks.claims import claims
from turgit.tasks.handover import handover, receive
from turgit.team import agents, coordinator, messages, notes


def mail(agent):
    return [message["content"] for message in agent(messages.read)]


def test_the_role_is_a_lease_that_activity_renews(team):
    team.alice(coordinator.take)
    team.wait(50)
    team.alice(messages.send, content="still here")
    team.wait(50)
    assert "alice" in team.refused(errors.TaskClaimedError, team.bob, coordinator.take).message
    team.refused(errors.NotHolderError, team.bob, coordinator.give_up)
    team.wait(11)
    assert team.bob(coordinator.take)["agent_id"] == "bob"
    team.alice(coordinator.take, force=True)
    assert "took the coordinator's role" in mail(team.bob)[-1]
    team.alice(coordinator.give_up)
    assert team.bob(status)["coordinator"] is None


def test_the_coordinator_hands_over_any_task(team):
    team.alice.start("T", target_files=["src"])
    team.refused(errors.NotHolderError, team.bob, handover.hand_over, task_id="T", to="carol")
    team.bob(coordinator.take)
    packet = team.bob(handover.hand_over, task_id="T", to="carol")["handover"]
    assert (packet["from"], packet["to"]) == ("alice", "carol")
    assert mail(team.alice) == ["bob, the coordinator, handed over your task T."]
    team.alice.create("U")
    assert team.bob(handover.hand_over, task_id="U", to="alice")["status"] == "handover"
    team.alice(receive.accept)
    team.alice(finish.complete)
    team.refused(errors.InvalidTransitionError, team.bob, handover.hand_over, task_id="U")


def test_handing_out_a_pending_task_robs_nobody_of_files(team):
    team.alice.start("T", target_files=["src"])
    team.bob(coordinator.take)
    team.bob.create("U", target_files=["src/a.py"])
    team.refused(errors.FileClaimedError, team.bob, handover.hand_over, task_id="U", to="carol")
    team.bob(handover.hand_over, task_id="U")
    assert (team.status("T"), team.status("U")) == ("in_progress", "handover")


def test_the_bounds_of_the_levels():
    levels = [agents.level_of(percent) for percent in (0, 74.9, 75, 90, 90.1, 100)]
    assert levels == ["green", "green", "yellow", "yellow", "red", "red"]
    for percent in (-1, 101, float("nan")):
        with pytest.raises(errors.ValidationError):
            agents.level_of(percent)


def test_yellow_drafts_a_packet_and_tells_the_coordinator_once(team):
    team.bob(coordinator.take)
    team.alice.ws.run(wake.run)
    team.alice.start("T")
    team.alice(context_report.report, percent=74)
    assert (team.alice.show()["handover"], mail(team.bob)) == (None, [])
    for percent in (80, 85):
        team.alice(context_report.report, percent=percent)
    task = team.alice.show()
    assert (task["status"], task["handover"]["state"], len(mail(team.bob))) == ("in_progress", "draft", 1)
    team.refused(errors.InvalidTransitionError, team.bob, receive.accept, task_id="T")
    assert "context yellow" in team.alice.ws.run(wake.run)["briefing"]


@pytest.mark.parametrize("relief", ["a lower reading", "a new session"])
def test_red_hands_over_and_refuses_claims(team, relief):
    team.bob(coordinator.take)
    team.alice.ws.run(wake.run)
    team.alice.start("T")
    team.alice.start("U", depends_on=["T"])
    assert team.alice(context_report.report, percent=95)["handed_over"] == ["T", "U"]
    assert [team.alice.show(each)["handover"]["state"] for each in "TU"] == ["open", "open"]
    assert "It handed over T, U" in mail(team.bob)[0]
    team.alice.ws.run(wake.run)
    team.refused(errors.ContextExhaustedError, team.alice.start, "V")
    team.refused(errors.ContextExhaustedError, team.alice, claims.claim_next)
    team.refused(errors.ContextExhaustedError, team.alice, receive.accept, task_id="T")
    if relief == "a new session":
        team.alice(sleep)
        team.alice.ws.run(wake.run)
    else:
        team.alice(context_report.report, percent=20)
    assert team.alice.claim("T")["status"] == "in_progress"


def test_a_hooks_reading_only_checkpoints_and_warns(team):
    team.alice.start("T")
    team.project.write({"src/a.py": "edited\n"})
    team.alice(context_level.observe, 96)
    assert team.alice.warned("96% full")
    team.alice(context_level.observe, 97)
    checkpoint = team.alice.ws.store.read(lambda view: view.find(notes.NOTE))
    assert len(checkpoint) == 1 and "uncommitted: src/a.py" in checkpoint[0]["content"]
    assert team.status("T") == team.alice.start("U")["status"] == "in_progress"


def test_agents_register_sleep_and_fall_silent(team):
    team.alice(agents.register, harness="codex", capabilities=["rust"])
    agent = team.alice(agents.register, harness=None, capabilities=["sql", "rust"])
    assert (agent["harness"], agent["capabilities"]) == ("codex", ["rust", "sql"])
    session_id = team.bob.ws.run(wake.run)["session_id"]
    me = team.bob(agents.whoami)
    assert (me["agent_id"], me["session_id"], me["resolved_by"]) == ("bob", session_id, "flag")
    team.bob(sleep)
    assert {each["id"]: each["status"] for each in team.bob(agents.list_agents)} == {
        "alice": "ready",
        "bob": "idle",
    }
    assert [each["id"] for each in team.bob(agents.list_agents, active_only=True)] == ["alice"]
    team.wait(61)
    assert team.bob(agents.list_agents, active_only=True) == []
