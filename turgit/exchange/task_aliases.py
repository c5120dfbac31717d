"""Converts the short keys and informal values of a hand-written task to the schema's fields."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from turgit import text
from turgit.exchange import statuses
from turgit.exchange.entries import as_list, fold_word
from turgit.model.kind import Doc
from turgit.model.task import COMPLETED, IN_PROGRESS, PENDING, TASK
from turgit.store import schema

_FIELD_ALIASES = {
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
_STATUS_ALIASES = {"open": PENDING, "todo": PENDING, "doing": IN_PROGRESS}
_COMMA_SEPARATED = ("labels", "depends_on", "target_files", "shared_files")
_CHECKBOX = re.compile(r"\[([ xX]?)\]\s+")


@cache
def _field_by_alias() -> dict[str, str]:
    own = {fold_word(name): name for name in schema.load(TASK.schema_file)["properties"]}
    return own | {
        fold_word(other): name for name, others in _FIELD_ALIASES.items() for other in (name, *others.split())
    }


@lru_cache(maxsize=1024)
def field_of(key: str) -> str | None:
    """Return the name of the task field that a key means, or None."""
    return _field_by_alias().get(fold_word(key))


def normalize_task(given: dict[str, object]) -> tuple[Doc, dict[str, object]]:
    """Return the task's known fields in the schema's form, and its unknown keys.

    An invalid value is passed through, so that validation can report it.
    """
    known: Doc = {}
    unknown: dict[str, object] = {}
    for key, value in given.items():
        name = field_of(key)
        if name is None or (name != key and (name in given or name in known)):
            unknown[key] = value
        elif value is not None or _may_be_null(name):
            known[name] = _normalize_value(name, value)
    if "expect" in known and isinstance(known.get("verification_baseline"), dict):
        known["verification_baseline"] |= {"expected_result": _number_as_text(known.pop("expect"))}
    if "status" not in known and isinstance(known.get("done"), bool):
        known["status"] = COMPLETED if known.pop("done") else PENDING
    unknown |= {name: known.pop(name) for name in ("expect", "done") if name in known}
    return known, unknown


@cache
def _may_be_null(name: str) -> bool:
    if name in ("expect", "done"):
        return False
    return schema.accepts(TASK.schema_file, {"task_id": "A", "title": "A", name: None})


def _number_as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


def _normalize_value(name: str, value: object) -> object:
    """Convert an informal value to the form that the field `name` has in the schema."""
    if name in _COMMA_SEPARATED:
        if isinstance(value, str):
            return [each.strip() for each in re.findall(r"(?:\{[^{}\n]*+\}|[^,\n])++", value) if each.strip()]
        return [_number_as_text(each) for each in as_list(value)]
    if name == "work_items":
        return [_normalize_item(each) for each in as_list(value)]
    if name == "context_breadcrumbs":
        return as_list(value)
    if name in ("task_id", "title", "parent"):
        return _number_as_text(value)
    if not isinstance(value, str):
        return value
    if name == "priority":
        priority = parse_priority(value)
        return value if priority is None else priority
    if name == "status":
        return statuses.closed_status(value) or _STATUS_ALIASES.get(fold_word(value), value)
    if name == "done":
        return schema.BOOLEANS.get(value.strip().lower(), value)
    if name == "verification_baseline":
        return {"command": value.strip()} if value.strip() else None
    return value


def _normalize_item(given: object) -> object:
    """Return a work item as an object with a `title`. It may be given as text, with or without a checkbox."""
    given = _number_as_text(given)
    if isinstance(given, str):
        checkbox = _CHECKBOX.match(given)
        if checkbox:
            return {"title": given[checkbox.end() :], "done": bool(checkbox[1].strip())}
        return {"title": given}
    if isinstance(given, dict) and "title" not in given:
        return {"title" if fold_word(key) in ("text", "name") else key: value for key, value in given.items()}
    return given


def unknown_key_warnings(places: dict[str, list[str]], consequence: str) -> list[str]:
    """Return a warning for each unknown key. `places` lists where each key was seen."""
    return [
        f"{text.list_first(found, 1)}: the key {text.one_line(key, 40)!r} is not read, and {consequence}"
        for key, found in places.items()
    ]


_PRIORITIES = {
    **{f"{letter}{n}": n for n in range(5) for letter in ("", "p")},
    **{name: n for n, name in enumerate(("critical", "high", "medium", "low", "backlog"))},
}


def parse_priority(given: str) -> int | None:
    """Return the priority from 0 to 4 that a text such as `P1` or `high` means, or None."""
    if given.startswith("-"):
        return None
    return _PRIORITIES.get(fold_word(given).removesuffix(".0"))
