"""State that a release wrote must open, whole, in every later one. Never change these fixtures: add new ones."""

import json
from pathlib import Path

import pytest

from turgit.model import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


def holds(now, then):
    """A later release may add fields, but must keep each that was there."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


def open_whole(project, name):
    project.git("fast-import", "--quiet", "--force", stdin=(FIXTURES / f"{name}.fast-export").read_bytes())
    stored = (FIXTURES / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    found = project.json("export")
    assert len(found) == len(stored)
    assert [line for line in stored if not any(holds(doc, json.loads(line)) for doc in found)] == []
    assert project.json("verify", "--strict")["status"] == "ok"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_it_opens_whole_and_work_goes_on(project, number):
    open_whole(project, f"format-{number}")
    assert "task.verify" in [row["op"] for row in project.json("log", "--task", "A-1")]
    assert (
        project.json("recall", "when do tokens expire?")[0]["content"] == "Tokens expire after ten minutes."
    )

    assert "Item 2 is next." in project.json("wake", agent="bob")["briefing"]
    project.tur("task", "accept", "--apply", agent="bob")
    assert (project.path / "src/a.py").read_text() == "a = 2\n"
    project.tur("task", "verify", "--trust", agent="bob")
    project.tur("task", "complete", agent="bob")
    assert project.json("task", "show", "A-2")["status"] == "pending"


def test_a_plan_under_way_goes_on_to_the_trunk(project):
    """This state comes with its branches, and has landings, a review, questions, a deferral and a takeover."""
    open_whole(project, "plan-under-way")
    project.git("reset", "-q", "--hard")
    waiting = {(row["kind"], row["task_id"]) for row in project.json("report")["attention"]}
    assert waiting >= {("question", "S-3"), ("unlanded", "S-2")}
    project.tur("task", "land", "S-2", agent="person")
    assert (project.path / "taxes.txt").read_text() == "2\n"
    assert project.json("task", "start", agent="dave")["branch"] == "task/S-5"
    assert project.git("show", "task/S-5:receipts.txt").stdout == "5\n"


@pytest.mark.slow
def test_the_morning_after_a_run_goes_on_to_the_trunk(project):
    """This state comes with its branches. A run with a reviewer left a held task, a question and a proposal."""
    open_whole(project, "after-a-night")
    project.git("reset", "-q", "--hard")
    waiting = {(row["kind"], row["task_id"]) for row in project.json("report")["attention"]}
    assert waiting >= {("review", "N-3"), ("question", "N-4"), ("proposed", "IDEA")}
    assert "Did N-2." in project.tur("why", "N-2.txt:1").stdout
    project.tur("task", "review", "N-3", "--approve", agent="person")
    project.tur("task", "land", "N-3", "--trust", agent="person")
    assert not (project.path / "price.txt").exists()


@pytest.mark.slow
def test_work_that_started_early_lands_once_its_prerequisite_is_approved(project):
    """This state comes with its branches. E-2 was completed on top of E-1, which was then held."""
    open_whole(project, "early-start")
    project.git("reset", "-q", "--hard")
    assert [(row["kind"], row["task_id"]) for row in project.json("report")["attention"]] == [
        ("review", "E-1")
    ]
    project.tur("task", "review", "E-1", "--approve", agent="person")
    project.tur("task", "land", "--all", "--trust", agent="person")
    assert [(project.path / name).read_text() for name in ("price.txt", "E-2.txt")] == ["2\n", "done\n"]
