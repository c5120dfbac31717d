"""The three states of a merge."""

from __future__ import annotations

from functools import cached_property

from turgit import kinds, text
from turgit.errors import DamagedObject, TurError
from turgit.kinds import Doc, Kind, at
from turgit.store import codec
from turgit.store.transaction import Transaction


class Sides:
    def __init__(self, tx: Transaction, base: str | None, theirs: str) -> None:
        self.tx = tx
        self.objects = tx.objects()
        self.base = base
        self.theirs = theirs

    @cached_property
    def local_paths(self) -> set[str]:
        """What this clone added or changed."""
        return {path for path, _, blob in self.objects.changes(self.base, self.tx.commit) if blob}

    def content(self, path: str, blob: str | None) -> Doc | None:
        """What a blob holds, or None if that is not valid."""
        if blob is None:
            return None
        try:
            return codec.decode_path(path, self.objects.blob(blob))
        except (TurError, DamagedObject):
            return None

    def at_commit(self, commit: str | None, path: str) -> Doc | None:
        return self.content(path, self.objects.find(commit, path))

    def remote(self, kind: Kind, doc_id: str) -> Doc | None:
        return self.at_commit(self.theirs, kind.path(doc_id))

    def author(self, path: str, fields: tuple[str, ...] = ()) -> str | None:
        """The agent in this clone who last changed these fields, or with none, the file."""
        found = kinds.locate(path)

        def values(commit: str | None) -> list[object]:
            doc = self.at_commit(commit, path) or {}
            doc = found[0].stable(doc) if found else doc
            return [at(doc, field) for field in fields] if fields else [doc]

        span = (self.tx.commit or "", f"^{self.theirs}")
        log = self.tx.repo.run(
            "--literal-pathspecs", "log", "--no-merges", "--format=%H %an", *span, "--", path
        )
        for line in log.text.splitlines():
            commit, _, agent_id = line.partition(" ")
            changed = not text.same(values(commit), values(next(iter(self.objects.parents(commit)), None)))
            if changed and text.is_id(agent_id):
                return agent_id
        return None
