"""A task's checklist: `tur task check` and `tur item`. An item keeps its number, and numbers are never reused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypedDict, cast, get_args

from turgit import text
from turgit.errors import KeyNotFoundError, LimitExceededError, UsageError, ValidationError
from turgit.model.task import COMPLETED, IN_PROGRESS, PENDING, Item, Task
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import permissions
from turgit.tasks.snapshots import automatic


def find(task: Task, wanted: str | int) -> Item:
    """Return the item with this number, or with this text in its title. Raise unless exactly one matches."""
    items = task["work_items"]
    name = str(wanted).strip().casefold()
    if name.removeprefix("#").isdecimal():
        found = [item for item in items if str(item["id"]) == name.lstrip("#0")]
    else:
        found = [item for item in items if item["title"].casefold() == name]
        found = found or [item for item in items if name and name in item["title"].casefold()]
    if len(found) == 1:
        return found[0]
    shown = text.one_line(str(wanted), 60)
    if not found:
        raise KeyNotFoundError(
            f"{task['task_id']} has no item {shown!r}", f"see: tur task show {task['task_id']}"
        )
    choices = text.list_first([f"{item['id']} ({text.one_line(item['title'], 40)})" for item in found])
    raise ValidationError(f"{shown!r} fits several items: {choices}", "give the item's number")


def with_status(item: Item, status: str) -> Item:
    """Return the item with this status, and with `done` to match."""
    return {**item, "status": status, "done": status == COMPLETED}


def replaced(task: Task, item: Item) -> Task:
    """Return the task with `item` in place of the item that has the same number."""
    return {**task, "work_items": [item if each["id"] == item["id"] else each for each in task["work_items"]]}


@write("task.check", reads_worktree=True)
def check(
    tx: Transaction,
    *,
    item: Annotated[int | str, "Its number, or part of its title"],
    task_id: str | None = None,
    done: bool = True,
    force: bool = False,
    if_version: int | None = None,
) -> Task:
    """Check off an item of your task."""
    task = permissions.authorize_change(tx, lookup.named_or_active(tx, task_id), "check", force, if_version)
    found = find(task, item)
    if found["done"] != done:
        task = replaced(task, with_status(found, COMPLETED if done else PENDING))
    automatic.snapshot_afterwards(tx)
    verb = "checks" if done else "unchecks"
    return transitions.save(tx, task, f"{verb} item {found['id']} of {task['task_id']}")


@write("task.check", reads_worktree=True)
def check_several(
    tx: Transaction, /, items: Sequence[str], if_version: int | None = None, **given: Any
) -> Task:
    """Check off several items in one transaction."""
    tasks = [
        check(tx, item=each, if_version=None if n else if_version, **given) for n, each in enumerate(items)
    ]
    del tx.afterwards[1:]  # one snapshot will do
    return tasks[-1]


Action = Literal["add", "remove", "replace", "done", "start", "set", "update"]


class GivenItem(TypedDict, total=False):
    """An item as an agent writes it."""

    id: int | str
    text: str
    status: str


class _Entry(TypedDict, total=False):
    """A validated item, with the stored field names."""

    id: int
    title: str
    done: bool
    status: str


_STATUSES = {"todo": PENDING, "open": PENDING, "done": COMPLETED} | {
    s: s for s in (PENDING, IN_PROGRESS, COMPLETED)
}
_MAX_ITEMS = 1000
_FORMAT_HINT = 'give a list such as [{"id": 1, "text": "...", "status": "pending"}]'


def _parse_entries(given: object) -> list[_Entry]:
    """Validate a list of items in any of the forms that agents write."""
    if isinstance(given, dict):
        given = next(
            (given[name] for name in ("items", "tasks", "todos", "work_items") if name in given), [given]
        )
    if not isinstance(given, list):
        raise ValidationError("the items must be a JSON list", _FORMAT_HINT)
    if len(given) > _MAX_ITEMS:
        raise LimitExceededError(
            f"work_items has {len(given)} entries; the limit is {_MAX_ITEMS}", "split the task"
        )
    return [_parse_entry(each, f"entry {n}") for n, each in enumerate(given, 1)]


def _parse_entry(given: object, where: str) -> _Entry:
    entry = {"title": given} if isinstance(given, str) else given
    if not isinstance(entry, dict):
        raise ValidationError(f"{where} is neither text nor an object", _FORMAT_HINT)
    entry = {
        "title" if name in ("text", "content") else name: value
        for name, value in entry.items()
        if value is not None
    }
    if "id" in entry:
        number = str(entry["id"])
        if not (number.isascii() and number.isdigit() and 0 < len(number) < 10 and int(number)):
            raise ValidationError(
                f"{where}: id {text.one_line(number, 30)!r} is not an item's number", _FORMAT_HINT
            )
        entry["id"] = int(number)
    if "status" in entry:
        status = _STATUSES.get(str(entry["status"]).lower().replace("-", "_").replace(" ", "_"))
        if status is None:
            raise ValidationError(
                f"{where}: status must be {PENDING}, {IN_PROGRESS} or {COMPLETED}", _FORMAT_HINT
            )
        entry["status"] = status
    if not isinstance(entry.get("title", ""), str) or not isinstance(entry.get("done", False), bool):
        raise ValidationError(f"{where}: text must be a string, and done true or false", _FORMAT_HINT)
    return cast(_Entry, entry)


def _merged(old: Item, entry: _Entry) -> Item:
    """Return the item updated by the entry. If `done` and `status` disagree, the one that changed wins."""
    status: str = entry.get("status") or old["status"]
    if status == old["status"] and entry.get("done", old["done"]) != old["done"]:
        status = COMPLETED if entry["done"] else PENDING
    return with_status(cast(Item, {**old, **entry, "id": old["id"]}), status)


def _with_started(task: Task, number: int) -> Task:
    """Return the task with this item in progress, and any other started item pending again."""
    paused = [
        with_status(item, PENDING) if item["status"] == IN_PROGRESS else item for item in task["work_items"]
    ]
    return replaced({**task, "work_items": paused}, with_status(find(task, number), IN_PROGRESS))


def _require_one_started(entries: list[_Entry]) -> None:
    if sum(entry.get("status") == IN_PROGRESS for entry in entries) > 1:
        raise ValidationError("status: only one item may be in_progress", "mark the others pending")


def with_items(task: Task, given: object, any_started: bool = False) -> Task:
    """Return the task with its checklist replaced. An item keeps its number if its id or exact text is given.

    `any_started` allows several items to be in progress.
    """
    entries = _parse_entries(given)
    next_id = task["next_item_id"]
    if not any_started:
        _require_one_started(entries)
    unused = {item["id"]: item for item in task["work_items"]}
    olds = [unused.pop(entry.get("id", 0), None) for entry in entries]
    by_title: dict[str, list[Item]] = {}
    for item in unused.values():
        by_title.setdefault(item["title"], []).append(item)
    items = []
    for n, (entry, old) in enumerate(zip(entries, olds, strict=True), 1):
        if old is None and (same_text := by_title.get(entry.get("title", ""))):
            old = same_text.pop(0)
        if old is None:
            if "title" not in entry:
                raise ValidationError(f"entry {n} has no text", _FORMAT_HINT)
            number = max(next_id, entry.get("id", 0))
            old = Item(id=number, title="", done=False, status=PENDING)
            next_id = number + 1
        items.append(_merged(old, entry))
    task = {**task, "work_items": items, "next_item_id": next_id}
    return task if any_started else _with_one_started(task, entries, items)


def _with_one_started(task: Task, entries: list[_Entry], items: list[Item]) -> Task:
    """If one of the entries starts an item, make that the only item in progress."""
    started = [item for entry, item in zip(entries, items, strict=True) if entry.get("status") == IN_PROGRESS]
    return _with_started(task, started[0]["id"]) if started else task


def _with_updates(task: Task, given: object) -> Task:
    """Return the task with the given items, which must have ids, updated in place."""
    entries = _parse_entries(given)
    items = []
    _require_one_started(entries)
    for n, entry in enumerate(entries, 1):
        if "id" not in entry:
            raise ValidationError(f"entry {n} has no id", _FORMAT_HINT)
        items.append(_merged(find(task, entry["id"]), entry))
        task = replaced(task, items[-1])
    return _with_one_started(task, entries, items)


@write("item.edit")
def edit(
    tx: Transaction,
    *,
    action: Action,
    item: int | str | None = None,
    text: str | None = None,
    items: Annotated[Sequence[GivenItem | str], "For set and update"] | None = None,
    task_id: str | None = None,
    force: bool = False,
    if_version: int | None = None,
) -> Task:
    """Edit a task's checklist. add takes text; replace item and text; remove, done and start an item number."""
    needs = {"add": "text", "replace": "item text", "set": "items", "update": "items"}.get(action, "item")
    given = {"item": item, "text": text, "items": items}
    hint = f"the actions: {', '.join(get_args(Action))}"
    if action not in get_args(Action):
        raise UsageError(f"there is no action {action[:40]!r}", hint)
    if missing := [name for name in needs.split() if given[name] is None]:
        raise UsageError(f"`{action}` needs {' and '.join(missing)}", hint)
    task = permissions.authorize_change(tx, lookup.named_or_active(tx, task_id), "update", force, if_version)
    if action == "add":
        added = Item(id=task["next_item_id"], title=text or "", done=False, status=PENDING)
        task = {**task, "work_items": [*task["work_items"], added]}
        return transitions.save(tx, task, f"adds an item to {task['task_id']}")
    if action == "set":
        return transitions.save(tx, with_items(task, items), f"sets the items of {task['task_id']}")
    if action == "update":
        return transitions.save(tx, _with_updates(task, items), f"updates the items of {task['task_id']}")
    found = find(task, str(item))
    if action == "remove":
        task = task | {"work_items": [each for each in task["work_items"] if each is not found]}
    elif action == "replace":
        task = replaced(task, {**found, "title": text or ""})
    elif action == "done":
        task = replaced(task, with_status(found, COMPLETED))
    else:
        task = _with_started(task, found["id"])
    verb = {"remove": "removes", "replace": "rewords", "done": "checks", "start": "starts"}[action]
    return transitions.save(tx, task, f"{verb} item {found['id']} of {task['task_id']}")
