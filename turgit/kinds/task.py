"""The task."""

from __future__ import annotations

from turgit import times
from turgit.kinds.base import DELIBERATE, Doc, Kind, Merge, Tags, at

PENDING, IN_PROGRESS, BLOCKED, HANDOVER = "pending", "in_progress", "blocked", "handover"
COMPLETED, CANCELLED = "completed", "cancelled"
OPEN = (IN_PROGRESS, HANDOVER, PENDING, BLOCKED)
CLOSED = (COMPLETED, CANCELLED)

_LISTS = ("depends_on", "labels", "target_files", "work_items", "context_breadcrumbs")
_DEFAULTS = {
    "status": PENDING,
    "priority": 2,
    "objective": "",
    "parent": None,
    "manifestation": None,
    "last_holder": None,
    "verification_baseline": None,
    "handover": None,
}


def _fill(task: Doc) -> Doc:
    task = {**_DEFAULTS, **{name: [] for name in _LISTS}, **task}
    given = [int(item["id"]) for item in task["work_items"] if "id" in item]
    free = int(max(task.get("next_item_id", 1), max(given, default=0) + 1))
    items, seen = [], set()
    for item in task["work_items"]:
        number = item.get("id")
        if number is None or number in seen:
            number, free = free, free + 1
        seen.add(number)
        status = item.get("status", PENDING)
        done = item.get("done", status == COMPLETED)
        status = COMPLETED if done else PENDING if status == COMPLETED else status
        items.append({**item, "id": int(number), "done": done, "status": status})
    return {**task, "work_items": items, "next_item_id": free}


def _tags(task: Doc) -> Tags:
    yield "status", task["status"]
    yield from (("label", label) for label in task["labels"])
    yield from (("depends_on", other) for other in task["depends_on"])
    yield "parent", task["parent"]
    if task["status"] in CLOSED:
        yield "finished_by", at(task, "manifestation.agent_id")
        return
    # Only open tasks carry these, so that finished ones cost a gate nothing.
    yield "holder", at(task, "manifestation.agent_id")
    yield "last_holder", task["last_holder"]
    yield "branch", task.get("branch")
    waits = at(task, "handover.state") == "open"
    if waits or task["status"] == HANDOVER:
        yield "offered", "yes"
    if task["manifestation"] or (waits and at(task, "handover.to")):
        yield "claimed", "yes"


def _order(task: Doc) -> str:
    """Open before closed, then by priority, then oldest first."""
    return f"{int(task['status'] in CLOSED)}{int(task['priority'])}{task.get('created_at', '')}"


def _weight(base: Doc, side: Doc) -> int:
    """What an agent did outweighs a renewal, that an expiry, and that a mere change of `blocked`."""

    def decided(task: Doc) -> tuple[object, ...]:
        packet = task.get("handover") and {**task["handover"], "to": None}  # its keeping expires by itself
        return (
            task["status"] in CLOSED and task["status"],
            packet,
            task.get("completion"),
            task.get("overrides"),
        )

    def lease(task: Doc) -> list[object]:
        return [at(task, f"manifestation.{name}") for name in ("agent_id", "claimed_at", "lease_ttl_minutes")]

    if decided(base) != decided(side) or at(side, "handover.to") not in (None, at(base, "handover.to")):
        return DELIBERATE
    if lease(base) == lease(side):
        if base["last_holder"] != side["last_holder"] and not side["last_holder"]:
            return DELIBERATE  # an expired task was released
        return 2 if at(base, "manifestation.renewed_at") != at(side, "manifestation.renewed_at") else 0
    expired = not side["manifestation"] and side["last_holder"] == at(base, "manifestation.agent_id")
    return 1 if expired else DELIBERATE


def lease_seconds(lease: Doc) -> float:
    return float(lease.get("lease_ttl_minutes", 60)) * times.MINUTE


def expiry(lease: Doc) -> float:
    """When a lease (a task's `manifestation`) runs out."""
    since = times.seconds(lease.get("renewed_at") or lease.get("claimed_at"))
    return since + lease_seconds(lease)


TASK = Kind(
    "task",
    id_field="task_id",
    order=_order,
    tags=_tags,
    fill=_fill,
    volatile=("manifestation.renewed_at",),
    verbatim=("verification_baseline.command",),
    references={"depends_on": "task", "parent": "task", "handover.task_id": "task"},
    merge=Merge(
        unit=("status", "manifestation", "handover", "last_holder", "branch", "completion"),
        weight=_weight,
        numbered=("work_items", "next_item_id"),
        identity="title",
        atomic=("verification_baseline",),
        latest=("created_at", "created_by"),
    ),
)
