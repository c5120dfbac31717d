"""Our own format, JSON Lines: reading it, and `tur export`."""

from __future__ import annotations

import base64
import binascii
import hashlib
import re
from collections import Counter

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, fitting, sources, spelling
from turgit.exchange.batch import NATIVE, Batch, Record, loosely
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES
from turgit.model.kind import SCHEMA_BASE, AnyKind, Doc
from turgit.model.task import TASK
from turgit.store import attachments, codec, limits, schema
from turgit.store.operation import query
from turgit.store.view import View

_BY_SCHEMA = {kind.schema_url: kind for kind in KINDS.values()}
# A line with `id` and no `task_id` is ours if it has one of the first keys, and none of the second.
_ONLY_OURS = {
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
_NEVER_OURS = {"issuetype", "acceptancecriteria", "schema", "number", "tasks"}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def recognises(keys: set[str], first: Doc) -> bool:
    if "taskid" in map(loosely, first) or "tur.dev" in str(first.get("$schema")).lower():
        return True
    return not keys.isdisjoint(_ONLY_OURS) and keys.isdisjoint(_NEVER_OURS)


def read(source: str, name: str, batch: Batch | None = None) -> Batch:
    batch = batch or Batch(NATIVE)
    unknown: dict[str, list[str]] = {}
    titles: Counter[str] = Counter()
    for value, where in sources.objects(source, name):
        batch.progress(1)
        url = next((value[key] for key in ("$schema", "$Schema", "$SCHEMA") if key in value), TASK.schema_url)
        known = url.strip().lower() if isinstance(url, str) else None
        if known == FILE_SCHEMA:
            batch.files.update(_file(schema.as_spelled("file.v1.json", value), where))
        elif known in _BY_SCHEMA:
            kind = _BY_SCHEMA[known]
            # An export must come back as it was, with the fields of any later version.
            if kind is TASK and not {"$schema", "version", "task_id"} <= value.keys():
                value, rest = spelling.task(value)
                value |= rest
                for key in rest:
                    unknown.setdefault(key, []).append(where)
                if value.get("task_id", "") == "" and isinstance(title := value.get("title"), str):
                    titles[title] += 1  # the same line gets the same id at every import
                    value["task_id"] = f"t-{fitting.digest(title, titles[title])[:8]}"
            batch.records.append(Record(kind, _respelled(kind, value, url), where))
        else:
            shown = text.one_line(url if isinstance(url, str) else type(url).__name__, 80)
            raise ValidationError(f"{where}: unknown $schema {shown}", "correct it, or upgrade turgit")
    batch.warnings += spelling.unknown_keys(unknown, "is only stored")
    return batch


def _respelled(kind: AnyKind, given: Doc, url: str) -> Doc:
    """Keys, choices and times as we spell them, where a person or another program wrote the line."""
    rules = schema.load(kind.schema_file)
    doc: Doc = given if _is_spelled(rules, given) else schema.as_spelled(kind.schema_file, given)
    if url != kind.schema_url:
        doc["$schema"] = kind.schema_url
    _respell_times(rules, doc)
    return doc


def _is_spelled(rules: Doc, doc: Doc) -> bool:
    """A quick look, which spares an export's lines the search for other spellings."""
    known = rules["properties"]
    for name, value in doc.items():
        rule = known.get(name)
        if rule is None or ("enum" in rule and value not in rule["enum"]):
            return False
        if type(value) in (dict, list) and "properties" in (inner := rule.get("items", rule)):
            parts = value if type(value) is list else [value]
            if not all(_is_spelled(inner, part) for part in parts if type(part) is dict):
                return False
    return True


def _respell_times(rules: Doc, doc: Doc) -> None:
    for name, value in doc.items():
        rule = rules.get("properties", {}).get(name, {})
        if rule.get("$ref") == "#/definitions/time" and not (
            isinstance(value, str) and _TIME.fullmatch(value)
        ):
            # What is no clear time stays, for validation to name.
            doc[name] = (dates.stamp(value) or "").replace(".000Z", "Z") or value
        elif isinstance(value, dict) and "properties" in rule:
            _respell_times(rule, value)


def _file(line: Doc, where: str) -> dict[str, bytes]:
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


# `tur export`.


FILE_SCHEMA = SCHEMA_BASE + "file.v1.json"


@query
def export(view: View, *, at: str | None = None) -> list[Doc]:
    """Every document, and then the files that are no documents."""
    docs = [doc for kind in KINDS.values() for doc in view.scan(kind)]
    for path in ROOT_FILES:
        source, content = view.file(path)
        if content and path != FORMAT_FILE:
            docs.append({"$schema": FILE_SCHEMA, "path": path, "text": source})
    if view.commit:
        objects = view.objects()
        for path, blob in objects.files(view.commit, attachments.FOLDER):
            docs.append(
                {
                    "$schema": FILE_SCHEMA,
                    "path": path,
                    "base64": base64.b64encode(objects.blob(blob)).decode(),
                }
            )
    for reason in view.damage().values():
        view.warn(f"not exported, since it is damaged: {reason}")
    return docs
