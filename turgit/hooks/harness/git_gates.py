"""Turns the git gates on for a shell command, in a harness that turns git's hooks off.

A command's text doesn't tell what it will commit: it may write, stage and commit a file in one line. So git itself
is pointed at a folder that holds turgit's gates and nothing else. The repository's other hooks stay off.
"""

from __future__ import annotations

import os
import re
import sys

from turgit.git import Repo
from turgit.hooks.harness.firing import Firing
from turgit.model.kind import Doc
from turgit.setup import git_hooks
from turgit.setup.git_hooks import disk, shims

_GATED = ("commit", "merge", "pull", "push")
# It outranks the variables with which a harness turns the hooks off.
_VARIABLE = "GIT_CONFIG_PARAMETERS"


def turn_gates_on(firing: Firing) -> Doc | None:
    arguments = firing.harness.arguments(firing.payload)
    command = arguments.get("command")
    if not (isinstance(command, str) and re.search(r"\bgit\b", command)):
        return None
    ws = firing.with_state()
    if ws is None or not _may_commit(ws.repo, command) or (folder := _gates_folder(ws.repo)) is None:
        return None
    # The setting goes before the command as a statement of its own. Inside it, as in `git -c`, it would hide
    # the command from a rule of the user's that forbids `git push`.
    return firing.harness.with_arguments({**arguments, "command": f"{_export(folder)}; {command}"})


def _may_commit(repo: Repo, command: str) -> bool:
    """It errs towards yes. Other commands stay as they are, so that the user's rules for them still fit."""
    gated = "|".join(_GATED)
    aliases = [
        re.escape(key.removeprefix("alias."))
        for key, meaning in repo.settings(r"^alias\.").items()
        if re.search(gated, meaning)
    ]
    word = re.compile(rf"""[\s"'](?:{"|".join([gated, *aliases])})(?![\w./-])""")
    after_git = re.findall(r"\bgit\b([^;&|\n]*)", command.replace("\\\n", " "))
    return any(map(word.search, after_git))


def _gates_folder(repo: Repo) -> str | None:
    """None if there is nothing to turn on: the gates are not installed, or git runs them from its config."""
    wanted = [
        each["hook"] for each in git_hooks.inspect(repo) if each["installed"] and each["via"] != "config"
    ]
    folder = os.path.join(repo.local_dir, "gates")
    for hook in git_hooks.HOOKS:
        if hook in wanted:
            shims.write(os.path.join(folder, hook), hook, shims.fill("as-config"))
        else:
            disk.remove(os.path.join(folder, hook))
    return folder if wanted else None


def _export(folder: str) -> str:
    # git reads the variable as words in single quotes, and the shell must hand those on as they are.
    path = folder.replace(os.sep, "/").replace("'", "'\\''")
    value = f"{os.environ.get(_VARIABLE, '')} 'core.hooksPath={path}'".lstrip()
    if sys.platform == "win32":
        return f'$env:{_VARIABLE} = "{_escaped(value, "`", "$")}"'
    return f'export {_VARIABLE}="{_escaped(value, chr(92), "$`")}"'


def _escaped(value: str, escape: str, special: str) -> str:
    """For the inside of double quotes."""
    return "".join(escape + each if each in f'{escape}{special}"' else each for each in value)
