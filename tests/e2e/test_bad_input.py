"""Bad input gets its error type and a hint, and the ref doesn't move."""

import shutil
import subprocess

import pytest

from tests.library import Team, read_only
from tests.support import Project

CASES = {
    "unknown id": ("TaskNotFoundError", "task", "claim", "NOPE"),
    "unknown id in log": ("TaskNotFoundError", "log", "--task", "NOPE"),
    "cycle": ("DependencyError", "task", "update", "A", "-d", "B"),
    "negative ttl": ("ValidationError", "task", "claim", "A", "--ttl", "-5"),
    "negative ttl, nothing ready": (
        "ValidationError",
        "task",
        "next",
        "--claim",
        "--label",
        "x",
        "--ttl",
        "-5",
    ),
    "target outside": ("ValidationError", "task", "claim", "A", "--target", "../x"),
    "broken JSON": ("ValidationError", "import", "../broken.jsonl"),
    "missing file": ("ValidationError", "import", "../missing.jsonl"),
    "long title": ("LimitExceededError", "task", "create", "-t", "x" * 501),
    "invalid UTF-8": ("ValidationError", "note", b"caf\xe9"),
    "stale version": ("VersionConflictError", "task", "claim", "A", "--if-version", "7"),
    "bad agent id": ("ValidationError", "wake", "--agent-id", "x\nTur-Op: y"),
    "unknown command": ("UsageError", "task", "clam"),
    "missing folder": ("NotARepositoryError", "-C", "nowhere", "status"),
}


@pytest.fixture
def team(project):
    team = Team(project)
    team.alice.create("A")
    team.alice.create("B", depends_on=["A"])
    yield team
    subprocess.run(["chmod", "-R", "u+w", project.path], check=True)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_bad_arguments(team, tmp_path, case):
    (tmp_path / "broken.jsonl").write_text('{"task_id": "C", "title": ')
    team.project.refused(*case)


@pytest.mark.parametrize(
    ("error", "data"),
    [("ValidationError", b"caf\xe9"), ("LimitExceededError", b"x" * (64 * 1024 + 1))],
    ids=["invalid UTF-8", "long text"],
)
def test_bad_stdin(team, error, data):
    team.project.refused(error, "note", "-", stdin=data)


@pytest.mark.parametrize("command", ["wake", "status"])
def test_no_repository(tmp_path, command):
    (tmp_path / "plain").mkdir()
    Project(tmp_path / "plain").refused("NotARepositoryError", command)
    assert list((tmp_path / "plain").iterdir()) == []


@pytest.mark.parametrize("index", ["kept", "missing"])
def test_a_read_only_git_folder_refuses_writes_and_serves_reads(team, index):
    if index == "missing":
        shutil.rmtree(team.local)
    options = read_only(team.project.path / ".git")
    team.project.refused("StoreError", "task", "claim", "A", **options)
    assert team.project.json("task", "show", "A", **options)["status"] == "pending"
    assert len(team.project.json("log", **options)) == 2


def test_a_ref_that_cannot_move_leaves_the_same_view_with_and_without_the_index(team):
    options = read_only(team.project.path / ".git/refs")
    team.project.refused("StoreError", "task", "claim", "A", **options)
    shown = team.alice.show("A")
    shutil.rmtree(team.local)
    assert team.alice.show("A") == shown and shown["status"] == "pending"


def test_an_index_that_cannot_be_written_never_serves_a_stale_view(team):
    options = read_only(team.local)
    team.project.tur("task", "claim", "A", **options)
    assert team.project.json("task", "show", "A", **options)["status"] == "in_progress"


def test_a_guess_at_a_subcommand_is_not_stored_as_a_note(project):
    assert "tur note write list" in project.refused("UsageError", "note", "list")["hint"]
    assert project.json("note", "write", "list")["content"] == "list"
