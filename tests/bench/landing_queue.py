"""Times the landing queue beside the released version. Exit 1 if a target is missed."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import report
from tests.bench.measure import FLOOR
from tests.bench.scratch import BrokenRun, Scratch
from tests.installs import LAST_RELEASE, ROOT, Release, Venv

WORK_SECONDS = 2
CHECK_SECONDS = 8
# The agent's own commands are part of its working time.
AGENT = f'sleep {WORK_SECONDS} & echo done > "$TUR_TASK_ID"; git add .; git commit -qm Work; tur task complete; wait'


class Project:
    """A scratch repository whose `landing.check` counts its runs."""

    def __init__(self, scratch, name, check):
        self.repo = scratch.repo(name)
        self._runs = scratch.path / f"{name}.runs"
        self._runs.touch()
        self.repo.tur("config", "write", "landing.check", f"echo >> {self._runs}; {check}")

    @property
    def runs(self):
        return len(self._runs.read_text())

    def complete(self, task_id, file_name):
        """Start a task in its own worktree, commit one file there, and complete it."""
        started = json.loads(self.repo.tur("task", "start", task_id, "-t", "Job", "--json", agent=task_id))
        work = f"echo done > {file_name}; git add .; git commit -qm Work; tur task complete"
        self.repo.run("sh", "-c", f"cd {started['worktree']}; {work}", agent=task_id)

    def timed(self, *arguments, landed):
        """Return how long a command takes. It must land this many tasks."""
        began = time.perf_counter()
        done = subprocess.run(["tur", *arguments], cwd=self.repo.path, env=self.repo.env, capture_output=True)
        seconds = time.perf_counter() - began
        on_trunk = self.repo.git("ls-tree", "--name-only", "main").split()
        if len([name for name in on_trunk if name.startswith("T")]) != landed or "bad" in on_trunk:
            raise BrokenRun(f"tur {' '.join(arguments)} left {on_trunk}\n{done.stderr.decode()}")
        return seconds


def whole_run(scratch, name):
    project = Project(scratch, name, f"sleep {CHECK_SECONDS}")
    for number in range(16):
        project.repo.tur("task", "create", f"T{number}", "-t", "Job", f"--target=T{number}")
    seconds = project.timed("run", "--agents=8", "--land", "--", "sh", "-c", AGENT, landed=16)
    return project.runs, seconds


def sound_tasks(scratch, name):
    project = Project(scratch, name, "true")
    for number in range(64):
        project.complete(f"T{number}", f"T{number}")
    seconds = project.timed("task", "land", "--all", landed=64)
    return project.runs, seconds


def one_bad_task(scratch, name):
    project = Project(scratch, name, "test ! -e bad")
    for number in range(16):
        project.complete(f"T{number}", "bad" if number == 10 else f"T{number}")
    seconds = project.timed("task", "land", "--all", landed=15)
    return project.runs, seconds


def floor_seconds(scratch):
    times = []
    for _ in range(11):
        began = time.perf_counter()
        scratch.folder("floor").run(sys.executable, "-c", FLOOR)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.landing_queue", description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave out the released version")
    is_alone = parser.parse_args().alone
    print(report.machine(), flush=True)
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        installs = {"now": Venv(Path(folder, "now"))}
        installs["now"].install_beside_our_dependencies(ROOT)
        if not is_alone:
            installs["released"] = Release(Path(folder), LAST_RELEASE)
        scratch = Scratch(folder, rounds=1)
        path = scratch.env["PATH"]
        floor = floor_seconds(scratch)
        lower_bound = 2 * WORK_SECONDS + CHECK_SECONDS
        cases = [
            ("a run of 16 tasks with 8 agents", whole_run, 4, 3 * lower_bound),
            ("`land --all`, 64 sound tasks", sound_tasks, 3, 64 * 2 * floor),
            ("`land --all`, 16 tasks, one of them bad", one_bad_task, 10, None),
        ]
        print(
            f"\nThe floor is {floor * 1000:.0f} ms.\n\n"
            "| Case | Version | Checks | Seconds | Target |\n|---|---|--:|--:|---|"
        )
        is_missed = False
        for title, measure, most_runs, most_seconds in cases:
            for version, install in installs.items():
                scratch.env = scratch.env | {"PATH": f"{install.scripts}:{path}"}
                runs, seconds = measure(scratch, f"{measure.__name__}-{version}")
                target = ""
                if version == "now":
                    is_met = runs <= most_runs and seconds <= (most_seconds or seconds)
                    is_missed |= not is_met
                    limit = f", {most_seconds:.0f} s" if most_seconds else ""
                    target = f"{most_runs} checks{limit}: {'met' if is_met else 'MISSED'}"
                print(f"| {title} | {version} | {runs} | {seconds:.1f} | {target} |", flush=True)
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
