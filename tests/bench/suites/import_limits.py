"""Refusing input that is over a limit, and growth below the limits"""

import sys

from tests.bench import goals
from tests.bench.measure import Case
from tests.exchange import costly

MOST_SECONDS, MOST_MB = 3, 200
USUAL, MOST_GROWTH = 1_000, 12
MOST_ROUNDS = 5
ENDLESS_PIPE = """
import subprocess
with subprocess.Popen(["tur", "import", "-"], stdin=subprocess.PIPE, bufsize=0) as tur:
    try:
        while True:
            tur.stdin.write(b"x" * 65536)
    except OSError:
        raise SystemExit(tur.wait())
"""


def cases(scratch):
    scratch.rounds = min(scratch.rounds, MOST_ROUNDS)
    watch = goals.Watch(scratch)
    repo = scratch.repo()
    refusals = [watch(case) for case in _refusals(repo)]
    pairs = {}
    for name, make in costly.WITHIN_THE_LIMITS.items():
        pairs[name] = []
        for count in (USUAL, 10 * USUAL):
            command = ["tur", "import", _write(repo, f"{name} {count}", make(count)), "--dry-run"]
            pairs[name].append(watch(Case(f"{name}: {count:,}", repo, command, prints="Would import")))

    def verdicts():
        yield f"## import_limits: a refusal takes at most {MOST_SECONDS} s and {MOST_MB} MB\n"
        yield "| Over the limit | Seconds | MB | Target |\n|---|--:|--:|---|"
        for case in refusals:
            seconds, mb = watch.seconds(case), watch.mb(case)
            verdict = goals.verdict(case, seconds <= MOST_SECONDS and mb <= MOST_MB)
            yield f"| {case.name} | {seconds:.2f} | {mb:.0f} | {verdict} |"
        yield f"\n## import_limits: ten times the input costs at most {MOST_GROWTH} times as much\n"
        yield "| Input | Time | Memory | Target |\n|---|--:|--:|---|"
        for name, (small, large) in pairs.items():
            time = watch.mean(large) / watch.mean(small)
            memory = watch.mb(large) / (watch.mb(small) or 1)
            yield f"| {name} | {time:.1f} | {memory:.1f} | {goals.verdict(large, max(time, memory) <= MOST_GROWTH)} |"

    return watch.at_the_end([*refusals, *(case for pair in pairs.values() for case in pair)], verdicts)


def _refusals(repo):
    for name, (words, make) in costly.OVER_A_LIMIT.items():
        yield Case(name, repo, ["tur", "import", _write(repo, name, make())], code=1, prints=words)
    for name, source in (("aliases", costly.ALIASED_FIELDS), ("values", costly.many_fields())):
        path = _write(repo, f"persona {name}", {"persona.yaml": source})
        command = ["tur-adm", "persona", "import", path]
        yield Case(f"a persona's {name}", repo, command, agent=None, code=1, prints="20,000 values")
    yield Case("an endless pipe", repo, [sys.executable, "-c", ENDLESS_PIPE], code=1, prints="256 MiB")


def _write(repo, folder, files):
    repo.write({f"{folder}/{name}": content for name, content in files.items()})
    return f"{folder}/{costly.path_of(files)}"
