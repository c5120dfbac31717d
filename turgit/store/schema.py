"""Validation against `schemas/`.

jsonschema is the authority and words every error, but it is slow to import. So fastjsonschema gets the first
look, and only what it rejects goes on to jsonschema.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container
from functools import cache
from typing import Any

from turgit import resources, text
from turgit.errors import LimitExceededError, ValidationError

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@cache
def load(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(resources.read("schemas", name))
    return schema


@cache
def _inlined(name: str) -> Any:
    """The schema with its definitions in place, which leaves no reference that a library might fetch."""
    schema = load(name)

    def inline(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inline(schema["definitions"][part["$ref"].rsplit("/", 1)[1]])
        return {key: inline(value) for key, value in part.items()}

    return inline({key: value for key, value in schema.items() if key not in ("$id", "definitions")})


@cache
def _compiled(name: str, field: str) -> Callable[[Any], object]:
    import fastjsonschema

    part = _inlined(name)["properties"][field]
    compiled: Callable[[Any], object] = fastjsonschema.compile(
        part, use_default=False, detailed_exceptions=False
    )
    return compiled


def accepts(name: str, value: Any, valid: Container[str] = ()) -> bool:
    """The quick look, at all but the fields that are known to be `valid`.

    Each field is compiled when it is first seen, since compiling costs more than checking.
    """
    import fastjsonschema

    schema = _inlined(name)
    if not isinstance(value, dict) or any(field not in value for field in schema.get("required", ())):
        return False
    known = schema["properties"]
    try:
        for field, inner in value.items():
            part = known.get(field)
            if part is not None and field not in valid and (inner or not _plainly_fits(part, inner)):
                _compiled(name, field)(inner)
    except fastjsonschema.JsonSchemaException:
        return False
    return True


def _plainly_fits(part: dict[str, Any], value: Any) -> bool:
    """Most fields are null or an empty list, which needs no compiled check."""
    if "enum" in part or "minItems" in part:
        return False
    allowed = part.get("type", ())
    return (value is None and "null" in allowed) or (value == [] and allowed == "array")


def validate(name: str, value: Any, what: str, valid: Container[str] = ()) -> None:
    if not accepts(name, value, valid):
        validate_fully(name, value, what)


@cache
def _validator(name: str) -> Any:
    import jsonschema

    return jsonschema.Draft7Validator(_inlined(name))


def validate_fully(name: str, value: Any, what: str) -> None:
    from jsonschema.exceptions import best_match

    error = best_match(_validator(name).iter_errors(value))
    if error is None:
        return
    field = error.json_path.removeprefix("$").removeprefix(".")
    where = f"{what}: {field}" if field else what
    if error.validator in ("maxLength", "maxItems"):
        unit = "characters" if error.validator == "maxLength" else "entries"
        raise LimitExceededError(
            f"{where} has {len(error.instance)} {unit}; the limit is {error.validator_value}"
        )
    shown = text.one_line(repr(error.instance), 60)
    message = error.message.replace(repr(error.instance), shown)
    if error.validator == "pattern" and "description" in error.schema:
        about = error.schema["description"]  # a setting's is a sentence of its own
        message = f"{shown} doesn't fit. {about}" if about.endswith(".") else f"must be {about}, not {shown}"
    raise ValidationError(f"{where}: {message}")


def in_order(name: str, value: Any) -> Any:
    """Put known keys in the schema's order, so that a diff shows only what changed. Others keep theirs."""
    return _in_order(_inlined(name), value)


def _in_order(part: dict[str, Any], value: Any) -> Any:
    if type(value) is dict and "properties" in part:
        known = part["properties"]
        ordered = {key: value[key] for key in known if key in value}
        for key, inner in value.items():
            ordered[key] = (
                _in_order(known[key], inner)
                if inner and type(inner) in (dict, list) and key in known
                else inner
            )
        return ordered
    if type(value) is list and "properties" in part.get("items", ()):
        return [_in_order(part["items"], inner) for inner in value]
    return value


def as_spelled(name: str, value: Any) -> Any:
    """Spell keys, choices and numbers as the schema does, where a person or a model wrote them another way."""
    return _as_spelled(_inlined(name), value)


def _as_spelled(part: dict[str, Any], value: Any) -> Any:
    if isinstance(value, str) and "enum" in part:
        return next((choice for choice in part["enum"] if text.loosely(choice) == text.loosely(value)), value)
    if isinstance(value, str) and part.get("type") == "boolean":
        return BOOLEANS.get(value.strip().lower(), value)
    if (
        isinstance(value, str)
        and part.get("type") in ("integer", "number")
        and re.fullmatch(r" *[0-9]{1,9}(\.[0-9]+)? *", value)
    ):
        return float(value) if "." in value else int(value)
    if (
        isinstance(value, str) and part.get("type") == "array" and "default" in part
    ):  # a setting with one entry
        return [each.strip() for each in value.split(",") if each.strip()]
    if isinstance(value, list) and "items" in part:
        return [_as_spelled(part["items"], inner) for inner in value]
    if isinstance(value, dict) and "properties" in part:
        known = {text.loosely(key): key for key in part["properties"] if key not in value}
        renamed = {
            key if key in part["properties"] else known.get(text.loosely(key), key): inner
            for key, inner in value.items()
        }
        return {key: _as_spelled(part["properties"].get(key, {}), inner) for key, inner in renamed.items()}
    return value
