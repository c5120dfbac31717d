"""A tool's arguments: their schemas, and reading them as models and clients really send them."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from turgit import text
from turgit.errors import ValidationError
from turgit.model.kind import Doc
from turgit.store import limits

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


def schema_of(hint: Any) -> Doc:
    """A model pays for every character of a schema, so ours are built lean."""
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


def is_left_out(schema: Doc, value: Any, is_required: bool) -> bool:
    """Models fill the arguments that they don't need with null or an empty string."""
    if schema is ANY or not isinstance(value, str | None):
        return False
    if value is None or is_required:
        return value is None
    return not value.strip() or (value == "null" and not _fits(schema, value))


def read(name: str, schema: Doc, value: Any) -> Any:
    """The value, as the schema wants it."""
    limits.check(value, name, 64 * limits.MIB)
    if schema is not ANY:
        value = _converted(schema, value)
        limits.check(value, name, 64 * limits.MIB)  # JSON that came as text has only now been parsed
    # No command line can hold one, so the operations hand their arguments to git and the OS unchecked.
    if any(
        isinstance(each, str) and "\0" in each for each in (value if isinstance(value, list) else [value])
    ):
        raise ValidationError(f"{name} holds a NUL character", "leave it out")
    if schema is ANY:
        return value
    if not _fits(schema, value):
        wanted = text.compact({key: part for key, part in schema.items() if key != "description"})
        raise ValidationError(f"{name}: {text.one_line(text.compact(value), 60)} doesn't fit {wanted}")
    if isinstance(value, int | float) and not 0 <= value < 2**31:  # no tool has a use for others
        raise ValidationError(f"{name} is out of range", "give a number from 0 to 2147483647")
    return value


def _converted(schema: Doc, value: Any) -> Any:
    """What a value of the wrong type can only have meant. One that is unclear is left for the caller to refuse."""
    by_type = {part["type"]: part for part in schema.get("anyOf", [schema])}
    if isinstance(value, str):
        value = _from_text(value, by_type)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if "array" in by_type and not by_type.keys() - {"array"} and type(value) in (str, int, dict):
        # One entry stands for a list of one. But text that opens as a list does is a broken list.
        value = value if isinstance(value, str) and re.match(r"""\s*\[\s*["'{]""", value) else [value]
    if isinstance(value, list) and "array" in by_type:
        entry = by_type["array"]["items"]
        return [_converted(entry, each) for each in value if not is_left_out(entry, each, False)]
    if isinstance(value, dict) and "object" in by_type:
        return {key: each for key, each in value.items() if each != ""}
    # A fraction is not taken for text: the id 1.10 would arrive as 1.1, which is another task.
    return str(value) if type(value) is int and by_type.keys() == {"string"} else value


def _from_text(value: str, by_type: dict[str, Doc]) -> Any:
    """Some clients send every argument as text, and some only what is nested."""
    if by_type.keys() != {"string"}:
        with contextlib.suppress(ValidationError):
            parsed = text.parse_json(value.lower() if "boolean" in by_type else value, "the argument")
            if isinstance(parsed, list | dict):
                return parsed if ("array" if isinstance(parsed, list) else "object") in by_type else value
            if isinstance(parsed, int | float) and not by_type.keys() & {"string", "array"}:
                return parsed
    return value


def _fits(schema: Doc, value: Any) -> bool:
    """The inside of an object is for the operation to check, which words its errors better."""
    if "anyOf" in schema:
        return any(_fits(part, value) for part in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    if schema["type"] == "array":
        return isinstance(value, list) and all(_fits(schema["items"], each) for each in value)
    found = _TYPES.get(type(value))
    return found == schema["type"] or (found, schema["type"]) == ("integer", "number")


def in_our_names(tool: str, given: Doc) -> Doc:
    """Instructions that were written for Tur use its names for some arguments."""
    ours = dict(given)
    if (theirs := _TUR_NAMES.get(tool)) and (value := ours.pop(theirs[0], None)) is not None:
        is_opposite = theirs[0] == "unread_only"
        ours.setdefault(theirs[1], not read(theirs[0], {"type": "boolean"}, value) if is_opposite else value)
    return ours


def as_json(value: Any, depth: int = 0) -> Any:
    """A Python caller may give a tuple or a set for a list, and a path for text."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if depth > limits.NESTING + 1 or isinstance(value, str | int | float | None):
        return value  # what is too deep is refused when it is read
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: as_json(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes | bytearray):
        return [as_json(inner, depth + 1) for inner in value]
    raise ValidationError(f"{text.one_line(repr(value), 60)} is no value that JSON can hold")
