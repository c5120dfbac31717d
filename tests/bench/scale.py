"""Does a command cost the same in a large state as in a small one? Run it with `python -m tests.bench.scale`.

It has a command of its own, since its targets are relative to the smallest state and its set-up takes minutes.
"""

import argparse
import dataclasses
import os
import sys
import tempfile
from pathlib import Path

from tests.bench import backlog, report
from tests.bench.measure import Case, measure
from tests.bench.scratch import Scratch
from tests.bench.suites import core

MOST_TIMES, MOST_MB, MOST_KB = 1.25, 100, 3
GROWTH_AT = 10_000
TIMED = ("the pre-commit gate", "`task show`", "`task next`", "`task claim`", "`wake`")

# Five operations a task, through the library: a process for each would take hours.
WORKER = """
import sys
import turgit
tur = turgit.open(".", agent_id="veteran")
for n in range(int(sys.argv[1]) // 5, int(sys.argv[2]) // 5):
    fields = {"objective": "It holds up under load.", "work_items": ["Write the test", "Make it pass"]}
    tur.create_task(task_id=f"OLD-{n}", title=f"Step {n} of the migration", **fields)
    tur.claim_task(task_id=f"OLD-{n}")
    tur.check_task_item(item=1)
    tur.note(content=f"The cause of {n} lay in the retry loop, which swallowed the timeout.")
    tur.complete_task()
"""


def disk_kb(repo):
    """As the disk counts it, in whole blocks."""
    sizes = []
    for path in Path(repo.path, ".git", "objects").rglob("*"):
        try:
            found = path.stat()
        except FileNotFoundError:  # the packer is at work
            continue
        sizes.append(getattr(found, "st_blocks", 0) * 512 or found.st_size)
    return sum(sizes) / 1000


def age(repo, operations):
    """Run that many operations. The objects' growth for each, in KB, over the first 10,000."""
    first, before, commits = min(operations, GROWTH_AT), disk_kb(repo), repo.commits()
    repo.run(sys.executable, "-P", "-c", WORKER, 0, first)
    growth = (disk_kb(repo) - before) / (repo.commits() - commits)
    repo.run(sys.executable, "-P", "-c", WORKER, first, operations)
    return growth


def cases(repo):
    yield from (case for case in core.everyday(repo) if case.name in TIMED)
    yield Case("`log --task`", repo, ["tur", "log", "--task", "MINE"], prints="claims MINE")
    yield Case("`diff HEAD~3`", repo, ["tur", "diff", "HEAD~3"], prints="session")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.scale", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--operations", type=int, default=50_000)
    parser.add_argument("--tasks", type=int, nargs="+", default=[100, 10_000, 100_000])
    options = parser.parse_args()
    print(report.machine(), flush=True)
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        scratch, states = Scratch(folder, options.rounds), {}
        for count in (*options.tasks, None):
            name = f"{count:,} tasks" if count else f"after {options.operations:,} operations"
            states[name] = scratch.repo(f"state-{len(states)}", backlog.files())
            states[name].seed(backlog.tasks(count or options.tasks[0]))
        growth = age(states[name], options.operations)
        rows = list(zip(*(list(cases(repo)) for repo in states.values()), strict=True))
        if hasattr(os, "sync"):
            os.sync()
        _, results = measure(
            scratch, [dataclasses.replace(case, target=None) for row in rows for case in row]
        )

    missed = growth > MOST_KB
    print(f"\n| Command | {' | '.join(states)} | Peak MB | Target |\n|---|{'--:|' * (len(states) + 1)}---|")
    for n in range(0, len(results), len(states)):
        smallest, *larger = row = results[n : n + len(states)]
        ratios, mb = [each.seconds / smallest.seconds for each in larger], max(each.mb or 0 for each in row)
        misses = max(ratios) > MOST_TIMES or mb > MOST_MB
        missed = missed or misses
        cells = [
            smallest.case.name,
            f"{smallest.seconds * 1000:.0f} ms",
            *(f"{ratio:.2f}" for ratio in ratios),
        ]
        print(f"| {' | '.join(cells)} | {mb:.0f} | {'MISSED' if misses else 'met'} |")
    print(
        f"\nMedians of {options.rounds} runs, as multiples of the first column: at most {MOST_TIMES}, in {MOST_MB} MB."
    )
    counted = min(options.operations, GROWTH_AT)
    print(f"Over {counted:,} operations the objects grew by {growth:.2f} KB each on disk: at most {MOST_KB}.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
