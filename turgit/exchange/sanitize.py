"""Makes imported ids and texts valid: masks secrets, cuts what exceeds a limit, and warns of each change."""

from __future__ import annotations

import hashlib
import json
import re
from typing import cast

from turgit import text
from turgit.exchange.batch import Batch, Record
from turgit.model.kind import D, Doc
from turgit.model.memory import MEMORY, PROJECT_SCOPE, Memory, with_id_and_hash
from turgit.model.task import Task
from turgit.privacy import secrets
from turgit.store import codec, limits

MAX_TITLE = 500
_MAX_ITEMS = 1000
_MAX_TASK_BYTES = limits.DOCUMENT * 3 // 4  # a task must be able to grow once it is worked on
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)
"""Readers make no circular values, and looking for them takes nearly as long as encoding."""


def digest(*parts: object) -> str:
    """Return the SHA-256 of the parts, in hexadecimal."""
    return hashlib.sha256("\0".join(map(str, parts)).encode("utf-8", "replace")).hexdigest()


def is_id(name: str) -> bool:
    """Return whether the name is a valid id that contains no secret. An id can't be masked."""
    return text.is_id(name) and not (len(name) > 15 and secrets.mask(name)[1])


def as_id(name: str, salt: str = "") -> str:
    """Return the name if it is a valid id, or else a similar id that is the same at every import.

    A `salt` always gives a derived id, for when the name is taken.
    """
    if is_id(name) and not salt:
        return name
    plain = re.sub(r"[^A-Za-z0-9._]+", "-", secrets.mask(name)[0])[:100].strip("-.")
    return f"{plain or 'id'}-{digest(name, salt)[:6]}"


def as_agent(name: str) -> str | None:
    """Return a valid agent id for a user name, or None for an empty name."""
    return as_id(name.removeprefix("@")) if name.strip("@") else None


def _mask_and_repair(batch: Batch, value: D, as_json: str, where: str, for_user: bool = False) -> D:
    """Return the value with secrets masked and lone surrogates replaced. `as_json` is the value serialized."""
    if not as_json.isascii() and re.search("[\ud800-\udfff]", as_json):
        batch.warnings.append(f"{where}: replaced characters that are not valid Unicode")
        value = secrets.map_strings(value, lambda each: re.sub("[\ud800-\udfff]", "\ufffd", each))
    if secrets.may_contain_secret(as_json):
        value = secrets.map_strings(value, lambda each: batch.masked(each, where, for_user))
    return value


def _is_long(value: str, limit: int = limits.TEXT) -> bool:
    return len(value) > limit // 4 and len(value.encode()) > limit


def cut(value: str, limit: int = limits.TEXT) -> str:
    """Shorten a text to at most `limit` bytes, ending in an ellipsis."""
    if not _is_long(value, limit):
        return value
    return value[:limit].encode()[: limit - 3].decode("utf-8", "ignore") + "…"


def _split_long_texts(value: object) -> object:
    """Replace each text that exceeds the limit with a list of its pieces."""
    if isinstance(value, dict):
        return {cut(key): _split_long_texts(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_split_long_texts(inner) for inner in value]
    if isinstance(value, str) and _is_long(value):
        step = limits.TEXT // 4
        return [value[start : start + step] for start in range(0, len(value), step)]
    return value


def fit_document(batch: Batch, doc: D, where: str, for_user: bool = False) -> D:
    """Return a document with secrets masked and long texts cut. For a task, use `fit_task`."""
    doc = _mask_and_repair(batch, doc, text.compact(doc), where, for_user)
    short: D = secrets.map_strings(doc, cut)
    if short != doc:
        batch.warnings.append(f"{where}: cut a text to {limits.size(limits.TEXT)}")
    return short


def fit_task(batch: Batch, task: Task) -> Doc:
    """Return a task with secrets masked and long fields cut. `source.uncut` keeps the originals if they fit."""
    name = task["task_id"]
    as_json = _ENCODER.encode(task)
    is_large = len(as_json) > limits.TEXT // 8  # a character takes up to four bytes, and masking may add some
    doc = cast(Doc, _mask_and_repair(batch, task, as_json, name))
    uncut: dict[str, object] = {}
    if len(doc["title"]) > MAX_TITLE:
        uncut["title"] = doc["title"]
        doc["title"] = doc["title"][: MAX_TITLE - 1] + "…"
    if len(doc["work_items"]) > _MAX_ITEMS:
        uncut["work_items"] = doc["work_items"]
        doc["work_items"] = doc["work_items"][:_MAX_ITEMS]
    if is_large:
        for field, value in doc.items():
            short = value if field == "source" else secrets.map_strings(value, cut)
            if short != value:
                uncut.setdefault(field, value)
                doc[field] = short
    if uncut:
        batch.warnings.append(f"{name}: cut {', '.join(uncut)} to the limit; see source.uncut")
        doc["source"]["uncut"] = uncut
    if not is_large:
        return doc
    doc["source"] = _split_long_texts(doc["source"])
    limit = limits.TEXT
    while len(codec.encode(doc)) > _MAX_TASK_BYTES and limit > 1:
        limit //= 2
        doc = {field: _shrink(value, limit) for field, value in doc.items()}
    if limit < limits.TEXT:
        batch.warnings.append(
            f"{name}: too large for one document, so the ends of its texts and lists are lost"
        )
    return doc


def _shrink(value: object, limit: int) -> object:
    """Cut the texts, lists and mappings of a JSON value to sizes in proportion to `limit`."""
    if isinstance(value, dict):
        return {key: _shrink(inner, limit) for key, inner in list(value.items())[: max(limit, 32)]}
    if isinstance(value, list):
        return [_shrink(inner, limit) for inner in value[: limit // 64]]
    return cut(value, max(limit, 4 * MAX_TITLE)) if isinstance(value, str) else value


_MAX_TAGS = 100


def memory_record(batch: Batch, memory: Memory, where: str) -> Record:
    """Return the record for an imported memory. It is masked and cut first, since its id depends on its content."""
    if len(memory["tags"]) > _MAX_TAGS:
        batch.warnings.append(f"{where}: kept the first {_MAX_TAGS} tags")
        memory = {**memory, "tags": memory["tags"][:_MAX_TAGS]}
    # The user's store has settings of its own, and masks unless they say otherwise.
    memory = fit_document(batch, memory, where, memory["scope"] != PROJECT_SCOPE)
    return Record(MEMORY, dict(with_id_and_hash(memory)), where)
