"""The one way to change the state: every change is validated here, and they all end in one commit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from turgit import text, times
from turgit.errors import ValidationError, VersionConflictError
from turgit.git import Repo
from turgit.model.kind import AnyKind, D, Doc, Document, Json, Kind, at
from turgit.privacy import outgoing, secrets
from turgit.store import codec, limits
from turgit.store.index import Index
from turgit.store.view import Context, Reach, View

if TYPE_CHECKING:
    from turgit.store.objects import Objects

_ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"  # none that is easily taken for another


class Transaction(View):
    """A view that also collects changes for one commit. Its queries see its own writes."""

    def __init__(
        self, repo: Repo, index: Index, commit: str | None, context: Context, objects: Callable[[], Objects]
    ) -> None:
        super().__init__(repo, index, commit, context, objects)
        self.stamp = times.stamp(self.now)
        self.summaries: list[str] = []
        self.task_id: str | None = None
        """The document that the operation is about, which the commit's first trailer names."""
        self.ended_session_id: str | None = None
        self.takes_hold = False
        """It claims a task or a file, which a remote must accept first where state is shared."""
        self.merged: str | None = None
        """A second parent."""
        self.changes: dict[str, bytes | None] = {}
        self.changed_tasks: dict[str, None] = {}
        self.afterwards: list[Callable[[], None]] = []
        """Steps to run once the commit stands, such as updating local records."""
        self._has_subject = False
        self._before: dict[str, Any] = {}

    def did(self, action: str, task_id: str | None = None) -> None:
        """Record what the caller did, such as "claims A". The first call gives the commit's subject and main task."""
        self.say(f"{self.me} {action}")
        if not self._has_subject:
            self._has_subject = True
            self.task_id = task_id
            self.summaries.insert(0, self.summaries.pop())

    def say(self, summary: str) -> None:
        """Add a line to the commit message, for a change that follows from what the caller did."""
        self.summaries.append(text.printable(outgoing.one_line(summary, 200)))

    def discard(self) -> None:
        """Drop all changes, follow-up steps and warnings so far, as a dry run must."""
        self.changes.clear()
        self.afterwards.clear()
        self.warnings.clear()
        self.takes_hold = False
        self.reach = Reach.LATER

    def require_version(self, doc: Document | None, expected: int | None, what: str) -> None:
        """Raise unless the document is at the version that `--if-version` expects. A missing one has version 0."""
        found = doc["version"] if doc else 0
        if expected is not None and found != expected:
            raise VersionConflictError(f"{what} is at version {found}, not {expected}", version=found)

    def new_id(self, kind: AnyKind, prefix: str, length: int = 10) -> str:
        """Return an unused id: the prefix and `length` random characters."""
        while True:
            letters = "".join(_ID_LETTERS[byte % 32] for byte in self.context.random_bytes(length))
            if self.get(kind, prefix + letters) is None:
                return prefix + letters

    def put(self, kind: Kind[D, ...], given: D, *, keep_version: bool = False) -> D:
        """Store a document, and return it as stored. Its version rises once for the whole transaction."""
        doc_id = given.get(kind.id_field) if isinstance(given, dict) else None
        current = self.get(kind, doc_id) if isinstance(doc_id, str) else None
        doc: Document = self._mask_document(kind, codec.checked(kind, given, stored=current), current)
        path = kind.path(kind.id_of(doc))
        before: Document | None = self._before.setdefault(path, current)
        if before and text.json_equal(kind.stable(before), kind.stable(doc)):
            doc["version"] = before["version"]
        elif before:
            doc["version"] = max(before["version"] + 1, doc["version"] if keep_version else 0)
        elif not keep_version:
            doc["version"] = 1
        data = codec.encode(doc)
        codec.require_within_limit(kind, doc, data)
        self._record(kind, path, doc, data)
        return cast(D, doc)

    def original(self, kind: Kind[D, ...], doc_id: str) -> D | None:
        """Return a document that this transaction has stored as it was before, or None if it is new."""
        return cast("D | None", self._before[kind.path(doc_id)])

    def as_stored(self, kind: Kind[D, ...], doc: Json, current: D | None) -> D:
        """Return a document as `put` would store it, validated and masked, but without a new version."""
        return cast(D, self._mask_document(kind, codec.checked(kind, doc), current))

    def adopt(self, kind: AnyKind, doc: Any) -> None:
        """Store a valid document exactly as it is, as a merge or a repair must."""
        current = self.index.get(kind, kind.id_of(doc))
        if current and kind.id_of(current) != kind.id_of(doc):
            self.delete(kind, current)
            current = None
        path = kind.path(kind.id_of(doc))
        self._before.setdefault(path, current)
        self.index.set_damage(path, None)
        self._record(kind, path, doc, codec.encode(doc))

    def add_all(self, kind: AnyKind, docs: Sequence[tuple[Json, codec.Encoded]]) -> list[str]:
        """Store valid documents whose ids are known to be free, each with its encoded form. Return their paths."""
        self.index.add_all(kind, [(doc, encoded.compact) for doc, encoded in docs])
        paths = []
        for doc, encoded in docs:
            path = kind.path(kind.id_of(doc))
            self._before.setdefault(path, None)
            self.changes[path] = encoded.indented
            if kind.in_trailers:
                self.changed_tasks[kind.id_of(doc)] = None
            paths.append(path)
        return paths

    def _record(self, kind: AnyKind, path: str, doc: Document, data: bytes) -> None:
        """Put a document in the index, and among the changes unless it is as it was before the transaction."""
        self.index.put(kind, doc)
        before: Document | None = self._before[path]
        if text.json_equal(before, doc):
            self.changes.pop(path, None)
            return
        self.changes[path] = data
        if kind.in_trailers and (before is None or before["version"] != doc["version"]):
            self.changed_tasks[kind.id_of(doc)] = None

    def delete(self, kind: AnyKind, doc: Json) -> None:
        """Remove a document."""
        path = kind.path(kind.id_of(doc))
        if self._before.setdefault(path, self.index.get(kind, kind.id_of(doc))) is None:
            self.changes.pop(path, None)
        else:
            self.changes[path] = None
        self.index.delete(kind, kind.id_of(doc))

    def put_file(self, path: str, source: str) -> Doc:
        """Validate, mask and store a file at the tree's root. Return its parsed content."""
        limits.check(source, path, limits.DOCUMENT)
        source = self.masked(source)
        file = codec.decode_file(path, source.encode())
        if self.index.file(path) != file:
            self.index.set_file(path, file)
            self.index.set_damage(path, None)
            self.changes[path] = source.encode()
            self.__dict__.pop("_settings", None)
        return file[1]

    def put_bytes(self, path: str, data: bytes | None) -> None:
        """Store raw bytes at a path without validation, or with None remove the file."""
        self.index.set_damage(path, None)
        self.changes[path] = data

    def masked(self, value: str) -> str:
        """Return a text with its secrets masked, and warn of each, unless `secrets.mask` is off."""
        if not self.setting("secrets.mask"):
            return value
        value, found = secrets.mask(value)
        for name in found:
            self.warn(f"masked a secret ({name}), since stored text stays in history for ever")
        return value

    def refuse_secrets(self, value: str, what: str) -> None:
        """Raise if a text holds a secret. This is for commands and ids, which masking would break."""
        found = secrets.mask(value)[1]
        if found and self.setting("secrets.mask"):
            raise ValidationError(
                f"{what} holds a secret ({found[0]}), and masking it there would break it",
                "keep the secret in an environment variable; or, if it is none: tur config write secrets.mask false",
            )

    def _mask_document(self, kind: AnyKind, doc: Any, current: Json | None) -> Any:
        """Return a document with new secrets masked, and with its id spelled as in the `current` version."""
        if current:
            doc[kind.id_field] = kind.id_of(current)
        # Check the whole JSON first, so that most documents need no check of each string.
        if not self.setting("secrets.mask") or not secrets.may_contain_secret(text.compact(doc)):
            return doc
        stored = set(secrets.strings(current))  # history has these already
        for path in (kind.id_field, *kind.verbatim):
            for value in set(secrets.strings(at(doc, path))) - stored:
                self.refuse_secrets(value, f"the {kind.name}'s {path}")
        masked: Doc = secrets.map_strings(doc, lambda value: value if value in stored else self.masked(value))
        return doc if masked == doc else codec.checked(kind, masked)
