"""`tur init`, and the commands under `tur hook` that install, remove and list the git hooks."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypedDict

from turgit import git, text
from turgit.git import Repo
from turgit.model import CONFIG_FILE
from turgit.runtime.workspace import Workspace
from turgit.setup.git_hooks import installer, server, status
from turgit.setup.git_hooks.status import HookStatus
from turgit.store import settings
from turgit.store.local import INIT, Initialised
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.supervise import old_files
from turgit.sync import sync_and_join
from turgit.worktrees import detection

if TYPE_CHECKING:
    from turgit.model.results import Detected


class InitResult(TypedDict):
    """What `tur init` did and found."""

    ref: str
    commit: str | None
    created: bool
    remote: str | None
    hooks: list[HookStatus]
    detected: Detected


@write("init", work=False)
def create_state(tx: Transaction) -> bool:
    """Create the state if there is none, and return whether that was needed."""
    if tx.commit is None:
        tx.put_file(CONFIG_FILE, settings.HEADER)
        tx.say("the state is created")
    return tx.commit is None


def init(
    ws: Workspace,
    hooks: bool = True,
    remote: str | None = None,
    remote_ref: str | None = None,
    read_only: bool = False,
) -> InitResult:
    """Adopt the remote's state, or else create one, and install the git hooks."""
    git.require_version()
    for problem in old_files.secure(ws.repo, ws.store.local):
        ws.warn(problem)
    adopted_from = sync_and_join.join(ws.store, remote, remote_ref, read_only)
    created = ws.run(create_state)
    ws.store.local.write(INIT, Initialised(hooks=False))
    return {
        "ref": git.STATE_REF,
        "commit": ws.store.tip(),
        "created": created,
        "remote": adopted_from,
        "hooks": install_hooks(ws) if hooks else [],
        "detected": ws.run(detection.on_trunk),
    }


def install_hooks(ws: Workspace) -> list[HookStatus]:
    """Install the git hooks. Warn about those that won't fire, and about tracked scripts that changed."""
    hooks = installer.install(ws.repo)
    ws.store.local.write(INIT, Initialised(hooks=True))
    for problem in hook_problems(hooks):
        ws.warn(problem)
    paths = [hook["path"] for hook in hooks if hook["path"]]
    paths = [path for path in paths if path.startswith(f"{ws.repo.worktree}{os.sep}")]
    paths = [path for path in paths if not path.startswith(ws.repo.common_dir + os.sep)]
    if paths:
        changed = [line[3:] for line in ws.repo.run("status", "--porcelain", "-z", "--", *paths).fields()]
        if changed:
            ws.warn(
                f"{text.list_first(changed)} changed, to call turgit; commit that, and the team has it too"
            )
    return hooks


def uninstall_hooks(ws: Workspace) -> list[HookStatus]:
    """Remove the git hooks, and record that `tur doctor --fix` is not to install them again."""
    hooks = installer.uninstall(ws.repo)
    if ws.store.local.read(INIT):
        ws.store.local.write(INIT, Initialised(hooks=False))
    return hooks


def inspect_hooks(repo: Repo) -> list[HookStatus]:
    """Return the status of the git hooks. A bare repository with the server's hook needs no others."""
    on_server = server.inspect(repo)
    if on_server and repo.worktree is None:
        return on_server
    return status.inspect(repo) + on_server


def hook_problems(hooks: list[HookStatus]) -> list[str]:
    """Return one line for each reason why some hooks won't fire."""
    reasons: dict[tuple[str | None, str | None], list[str]] = {}
    for hook in hooks:
        if not hook["fires"]:
            reasons.setdefault((hook["problem"], hook["hint"]), []).append(hook["hook"])
    return [
        f"{', '.join(names)} won't run: {problem}. To mend it: {hint}"
        for (problem, hint), names in reasons.items()
    ]
