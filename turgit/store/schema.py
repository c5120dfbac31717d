"""Validates values against the JSON schemas in `schemas/`.

fastjsonschema checks each value first. Only what it rejects goes on to jsonschema, which has the final say and the
better messages, but is slow to import.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container
from functools import cache, lru_cache
from typing import Any, NamedTuple

from turgit import resources, text
from turgit.errors import LimitExceededError, ValidationError

_validators: dict[str, Any] = {}

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@cache
def load(name: str) -> dict[str, Any]:
    """Return a schema by its file name."""
    schema: dict[str, Any] = json.loads(resources.read("schemas", name))
    return schema


@cache
def _inlined(name: str) -> Any:
    """Return a schema with its definitions inlined, which leaves no reference that a library might fetch."""
    schema = load(name)

    def inline(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inline(schema["definitions"][part["$ref"].rsplit("/", 1)[1]])
        return {key: inline(value) for key, value in part.items()}

    return inline({key: value for key, value in schema.items() if key not in ("$id", "definitions")})


def validator_library() -> Any:
    """Import and return fastjsonschema. It is slow to import, and reads have no use for it."""
    import fastjsonschema

    return fastjsonschema


@cache
def _compiled(name: str, field: str) -> Callable[[object], object]:
    """Return a function that raises ValueError unless a value is valid for one field of a schema."""
    rule = _inlined(name)["properties"][field]
    check: Callable[[object], object] = validator_library().compile(
        rule, use_default=False, detailed_exceptions=False
    )
    return check


def accepts(name: str, value: object, valid: Container[str] = ()) -> bool:
    """Return whether a value passes the quick check. The fields in `valid` are skipped.

    Each field's check is compiled on first use, since compiling costs more than checking.
    """
    schema = _inlined(name)
    if not isinstance(value, dict) or not all(map(value.__contains__, schema.get("required", ()))):
        return False
    known = schema["properties"]
    for field, inner in value.items():
        if field not in known or field in valid or (not inner and _plainly_fits(known[field], inner)):
            continue
        check = _compiled(name, field)
        try:
            check(inner)
        except ValueError:  # fastjsonschema's errors are of this type
            return False
    return True


def _plainly_fits(part: dict[str, Any], value: Any) -> bool:
    """Return whether a value is a null or an empty list that its rule allows, which needs no compiled check."""
    if "enum" in part or "minItems" in part:
        return False
    allowed = part.get("type", ())
    return (value is None and "null" in allowed) or (value == [] and allowed == "array")


def validate(name: str, value: object, what: str, valid: Container[str] = ()) -> None:
    """Raise if a value doesn't fit a schema. The error calls it `what`, and the fields in `valid` may be skipped."""
    if not accepts(name, value, valid):
        validate_fully(name, value, what)


def validate_fully(name: str, value: Any, what: str) -> None:
    """Check a value with jsonschema, and raise an error that names the field at fault."""
    import jsonschema

    if name not in _validators:
        _validators[name] = jsonschema.Draft7Validator(_inlined(name))
    error: Any = jsonschema.exceptions.best_match(_validators[name].iter_errors(value))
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


class _KeyOrder(NamedTuple):
    """The order of an object's known keys, or of those of the objects in a list."""

    keys: tuple[str, ...]
    is_list: bool
    inner: dict[str, _KeyOrder]
    """For the keys whose values have an order of their own."""


def in_order(name: str, value: Any) -> Any:
    """Put known keys in the schema's order, so that a diff shows only what changed. Others keep theirs."""
    return _in_order(_key_order_of(name), value)


@cache
def _key_order_of(name: str) -> _KeyOrder:
    return _key_order(_inlined(name), is_list=False)


def _key_order(part: dict[str, Any], is_list: bool) -> _KeyOrder:
    """Return the order of keys that the rule for an object gives."""
    inner = {}
    for key, rule in part["properties"].items():
        if "properties" in rule:
            inner[key] = _key_order(rule, is_list=False)
        elif "properties" in rule.get("items", ()):
            inner[key] = _key_order(rule["items"], is_list=True)
    return _KeyOrder(tuple(part["properties"]), is_list, inner)


@lru_cache(maxsize=256)
def _blank_object(known: tuple[str, ...], present: tuple[str, ...]) -> dict[str, None]:
    """Return an object with those of the known keys that are present, in their order."""
    return {key: None for key in known if key in present}


def _in_order(order: _KeyOrder, value: Any) -> Any:
    if type(value) is not dict:
        return value
    ordered = {**_blank_object(order.keys, tuple(value)), **value}
    for key, inner_order in order.inner.items():
        inner = value.get(key)
        if inner and not inner_order.is_list:
            ordered[key] = _in_order(inner_order, inner)
        elif inner and type(inner) is list:
            ordered[key] = [_in_order(inner_order, each) for each in inner]
    return ordered


def normalize_spelling(name: str, value: Any) -> Any:
    """Return a value with loosely written keys, choices, booleans and numbers converted to the schema's spelling."""
    return _as_spelled(_inlined(name), value)


def _convert_text(rule: dict[str, Any], value: str) -> object:
    """Return a text as the choice, boolean, number or list that its rule expects, or else unchanged."""
    if "enum" in rule and value not in rule["enum"]:
        return next(
            (choice for choice in rule["enum"] if text.normalize_key(choice) == text.normalize_key(value)),
            value,
        )
    if rule.get("type") == "boolean":
        return BOOLEANS.get(value.strip().lower(), value)
    if rule.get("type") in ("integer", "number") and re.fullmatch(r" *[0-9]{1,9}(\.[0-9]+)? *", value):
        return float(value) if "." in value else int(value)
    if rule.get("type") == "array" and "default" in rule:  # only settings have defaults
        return [each.strip() for each in value.split(",") if each.strip()]
    return value


def _as_spelled(part: dict[str, Any], value: Any) -> Any:
    if isinstance(value, str):
        is_free_text = part.get("type") == "string" and "enum" not in part
        return value if is_free_text else _convert_text(part, value)
    if isinstance(value, list) and "items" in part:
        return [_as_spelled(part["items"], inner) for inner in value]
    if isinstance(value, dict) and "properties" in part:
        rules = part["properties"]
        if not value.keys() <= rules.keys():
            known = {text.normalize_key(key): key for key in rules if key not in value}
            value = {
                key if key in rules else known.get(text.normalize_key(key), key): inner
                for key, inner in value.items()
            }
        return {key: _as_spelled(rules.get(key, {}), inner) for key, inner in value.items()}
    return value
