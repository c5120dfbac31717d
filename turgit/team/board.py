"""The board: values that agents share under a key."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.model.team import BOARD, BoardValue
from turgit.store import limits
from turgit.store.transaction import Transaction
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import BoardEntry


def id_of(key: str) -> str:
    """Return the document id for a key: the key itself, or its hash if it can't be a file's name."""
    if text.is_id(key):
        return key
    return "key-" + text.hex_digest(key.casefold().encode("utf-8", "replace"))[:24]


def shown(entry: BoardValue) -> BoardEntry:
    """Return a stored value in the form that commands show."""
    return {
        "key": entry["key"],
        "value": entry["value"],
        "version": entry["version"],
        "updated_by": entry.get("updated_by"),
        "updated_at": entry.get("updated_at"),
    }


def parse_value(typed: str) -> object:
    """Return the text parsed as JSON, or unchanged if it is not JSON."""
    try:
        return text.parse_json(typed, "the value")
    except ValidationError:
        return typed


def get(view: View, key: str) -> BoardValue:
    """Return the entry for a key, or raise KeyNotFoundError."""
    if entry := view.get(BOARD, id_of(key)):
        return entry
    near = [other["key"] for each in view.similar_ids(BOARD, key) if (other := view.get(BOARD, each))]
    hint = f"did you mean {near[0]}?" if near else "list the keys: tur board list"
    raise KeyNotFoundError(f"the board has no key {text.one_line(key, 80)}", hint, key=key)


def put(tx: Transaction, key: str, value: object, if_version: int | None) -> BoardValue:
    """Store a value under a key. Writing the same value again changes nothing, unless `if_version` is given."""
    tx.refuse_secrets(key, "the key")
    limits.check(value, "the value")
    old = tx.get(BOARD, id_of(key))
    tx.require_version(old, if_version, f"board key {key}")
    new = tx.as_stored(BOARD, (old or BOARD.blank | {"id": id_of(key), "key": key}) | {"value": value}, old)
    # With --if-version the write must count even so, or two writers of one value would both win.
    if old and if_version is None and text.json_equal(old["value"], new["value"]):
        return old
    tx.did(f"writes {key}")
    return tx.put(BOARD, new | {"updated_by": tx.me, "updated_at": tx.stamp})
