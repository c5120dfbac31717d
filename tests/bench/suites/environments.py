"""Python and Node projects of 10,000 files, with unchanged dependencies

The user's virtualenv is the one that runs the benchmark, and is only read.
"""

import json
import re
import shutil
import sys
import time
from datetime import datetime
from functools import partial

from tests.bench.measure import Case
from tests.bench.scratch import BrokenRun, Folder

PYTHON = {
    ".gitignore": ".venv/\n__pycache__/\n",
    "requirements.txt": "click\npytest\n",
    "tests/test_shop.py": "def test_shop():\n    pass\n",
}
NODE = {
    ".gitignore": "node_modules/\n",
    ".npmrc": "offline=true\nupdate-notifier=false\n",
    "package.json": json.dumps({"name": "shop", "dependencies": {"labels": "file:vendor/labels"}}),
    "vendor/labels/package.json": json.dumps({"name": "labels", "version": "1.0.0"}),
}


def many_files(suffix):
    return {
        f"lib/part{number // 100}/module{number}{suffix}": f"value = {number}\n" for number in range(10_000)
    }


def start_task(repo, task_id):
    started = json.loads(repo.tur("task", "start", task_id, "-t", "Job", "--json"))
    return Folder(repo.path / started["worktree"], repo.env)


def until_the_check(name, repo, check):
    """Return two cases that end when the check starts. One starts with `task land`, and one with the merge built."""
    marker = repo.path.with_suffix(".started")
    repo.tur("config", "write", "landing.check", f"touch '{marker}' && {check}")

    def finish_task(number):
        work = start_task(repo, f"L{number}")
        work.write({next(work.path.glob("lib/part0/module0.*")): f"changed = {number}\n"})
        work.git("commit", "-qam", "Work")
        work.tur("task", "complete")
        marker.unlink(missing_ok=True)

    preparation = {}

    def land(number):
        started_at = time.time()
        log = repo.run("sh", "-c", f"tur -v task land L{number} 2>&1")
        if not marker.exists():
            raise BrokenRun(f"no check ran\n{log}")
        check_at = datetime.fromtimestamp(marker.stat().st_mtime)
        merged_at = datetime.strptime(re.search(r"(\S+) lander: the batch on", log)[1], "%H:%M:%S.%f")
        preparation[number] = (check_at - merged_at).total_seconds() % 86400
        return figures(check_at.timestamp() - started_at)

    return [
        Case(f"`task land` until its check starts, {name}", repo, before=finish_task, run=land),
        Case(
            "of that, preparing for the check",
            repo,
            run=lambda number: figures(preparation[number]),
            target=3,
        ),
    ]


def figures(seconds):
    return {"seconds": seconds, "mb": None, "code": 0, "output": ""}


def cases(scratch):
    scratch.env |= {"VIRTUAL_ENV": sys.prefix, "PIP_NO_INDEX": "1"}
    python = scratch.repo("python", PYTHON | many_files(".py"))
    yield from until_the_check("Python", python, "test -x .venv/bin/pytest")
    if shutil.which("npm"):
        node = scratch.repo("node", NODE | many_files(".js"))
        yield from until_the_check("Node", node, "test -e node_modules/labels")

    work = start_task(scratch.repo("overlay", PYTHON | many_files(".py")), "T")
    run = partial(Case, where=work, command=["tur", "exec", "--", "test", "-x", ".venv/bin/pytest"])
    yield run(
        "`exec`, making the overlay for a virtualenv",
        before=lambda number: shutil.rmtree(work.path / ".venv", ignore_errors=True),
        target=3,
    )
    yield run("`exec`, with the overlay in place")
