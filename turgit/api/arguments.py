"""Builds the JSON schemas of tool arguments, and checks and converts the values that callers send."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from turgit import text
from turgit.errors import ValidationError
from turgit.store import limits

Schema = dict[str, Any]

_TUR_NAMES = {
    "read_messages": ("unread_only", "all"),
    "sleep": ("log_content", "transcript"),
    "recall": ("top_k", "limit"),
}
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}
# Strict clients reject a schema without a type, and an object without properties, so "any JSON" can't be said.
# This comes as near as they allow, and whatever else is sent is accepted too.
_ANY_OBJECT = {"type": "object", "properties": {"title": {"type": "string"}}, "additionalProperties": True}
_ANY_ENTRY = [{"type": "string"}, {"type": "number"}, _ANY_OBJECT]
ANY = {"anyOf": [*_ANY_ENTRY, {"type": "boolean"}, {"type": "array", "items": {"anyOf": _ANY_ENTRY}}]}


def schema_of(hint: Any) -> Schema:
    """Return the JSON schema for a type hint. It is kept small, because a model pays for every character."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return {**schema_of(args[0]), "description": args[1]}
    if origin in (Union, UnionType):
        parts = [schema_of(arg) for arg in args if arg is not NoneType]
        return parts[0] if len(parts) == 1 else {"anyOf": parts}
    if origin is Literal:
        return {"type": "string", "enum": list(args)}
    if origin in (list, Sequence):
        return {"type": "array", "items": schema_of(args[0])}
    if is_typeddict(hint):
        return {
            "type": "object",
            "properties": {name: schema_of(each) for name, each in get_type_hints(hint).items()},
        }
    return ANY if hint is Any else {"type": _TYPES[hint]}


def is_left_out(schema: Schema, value: object, is_required: bool) -> bool:
    """Return whether an argument counts as not given. Models send null or "" for those that they don't need."""
    if schema is ANY or not isinstance(value, str | None):
        return False
    if value is None or is_required:
        return value is None
    return not value.strip() or (value == "null" and not _matches(schema, value))


def read(name: str, schema: Schema, value: object) -> object:
    """Return an argument converted to its schema's type. Raise an error if it is too large or doesn't match."""
    limits.check(value, name, 64 * limits.MIB)
    if schema is not ANY:
        value = _convert(schema, value)
        limits.check(value, name, 64 * limits.MIB)  # JSON that came as text has only now been parsed
    # A command line can't contain NUL, so operations pass their arguments to git and the OS without this check.
    entries = value if isinstance(value, list) else [value]
    if any(isinstance(each, str) and "\0" in each for each in entries):
        raise ValidationError(f"{name} holds a NUL character", "leave it out")
    if schema is ANY:
        return value
    if not _matches(schema, value):
        wanted = text.compact({key: part for key, part in schema.items() if key != "description"})
        raise ValidationError(f"{name}: {text.one_line(text.compact(value), 60)} doesn't fit {wanted}")
    if isinstance(value, int | float) and not 0 <= value < 2**31:  # no tool has a use for others
        raise ValidationError(f"{name} is out of range", "give a number from 0 to 2147483647")
    return value


def _convert(schema: Schema, value: object) -> object:
    """Convert a value of the wrong type if its meaning is clear, and otherwise return it unchanged."""
    by_type = {part["type"]: part for part in schema.get("anyOf", [schema])}
    if isinstance(value, str):
        value = _from_text(value, by_type)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # A single entry stands for a list of one, unless it is text that looks like a malformed list.
    is_broken_list = isinstance(value, str) and re.match(r"""\s*\[\s*["'{]""", value)
    if by_type.keys() == {"array"} and type(value) in (str, int, dict) and not is_broken_list:
        value = [value]
    if isinstance(value, list) and "array" in by_type:
        entry = by_type["array"]["items"]
        return [_convert(entry, each) for each in value if not is_left_out(entry, each, False)]
    if isinstance(value, dict) and "object" in by_type:
        return {key: each for key, each in value.items() if each != ""}
    # A fraction is not taken for text: the id 1.10 would arrive as 1.1, which is another task.
    return str(value) if type(value) is int and by_type.keys() == {"string"} else value


def _from_text(value: str, by_type: dict[str, Schema]) -> object:
    """Parse text as JSON if the schema wants another type. Some clients send every argument as text."""
    if by_type.keys() == {"string"}:
        return value
    try:
        parsed: object = text.parse_json(value.lower() if "boolean" in by_type else value, "the argument")
    except ValidationError:
        return value
    if isinstance(parsed, list) and "array" in by_type:
        return parsed
    if isinstance(parsed, dict) and "object" in by_type:
        return parsed
    if isinstance(parsed, int | float) and not by_type.keys() & {"string", "array"}:
        return parsed
    return value


def _matches(schema: Schema, value: object) -> bool:
    """Return whether a value has the schema's type. An object's fields are left for the operation to check."""
    if "anyOf" in schema:
        return any(_matches(part, value) for part in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    if schema["type"] == "array":
        return isinstance(value, list) and all(_matches(schema["items"], each) for each in value)
    found = _TYPES.get(type(value))
    return found == schema["type"] or (found, schema["type"]) == ("integer", "number")


def translate_tur_names(tool: str, given: Mapping[str, object]) -> dict[str, object]:
    """Return the arguments with Tur's names replaced by turgit's, so that instructions written for Tur work."""
    translated = dict(given)
    if tool not in _TUR_NAMES:
        return translated
    old_name, new_name = _TUR_NAMES[tool]
    value = translated.pop(old_name, None)
    if value is not None:
        if old_name == "unread_only":  # the opposite of `all`
            value = not read(old_name, {"type": "boolean"}, value)
        translated.setdefault(new_name, value)
    return translated


def as_json(value: object, depth: int = 0) -> Any:
    """Convert a Python value to JSON types: tuples and sets become lists, and paths become text."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if depth > limits.NESTING + 1 or isinstance(value, str | int | float | None):
        return value  # `read` refuses a value that is nested too deeply
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: as_json(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes | bytearray):
        return [as_json(inner, depth + 1) for inner in value]
    raise ValidationError(f"{text.one_line(repr(value), 60)} is no value that JSON can hold")
