"""The fields that `create`, `claim` and `update` accept, and how they are applied to a task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict, cast

from turgit.errors import ValidationError
from turgit.git import path_patterns
from turgit.model.kind import Doc
from turgit.model.task import TASK, Baseline, Item, Task, baseline_of
from turgit.store import trust
from turgit.store.transaction import Transaction
from turgit.tasks.claims import target_spelling
from turgit.tasks.dependencies import dependencies


class Fields(TypedDict, total=False):
    """Each is a parameter of all three operations, and so of their tools and methods.

    One that has the name of a task's field needs no more code: a list is added to, and anything else is set.
    """

    objective: str
    work_items: Sequence[str]
    depends_on: Sequence[str]
    target_files: Annotated[Sequence[str], "Files, folders or globs"]
    shared_files: Annotated[Sequence[str], "To change, not lock"]
    baseline: Annotated[str, "Test command that must pass"]
    expect: str
    breadcrumbs: Sequence[str]
    priority: Annotated[int, "0 (first) to 4"]
    labels: Sequence[str]
    parent: str


def new_task(tx: Transaction, task_id: str | None, title: str | None) -> Task:
    """Return a new pending task, with a generated id if none is given. The caller stores it."""
    if title is None:
        raise ValidationError("a new task needs a title", "add --title TEXT")
    task_id = tx.new_id(TASK, "t-", 6) if task_id is None else task_id
    return TASK.fill(
        TASK.blank | {"task_id": task_id, "title": title, "created_by": tx.me, "created_at": tx.stamp}
    )


def with_fields(tx: Transaction, task: Task, title: str | None, fields: Fields) -> Task:
    """Return the task with the given fields validated and applied. Lists are added to, and other values set."""
    task_id = task["task_id"]
    given = cast(Fields, {name: value for name, value in fields.items() if value is not None})
    field: Literal["target_files", "shared_files"]
    for field in ("target_files", "shared_files"):
        for target in given.get(field, ()):
            tx.refuse_secrets(target, "a target")
        typed = given.get(field, ())
        given[field] = path_patterns.with_links_followed(
            tx.repo, [path_patterns.target(tx.repo, each) for each in typed]
        )
        for warning in filter(None, (target_spelling.warning_for(tx.repo, each) for each in typed)):
            tx.warn(warning)
    # To share a file that the task had locked is to unlock it.
    task = task | {
        "target_files": [each for each in task["target_files"] if each not in given["shared_files"]]
    }
    given["depends_on"] = [
        dependencies.checked_link(tx, task_id, other, "depends_on") for other in given.get("depends_on", ())
    ]

    crumbs = [*task["context_breadcrumbs"], *map(tx.masked, given.pop("breadcrumbs", ()))]
    known = {item["title"] for item in task["work_items"]}
    added = [
        cast(Item, {"title": each})
        for each in map(tx.masked, given.pop("work_items", ()))
        if each not in known
    ]
    task = {
        **task,
        "title": task["title"] if title is None else title,
        "context_breadcrumbs": list(dict.fromkeys(crumbs)),
        "work_items": [*task["work_items"], *added],
        "verification_baseline": _updated_baseline(
            tx, task, given.pop("baseline", None), given.pop("expect", None)
        ),
    }
    if (parent := given.pop("parent", None)) is not None:
        task["parent"] = dependencies.checked_link(tx, task_id, parent, "parent") if parent else None

    changed: Doc = dict(task)
    for name, value in given.items():
        if isinstance(value, list | tuple):
            value = list(dict.fromkeys([*changed.get(name, ()), *value]))
        changed[name] = value
    return TASK.fill(changed)


def _updated_baseline(
    tx: Transaction, task: Task, command: str | None, expect: str | None
) -> Baseline | None:
    """Return the baseline with a new command or expected result. An empty command removes the baseline."""
    if command is not None and not command.strip():
        return None
    old, new = baseline_of(task), task["verification_baseline"]
    if command is not None:
        trust.grant(tx, command)
        if command != old.get("command"):  # the old runs say nothing about another command
            new = {
                "command": command,
                "expected_result": old.get("expected_result"),
                "last_run_exit_code": None,
            }
    return new if expect is None else (new or Baseline()) | {"expected_result": expect}
