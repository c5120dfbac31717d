"""Measures the runner with many agents and tasks, and while it is idle. Exit 1 if a target is missed."""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time

import psutil

from tests.bench import report
from tests.bench.landing_queue import floor_seconds
from tests.bench.scratch import BrokenRun, Scratch

AGENT = 'echo done > "$TUR_TASK_ID"; git add .; git commit -qm Work; tur task complete'
CHECK_SECONDS = 5


def start(repo, *flags):
    command = ["tur", "run", "--land", *flags, "--", "sh", "-c", AGENT]
    return psutil.Popen(
        command, cwd=repo.path, env=repo.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def busy_run(scratch, tasks, agents):
    """Return the seconds for each task, which include its agent's commands, and the runner's peak memory in MB."""
    repo = scratch.repo("busy")
    repo.tur("config", "write", "landing.check", f"sleep {CHECK_SECONDS}")
    repo.seed({"task_id": f"T{n}", "title": "Job", "target_files": [f"T{n}"]} for n in range(tasks))
    began = time.perf_counter()
    runner = start(repo, "--json", f"--agents={agents}")
    peak = 0
    output = None
    while output is None:
        with contextlib.suppress(subprocess.TimeoutExpired, psutil.Error):
            peak = max(peak, runner.memory_info().rss)
        with contextlib.suppress(subprocess.TimeoutExpired):
            output = runner.communicate(timeout=0.2)[0]
    if runner.returncode or len(json.loads(output)["landed"]) != tasks:
        raise BrokenRun(f"the run gave {output}\n{repo.tur('report')}")
    return (time.perf_counter() - began) / tasks, peak / 1e6


def idle_watch(scratch, seconds):
    """Return the percentage of a core that a waiting run uses, with its git commands, and the commits it makes."""
    repo = scratch.repo("idle")
    repo.tur("task", "create", "DONE", "-t", "Job")
    repo.tur("task", "create", "ASKS", "-t", "Job")
    repo.tur("task", "ask", "--task", "ASKS", "Really?")
    runner = start(repo, "--watch")
    try:
        while [run["state"] for run in json.loads(repo.tur("report", "--json"))["runs"]] != ["waiting"]:
            if runner.poll() is not None:
                raise BrokenRun("the watching run has ended")
            time.sleep(1)
        cpu_before = sum(runner.cpu_times()[:4])
        commits_before = repo.commits()
        time.sleep(seconds)
        return 100 * (sum(runner.cpu_times()[:4]) - cpu_before) / seconds, repo.commits() - commits_before
    finally:
        runner.terminate()
        runner.communicate()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.long_run", description=__doc__)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--agents", type=int, default=32)
    parser.add_argument("--idle", type=float, default=130, metavar="SECONDS")
    options = parser.parse_args()
    print(report.machine(), flush=True)
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        scratch = Scratch(folder, rounds=1)
        floor = floor_seconds(scratch)
        seconds, peak_mb = busy_run(scratch, options.tasks, options.agents)
        percent, commits = idle_watch(scratch, options.idle)
    size = f"{options.tasks} tasks, {options.agents} agents, a check of {CHECK_SECONDS} s"
    rows = [
        (f"{size}: the run's time for each task, in floors", seconds / floor, 5),
        (f"{size}: the runner's peak memory, in MB", peak_mb, 200),
        ("An idle `--watch`: percent of a core", percent, 1),
        (f"An idle `--watch`: commits in {options.idle:g} s", commits, 0),
    ]
    print(f"\nThe floor is {floor * 1000:.0f} ms.\n\n| Case | Measured | At most |\n|---|--:|---|")
    for title, measured, target in rows:
        print(f"| {title} | {measured:.3g} | {target}: {'met' if measured <= target else 'MISSED'} |")
    return int(any(measured > target for _, measured, target in rows))


if __name__ == "__main__":
    sys.exit(main())
