"""Mends what `integrity` finds, and discards nothing that can still be read."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Callable
from functools import partial

from turgit import kinds
from turgit.errors import DamagedObject, TurError
from turgit.kinds import KINDS, ROOT_FILES, SET_ASIDE
from turgit.store import codec, files, index_file, integrity, ref_repair
from turgit.store.index import Index, parsed
from turgit.store.integrity import INDEX, OBJECT, REF, Problem
from turgit.store.store import Store
from turgit.store.transaction import Transaction


def _problems(store: Store) -> list[Problem]:
    with integrity.checked(store, thorough=True) as (found, _):
        return found


def repair(store: Store, refetch: Callable[[], str | None] = lambda: None) -> list[str]:
    """What was done, in words. `refetch` gets every object that a remote has, and returns its name."""
    found, done = _problems(store), []
    if not found:
        return []
    with contextlib.closing(_old_index(store)) as old:
        # Where the index is sound and the objects are not, it holds the only copy of the latest writes.
        witness = old.meta("commit")
        if any(each.area == REF for each in found):
            done.append(ref_repair.move_back(store, witness))
            _remove_index(store)
            if witness and not ref_repair.is_sound(store, witness):
                done += store.write("doctor.fix", partial(_restore_from_index, old=old))
            found = _problems(store)  # its documents could not be checked until now
        copy = old if witness == store.tip() else None
        # Going back to an older version, and syncing that, would undo what the remote still has whole.
        if any(each.area == OBJECT and _indexed(copy, each.path) is None for each in found):
            _remove_unreadable(store, found)
            if source := refetch():
                done.append(f"fetched the state's objects again from {source}")
                found = _problems(store)
        _remove_index(store)
        if any(each.area == INDEX for each in found):
            done.append("rebuilt the index")
        if damaged := [each for each in found if each.path]:
            done += store.write("doctor.fix", partial(_restore_files, damaged=damaged, old=copy))
    return done


def _remove_index(store: Store) -> None:
    with store.local.lock("write"):
        index_file.remove(store.local)


def _remove_unreadable(store: Store, found: list[Problem]) -> None:
    """git won't take in an object that it has a file for, however corrupt. The bytes stay, under another name."""
    with contextlib.closing(store):
        for path in (each.path for each in found if each.area == OBJECT and each.path):
            oid = store.objects().find(store.tip(), path) or ""
            with contextlib.suppress(OSError):
                files.make_folder(store.local.folder)
                loose = os.path.join(store.repo.common_dir, "objects", oid[:2], oid[2:])
                os.replace(loose, store.local.path(f"corrupt-{oid}"))


def _indexed(index: Index | None, path: str | None) -> bytes | None:
    """A file of the tree, as the index has it."""
    if index is None or path is None:
        return None
    if found := kinds.locate(path):
        doc = index.get(*found) if found[0].path(found[1]) == path else None
        return codec.encode(doc) if doc else None
    return file[0].encode() if (file := index.file(path)) else None


def _old_index(store: Store) -> Index:
    """A copy of it, or an empty one if any part of it is rotten."""
    with contextlib.ExitStack() as stack, contextlib.suppress(sqlite3.Error):
        index = stack.enter_context(contextlib.closing(index_file.in_memory(copy_of=store.local)))
        for row in index.db.execute("SELECT body, seal FROM docs UNION ALL SELECT body, seal FROM files"):
            parsed(*row)
        if index.db.execute("PRAGMA integrity_check").fetchone()[0] == "ok":
            stack.pop_all()
            return index
    return index_file.in_memory()


def _restore_from_index(tx: Transaction, old: Index) -> list[str]:
    for kind in KINDS.values():
        for doc in old.scan(kind, (), False, ""):
            tx.adopt(kind, codec.checked(kind, doc))
    for path in ROOT_FILES:
        if file := old.file(path):
            tx.put_file(path, file[0])
    tx.say(f"{tx.me} restores the latest writes from the index")
    return [f"restored {len(tx.changes)} newer documents from the index"] if tx.changes else []


def _restore_files(tx: Transaction, damaged: list[Problem], old: Index | None) -> list[str]:
    objects, done = tx.objects(), []
    for path, area in {each.path: each.area for each in damaged if each.path}.items():
        with contextlib.suppress(DamagedObject):
            bad = objects.blob(objects.find(tx.commit, path) or "")
            tx.put_bytes(f"{SET_ASIDE}/{(tx.commit or '')[:12]}/{path}", bad)
        exact = _indexed(old, path)
        data, found = exact or _last_valid(tx, path), kinds.locate(path)
        tx.put_bytes(path, data)
        if data is not None and found:
            tx.index.put(found[0], codec.decode(*found, path, data))
        elif data is not None:
            tx.index.set_file(path, codec.decode_file(path, data))
        if exact:
            done.append(f"restored {path} from the index")
        elif area == OBJECT:
            done.append(
                f"{path} is lost, and {'its version before that is back' if data else 'had no other version'}"
            )
        else:
            done.append(
                f"restored the last valid {path}" if data else f"set {path} aside: it was never valid"
            )
    tx.say(f"{tx.me} repairs {len(done)} of the state's files")
    return done


def _last_valid(tx: Transaction, path: str) -> bytes | None:
    if not kinds.locate(path) and path not in ROOT_FILES:
        return None
    for commit in tx.repo.run(
        "--literal-pathspecs", "log", "--format=%H", tx.commit or "", "--", path
    ).text.split():
        with contextlib.suppress(DamagedObject, TurError):
            data = tx.objects().blob(tx.objects().find(commit, path) or "")
            codec.decode_path(path, data)
            return data
    return None
