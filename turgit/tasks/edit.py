"""Creating and updating tasks, and recording notes and baseline runs on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Unpack

from turgit.errors import EvidenceError, ValidationError
from turgit.git import path_patterns
from turgit.model.task import BLOCKED, TASK, Run, Task, baseline_of, files_named_by
from turgit.model.team import Note
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks import authorship, describe, evidence, lookup, transitions
from turgit.tasks.claims import acquire, permissions
from turgit.tasks.dependencies import dependencies
from turgit.tasks.fields import Fields, new_task, with_fields
from turgit.tasks.snapshots import automatic
from turgit.team import notes


@write("task.create")
def create(tx: Transaction, *, title: str, task_id: str | None = None, **fields: Unpack[Fields]) -> Task:
    """Add a pending task, without claiming it."""
    if task_id and (existing := tx.get(TASK, task_id)):
        task_id = existing["task_id"]
        hint = f"change it with: tur task update {task_id}"
        raise ValidationError(f"there is a task {task_id} already", hint, task_id=task_id)
    task = with_fields(tx, new_task(tx, task_id, title), None, fields)
    task = transitions.save(tx, task, f"creates {task['task_id']}")
    dependencies.update_dependents(tx, task)  # an import may have left tasks that wait for this id
    return task


@write("task.update")
def update(
    tx: Transaction,
    *,
    task_id: str | None = None,
    title: str | None = None,
    remove_targets: Sequence[str] = (),
    remove_dependencies: Sequence[str] = (),
    remove_labels: Sequence[str] = (),
    clear: Sequence[Literal["objective", "baseline", "expect", "parent"]] = (),
    force: bool = False,
    if_version: int | None = None,
    **fields: Unpack[Fields],
) -> Task:
    """Change a task's fields. Lists are added to, and `clear` empties a text."""
    task = permissions.authorize_change(
        tx, lookup.named_or_active(tx, task_id), "update", force, if_version, resume=False
    )

    def without(
        field: Literal["target_files", "shared_files", "depends_on", "labels"], unwanted: Sequence[str]
    ) -> list[str]:
        def key(value: str) -> str:
            return value.rstrip("/") if field.endswith("_files") else value.casefold()

        for value in unwanted:
            if key(value) not in map(key, task[field]):
                tx.warn(f"{task['task_id']} has no {value} in its {field}")
        return [value for value in task[field] if key(value) not in map(key, unwanted)]

    # A target may also be removed by the name that `show` prints, from any folder.
    targets = [
        name if name in files_named_by(task) else path_patterns.target(tx.repo, name)
        for name in remove_targets
    ]
    edited = task | {
        "target_files": without(
            "target_files", [each for each in targets if each not in task["shared_files"]]
        ),
        "shared_files": without("shared_files", [each for each in targets if each in task["shared_files"]]),
        "depends_on": without("depends_on", remove_dependencies),
        "labels": without("labels", remove_labels),
    }
    for name in clear:
        fields[name] = ""
    edited = with_fields(tx, edited, title, fields)
    was_changed_by_holder = "added_files" in task or "given_baseline" in task
    if was_changed_by_holder and authorship.is_writer(tx, task):  # the writer may confirm such a change
        repeated = with_fields(tx, task | {"target_files": [], "shared_files": []}, None, fields)
        sets_baseline = fields.get("baseline") is not None
        edited = authorship.with_writers_word(edited, files_named_by(repeated), sets_baseline)
    if permissions.is_lapsed(tx, task):  # only now, because the edit may have removed a collision
        edited = acquire.take(tx, edited)
    return store_edit(tx, task, edited, force)


def store_edit(tx: Transaction, before: Task, after: Task, force: bool = False) -> Task:
    """Store an edit that may have changed a task's dependencies or files."""
    after = dependencies.refresh(tx, after, holder_acts=True)
    if before["status"] == BLOCKED or not set(after["target_files"]) <= set(before["target_files"]):
        acquire.require_free_files(tx, after, force)
    return transitions.save(tx, after, f"updates {after['task_id']}")


@write("note.write", reads_worktree=True)
def write_note(tx: Transaction, *, content: str, task_id: str | None = None) -> Note:
    """Note a finding or decision for the next agent."""
    task = lookup.get(tx, task_id) if task_id is not None else lookup.active(tx)
    automatic.snapshot_afterwards(tx)
    return notes.add(tx, content, task and task["task_id"])


@write("task.verify")
def record_run(tx: Transaction, task_id: str, run: Run, force: bool = False) -> Task:
    """Store the result of running a task's baseline."""
    task = permissions.authorize_change(tx, lookup.get(tx, task_id), "verify", force)
    if evidence.command_of(tx, task) != run["command"]:
        raise EvidenceError(f"the baseline of {task_id} was changed while it ran")
    run = {**run, "at": tx.stamp, "agent_id": tx.me}
    baseline = baseline_of(task)
    baseline = baseline | {
        "first_run": baseline.get("first_run") or run,
        "last_run": run,
        "last_run_exit_code": run["exit_code"],
    }
    summary = f"verifies {task_id}: {describe.run(run)}"
    return transitions.save(tx, {**task, "verification_baseline": baseline}, summary)
