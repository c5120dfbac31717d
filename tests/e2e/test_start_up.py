"""The ways in which a command saves time must not change what it does. Each runs as a process of its own."""

import json
import re

import pytest

from tests.support import Project


def traced(project, *args, **options):
    """A command's result, the git commands that it ran, and the modules that it loaded."""
    trace = project.path.parent / "trace"
    trace.write_text("")
    env = {"GIT_TRACE": str(trace), "PYTHONPROFILEIMPORTTIME": "1"}
    done = project.tur(*args, "--json", agent="alice", env=env, **options)
    modules = set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr))
    return json.loads(done.stdout), re.findall(r"built-in: git (\S+)", trace.read_text()), modules


def test_the_repository_that_was_found_early_gives_way_to_the_one_that_is_named(project):
    other = Project.create(project.path.parent / "other")
    project.tur("task", "create", "HERE", "-t", "In the current folder")
    other.tur("task", "create", "THERE", "-t", "In the named folder")

    tasks, _, _ = traced(project, "-C", other.path, "task", "list")
    assert [each["task_id"] for each in tasks] == ["THERE"]
    tasks, commands, _ = traced(project, "task", "list")
    assert ([each["task_id"] for each in tasks], commands) == (["HERE"], ["rev-parse"])


def test_a_small_write_to_a_packed_state_loads_no_code_for_packs(project):
    project.tur("board", "write", "key", "old", agent="alice")
    project.git("gc", "-q")

    _, commands, modules = traced(project, "config", "write", "claims.ttl_minutes", "5")
    assert "cat-file" in commands
    assert "dulwich.objects" in modules
    assert "dulwich.pack" not in modules
    project.tur("verify", "--strict")


def test_a_large_read_of_a_packed_state_starts_few_processes(project):
    for number in range(10):
        project.tur("task", "create", f"T-{number}", "-t", "Packed")
    project.git("gc", "-q")
    (project.path / ".git/tur/index.db").unlink()

    tasks, commands, _ = traced(project, "task", "list")
    assert len(tasks) == 10
    assert commands.count("cat-file") <= 4


@pytest.mark.parametrize("checkpoint", ["task handover -n Next", "task check 1", "note Found", "sleep"])
def test_a_checkpoint_lists_the_uncommitted_files_once_and_keeps_them(project, checkpoint):
    project.tur("task", "claim", "A", "-t", "Work", "-i", "Step", "--target", "src/", agent="alice")
    project.write({"src/a.py": "a = 2\n"})

    _, commands, _ = traced(project, *checkpoint.split())
    assert commands.count("status") == 1
    assert [each["files"] for each in project.json("snapshot", "list")] == [["src/a.py"]]


def test_wake_asks_git_about_earlier_work_once(project):
    project.tur("task", "claim", "A", "-t", "Work", "--target", "src/", agent="bob")
    project.write({"src/a.py": "a = 2\n"})
    project.tur("task", "handover", "--to", "alice", agent="bob")

    woken, commands, _ = traced(project, "wake")
    assert "src/a.py" in woken["briefing"]
    assert commands.count("status") == 1
