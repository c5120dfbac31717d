import pytest

from turgit.errors import (
    InvalidTransitionError,
    NotHolderError,
    TaskClaimedError,
    TaskNotFoundError,
    ValidationError,
)
from turgit.tasks import edit, finish, items
from turgit.tasks.claims import claims
from turgit.tasks.handover import handover

ACTIONS = {
    "claim": claims.claim,
    "handover": handover.hand_over,
    "complete": finish.complete,
    "release": finish.release,
    "cancel": finish.cancel,
    "reopen": finish.reopen,
}
STEPS = {
    "pending": [],
    "in_progress": ["claim"],
    "handover": ["claim", "handover"],
    "completed": ["claim", "complete"],
    "cancelled": ["cancel"],
}
ALLOWED = {
    ("pending", "claim"): "in_progress",
    ("pending", "cancel"): "cancelled",
    ("in_progress", "claim"): "in_progress",
    ("in_progress", "handover"): "handover",
    ("in_progress", "complete"): "completed",
    ("in_progress", "release"): "pending",
    ("in_progress", "cancel"): "cancelled",
    ("handover", "claim"): "in_progress",
    ("handover", "handover"): "handover",  # its author amends the packet
    ("handover", "release"): "pending",
    ("handover", "cancel"): "cancelled",
    ("completed", "reopen"): "pending",
    ("cancelled", "reopen"): "pending",
}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("status", STEPS)
def test_the_table(team, status, action):
    team.alice.create("A")
    for step in STEPS[status]:
        team.alice(ACTIONS[step], task_id="A")
    if (status, action) in ALLOWED:
        task = team.alice(ACTIONS[action], task_id="A")
        assert task["status"] == ALLOWED[status, action]
        assert bool(task["manifestation"]) == (task["status"] in ("in_progress", "completed"))
    else:
        closed = status in ("completed", "cancelled")
        error = InvalidTransitionError if closed else (InvalidTransitionError, NotHolderError)
        team.refused(error, team.alice, ACTIONS[action], task_id="A")


def test_force_does_not_claim_a_completed_task(team):
    team.alice.start("A")
    team.alice(finish.complete)
    team.refused(InvalidTransitionError, team.bob.claim, "A", title="Mine now", force=True)


CHANGES = {
    "update": lambda agent, task, **flags: agent(edit.update, task_id=task, title="Bob's", **flags),
    "check": lambda agent, task, **flags: agent(items.check, item=1, task_id=task, **flags),
    **{
        name: lambda agent, task, name=name, **flags: agent(ACTIONS[name], task_id=task, **flags)
        for name in ("handover", "complete", "release", "cancel")
    },
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_only_the_holder_changes_a_held_task_unless_by_recorded_force(team, change):
    team.alice.start("A", work_items=["one"])
    assert "alice" in team.refused(NotHolderError, change, team.bob, "A").message
    team.refused((NotHolderError, TaskNotFoundError), change, team.bob, None)
    (record,) = change(team.bob, "A", force=True)["overrides"]
    assert (record["by"], record["holder"]) == ("bob", "alice")


def test_a_held_task_is_claimed_only_by_force(team):
    team.alice.start("A")
    assert "alice" in team.refused(TaskClaimedError, team.bob.claim, "a", title="Mine").message
    task = team.bob.claim("A", force=True)
    assert task["manifestation"]["agent_id"] == "bob" and task["overrides"]
    assert team.alice.show() is None


def test_a_handover_is_taken_without_an_id(team):
    for name in "AB":
        team.alice.start(name)
        team.alice(handover.hand_over, task_id=name, note=f"about {name}")
    assert team.bob.show()["task_id"] == "B"
    task = team.bob.claim()
    assert (task["task_id"], task["status"], task["handover"]["note"]) == ("B", "in_progress", "about B")


def test_ids_keep_their_case_and_match_in_any_but_never_by_substring(team):
    team.alice.create("Auth-12")
    assert team.alice.claim("AUTH-12")["task_id"] == "Auth-12"
    team.refused(ValidationError, team.alice.create, "auth-12")
    assert "Auth-12" in team.refused(TaskNotFoundError, team.alice.show, "Auth-1").hint


@pytest.mark.parametrize("task_id", ["", "a b", "a/b", "../a", "é", "a\n", "a" * 129, "\u212a"])
def test_a_bad_id_is_refused(team, task_id):
    team.refused(ValidationError, team.alice.start, task_id)


def test_a_claim_with_no_id_goes_by_the_branch(team):
    team.alice.create("AUTH-1")
    team.alice.create("AUTH-12")
    team.out("checkout", "-qb", "feature/auth-12-rotate")
    assert team.alice.claim()["task_id"] == "AUTH-12"


def test_the_active_task_is_the_one_for_this_branch_else_the_last_claimed(team):
    team.out("checkout", "-qb", "first")
    team.alice.start("A")
    team.out("checkout", "-qb", "second")
    team.alice.start("B")
    team.out("checkout", "-q", "first")
    assert team.alice.show()["task_id"] == "A"
    team.out("checkout", "-q", "main")
    assert team.alice.show()["task_id"] == "B"


def test_update_adds_to_lists_and_removes_from_them(team):
    team.alice.create("A", labels=["x"], target_files=["src/a.py"])
    task = team.alice.update("A", labels=["x", "y"], target_files=["docs/"])
    assert (task["labels"], task["target_files"]) == (["x", "y"], ["src/a.py", "docs/"])
    task = team.alice.update("A", remove_labels=["x"], remove_targets=["docs"])
    assert (task["labels"], task["target_files"]) == (["y"], ["src/a.py"])
