"""The route for a script that is not ours to move: one added line sources our shim.

The line names no absolute path and does nothing where our shim is missing, so it may be committed.
"""

from __future__ import annotations

import os
import re

from turgit.setup.git_hooks import disk
from turgit.setup.git_hooks.layout import SHIMS_FOLDER, Layout

_SHELL_SHEBANG = re.compile(r"#!.*\b(ba|da|k|z)?sh\b")


def shim_path(layout: Layout, hook: str) -> str:
    """Return the path of the shim that the added line sources."""
    return os.path.join(layout.shims_folder, hook)


def line_for(hook: str) -> str:
    """Return the shell line that sources the hook's shim."""
    shim = f"$(git rev-parse --git-common-dir)/{SHIMS_FOLDER}/{hook}"
    # It ends in a comment, where the CR of a checkout with `core.autocrlf` does no harm.
    return f'tur_shim="{shim}"; [ ! -f "$tur_shim" ] || . "$tur_shim" # turgit\n'


def has_line(path: str, hook: str) -> bool:
    """Return whether a script already has the line that sources the hook's shim."""
    return any(f'/{SHIMS_FOLDER}/{hook}"' in text for text in disk.uncommented_lines(path))


def obstacle(path: str, husky: bool) -> str | None:
    """Return why turgit's line can't be added to a script, or None if it can."""
    if os.path.islink(path):
        return "is a symlink"
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        return "is not a file"
    if husky:  # husky runs any file with sh
        return None
    if not disk.is_executable(path):
        return "is not executable"
    text = disk.read(path)
    if "\0" in text or (text.startswith("#!") and not _SHELL_SHEBANG.match(text)):
        return "is not a shell script"
    return None
