"""Runs the user's editor on a task."""

from __future__ import annotations

import os

import click

from turgit.cli.command import Call
from turgit.errors import TurError, UsageError, VersionConflictError
from turgit.model.task import Task
from turgit.store import files, limits
from turgit.store.operation import query
from turgit.tasks import as_yaml, lookup


def edit_task(call: Call, task_id: str, force: bool) -> Task:
    """A draft is named after the task's version. So a refused one is opened again, unless the task has moved on."""
    task = call.run(query(lookup.get), task_id)
    path = call.ws.store.local.path(f"edit-{task['task_id']}-v{task['version']}.yaml")
    if not os.path.exists(path):
        files.write_whole(path, as_yaml.shown(task).encode())
    try:
        click.edit(filename=path)
        source = limits.read_text(path, limits.DOCUMENT)
        task = call.run(as_yaml.save, task["task_id"], source, os.path.basename(path), task["version"], force)
    except click.ClickException as error:
        raise UsageError(error.message, f"set EDITOR to one that works; the text is in {path}") from None
    except TurError as error:
        again = (
            "to edit the new version"
            if isinstance(error, VersionConflictError)
            else f"{error.hint}; to go on with it"
        )
        error.hint = f"your text is kept in {path}; {again}: tur task edit {task['task_id']}"
        error.details["path"] = path
        raise
    os.unlink(path)
    return task
