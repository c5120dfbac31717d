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


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_it_opens_whole_and_work_goes_on(project, number):
    project.git("fast-import", "--quiet", stdin=(FIXTURES / f"format-{number}.fast-export").read_bytes())
    stored = (FIXTURES / f"format-{number}.jsonl").read_text(encoding="utf-8").splitlines()
    found = project.json("export")
    assert len(found) == len(stored)
    assert [line for line in stored if not any(holds(doc, json.loads(line)) for doc in found)] == []
    assert project.json("verify", "--strict")["status"] == "ok"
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
