"""`tur task start`."""

from __future__ import annotations

from typing import Any

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.cli.commands.task.listing import none_ready
from turgit.store import worktree_records
from turgit.worktrees.start import start as start_task


def start(call: Call, **options: Any) -> Output:
    """Claim a task, create its worktree, and say where to work."""
    task = call.run(start_task, **options)
    if task is None:
        return none_ready(call, None)
    lines = list(display.in_full(task, call.now))
    if worktree_records.get(call.ws.store.local, task["worktree"]).get("needs_exec"):
        lines.append("To run a command with the worktree's own dependencies: tur exec -- COMMAND")
    return Output(task, [*lines, f"Work in: {task['worktree']}"])
