"""Commands start no more git processes than they need."""

import json
import re

import pytest

from tests.support import Project


def traced(project, *args, **options):
    """Return a command's result, and the git commands that it ran."""
    trace = project.path.parent / "trace"
    trace.write_text("")
    env = {"GIT_TRACE": str(trace)}
    done = project.tur(*args, "--json", agent="alice", env=env, **options)
    return json.loads(done.stdout), re.findall(r"built-in: git (\S+)", trace.read_text())


def test_a_read_starts_one_git_process_in_the_folder_that_is_named(project):
    other = Project.create(project.path.parent / "other")
    project.tur("task", "create", "HERE", "-t", "In the current folder")
    other.tur("task", "create", "THERE", "-t", "In the named folder")

    tasks, commands = traced(project, "-C", other.path, "task", "list")
    assert ([each["task_id"] for each in tasks], commands) == (["THERE"], ["rev-parse"])


def test_a_packed_state_is_read_and_written_without_a_process_for_each_object(project):
    for number in range(3):
        project.tur("task", "create", f"T-{number}", "-t", "Packed")
    project.git("gc", "-q")
    (project.path / ".git/tur/index.db").unlink()

    tasks, reading = traced(project, "task", "list")
    _, writing = traced(project, "config", "write", "claims.ttl_minutes", "5")
    assert len(tasks) == 3
    # git reads the first four of a dozen objects, since that is quicker than importing dulwich's code for packs.
    assert reading.count("cat-file") <= 4 and writing.count("cat-file") <= 4
    project.tur("verify", "--strict")


@pytest.mark.parametrize("checkpoint", ["task handover -n Next", "task check 1", "note Found", "sleep"])
def test_a_checkpoint_lists_the_uncommitted_files_once_and_keeps_them(project, checkpoint):
    project.tur("task", "claim", "A", "-t", "Work", "-i", "Step", "--target", "src/", agent="alice")
    project.write({"src/a.py": "a = 2\n"})

    _, commands = traced(project, *checkpoint.split())
    assert commands.count("status") == 1
    assert [each["files"] for each in project.json("snapshot", "list")] == [["src/a.py"]]


def test_wake_asks_git_about_earlier_work_once(project):
    project.tur("task", "claim", "A", "-t", "Work", "--target", "src/", agent="bob")
    project.write({"src/a.py": "a = 2\n"})
    project.tur("task", "handover", "--to", "alice", agent="bob")

    woken, commands = traced(project, "wake")
    assert "src/a.py" in woken["briefing"]
    assert commands.count("status") == 1
