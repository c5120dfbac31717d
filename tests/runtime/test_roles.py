"""What a runner's worker, reviewer and planner may do, in each front end."""

import importlib
import json
import os
import pkgutil
import sys

import click
import pytest

import turgit
from tests.mcp.client import connect
from tests.role_support import assigned
from tests.support import Project
from turgit import errors
from turgit.api import TOOLS
from turgit.cli import root
from turgit.runtime import roles
from turgit.store.operation import Operation


@pytest.fixture
def planned(project):
    project.tur("init", "--no-hooks")
    project.tur("task", "create", "DONE", "-t", "Earlier")
    project.tur("task", "cancel", "DONE")
    project.tur("task", "create", "OTHER", "-t", "Another's", "--item", "theirs")
    fields = ("--target", "src/a.py", "--item", "first", "--label", "night", "--depends-on", "DONE")
    project.tur("task", "create", "A", "-t", "Mine", "--baseline", "test -f src/a.py", *fields)
    return project


@pytest.fixture
def worker(planned):
    with assigned(planned, "A") as agent:
        yield agent


def commands(command, path):
    if not isinstance(command, click.Group):
        yield " ".join(path)
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from commands(command.get_command(context, name), [*path, name])


def test_the_table_classifies_every_command_tool_and_write():
    names = {*commands(root.group("tur"), []), *commands(root.group("tur-adm"), ["tur-adm"])}
    assert names - roles.ROLES_BY_COMMAND.keys() == set(), "add these to GRANTS in turgit/runtime/roles.py"
    for tool in TOOLS.values():
        assert len({roles.ROLES_BY_COMMAND[name] for name in tool.commands}) == 1, tool.name
    modules = [each.name for each in pkgutil.walk_packages(turgit.__path__, "turgit.")]
    writes = {
        value.name
        for name in modules
        if name != "turgit.__main__"
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, Operation) and value.form == "write"
    }
    assert writes - roles.ROLES_BY_WRITE.keys() == set(), "add these to GRANTS in turgit/runtime/roles.py"


def test_a_worker_is_refused_what_is_for_people(planned, worker):
    worker.tur("task", "ask", "Which one?")
    created = planned.json("log", "--task", "OTHER")[-1]["commit"]
    for words in (
        ("config", "write", "landing.check", "true"),
        ("task", "answer", "A", "The first."),
        ("task", "review", "A", "--approve"),
        ("task", "defer", "A"),
        ("task", "complete", "--force"),
        ("task", "verify", "--trust"),
        ("undo", created),
        ("undo",),  # it would withdraw the question
        ("import", "README.md"),
        ("run", "true"),
        ("hook", "uninstall"),
        ("snapshot", "restore", "--task", "OTHER"),
        ("snapshot", "drop", "abcd"),
    ):
        worker.denied(*words)
    assert "tur task complete" in worker.denied("task", "land")["hint"]
    assert "may not run `tur-adm clean`" in worker.run("tur-adm", "clean", code=1).stderr
    assert [row["kind"] for row in planned.json("report")["attention"]] == ["question"]


def test_a_worker_leaves_other_tasks_alone(worker):
    for words in (
        ("task", "update", "OTHER", "--label", "later"),
        ("task", "cancel", "OTHER"),
        ("task", "claim", "OTHER"),
        ("task", "start", "OTHER"),
        ("task", "next", "--claim"),
        ("task", "claim", "NEW", "-t", "A task of its own making"),
        ("task", "reopen", "DONE"),
        ("task", "create", "-t", "In the way", "--parent", "OTHER"),
        ("board", "write", "task:OTHER", '{"status": "completed"}'),
        ("board", "write", "task:OTHER", '{"work_items": []}'),
    ):
        worker.denied(*words)


def test_a_worker_cannot_empty_its_task(worker):
    for words in (
        ("task", "cancel"),
        ("task", "update", "--baseline", ""),
        ("task", "update", "--remove-target", "src/a.py"),
        ("task", "update", "--remove-label", "night"),
        ("task", "update", "--remove-dependency", "DONE"),
        ("task", "update", "--title", "Nothing"),
        ("item", "remove", "1"),
        ("board", "write", "task", '{"verification_baseline": null}'),
        ("board", "write", "task", '{"deferred": {"reason": "no"}}'),
        ("board", "write", "task", '{"work_items": [{"id": 1, "title": "easier"}]}'),
    ):
        worker.denied(*words)


def test_a_worker_does_its_task_and_takes_back_its_own_additions(planned, worker):
    briefing = worker.json("wake")["briefing"]
    assert "Mine" in briefing and "READY WORK" not in briefing
    worker.tur("task", "start", "A")
    worker.tur("task", "update", "--target", "src/b.py")
    worker.tur("item", "add", "second")
    worker.tur("item", "done", "2")
    worker.tur("item", "remove", "2")
    worker.tur("task", "update", "--remove-target", "src/b.py")
    worker.tur("note", "A slip.")
    worker.tur("undo")
    worker.tur("learn", "The tests need no database.")
    worker.tur("message", "send", "Hello.")
    worker.commit({"src/a.py": "a = 2\n"})
    worker.tur("task", "check", "1")
    worker.tur("task", "verify")
    assert "tur task land" not in worker.tur("task", "complete", "-n", "Raised a.").stdout
    worker.tur("sleep")
    task = planned.json("task", "show", "A")
    assert (task["completion"]["summary"], task["landing"]["state"]) == ("Raised a.", "unlanded")


def test_hints_leave_out_what_the_role_forbids(planned, worker):
    planned.tur("task", "claim", "OTHER", agent="bob")
    worker.tur("task", "create", "P", "-t", "Part", "--parent", "A")
    planned.tur("task", "claim", "P", agent="bob")
    hint = worker.refused("NotHolderError", "task", "update", "P", "--label", "x")["hint"]
    assert hint == 'ask: tur message send bob "..."'
    assert "tur task ask" in worker.refused("TaskClaimedError", "task", "claim", "OTHER")["hint"]


def test_the_role_outlasts_another_id_and_another_folder(planned, worker):
    land = ("config", "write", "landing.check", "true")
    worker.denied(*land, "--agent-id", "human")
    for variable in ("TUR_AGENT_ID", "TUR_RUNNER_AGENT"):
        worker.denied(*land, env={variable: ""})
    worker.at(planned).denied(*land, env={"TUR_AGENT_ID": "human"})
    assert worker.json("note", "Mine.", "--agent-id", "human")["sender"] == "run-1"


def test_a_person_is_not_taken_for_the_runner_that_worked_in_their_checkout(planned):
    complete(planned, "A", "runner")
    reviewed = planned.json("task", "review", "A", "--reject", "-n", "No.")
    assert reviewed["reviews"][0]["by"] != "runner"


def test_a_person_in_the_worktree_and_the_runner_have_no_role(planned, worker):
    worker.tur("task", "ask", "Which one?")
    answered = Project(worker.path).json("task", "answer", "A", "The first.")
    assert not answered["questions"][0]["answer"]["by"].startswith("run-")
    assert "The first." in worker.tur("message", "read").stdout
    planned.tur("task", "complete", "A", "--force", "--agent-id", "run-1")


def test_the_role_ends_with_the_attempt_and_stays_in_its_repository(planned, tmp_path):
    with assigned(planned, "A") as agent:
        agent.at(Project.create(tmp_path / "scratch")).tur("config", "write", "landing.check", "true")
    agent.tur("config", "write", "landing.check", "true")


def test_the_python_api_is_refused_too(worker, monkeypatch):
    for name, value in worker.variables.items():
        monkeypatch.setenv(name, value)
    tur = turgit.open(worker.path, "human")
    for call in (tur.land_task, tur.cancel_task, lambda: tur.complete_task(force=True)):
        with pytest.raises(errors.NotAllowedError):
            call()
    assert tur.show_task()["task_id"] == "A"


@pytest.mark.slow
def test_a_server_with_a_filtered_environment_keeps_the_role(worker):
    """The harness, here a Python process, has the variables. The server that it starts has none."""
    harness = (
        "import os, subprocess, sys\n"
        "kept = {name: os.environ[name] for name in ('PATH', 'HOME')}\n"
        "sys.exit(subprocess.call(['tur-mcp'], env=kept))"
    )
    with connect(sys.executable, "-c", harness, cwd=worker.path, env=os.environ | worker.variables) as server:
        assert "complete_task" in server.tools() and "land_task" not in server.tools()
        server.refused("NotAllowedError", "land_task")
        server.refused("NotAllowedError", "complete_task", force=True)
        assert server("note", content="Found it.")["sender"] == "run-1"


def complete(planned, task_id, agent_id):
    with assigned(planned, task_id, agent_id=agent_id) as agent:
        agent.commit({f"{task_id}.txt": "work\n"})
        agent.tur("task", "verify", code=None)
        agent.tur("task", "complete")


def test_a_reviewer_reads_and_reviews_its_own_task(planned):
    complete(planned, "A", "run-1")
    complete(planned, "OTHER", "run-2")
    with assigned(planned, "A", "reviewer", "run-3") as reviewer:
        reviewer.tur("wake")
        assert "A.txt" in reviewer.tur("task", "diff", "A").stdout
        reviewer.denied("task", "review", "OTHER", "--approve")
        reviewer.denied("task", "reopen", "A")
        assert "tur task review A" in reviewer.denied("task", "land", "A")["hint"]
        reviewer.tur("task", "review", "A", "--reject", "-n", "No test.")


def test_a_planner_only_reads(planned):
    with assigned(planned, None, "planner") as planner:
        assert "Mine" in planner.tur("task", "list").stdout
        for words in (("task", "create", "-t", "x"), ("task", "next", "--claim"), ("note", "x")):
            planner.denied(*words)


def ready(project):
    return {task["task_id"] for task in project.json("task", "list", "--ready")} - {"OTHER"}


def test_parts_are_ready_to_a_depth_of_two_and_other_work_is_proposed(planned, worker):
    worker.tur("task", "create", "P1", "-t", "Part", "--parent", "A")
    assert "proposed" in worker.tur("task", "create", "F", "-t", "Follow-up").stderr
    assert ready(planned) == {"P1"}
    assert planned.json("task", "show", "P1")["labels"] == ["night"]
    worker.tur("task", "verify")
    assert "open parts" in worker.refused("EvidenceError", "task", "complete")["message"]
    worker.denied("task", "approve", "F")
    worker.denied("task", "update", "F", "--parent", "A")
    worker.tur("board", "write", "task:F", json.dumps({"proposed": False}))
    with assigned(planned, "P1", agent_id="run-2") as second:
        second.tur("task", "create", "P2", "-t", "Deeper", "--parent", "P1")
        second.tur("task", "create", "P3", "-t", "Too deep", "--parent", "P2")
    rows = [row for row in planned.json("report")["attention"] if row["kind"] == "proposed"]
    assert {row["hint"] for row in rows} == {"tur task approve F", "tur task approve P3"}
    planned.tur("task", "approve", "F")
    planned.tur("task", "cancel", "P3")
    assert ready(planned) == {"F", "P2"}
    assert not [row for row in planned.json("report")["attention"] if row["kind"] == "proposed"]


def test_uncommitted_work_is_not_done(planned):
    planned.tur("task", "create", "B", "-t", "Names no files", "--baseline", "echo ran > report.xml")
    with assigned(planned, "B") as agent:
        agent.commit({"src/b.py": "import helper\n"})
        agent.write({"src/helper.py": "n = 1\n", "README.md": "edited\n", "src/__pycache__/b.pyc": "cache"})
        agent.tur("task", "verify")
        error = agent.refused("EvidenceError", "task", "complete")
        assert error["details"]["files"] == ["README.md", "src/helper.py"]
        agent.commit({"src/helper.py": "n = 1\n", "README.md": "edited\n"})
        agent.tur("task", "verify")
        agent.tur("task", "complete")


def test_work_that_is_left_on_another_branch_is_not_done(planned, worker):
    worker.commit({"src/a.py": "a = 2\n"})
    worker.git("switch", "-qc", "side")
    worker.commit({"src/a.py": "a = 2\nreal = 1\n"}, message="Work\n\nTur-Task: A\nTur-Agent: run-1")
    worker.git("switch", "-q", "-")
    worker.tur("task", "verify")
    assert "git merge side" in worker.refused("EvidenceError", "task", "complete")["hint"]
    worker.commit({"src/a.py": "a = 2\nreal = 1\n"})
    worker.tur("task", "verify")
    worker.tur("task", "complete")


def test_work_that_reached_the_trunk_where_no_hook_ran_is_not_done(planned, worker):
    worker.commit({"src/a.py": "a = 2\n"})
    worker.at(planned).git("merge", "-q", "task/A")
    worker.tur("task", "verify")
    assert "on the trunk already" in worker.denied("task", "complete")["message"]
