"""`tur task verify`."""

from __future__ import annotations

from typing import Any

from turgit.cli.command import Call, Output
from turgit.tasks import describe
from turgit.worktrees import baseline


def verify(call: Call, **options: Any) -> Output:
    """Run a task's baseline, and print the result."""
    task = call.run(baseline.verify, **options)
    result = describe.baseline_result(task).removeprefix("last run ")
    return Output(task, f"{task['task_id']}: the baseline {result}")
