"""Eight processes drain a graph of tasks, and some are killed on the way."""

import contextlib
import io
import json
import multiprocessing
import os
import random
import signal
import sys
import time

import pytest

from tests.library import Team, assert_sound, lines
from turgit.cli.root import run

pytestmark = pytest.mark.slow

TASKS, WORKERS, KILLS = 100, 8, 6
TTL = "0.05"  # minutes, so that a dead worker's task comes free


def tur(name, *args):
    """The command line itself, without the cost of a new interpreter for each call. None on a refusal."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = run("tur", [*args, "--json", "--agent-id", name])
    if code:  # on a busy machine even a live worker's lease may run out
        assert json.loads(err.getvalue().splitlines()[-1])["error_type"] in (
            "LeaseLostError",
            "NotHolderError",
            "InvalidTransitionError",
        ), err.getvalue()
        return None
    return json.loads(out.getvalue())


def work(name, acknowledged, dies_holding):
    while True:
        if task := tur(name, "task", "next", "--claim", "--ttl", TTL):
            if dies_holding:
                os.kill(os.getpid(), signal.SIGKILL)
            if tur(name, "task", "complete", task["task_id"]):
                os.write(acknowledged, f"{task['task_id']} {name}\n".encode())
        elif tur(name, "task", "list", "--status", "open", "--limit", "1"):
            time.sleep(0.2)
        else:
            return


@pytest.mark.skipif(sys.platform != "linux", reason="forks its workers")
def test_every_task_is_completed_once_and_after_its_dependencies(project, tmp_path, monkeypatch):
    chance = random.Random(4)
    needs = {
        f"T{n}": [f"T{m}" for m in chance.sample(range(n), min(n, chance.randint(0, 3)))]
        for n in range(TASKS)
    }
    tasks = [
        {
            "task_id": key,
            "title": key,
            "depends_on": others,
            "target_files": [f"src/{chance.randrange(30)}.py"],
        }
        for key, others in needs.items()
    ]
    Team(project).alice.load(lines(*tasks))
    monkeypatch.chdir(project.path)
    log, workers = tmp_path / "acknowledged", []
    acknowledged = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def start(dies_holding=False):
        arguments = (f"w{len(workers)}", acknowledged, dies_holding)
        workers.append(multiprocessing.get_context("fork").Process(target=work, args=arguments))
        workers[-1].start()

    try:
        for n in range(WORKERS + 2):
            start(dies_holding=n < 2)
        for n in range(KILLS):  # at whatever point each has reached, often inside a write
            while len(log.read_text().splitlines()) < 10 * (n + 1) and any(
                each.is_alive() for each in workers
            ):
                time.sleep(0.01)
            workers[2 + n].kill()
            start()
        for worker in workers:
            worker.join(300)
    finally:
        os.close(acknowledged)
        for worker in workers:
            worker.kill()

    assert [worker.exitcode for worker in workers] == [-signal.SIGKILL] * (2 + KILLS) + [0] * WORKERS
    history = project.json("log", "-n", "10000")[::-1]
    completed = {}
    for entry in history:
        if entry["op"] == "task.claim":
            assert set(needs[entry["task_id"]]) <= completed.keys()
        elif entry["op"] == "task.complete":
            assert entry["task_id"] not in completed
            completed[entry["task_id"]] = entry["agent_id"]
    assert completed.keys() == needs.keys()
    assert {tuple(line.split()) for line in log.read_text().splitlines()} <= completed.items()
    assert sum(entry["op"] == "task.claim" for entry in history) >= TASKS + 2
    assert {task["status"] for task in project.json("task", "list")} == {"completed"}
    project.tur("verify", "--strict")
    assert_sound(project)
