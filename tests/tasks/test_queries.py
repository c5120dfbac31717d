from tests.library import ids
from turgit.errors import ValidationError
from turgit.tasks import finish, queries, readiness
from turgit.tasks.claims import claims


def test_a_task_always_has_every_list(team):
    task = team.alice.create(None)
    assert team.alice.show(task["task_id"]) == task
    assert (task["status"], task["priority"], task["manifestation"]) == ("pending", 2, None)
    for name in ("depends_on", "labels", "work_items", "target_files", "context_breadcrumbs"):
        assert task[name] == []


def test_next_goes_by_priority_then_age_and_skips_what_cannot_be_claimed(team):
    team.alice.start("held", priority=0, target_files=["src/"])
    team.alice.create("blocked", priority=0, depends_on=["held"])
    team.alice.create("overlapping", priority=0, target_files=["src/a.py"])
    for name, priority in (("low", 4), ("older", 2), ("newer", 2), ("urgent", 1)):
        team.alice.create(name, priority=priority)
    order = ["urgent", "older", "newer", "low"]
    assert ids(team.bob(queries.list_tasks, ready=True)) == order
    assert ids(team.bob(claims.claim_next) for _ in order) == order
    tip = team.project.tip()
    assert team.bob(claims.claim_next) is None
    assert team.project.tip() == tip


def test_next_offers_a_task_whose_lease_has_expired(team):
    team.alice.start("A")
    assert team.bob(readiness.next_task) is None
    team.wait(61)
    assert team.bob(claims.claim_next)["manifestation"]["agent_id"] == "bob"


def test_list_puts_open_tasks_first_and_filters(team):
    team.alice.start("done", priority=0, labels=["api"])
    team.alice(finish.complete)
    team.alice.start("mine", "Rotate refresh tokens", labels=["api"])
    team.bob.start("his", objective='100% of "quotes" AND *')
    team.bob.create("free")

    def listed(**filters):
        return ids(team.alice(queries.list_tasks, **filters))

    assert listed() == ["mine", "his", "free", "done"]
    assert listed(status=["completed", "pending"]) == ["free", "done"]
    assert listed(label="api") == ["mine", "done"]
    assert listed(label="api", status=["completed"]) == ["done"]
    assert listed(mine=True) == ["mine"]
    assert listed(search="TOKENS rotate") == ["mine"]
    assert listed(search='"quotes" AND *') == ["his"]
    assert (listed(limit=2), listed(limit=0)) == (["mine", "his"], [])
    team.refused(ValidationError, listed, status=["finished"])
