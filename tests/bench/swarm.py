"""Agents in several clones work through one backlog, over a link with latency. Exit 1 if a target is missed."""

import argparse
import json
import shlex
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.bench import report
from tests.bench.scratch import BrokenRun, Scratch
from turgit.store.local import Local

# For clones and agents in each: the most connections for a task, and the slowest claim in seconds.
TARGETS = {(4, 1): (5, 10), (12, 2): (12, 60), (1, 24): (2, 15)}

# git runs this in place of ssh. It counts the connection, waits, and runs the far side's command here.
LINK = """echo >> {log}
sleep "$(od -An -N1 -tu1 /dev/urandom | awk '{{ print {least} + $1 / 255 * {spread} }}')"
eval "$2"
"""


class Outcome(NamedTuple):
    claims: list
    """For each claim that was granted: the task's id, and the seconds that it took."""
    faults: list
    connections: int
    seconds: float

    @property
    def slowest(self):
        return max(seconds for _, seconds in self.claims)

    @property
    def connections_a_task(self):
        return self.connections / len(self.claims)


def _clones(scratch, count, tasks, link):
    remote = scratch.folder("remote.git")
    remote.git("init", "-q", "--bare")
    first = scratch.repo("planner")
    first.git("remote", "add", "origin", remote.path)
    first.git("push", "-q", "origin", "main")
    first.seed({"task_id": f"T-{n}", "title": f"Task {n}", "target_files": [f"{n}.py"]} for n in range(tasks))
    first.tur("sync")
    clones = []
    for number in range(count):
        clone = scratch.folder(f"clone-{number}")
        clone.git("clone", "-q", remote.path, ".")
        clone.tur("init")
        clone.git("config", "ssh.variant", "simple")
        clone.git("config", "core.sshCommand", f"sh {shlex.quote(str(link))}")
        clone.git("remote", "set-url", "origin", f"localhost:{remote.path}")
        clones.append(clone)
    return first, clones


def _work(clone, agent, until, pause):
    claims, faults = [], []
    while time.monotonic() < until:
        started = time.monotonic()
        try:
            task = json.loads(clone.tur("task", "next", "--claim", "--json", agent=agent))
            claims.append((task["task_id"], time.monotonic() - started))
            if not task["confirmed"]:
                faults.append(f"the claim on {task['task_id']} was unconfirmed")
            time.sleep(pause)
            clone.tur("note", f"Done with {task['task_id']}.", agent=agent)
            clone.tur("task", "complete", task["task_id"], agent=agent)
        except BrokenRun as error:
            faults.append(str(error))
    return claims, faults


def _await_background_syncs(clones):
    for clone in clones:
        local = Local(str(clone.path / ".git" / "tur"))
        for name in ("queued", "syncing"):
            with local.lock(name):
                pass


def _faults_in_the_end(first, clones, claims):
    for clone in [*clones, first]:
        clone.git("config", "core.sshCommand", 'f() { eval "$2"; }; f')
        clone.tur("sync")
    first.tur("verify", "--strict")
    taken = Counter(task_id for task_id, _ in claims)
    yield from (f"{task_id} was taken {times} times" for task_id, times in taken.items() if times > 1)
    state = json.loads(first.tur("export", "--json"))
    completed = {doc["task_id"] for doc in state if doc.get("status") == "completed"}
    notes = {doc.get("content") for doc in state}
    yield from (f"{task_id} is wrongly left open or completed" for task_id in completed ^ taken.keys())
    yield from (f"the note on {task_id} is lost" for task_id in taken if f"Done with {task_id}." not in notes)
    yield from (each["message"] for each in json.loads(first.tur("sync", "--conflicts", "--json")))


def run(folder, clones, agents, seconds, *, pause=4.0, latency=(0.3, 0.8)):
    """No agent starts a task after `seconds`."""
    scratch = Scratch(folder, rounds=1)
    del scratch.env["PYTHONPYCACHEPREFIX"]  # nothing is timed cold, so the usual bytecode will do
    log, link = scratch.path / "connections", scratch.path / "link.sh"
    link.write_text(LINK.format(log=shlex.quote(str(log)), least=latency[0], spread=latency[1] - latency[0]))
    enough = int(clones * agents * (seconds / pause + 2))
    first, folders = _clones(scratch, clones, enough, link)
    started = time.monotonic()
    with ThreadPoolExecutor(clones * agents) as pool:
        running = [
            pool.submit(_work, clone, f"agent-{number}-{seat}", started + seconds, pause)
            for number, clone in enumerate(folders)
            for seat in range(agents)
        ]
    took = time.monotonic() - started
    _await_background_syncs(folders)
    claims = [claim for each in running for claim in each.result()[0]]
    faults = [fault for each in running for fault in each.result()[1]]
    connections = log.read_text().count("\n")
    return Outcome(claims, [*faults, *_faults_in_the_end(first, folders, claims)], connections, took)


def shape(typed):
    clones, agents = typed.split("x")
    return int(clones), int(agents)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.swarm", description=__doc__)
    parser.add_argument("shapes", nargs="*", type=shape, metavar="CLONESxAGENTS", default=list(TARGETS))
    parser.add_argument(
        "--seconds", type=float, default=60, help="how long new tasks are begun (default: 60)"
    )
    options = parser.parse_args()
    print(report.machine(), "\n")
    print(
        "| Clones x agents | Tasks | Claims a minute | Connections a task | Median claim | Slowest claim | |"
    )
    print("|---|--:|--:|--:|--:|--:|---|")
    missed = False
    for clones, agents in options.shapes:
        with tempfile.TemporaryDirectory(prefix="tur-swarm-", ignore_cleanup_errors=True) as folder:
            found = run(folder, clones, agents, options.seconds)
        problems = list(found.faults)
        if target := TARGETS.get((clones, agents)):
            problems += [f"over {target[0]} connections"] if found.connections_a_task > target[0] else []
            problems += [f"over {target[1]} s"] if found.slowest > target[1] else []
        print(
            f"| {clones} x {agents} | {len(found.claims)} | {len(found.claims) / found.seconds * 60:.0f} "
            f"| {found.connections_a_task:.1f} | {statistics.median(each for _, each in found.claims):.1f} s "
            f"| {found.slowest:.1f} s | {'MISSED: ' + '; '.join(problems) if problems else 'met'} |",
            flush=True,
        )
        missed = missed or bool(problems)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
