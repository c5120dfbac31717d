import pytest

from turgit.errors import DependencyError, FileClaimedError
from turgit.tasks import finish


def test_finishing_the_last_dependency_unblocks_in_the_same_commit(team):
    team.alice.start("A")
    team.alice.start("B")
    assert team.bob.create("C", depends_on=["a", "B"])["depends_on"] == ["A", "B"]
    team.alice(finish.complete, task_id="A")
    assert team.status("C") == "blocked"
    team.alice(finish.complete, task_id="B")
    assert (team.status("C"), team.project.commits()) == ("pending", 5)
    team.alice(finish.reopen, task_id="A")
    assert team.status("C") == "blocked"
    assert team.bob.update("C", remove_dependencies=["a"])["status"] == "pending"


def test_cycles_and_unknown_dependencies_are_refused(team):
    team.alice.create("A")
    team.alice.create("B", depends_on=["A"], parent="A")
    team.alice.create("C", depends_on=["B"])
    assert (
        "A -> C -> B -> A" in team.refused(DependencyError, team.alice.update, "A", depends_on=["C"]).message
    )
    team.refused(DependencyError, team.alice.claim, "a", depends_on=["c"])
    team.refused(DependencyError, team.alice.update, "C", depends_on=["c"])
    team.refused(DependencyError, team.alice.create, "D", depends_on=["D"])
    team.refused(DependencyError, team.alice.create, "D", depends_on=["Z"])
    team.refused(DependencyError, team.alice.update, "A", parent="B")


def test_a_blocked_task_may_be_claimed_but_guards_nothing_until_unblocked(team):
    team.alice.create("A", target_files=["src/"])
    assert team.bob.start("B", depends_on=["A"], target_files=["src/"])["status"] == "blocked"
    team.refused(DependencyError, team.bob, finish.complete)
    team.alice.claim("A")
    team.alice(finish.complete)
    assert team.status("B") == "in_progress"
    team.refused(FileClaimedError, team.alice.start, "C", target_files=["src/a.py"])


@pytest.mark.parametrize("obstacle", ["expired", "files taken"])
def test_an_unblocked_task_is_pending_without_a_live_lease_and_free_files(team, obstacle):
    team.alice.start("A")
    team.bob.start("B", depends_on=["A"], target_files=["src/a.py"], ttl=5)
    if obstacle == "expired":
        team.wait(6)
    else:
        team.agent("carol").start("C", target_files=["src/"])
    team.alice(finish.complete)
    task = team.bob.show("B")
    assert (task["status"], task["manifestation"]) == ("pending", None)


def test_of_two_tasks_unblocked_together_only_one_gets_the_file(team):
    team.alice.start("A")
    team.bob.start("Z", depends_on=["A"], target_files=["src/a.py"])
    team.agent("carol").start("B", depends_on=["A"], target_files=["src/a.py"])
    team.alice(finish.complete)
    assert (team.status("Z"), team.status("B")) == ("in_progress", "pending")


def test_dropping_a_dependency_does_not_take_anothers_files(team):
    team.alice.start("A", target_files=["src/"])
    team.bob.start("B", depends_on=["A"], target_files=["src/"])
    team.refused(FileClaimedError, team.bob.update, remove_dependencies=["A"])
