"""`tur task edit`: converts a task to YAML for a person to edit, and stores the result."""

from __future__ import annotations

from ruamel.yaml.scalarstring import walk_tree

from turgit import text
from turgit.errors import ValidationError
from turgit.git import path_patterns
from turgit.model.task import Task, baseline_of
from turgit.store import yaml_files
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks import as_document, lookup

_TEXTS = ("title", "objective", "baseline", "expect")
_LISTS = ("labels", "depends_on", "target_files", "shared_files", "context_breadcrumbs")


def _editable_fields(task: Task) -> dict[str, object]:
    return {
        "title": task["title"],
        "status": task["status"],
        "priority": task["priority"],
        "objective": task["objective"],
        "parent": task["parent"],
        "depends_on": task["depends_on"],
        "labels": task["labels"],
        "target_files": task["target_files"],
        "shared_files": task["shared_files"],
        "baseline": baseline_of(task).get("command", ""),
        "expect": baseline_of(task).get("expected_result") or "",
        "work_items": [
            {"id": each["id"], "title": each["title"], "done": each["done"]} for each in task["work_items"]
        ],
        "context_breadcrumbs": task["context_breadcrumbs"],
    }


def shown(task: Task) -> str:
    """Return the task's editable fields as YAML."""
    fields = _editable_fields(task)
    walk_tree(fields)  # a text of several lines is shown as it is
    heading = (
        f"# {task['task_id']}. A key that you take out stays as it is. A new item needs only its title.\n"
    )
    return heading + yaml_files.dump(fields)


def _as_text(value: object) -> object:
    """Turn a number or a null into text, because YAML reads a title such as 404 as a number."""
    if value is None:
        return ""
    return str(value) if type(value) in (int, float) else value


def _as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return list(map(_as_text, value))
    return [] if value is None else [_as_text(value)]


@write("task.update")
def save(tx: Transaction, task_id: str, source: str, name: str, version: int, force: bool) -> Task:
    """Store the fields that the YAML in `source` changes. `name` is its file, and `version` the one shown."""
    task = lookup.get(tx, task_id)
    given = yaml_files.parse(source, name)
    known = _editable_fields(task)
    if not isinstance(given, dict):
        raise ValidationError(
            f"{name} holds no keys and values", "write a line such as `title: Rotate tokens`"
        )
    if unknown := [key for key in given if key not in known]:
        raise ValidationError(
            f"{name}: a task has no {text.list_first(unknown)}", f"its keys: {', '.join(known)}"
        )
    given |= {key: _as_text(given[key]) for key in _TEXTS if key in given}
    given |= {key: _as_list(given[key]) for key in (*_LISTS, "work_items") if key in given}
    changed = {key: value for key, value in given.items() if value != known[key]}
    if "parent" in changed:
        changed["parent"] = _as_text(changed["parent"]) or None
    for key in changed.keys() & {"target_files", "shared_files"}:
        changed[key] = [
            path_patterns.target(tx.repo, f"{tx.repo.root}/{each}")
            if isinstance(each, str) and each not in _as_list(known[key]) and not each.startswith("/")
            else each
            for each in changed[key]
        ]
    if "work_items" in changed:
        changed["work_items"] = [
            {"title": each} if isinstance(each, str) else each for each in changed["work_items"]
        ]
    if changed.keys() & {"baseline", "expect"}:
        command, expect = (changed.pop(key, known[key]) for key in ("baseline", "expect"))
        changed["verification_baseline"] = (
            {"command": command, "expected_result": expect or None} if command else None
        )
    return as_document.put(tx, task["task_id"], changed, force, version) if changed else task
