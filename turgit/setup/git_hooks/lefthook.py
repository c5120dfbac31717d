"""Hooks turgit into lefthook, for a git that runs no hooks from its config.

lefthook regenerates its scripts whenever its config changes, so an edit to them doesn't last. Its `rc`
setting does: it names a file that every generated script sources. A job would not do, since lefthook skips
jobs when it sees no changed files, and splits their arguments at spaces.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from turgit.setup.git_hooks import disk
from turgit.setup.git_hooks.layout import SHIMS_FOLDER

_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_EXTENSIONS = (".yml", ".yaml", ".toml", ".json", ".jsonc")
_RC = f'"$(git rev-parse --git-common-dir)/{SHIMS_FOLDER}/${{0##*/}}"'

YAML_SETTING = f"rc: '{_RC}' # turgit\n"
TOML_SETTING = f"rc = '{_RC}' # turgit\n"
GENERATED_LINE = f"[ -f {_RC} ] && . {_RC}\n"


class Setting(NamedTuple):
    """The `rc` setting for one worktree, and the files that it concerns."""

    config: str  # the worktree's main config
    local: str  # the personal file that takes the setting
    text: str


def is_script(path: str) -> bool:
    """Return whether lefthook generated this hook script."""
    return "call_lefthook run" in disk.read(path)


def sources_ours(path: str, hook: str) -> bool:
    """Return whether a script that lefthook generated sources turgit's shim for the hook."""
    return os.path.basename(path) == hook and _RC in disk.read(path)


def configs(worktree: str | None, suffixes: tuple[str, ...] = ("", "-local")) -> list[str]:
    """Return a worktree's lefthook config files, relative to it, with the main one first."""
    names = (stem + suffix + ending for suffix in suffixes for stem in _STEMS for ending in _EXTENSIONS)
    return [name for name in names if worktree and os.path.isfile(os.path.join(worktree, name))]


def setting_for(worktree: str) -> Setting | None:
    """Return the `rc` setting to add in a worktree. Return None if it can't be added, or the user has an `rc`."""
    found = configs(worktree)
    if not found:
        return None
    for name in found:
        for text in disk.uncommented_lines(os.path.join(worktree, name)):
            if re.match(r'rc\s*[:=]|\s*"rc"\s*:', text) and _RC not in text:
                return None
    default_local = os.path.splitext(found[0])[0] + "-local.yml"
    local = next(iter(configs(worktree, ("-local",))), default_local)
    path = os.path.join(worktree, local)
    in_braces = "".join(disk.uncommented_lines(path)).removeprefix("---").lstrip().startswith("{")
    if in_braces or ".json" in local or os.path.islink(path):
        return None
    return Setting(found[0], local, TOML_SETTING if local.endswith(".toml") else YAML_SETTING)
