"""The route for git 2.54 and later: a hook in the repository's config, which no hook manager overwrites."""

from __future__ import annotations

import os

from turgit.setup.git_hooks import disk, shims
from turgit.setup.git_hooks.layout import HOME, Layout


def script(layout: Layout, hook: str) -> str:
    return os.path.join(layout.home, f"{hook}.config")


def is_set(layout: Layout, hook: str) -> bool:
    return f"hook.tur-{hook}.command" in layout.settings and f"hook.tur-{hook}.event" in layout.settings


def disabled_by(layout: Layout, hook: str) -> str | None:
    """The config key that turns our entry off."""
    keys = (f"hook.tur-{hook}.enabled", f"hook.{hook}.enabled")
    off = ("false", "no", "off", "0", "")
    return next((key for key in keys if layout.settings.get(key, "true").lower() in off), None)


def add(layout: Layout, hook: str) -> None:
    shims.write(script(layout, hook), hook, shims.fill("as-config"))
    # git appends the hook's arguments. The path is found at run time, so that the repository can move.
    command = f'gate="$(git rev-parse --git-common-dir)/{HOME}/{hook}.config"; [ ! -f "$gate" ] || sh "$gate"'
    # An event without a command is an error to git, so the command goes first.
    for key, value in ((f"hook.tur-{hook}.command", command), (f"hook.tur-{hook}.event", hook)):
        if layout.settings.get(key) != value:
            layout.repo.must("config", "--local", "--replace-all", key, value)


def remove(layout: Layout, hook: str) -> None:
    if f"hook.tur-{hook}.command" in layout.settings:
        layout.repo.must("config", "--local", "--remove-section", f"hook.tur-{hook}")
    disk.remove(script(layout, hook))
