import json
import multiprocessing
import os
import shutil
import signal
import sys

import pytest

from tests.library import Team, assert_sound, ids, lines
from turgit.runtime.workspace import Workspace
from turgit.supervise import verify
from turgit.tasks import items, queries
from turgit.tasks.edit import write_note
from turgit.team import notes

pytestmark = pytest.mark.slow

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks its writers")


@pytest.fixture
def team(project):
    return Team(project)


def race(places, command):
    """Start eight agents at once. Each one's exit code, and the JSON that it printed."""
    started = [places[n % len(places)].start("tur", *command(n), "--json", agent=f"a{n}") for n in range(8)]
    ended = [(process, *process.communicate(timeout=300)) for process in started]
    return [(process.returncode, json.loads(out or err)) for process, out, err in ended]


def forked(count, work):
    """Run `work(n)` in processes of their own, all let go at one moment. Their exit codes."""
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(count)

    def run(n):
        barrier.wait(300)
        work(n)

    processes = [context.Process(target=run, args=(n,)) for n in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(300)
    return [process.exitcode for process in processes]


@pytest.mark.parametrize("prize", ["task", "file"])
def test_of_eight_claims_from_two_worktrees_one_wins(project, prize):
    def command(n):
        return "task", "claim", "A" if prize == "task" else f"T-{n}", "-t", "T", "--target", "src/a.py"

    results = race([project, project.worktree("other")], command)
    (winner,) = [task["manifestation"]["agent_id"] for code, task in results if code == 0]
    refusals = [(code, error["error_type"], winner in error["message"]) for code, error in results if code]
    assert refusals == [(1, f"{prize.title()}ClaimedError", True)] * 7
    assert project.commits() == 1


def test_eight_agents_get_eight_different_tasks(team):
    team.alice.load(lines(*({"task_id": f"T-{n}", "title": "T"} for n in range(8))))
    results = race([team.project], lambda n: ("task", "next", "--claim"))
    assert sorted(ids(task for _, task in results)) == [f"T-{n}" for n in range(8)]


@needs_fork
def test_64_parallel_checks_are_all_stored(team):
    team.alice.start("A", work_items=[f"step {n}" for n in range(64)])
    assert (
        forked(64, lambda n: Workspace(team.project.path, "alice").run(items.check, item=n + 1)) == [0] * 64
    )
    task = team.alice.show("A")
    assert all(item["done"] for item in task["work_items"])
    assert task["version"] == team.project.commits() == 65


@needs_fork
def test_64_parallel_notes_are_all_stored_in_a_new_repository(team):
    assert (
        forked(64, lambda n: Workspace(team.project.path, f"a{n}").run(write_note, content=str(n)))
        == [0] * 64
    )
    assert sorted(int(note["content"]) for note in team.alice(notes.read, limit=99)) == list(range(64))
    assert team.project.commits() == 64
    assert_sound(team.project)


@needs_fork
def test_the_swap_alone_keeps_parallel_writes(team):
    team.alice.start("A", work_items=[f"step {n}" for n in range(8)])
    shutil.rmtree(team.local)
    team.local.write_text("no lock and no index can be made here")
    assert forked(8, lambda n: Workspace(team.project.path, "alice").run(items.check, item=n + 1)) == [0] * 8
    assert all(item["done"] for item in team.alice.show("A")["work_items"])
    assert team.project.commits() == 9


@needs_fork
def test_a_writer_that_is_killed_at_any_step_needs_no_clean_up(team):
    team.alice.create("A")
    for step in range(1, 100):

        def work(n, step=step):
            real, calls = os.fsync, []

            def fsync(descriptor):
                calls.append(descriptor)
                if len(calls) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                real(descriptor)

            os.fsync = fsync
            team.alice.create(f"killed-{step}")

        (code,) = forked(1, work)
        team.alice.create(f"after-{step}")
        assert len(team.alice(queries.list_tasks)) == team.project.commits()
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert step > 3
    assert team.alice.ws.run(verify.verify, strict=True)["status"] == "ok"
    assert_sound(team.project)
