"""Writes until it is killed, and prints each write once it is acknowledged."""

import contextlib
import sys
from itertools import count

from turgit.errors import StoreError
from turgit.runtime.workspace import Workspace
from turgit.store import index_file, packing
from turgit.sync import sync_and_join
from turgit.tasks import finish
from turgit.tasks.claims import claims
from turgit.tasks.edit import write_note


def acknowledge(what):
    print(what, flush=True)


def main(name, activity):
    ws = Workspace(".", "alice")
    for n in count():
        mark = f"{name}-{n}"
        ws.run(write_note, content=mark)
        acknowledge(f"note {mark}")
        if activity == "claim":
            ws.run(claims.claim, task_id=mark, title=mark)
            acknowledge(f"claim {mark}")
            ws.run(finish.complete, task_id=mark)
            acknowledge(f"complete {mark}")
        elif activity == "sync":
            sync_and_join.sync(ws.store)
        elif activity == "pack":
            with contextlib.suppress(StoreError):  # the detached packer is at it
                packing.pack(ws.repo)
        elif activity == "rebuild":
            index_file.remove(ws.store.local)


if __name__ == "__main__":
    main(*sys.argv[1:])
