import json
from pathlib import Path

import pytest

from tests.exchange.sources import (
    PERSONA,
    TOKEN,
    TUR,
    TUR_HOME,
    column,
    load,
    memory,
    said,
    save,
    session_db,
    stored,
    tur_task,
)
from turgit.cli import import_formats
from turgit.errors import ValidationError
from turgit.exchange import importer
from turgit.exchange.export import export_state
from turgit.memory import concepts, memories, persona
from turgit.model.memory import CONCEPT, LINK, MEMORY
from turgit.model.team import BOARD, MESSAGE, NOTE
from turgit.supervise import verify
from turgit.tasks.handover import receive


@pytest.fixture
def database(team):
    save(Path.home(), TUR_HOME)
    save(team.project.path, TUR)
    return lambda session, *args, **options: session_db(
        team.project.path / f".tur/sessions/{session}/session.db", *args, **options
    )


def test_the_boards_of_all_sessions_become_one(team, database):
    database("s1", [tur_task("A", "blocked"), ("port", "80")], when="2026-03-13 09:30:00")
    started = tur_task(
        "A", "in_progress", work_items=[{"title": "One", "done": True}], target_files=["src/", "/x"]
    )
    board = [
        started,
        ("task", started[1]),
        tur_task("B", "blocked", depends_on=["A"], recommendations=["Wait."]),
        tur_task("C", "handover", context_breadcrumbs=["Handover note (2026-03-14 09:30): Yours."]),
        tur_task("D", "completed", verification_baseline={"command": f"deploy {TOKEN}"}),
        ("port", '{"http": 8080}'),
    ]
    database("s2", board, [("read", "bob", "*", "sleep_event", "Off.", '{"bob": 1}')])
    report = load(team)
    tasks = stored(team)
    assert column(tasks, "status") == {"A": "pending", "B": "blocked", "C": "handover", "D": "completed"}
    assert column(tasks, "manifestation")["A"] is None and tasks["A"]["last_holder"] == "bob"
    assert (tasks["A"]["work_items"][0]["done"], tasks["A"]["target_files"]) == (True, ["src/"])
    assert tasks["B"]["source"]["recommendations"] == ["Wait."]
    assert tasks["D"]["completion"]["agent_id"] == "bob" and said(report, "D: its baseline")
    assert column(stored(team, BOARD), "value") == {"port": {"http": 8080}}
    message = stored(team, MESSAGE)["read"]
    assert (message["timestamp"], message["acked_by"]) == ("2026-03-14T09:30:00.000Z", ["alice"])
    assert (message["type"], message["source"]) == ("inform", {"type": "sleep_event"})
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []
    again = load(team)
    assert (again["unchanged"], team.project.commits()) == (report["created"], 1)
    assert team.alice(receive.accept, task_id="C")["handover"]["note"] == "Yours."


def test_what_spans_projects_stays_out_of_the_project(team, database):
    report = load(team)
    assert report["in_user_store"] == 3  # the persona, its memory, and the concept drawn from that
    assert "private" not in json.dumps(team.alice(export_state))
    assert sorted(column(stored(team, MEMORY), "content").values()) == [
        "Größe is in millimetres.\n---\nAlways.",
        "The cart is cached.",
    ]
    (theirs,) = team.alice(memories.list_memories, scope="persona")
    assert (theirs["type"], theirs["persona"]) == ("preference", "careful")
    assert team.alice(persona.get, "Careful")["principles"] == ["Test"]
    assert said(report, "c.md", "archived") and said(report, "cache refines tabs")
    assert said(report, "tur-adm persona set Careful")


def test_so_it_does_when_the_home_folder_is_the_one_named(team):
    elsewhere = {f".tur/{PERSONA}/memories/active/e.md": memory("Another project's private fact.", "ee")}
    save(Path.home(), TUR_HOME | elsewhere)
    report = team.alice(importer.store, import_formats.read(str(Path.home() / ".tur")))
    assert report["in_user_store"] == report["created"] > 0
    assert team.alice(export_state) == []


def test_tur_s_home_may_be_the_one_that_the_variable_names(team, database, monkeypatch):
    monkeypatch.setenv("TUR_HOME", str((Path.home() / ".tur").rename(Path.home() / "elsewhere")))
    assert team.project.json("import", ".")["counts"]["persona"] == 1


def test_an_unclear_time_is_reported_wherever_it_is(team, database):
    database(
        "s1", [("port", "80"), tur_task("A", "pending")], [("m", "bob", "*", "warn", "Hi", "{}")], "soon"
    )
    graph = {f".tur/{PERSONA}/knowledge_graph.yaml": "nodes:\n- {id: idea, created_at: soon}\n"}
    report = load(team, graph)
    for place in ("key port", "key task:A", "message", "knowledge_graph.yaml"):
        assert said(report, place, "'soon' is no clear time")


def test_the_graph_points_at_our_memories_and_takes_later_answers(team, database):
    load(team)
    nodes = stored(team, CONCEPT)
    assert column(nodes, "pinned") == {"cache": False, "speed": True}
    assert stored(team, MEMORY)[nodes["cache"]["sources"][0]]["content"] == "The cart is cached."
    assert list(column(stored(team, LINK), "confidence").values()) == [0.7]
    edge = {"source": "cache", "target": "speed", "type": "depends_on"}
    team.alice(concepts.merge_answer, {"nodes": [], "edges": [edge]})
    assert list(column(stored(team, LINK), "confidence").values()) == [1.0]


def test_a_dry_run_makes_neither_store(team, database):
    assert load(team, dry_run=True)["created"] == 9
    assert team.project.tip() is None and not (Path.home() / "tur").exists()


def test_yaml_times_are_local_and_sqlite_times_are_utc(team, database):
    database("s1", [("port", "80")])
    team.project.tur("import", ".tur", env={"TZ": "JST-9"})
    assert list(column(stored(team, NOTE), "timestamp").values()) == ["2026-03-14T00:30:00.000Z"]
    assert stored(team, BOARD)["port"]["updated_at"] == "2026-03-14T09:30:00.000Z"


def test_a_memory_that_was_replaced_since_is_superseded(team, database):
    load(team)
    replaced = memory("The cart is cached.", "bb", "INSIGHT", status="superseded", superseded_by="aa")
    assert load(team, {f".tur/{PERSONA}/memories/subsumed/b.md": replaced})["updated"] == 1
    assert [each["content"] for each in team.alice(memories.list_memories, state="superseded")] == [
        "The cart is cached."
    ]


def test_a_broken_database_is_named_and_neither_store_is_made(team, database):
    error = team.refused(ValidationError, load, team, {".tur/sessions/s1/session.db": "no database" * 20})
    assert "session.db" in error.message and not (Path.home() / "tur").exists()
