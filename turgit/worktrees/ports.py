"""Gives each worktree on this machine ten ports of its own."""

from __future__ import annotations

import contextlib
import os
import socket
import zlib
from collections.abc import Mapping

from turgit.errors import StoreError
from turgit.store import user_store
from turgit.store.local import Local, Record

PORTS_PER_WORKTREE = 10
_RESERVED: Record[dict[str, int]] = Record("ports")
# Above the usual ports of servers, and below the range from which systems take outgoing ports.
_FIRST_PORTS = range(20000, 32000, PORTS_PER_WORKTREE)


def reserve(path: str, env: Mapping[str, str]) -> int:
    """Return the first port of a worktree. It stays the same for as long as the folder exists."""
    home = Local(os.path.dirname(user_store.path(env)))
    with contextlib.suppress(OSError):  # a sandbox may allow no writes there
        os.makedirs(home.folder, exist_ok=True)
    with home.edit(_RESERVED) as reserved:
        for removed in [each for each in reserved if not os.path.isdir(each)]:
            del reserved[removed]
        if path not in reserved:
            reserved[path] = _choose(path, set(reserved.values()))
        return reserved[path]


def _choose(path: str, taken: set[int]) -> int:
    # Starting from the path's hash also keeps apart the worktrees of different users, who share no record.
    start = zlib.crc32(os.fsencode(path)) % len(_FIRST_PORTS)
    candidates: list[int] = [
        port for port in (*_FIRST_PORTS[start:], *_FIRST_PORTS[:start]) if port not in taken
    ]
    if not candidates:
        raise StoreError("every block of ports is reserved", "remove worktrees that you no longer need")
    # A sandbox may forbid listening at all, and then no block looks free.
    free = (port for port in candidates if _is_free(port))
    return next(free, candidates[0])


def _is_free(first: int) -> bool:
    try:
        for port in range(first, first + PORTS_PER_WORKTREE):
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True
