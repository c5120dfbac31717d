"""Updates the index to another commit, from the difference between the two trees."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import log, model
from turgit.errors import DamagedObject, TurError
from turgit.store import codec
from turgit.store.index import Index

if TYPE_CHECKING:
    from turgit.store.objects import Objects


def catch_up(index: Index, objects: Objects, commit: str | None) -> None:
    """Make the index reflect a commit. Invalid files are recorded as damage."""
    indexed = index.meta("commit")
    log.debug("updating the index from %s to %s", indexed or "empty", commit)
    try:
        _apply(index, objects, indexed, commit)
    except DamagedObject:
        # The index's own commit may be gone, after a reset and a `git gc`.
        log.debug("rebuilding the index, since the difference can't be read")
        index.clear()
        _apply(index, objects, None, commit)
    index.set_meta("commit", commit)


def _apply(index: Index, objects: Objects, old: str | None, new: str | None) -> None:
    """Update the index with each file that differs between two commits."""
    damaged = index.damage()
    for path, _, blob in objects.changes(old, new):
        if not model.locate(path) and path not in model.ROOT_FILES:
            continue  # an attachment, or a kind that a later release added
        if path in damaged:
            index.set_damage(path, None)
        try:
            if old:  # first, so that a file which has become invalid leaves no row behind
                index_path(index, path, None)
            if blob:
                index_path(index, path, objects.blob(blob))
        except TurError as error:
            index.set_damage(path, error.message)
        except DamagedObject as damage:
            index.set_damage(path, f"{path}: {damage}")


def index_path(index: Index, path: str, data: bytes | None) -> None:
    """Put a file of the tree in the index, or with None remove it. An invalid file raises, and changes nothing."""
    if found := model.locate(path):
        kind, doc_id = found
        if data is not None:
            index.put(kind, codec.decode(kind, doc_id, path, data))
        elif kind.path(doc_id) == path:
            index.delete(kind, doc_id)
    elif path in model.ROOT_FILES:
        index.set_file(path, None if data is None else codec.decode_file(path, data))
