"""A rejection stands until somebody approves, and what reviewers said reaches the next agent."""

import shlex

import pytest

from tests.landing.shop import attention, on_trunk

pytestmark = pytest.mark.slow


def reject(shop, task_id="A", note="It drops the users table.", agent="carol"):
    return shop.json("task", "review", task_id, "--reject", "-n", note, agent=agent)


@pytest.mark.parametrize("how", ["empty commit", "amended", "cancelled and reopened"])
def test_a_rejection_stands_until_somebody_approves(shop, how):
    place = shop.done("alice", "A", {"a": "unsafe\n"})
    reject(shop)
    if how == "empty commit":
        place.git("commit", "-q", "--allow-empty", "-m", "Again")
    elif "reopened" in how:
        shop.tur("task", "reopen", "A")
        if "cancelled" in how:
            shop.tur("task", "cancel", "A")
            shop.tur("task", "reopen", "A")
        shop.begin("bob", "A").tur("task", "complete")
    else:
        place.commit({"a": "safe\n"}, "--amend")
    assert shop.landing("A")["review"]["verdict"] == "rejected"
    assert "users table" in shop.fails_to_land("A", "--force")["message"]
    shop.fails_to_land("--all")
    shop.tur("task", "review", "A", "--approve", agent="dora")
    task = shop.json("task", "land", "A")
    assert [each["verdict"] for each in task["reviews"]] == ["rejected", "approved"]
    assert task["landing"]["review"]["by"] == "dora" and on_trunk(shop) == {"a"}


def test_the_approval_of_a_fix_does_not_cover_going_back_on_it(shop):
    place = shop.done("alice", "A", {"a": "unsafe\n"})
    reject(shop)
    place.commit({"a": "safe\n"})
    shop.tur("task", "review", "A", "--approve", agent="carol")
    place.git("revert", "--no-edit", "HEAD")
    assert shop.landing("A")["review"] is None
    assert "needs an approval" in shop.fails_to_land("A")["message"]


def test_a_rejection_during_the_check_is_kept(shop):
    shop.done("alice", "A", {"a": "unsafe\n"})
    check = f"cd {shlex.quote(str(shop.path))} && tur task review A --reject -n No --agent-id carol"
    shop.tur("config", "write", "landing.check", check)
    assert "carol rejected A" in shop.fails_to_land("A")["message"]
    assert shop.landing("A")["review"]["note"] == "No"


def test_the_reports_advice_has_it_redone_with_the_reasons_and_does_not_land_it(shop):
    shop.done("alice", "A", {"a": "unsafe\n"})
    reject(shop)
    (row,) = attention(shop, "review")
    assert "users table" in row["summary"] and not attention(shop, "unlanded")
    shop.run(*shlex.split(row["hint"]), "-n", "Keep the old column.")
    place = shop.begin("bob", "A")
    briefing = place.tur("wake").stdout
    assert "users table" in briefing and "Keep the old column." in briefing
    place.finish({"a": "safe\n"})
    (row,) = attention(shop, "review")
    assert "+safe" in shop.run(*shlex.split(row["hint"])).stdout and "--approve" in row["summary"]
    assert on_trunk(shop) == set() and "Keep the old column." in shop.tur("task", "show", "A").stdout


def test_a_task_without_commits_can_be_reviewed(shop):
    shop.begin("alice", "A").tur("task", "complete")
    reject(shop, note="Nothing was done.")
    assert [row["hint"] for row in attention(shop, "review")] == ["tur task reopen A"]
    shop.tur("task", "review", "A", "--approve", agent="carol")
    assert not attention(shop, "review")


def test_an_approval_does_not_lift_a_rejection_that_its_clone_had_not_seen(shop):
    shop.publish()
    shop.done("alice", "A", {"a": "unsafe\n"})
    shop.tur("sync")
    other = shop.clone("other", "--no-hooks")
    remote = shop.path.parent / "remote.git"
    remote.rename(remote.with_name("away"))
    reject(other)
    shop.tur("task", "review", "A", "--approve", agent="dora")
    remote.with_name("away").rename(remote)
    for clone in (other, shop, other):
        clone.tur("sync")
    for clone in (shop, other):
        task = clone.json("task", "show", "A")
        assert [each["by"] for each in task["reviews"]] == ["carol", "dora"]
        assert task["landing"]["review"]["by"] == "carol"
    shop.fails_to_land("A")


def test_a_part_of_a_rejected_task_needs_an_approval_too(shop):
    shop.done("alice", "A", {"a": "unsafe\n"})
    reject(shop)
    shop.tur("task", "reopen", "A")
    shop.tur("task", "create", "A1", "-t", "Part", "--parent", "A")
    place = shop.begin("bob", "A2", "--parent", "A1")
    assert "users table" in place.tur("wake").stdout
    place.finish({"a": "unsafe\n"})
    assert "a part of A, which carol rejected" in shop.fails_to_land("A2", "--force")["message"]
    (row,) = attention(shop, "review")
    assert row["task_id"] == "A2" and "users table" in row["summary"]
    shop.tur("task", "review", "A2", "--approve", agent="carol")
    shop.tur("task", "land", "A2")
    assert on_trunk(shop) == {"a"}
