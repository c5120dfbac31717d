"""Guards the trunk where git would not run turgit's `reference-transaction` hook from `.git/hooks`.

That is so when `core.hooksPath` is set, as it is by husky, and when the user has a hook of that name. The folder that
git uses may then be committed, or shared with other repositories, so turgit does not write there. Instead, a variable
in the agent's environment points git at a folder of forwarding scripts. Each script runs the hook that git would have
run, and the one for `reference-transaction` runs the guard first. Other repositories and processes are unaffected.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping

from turgit import git, resources
from turgit.runtime import ref_hook
from turgit.store import files
from turgit.store.local import INIT, Local

FOLDER = "forwarded-hooks"
_VARIABLE = "GIT_CONFIG_PARAMETERS"
# Every hook of git's, except those of a repository that receives a push. git does not pass the variable on to those.
_HOOKS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-push"),
    *("pre-auto-gc", "post-index-change", ref_hook.NAME),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)


def variables(local: Local, env: Mapping[str, str]) -> dict[str, str]:
    """Write the forwarding scripts if they are needed, and return the variables that make an agent's git run them."""
    common_dir = os.path.dirname(local.folder)
    if not local.read(INIT).get("hooks"):
        return {}
    hooks_path = git.run([f"--git-dir={common_dir}", "config", "--get", "core.hooksPath"], common_dir, env)
    if ref_hook.is_installed(local) and not hooks_path.ok:
        return {}

    folder = local.path(FOLDER).replace(os.sep, "/")
    guard = f"{folder}/guard"
    setting = "'include.path={}'".format(f"{folder}/scope.config".replace("'", "'\\''"))
    forwarder = resources.read("hooks", "forwarder")
    forwarder = forwarder.replace("@SETTING@", shlex.quote(setting)).replace("@GUARD@", shlex.quote(guard))
    os.makedirs(folder, exist_ok=True)
    _write(guard, ref_hook.script())
    for name in _HOOKS:
        _write(f"{folder}/{name}", forwarder)
    _write(f"{folder}/hooks.config", f"[core]\n\thooksPath = {_quoted(folder)}\n")
    _write(f"{folder}/scope.config", _scope(common_dir))
    return {_VARIABLE: f"{setting} {env.get(_VARIABLE, '')}".rstrip()}


def _scope(common_dir: str) -> str:
    """Return git configuration that includes `hooks.config` in this repository and its worktrees only."""
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", os.path.realpath(common_dir).replace(os.sep, "/"))
    conditions = (f"gitdir:{pattern}", f"gitdir:{pattern}/worktrees/*")
    return "".join(f"[includeIf {_quoted(each)}]\n\tpath = hooks.config\n" for each in conditions)


def _quoted(value: str) -> str:
    """Quote a value for a git configuration file."""
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _write(path: str, content: str) -> None:
    """Replace a file atomically, since another agent's git may be running it."""
    files.write_atomically(path, os.fsencode(content), mode=0o777)
