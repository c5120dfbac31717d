"""What changed between two states."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from turgit import model, text
from turgit.errors import TurError, ValidationError
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES
from turgit.model.kind import Doc
from turgit.store import bulk_reads, codec
from turgit.store.operation import history_query
from turgit.store.revisions import span
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Change, FieldChange

ADDED, MODIFIED, REMOVED = "ADDED", "MODIFIED", "REMOVED"
_HIDDEN_FIELDS = ("$schema", "next_item_id")
_EMPTY: tuple[object, ...] = (None, "", [], {})
_FILES = {path.partition(".")[0]: path for path in ROOT_FILES if path != FORMAT_FILE}
TYPES = list(dict.fromkeys([*KINDS, *_FILES]))
"""The kinds, and the files at the root, each of which counts as a kind with one document."""
Sides = tuple[str, str, Doc | None, Doc | None]
"""A document's kind and id, and what it was before and after."""


@history_query
def diff(
    view: View,
    *,
    base: str | None = None,
    target: str | None = None,
    sessions: int | None = None,
    since: Annotated[str, "e.g. 2h"] | None = None,
    type: Annotated[str | Sequence[str], "e.g. task"] = (),
    limit: int | None = None,
) -> list[Change]:
    """What changed in tasks, notes and memory; by default since your previous session began.

    It goes field by field, and leaves lease renewals out.
    """
    plurals = {text.plural(2, name)[2:]: name for name in TYPES}
    wanted = [plurals.get(name, name) for name in map(str.lower, [type] if isinstance(type, str) else type)]
    unknown = [name for name in wanted if name not in TYPES]
    if unknown:
        raise ValidationError(
            f"there is no kind of document {unknown[0]!r}", f"the kinds: {', '.join(TYPES)}"
        )
    start, end = span(view, base, target, sessions, since)
    found = entries(documents(view, start.commit, end.commit, wanted or TYPES))
    return sorted(
        found,
        key=lambda change: (TYPES.index(change["kind"]), change["id"].lower(), change["status"] == ADDED),
    )[:limit]


def entries(pairs: Iterable[Sides]) -> Iterator[Change]:
    """Yield a change for each document whose two sides differ in a visible field."""
    for kind, doc_id, before, after in pairs:
        changes = field_changes(before or {}, after or {})
        status = MODIFIED
        if before is None:
            status = ADDED
        elif after is None:
            status = REMOVED
        if changes:
            yield {"kind": kind, "id": doc_id, "status": status, "changes": changes}


def documents(view: View, old: str | None, new: str | None, types: Sequence[str] = TYPES) -> Iterator[Sides]:
    """Yield both sides of each document that differs between two commits, without versions and heartbeats."""
    places = [*(name for name in types if name in KINDS), *(_FILES[name] for name in types if name in _FILES)]
    changed = bulk_reads.changes(view.repo, old, new, places)
    changed = [each for each in changed if model.locate(each.path) or each.path in ROOT_FILES]
    # The index has the present state validated already, and that is most of the cost of reading a file.
    is_indexed = new == view.commit and not view.damage()
    wanted = [blob for each in changed for blob in (each.old, None if is_indexed else each.new) if blob]
    contents = bulk_reads.blobs(view.repo, wanted)
    for path, old_blob, new_blob in changed:
        before = content(path, next(contents)) if old_blob else None
        after = None
        if new_blob:
            after = _indexed_content(view, path) if is_indexed else content(path, next(contents))
        found = model.locate(path)
        if found:
            yield found[0].name, found[1], before, after
        else:
            yield path.partition(".")[0], path, before, after


def content(path: str, data: bytes) -> Doc:
    """Parse a stored file for comparing: without its version and heartbeats, or as its error if it is invalid."""
    try:
        doc = codec.decode_path(path, data)
    except TurError as error:
        return {"damage": error.message}
    found = model.locate(path)
    return found[0].stable(doc) if found else doc


def _indexed_content(view: View, path: str) -> Doc:
    """Return the same as `content` for a file of the current state, from the index."""
    found = model.locate(path)
    return found[0].stable(view.index.get(*found) or {}) if found else view.file(path)[1]


def field_changes(before: Doc, after: Doc, prefix: str = "") -> list[FieldChange]:
    """Return the fields that differ between two documents. Nested fields get dotted names."""
    if not before:  # the common case, and all of a large import
        shown = (
            (name, new) for name, new in after.items() if name not in _HIDDEN_FIELDS and new not in _EMPTY
        )
        return [{"field": prefix + name, "before": None, "after": new} for name, new in shown]
    changes: list[FieldChange] = []
    for name in {**after, **before}:
        old, new = before.get(name), after.get(name)
        if name in _HIDDEN_FIELDS or text.json_equal(old, new) or (old in _EMPTY and new in _EMPTY):
            continue
        field = prefix + name
        if _numbered(old) and _numbered(new) and old and new:
            old, new = ({str(entry["id"]): entry for entry in side} for side in (old, new))
        if isinstance(old, dict) and isinstance(new, dict):
            changes += field_changes(old, new, f"{field}.")
        else:
            changes.append({"field": field, "before": old, "after": new})
    return changes


def _numbered(value: object) -> bool:
    """Return whether a value is a list whose entries all have an `id`."""
    return isinstance(value, list) and all(isinstance(entry, dict) and "id" in entry for entry in value)
