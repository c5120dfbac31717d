"""`tur hook run NAME`: runs one git hook, and turns its result into an exit code."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from turgit import failure, git, log
from turgit.errors import NotARepositoryError, UsageError
from turgit.hooks.git_hooks import lfs
from turgit.runtime import workspace

# The module and the function of each hook.
_HANDLERS = {
    "pre-commit": ("commit_gate", "pre_commit"),
    "pre-merge-commit": ("commit_gate", "pre_merge_commit"),
    "prepare-commit-msg": ("commit_message", "add_task_summary"),
    "commit-msg": ("commit_message", "add_trailers"),
    "post-checkout": ("checkout", "post_checkout"),
    "pre-push": ("push_gate", "pre_push"),
    "reference-transaction": ("role_gate", "reference_transaction"),
}
_GATES = ("pre-commit", "pre-merge-commit", "pre-push", "reference-transaction")
_LFS_HOOKS = ("pre-push", "post-checkout")


def run_git_hook(args: Sequence[str], original_env: dict[str, str]) -> int:
    """Run the hook that the first argument names, and return the exit code. Only a gate can fail."""
    if not args or args[0] not in _HANDLERS:
        # The shims take this exit code, 2, as the sign that turgit is installed.
        hint = f"one of: {', '.join(_HANDLERS)}; or a harness and its hook, such as: claude start"
        return failure.report(UsageError("name a hook", hint))
    hook = args[0]
    warnings: list[str] = []
    try:
        repo = git.Repo(os.getcwd(), meanwhile=lambda: import_module("turgit.runtime.workspace"))
        ws = workspace.Workspace(repo, in_git_hook=True)
        warnings = ws.warnings
        uses_lfs = hook in _LFS_HOOKS and _has_lfs_objects(ws.repo)
        stdin = _peek_at_stdin() if uses_lfs and hook == "pre-push" else b""
        if ws.store.tip() is None:
            log.debug("%s: skipped, since the repository has no state", hook)
        else:
            module, function = _HANDLERS[hook]
            getattr(import_module(f"turgit.hooks.git_hooks.{module}"), function)(ws, args[1:])
            log.debug("%s: passed", hook)
        if uses_lfs:
            lfs.run_if_displaced(git.Repo(os.getcwd(), original_env), hook, args[1:], stdin)
    except NotARepositoryError:
        log.debug("%s: skipped, since this is no repository", hook)
    except Exception as error:
        problem = failure.as_tur_error(error)
        if hook in _GATES:
            log.debug("%s: refused: %s", hook, problem.message)
            return failure.report(problem)
        failure.say(f"tur: {problem.message}")
    finally:
        failure.say(*(f"tur: {warning}" for warning in warnings))
    return 0


def _has_lfs_objects(repo: git.Repo) -> bool:
    storage = os.path.join(repo.common_dir, repo.config("lfs.storage") or "lfs", "objects")
    return os.path.isdir(storage) and bool(os.listdir(storage))


def _peek_at_stdin() -> bytes:
    """Return all of stdin, and leave it there for the next reader."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    data = sys.stdin.buffer.read()
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    return data
