"""The tasks on Tur's boards. They have our shape, but looser rules."""

from __future__ import annotations

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, drafts, fitting
from turgit.exchange.batch import Batch, Entry, as_list, as_text
from turgit.exchange.drafts import Draft
from turgit.model.kind import Doc
from turgit.model.task import COMPLETED, HANDOVER, TASK
from turgit.privacy import secrets
from turgit.store import schema

NOBODY = "tur"
"""Stands in where Tur recorded no agent."""
_FIELDS = (
    "task_id title status depends_on manifestation objective work_items target_files verification_baseline "
    "context_breadcrumbs"
)


def read(rows: list[Entry], batch: Batch) -> list[Draft]:
    found: list[Draft] = []
    # The bare key `task` is mostly a copy of the task that was written last.
    for row in sorted(rows, key=lambda row: ":" not in row.peek("key")):
        named = row.peek("key").partition(":")[2]
        try:
            fields = text.parse_json(row.peek("value"), row.where)
        except ValidationError:
            fields = None
        entry = Entry(fields, _FIELDS, row.where) if isinstance(fields, dict) else None
        if entry is None or not (name := entry.text("task_id") or named):
            batch.skip(row.where, "its value is no task")
        elif named or all(each.name != name for each in found):
            found.append(_draft(batch, name, entry, row.time("updated_at") or dates.EPOCH))
            batch.warn_of_unclear_times(row)
    return found


def _fits(field: str, value: object) -> bool:
    return schema.accepts(TASK.schema_file, {"task_id": "T", "title": "T", field: value})


def _draft(batch: Batch, name: str, entry: Entry, updated_at: str) -> Draft:
    entry.rest.pop("$schema", None)
    status = entry.choice("status", "pending,in_progress,blocked,handover,completed")
    given = entry.rest.get("manifestation")
    lease = Entry(given if isinstance(given, dict) else {}, "agent_id claimed_at completed_at", entry.where)
    draft = Draft(name, entry, entry.text("title"), status, assignee=lease.peek("agent_id"))
    draft.depends_on = entry.texts("depends_on")
    crumbs = list(filter(None, map(as_text, as_list(entry.rest.pop("context_breadcrumbs", None)))))
    agent_id, claimed_at = fitting.as_agent(draft.assignee), lease.time("claimed_at")
    draft.fields = {
        "objective": entry.text("objective"),
        "work_items": [_item(each, entry.where) for each in as_list(entry.rest.pop("work_items", None))],
        "target_files": _targets(batch, name, entry),
        "verification_baseline": _baseline(batch, name, entry),
        "context_breadcrumbs": crumbs,
        "created_at": claimed_at or updated_at,
    }
    if drafts.closed_as(status) == COMPLETED and agent_id:
        draft.fields["manifestation"] = {"agent_id": agent_id, "claimed_at": claimed_at or updated_at}
        draft.fields["completion"] = {"agent_id": agent_id, "at": lease.time("completed_at") or updated_at}
    elif status == HANDOVER:
        note = next(
            (each.partition("): ")[2] for each in crumbs[::-1] if each.startswith("Handover note (")), ""
        )
        packet = {
            "state": "open",
            "from": agent_id or NOBODY,
            "to": None,
            "created_at": updated_at,
            "note": note,
        }
        draft.fields |= {"status": HANDOVER, "handover": packet}
    elif status == "blocked":
        draft.fields["last_holder"] = agent_id
    return draft


def _item(given: object, where: str) -> Doc:
    entry = Entry(given if isinstance(given, dict) else {"title": given}, "title done", where)
    item = {"title": entry.text("title") or "(no title)", "done": entry.text("done").lower() in ("true", "1")}
    return {**item, "source": entry.rest} if entry.rest else item


def _targets(batch: Batch, name: str, entry: Entry) -> list[str]:
    given = [as_text(each) for each in as_list(entry.rest.pop("target_files", None))]
    inside = [path for path in given if _fits("target_files", [path])]
    if len(inside) < len(given):
        entry.rest["target_files"] = given
        batch.warnings.append(
            f"{name}: targets that are not relative to the repository's root stay in source"
        )
    return inside


def _baseline(batch: Batch, name: str, entry: Entry) -> Doc | None:
    baseline: Doc | None = entry.rest.get("verification_baseline")
    if baseline is None:
        return None
    # A command that was masked or cut would run as something else.
    whole = text.compact(baseline)
    if not _fits("verification_baseline", baseline) or secrets.mask(whole)[1] or len(whole) > 16_000:
        batch.warnings.append(f"{name}: its baseline can't be run as it is, and stays in source")
        return None
    del entry.rest["verification_baseline"]
    return baseline
