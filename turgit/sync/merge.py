"""Merges the remote's state into a transaction."""

from __future__ import annotations

from typing import Any

from turgit import kinds, text
from turgit.errors import DamagedObject, TurError
from turgit.kinds import FORMAT_FILE, ROOT_FILES, SET_ASIDE, TASK, Doc, Kind, at
from turgit.store import codec
from turgit.store.transaction import Transaction
from turgit.swarm import conflicts
from turgit.sync import restore, standing
from turgit.sync.sides import Sides
from turgit.sync.three_way import Clash, Merger, alike
from turgit.tasks import rules

_YAML = Kind("file", order=str)


class Merge:
    def __init__(self, tx: Transaction, theirs: str) -> None:
        self.tx = tx
        base = tx.repo.run("merge-base", tx.commit, theirs).text if tx.commit else ""
        self.sides = Sides(tx, base or None, theirs)
        self.found: list[conflicts.Found] = []
        self._origins: dict[str, str] = {}
        self._relinked: list[str] = []
        """The tasks whose links the remote changed. A new cycle must pass through one of them."""

    def run(self) -> list[Doc]:
        """The conflicts that it records."""
        tx, sides = self.tx, self.sides
        if sides.base == sides.theirs:
            return []
        tx.merged = sides.theirs
        changes = list(sides.objects.changes(sides.base, sides.theirs))
        for path, old, new in changes:
            if old is None and (found := kinds.locate(path)) and found[0].merge.identity:
                self._make_room(*found, path, new)
        for path, old, new in changes:
            self._merge_path(path, old, new)
        task_ids = [found[1] for path, _, _ in changes if (found := kinds.locate(path)) and found[0] is TASK]
        self.found += restore.rules_after_merge(sides, task_ids, self._relinked)
        # Only now, so that their messages come after all that the remote brought.
        return [conflicts.record(tx, each) for each in self.found]

    def _merge_path(self, path: str, old: str | None, new: str | None) -> None:
        tx, found = self.tx, kinds.locate(path)
        data = self.sides.objects.blob(new) if new else None
        if not found and path not in ROOT_FILES:
            folder, *below = path.split("/")
            if (folder in kinds.KINDS and len(below) < 2) or folder in ROOT_FILES:
                if data is not None:  # it would take the place of our own documents
                    self._set_aside(path, data, "the state has no such file")
            else:
                tx.put_bytes(path, data)  # an attachment, or a kind that a later release added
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
        aside, found = f"{SET_ASIDE}/{self.sides.theirs[:12]}/{path}", kinds.locate(path)
        self.tx.put_bytes(aside, data)
        if self.tx.commit is None:  # with no state of our own, the changes apply to the remote's tree
            self.tx.put_bytes(path, None)
        name, doc_id = (found[0].name, found[1]) if found else ("file", path)
        message = f"the remote's {name} {doc_id} is invalid, and was set aside as {aside}: {why}"
        self.found.append(conflicts.Found("invalid", name, doc_id, message))

    def _merge_document(self, kind: Kind, doc_id: str, base: Doc | None, theirs: Doc | None) -> None:
        tx = self.tx
        ours = tx.index.get(kind, doc_id)
        if kind is TASK and theirs and any(theirs[name] != at(ours, name) for name in rules.LINKS):
            self._relinked.append(doc_id)
        if theirs is None:
            if ours and base and (kind.merge.removal_wins or text.same(ours, base)):
                tx.delete(kind, ours)
        elif ours is None:
            if base is None or not kind.merge.removal_wins:
                tx.adopt(kind, theirs)
        elif text.same(ours, base) or text.same(ours, theirs):
            tx.adopt(kind, theirs)
        else:
            merger = Merger(kind)
            contested = kind is TASK and standing.is_contested(self.sides, base, ours, theirs)
            try:
                merged = codec.checked(kind, merger.document(base, ours, theirs, contested))
                codec.require_fit(kind, merged, codec.encode(merged))
            except TurError:  # each side is valid, but together they are over a limit
                merged = {**theirs, "version": max(ours["version"], theirs["version"]) + 1}
                merger.clashes = [Clash("", ours, None)]
            tx.adopt(kind, merged)
            path = kind.path(kind.id_of(ours))
            self.found += [self._describe(kind, kind.id_of(merged), path, clash) for clash in merger.clashes]

    def _merge_file(self, path: str, base: Doc, theirs: Doc, source: str) -> None:
        merger = Merger(_YAML)
        ours = self.tx.file(path)[1]
        merged = merger.value("", base, ours or base, theirs)
        try:
            if path == FORMAT_FILE or text.same(merged, theirs):
                self.tx.put_file(path, source)
            else:
                from turgit.store import yaml_files

                self.tx.put_file(path, yaml_files.edited(source, path, merged))
        except TurError:  # each side is valid, but together they are over a limit
            self.tx.put_file(path, source)
            merger.clashes = [Clash("", ours, None)]
        self.found += [self._describe(_YAML, path, path, clash) for clash in merger.clashes]

    def _describe(self, kind: Kind, doc_id: str, path: str, clash: Clash) -> conflicts.Found:
        fields = kind.merge.unit if clash.is_unit else (clash.field.partition(".")[0],) if clash.field else ()
        loser = self.sides.author(self._origins.get(path, path), fields)
        if kind is TASK and clash.is_unit:
            return standing.lost(doc_id, loser, clash)
        what = f"{clash.field} of " if clash.field else ""
        kept = text.one_line(text.compact(clash.kept), 60)
        message = f"both clones changed {what}{kind.name} {doc_id}, and the remote's value stands"
        return conflicts.Found(
            "edit", kind.name, doc_id, message + (f": {kept}" if clash.field else ""), loser, *clash[:3]
        )

    def _make_room(self, kind: Kind, doc_id: str, path: str, blob: str | None) -> None:
        """Where both clones gave one id to different things, ours gets another, and references follow it."""
        tx, field = self.tx, kind.merge.identity or ""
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
        self._origins[kind.path(new_id)] = kind.path(old_id)
        for other_kind, other_id in filter(
            None, map(kinds.locate, [*sorted(self.sides.local_paths), *self._origins])
        ):
            if doc := tx.index.get(other_kind, other_id):
                followed = _follow(other_kind, doc, kind, old_id, new_id)
                if followed != doc:
                    tx.adopt(other_kind, {**followed, "version": doc["version"] + 1})
        message = f"the remote has another {kind.name} {doc_id}, so {text.one_line(ours[field], 60)!r} is now {new_id}"
        owner = at(ours, "manifestation.agent_id") or self.sides.author(kind.path(old_id))
        self.found.append(
            conflicts.Found("rename", kind.name, new_id, message, owner, kind.id_field, old_id, new_id)
        )


def _follow(kind: Kind, doc: Doc, renamed: Kind, old_id: str, new_id: str) -> Doc:
    def follow(value: Any, path: list[str]) -> Any:
        if isinstance(value, list):
            return [follow(each, path) for each in value]
        if path and isinstance(value, dict) and path[0] in value:
            return {**value, path[0]: follow(value[path[0]], path[1:])}
        return new_id if not path and isinstance(value, str) and value.lower() == old_id.lower() else value

    for field, target in kind.references.items():
        doc = follow(doc, field.split(".")) if target == renamed.name else doc
    return doc
