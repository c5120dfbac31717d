"""Converts between the bytes in the state's tree and validated documents."""

from __future__ import annotations

import json
from collections.abc import Container
from functools import lru_cache
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from turgit import model, text
from turgit.errors import StoreError, TurError, ValidationError
from turgit.model import FORMAT, FORMAT_FILE, ROOT_FILES
from turgit.model.kind import AnyKind, D, Doc, Json, Kind
from turgit.store import limits, schema, yaml_files

_CONSTANTS = {None: "null", True: "true", False: "false"}


class Encoded(NamedTuple):
    """A document as JSON in UTF-8, in both layouts that a write needs."""

    indented: bytes
    """For the state's tree."""
    compact: bytes
    """For the index."""


def encode(doc: Json) -> bytes:
    """Return a document's stored bytes: indented JSON in UTF-8."""
    return encode_both(doc).indented


def encode_both(doc: Json) -> Encoded:
    """Serialize a document once, and return it in both layouts."""
    # JSON escapes the tabs and newlines inside strings, so all that are left belong to the layout.
    data = (_with_tabs(doc, "\n") + "\n").encode()
    return Encoded(data.replace(b"\t", b" "), data.translate(None, b"\t\n"))


def _with_tabs(value: Any, indent: str) -> str:
    """Return what `json.dumps(indent=2, ensure_ascii=False)` would, with a tab for each space of the layout.

    Before Python 3.14, `json.dumps` takes several times as long to indent.
    """
    if type(value) is list:
        if not value:
            return "[]"
        inner = indent + "\t\t"
        entries = [
            encode_basestring(each) if type(each) is str else _with_tabs(each, inner) for each in value
        ]
        return f"[{inner}{(',' + inner).join(entries)}{indent}]"
    template = type(value) is dict and _object_template(tuple(value), indent)
    if not template:
        dumped = json.dumps(value, ensure_ascii=False, indent="\t\t", separators=(",", ":\t"))
        return dumped.replace("\n", indent)
    inner = indent + "\t\t"
    values: list[object] = []
    for each in value.values():
        kind = type(each)
        if kind is str:
            values.append(encode_basestring(each))
        elif kind is int:
            values.append(each)
        elif kind is bool or each is None:
            values.append(_CONSTANTS[each])
        elif kind is list and not each:
            values.append("[]")
        else:
            values.append(_with_tabs(each, inner))
    return template % tuple(values)


@lru_cache(maxsize=512)
def _object_template(keys: tuple[object, ...], indent: str) -> str | None:
    """Return the JSON of an object with these keys, with `%s` for each value. None if a key is no string."""
    entries = []
    for key in keys:
        if not isinstance(key, str):
            return None
        entries.append(f"{indent}\t\t{encode_basestring(key).replace('%', '%%')}:\t%s")
    return f"{{{','.join(entries)}{indent}}}" if entries else "{}"


def checked(kind: Kind[D, ...], doc: object, what: str | None = None, stored: Json | None = None) -> D:
    """Validate a document, and return it whole: with its defaults, and its keys in order.

    A field that is as it was in the `stored` document has been validated before.
    """
    if not isinstance(doc, dict):
        raise ValidationError(f"{what or kind.name} must be a JSON object")
    _check_values(kind, doc, what or _name_of(kind, doc))
    # To Python `True == 1`, but the two are not written alike.
    unchanged = {
        field for field, old in (stored or {}).items() if field in doc and repr(doc[field]) == repr(old)
    }
    return completed(kind, doc, what, unchanged)


def completed(kind: Kind[D, ...], doc: Json, what: str | None = None, valid: Container[str] = ()) -> D:
    """Do what `checked` does, but leave the limits to `encode_within_limits`. The fields in `valid` fit the schema."""
    if not schema.accepts(kind.schema_file, doc, valid):
        schema.validate_fully(kind.schema_file, doc, what or _name_of(kind, doc))
    whole: D = schema.in_order(kind.schema_file, {"version": 1, **kind.fill(doc), "$schema": kind.schema_url})
    problem = kind.check(whole)
    if problem:
        raise ValidationError(f"{what or _name_of(kind, doc)}: {problem}")
    return whole


def encode_within_limits(kind: AnyKind, doc: Json) -> Encoded:
    """Encode a document, and raise if it or one of its values is over a limit or can't be JSON.

    The bytes of most documents show that no value can be, which saves looking at each.
    """
    try:
        encoded = encode_both(doc)
    except UnicodeEncodeError:
        _check_values(kind, doc, _name_of(kind, doc))
        raise
    may_be_too_deep = b"  " * limits.NESTING in encoded.indented
    may_be_not_finite = b"NaN" in encoded.compact or b"Infinity" in encoded.compact
    if len(encoded.indented) > limits.TEXT or may_be_too_deep or may_be_not_finite:
        _check_values(kind, doc, _name_of(kind, doc))
        require_within_limit(kind, doc, encoded.indented)
    return encoded


def _name_of(kind: AnyKind, doc: Json) -> str:
    """Return what an error calls a document, which may be invalid."""
    return f"{kind.name} {text.one_line(str(doc.get(kind.id_field, '')), 40)}".strip()


def _check_values(kind: AnyKind, doc: Json, what: str) -> None:
    """Raise if a value in a document is too big, too deeply nested, or can't be written as JSON in UTF-8."""
    try:
        limits.check(doc, what, depth=-1)
    except TurError:  # look again, to name the field and to allow the long ones their room
        for field, value in doc.items():
            limits.check(field, what)
            limits.check(value, f"{what}: {field}", limits.DOCUMENT if field in kind.long else limits.TEXT)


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
