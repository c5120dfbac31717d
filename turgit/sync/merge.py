"""Merges the remote's state into a transaction, file by file, and records the conflicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Generic, cast

from turgit import log, model, text
from turgit.errors import DamagedObject, TurError
from turgit.model import FORMAT_FILE, ROOT_FILES, SET_ASIDE
from turgit.model.kind import AnyKind, D, Doc, Kind, Tags, at
from turgit.model.team import Conflict
from turgit.store import codec, yaml_files
from turgit.store.transaction import Transaction
from turgit.sync.three_way import Clash, Merger, alike
from turgit.team import conflicts

_YAML: AnyKind = Kind("file", Doc, Tags, order=str)


class Rules(Generic[D]):
    """Extra merge rules for one kind of document. The defaults do nothing, which suits most kinds."""

    def is_contested(self, sides: Sides, base: D | None, ours: D, theirs: D) -> bool:
        """Return whether the changes to the kind's `unit` fields conflict regardless of their weights."""
        return False

    def describe_lost_unit(
        self, doc_id: str, author: str | None, clash: Clash
    ) -> conflicts.NewConflict | None:
        """Return the conflict to record when our `unit` fields lose, or None for the general wording."""
        return None

    def owner(self, doc: D) -> str | None:
        """Return the agent to notify when the document is renamed."""
        return None

    def restore(
        self, sides: Sides, arrived: list[tuple[str, D | None, D | None]]
    ) -> list[conflicts.NewConflict]:
        """Repair rules that span documents. `arrived` has (id, ours, theirs) for each remote change."""
        return []


class Merge:
    """One three-way merge of the remote's commit into a transaction."""

    def __init__(self, tx: Transaction, theirs: str, rules: Mapping[str, Rules[Any]]) -> None:
        self.tx = tx
        self.rules: Mapping[str, Rules[Any]] = defaultdict(Rules, rules)
        base = tx.repo.run("merge-base", tx.commit, theirs).text if tx.commit else ""
        self.sides = Sides(tx, base or None, theirs)
        self.conflicts: list[conflicts.NewConflict] = []
        self._old_paths: dict[str, str] = {}
        self._arrived: dict[str, list[tuple[str, Any, Any]]] = {name: [] for name in rules}

    def run(self) -> list[Conflict]:
        """Apply the remote's changes, and return the conflicts that were recorded."""
        tx, sides = self.tx, self.sides
        if sides.base == sides.theirs:
            return []
        tx.merged = sides.theirs
        changes = list(sides.objects.changes(sides.base, sides.theirs))
        log.debug("merging %s files of %s, from the base %s", len(changes), sides.theirs, sides.base)
        for path, old, new in changes:
            located = model.locate(path) if old is None else None
            if located and located[0].merge.identity:
                self._rename_on_id_collision(*located, path, new)
        for path, old, new in changes:
            self._merge_path(path, old, new)
        for name, arrived in self._arrived.items():
            self.conflicts += self.rules[name].restore(sides, arrived)
        for conflict in self.conflicts:
            log.debug("conflict (%s) in %s %s", conflict.reason, conflict.kind, conflict.document)
        # Recorded last, so that their messages sort after those that the remote brought.
        return [conflicts.record(tx, conflict) for conflict in self.conflicts]

    def _merge_path(self, path: str, old: str | None, new: str | None) -> None:
        """Merge one path that the remote changed from the blob `old` to the blob `new`."""
        found = model.locate(path)
        data = self.sides.objects.blob(new) if new else None
        if not found and path not in ROOT_FILES:
            folder, *below = path.split("/")
            if (folder in model.KINDS and len(below) < 2) or folder in ROOT_FILES:
                if data is not None:  # it would take the place of our own documents
                    self._set_aside(path, data, "the state has no such file")
            else:
                self.tx.put_bytes(path, data)  # an attachment, or a kind that a later release added
            return
        try:
            theirs = None if data is None else codec.decode_path(path, data)
        except (TurError, DamagedObject) as error:
            self._set_aside(path, data, str(error))
            return
        base = self.sides.content(path, old)
        if found:
            self._merge_document(*found, base, theirs)
        elif data is not None and theirs is not None:
            self._merge_file(path, base or {}, theirs, text.decode(data, path))

    def _set_aside(self, path: str, data: bytes | None, why: str) -> None:
        """Keep an invalid remote file in the set-aside folder instead of merging it, and report that."""
        aside = f"{SET_ASIDE}/{self.sides.theirs[:12]}/{path}"
        found = model.locate(path)
        self.tx.put_bytes(aside, data)
        if self.tx.commit is None:  # with no state of our own, the changes apply to the remote's tree
            self.tx.put_bytes(path, None)
        name, doc_id = (found[0].name, found[1]) if found else ("file", path)
        message = f"the remote's {name} {doc_id} is invalid, and was set aside as {aside}: {why}"
        self.conflicts.append(conflicts.NewConflict("invalid", name, doc_id, message))

    def _merge_document(self, kind: AnyKind, doc_id: str, base: Doc | None, theirs: Doc | None) -> None:
        """Merge one document. `base` or `theirs` is None where that side doesn't have it."""
        tx = self.tx
        ours = tx.index.get(kind, doc_id)
        self._arrived.get(kind.name, []).append((doc_id, ours, theirs))
        if theirs is None:
            if ours and base and (kind.merge.removal_wins or text.json_equal(ours, base)):
                tx.delete(kind, ours)
            elif ours:
                log.debug("keeping %s %s, which the remote removed and we changed", kind.name, doc_id)
        elif ours is None:
            if base is None or not kind.merge.removal_wins:
                tx.adopt(kind, theirs)
            else:
                log.debug("%s %s stays removed, though the remote changed it", kind.name, doc_id)
        elif text.json_equal(ours, base) or text.json_equal(ours, theirs):
            tx.adopt(kind, theirs)
        else:
            merger = Merger(kind)
            contested = self.rules[kind.name].is_contested(self.sides, base, ours, theirs)
            log.debug("both sides changed %s %s (contested: %s)", kind.name, doc_id, contested)
            try:
                merged = codec.checked(kind, merger.document(base, ours, theirs, contested))
                codec.require_within_limit(kind, merged, codec.encode(merged))
            except TurError:  # each side is valid, but together they are over a limit
                merged = {**theirs, "version": max(ours["version"], theirs["version"]) + 1}
                merger.clashes = [Clash("", ours, None)]
            tx.adopt(kind, merged)
            path = kind.path(kind.id_of(ours))
            self.conflicts += [
                self._describe_clash(kind, kind.id_of(merged), path, clash) for clash in merger.clashes
            ]

    def _merge_file(self, path: str, base: Doc, theirs: Doc, source: str) -> None:
        """Merge a file at the root of the state, such as the settings. `source` is the remote's text."""
        log.debug("merging %s", path)
        merger = Merger(_YAML)
        ours = self.tx.file(path)[1]
        merged = merger.value("", base, ours or base, theirs)
        try:
            if path == FORMAT_FILE and "purges" in ours:  # no purge is ever forgotten
                purges = theirs.get("purges", [])
                purges = [*purges, *(each for each in ours["purges"] if each not in purges)]
                both = theirs | {"epoch": len(purges), "purges": purges}
                self.tx.put_file(path, codec.encode(both).decode())
                return
            if path == FORMAT_FILE or text.json_equal(merged, theirs):
                self.tx.put_file(path, source)
            else:
                self.tx.put_file(path, yaml_files.edited(source, path, merged))
        except TurError:  # each side is valid, but together they are over a limit
            self.tx.put_file(path, source)
            merger.clashes = [Clash("", ours, None)]
        self.conflicts += [self._describe_clash(_YAML, path, path, clash) for clash in merger.clashes]

    def _describe_clash(self, kind: AnyKind, doc_id: str, path: str, clash: Clash) -> conflicts.NewConflict:
        """Return the conflict for a clash, addressed to the agent whose change lost."""
        fields: tuple[str, ...] = ()
        if clash.is_unit:
            fields = kind.merge.unit
        elif clash.field:
            fields = (clash.field.partition(".")[0],)
        loser = self.sides.author(self._old_paths.get(path, path), fields)
        if clash.is_unit:
            conflict = self.rules[kind.name].describe_lost_unit(doc_id, loser, clash)
            if conflict:
                return conflict
        what = f"{clash.field} of " if clash.field else ""
        message = f"both clones changed {what}{kind.name} {doc_id}, and the remote's value stands"
        if clash.field:
            message += f": {text.one_line(text.compact(clash.kept), 60)}"
        return conflicts.NewConflict(
            "edit", kind.name, doc_id, message, loser, clash.field, clash.lost, clash.kept
        )

    def _rename_on_id_collision(self, kind: AnyKind, doc_id: str, path: str, blob: str | None) -> None:
        """If both clones gave this id to different things, rename ours and update references to it."""
        tx = self.tx
        field = kind.merge.identity or ""
        ours = tx.index.get(kind, doc_id)
        theirs = self.sides.content(path, blob) if ours else None
        if not ours or not theirs or alike(ours[field], theirs[field]):
            return
        old_id = kind.id_of(ours)
        if self.sides.objects.find(self.sides.base, kind.path(old_id)):
            return  # the remote only changed its letter case
        new_id = tx.new_id(kind, f"{old_id[:120]}-", 4)
        tx.delete(kind, ours)
        tx.adopt(kind, {**ours, kind.id_field: new_id})
        self._old_paths[kind.path(new_id)] = kind.path(old_id)
        changed_here = [*sorted(self.sides.local_paths), *self._old_paths]
        for other_kind, other_id in filter(None, map(model.locate, changed_here)):
            doc = tx.index.get(other_kind, other_id)
            if doc:
                followed = _update_references(other_kind, doc, kind, old_id, new_id)
                if followed != doc:
                    tx.adopt(other_kind, {**followed, "version": doc["version"] + 1})
        message = f"the remote has another {kind.name} {doc_id}, so {text.one_line(ours[field], 60)!r} is now {new_id}"
        owner = self.rules[kind.name].owner(ours) or self.sides.author(kind.path(old_id))
        self.conflicts.append(
            conflicts.NewConflict("rename", kind.name, new_id, message, owner, kind.id_field, old_id, new_id)
        )


def _update_references(kind: AnyKind, doc: Doc, renamed: AnyKind, old_id: str, new_id: str) -> Doc:
    """Return the document with its references to `old_id` changed to `new_id`."""

    def replace(value: object, path: list[str]) -> object:
        if isinstance(value, list):
            return [replace(each, path) for each in value]
        if path and isinstance(value, dict) and path[0] in value:
            return {**value, path[0]: replace(value[path[0]], path[1:])}
        if not path and isinstance(value, str) and value.lower() == old_id.lower():
            return new_id
        return value

    for field, target in kind.references.items():
        if target == renamed.name:
            doc = cast(Doc, replace(doc, field.split(".")))
    return doc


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
