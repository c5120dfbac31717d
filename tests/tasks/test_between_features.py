"""Where leases, targets, evidence and the board meet."""

import pytest

from tests.library import Team
from turgit import times
from turgit.errors import EvidenceError, FileClaimedError, ValidationError
from turgit.session import wake
from turgit.tasks import board, queries, readiness
from turgit.tasks.handover import handover
from turgit.team import agents, messages
from turgit.ui import steering


@pytest.fixture
def team(project):
    return Team(project)


@pytest.fixture
def stranded(team):
    """Alice's lease on A ran out, and Bob has its file."""
    team.alice.start("A", target_files=["src/a.py"])
    team.wait(61)
    team.bob.start("B", target_files=["src/a.py"])
    return team


@pytest.mark.parametrize("way_out", [{"remove_targets": ["src/a.py"]}, {"depends_on": ["B"]}])
def test_the_hint_for_a_lapsed_task_whose_file_is_taken_can_be_followed(stranded, way_out):
    stranded.refused(FileClaimedError, stranded.alice.update, "A", priority=1)
    assert stranded.alice.update("A", **way_out)["manifestation"]["agent_id"] == "alice"
    assert stranded.bob.show("B")["manifestation"]["agent_id"] == "bob"


def test_such_a_task_can_still_be_handed_over(stranded):
    assert stranded.alice(handover.hand_over, task_id="A", note="Bob has the file.")["status"] == "handover"
    assert stranded.status("B") == "in_progress"


def test_a_folder_with_a_dot_in_its_name_overlaps_a_glob(team):
    team.alice.start("A", target_files=["src/App.Core"])
    team.project.write({"src/App.Core/x.cs": ""})
    team.refused(FileClaimedError, team.bob.start, "B", target_files=["**/*.cs"])


def test_a_past_state_is_judged_by_its_own_time(team):
    team.alice.start("A")
    then = team.project.tip()
    team.wait(61)
    assert team.bob(readiness.next_task)["task_id"] == "A"
    assert team.bob.ws.run(queries.list_tasks, ready=True, at=then) == []


def test_one_board_write_cannot_drop_the_baseline_and_complete(team):
    team.alice.start("A", baseline="false")
    team.refused(
        EvidenceError,
        team.alice,
        board.put,
        key="task",
        value={"status": "completed", "verification_baseline": None},
    )


def test_a_lease_written_through_the_board_is_not_in_the_future_and_its_holder_is_told(team):
    def task(when):
        return {
            "title": "x",
            "manifestation": {"agent_id": "bob", "claimed_at": times.stamp(when)},
            "confirmed": True,
        }

    team.refused(ValidationError, team.alice, board.put, key="task:A", value=task(team.now + times.DAY))
    assert "confirmed" not in team.alice(board.put, key="task:A", value=task(team.now))["value"]
    assert "lease for you" in team.bob(messages.read)[0]["content"]


def test_the_briefing_does_not_urge_a_handover_that_would_be_refused(team):
    team.alice.start("A")
    team.alice(handover.hand_over, needs=["gpu"])
    assert "tur task accept" not in team.bob(wake.wake)["briefing"]
    team.bob(agents.register, capabilities=["gpu"])
    assert "tur task accept A" in team.bob(wake.wake)["briefing"]


def test_steering_that_changes_only_a_spelling_is_a_no_op(team):
    team.alice(agents.register)
    tip = team.project.tip()
    assert team.bob(steering.steer, "alice", {"mode": "Plan"}) == team.bob(steering.state, "alice")
    assert team.project.tip() == tip
