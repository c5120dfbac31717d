"""The entry point of `tur hook run`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from turgit import harnesses


def main(args: Sequence[str]) -> int:
    """Run the git hook `NAME [ARG]...` or the harness hook `HARNESS HOOK`, and return the exit code."""
    original_env = dict(os.environ)
    os.environ["GIT_ASKPASS"] = ""  # a sync from a hook must not open a password dialog
    if args and args[0] in harnesses.NAMES:
        from turgit.hooks.harness.run import run_harness_hook

        return run_harness_hook(args[0], args[1:])
    from turgit.hooks.git_hooks.run import run_git_hook

    return run_git_hook(args, original_env)
