"""The three sides of a merge."""

from __future__ import annotations

from functools import cached_property
from typing import cast

from turgit import model, text
from turgit.errors import DamagedObject, TurError
from turgit.model.kind import D, Doc, Kind, at
from turgit.store import codec
from turgit.store.transaction import Transaction


class Sides:
    """Reads the three sides of a merge: the common base, ours (the transaction) and theirs (the remote)."""

    def __init__(self, tx: Transaction, base: str | None, theirs: str) -> None:
        self.tx = tx
        self.objects = tx.objects()
        self.base = base
        self.theirs = theirs

    @cached_property
    def local_paths(self) -> set[str]:
        """The paths that this clone added or changed since the base."""
        return {path for path, _, blob in self.objects.changes(self.base, self.tx.commit) if blob}

    def content(self, path: str, blob: str | None) -> Doc | None:
        """Return a blob's decoded content, or None if it is missing or invalid."""
        if blob is None:
            return None
        try:
            return codec.decode_path(path, self.objects.blob(blob))
        except (TurError, DamagedObject):
            return None

    def at_commit(self, commit: str | None, path: str) -> Doc | None:
        """Return a file's decoded content at a commit, or None if it is missing or invalid."""
        return self.content(path, self.objects.find(commit, path))

    def remote(self, kind: Kind[D, ...], doc_id: str) -> D | None:
        """Return the remote's version of a document, or None."""
        return cast("D | None", self.at_commit(self.theirs, kind.path(doc_id)))

    def author(self, path: str, fields: tuple[str, ...] = ()) -> str | None:
        """Return the agent whose unpushed commit last changed these fields, or by default the file."""
        found = model.locate(path)

        def values(commit: str | None) -> list[object]:
            doc = self.at_commit(commit, path) or {}
            doc = found[0].stable(doc) if found else doc
            return [at(doc, field) for field in fields] if fields else [doc]

        span = (self.tx.commit or "", f"^{self.theirs}")
        listing = self.tx.repo.run(
            "--literal-pathspecs", "log", "--no-merges", "--format=%H %an", *span, "--", path
        )
        for line in listing.text.splitlines():
            commit, _, agent_id = line.partition(" ")
            parent = next(iter(self.objects.parents(commit)), None)
            if not text.json_equal(values(commit), values(parent)) and text.is_id(agent_id):
                return agent_id
        return None
