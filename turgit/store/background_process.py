"""Starts a short-lived process that no command waits for."""

from __future__ import annotations

import subprocess
import sys
import threading

from turgit import log, processes
from turgit.git import Repo, without_repository


def start(repo: Repo, module: str, *args: str) -> None:
    """Run one of our modules on this repository in the background. A failure to start it is only logged."""
    with log.ignoring(OSError):
        process = subprocess.Popen(
            # -P keeps the user's own modules, in the current folder, off the import path.
            [sys.executable, "-P", "-m", module, *args],
            cwd=repo.worktree or repo.common_dir,
            # An empty GIT_ASKPASS keeps git from opening a password dialog that nobody expects.
            env={**without_repository(repo.env), "GIT_DIR": repo.git_dir, "GIT_ASKPASS": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **processes.without_terminal(),
        )
        threading.Thread(target=process.wait, daemon=True).start()  # or a server would collect zombies
