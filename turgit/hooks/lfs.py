"""Runs Git LFS's hooks where turgit's are in their place.

LFS installs a hook only where there is none, and stops at the first that is taken. Without its pre-push hook, a push
sends the pointers and not the files. This runs in `tur hook run`, so it also serves the scripts of older installs.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence

from turgit.errors import TurError
from turgit.git import Repo

SHARED_HOOKS = ("pre-push", "post-checkout")
_OTHER_HOOKS = ("post-commit", "post-merge")


def is_kept_out(repo: Repo, hook: str) -> bool:
    """Return whether this repository holds LFS objects, and none of the hook's scripts calls LFS."""
    storage = os.path.join(repo.common_dir, repo.config("lfs.storage") or "lfs", "objects")
    if not os.path.isdir(storage) or not os.listdir(storage):
        return False
    from turgit.setup.git_hooks import lines
    from turgit.setup.git_hooks.layout import KEPT, Layout

    layout = Layout(repo)
    if layout.overridden:
        return True  # git runs none of the repository's scripts
    scripts = {layout.entry(hook), layout.slot(hook)}
    for displaced in (hook, f"{hook}.legacy"):
        if os.access(os.path.join(layout.folder + KEPT, displaced), os.X_OK):
            scripts.add(os.path.join(layout.folder + KEPT, displaced))
    call = re.compile(rf"""lfs["']? {hook}""")
    return not any(call.search(line) for script in scripts for line in lines.commands_in(script))


def run_hook(repo: Repo, hook: str, args: Sequence[str], stdin: bytes) -> None:
    """Run LFS's hook with git's arguments and input. Raise if it fails, so that no push goes without its files."""
    # turgit's own refs refer to no file that is meant for the remote.
    updates = [line for line in stdin.splitlines(keepends=True) if not line.startswith(b"refs/tur/")]
    if not args or (hook == "pre-push" and not updates):
        return
    done = repo.run("lfs", hook, *args, stdin=b"".join(updates))
    output = f"{done.text}\n{done.error}".strip()
    if done.ok:
        if output:
            print(output, file=sys.stderr)
        _install_other_hooks(repo)
    elif repo.run("lfs", "version").ok:
        raise TurError(
            f"git lfs {hook} failed: {output}", "fix what LFS reports; to see its settings: git lfs env"
        )
    elif repo.run("ls-files", "--", ":(attr:filter=lfs)").text:
        raise TurError("this repository uses Git LFS, and git-lfs is not on the PATH", "install git-lfs")


def _install_other_hooks(repo: Repo) -> None:
    """Add the LFS hooks that keep lockable files read-only, where the repository has no hook of that name."""
    import tempfile

    from turgit.setup.git_hooks.layout import Layout

    layout = Layout(repo)
    missing = [hook for hook in _OTHER_HOOKS if not os.path.lexists(layout.entry(hook))]
    if not missing or not layout.private or not os.access(layout.folder, os.W_OK):
        return
    with tempfile.TemporaryDirectory(prefix="tmp_", dir=repo.common_dir) as folder:
        repo.run("-c", f"core.hooksPath={folder}", "lfs", "update")
        for hook in set(missing).intersection(os.listdir(folder)):
            os.replace(os.path.join(folder, hook), layout.entry(hook))
