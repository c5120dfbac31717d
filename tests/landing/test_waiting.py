"""Waiting for a task or a file."""

import json

import pytest

from tests.sync.network import eventually


def in_line(shop):
    record = shop.path / ".git/tur/waiting.json"
    return len(json.loads(record.read_text())) if record.exists() else 0


@pytest.mark.slow
def test_the_first_to_wait_is_served_first_and_the_holder_hears_once(shop):
    shop.tur("task", "claim", "A", "-t", "First", "--target", "src/", agent="alice")
    waiters = {}
    for count, agent in enumerate(("bob", "carol", "dave"), 1):
        claim = ("tur", "task", "claim", agent, "-t", "Next", "--target", "src/a.py", "--wait", "120")
        waiters[agent] = shop.start(*claim, agent=agent)
        eventually(lambda count=count: in_line(shop) == count)
    eventually(lambda: shop.inbox("alice"))
    waiters.pop("carol").kill()  # one who has died holds nobody up
    shop.tur("task", "complete", agent="alice")
    assert waiters["bob"].wait(60) == 0 and waiters["dave"].poll() is None
    shop.tur("task", "complete", agent="bob")
    assert waiters["dave"].wait(60) == 0
    assert [each.partition(",")[0] for each in shop.inbox("alice")] == ["bob waits for src/a.py"]


def test_next_waits_for_a_task_to_become_ready(shop):
    shop.tur("task", "claim", "A", "-t", "First", agent="alice")
    shop.tur("task", "create", "B", "-t", "After", "--depends-on", "A")
    waiter = shop.start("tur", "task", "next", "--claim", "--wait", "120", "--json", agent="bob")
    eventually(lambda: in_line(shop))
    shop.tur("task", "complete", agent="alice")
    assert json.loads(waiter.communicate(timeout=60)[0])["task_id"] == "B"


def test_a_wait_that_runs_out_ends_as_no_wait_would(shop):
    shop.tur("task", "claim", "A", "-t", "First", agent="alice")
    assert "alice" in shop.tur("task", "claim", "A", "--wait", "0.1", agent="bob", code=1).stderr
    assert shop.json("task", "next", "--claim", "--wait", "0.1", agent="bob") is None
    assert in_line(shop) == 0
    shop.refused("UsageError", "task", "next", "--wait", "1")
