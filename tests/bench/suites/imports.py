"""Importing 10,000 tasks into an empty repository"""

import json
import os
import shutil
import statistics
import timeit

from tests.bench import backlog, goals, trackers
from tests.bench.measure import Case
from turgit.plans import analysis

SMALL, LARGE = 2_500, 10_000
MOST_ROUNDS = 9  # a round takes as long as all the rounds of another suite
SOURCES = {
    "turgit": ("state.jsonl", lambda tasks: {"state.jsonl": trackers.as_lines(tasks)}),
    "Beads": (".", lambda tasks: {".beads/issues.jsonl": trackers.as_beads(tasks)}),
    "Backlog.md": (".", trackers.as_backlog),
    "GitHub": ("issues.json", lambda tasks: {"issues.json": trackers.as_github(tasks)}),
    "a Markdown plan": ("plan.md", lambda tasks: {"plan.md": trackers.as_markdown_plan(tasks)}),
    "a YAML plan": ("plan.yaml", lambda tasks: {"plan.yaml": trackers.as_yaml_plan(tasks)}),
}


def cases(scratch):
    scratch.rounds = min(scratch.rounds, MOST_ROUNDS)
    watch = goals.Watch(scratch)
    pairs = {name: [watch(_case(scratch, name, count)) for count in (SMALL, LARGE)] for name in SOURCES}

    plain = pairs["a Markdown plan"][1]

    def growth():
        # A short run may fall wholly within a quick or a slow spell of the machine. Only the mean evens that out.
        yield f"## imports: growth from {SMALL:,} to {LARGE:,} tasks, by the mean of the runs\n"
        yield "| Format | Time | Memory | At most | Target |\n|---|--:|--:|--:|---|"
        for name, (small, large) in pairs.items():
            time, memory = (
                watch.mean(large) / watch.mean(small),
                watch.mb(large) / (watch.mb(small) or 1),
            )
            verdict = goals.verdict(large, max(time, memory) <= LARGE / SMALL)
            yield f"| {name} | {time:.2f} | {memory:.2f} | {LARGE / SMALL:g} | {verdict} |"
        share = _seconds_of_check(plain.where) / watch.seconds(plain)
        verdict = goals.verdict(plain, share <= 1 / 5)
        yield f"\nThe plan check takes {share:.0%} of that plan's import; at most 20%: {verdict}"

    return watch.at_the_end([case for pair in pairs.values() for case in pair], growth)


def _case(scratch, name, count):
    path, files = SOURCES[name]
    repo = scratch.folder(f"{name}-{count}")
    repo.write(files(backlog.tasks(count, claims=0)))

    def empty(number):
        if number:
            shutil.rmtree(repo.path / ".git", onerror=_unlock)
        repo.git("init", "-q")
        repo.tur("init", "--no-hooks")

    limits = {"target": 25, "most_mb": 300} if count == LARGE else {}
    title, command = f"{count:,} tasks from {name}", ["tur", "import", path]
    return Case(title, repo, command, before=empty, prints=f"{count} new", commits=1, **limits)


def _seconds_of_check(repo):
    """Time the check by itself, since a dry run saves more by not committing than the check adds."""
    tasks = json.loads(repo.tur("import", "plan.md", "--dry-run", "--json"))["tasks"]
    return statistics.median(timeit.repeat(lambda: analysis.analyse(tasks, []), number=1, repeat=5))


def _unlock(remove, path, error):
    """Windows removes no read-only file, and git's objects are."""
    os.chmod(path, 0o700)
    remove(path)
