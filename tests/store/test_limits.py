import pytest

from tests.library import lines
from turgit.errors import LimitExceededError
from turgit.session import sleep
from turgit.tasks.edit import write_note
from turgit.tasks.handover import handover

TEXT = 64 * 1024

WRITERS = {
    "note": lambda agent, text: agent(write_note, content=text),
    "objective": lambda agent, text: agent.update(objective=text),
    "item": lambda agent, text: agent.update(work_items=[text]),
    "breadcrumb": lambda agent, text: agent.update(breadcrumbs=[text]),
    "handover": lambda agent, text: agent(handover.hand_over, note=text),
    "sleep": lambda agent, text: agent(sleep.sleep, text),
}


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_a_text_may_have_64_kib_and_not_a_byte_more(team, writer):
    team.alice.start("A")
    team.refused(LimitExceededError, writer, team.alice, "é" * (TEXT // 2) + "x")
    writer(team.alice, "é" * (TEXT // 2))
    assert team.project.commits() == 2


def test_a_title_may_have_500_characters(team):
    team.refused(LimitExceededError, team.alice.create, "A", "x" * 501)
    assert team.alice.create("A", "語" * 500)["title"] == "語" * 500


def test_a_task_may_have_1000_items(team):
    assert len(team.alice.create("A", work_items=[f"step {n}" for n in range(1000)])["work_items"]) == 1000
    team.refused(LimitExceededError, team.alice.update, "A", work_items=["one more"])


def test_a_document_may_not_pass_1_mib(team):
    team.alice.create("A", breadcrumbs=[f"{n} " + "x" * 60_000 for n in range(17)])
    team.refused(LimitExceededError, team.alice.update, "A", breadcrumbs=["y" * 60_000])


@pytest.mark.parametrize("depth", [70, 900, 100_000])
def test_deep_nesting_is_refused(team, depth):
    line = '{"task_id": "A", "title": "T", "x": ' + "[" * depth + "]" * depth + "}"
    team.refused(LimitExceededError, team.alice.load, line)


def test_nesting_within_the_limit_is_kept(team):
    value = 1
    for _ in range(60):
        value = [value]
    team.alice.load(lines({"task_id": "A", "title": "T", "x": value}))
    assert team.alice.show("A")["x"] == value
