"""Merges a plan's task into the task that an earlier import stored.

Only what the plan itself changed is applied, as the fingerprints of `origin` tell. Work and edits made here stay,
and no finished task is opened again, except a heading that gets a new task.
"""

from __future__ import annotations

from typing import cast

from turgit import text
from turgit.exchange.batch import UNCHANGED, UPDATED, NewItem
from turgit.exchange.writer import Writer
from turgit.model.kind import Doc
from turgit.model.task import CLOSED, COMPLETED, PENDING, TASK, Item, Task, baseline_of, files_named_by
from turgit.plans import origin, rewording
from turgit.plans.origin import fingerprint
from turgit.store import codec
from turgit.store.transaction import Transaction
from turgit.tasks import authorship, items
from turgit.tasks.claims import leases
from turgit.team import messages

_SINGLE_FIELDS = ("title", "objective", "priority", "parent", "verification_baseline")
_LIST_FIELDS = ("labels", "depends_on", "target_files", "shared_files", "context_breadcrumbs")


def fingerprints(task: Doc) -> Doc:
    """Return the fingerprints of a task's fields, to be stored in `source.planned`."""
    found: Doc = {
        name: fingerprint(task[name]) for name in _SINGLE_FIELDS if task.get(name) not in (None, "")
    }
    for name in _LIST_FIELDS:
        if task.get(name):
            found[name] = list(map(fingerprint, task[name]))
    for item in task["work_items"]:
        title = fingerprint(item["title"])
        found.setdefault("items", []).append(title)
        if item.get("done", item.get("status") == COMPLETED):
            found.setdefault("ticked", []).append(title)
    if task["status"] in CLOSED:
        found["closed"] = True
    return found


def update_task(writer: Writer, given: Task, current: Task, warnings: list[str]) -> str:
    """Merge a plan's task into the stored one. Return the outcome, or the reason for skipping it."""
    tx = writer.tx
    task = codec.checked(TASK, given)
    if not origin.source_of(current):
        return "another task here has that id, and stays"
    name = current["task_id"]
    before = origin.fingerprints_of(current)
    now = dict(origin.fingerprints_of(task))
    merged = _merge_fields(current, task, before, now)
    holder = leases.hold(current, tx.now)
    added = [each for each in merged["target_files"] if each not in current["target_files"]]
    # A change that can't be made yet keeps its old fingerprint, so that a later import tries again.
    if holder and added:
        conflict = _claim_conflict(tx, merged | {"target_files": added}, holder.agent_id)
        if conflict:
            warnings.append(f"{name} keeps its files for now, since {conflict}")
            merged["target_files"] = current["target_files"]
            now["target_files"] = before.get("target_files", [])
        else:
            merged["target_since"] = current.get("target_since", {}) | dict.fromkeys(added, tx.stamp)
    may_be_new_work = before.get("closed") or before.get("title") != now.get("title")
    if now.get("closed") and not before.get("closed") and current["status"] not in CLOSED:
        if holder:
            warnings.append(f"{name} is ticked in the plan, but {holder.agent_id} holds it and finishes it")
            del now["closed"]
        else:
            merged["status"] = task["status"]
    elif may_be_new_work and not now.get("closed") and current["status"] in CLOSED:
        warnings.append(
            f"{name} is open in the plan, and stays {current['status']}; to undo that: tur task reopen {name}"
        )
    is_same = text.json_equal(merged, current)
    merged["source"] = {**task["source"], "planned": now}
    if is_same and merged["source"] == current["source"]:
        return UNCHANGED
    writer.replace(TASK, merged)
    if holder and not is_same and not tx.is_me(holder.agent_id):
        messages.notify(tx, holder.agent_id, f"The plan changed {name}. See: tur task show {name}", name)
    return UNCHANGED if is_same else UPDATED


def _claim_conflict(tx: Transaction, task: Task, holder: str) -> str | None:
    """Return a message if another agent has claimed one of the task's files, and otherwise None."""
    for other, path in leases.collisions(tx, task, holder):
        return f"{path} is claimed by {other.describe(tx.now)}"
    return None


def _merge_fields(current: Task, task: Task, before: Doc, now: Doc) -> Task:
    """Return the stored task with each field that the plan changed. `before` and `now` are the plan's fingerprints."""
    merged = dict(cast(Doc, current))
    new = cast(Doc, task)
    for name in _SINGLE_FIELDS:
        if before.get(name) != now.get(name):
            merged[name] = new[name]
    for name in _LIST_FIELDS:
        merged[name] = _merge_list(merged[name], new[name], before.get(name, []))
    old = baseline_of(current)
    given = baseline_of(cast(Task, merged))
    if current["status"] in CLOSED and old.get("last_run"):  # keep the run that it was completed with
        merged["verification_baseline"] = old
    elif given is not old and given and given.get("command") == old.get("command"):
        merged["verification_baseline"] = old | {"expected_result": given.get("expected_result")}
    if any(before.get(name) != now.get(name) for name in ("items", "ticked")):
        merged["work_items"] = _merge_items(current, task, before)
    sets_baseline = before.get("verification_baseline") != now.get("verification_baseline")
    return authorship.with_writers_word(TASK.fill(merged), files_named_by(task), sets_baseline)


def _merge_list(stored: list[str], planned: list[str], before: list[str]) -> list[str]:
    """Return the stored list, without the entries that the plan dropped, and with those that it added."""
    kept = [each for each in stored if each in planned or fingerprint(each) not in before]
    return [*kept, *(each for each in planned if each not in kept and fingerprint(each) not in before)]


def _merge_items(current: Task, task: Task, before: Doc) -> list[Item | NewItem]:
    """Return the plan's items in its order, keeping their numbers and ticks. Items added or started here come last."""
    unmatched = list(current["work_items"])
    known = before.get("items", [])
    pairs: dict[int, Item] = {}
    for item in task["work_items"]:
        same = next((each for each in unmatched if each["title"] == item["title"]), None)
        if same:
            pairs[item["id"]] = same
            unmatched.remove(same)
    new = [
        item
        for item in task["work_items"]
        if item["id"] not in pairs and fingerprint(item["title"]) not in known
    ]
    dropped = [item for item in unmatched if fingerprint(item["title"]) in known]
    for item, same in rewording.find_pairs(
        new, dropped, lambda each: each["title"], lambda each: each["title"]
    ):
        pairs[item["id"]] = same
        unmatched.remove(same)
    merged: list[Item | NewItem] = []
    for item in task["work_items"]:
        same = pairs.get(item["id"])
        if same:
            if item["done"] and fingerprint(item["title"]) not in before.get("ticked", []):
                same = items.with_status(same, COMPLETED)
            merged.append(same | {"title": item["title"]})
        elif item in new:
            merged.append({"title": item["title"], "done": item["done"]})
    return [*merged, *(item for item in unmatched if item["status"] != PENDING or item not in dropped)]
