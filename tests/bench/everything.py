"""Measure every figure of docs/reference/performance.md in one run. Exit 1 if any benchmark fails.

The timed benchmarks run one after another. Those that only count things come last, and run side by side.
A replay needs an outside repository, so give the arguments of each replay with `--replay`.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.installs import ROOT

TIMED = (
    "tests.bench core sync messages memory harness mcp --rounds 11",
    "tests.bench landing snapshots claims environments panel --rounds 5",
    "tests.bench imports --rounds 5",
    "tests.bench runner snapshot_limits --rounds 3",
    "tests.bench purge --rounds 1",
    "tests.bench.landing_queue --alone",
    "tests.bench.long_run --idle 65",
    "tests.bench.swarm",
    "tests.bench.scale --operations 10000 --rounds 15",
    "tests.bench peers --rounds 3",
)
COUNTED = (
    "tests.bench.transcripts",
    'pytest -q -s -n0 -m "not real" tests/landing/test_recognition.py',
    "tests.bench.relevance",
)
TIMED_REPLAYS = ("--scenarios clean --systems now,script",)
COUNTED_REPLAYS = (
    "--scenarios faults --systems now,script",
    "--scenarios clean --systems now --no-files --agent-seconds 0",
)
_SIDE_BY_SIDE = 4


def _passes(benchmark):
    """Run a benchmark, and print its output in one piece."""
    began = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(benchmark)],
        cwd=ROOT,
        env=os.environ | {"TUR_TEST_LANDINGS": "600"},
        stdout=subprocess.PIPE,
        text=True,
    )
    ending = f"It took {time.monotonic() - began:.0f} s, and exited with {done.returncode}."
    print(f"# python -m {benchmark}\n\n{done.stdout}\n{ending}\n", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.everything", description=__doc__)
    parser.add_argument("--replay", action="append", default=[], metavar="ARGUMENTS")
    projects = parser.parse_args().replay

    def replays(cases):
        return [f"tests.bench.replay {project} {case}" for case in cases for project in projects]

    results = {benchmark: _passes(benchmark) for benchmark in (*replays(TIMED_REPLAYS), *TIMED)}
    counted = [*replays(COUNTED_REPLAYS), *COUNTED]
    with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
        results.update(zip(counted, pool.map(_passes, counted), strict=True))
    for benchmark, has_passed in results.items():
        if not has_passed:
            print(f"Missed a target, or went wrong: {benchmark}")
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main())
