"""Checks a task's evidence: that its baseline has passed on the files as they are now."""

from __future__ import annotations

from turgit import log, text
from turgit.errors import EvidenceError, TurError
from turgit.git import Repo, working_tree
from turgit.model.task import CLOSED, Task, baseline_of, files_named_by
from turgit.store import trust as trusted
from turgit.store.view import View
from turgit.tasks import describe
from turgit.tasks.commits import progress


def command_of(view: View, task: Task) -> str:
    """Return the task's baseline command, or raise EvidenceError if it has none."""
    command = baseline_of(task).get("command")
    if not command:
        hint = f"give it one: tur task update {task['task_id']} --baseline CMD"
        if view.caller.assignment:
            hint = (
                'there is nothing to verify; when your work is committed: tur task complete -n "what you did"'
            )
        raise EvidenceError(f"{task['task_id']} has no baseline to run", hint, task_id=task["task_id"])
    return command


def tested_files(task: Task) -> list[str]:
    """Return the files that the task's evidence is about. An empty list stands for all files."""
    return files_named_by(task) if task["target_files"] else []


def is_stale(repo: Repo, task: Task) -> bool:
    """Return whether the task's files have changed since its baseline last ran."""
    last = baseline_of(task).get("last_run")
    if not last:
        return False
    contents = working_tree.contents(repo, tested_files(task))[0]
    return last.get("fingerprint") != working_tree.fingerprint(contents)


def require(view: View, task: Task) -> None:
    """Raise EvidenceError if the task has a baseline that has not passed on the current files."""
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


def with_staleness(view: View, task: Task) -> Task:
    """Return the task with `stale` set in its baseline, if its files have changed since the last run."""
    last = baseline_of(task).get("last_run")
    if view.is_past or task["status"] in CLOSED or not (last and last.get("fingerprint")):
        return task

    with log.ignoring(TurError):
        if (place := progress.worktree_of(view, task)) and is_stale(place, task):
            return {**task, "verification_baseline": baseline_of(task) | {"stale": True}}
    return task
