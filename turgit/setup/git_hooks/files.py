"""The route for a private hooks folder: our shim takes the hook's place, and runs what it displaced.

A displaced hook moves to a twin folder, `hooks.before-tur`, among links to its old siblings. It keeps its
name and its depth there, so `basename $0`, `dirname $0` and relative symlinks all still work.
"""

from __future__ import annotations

import os
import shutil

from turgit.setup.git_hooks import disk, shims
from turgit.setup.git_hooks.layout import HOOKS, KEPT


def place(slot: str, hook: str, prelude: str) -> None:
    folder = os.path.dirname(slot)
    twin = folder + KEPT
    if not shims.is_ours(slot):
        restore(folder, hook)  # another tool may have renamed or overwritten an earlier shim
        if os.path.lexists(slot):
            os.makedirs(twin, exist_ok=True)
            os.rename(slot, os.path.join(twin, hook))
    shims.write(slot, hook, prelude, shims.fill("as-file", kept=os.path.basename(twin)))


def restore(folder: str, hook: str) -> None:
    """Take our shim out, under whatever name it has now, and give its place back to the displaced hook."""
    entry = os.path.join(folder, hook)
    paths = (os.path.join(folder, name) for name in disk.names_in(folder) if name.startswith(hook))
    places = [path for path in paths if shims.is_ours(path)]
    for path in places:
        os.remove(path)
    displaced = os.path.join(folder + KEPT, hook)
    if os.path.lexists(displaced):
        # Where something overwrote the shim, it would have overwritten this hook. We only set it aside.
        target = places[0] if places else entry
        while os.path.lexists(target):
            target += KEPT
        os.rename(displaced, target)


def link_siblings(folder: str) -> None:
    """Make the twin folder mirror the hooks folder, or remove it when it keeps no hook."""
    twin = folder + KEPT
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
            (shutil.copytree if os.path.isdir(sibling) else shutil.copy2)(sibling, link)


def _clear_siblings(folder: str, twin: str) -> None:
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
