"""Reads the tasks on Tur's boards. They have the fields of a turgit task, but looser rules."""

from __future__ import annotations

from turgit import log, text
from turgit.errors import ValidationError
from turgit.exchange import dates, sanitize, statuses
from turgit.exchange.batch import Batch
from turgit.exchange.entries import Entry, as_text
from turgit.exchange.trackers.drafts import Draft
from turgit.model.task import COMPLETED, HANDOVER, TASK
from turgit.privacy import secrets
from turgit.store import schema

UNKNOWN_AGENT = "tur"
"""Stands in where Tur recorded no agent."""
_FIELDS = (
    "task_id title status depends_on manifestation objective work_items target_files verification_baseline "
    "context_breadcrumbs"
)


def read(rows: list[Entry], batch: Batch) -> list[Draft]:
    """Return a draft for each task among the board rows."""
    found: list[Draft] = []
    # The bare key `task` is mostly a copy of the task that was written last.
    for row in sorted(rows, key=lambda row: ":" not in row.peek("key")):
        named = row.peek("key").partition(":")[2]
        try:
            fields = text.parse_json(row.peek("value"), row.where)
        except ValidationError as error:
            log.debug("not a task: %s", error)
            fields = None
        entry = Entry(fields, _FIELDS, row.where)
        name = entry.take_text("task_id") or named
        if not (isinstance(fields, dict) and name):
            batch.skip(row.where, "its value is no task")
        elif named or all(each.name != name for each in found):
            found.append(_draft(batch, name, entry, row.take_time("updated_at") or dates.EPOCH))
            batch.warn_of_unclear_times(row)
    return found


def _is_valid(field: str, value: object) -> bool:
    """Return whether the task schema accepts the value for that field."""
    return schema.accepts(TASK.schema_file, {"task_id": "T", "title": "T", field: value})


def _draft(batch: Batch, name: str, entry: Entry, updated_at: str) -> Draft:
    entry.rest.pop("$schema", None)
    status = entry.normalize("status", "pending,in_progress,blocked,handover,completed")
    lease = Entry(entry.rest.get("manifestation"), "agent_id claimed_at completed_at", entry.where)
    draft = Draft(name, entry, entry.take_text("title"), status, assignee=lease.peek("agent_id"))
    draft.depends_on = entry.take_list("depends_on")
    breadcrumbs = list(filter(None, map(as_text, entry.take_values("context_breadcrumbs"))))
    agent_id = sanitize.as_agent(draft.assignee)
    claimed_at = lease.take_time("claimed_at")
    draft.fields = {
        "objective": entry.take_text("objective"),
        "work_items": [_item(each, entry.where) for each in entry.take_values("work_items")],
        "target_files": _take_targets(batch, name, entry),
        "verification_baseline": _take_baseline(batch, name, entry),
        "context_breadcrumbs": breadcrumbs,
        "created_at": claimed_at or updated_at,
    }
    if statuses.closed_status(status) == COMPLETED and agent_id:
        draft.fields["manifestation"] = {"agent_id": agent_id, "claimed_at": claimed_at or updated_at}
        draft.fields["completion"] = {
            "agent_id": agent_id,
            "at": lease.take_time("completed_at") or updated_at,
        }
    elif status == HANDOVER:
        note = next(
            (each.partition("): ")[2] for each in breadcrumbs[::-1] if each.startswith("Handover note (")), ""
        )
        handover = {
            "state": "open",
            "from": agent_id or UNKNOWN_AGENT,
            "to": None,
            "created_at": updated_at,
            "note": note,
        }
        draft.fields |= {"status": HANDOVER, "handover": handover}
    elif status == "blocked":
        draft.fields["last_holder"] = agent_id
    return draft


def _item(given: object, where: str) -> dict[str, object]:
    entry = Entry.wrap(given, "title done", where)
    item = {
        "title": entry.take_text("title") or "(no title)",
        "done": entry.take_text("done").lower() in ("true", "1"),
    }
    return {**item, "source": entry.rest} if entry.rest else item


def _take_targets(batch: Batch, name: str, entry: Entry) -> list[str]:
    """Return a task's valid target paths. If any is invalid, the whole list also stays in `source`."""
    given = [as_text(each) for each in entry.take_values("target_files")]
    inside = [path for path in given if _is_valid("target_files", [path])]
    if len(inside) < len(given):
        entry.rest["target_files"] = given
        batch.warnings.append(
            f"{name}: targets that are not relative to the repository's root stay in source"
        )
    return inside


def _take_baseline(batch: Batch, name: str, entry: Entry) -> dict[str, object] | None:
    """Remove and return a task's baseline, unless it is invalid, too long or contains a secret."""
    baseline: dict[str, object] | None = entry.rest.get("verification_baseline")
    if baseline is None:
        return None
    # A command that was masked or cut would run as something else.
    as_json = text.compact(baseline)
    if not _is_valid("verification_baseline", baseline) or secrets.mask(as_json)[1] or len(as_json) > 16_000:
        batch.warnings.append(f"{name}: its baseline can't be run as it is, and stays in source")
        return None
    del entry.rest["verification_baseline"]
    return baseline
