"""The `tur snapshot` commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import text, times
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.style import table
from turgit.tasks.snapshots import commands

if TYPE_CHECKING:
    from turgit.model.results import Snapshot

command = Group("snapshot", help="Find and restore uncommitted work that was lost.")

_of_task = params.shared(
    "--task",
    "task_id",
    metavar="ID",
    shell_complete=params.complete_task_id,
    help="Only this task's snapshots.",
)


@define("list", "tur snapshot list --task AUTH-12", command)
@_of_task
@output.limit_flag()
def list_(call: Call, task_id: str | None, limit: int | None) -> Output:
    """List this clone's snapshots, newest first."""

    def lines(found: list[Snapshot]) -> Iterator[str]:
        rows = [
            [
                each["id"],
                times.short(each["timestamp"]),
                each["agent_id"],
                each["task_id"] or "",
                _files(each),
            ]
            for each in found
        ]
        return table(["ID", "TIME", "AGENT", "TASK", "FILES"], rows)

    return output.paged(
        call,
        limit,
        lambda n: call.run(commands.list_snapshots, task_id=task_id, limit=n),
        lines,
        "No snapshots.",
    )


def _files(snapshot: Snapshot) -> str:
    """Name some of the files in a snapshot, and some that were left out."""
    files = text.list_first(snapshot["files"])
    if snapshot["left_out"]:
        files += f"; left out: {text.list_first(snapshot['left_out'], 3)}"
    return files


@define("take", "tur snapshot take", command)
def take(call: Call) -> Output:
    """Snapshot this worktree's uncommitted work now."""
    found = call.run(commands.take)
    if found is None:
        return Output(None, "Nothing uncommitted to keep.")
    return Output(found, f"Snapshot {found['id']}: {_files(found)}")


@define("restore", "tur snapshot restore --task AUTH-12 --file src/auth/token.py", command)
@click.argument("snapshot_id", metavar="[ID]", required=False)
@_of_task
@click.option(
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    shell_complete=params.complete_path,
    help="Only this file or folder. Repeatable.",
)
def restore(call: Call, snapshot_id: str | None, task_id: str | None, files: tuple[str, ...]) -> Output:
    """Restore a snapshot's files into this worktree. Default: the latest snapshot.

    Any changes that would be overwritten are saved in a new snapshot first.
    """
    found = call.run(commands.restore, snapshot_id=snapshot_id, task_id=task_id, files=files)
    return Output(found, f"Restored from {found['id']}: {text.list_first(found['files'], 20)}")


@define("show", "tur snapshot show 3f2a9c1e07b4", command)
@click.argument("snapshot_id", metavar="[ID]", required=False)
def show(call: Call, snapshot_id: str | None) -> Output:
    """Show a snapshot's changes as a patch. Default: the latest snapshot."""
    found = call.run(commands.show, snapshot_id=snapshot_id)
    return Output(found, found["diff"].removesuffix("\n"))


@define("drop", "tur snapshot drop 3f2a9c1e07b4", command)
@click.argument("snapshot_id", metavar="ID")
def drop(call: Call, snapshot_id: str) -> Output:
    """Delete a snapshot permanently, with any content that no other snapshot has."""
    found = call.run(commands.drop, snapshot_id=snapshot_id)
    return Output(found, f"Dropped {found['id']}: {_files(found)}")
