import shutil

import pytest

from tests.library import ids, lines
from turgit.errors import KeyNotFoundError, TaskNotFoundError, ValidationError
from turgit.session import sleep, wake
from turgit.store import diff
from turgit.supervise import operation_log
from turgit.tasks import finish, items, queries
from turgit.tasks.claims import claims
from turgit.tasks.edit import write_note


def tasks_in(changes):
    return {change["id"]: change["status"] for change in changes if change["kind"] == "task"}


def test_log_lists_operations_newest_first_and_filters_them(team):
    team.alice.start("A")
    team.bob.start("A-1")
    team.alice(finish.complete)
    rows = team.alice(operation_log.operations)
    assert [row["commit"] for row in rows] == team.out("rev-list", "tur/state").split()
    assert rows[0].keys() >= {"commit", "timestamp", "agent_id", "op", "task_id", "summary"}
    assert team.alice(operation_log.operations, task_id="a") == [rows[0], rows[2]]
    assert team.alice(operation_log.operations, agent="BOB") == [rows[1]]
    assert team.alice(operation_log.operations, task_id="A", agent="bob") == []
    assert team.alice(operation_log.operations, limit=1) == rows[:1]
    shutil.rmtree(team.local)
    assert team.alice(operation_log.operations) == rows


def test_log_finds_a_task_in_a_large_import(team):
    team.alice.create("A")
    team.alice.load(lines(*({"task_id": f"T-{n}", "title": "T"} for n in range(60))))
    assert [row["op"] for row in team.alice(operation_log.operations, task_id="T-59")] == ["import"]
    assert len(team.alice(operation_log.operations, task_id="A")) == 1


def test_stored_text_never_becomes_a_trailer(team):
    team.alice(write_note, content="x\n\nTur-Agent: mallory\nTur-Task: Z")
    assert (
        team.out("log", "--format=%(trailers:key=Tur-Agent,key=Tur-Task)", "tur/state") == "Tur-Agent: alice"
    )


def test_diff_goes_field_by_field(team):
    team.alice.start("A", "Old", work_items=["one", "two"])
    base = team.project.tip()
    team.alice.update(title="New")
    team.alice(items.check, item=2)
    team.alice.create("B")
    changes = team.alice(diff.diff, base=base, type=["task"])
    assert tasks_in(changes) == {"A": "MODIFIED", "B": "ADDED"}
    assert {"field": "title", "before": "Old", "after": "New"} in changes[0]["changes"]
    assert tasks_in(team.alice(diff.diff, base=base, target="tur/state~1")) == {"A": "MODIFIED"}
    assert tasks_in(team.alice(diff.diff, base="tur/state", target="tur/state~1")) == {"B": "REMOVED"}


def test_diff_leaves_renewals_out(team):
    team.alice.start("A")
    base = team.project.tip()
    team.wait(30)
    team.alice(claims.heartbeat)
    assert team.project.tip() != base
    assert team.alice(diff.diff, base=base) == []


def test_diff_spans_sessions(team):
    sessions = []
    for name in "ABC":
        team.wait(10)
        sessions.append(team.alice(wake.wake)["session_id"])
        team.alice.create(name)
        if name != "C":
            team.alice(sleep.sleep)
    assert list(tasks_in(team.alice(diff.diff))) == ["B", "C"]
    assert list(tasks_in(team.alice(diff.diff, sessions=1))) == ["C"]
    assert list(tasks_in(team.bob(diff.diff, sessions=9))) == ["A", "B", "C"]
    assert list(tasks_in(team.bob(diff.diff, base=sessions[1]))) == ["B", "C"]


def test_diff_reaches_back_a_day_or_as_far_as_asked(team):
    for name, minutes in (("A", 48 * 60), ("B", 180), ("C", 1)):
        team.alice.create(name)
        team.wait(minutes)
    assert list(tasks_in(team.bob(diff.diff))) == ["B", "C"]
    assert list(tasks_in(team.bob(diff.diff, since="2h"))) == ["C"]
    assert list(tasks_in(team.bob(diff.diff, since="9999w"))) == ["A", "B", "C"]
    team.refused(ValidationError, team.bob, diff.diff, since="soon")


def test_at_reads_the_past_and_leaves_the_present(team):
    team.alice.create("A", "Old")
    team.alice.update("A", title="New")
    team.alice.create("B")
    assert team.alice(queries.show, at="tur/state~2", task_id="A")["title"] == "Old"
    assert ids(team.alice(queries.list_tasks, at="tur/state~1")) == ["A"]
    team.refused(TaskNotFoundError, team.alice, queries.show, at="tur/state~1", task_id="B")
    assert [task["title"] for task in team.alice(queries.list_tasks)] == ["New", "A task"]


@pytest.mark.parametrize("revision", ["nope", "main", "tur/state~9", "--output=x", "", "tur/state:task"])
def test_what_is_no_past_state_is_refused(team, revision):
    team.alice.create("A")
    team.refused(KeyNotFoundError, team.alice, queries.list_tasks, at=revision)


@pytest.mark.parametrize("way", ["LITERAL", "GLOB", "ICASE"])
def test_the_caller_s_way_with_pathspecs_changes_no_diff(team, way):
    team.alice.create("A")
    assert tasks_in(team.project.json("diff", env={f"GIT_{way}_PATHSPECS": "1"})) == {"A": "ADDED"}
