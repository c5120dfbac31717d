"""Run the main benchmarks of docs/reference/performance.md, one after another. Exit 1 if any of them fails.

A replay needs an outside repository, so give the arguments of each replay with `--replay`.
"""

import argparse
import shlex
import subprocess
import sys
import time

from tests.installs import ROOT

BENCHMARKS = (
    "tests.bench core sync messages memory harness mcp --rounds 7",
    "tests.bench landing snapshots claims environments panel --rounds 5",
    "tests.bench imports runner --rounds 3",
    "tests.bench purge --rounds 1",
    "tests.bench.landing_queue --alone",
    "tests.bench.long_run --idle 65",
    "tests.bench.swarm",
    "tests.bench.relevance",
    "tests.bench.scale --operations 10000 --rounds 9",
    "tests.bench peers --rounds 3",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.everything", description=__doc__)
    parser.add_argument("--replay", action="append", default=[], metavar="ARGUMENTS")
    replays = [f"tests.bench.replay {arguments}" for arguments in parser.parse_args().replay]
    failed = []
    for benchmark in (*BENCHMARKS, *replays):
        print(f"# python -m {benchmark}\n", flush=True)
        began = time.monotonic()
        code = subprocess.run([sys.executable, "-m", *shlex.split(benchmark)], cwd=ROOT).returncode
        print(f"\nIt took {time.monotonic() - began:.0f} s, and exited with {code}.\n", flush=True)
        if code:
            failed.append(benchmark)
    for benchmark in failed:
        print(f"Missed a target, or went wrong: {benchmark}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
