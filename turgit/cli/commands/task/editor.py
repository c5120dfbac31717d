"""`tur task edit`: opens a task in the user's editor."""

from __future__ import annotations

import os

import click

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.errors import TurError, UsageError, VersionConflictError
from turgit.store import files, limits
from turgit.store.operation import query
from turgit.tasks import as_yaml, lookup


def edit_task(call: Call, task_id: str, force: bool) -> Output:
    """Open a task as YAML in the editor, and save the result.

    The draft's file name has the task's version, so a refused draft is reopened unless the task has changed since.
    """
    task = call.run(query(lookup.get), task_id)
    path = call.ws.store.local.path(f"edit-{task['task_id']}-v{task['version']}.yaml")
    if not os.path.exists(path):
        files.write_atomically(path, as_yaml.shown(task).encode())
    try:
        click.edit(filename=path)
        source = limits.read_text(path, limits.DOCUMENT)
        task = call.run(as_yaml.save, task["task_id"], source, os.path.basename(path), task["version"], force)
    except click.ClickException as error:
        raise UsageError(error.message, f"set EDITOR to one that works; the text is in {path}") from None
    except TurError as error:
        again = f"{error.hint}; to go on with it"
        if isinstance(error, VersionConflictError):
            again = "to edit the new version"
        error.hint = f"your text is kept in {path}; {again}: tur task edit {task['task_id']}"
        error.details["path"] = path
        raise
    os.unlink(path)
    return display.summary(call, task)
