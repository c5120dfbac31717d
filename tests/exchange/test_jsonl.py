import json

import pytest

from tests.library import EXAMPLE, Team, ids, lines
from tests.support import Project
from turgit.cli import import_formats
from turgit.errors import DependencyError, LimitExceededError, ValidationError
from turgit.exchange import importer
from turgit.exchange.export import FILE_SCHEMA, export_state
from turgit.session import sleep, wake
from turgit.store import limits, settings
from turgit.supervise import verify
from turgit.tasks import finish, items, queries
from turgit.tasks.edit import write_note
from turgit.tasks.handover import handover


def task(task_id, **fields):
    return {"task_id": task_id, "title": "T", **fields}


def test_an_export_comes_back_as_it_was_in_one_commit(team, tmp_path):
    team.alice(wake.wake)
    team.alice(settings.change, "claims.enforce", "warn")
    team.alice.start("A", "Größe \u2028 語", work_items=["one", "two"], target_files=["src/"])
    team.alice(items.check, item=1)
    team.alice(write_note, content="two\r\nlines")
    team.bob.start("B", depends_on=["A"], priority=0)
    team.bob.start("C")
    team.bob(handover.hand_over, task_id="C", note="yours")
    team.alice(sleep.sleep, "bye")
    exported = team.alice(export_state)
    other = Team(Project.create(tmp_path / "other"))
    for _ in range(2):
        other.agent("carol").load(lines(*exported))
        assert other.alice(export_state) == exported
        assert other.project.commits() == 1


def test_the_documented_example_is_valid_as_it_stands(team):
    team.bob.load(lines(EXAMPLE))
    stored = team.bob.show("AUTH-12")
    assert all(stored[name] == EXAMPLE[name] for name in EXAMPLE if name != "work_items")
    assert stored["work_items"] == [
        {"id": 1, "title": "Add the reuse check", "done": True, "status": "completed"}
    ]


@pytest.mark.parametrize(
    "docs",
    [
        [task("A")],
        [task("A", work_items=[{"title": "one"}, {"title": "two"}])],
        [task("B", depends_on=["A"]), task("A")],
        [task("A", status="in_progress")],
        [task("A", status="handover")],
        [task("A", title="First"), task("a", title="Second")],
    ],
    ids=["plain", "items", "dependency", "no lease", "no packet", "twice"],
)
def test_an_import_is_safe_to_repeat(team, docs):
    team.alice.load(lines(*docs))
    before = team.alice(queries.list_tasks)
    team.alice.load(lines(*docs))
    assert team.alice(queries.list_tasks) == before
    assert team.project.commits() == 1


def test_a_repeated_import_undoes_no_work(team):
    source = lines(task("A", status="pending", work_items=[{"title": "one"}]))
    team.alice.load(source)
    team.alice.claim("A")
    team.alice(items.check, item=1)
    done = team.alice(finish.complete)
    team.alice.load(source)
    assert team.alice.show("A")["work_items"] == done["work_items"]
    assert team.status("A") == "completed"


def test_an_import_takes_neither_a_held_task_nor_its_files(team):
    held = team.alice.start("A", target_files=["src/"])
    lease = {**held["manifestation"], "agent_id": "bob", "claimed_at": "2020-01-01T00:00:00Z"}
    theirs = {"status": "in_progress", "manifestation": lease, "target_files": ["src/a.py"], "version": 9}
    team.bob.load(lines(task("A", **theirs), task("B", **theirs)))
    assert team.alice.show("A") == held
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []


def test_a_dry_run_stores_nothing(team):
    team.alice.create("A")
    assert team.alice.load(lines(task("B")), dry_run=True)["created"] == 1
    assert (ids(team.alice(queries.list_tasks)), team.project.commits()) == (["A"], 1)


@pytest.mark.parametrize(
    "line",
    [
        '{"task_id": "B", ',
        "42",
        '{"task_id": "B"}',
        '{"task_id": "B", "title": "\\ud800"}',
        '{"task_id": "B", "title": "T", "x": NaN}',
        '{"task_id": "B", "title": "T", "x": 1e999}',
        json.dumps(task("B", target_files=["../x"])),
        json.dumps(task("B", work_items=[["a list"]])),
        json.dumps(task("B", manifestation={"agent_id": "bob", "claimed_at": "2026-13-45T25:61:00Z"})),
        json.dumps({"$schema": "https://example.invalid/other.json"}),
        json.dumps({"$schema": FILE_SCHEMA, "path": "../../config", "base64": ""}),
        json.dumps({"$schema": FILE_SCHEMA, "path": "format.json", "text": '{"format": 9}'}),
    ],
)
def test_one_bad_line_is_named_and_nothing_is_imported(team, line):
    assert "line 2" in team.refused(ValidationError, team.alice.load, lines(task("A")) + line).message
    assert team.alice(queries.list_tasks) == []


def test_a_link_takes_the_case_of_its_task(team):
    team.alice.create("Here")
    source = lines(
        task("A", depends_on=["HERE", "later", "LATER", "goNe"], parent="later"), task("Later"), task("here")
    )
    for _ in range(2):
        team.alice.load(source)
        stored = team.alice.show("A")
        assert (stored["depends_on"], stored["parent"]) == (["Here", "Later", "goNe"], "Later")
        assert team.project.commits() == 2


def test_a_cycle_is_refused(team):
    team.refused(
        DependencyError, team.alice.load, lines(task("A", depends_on=["b"]), task("B", depends_on=["A"]))
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_files_from_windows_are_read(team, tmp_path, encoding):
    source = '{"task_id": "A", "title": "Größe"}\r\n\r\n{"task_id": "B", "title": "語"}\r\n'
    (tmp_path / "in.jsonl").write_bytes(source.encode(encoding))
    team.alice.load(limits.read_text(str(tmp_path / "in.jsonl")))
    assert [each["title"] for each in team.alice(queries.list_tasks)] == ["Größe", "語"]


def test_a_file_over_256_mib_is_refused(tmp_path):
    with open(tmp_path / "huge.jsonl", "wb") as file:
        file.truncate(256 * 2**20 + 1)
    with pytest.raises(LimitExceededError):
        limits.read_text(str(tmp_path / "huge.jsonl"))


@pytest.mark.parametrize("id_key", ["task_id", "id"])
def test_short_keys_and_loose_values_are_read(team, id_key):
    first = {
        id_key: "A",
        "title": "T",
        "items": ["one", "[x] two"],
        "targets": "a.py, b.py",
        "baseline": "true",
    }
    second = {id_key: 7, "title": "T", "work_items": [{"text": "one"}], "priority": None, "after": "A"}
    source = lines(first | {"priority": "1", "expect": "ok", "status": "todo"}, second)
    report = team.alice(importer.store, import_formats.read_text(source, "input"))
    assert (report["format"], report["warnings"]) == ("turgit", [])
    one, two = team.alice.show("A"), team.alice.show("7")
    assert [(item["title"], item["done"]) for item in one["work_items"]] == [("one", False), ("two", True)]
    assert (one["target_files"], one["priority"]) == (["a.py", "b.py"], 1)
    assert one["verification_baseline"] == {"command": "true", "expected_result": "ok"}
    assert (two["priority"], two["depends_on"], two["work_items"][0]["title"]) == (2, ["A"], "one")
    assert team.alice.load(source)["unchanged"] == 2


def test_a_key_that_is_not_read_is_named(team):
    report = team.alice.load(
        lines(task("A", owner="bob"), task("B", owner="bob", items=["a"], work_items=[]))
    )
    assert report["warnings"] == [
        "input, line 1 and 1 more: the key 'owner' is not read, and is only stored",
        "input, line 2: the key 'items' is not read, and is only stored",
    ]


def test_a_line_without_an_id_gets_the_same_one_each_time(team):
    source = lines({"title": "Same"}, {"title": "Same"}, {"title": "Other", "task_id": None})
    assert team.alice(importer.store, import_formats.read_text(source, "input"))["created"] == 3
    assert team.alice.load(source)["unchanged"] == 3
