"""`tur task verify`: runs a task's baseline in the worktree's environment, and records the result."""

from __future__ import annotations

from typing import Annotated

from turgit import text, times
from turgit.checks import process, test_counts, test_ids
from turgit.errors import EvidenceError
from turgit.git import working_tree
from turgit.model.task import Run, Task, baseline_of
from turgit.privacy import outgoing
from turgit.store import trust as trusted
from turgit.store.operation import WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.tasks import describe, lookup
from turgit.tasks.claims import permissions, renames
from turgit.tasks.edit import record_run
from turgit.tasks.evidence import command_of, tested_files
from turgit.tasks.snapshots import automatic
from turgit.worktrees import installation
from turgit.worktrees.environment import Environment

_TAIL_LINES, _TAIL_CHARACTERS = 40, 3000


@write("task.verify", work=False)
def _may_verify(
    tx: Transaction, task_id: str | None, force: bool, if_version: int | None
) -> tuple[Task, float]:
    """Check, without storing anything, that the caller may verify a task. Return the task and the timeout."""
    task = permissions.authorize_change(tx, lookup.named_or_active(tx, task_id), "verify", force, if_version)
    tx.discard()
    return task, tx.setting("verify.timeout")


@procedure
def verify(
    ws: WorkspaceProtocol,
    *,
    task_id: str | None = None,
    trust: Annotated[bool, "Allow a command from another clone, once you have read it"] = False,
    timeout: float | None = None,
    force: bool = False,
    if_version: int | None = None,
) -> Task:
    """Run the task's baseline command, and record the result as evidence."""
    with working_tree.prefetching_status(ws.repo):
        ws.run(_may_verify, task_id, force, if_version)
        renames.follow(ws)
        task, default_timeout = ws.run(_may_verify, task_id, force, None)
        task_id, command = task["task_id"], ws.run(query(command_of), task)
        if trust:
            trusted.allow(ws.store.local, command)
        elif not trusted.is_trusted(ws.store.local, command):
            raise EvidenceError(
                f"the baseline of {task_id} came from another clone or an import, and has not run here:\n{command}",
                f"read it, and if it is safe: tur task verify {task_id} --trust",
                task_id=task_id,
                command=command,
            )
        ws.run(automatic.take_snapshot)  # first, since the command may do anything to the files
    environment = Environment(ws, ws.repo, task_id)
    failure = installation.ensure_installed(environment, trust, f"tur task verify {task_id}")
    if failure:  # the baseline may not need the dependencies, and fixing them may be the task
        ws.warn(f"{failure.message}\nNext: {failure.hint}")
    run = _run(environment, task, command, timeout or default_timeout)
    task = ws.run(record_run, task["task_id"], run, force)
    run = baseline_of(task)["last_run"] or run
    if run["exit_code"] != 0:
        hint = "allow more time with --timeout" if run["timed_out"] else "mend that, then: tur task verify"
        message = f"the baseline of {task_id} {describe.run(run)}"
        if failure:
            message = f"{failure.message}\nAfter that, {message}"
            hint = failure.hint
        raise EvidenceError(f"{message}\n{run['tail']}".strip(), hint, task_id=task_id, run=run)
    return task


def _run(environment: Environment, task: Task, command: str, timeout: float) -> Run:
    """Run a baseline, and return its result with a fingerprint of the files that it tested."""
    ws = environment.ws
    before, tracked = working_tree.contents(ws.repo, tested_files(task))
    try:
        with environment.recording_outputs():
            ran = process.run(
                command, working_tree.root(ws.repo), environment.variables(), process.Limits(timeout)
            )
    except (OSError, ValueError) as error:
        hint = f"change it: tur task update {task['task_id']} --baseline CMD"
        raise EvidenceError(f"the baseline of {task['task_id']} can't be started: {error}", hint) from None
    after, _ = working_tree.contents(ws.repo, tested_files(task))
    # What the run itself leaves behind is no edit. But a tracked file that changed was not tested as it is.
    if edited := sorted(path for path in tracked if before.get(path) != after.get(path)):
        ws.warn(f"{text.list_first(edited, 3)} changed during the run, so its result is stale already")
    expected = baseline_of(task).get("expected_result")
    if expected and ran.exit_code == 0 and expected.casefold() not in ran.output.casefold():
        ws.warn(f"the output doesn't say {text.one_line(expected, 60)!r}, which the task expects")
    return {
        "at": times.stamp(ws.clock()),
        "command": command,
        "exit_code": ran.exit_code,
        "timed_out": ran.timed_out,
        "seconds": ran.seconds,
        "counts": test_counts.read(ran.output),
        "failing": test_ids.failing(ran.output) if ran.exit_code else [],
        "tail": outgoing.tail(ran.output, lines=_TAIL_LINES, characters=_TAIL_CHARACTERS),
        "fingerprint": working_tree.fingerprint(before if edited else after),
        "head": ws.repo.head,
    }
