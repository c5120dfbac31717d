"""The route for git 2.54 and later: a hook in the repository's config, which no hook manager overwrites."""

from __future__ import annotations

import os

from turgit.setup.git_hooks import disk, shims
from turgit.setup.git_hooks.layout import SHIMS_FOLDER, Layout


def shim_path(layout: Layout, hook: str) -> str:
    """Return the path of the shim that the hook's config entry runs."""
    return os.path.join(layout.shims_folder, f"{hook}.config")


def is_set(layout: Layout, hook: str) -> bool:
    """Return whether git's config has turgit's entry for the hook."""
    return f"hook.tur-{hook}.command" in layout.settings and f"hook.tur-{hook}.event" in layout.settings


def disabled_by(layout: Layout, hook: str) -> str | None:
    """Return the config key that turns turgit's entry for the hook off, if any does."""
    keys = (f"hook.tur-{hook}.enabled", f"hook.{hook}.enabled")
    off = ("false", "no", "off", "0", "")
    return next((key for key in keys if layout.settings.get(key, "true").lower() in off), None)


def add(layout: Layout, hook: str) -> None:
    """Write the hook's shim, and add its entry to the repository's config."""
    shims.write(shim_path(layout, hook), hook, shims.template("as-config"))
    # git appends the hook's arguments. The path is found at run time, so that the repository can move.
    command = f'gate="$(git rev-parse --git-common-dir)/{SHIMS_FOLDER}/{hook}.config"; [ ! -f "$gate" ] || sh "$gate"'
    # An event without a command is an error to git, so the command goes first.
    for key, value in ((f"hook.tur-{hook}.command", command), (f"hook.tur-{hook}.event", hook)):
        if layout.settings.get(key) != value:
            layout.repo.must("config", "--local", "--replace-all", key, value)


def remove(layout: Layout, hook: str) -> None:
    """Remove the hook's config entry and its shim."""
    if f"hook.tur-{hook}.command" in layout.settings:
        layout.repo.must("config", "--local", "--remove-section", f"hook.tur-{hook}")
    disk.remove(shim_path(layout, hook))
