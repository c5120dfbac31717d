"""Protects the state from the user's own `git push`, which with `--mirror` replaces or deletes every remote ref."""

from __future__ import annotations

from collections.abc import Sequence

from turgit.errors import SyncError
from turgit.git import STATE_REF, Repo
from turgit.sync import remote_config

_CODE_ONLY_HINT = "push only the code: git push --all {remote} && git push --tags {remote}"


def check(repo: Repo, updates: Sequence[Sequence[str]], hook_args: Sequence[str]) -> None:
    """Raise if a push would lose or publish shared state. The arguments are those of git's pre-push hook."""
    shared = remote_config.configured(repo)
    if shared is None or not hook_args:
        return
    name, url = hook_args[0], hook_args[-1]
    for local_ref, new, remote_ref, old in updates:
        is_state = local_ref.startswith("refs/tur/")
        if not is_state and remote_ref != shared.ref:
            continue
        shared_url = repo.run("ls-remote", "--get-url", "--", shared.name).text
        if name != shared.name and url != shared_url:
            if is_state and name == "origin":
                raise SyncError(
                    f"this push would publish {local_ref} on origin, though the state is kept on {shared.label}",
                    _CODE_ONLY_HINT.format(remote=name),
                )
        elif not new.strip("0") or (local_ref == STATE_REF and remote_ref != shared.ref):
            # git doesn't tell the hook what a mirror deletes. Only a mirror pushes the state under its local name.
            raise SyncError(
                f"this push would delete {shared.ref}, which holds the shared tasks and claims",
                _CODE_ONLY_HINT.format(remote=shared.label),
            )
        elif remote_ref == shared.ref and old.strip("0") and not repo.is_ancestor(old, new):
            raise SyncError(
                f"this push would drop other clones' tasks and claims from {remote_ref}",
                "merge them, and then push again: tur sync",
            )
