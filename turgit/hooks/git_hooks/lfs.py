"""Runs the hooks of Git LFS where turgit's are in their place.

LFS installs a hook only where there is none, and stops at the first that is taken. Without its pre-push hook, a push
sends the pointers and not the files.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Sequence

from turgit import log
from turgit.errors import TurError
from turgit.git import Repo
from turgit.setup.git_hooks import disk
from turgit.setup.git_hooks.layout import DISPLACED_SUFFIX, Layout

_OTHER_HOOKS = ("post-commit", "post-merge")


def run_if_displaced(repo: Repo, hook: str, args: Sequence[str], stdin: bytes) -> None:
    """Run LFS's hook unless a script already does. Raise if it fails, so that no push goes without its files."""
    layout = Layout(repo)
    if _is_called_by_script(layout, hook):
        log.debug("%s: a script already runs LFS's hook", hook)
        return
    # turgit's own refs refer to no file that is meant for the remote.
    updates = [line for line in stdin.splitlines(keepends=True) if not line.startswith(b"refs/tur/")]
    if not args or (hook == "pre-push" and not updates):
        return
    done = repo.run("lfs", hook, *args, stdin=b"".join(updates))
    output = f"{done.text}\n{done.error}".strip()
    if done.ok:
        if output:
            print(output, file=sys.stderr)
        _install_other_hooks(layout)
    elif repo.run("lfs", "version").ok:
        raise TurError(
            f"git lfs {hook} failed: {output}", "fix what LFS reports; to see its settings: git lfs env"
        )
    elif repo.run("ls-files", "--", ":(attr:filter=lfs)").text:
        raise TurError("this repository uses Git LFS, and git-lfs is not on the PATH", "install git-lfs")


def _is_called_by_script(layout: Layout, hook: str) -> bool:
    """Return whether a script that git runs for this hook calls LFS."""
    if layout.overridden:
        return False  # git runs none of the repository's scripts
    displaced = [os.path.join(layout.folder + DISPLACED_SUFFIX, name) for name in (hook, f"{hook}.legacy")]
    scripts = {
        layout.entry(hook),
        layout.slot(hook),
        *(path for path in displaced if os.access(path, os.X_OK)),
    }
    call = re.compile(rf"""lfs["']? {hook}""")
    return any(call.search(line) for script in scripts for line in disk.uncommented_lines(script))


def _install_other_hooks(layout: Layout) -> None:
    """Add the LFS hooks that keep lockable files read-only, where the repository has no hook of that name."""
    missing = [hook for hook in _OTHER_HOOKS if not os.path.lexists(layout.entry(hook))]
    if not missing or not layout.private or not os.access(layout.folder, os.W_OK):
        return
    with tempfile.TemporaryDirectory(prefix="tmp_", dir=layout.repo.common_dir) as folder:
        layout.repo.run("-c", f"core.hooksPath={folder}", "lfs", "update")
        for hook in set(missing).intersection(os.listdir(folder)):
            os.replace(os.path.join(folder, hook), layout.entry(hook))
