"""The route for a private hooks folder: our shim takes the hook's place, and runs what it displaced.

A displaced hook moves to a twin folder, `hooks.before-tur`, among links to its old siblings. It keeps its
name and its depth there, so `basename $0`, `dirname $0` and relative symlinks all still work.
"""

from __future__ import annotations

import os
import shutil

from turgit.setup.git_hooks import disk, shims
from turgit.setup.git_hooks.layout import DISPLACED_SUFFIX, HOOKS


def place(slot: str, hook: str, prelude: str) -> None:
    """Write the shim at the path `slot`, and move any hook that is there to the twin folder."""
    folder = os.path.dirname(slot)
    twin = folder + DISPLACED_SUFFIX
    if not shims.is_ours(slot):
        restore(folder, hook)  # another tool may have renamed or overwritten an earlier shim
        if os.path.lexists(slot):
            os.makedirs(twin, exist_ok=True)
            os.rename(slot, os.path.join(twin, hook))
    shims.write(slot, hook, prelude, shims.template("as-file", kept=os.path.basename(twin)))


def restore(folder: str, hook: str) -> None:
    """Remove the hook's shim, under whatever name it has now, and move the displaced hook back."""
    entry = os.path.join(folder, hook)
    paths = (os.path.join(folder, name) for name in disk.names_in(folder) if name.startswith(hook))
    shim_paths = [path for path in paths if shims.is_ours(path)]
    for path in shim_paths:
        os.remove(path)
    displaced = os.path.join(folder + DISPLACED_SUFFIX, hook)
    if os.path.lexists(displaced):
        # If another tool has overwritten the shim, that tool's hook stays, and this one gets a suffix.
        target = shim_paths[0] if shim_paths else entry
        while os.path.lexists(target):
            target += DISPLACED_SUFFIX
        os.rename(displaced, target)


def link_siblings(folder: str) -> None:
    """Link the hooks folder's other files into its twin, or remove the twin if it holds no displaced hook."""
    twin = folder + DISPLACED_SUFFIX
    _clear_siblings(folder, twin)
    displaced = {os.path.join(folder, hook): hook for hook in HOOKS if hook in disk.names_in(twin)}
    if not displaced:
        disk.remove_if_empty(twin)
        return
    for name in disk.names_in(folder):
        sibling, link = os.path.join(folder, name), os.path.join(twin, name)
        if name in HOOKS or name.endswith(".sample") or shims.is_ours(sibling):
            continue
        target = displaced.get(os.path.realpath(sibling)) or os.path.relpath(sibling, twin)
        try:
            os.symlink(target, link, os.path.isdir(sibling))
        except OSError:  # Windows allows symlinks to few users
            copy = shutil.copytree if os.path.isdir(sibling) else shutil.copy2
            copy(sibling, link)


def _clear_siblings(folder: str, twin: str) -> None:
    """Remove the links and copies from the twin folder, and move files that are only there to the hooks folder."""
    for name in disk.names_in(twin):
        sibling, link = os.path.join(folder, name), os.path.join(twin, name)
        if name in HOOKS:
            continue
        if os.path.islink(link):
            os.remove(link)
        elif not os.path.lexists(sibling):
            os.rename(link, sibling)  # a displaced hook wrote it beside itself
        elif os.path.isdir(link):
            shutil.rmtree(link)
        else:
            os.remove(link)
