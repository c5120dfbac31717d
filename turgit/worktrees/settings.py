"""The settings that apply to worktrees."""

from __future__ import annotations

from typing import NamedTuple

from turgit.checks.process import Limits
from turgit.errors import EvidenceError
from turgit.model import CONFIG_FILE
from turgit.model.kind import at
from turgit.model.settings import OptionalTextKey
from turgit.store import trust
from turgit.store.local import Local
from turgit.store.operation import query
from turgit.store.view import View

GIT_TIMEOUT_SECONDS = 3600.0
"""A timeout also gives git a session of its own, so that it finishes its step even if turgit is killed."""


class Settings(NamedTuple):
    root: str | None
    copy: list[str]
    keep: list[str]
    setup: str | None
    """The user's own set-up command."""
    detects_install: bool
    """False if the user has set a command of their own, or `none`."""
    teardown: str | None
    trunk: str | None
    limits: Limits
    """For installs, and for a landing's checks."""


def command_setting(view: View, key: OptionalTextKey) -> str | None:
    """Return the command that a setting holds, or None if it is unset or `none`."""
    command = view.setting(key)
    return None if command is None or command.lower() == "none" else command


@query
def read(view: View) -> Settings:
    explicit_timeout = at(view.file(CONFIG_FILE)[1], "verify.timeout")
    return Settings(
        root=view.setting("worktree.root"),
        copy=view.setting("worktree.copy"),
        keep=view.setting("worktree.keep"),
        setup=command_setting(view, "worktree.setup"),
        detects_install=view.setting("worktree.setup") is None,
        teardown=command_setting(view, "worktree.teardown"),
        trunk=view.setting("landing.trunk"),
        limits=Limits(explicit_timeout, view.setting("landing.silence_minutes") * 60),
    )


def require_trust(local: Local, command: str, what: str, is_allowed: bool, retry_command: str) -> None:
    """Refuse a command from another clone or an import, unless the user allows it now or did so before."""
    if is_allowed:
        trust.allow(local, command)
    elif not trust.is_trusted(local, command):
        message = f"{what} came from another clone or an import, and has not run here:\n{command}"
        raise EvidenceError(message, f"read it, and if it is safe: {retry_command} --trust", command=command)


def require_trusted_setup(local: Local, settings: Settings, is_allowed: bool, retry_command: str) -> None:
    """Refuse a set-up or teardown command that the user has not allowed in this clone."""
    for key, command in (("worktree.setup", settings.setup), ("worktree.teardown", settings.teardown)):
        if command:
            require_trust(local, command, key, is_allowed, retry_command)
