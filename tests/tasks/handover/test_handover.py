import pytest

from turgit import errors
from turgit.session import wake
from turgit.session.status import status
from turgit.supervise import verify
from turgit.tasks import finish
from turgit.tasks.claims import claims, guard
from turgit.tasks.handover import handover, receive
from turgit.team import agents, messages
from turgit.worktrees import baseline as verify_baseline


@pytest.fixture(autouse=True)
def held(team):
    team.bob(agents.register)
    team.alice.start("T", target_files=["src"], work_items=["first"], baseline="exit 0")


def statuses(team):
    return {agent["id"]: agent["status"] for agent in team.bob(agents.list_agents)}


def test_the_packet_says_where_the_work_stands(team):
    version = team.alice.ws.run(verify_baseline.verify)["version"]
    task = team.alice(handover.hand_over, note="See a.py", needs=["sql"], results=["It parses"])
    assert (task["status"], task["manifestation"]) == ("handover", None)
    expected = {
        "from": "alice",
        "task_id": "T",
        "note": "See a.py",
        "needs": ["sql"],
        "results": ["It parses"],
        "summary": "A task: 0/1 items done; next: 1. first",
        "source_status": "in_progress",
        "source_version": version,
        "branch": "main",
        "head": team.out("rev-parse", "HEAD"),
        "evidence": task["verification_baseline"]["last_run"],
    }
    assert {name: task["handover"][name] for name in expected} == expected


def test_only_its_author_amends_it_and_only_until_it_is_accepted(team):
    team.alice(handover.hand_over, note="old", needs=["sql"])
    team.refused(errors.NotHolderError, team.bob, handover.hand_over, task_id="T", note="mine")
    team.project.commit({"src/a.py": "later\n"})
    team.alice.ws.run(verify_baseline.verify, task_id="T")
    packet = team.alice(handover.hand_over, note="new", needs=["rust", "sql"])["handover"]
    assert (packet["note"], packet["needs"], packet["evidence"]["exit_code"]) == ("new", ["sql", "rust"], 0)
    assert packet["head"] == team.out("rev-parse", "HEAD")
    team.bob(agents.register, harness=None, capabilities=["SQL", "rust"])
    team.bob(receive.accept)
    team.refused(errors.NotHolderError, team.alice, handover.hand_over, task_id="T", note="late")
    assert "Handover note from alice: new" in team.bob(handover.hand_over)["context_breadcrumbs"]


def test_no_way_of_taking_it_skips_the_capabilities(team):
    team.alice(handover.hand_over, needs=["gpu"])
    assert "gpu" in team.refused(errors.CapabilityError, team.bob, receive.accept).message
    team.refused(errors.CapabilityError, team.bob.claim, "T")
    assert team.bob(claims.claim_next) is None


def test_the_task_and_its_files_are_kept_for_the_recipient(team):
    team.alice(handover.hand_over, to="BOB")
    carol = team.agent("carol")
    assert statuses(team) == {"alice": "handing_off", "bob": "receiving_handoff"}
    assert [(each["type"], each["task_id"]) for each in team.bob(messages.read)] == [("delegate", "T")]
    assert (team.bob(status)["handovers"], carol(status)["handovers"]) == (["T"], [])
    team.refused(errors.TaskClaimedError, carol, receive.accept, task_id="T")
    team.refused(errors.TaskNotFoundError, carol, receive.accept)
    team.refused(errors.FileClaimedError, carol.start, "U", target_files=["src/a.py"])
    team.refused(errors.FileClaimedError, carol, guard.check_paths, ["src/a.py"])
    assert team.bob(receive.accept)["manifestation"]["agent_id"] == "bob"
    assert statuses(team) == {"alice": "ready", "bob": "ready"}
    assert "bob" in team.refused(errors.TaskClaimedError, carol, receive.accept, task_id="T").message


@pytest.mark.parametrize("healed", [False, True])
def test_after_one_lease_it_is_open_to_all(team, healed):
    team.alice(handover.hand_over, to="bob", note="the note")
    team.wait(61)
    carol = team.agent("carol")
    assert statuses(team)["bob"] == "ready"
    if healed:
        assert "the note" in carol.ws.run(wake.run)["briefing"]
    assert carol(claims.claim_next)["handover"]["closed_by"] == "carol"


def test_naming_the_recipient_again_keeps_it_anew(team):
    team.alice(handover.hand_over, to="bob")
    team.wait(61)
    team.alice(handover.hand_over, to="bob")
    team.refused(errors.TaskClaimedError, team.agent("carol").claim, "T")


def test_a_rejection_gives_it_back_with_the_reason(team):
    team.alice(handover.hand_over, to="bob")
    team.refused(errors.NotHolderError, team.agent("carol"), receive.reject, task_id="T", reason="not mine")
    task = team.bob(receive.reject, task_id=None, reason="no keys")
    assert (task["status"], task["manifestation"]["agent_id"]) == ("in_progress", "alice")
    assert "no keys" in team.alice(messages.read)[0]["content"]
    assert "Rejected by bob" in team.alice.ws.run(wake.run)["briefing"]
    team.refused(errors.InvalidTransitionError, team.bob, receive.accept, task_id="T")


def test_a_file_never_gets_two_holders(team):
    team.alice.start("U", target_files=["src/a.py"])
    team.refused(errors.FileClaimedError, team.alice, handover.hand_over, task_id="T", to="bob")
    team.alice(handover.hand_over, task_id="T")
    team.refused(errors.FileClaimedError, team.bob, receive.accept)
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []


def test_what_is_refused(team):
    team.refused(errors.ValidationError, team.alice, handover.hand_over, to="alice")
    assert (
        "handover.to"
        in team.refused(errors.ValidationError, team.alice, handover.hand_over, to="a b").message
    )
    team.refused(errors.VersionConflictError, team.alice, handover.hand_over, if_version=9)
    team.refused(errors.TaskNotFoundError, team.bob, handover.hand_over)
    team.alice(handover.hand_over)
    team.refused(
        errors.VersionConflictError, team.bob, receive.accept, task_id="T", apply=False, if_version=1
    )
    assert team.alice(finish.release, task_id="T")["handover"]["state"] == "withdrawn"
    team.refused(errors.InvalidTransitionError, team.bob, receive.accept, task_id="T")
