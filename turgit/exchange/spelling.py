"""A task as a person writes it, with short keys and loose values, turned into our spelling."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

from turgit import text
from turgit.exchange import drafts
from turgit.exchange.batch import as_list, loosely
from turgit.model.kind import Doc
from turgit.model.task import COMPLETED, IN_PROGRESS, PENDING, TASK
from turgit.store import schema

_OTHER_NAMES = {
    "task_id": "id",
    "title": "name",
    "objective": "description body",
    "work_items": "items checklist steps",
    "target_files": "files file targets target",
    "shared_files": "shared",
    "depends_on": "after depends dependencies blocked_by",
    "verification_baseline": "baseline",
    "context_breadcrumbs": "breadcrumbs notes",
    "labels": "label tags",
    # These two are no fields, and end up in the baseline and the status.
    "expect": "expected",
    "done": "",
}
_STATUSES = {"open": PENDING, "todo": PENDING, "doing": IN_PROGRESS}
_WITH_COMMAS = ("labels", "depends_on", "target_files", "shared_files")
_BOX = re.compile(r"\[([ xX]?)\]\s+")


@cache
def _fields() -> dict[str, str]:
    own = {loosely(name): name for name in schema.load(TASK.schema_file)["properties"]}
    return own | {
        loosely(other): name for name, others in _OTHER_NAMES.items() for other in (name, *others.split())
    }


@lru_cache(maxsize=1024)
def field_of(key: str) -> str | None:
    """The field that a key means, if it means one."""
    return _fields().get(loosely(key))


def task(given: Doc) -> tuple[Doc, Doc]:
    """The fields that we know, and the other keys. A value that makes no sense stays, for validation to name."""
    known: Doc = {}
    unknown: Doc = {}
    for key, value in given.items():
        name = field_of(key)
        if name is None or (name != key and (name in given or name in known)):
            unknown[key] = value
        elif value is not None or _may_be_null(name):
            known[name] = _value(name, value)
    if "expect" in known and isinstance(known.get("verification_baseline"), dict):
        known["verification_baseline"] |= {"expected_result": _as_text(known.pop("expect"))}
    if "status" not in known and isinstance(known.get("done"), bool):
        known["status"] = COMPLETED if known.pop("done") else PENDING
    unknown |= {name: known.pop(name) for name in ("expect", "done") if name in known}
    return known, unknown


@cache
def _may_be_null(name: str) -> bool:
    return schema.accepts(TASK.schema_file, {"task_id": "A", "title": "A", name: None}) and name not in (
        "expect",
        "done",
    )


def _as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _value(name: str, value: Any) -> Any:
    if name in _WITH_COMMAS:
        if isinstance(value, str):
            return [each.strip() for each in re.findall(r"(?:\{[^{}\n]*+\}|[^,\n])++", value) if each.strip()]
        return [_as_text(each) for each in as_list(value)]
    if name == "work_items":
        return [_item(each) for each in as_list(value)]
    if name == "context_breadcrumbs":
        return as_list(value)
    if name in ("task_id", "title", "parent"):
        return _as_text(value)
    if not isinstance(value, str):
        return value
    if name == "priority":
        return value if (priority := drafts.priority_of(value)) is None else priority
    if name == "status":
        return drafts.closed_as(value) or _STATUSES.get(loosely(value), value)
    if name == "done":
        return schema.BOOLEANS.get(value.strip().lower(), value)
    if name == "verification_baseline":
        return {"command": value.strip()} if value.strip() else None
    return value


def _item(given: Any) -> Any:
    if isinstance(given := _as_text(given), str):
        box = _BOX.match(given)
        return {"title": given[box.end() :], "done": bool(box[1].strip())} if box else {"title": given}
    if isinstance(given, dict) and "title" not in given:
        return {"title" if loosely(key) in ("text", "name") else key: value for key, value in given.items()}
    return given


def unknown_keys(places: dict[str, list[str]], fate: str) -> list[str]:
    """A warning for each key that no field has, given where each was seen."""
    return [
        f"{found[0]}{f' and {len(found) - 1} more' * (len(found) > 1)}: "
        f"the key {text.one_line(key, 40)!r} is not read, and {fate}"
        for key, found in places.items()
    ]
