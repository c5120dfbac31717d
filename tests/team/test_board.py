import json

import pytest

from tests.library import EXAMPLE
from turgit import errors
from turgit.tasks import board
from turgit.tasks.handover import handover


def read(agent, key):
    return agent(board.read, key=key)


def test_a_value_is_parsed_if_it_is_json(team):
    values = {'{"a": [1, null]}': {"a": [1, None]}, "1": 1, "true": True, "null": None, "NaN": "NaN", "": ""}
    for version, (typed, meant) in enumerate(values.items(), 1):
        team.alice(board.put, key="key", value=typed)
        entry = read(team.bob, "KEY")
        assert entry.pop("updated_at")
        assert entry == {"key": "key", "value": meant, "version": version, "updated_by": "alice"}


def test_odd_keys_are_listed_and_cleared(team):
    keys = ["..", "api/v1:port", "tasks", "ключ"]
    for key in keys:
        team.alice(board.put, key=key, value=key)
    team.alice.start("T")
    assert [(each["key"], each["value"]) for each in team.bob(board.list_entries)] == [(k, k) for k in keys]
    team.bob(board.clear, key="api/v1:port")
    team.refused(errors.KeyNotFoundError, read, team.bob, "api/v1:port")
    for key in ("task", "task:T"):
        team.refused(errors.InvalidTransitionError, team.alice, board.clear, key=key)
    assert len(team.alice(board.clear, all=True)) == 3
    assert (team.bob(board.list_entries), team.status("T")) == ([], "in_progress")
    for key in ("", "two\nlines", "\udcff"):
        team.refused(errors.ValidationError, team.alice, board.put, key=key, value="x")


@pytest.mark.parametrize("key, value", [("key", "same"), ("task:T", '{"title": "Same"}')])
def test_of_two_writers_with_one_version_one_wins(team, key, value):
    team.alice(board.put, key=key, value='{"title": "First"}', if_version=0)
    team.refused(errors.VersionConflictError, team.bob, board.put, key=key, value=value, if_version=0)
    assert team.alice(board.put, key=key, value=value, if_version=1)["version"] == 2
    team.refused(errors.VersionConflictError, team.bob, board.put, key=key, value=value, if_version=1)


def test_writing_the_same_value_counts_only_with_a_version(team):
    team.alice(board.put, key="lock", value="taken")
    assert team.bob(board.put, key="lock", value="taken")["version"] == 1
    assert team.bob(board.put, key="lock", value="taken", if_version=1)["version"] == 2
    team.refused(errors.VersionConflictError, team.alice, board.clear, key="lock", if_version=1)


@pytest.mark.parametrize("writer", ["alice", "bob"])
def test_the_documented_task_is_valid_as_it_stands(team, writer):
    team.agent(writer)(board.put, key="task", value=json.dumps(EXAMPLE))
    task = read(team.bob, "task:auth-12")["value"]
    assert task == team.bob.show("AUTH-12")
    assert {name: task[name] for name in EXAMPLE} == {
        **EXAMPLE,
        "work_items": [{"id": 1, "status": "completed", **EXAMPLE["work_items"][0]}],
    }


@pytest.mark.parametrize(
    "field, value",
    [
        ("status", "finished"),
        ("title", ""),
        ("task_id", 7),
        ("task_id", "other"),
        ("priority", 9),
        ("work_items", [{"done": True}]),
        ("target_files", ["../outside"]),
        ("manifestation", {"agent_id": "alice"}),
        ("verification_baseline", "pytest"),
    ],
)
def test_an_invalid_task_is_refused_by_field(team, field, value):
    given = {**EXAMPLE, field: value}
    assert (
        field
        in team.refused(
            errors.ValidationError, team.alice, board.put, key="task:AUTH-12", value=given
        ).message
    )


def test_what_is_no_task_is_refused(team):
    for value in ("prose", "[]", "{}"):
        team.refused(errors.ValidationError, team.alice, board.put, key="task", value=value)
    team.refused(errors.KeyNotFoundError, read, team.alice, "task")
    team.refused(errors.KeyNotFoundError, read, team.alice, "task:T")


def test_a_task_is_read_edited_and_written_back(team):
    team.alice.start("T", work_items=["first"], baseline="exit 0")
    entry = read(team.alice, "task")
    assert (entry["updated_by"], entry["version"]) == ("alice", 1)
    assert team.alice(board.put, key="task", value=entry["value"])["version"] == 1
    entry["value"]["work_items"][0]["done"] = True
    entry["value"]["work_items"].append({"title": "second"})
    task = team.alice(board.put, key="task", value={**entry["value"], "mine": [1]}, if_version=1)["value"]
    assert [(item["id"], item["status"]) for item in task["work_items"]] == [(1, "completed"), (2, "pending")]
    assert (task["mine"], task["status"]) == ([1], "in_progress")


def test_the_rules_of_tasks_hold_on_the_board(team):
    team.alice.start("T", target_files=["src"], baseline="exit 1")
    team.alice.create("U", depends_on=["T"])
    forged = {
        "command": "exit 1",
        "last_run": {"at": "2026-12-01T09:00:00Z", "command": "exit 1", "exit_code": 0},
    }
    theirs = {"agent_id": "carol", "claimed_at": "2026-12-01T09:00:00Z"}
    for error, agent, key, value in [
        (errors.NotHolderError, team.bob, "task:T", {"title": "Mine"}),
        (errors.NotHolderError, team.alice, "task:T", {"manifestation": theirs}),
        (errors.DependencyError, team.alice, "task:T", {"depends_on": ["U"]}),
        (errors.DependencyError, team.alice, "task:V", {"title": "V", "depends_on": ["none"]}),
        (errors.EvidenceError, team.alice, "task", {"status": "completed", "verification_baseline": forged}),
        (
            errors.FileClaimedError,
            team.bob,
            "task:V",
            {"title": "V", "status": "in_progress", "target_files": ["src/a.py"]},
        ),
    ]:
        team.refused(error, agent, board.put, key=key, value=value)


def test_a_status_is_a_transition(team):
    team.alice.create("T")
    assert team.alice(board.put, key="task:U", value={"title": "U", "depends_on": ["T", "t"]})["value"][
        "depends_on"
    ] == ["T"]
    for status in ("in_progress", "pending", "in_progress", "handover", "in_progress", "completed"):
        assert team.alice(board.put, key="task:T", value={"status": status})["value"]["status"] == status
    assert team.status("U") == "pending"
    team.refused(
        errors.InvalidTransitionError, team.bob, board.put, key="task:T", value={"status": "in_progress"}
    )


def test_writing_in_progress_claims_a_task_whose_lease_ran_out(team):
    team.alice.start("T")
    team.wait(61)
    task = team.bob(board.put, key="task:T", value={"status": "in_progress"})["value"]
    assert (task["status"], task["manifestation"]["agent_id"]) == ("in_progress", "bob")


def test_the_key_task_falls_back_to_a_handover(team):
    team.alice.start("T")
    team.refused(errors.KeyNotFoundError, read, team.bob, "task")
    team.alice(handover.hand_over, note="yours")
    assert read(team.bob, "task")["value"]["handover"]["note"] == "yours"
