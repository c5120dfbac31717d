"""Runs under failing_io.c: fails each file operation of a transaction in turn, and checks what is left.

Each transaction claims a new task and, as a claim does, renews the earlier one: two documents, or neither.
"""

import contextlib
import errno
import json
import mmap
import os
import struct
import subprocess
import sys
import time
from itertools import count

from turgit import failure
from turgit.runtime.workspace import Workspace
from turgit.tasks import finish, queries
from turgit.tasks.claims import claims


def git(*args):
    return subprocess.run(["git", *args], capture_output=True, text=True, check=True).stdout


def age_locks():
    """A lock that git could not remove counts as stale after a wait, which the test skips."""
    for name in ("refs/tur/state.lock", "reftable/tables.list.lock"):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.utime(f".git/{name}", (time.time() - 60,) * 2)


def main(error_name, persists):
    ws = Workspace(".", "alice")
    ws.run(claims.claim, task_id="first", title="Held throughout")
    with open(os.environ["FAILING_IO_CONTROL"], "r+b") as file:
        control = mmap.mmap(file.fileno(), 0)
    outcomes = {"stored": 0, "refused": 0, "stored with an error": 0}
    for n in count(1):
        task_id, before = f"T-{n}", ws.store.tip()
        control[:] = struct.pack("4i", 0, n, persists, getattr(errno, error_name))
        try:
            error = ws.run(claims.claim, task_id=task_id, title="Whole or absent", work_items=["a"]) and None
        except Exception as raised:
            error = raised
        seen = struct.unpack("4i", control[:])[0]
        control[:] = bytes(16)
        age_locks()

        moved = ws.store.tip() != before
        if error:
            told = failure.as_tur_error(error)
            assert type(told).__name__ == "StoreError" and told.hint, (n, repr(error))
        assert moved or error, f"operation {n}: acknowledged, but not stored"
        if moved:
            assert git("rev-parse", "refs/tur/state^").strip() == before, n
            changed = git("diff", "--name-only", before, "refs/tur/state")
            assert f"/{task_id}.json" in changed and "/first.json" in changed, (n, changed)
        held = {task["task_id"] for task in ws.run(queries.list_tasks, mine=True)}
        assert held == ({"first", task_id} if moved else {"first"}), (n, held)
        if moved:
            ws.run(finish.complete, task_id=task_id)
        else:
            ws.run(claims.heartbeat)
        outcomes["stored with an error" if error and moved else "refused" if error else "stored"] += 1
        if seen < n:
            print(json.dumps(outcomes))
            return


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "persistently")
