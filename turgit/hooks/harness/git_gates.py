"""Turns the git gates on for a shell command, in a harness that turns git's hooks off.

A command's text doesn't tell what it will commit: it may write, stage and commit a file in one line. So git itself
is pointed at a folder that holds turgit's gates and nothing else. The repository's other hooks stay off.
"""

from __future__ import annotations

import os
import re
import sys

from turgit import log
from turgit.git import Repo
from turgit.harnesses.base import JsonObject
from turgit.hooks.harness import workspaces
from turgit.hooks.harness.call import HookCall
from turgit.runtime import ref_hook
from turgit.setup.git_hooks import disk, shims, status
from turgit.setup.git_hooks.layout import HOOKS

_GATED_COMMANDS = ("commit", "merge", "pull", "push")
# This outranks the variables with which a harness turns the hooks off.
_VARIABLE = "GIT_CONFIG_PARAMETERS"


def turn_gates_on(call: HookCall) -> JsonObject | None:
    """Return the answer that puts an `export` before a git command, so that git runs turgit's gates."""
    command = call.shell_command
    ws = workspaces.open_with_state(call) if re.search(r"\bgit\b", command) else None
    if ws is None or not (ws.identity.assignment or _may_run_gate(ws.repo, command)):
        return None
    folder = _write_gates_folder(ws.repo, ws.identity.assignment is not None)
    if folder is None:
        return None
    log.debug("shell: pointing git at the gates in %s", folder)
    # The setting goes before the command as a statement of its own. Inside it, as in `git -c`, it would hide
    # the command from a rule of the user's that forbids `git push`.
    arguments = call.harness.arguments(call.payload)
    return call.harness.replace_arguments({**arguments, "command": f"{_export_statement(folder)}; {command}"})


def _may_run_gate(repo: Repo, command: str) -> bool:
    """Return whether the command may commit, merge or push. Others stay unchanged, so the user's rules still fit."""
    gated = "|".join(_GATED_COMMANDS)
    aliases = [
        re.escape(key.removeprefix("alias."))
        for key, meaning in repo.settings(r"^alias\.").items()
        if re.search(gated, meaning)
    ]
    word = re.compile(rf"""[\s"'](?:{"|".join([gated, *aliases])})(?![\w./-])""")
    after_git = re.findall(r"\bgit\b([^;&|\n]*)", command.replace("\\\n", " "))
    return any(map(word.search, after_git))


def _write_gates_folder(repo: Repo, has_role: bool) -> str | None:
    """Write the installed gates to a folder of their own, and return it. Return None if git needs none there."""
    # git runs a hook from its config in any case.
    wanted = [each["hook"] for each in status.inspect(repo) if each["installed"] and each["via"] != "config"]
    folder = os.path.join(repo.local_dir, "gates")
    for hook in HOOKS:
        if hook in wanted:
            shims.write(os.path.join(folder, hook), hook, shims.template("as-config"))
        else:
            disk.remove(os.path.join(folder, hook))
    if wanted and has_role:
        disk.write(os.path.join(folder, ref_hook.NAME), ref_hook.script(), 0o777)
    return folder if wanted else None


def _export_statement(folder: str) -> str:
    """Return the shell statement that sets git's hooks folder for the commands after it."""
    # git reads the variable as words in single quotes, and the shell must hand those on as they are.
    path = folder.replace(os.sep, "/").replace("'", "'\\''")
    value = f"{os.environ.get(_VARIABLE, '')} 'core.hooksPath={path}'".lstrip()
    if sys.platform == "win32":
        return f'$env:{_VARIABLE} = "{_escaped(value, "`", "$")}"'
    return f'export {_VARIABLE}="{_escaped(value, chr(92), "$`")}"'


def _escaped(value: str, escape: str, special: str) -> str:
    """Escape a value for use inside double quotes."""
    return "".join(escape + each if each in f'{escape}{special}"' else each for each in value)
