"""When an agent's tool began, by the file system's own clock. What changed before that is not the tool's doing."""

from __future__ import annotations

import os
from zlib import crc32

from turgit import git_folder
from turgit.hooks.harness.firing import Firing


def _mark(firing: Firing, of_caller: bool = True) -> str | None:

    common = git_folder.common_dir(firing.folder)
    name = f"{crc32(firing.caller_key.encode()):08x}" if of_caller else "any"
    return common and os.path.join(common, "tur", f"tool-{name}")


def _touch(path: str | None, flags: int) -> None:
    try:
        os.close(os.open(path or "", os.O_CREAT | os.O_WRONLY | flags, 0o666))
    except OSError:
        return  # there is no state here, or an earlier tool still runs


def open_for(firing: Firing) -> None:
    _touch(_mark(firing), os.O_EXCL)


def note_look(firing: Firing) -> None:
    """For a tool that no hook announced: it can only have made what changed since the last look."""
    _touch(_mark(firing, of_caller=False), os.O_TRUNC)


def close_for(firing: Firing) -> int:
    """The time in nanoseconds at which the caller's tool began."""
    for of_caller in (True, False):
        try:
            began = os.stat(path := _mark(firing, of_caller) or "").st_mtime_ns
            if of_caller:
                os.unlink(path)
        except OSError:
            continue
        return began
    return 0
