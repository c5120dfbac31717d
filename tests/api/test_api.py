"""The Python API, as a program uses it."""

import inspect
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import turgit
from turgit import errors
from turgit.api import TOOLS


@pytest.fixture
def alice(project):
    project.tur("init")
    with turgit.open(project.path / "src", agent_id="alice") as tur:
        yield tur


@pytest.fixture
def bob(project):
    return turgit.open(project.path, agent_id="bob")


def test_a_method_returns_what_its_command_prints_and_a_list_is_whole(alice, project):
    task = alice.claim_task(task_id="A", title="Rotate", target_files=(Path("a.py"),), labels={"auth"})
    assert task["target_files"] == ["src/a.py"] and task == project.json("task", "show", "A")
    for number in range(25):
        alice.create_task(title=f"Task {number}")
    assert alice.list_tasks() == project.json("task", "list") and len(alice.list_tasks()) == 26
    assert alice.show_task(task_id="A", at="HEAD~25")["version"] == 1
    alice.complete_task()
    assert alice.show_task() is None


def test_warnings_are_those_of_the_latest_call(alice):
    alice.claim_task(title="Work", work_items=["One"])
    assert "warnings" not in alice.complete_task() and "1 open item" in alice.warnings[0]
    alice.status()
    assert alice.warnings == []


def test_an_error_has_the_facts_of_its_message_in_every_front_end(alice, bob, project):
    alice.claim_task(task_id="A", title="Rotate", target_files=["a.py"], baseline="exit 3")
    with pytest.raises(errors.FileClaimedError) as refused:
        bob.claim_task(title="Tidy", target_files=["src/"])
    facts = {"path": "src/a.py", "files": ["src/a.py"], "holder": "alice", "task_id": "A"}
    assert refused.value.details == facts and refused.value.hint
    assert project.refused("FileClaimedError", "guard", "src/a.py", agent="bob")["details"] == facts
    held = project.refused("TaskClaimedError", "task", "claim", "A", agent="bob")
    assert held["details"] == {"task_id": "A", "holder": "alice"}
    assert project.refused("TaskNotFoundError", "task", "show", "B")["details"] == {"task_id": "B"}
    assert project.refused("UsageError", "nonsense")["details"] == {}
    failed = json.loads(project.tur("task", "verify", "--json", agent="alice", code=1).stderr)
    assert failed["run"] == failed["details"]["run"] and failed["run"]["exit_code"] == 3


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (errors.UsageError, {}),
        (errors.UsageError, {"title": "T", "colour": "red"}),
        (errors.ValidationError, {"title": object()}),
        (errors.ValidationError, {"title": b"bytes"}),
        (errors.ValidationError, {"title": "T", "priority": 9}),
        (errors.ValidationError, {"title": "T", "labels": [["nested"]]}),
    ],
)
def test_a_bad_argument_is_one_of_our_errors_and_stores_nothing(alice, project, error, arguments):
    before = project.tip()
    with pytest.raises(error):
        alice.create_task(**arguments)
    assert project.tip() == before


def test_one_text_where_a_list_belongs_is_not_taken_apart(alice):
    assert alice.create_task(title="T", labels="auth")["labels"] == ["auth"]


def test_it_refuses_a_folder_outside_a_repository(tmp_path):
    with pytest.raises(turgit.errors.NotARepositoryError):
        turgit.open(tmp_path / "home")


def test_threads_may_share_one(alice):
    with ThreadPoolExecutor(4) as pool:
        notes = list(pool.map(lambda number: alice.note(content=f"Note {number}"), range(8)))
    assert len({note["id"] for note in notes}) == len(alice.read_notes()) == 8


def test_each_method_has_its_signature_and_its_help(alice):
    for name, tool in TOOLS.items():
        parameters = inspect.signature(getattr(alice, name)).parameters
        assert [*parameters, "cwd"] == list(tool.schema(in_full=True)["properties"]) and getattr(
            alice, name
        ).__doc__
        assert all(each.kind is each.KEYWORD_ONLY for each in parameters.values()), name


@pytest.mark.slow
def test_mypy_sees_each_signature_and_each_document(project):
    program = """import turgit

with turgit.open(".", agent_id="alice") as tur:
    task: turgit.Task = tur.claim_task(task_id="A", title="Rotate", target_files=["src/"])
    tur.claim_task(targets=["src/"])
    tur.create_task(title="T", priority="high")
    print(task["titel"], tur.wake()["briefing"].upper())
"""
    project.write({"program.py": program})
    env = {"MYPYPATH": str(Path(turgit.__file__).parents[1])}
    said = project.run(
        sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py", env=env, code=1
    ).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["5", "6", "7"], said
