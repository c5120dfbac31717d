"""Evidence: "done" rests on a run of the baseline, on the files as they are now."""

from __future__ import annotations

from typing import Annotated

from turgit import shell, text, times
from turgit.code import test_counts, worktree
from turgit.errors import EvidenceError
from turgit.git import Repo
from turgit.model.task import Run, Task, baseline_of, files_named_by
from turgit.store import secrets
from turgit.store import trust as trusted
from turgit.store.operation import Runner, procedure, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import claims, describe, lookup, transitions


def command_of(task: Task) -> str:
    command = baseline_of(task).get("command")
    if not command:
        hint = f"give it one: tur task update {task['task_id']} --baseline CMD"
        raise EvidenceError(f"{task['task_id']} has no baseline to run", hint, task_id=task["task_id"])
    return command


def _tested(task: Task) -> list[str]:
    """The files that its evidence is about. None stands for all of them."""
    return files_named_by(task) if task["target_files"] else []


@write("task.verify")
def record(tx: Transaction, task_id: str, run: Run, force: bool = False) -> Task:
    task = claims.to_change(tx, lookup.get(tx, task_id), "verify", force)
    if command_of(task) != run["command"]:
        raise EvidenceError(f"the baseline of {task_id} was changed while it ran")
    run, baseline = {**run, "at": tx.stamp, "agent_id": tx.me}, baseline_of(task)
    baseline = baseline | {
        "first_run": baseline.get("first_run") or run,
        "last_run": run,
        "last_run_exit_code": run["exit_code"],
    }
    summary = f"verifies {task_id}: {describe.run(run)}"
    return transitions.save(tx, {**task, "verification_baseline": baseline}, summary)


def is_stale(repo: Repo, task: Task) -> bool:
    last = baseline_of(task).get("last_run")
    return bool(
        last and last.get("fingerprint") != worktree.fingerprint(worktree.contents(repo, _tested(task))[0])
    )


def require(view: View, task: Task) -> None:
    command, last = baseline_of(task).get("command"), baseline_of(task).get("last_run")
    if not command:
        return

    task_id = task["task_id"]
    hint = f"run it: tur task verify {task_id}"
    if not trusted.is_trusted(view.local, command):
        hint = f"read the command, which came from elsewhere, and if it is safe, {hint} --trust"
    if not last or last["command"] != command:
        raise EvidenceError(
            f"the baseline of {task_id} has not been run: {text.one_line(command)}", hint, task_id=task_id
        )
    if last["exit_code"] != 0:
        failure = f"the baseline of {task_id} {describe.run(last)}"
        if is_stale(view.repo, task):
            failure += ", and has not run since its files changed"
        else:
            hint = f"mend that, then {hint}"
        raise EvidenceError(failure, hint, task_id=task_id, run=last)
    if is_stale(view.repo, task):
        raise EvidenceError(
            f"the evidence for {task_id} is stale: its files changed after the baseline passed",
            hint,
            task_id=task_id,
        )


# `tur task verify`: runs a task's baseline, outside any transaction, and records what happened.


_TAIL_LINES, _TAIL_CHARACTERS = 40, 3000


@write("task.verify", work=False)
def _may_verify(
    tx: Transaction, task_id: str | None, force: bool, if_version: int | None
) -> tuple[Task, float]:
    """Refuses before a long run what would be refused after it. Nothing that it does is kept."""
    task = claims.to_change(tx, lookup.to_write(tx, task_id), "verify", force, if_version)
    tx.discard()
    return task, tx.setting("verify.timeout")


@procedure
def verify(
    ws: Runner,
    *,
    task_id: str | None = None,
    trust: Annotated[bool, "Allow a command from another clone, once you have read it"] = False,
    timeout: float | None = None,
    force: bool = False,
    if_version: int | None = None,
) -> Task:
    """Run the task's baseline command, and record the result as evidence."""
    from turgit.tasks import renames, saved_work

    with worktree.looking_ahead(ws.repo):
        ws.run(_may_verify, task_id, force, if_version)
        renames.follow(ws)
        task, default_timeout = ws.run(_may_verify, task_id, force, None)
        task_id, command = task["task_id"], command_of(task)
        if trust:
            trusted.allow(ws.store.local, command)
        elif not trusted.is_trusted(ws.store.local, command):
            raise EvidenceError(
                f"the baseline of {task_id} came from another clone or an import, and has not run here:\n{command}",
                f"read it, and if it is safe: tur task verify {task_id} --trust",
                task_id=task_id,
                command=command,
            )
        ws.run(saved_work.keep)  # first, since the command may do anything to the files
    run = _run(ws, task, command, timeout or default_timeout)
    task = ws.run(record, task["task_id"], run, force)
    run = baseline_of(task)["last_run"] or run
    if run["exit_code"] != 0:
        hint = "allow more time with --timeout" if run["timed_out"] else "mend that, then: tur task verify"
        message = f"the baseline of {task_id} {describe.run(run)}"
        raise EvidenceError(f"{message}\n{run['tail']}".strip(), hint, task_id=task_id, run=run)
    return task


def _run(ws: Runner, task: Task, command: str, timeout: float) -> Run:
    before, tracked = worktree.contents(ws.repo, _tested(task))
    try:
        ran = shell.run(command, worktree.root(ws.repo), ws.env, timeout)
    except (OSError, ValueError) as error:
        hint = f"change it: tur task update {task['task_id']} --baseline CMD"
        raise EvidenceError(f"the baseline of {task['task_id']} can't be started: {error}", hint) from None
    after, _ = worktree.contents(ws.repo, _tested(task))
    # What the run itself leaves behind is no edit. But a tracked file that changed was not tested as it is.
    if edited := sorted(path for path in tracked if before.get(path) != after.get(path)):
        ws.warn(f"{text.some(edited, 3)} changed during the run, so its result is stale already")
    expected = baseline_of(task).get("expected_result")
    if expected and ran.exit_code == 0 and expected.casefold() not in ran.output.casefold():
        ws.warn(f"the output doesn't say {text.one_line(expected, 60)!r}, which the task expects")
    # Masked before it is cut, since half a secret no longer looks like one.
    ending = secrets.mask(ran.output[-20 * _TAIL_CHARACTERS :])[0]
    return {
        "at": times.stamp(ws.clock()),
        "command": command,
        "exit_code": ran.exit_code,
        "timed_out": ran.timed_out,
        "seconds": ran.seconds,
        "counts": test_counts.read(ran.output),
        "failing": test_counts.failing(secrets.mask(ran.output[-200_000:])[0]) if ran.exit_code else [],
        "tail": "\n".join(ending.rstrip().split("\n")[-_TAIL_LINES:])[-_TAIL_CHARACTERS:],
        "fingerprint": worktree.fingerprint(before if edited else after),
        "head": ws.repo.head,
    }
