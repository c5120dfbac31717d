"""Reads turgit's own format, JSON Lines, as `tur export` prints it or a person writes it."""

from __future__ import annotations

import base64
import binascii
import hashlib
import re
from collections import Counter

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, json_objects, sanitize, task_aliases
from turgit.exchange.batch import NATIVE, Batch, Record
from turgit.exchange.entries import fold_word
from turgit.exchange.export import FILE_SCHEMA
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES
from turgit.model.kind import AnyKind, Doc
from turgit.model.task import TASK
from turgit.store import attachments, codec, limits, schema

_KIND_BY_SCHEMA = {kind.schema_url: kind for kind in KINDS.values()}
# A line with `id` and no `task_id` is ours if it has one of the first keys, and none of the second.
_TURGIT_KEYS = {
    "items",
    "workitems",
    "targets",
    "targetfiles",
    "files",
    "baseline",
    "objective",
    "dependson",
    "after",
}
_OTHER_TOOL_KEYS = {"issuetype", "acceptancecriteria", "schema", "number", "tasks"}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def recognises(keys: set[str], first: dict[str, object]) -> bool:
    """Return whether JSON with these folded keys and this first object is in turgit's format."""
    if "taskid" in map(fold_word, first) or "tur.dev" in str(first.get("$schema")).lower():
        return True
    return not keys.isdisjoint(_TURGIT_KEYS) and keys.isdisjoint(_OTHER_TOOL_KEYS)


def read(source: str, name: str, batch: Batch | None = None) -> Batch:
    """Parse JSON Lines into the batch, or into a new one, and return it. `name` is the file's name, for messages."""
    batch = batch or Batch(NATIVE)
    unknown: dict[str, list[str]] = {}
    titles: Counter[str] = Counter()
    for value, where in json_objects.parse(source, name):
        batch.progress(1)
        url = next((value[key] for key in ("$schema", "$Schema", "$SCHEMA") if key in value), TASK.schema_url)
        known = url.strip().lower() if isinstance(url, str) else None
        if known == FILE_SCHEMA:
            batch.files.update(_decode_file(schema.normalize_spelling("file.v1.json", value), where))
        elif known in _KIND_BY_SCHEMA:
            kind = _KIND_BY_SCHEMA[known]
            # An export must come back as it was, with the fields of any later version.
            if kind is TASK and not {"$schema", "version", "task_id"} <= value.keys():
                value = _hand_written_task(value, where, unknown, titles)
            batch.records.append(Record(kind, _normalize(kind, value, url), where))
        else:
            shown = text.one_line(url if isinstance(url, str) else type(url).__name__, 80)
            raise ValidationError(f"{where}: unknown $schema {shown}", "correct it, or upgrade turgit")
    batch.warnings += task_aliases.unknown_key_warnings(unknown, "is only stored")
    return batch


def _hand_written_task(given: Doc, where: str, unknown: dict[str, list[str]], titles: Counter[str]) -> Doc:
    """Return a task with the schema's field names and an id. Adds to the `unknown` keys and the count of `titles`."""
    task, rest = task_aliases.normalize_task(given)
    task |= rest
    for key in rest:
        unknown.setdefault(key, []).append(where)
    title = task.get("title")
    if task.get("task_id", "") == "" and isinstance(title, str):
        titles[title] += 1  # the same line gets the same id at every import
        task["task_id"] = f"t-{sanitize.digest(title, titles[title])[:8]}"
    return task


def _normalize(kind: AnyKind, given: Doc, url: str) -> Doc:
    """Return the document with its keys, enum values and times spelled as its schema has them."""
    rules = schema.load(kind.schema_file)
    doc: Doc = (
        given if _matches_spelling(rules, given) else schema.normalize_spelling(kind.schema_file, given)
    )
    if url != kind.schema_url:
        doc["$schema"] = kind.schema_url
    _normalize_times(rules, doc)
    return doc


def _matches_spelling(rules: Doc, doc: Doc) -> bool:
    """Return whether all keys and enum values are spelled as in the schema. This is the fast path for exports."""
    known = rules["properties"]
    for name, value in doc.items():
        rule = known.get(name)
        if rule is None or ("enum" in rule and value not in rule["enum"]):
            return False
        inner = rule.get("items", rule)
        if type(value) in (dict, list) and "properties" in inner:
            parts = value if type(value) is list else [value]
            if not all(_matches_spelling(inner, part) for part in parts if type(part) is dict):
                return False
    return True


def _normalize_times(rules: Doc, doc: Doc) -> None:
    """Convert the document's time fields to timestamps, in place."""
    for name, value in doc.items():
        rule = rules.get("properties", {}).get(name, {})
        if rule.get("$ref") == "#/definitions/time" and not (
            isinstance(value, str) and _TIME.fullmatch(value)
        ):
            # A value that can't be parsed stays, so that validation reports it.
            doc[name] = (dates.stamp(value) or "").replace(".000Z", "Z") or value
        elif isinstance(value, dict) and "properties" in rule:
            _normalize_times(rule, value)


def _decode_file(line: Doc, where: str) -> dict[str, bytes]:
    """Validate a line that holds a settings file or an attachment, and return its path and content."""
    schema.validate("file.v1.json", line, where)
    path = line["path"]
    if path in ROOT_FILES and path != FORMAT_FILE:
        limits.check(line.get("text"), where, limits.DOCUMENT)
        return {path: codec.decode_file(path, line.get("text", "").encode(), f"{where}: {path}")[0].encode()}
    try:
        data = base64.b64decode(line.get("base64", ""), validate=True)
    except (binascii.Error, ValueError):
        raise ValidationError(f"{where}: not valid base64") from None
    if path != attachments.path(hashlib.sha256(data).hexdigest()):
        raise ValidationError(
            f"{where}: {text.one_line(path, 90)} is no file of the state, or its content changed"
        )
    return {path: data}
