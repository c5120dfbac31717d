"""Converts between the bytes in the state's tree and validated documents."""

from __future__ import annotations

import json
from json.encoder import encode_basestring
from typing import Any

from turgit import model, text
from turgit.errors import StoreError, TurError, ValidationError
from turgit.model import FORMAT, FORMAT_FILE, ROOT_FILES
from turgit.model.kind import AnyKind, D, Doc, Json, Kind
from turgit.store import limits, schema, yaml_files

_NEWLINE = "\n"
_CONSTANTS = {None: "null", True: "true", False: "false"}


def encode(doc: Json) -> bytes:
    """Return a document's stored bytes: indented JSON in UTF-8."""
    return f"{_indented(doc, _NEWLINE)}{_NEWLINE}".encode()


def _indented(value: Any, indent: str) -> str:
    """Return what `json.dumps(indent=2, ensure_ascii=False)` would. Before Python 3.14, that takes thrice as long."""
    kind = type(value)
    if kind is str:
        return encode_basestring(value)
    if kind is int:
        return str(value)
    if kind is bool or value is None:
        return _CONSTANTS[value]
    inner = indent + "  "
    if kind is list:
        entries = [_indented(each, inner) for each in value]
        return f"[{inner}{(',' + inner).join(entries)}{indent}]" if entries else "[]"
    if kind is dict and value and set(map(type, value)) == {str}:
        entries = [f"{encode_basestring(key)}: {_indented(each, inner)}" for key, each in value.items()]
        return f"{{{inner}{(',' + inner).join(entries)}{indent}}}"
    return json.dumps(value, ensure_ascii=False, indent=2).replace(_NEWLINE, indent)


def checked(kind: Kind[D, ...], doc: object, what: str | None = None, stored: Json | None = None) -> D:
    """Validate a document, and return it whole: with its defaults, and its keys in order.

    A field that is as it was in the `stored` document has been validated before.
    """
    if not isinstance(doc, dict):
        raise ValidationError(f"{what or kind.name} must be a JSON object")
    what = what or f"{kind.name} {text.one_line(str(doc.get(kind.id_field, '')), 40)}".strip()
    try:
        limits.check(doc, what, depth=-1)
    except TurError:  # look again, to name the field and to allow the long ones their room
        for field, value in doc.items():
            limits.check(field, what)
            limits.check(value, f"{what}: {field}", limits.DOCUMENT if field in kind.long else limits.TEXT)
    # To Python `True == 1`, but the two are not written alike.
    unchanged = {
        field for field, old in (stored or {}).items() if field in doc and repr(doc[field]) == repr(old)
    }
    schema.validate(kind.schema_file, doc, what, unchanged)
    whole: D = schema.in_order(kind.schema_file, {"version": 1, **kind.fill(doc), "$schema": kind.schema_url})
    problem = kind.check(whole)
    if problem:
        raise ValidationError(f"{what}: {problem}")
    return whole


def require_within_limit(kind: AnyKind, doc: Json, data: bytes) -> None:
    """Raise if an encoded document is over its size limit."""
    # A long text may fill the limit by itself, before JSON has escaped it.
    room = 3 * limits.DOCUMENT if kind.long else limits.DOCUMENT
    limits.require_size(f"{kind.name} {kind.id_of(doc)}", len(data), room)


def decode(kind: Kind[D, ...], doc_id: str, path: str, data: bytes) -> D:
    """Parse and validate a stored document, and check that it lies at the path for its id."""
    limits.require_size(path, len(data), 4 * limits.DOCUMENT)
    doc = checked(kind, text.parse_json(text.decode(data, path), path), path)
    if kind.id_of(doc) != doc_id or kind.path(doc_id) != path:
        raise ValidationError(
            f"{path} holds {kind.id_of(doc)}, which belongs at {kind.path(kind.id_of(doc))}"
        )
    return doc


def decode_file(path: str, data: bytes, name: str | None = None) -> tuple[str, Doc]:
    """Validate a file at the tree's root, and return its text and parsed content. Errors call it `name`."""
    name = name or path
    limits.require_size(name, len(data), limits.DOCUMENT)
    source = text.decode(data, name)
    if path.endswith(".json"):
        content = text.parse_json(source, name)
    else:
        content = schema.normalize_spelling(ROOT_FILES[path], yaml_files.parse(source, name) or {})
    limits.check(content, name)
    schema.validate(ROOT_FILES[path], content, name)
    return source, content


def decode_path(path: str, data: bytes) -> Doc:
    """Parse and validate the bytes at a path, whether they are a document or a file at the root."""
    found = model.locate(path)
    return decode(*found, path, data) if found else decode_file(path, data)[1]


def require_format(content: Doc | None, whose: str) -> None:
    """Raise unless `content` is a `format.json` that this version can read. Errors name `whose` state it is."""
    if content is None:
        raise StoreError(f"{whose} is not turgit state: it has no valid {FORMAT_FILE}")
    if content["format"] > FORMAT:
        raise StoreError(
            f"{whose} has format {content['format']}, and this turgit reads up to format {FORMAT}",
            "upgrade turgit",
        )
