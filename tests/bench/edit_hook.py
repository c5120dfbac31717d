"""Times the hook after an edit here and in the last release, side by side. Exit 1 if it is slower here."""

import argparse
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import report
from tests.bench.scratch import Scratch
from tests.installs import LAST_RELEASE, ROOT, Release, Venv


def _repository(scratch, name, install, count, uncommitted):
    scratch.env = scratch.env | {"PATH": f"{install.scripts}{os.pathsep}{scratch.env['PATH']}"}
    files = {f"lib/part{n // 100}/module{n}.py": f"value = {n}\n" * 200 for n in range(count)}
    repo = scratch.repo(f"{name}-{count}-{uncommitted}", files)
    repo.git("gc", "-q")
    repo.write({f"lib/new/draft{n}.py": f"draft = {n}\n" for n in range(uncommitted)})
    time.sleep(1)
    repo.git("status")  # as in any tree in use, the index is no longer as new as its files
    repo.tur("task", "claim", "MINE", "-t", "Work", "--target=lib/")
    return repo


def _cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _time_hook(repo, number):
    """Edit a file, and return the hook's wall time and its CPU time with that of its git processes."""
    name = f"lib/part0/module{number % 10}.py"
    with open(repo.path / name, "a") as file:
        file.write(f"more = {number}\n")
    sent = {"session_id": "s", "cwd": str(repo.path), "tool_name": "Edit", "tool_input": {"file_path": name}}
    wall, cpu = time.perf_counter(), _cpu_seconds()
    repo.run("git-tur", "hook", "run", "claude", "deliver", stdin=json.dumps(sent))
    return time.perf_counter() - wall, _cpu_seconds() - cpu


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.edit_hook", description=__doc__)
    parser.add_argument("--rounds", type=int, default=61)
    rounds = parser.parse_args().rounds
    print(
        report.machine(),
        "\n\n| Files | New files | Time | Released, ms | Now, ms | Ratio |\n|--:|--:|---|--:|--:|--:|",
    )
    ratios = []
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        ours = Venv(Path(folder, "ours"))
        ours.install_beside_our_dependencies(ROOT)
        installs = {"old": Release(Path(folder), LAST_RELEASE), "new": ours}
        scratch = Scratch(folder, rounds)
        for count, uncommitted in ((100, 0), (10_000, 0), (100, 200)):
            repos = [
                _repository(scratch, name, install, count, uncommitted) for name, install in installs.items()
            ]
            runs = ([], [])
            for number in range(rounds + 1):
                for side in (0, 1) if number % 2 else (1, 0):
                    runs[side].append(_time_hook(repos[side], number))
            for repo in repos:
                if len(json.loads(repo.tur("snapshot", "list", "--json", "--limit", "9999"))) != rounds + 1:
                    parser.exit(2, f"a hook in {repo.path.name} took no snapshot\n")
            for column, kind in enumerate(("wall", "CPU")):
                old, new = ([run[column] for run in side[1:]] for side in runs)  # the first round warms up
                ratios.append(statistics.median(now / then for then, now in zip(old, new, strict=True)))
                medians = " | ".join(f"{statistics.median(each) * 1000:.0f}" for each in (old, new))
                print(f"| {count:,} | {uncommitted} | {kind} | {medians} | {ratios[-1]:.2f} |", flush=True)
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
