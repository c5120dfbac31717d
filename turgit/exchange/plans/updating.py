"""Merges an edited plan into its tasks.

A task keeps a short mark of each value that the plan gave it, in `source.planned`. So the next import changes only
what the plan itself changed. Whatever was done or edited here stays, and nothing finished is opened again.
"""

from __future__ import annotations

from typing import Any, cast

from turgit import text
from turgit.exchange.batch import CREATED, UNCHANGED, UPDATED
from turgit.exchange.plans import naming
from turgit.exchange.plans.naming import mark
from turgit.exchange.task_rules import Adding
from turgit.model.kind import Doc
from turgit.model.task import CLOSED, COMPLETED, PENDING, TASK, Item, Task, baseline_of
from turgit.store import codec
from turgit.store.transaction import Transaction
from turgit.tasks import items
from turgit.tasks.claims import leases
from turgit.team import messages

_SINGLE = ("title", "objective", "priority", "parent", "verification_baseline")
_LISTS = ("labels", "depends_on", "target_files", "shared_files", "context_breadcrumbs")


def marks(task: Doc) -> Doc:
    given = task["work_items"]
    found = {
        **{name: mark(task[name]) for name in _SINGLE if task.get(name) not in (None, "")},
        **{name: [mark(each) for each in task.get(name, ())] for name in _LISTS},
        "items": [mark(item["title"]) for item in given],
        "ticked": [
            mark(item["title"]) for item in given if item.get("done", item.get("status") == COMPLETED)
        ],
        "closed": task["status"] in CLOSED,
    }
    return {name: value for name, value in found.items() if value}


def store(adding: Adding, given: Task, warnings: list[str]) -> str:
    """What became of it, or why it was skipped."""
    tx = adding.tx
    current, task = tx.get(TASK, given["task_id"]), codec.checked(TASK, given)
    if current is None:
        adding.add(TASK, task, is_masked=True)
        return CREATED
    if not naming.about(current):
        return "another task here has that id, and stays"
    before, now = naming.planned(current), dict(naming.planned(task))
    merged = _merged(current, task, before, now)
    holder = leases.hold(current, tx.now)
    # What can't be done yet keeps its old mark, so that a later import tries again.
    if holder and (clash := _clash(tx, current, merged, holder.agent_id)):
        warnings.append(f"{current['task_id']} keeps its files for now, since {clash}")
        merged["target_files"], now["target_files"] = current["target_files"], before.get("target_files", [])
    if now.get("closed") and not before.get("closed") and current["status"] not in CLOSED:
        if holder:
            warnings.append(
                f"{current['task_id']} is ticked in the plan, but {holder.agent_id} holds it and finishes it"
            )
            del now["closed"]
        else:
            merged["status"] = task["status"]
    elif before.get("closed") and not now.get("closed") and current["status"] in CLOSED:
        name = current["task_id"]
        warnings.append(
            f"{name} is open in the plan, and stays {current['status']}; to undo that: tur task reopen {name}"
        )
    is_same = text.same(merged, current)
    merged["source"] = {**task["source"], "planned": now}
    if is_same and merged["source"] == current["source"]:
        return UNCHANGED
    if holder and (added := [each for each in merged["target_files"] if each not in current["target_files"]]):
        merged["target_since"] = current.get("target_since", {}) | dict.fromkeys(added, tx.stamp)
    adding.replace(TASK, merged)
    if holder and not is_same and not tx.is_me(holder.agent_id):
        name = current["task_id"]
        messages.notify(tx, holder.agent_id, f"The plan changed {name}. See: tur task show {name}", name)
    return UNCHANGED if is_same else UPDATED


def _merged(current: Task, task: Task, before: Doc, now: Doc) -> Task:
    merged, new = dict(cast(Doc, current)), cast(Doc, task)
    for name in _SINGLE:
        if before.get(name) != now.get(name):
            merged[name] = new[name]
    for name in _LISTS:
        merged[name] = _merged_list(merged[name], new[name], before.get(name, []))
    old, given = baseline_of(current), baseline_of(cast(Task, merged))
    if current["status"] in CLOSED and old.get("last_run"):  # the evidence that it was completed on
        merged["verification_baseline"] = old
    elif given is not old and given and given.get("command") == old.get("command"):
        merged["verification_baseline"] = old | {"expected_result": given.get("expected_result")}
    if any(before.get(name) != now.get(name) for name in ("items", "ticked")):
        merged["work_items"] = _merged_items(current, task, before)
    return TASK.fill(merged)


def _merged_list(here: list[str], planned: list[str], before: list[str]) -> list[str]:
    kept = [each for each in here if each in planned or mark(each) not in before]
    return [*kept, *(each for each in planned if each not in kept and mark(each) not in before)]


def _merged_items(current: Task, task: Task, before: Doc) -> list[Any]:
    """The plan's items in its order, each with its number and its tick. Then those that were added or begun here."""
    left, known = list(current["work_items"]), before.get("items", [])
    pairs: dict[int, Item] = {}
    for item in task["work_items"]:
        if same := next((each for each in left if each["title"] == item["title"]), None):
            pairs[item["id"]] = same
            left.remove(same)
    new = [
        item for item in task["work_items"] if item["id"] not in pairs and mark(item["title"]) not in known
    ]
    dropped = [item for item in left if mark(item["title"]) in known]
    for item, same in naming.alike(new, dropped, lambda each: each["title"], lambda each: each["title"]):
        pairs[item["id"]] = same
        left.remove(same)
    merged: list[Any] = []
    for item in task["work_items"]:
        if same := pairs.get(item["id"]):
            is_ticked = item["done"] and mark(item["title"]) not in before.get("ticked", [])
            merged.append(
                (items.with_status(same, COMPLETED) if is_ticked else same) | {"title": item["title"]}
            )
        elif item in new:
            merged.append({"title": item["title"], "done": item["done"]})
    return [*merged, *(item for item in left if item["status"] != PENDING or item not in dropped)]


def _clash(tx: Transaction, current: Task, merged: Task, holder: str) -> str | None:
    """A file that the plan adds to a held task must cost nobody a lease."""
    added = [each for each in merged["target_files"] if each not in current["target_files"]]
    for other, path in leases.collisions(tx, merged | {"target_files": added}, holder) if added else ():
        return f"{path} is claimed by {other.describe(tx.now)}"
    return None
