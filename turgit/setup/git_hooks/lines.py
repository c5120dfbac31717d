"""The route for a script that is not ours to move: one added line sources our shim.

The line names no absolute path and does nothing where our shim is missing, so it may be committed.
"""

from __future__ import annotations

import os
import re

from turgit.setup.git_hooks import disk
from turgit.setup.git_hooks.layout import HOME, Layout

_SHELL = re.compile(r"#!.*\b(ba|da|k|z)?sh\b")


def script(layout: Layout, hook: str) -> str:
    return os.path.join(layout.home, hook)


def line(hook: str) -> str:
    shim = f"$(git rev-parse --git-common-dir)/{HOME}/{hook}"
    # It ends in a comment, where the CR of a checkout with `core.autocrlf` does no harm.
    return f'tur_shim="{shim}"; [ ! -f "$tur_shim" ] || . "$tur_shim" # turgit\n'


def is_in(path: str, hook: str) -> bool:
    return any(f'/{HOME}/{hook}"' in text for text in commands_in(path))


def commands_in(path: str) -> list[str]:
    """The lines of a script or a YAML file that are not commented out."""
    return [text for text in disk.read(path).splitlines() if not text.lstrip().startswith("#")]


def obstacle(path: str, husky: bool) -> str | None:
    """Why the script at `path` can't take our line."""
    if os.path.islink(path):
        return "is a symlink"
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        return "is not a file"
    if husky:  # it hands any file to sh
        return None
    if not disk.is_executable(path):
        return "is not executable"
    text = disk.read(path)
    if "\0" in text or (text.startswith("#!") and not _SHELL.match(text)):
        return "is not a shell script"
    return None
