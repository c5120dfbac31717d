"""Follows 8 busy transcripts in Chromium, and prints the page's memory. Exit 1 if it keeps growing."""

import argparse
import shutil
import subprocess
import sys
import tempfile

from playwright.sync_api import sync_playwright

from tests.bench.scratch import Scratch

_AGENTS = 8
_TALKER = """
import itertools, time
for number in itertools.count():
    print(f"{number}: one more line of a test run that goes on and on. " * 3, flush=True)
    time.sleep(0.1)
"""
_MOST_GROWTH = 1.2


def _memory(session):
    """Return the page's megabytes of script objects and its number of nodes, after a garbage collection."""
    session.send("HeapProfiler.collectGarbage")
    return session.send("Runtime.getHeapUsage")["usedSize"] / 1e6, session.send("Memory.getDOMCounters")[
        "nodes"
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.transcripts", description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    minutes = max(parser.parse_args().minutes, 2)
    with tempfile.TemporaryDirectory(prefix="tur-bench-") as folder, sync_playwright() as driver:
        scratch = Scratch(folder, 1)
        repo = scratch.repo()
        repo.seed({"task_id": f"T-{number}", "title": "Talk"} for number in range(_AGENTS))

        def start(*args):
            process = subprocess.Popen(["tur", *args], cwd=repo.path, env=scratch.env, stdout=subprocess.PIPE)
            scratch.cleanup.callback(process.communicate)
            scratch.cleanup.callback(process.terminate)
            return process

        with scratch.cleanup:
            start("run", "--json", f"--agents={_AGENTS}", "--", sys.executable, "-c", _TALKER)
            url = start("ui", "--no-open").stdout.readline().decode().strip()
            page = driver.chromium.launch(
                executable_path=shutil.which("chromium"), env=scratch.env
            ).new_page()
            page.goto(f"{url}#/run")
            page.locator(".transcript:not(:empty)").nth(_AGENTS - 1).wait_for(timeout=300_000)
            session = page.context.new_cdp_session(page)
            print("| Minute | Scripts' memory, MB | Nodes | Latest line |\n|--:|--:|--:|--:|")
            samples = []
            for minute in range(1, minutes + 1):
                page.wait_for_timeout(60_000)
                samples.append(_memory(session))
                latest = page.locator(".entry").last.inner_text().splitlines()[-1].partition(":")[0]
                print(f"| {minute} | {samples[-1][0]:.2f} | {samples[-1][1]} | {latest} |", flush=True)
    halfway, last = samples[minutes // 2 - 1], samples[-1]
    return int(any(after > before * _MOST_GROWTH for before, after in zip(halfway, last, strict=True)))


if __name__ == "__main__":
    sys.exit(main())
