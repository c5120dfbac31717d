import pytest

from turgit.errors import FileClaimedError, LeaseLostError, TaskClaimedError, ValidationError
from turgit.session import status, wake
from turgit.tasks import finish, items
from turgit.tasks.claims import claims
from turgit.tasks.edit import write_note


@pytest.mark.parametrize(("ttl", "minutes"), [(None, 60), (0.5, 0.5)])
def test_a_lease_lives_for_its_ttl_and_queries_do_not_renew_it(team, ttl, minutes):
    team.alice.start("A", ttl=ttl)
    team.wait(minutes - 0.02)
    team.alice.show()
    team.alice(status.status)
    team.refused(TaskClaimedError, team.bob.claim, "A")
    team.wait(0.04)
    assert team.bob.claim("A")["manifestation"]["agent_id"] == "bob"


@pytest.mark.parametrize("ttl", [0, -1, float("nan"), float("inf"), 1e300])
def test_a_bad_ttl_is_refused(team, ttl):
    team.refused(ValidationError, team.alice.start, "A", ttl=ttl)


def test_any_write_renews_all_the_holders_leases_in_its_own_commit(team):
    team.alice.start("A")
    team.alice.start("B")
    for _ in range(3):
        team.wait(50)
        team.alice(write_note, content="still here")
    assert team.project.commits() == 5
    team.refused(TaskClaimedError, team.bob.claim, "A")
    team.refused(TaskClaimedError, team.bob.claim, "B")


def test_what_a_write_returns_is_what_it_stored(team):
    team.alice.start("A", work_items=["one"])
    team.wait(50)
    assert team.alice(items.check, item=1) == team.alice.show("A")


def test_claiming_again_renews_and_repeats_no_items(team):
    first = team.alice.start("A", work_items=["one", "two"], ttl=30)
    team.wait(25)
    again = team.alice.start("A", work_items=["one", "two"])
    assert (again["work_items"], again["version"]) == (first["work_items"], first["version"])
    team.wait(25)
    team.refused(TaskClaimedError, team.bob.claim, "A")


def test_a_heartbeat_never_revives_a_lease(team):
    team.alice.start("A")
    team.wait(61)
    team.alice(claims.heartbeat)
    team.alice(write_note, content="back again")
    assert team.bob.claim("A")["manifestation"]["agent_id"] == "bob"


@pytest.mark.parametrize("healed", [False, True])
def test_the_next_write_claims_a_lapsed_task_again(team, healed):
    team.alice.start("A", work_items=["one"])
    team.wait(600)
    if healed:
        team.bob(wake.wake)
    task = team.alice(items.check, item=1)
    assert (task["status"], task["work_items"][0]["done"]) == ("in_progress", True)
    team.refused(TaskClaimedError, team.bob.claim, "A")


@pytest.mark.parametrize("healed", [False, True])
def test_the_next_write_learns_that_another_has_the_task(team, healed):
    team.alice.start("A", work_items=["one"])
    team.wait(600)
    if healed:
        team.bob(wake.wake)
    team.bob.claim("A")
    assert "bob" in team.refused(LeaseLostError, team.alice, items.check, item=1).message
    team.refused(LeaseLostError, team.alice, finish.complete, task_id="A")
    assert team.alice.show() is None


def test_a_lapsed_task_is_not_resumed_over_anothers_files(team):
    team.alice.start("A", work_items=["one"], target_files=["src/"])
    team.wait(61)
    team.bob.start("B", target_files=["src/a.py"])
    team.refused((FileClaimedError, LeaseLostError), team.alice, items.check, item=1)


def test_a_released_task_is_no_longer_the_callers(team):
    team.alice.start("A")
    team.wait(61)
    team.alice(finish.release)
    assert team.alice.show() is None
