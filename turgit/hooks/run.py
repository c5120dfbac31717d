"""`tur hook run NAME`. git waits for it on every commit, so it imports neither click nor dulwich."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from turgit import harnesses

# Each hook's function, and whether it may refuse.
_HOOKS = {
    "pre-commit": ("pre_commit", True),
    "pre-merge-commit": ("pre_merge_commit", True),
    "prepare-commit-msg": ("prepare", False),
    "commit-msg": ("sign", False),
    "post-checkout": ("post_checkout", False),
    "pre-push": ("pre_push", True),
}


def main(args: Sequence[str]) -> int:
    users_env = dict(os.environ)
    os.environ["GIT_ASKPASS"] = ""  # a sync from a hook must not open a password dialog
    if args and args[0] in harnesses.NAMES:
        from turgit.hooks.harness import run

        return run.main(args[0], args[1:])
    return _run_git_hook(args, users_env)


def _run_git_hook(args: Sequence[str], users_env: dict[str, str]) -> int:
    # These are not loaded for a harness's hooks, some of which have no time for them.
    from turgit import failure, git

    git.find_repository_early()
    from turgit.errors import NotARepositoryError, UsageError
    from turgit.hooks import git_hooks, lfs
    from turgit.runtime.workspace import Workspace

    if not args or args[0] not in _HOOKS:
        # The shims take this exit code, 2, as the sign that turgit is installed.
        hint = f"one of: {', '.join(_HOOKS)}; or a harness and its hook, such as: claude start"
        return failure.report(UsageError("name a hook", hint))
    function, may_refuse = _HOOKS[args[0]]
    ws = None
    try:
        ws = Workspace(os.getcwd(), in_git_hook=True)
        needs_lfs = args[0] in lfs.SHARED_HOOKS and lfs.is_kept_out(ws.repo, args[0])
        updates = _peek_at_stdin() if needs_lfs and args[0] == "pre-push" else b""
        if ws.store.tip() is not None:
            getattr(git_hooks, function)(ws, args[1:])
        if needs_lfs:
            lfs.run_hook(git.Repo(os.getcwd(), users_env), args[0], args[1:], updates)
    except NotARepositoryError:
        return 0
    except Exception as error:
        if may_refuse:
            return failure.report(failure.as_tur_error(error))
        failure.say(f"tur: {failure.as_tur_error(error).message}")
    finally:
        failure.say(*(f"tur: {warning}" for warning in (ws.warnings if ws else ())))
    return 0


def _peek_at_stdin() -> bytes:
    """Return all of stdin, and leave it there for the next reader."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    data = sys.stdin.buffer.read()
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    return data
