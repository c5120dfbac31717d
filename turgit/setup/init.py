"""`tur init`."""

from __future__ import annotations

import os

from turgit import git, text
from turgit.git import Repo
from turgit.model import CONFIG_FILE
from turgit.model.kind import Doc
from turgit.runtime.workspace import Workspace
from turgit.setup import git_hooks
from turgit.setup.git_hooks import server
from turgit.store import settings
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.sync import manual
from turgit.worktrees import detection


@write("init", work=False)
def create_state(tx: Transaction) -> bool:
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
) -> Doc:
    """Adopt the remote's state, or else create one, and install the git hooks."""
    git.require_version()
    adopted_from = manual.adopt(ws.store, remote, remote_ref, read_only)
    created = ws.run(create_state)
    ws.store.local.write("init", {"hooks": False})
    return {
        "ref": git.STATE_REF,
        "commit": ws.store.tip(),
        "created": created,
        "remote": adopted_from,
        "hooks": install_hooks(ws) if hooks else [],
        "detected": ws.run(detection.on_trunk),
    }


def install_hooks(ws: Workspace) -> list[Doc]:
    hooks = git_hooks.install(ws.repo)
    ws.store.local.write("init", {"hooks": True})
    for problem in hook_problems(hooks):
        ws.warn(problem)
    paths = [
        hook["path"]
        for hook in hooks
        if hook["path"] and hook["path"].startswith(f"{ws.repo.worktree}{os.sep}")
    ]
    paths = [path for path in paths if not path.startswith(ws.repo.common_dir + os.sep)]
    if paths and (changed := ws.repo.run("status", "--porcelain", "-z", "--", *paths).fields()):
        ws.warn(
            f"{text.some([line[3:] for line in changed])} changed, to call turgit; commit that, and the team has it too"
        )
    return hooks


def uninstall_hooks(ws: Workspace) -> list[Doc]:
    hooks = git_hooks.uninstall(ws.repo)
    if ws.store.local.read("init"):
        ws.store.local.write("init", {"hooks": False})
    return hooks


def inspect_hooks(repo: Repo) -> list[Doc]:
    """A server has no use for the hooks of a checkout."""
    on_server = server.inspect(repo)
    return on_server if on_server and repo.worktree is None else git_hooks.inspect(repo) + on_server


def hook_problems(hooks: list[Doc]) -> list[str]:
    """One line for each reason why hooks won't fire."""
    reasons: dict[tuple[str, str], list[str]] = {}
    for hook in hooks:
        if not hook["fires"]:
            reasons.setdefault((hook["problem"], hook["hint"]), []).append(hook["hook"])
    return [
        f"{', '.join(names)} won't run: {problem}. To mend it: {hint}"
        for (problem, hint), names in reasons.items()
    ]
