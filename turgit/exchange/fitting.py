"""Makes another tool's ids and texts fit our rules and limits, and says what that changed."""

from __future__ import annotations

import hashlib
import re
from typing import Any, cast

from turgit import text
from turgit.exchange.batch import Batch, Record
from turgit.model.kind import D, Doc
from turgit.model.memory import MEMORY, PROJECT_SCOPE, Memory, sealed
from turgit.model.task import Task
from turgit.privacy import secrets
from turgit.store import codec, limits

TITLE = 500
_ITEMS = 1000
_ROOM = limits.DOCUMENT * 3 // 4  # a task must be able to grow once it is worked on


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode("utf-8", "replace")).hexdigest()


def is_id(name: str) -> bool:
    """A valid id that is no secret, since an id can't be masked."""
    return text.is_id(name) and not (len(name) > 15 and secrets.mask(name)[1])


def as_id(name: str, apart: str = "") -> str:
    """The name itself if we can hold it. Otherwise one like it, which is the same at every import."""
    if is_id(name) and not apart:
        return name
    plain = re.sub(r"[^A-Za-z0-9._]+", "-", secrets.mask(name)[0])[:100].strip("-.")
    return f"{plain or 'id'}-{digest(name, apart)[:6]}"


def as_agent(name: str) -> str | None:
    return as_id(name.removeprefix("@")) if name.strip("@") else None


def _clean(batch: Batch, value: D, whole: str, where: str, for_user: bool = False) -> D:
    """The value with no secrets, and no halves of characters, which JSON can spell and UTF-8 can't."""
    if not whole.isascii() and re.search("[\ud800-\udfff]", whole):
        batch.warnings.append(f"{where}: replaced characters that are not valid Unicode")
        value = secrets.each_string(value, lambda each: re.sub("[\ud800-\udfff]", "\ufffd", each))
    if secrets.may_hold_one(whole):
        value = secrets.each_string(value, lambda each: batch.masked(each, where, for_user))
    return value


def _is_long(value: str, limit: int = limits.TEXT) -> bool:
    return len(value) > limit // 4 and len(value.encode()) > limit


def _head(value: str, limit: int) -> str:
    return value[:limit].encode()[:limit].decode("utf-8", "ignore")


def cut(value: str, limit: int = limits.TEXT) -> str:
    return _head(value, limit - 3) + "…" if _is_long(value, limit) else value


def _in_pieces(value: Any) -> Any:
    """Each text that is too long becomes a list of its pieces."""
    if isinstance(value, dict):
        return {cut(key): _in_pieces(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_in_pieces(inner) for inner in value]
    if isinstance(value, str) and _is_long(value):
        step = limits.TEXT // 4
        return [value[start : start + step] for start in range(0, len(value), step)]
    return value


def document(batch: Batch, doc: D, where: str, for_user: bool = False) -> D:
    """Any document but a task. What is too long is cut."""
    doc = _clean(batch, doc, text.compact(doc), where, for_user)
    short: D = secrets.each_string(doc, cut)
    if short != doc:
        batch.warnings.append(f"{where}: cut a text to {limits.size(limits.TEXT)}")
    return short


def task(batch: Batch, doc: Task) -> Doc:
    """What is cut stays whole in `source.uncut`, as far as a document has room."""
    name = doc["task_id"]
    uncut: Doc = {}
    whole = text.compact(doc)
    large = len(whole) > limits.TEXT // 8  # a character takes up to four bytes, and masking may add some
    doc = _clean(batch, doc, whole, name)
    if len(doc["title"]) > TITLE:
        uncut["title"], doc["title"] = doc["title"], doc["title"][: TITLE - 1] + "…"
    if len(doc["work_items"]) > _ITEMS:
        uncut["work_items"], doc["work_items"] = doc["work_items"], doc["work_items"][:_ITEMS]
    for field, value in doc.items() if large else ():
        if field != "source" and (short := secrets.each_string(value, cut)) != value:
            uncut.setdefault(field, value)
            cast(Doc, doc)[field] = short
    if uncut:
        batch.warnings.append(f"{name}: cut {', '.join(uncut)} to the limit; see source.uncut")
        doc["source"]["uncut"] = uncut
    if not large:
        return cast(Doc, doc)
    doc["source"] = _in_pieces(doc["source"])
    fitted, most = cast(Doc, doc), limits.TEXT
    while len(codec.encode(fitted)) > _ROOM and most > 1:
        most //= 2
        fitted = {field: _shrunk(value, most) for field, value in fitted.items()}
    if most < limits.TEXT:
        batch.warnings.append(
            f"{name}: too large for one document, so the ends of its texts and lists are lost"
        )
    return fitted


def _shrunk(value: Any, most: int) -> Any:
    if isinstance(value, dict):
        return {key: _shrunk(inner, most) for key, inner in list(value.items())[: max(most, 32)]}
    if isinstance(value, list):
        return [_shrunk(inner, most) for inner in value[: most // 64]]
    return cut(value, max(most, 4 * TITLE)) if isinstance(value, str) else value


# Another tool's memories, as ours.


_MOST_TAGS = 100


def memory_record(batch: Batch, memory: Memory, where: str) -> Record:
    """Masked and cut first, since its id and hash follow from what is stored."""
    if len(memory["tags"]) > _MOST_TAGS:
        batch.warnings.append(f"{where}: kept the first {_MOST_TAGS} tags")
        memory = {**memory, "tags": memory["tags"][:_MOST_TAGS]}
    # The user's store has settings of its own, and masks unless they say otherwise.
    memory = document(batch, memory, where, memory["scope"] != PROJECT_SCOPE)
    return Record(MEMORY, dict(sealed(memory)), where)
