"""Repairs the damage that `integrity` finds, and discards nothing that can still be read."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial

from turgit import log, model, text
from turgit.errors import DamagedObject, StoreError, TurError
from turgit.git import NO_HOOKS, STATE_REF
from turgit.model import FORMAT, FORMAT_FILE, KINDS, ROOT_FILES, SET_ASIDE
from turgit.store import codec, files, index_file, integrity, ref
from turgit.store.index import Index
from turgit.store.index_update import index_path
from turgit.store.integrity import INDEX, OBJECT, REF, Problem
from turgit.store.store import Store
from turgit.store.transaction import Transaction


def _problems(store: Store) -> list[Problem]:
    """Run the thorough integrity check, and return what it finds."""
    with integrity.checked(store, thorough=True) as (found, _):
        return found


def repair(store: Store, refetch: Callable[[], str | None] = lambda: None) -> list[str]:
    """Repair the state, and return a sentence for each step. `refetch` downloads a remote's objects and returns its
    name.
    """
    found = _problems(store)
    done: list[str] = []
    if not found:
        return []
    # Where the index is sound and the objects are not, it holds the only copy of the latest writes.
    with contextlib.closing(_old_index(store)) as old:
        lost = [each for each in found if each.object or each.area == OBJECT]
        if lost:
            done += _recover_objects(store, lost, refetch, old)
            found = _problems(store)
        if any(each.area == REF for each in found):
            done += _restore_ref(store, old)
            found = _problems(store)  # its documents could not be checked until now
        copy = old if old.meta("commit") == store.tip() else None
        _remove_index(store)
        if any(each.area == INDEX for each in found):
            done.append("rebuilt the index")
        damaged = [each for each in found if each.path]
        if damaged:
            done += store.write("doctor.fix", partial(_restore_files, damaged=damaged, old=copy))
    return done


def _remove_index(store: Store) -> None:
    with store.local.lock("write"):
        index_file.remove(store.local)


def _recover_objects(
    store: Store, lost: list[Problem], refetch: Callable[[], str | None], old: Index
) -> list[str]:
    """Recover missing or corrupt objects. Falling back to older ones and syncing them would undo the remote's work."""
    done = []
    for oid in (each.object for each in lost if each.object):
        # git won't take in an object that it has a file for, however corrupt. Its bytes stay, under another name.
        with contextlib.suppress(OSError):
            files.make_folder(store.local.folder)
            loose = os.path.join(store.repo.common_dir, "objects", oid[:2], oid[2:])
            os.replace(loose, store.local.path(f"corrupt-{oid}"))
    if any(each.path == FORMAT_FILE for each in lost):  # nothing can be committed without it
        unpurged = [codec.encode({"format": number}) for number in (1, FORMAT)]
        for data in filter(None, (_indexed(old, FORMAT_FILE), *unpurged)):
            store.repo.must("hash-object", "-w", "--stdin", stdin=data)
        done.append(f"wrote {FORMAT_FILE} again")
    try:
        source = refetch()
        if source:
            done.append(f"fetched the state's objects again from {source}")
    except TurError:
        is_current = old.meta("commit") == store.tip()
        if not (is_current and all(each.area == REF or _indexed(old, each.path) for each in lost)):
            raise
    return done


def _restore_ref(store: Store, old: Index) -> list[str]:
    """Move the ref to the last sound commit, and put what is left of the later ones on top."""
    indexed_commit = old.meta("commit")
    good, broken = move_back(store, indexed_commit)
    origin = f", from {broken[:12]}" if broken else ""
    done = [f"moved {STATE_REF} to the last sound commit, {good[:12]}{origin}"]
    _remove_index(store)
    if indexed_commit and not is_sound(store, indexed_commit):
        return done + store.write("doctor.fix", partial(_restore_from_index, old=old))
    if broken and store.repo.is_ancestor(good, broken):
        return done + store.write("doctor.fix", partial(_salvage, broken=broken))
    return done


def _salvage(tx: Transaction, broken: str) -> list[str]:
    """Copy what can still be read of a broken commit onto the current state."""
    objects = tx.objects()
    changes = list(objects.changes(tx.commit, broken, skip_damage=True))
    if any(path == FORMAT_FILE and not blob for path, _, blob in changes):
        return []  # it is no state that lost a tree, but something else
    for path, _, blob in changes:
        with log.ignoring(DamagedObject, TurError):
            _put(tx, path, objects.blob(blob) if blob else None)
    tx.did(f"restores what could be read of {broken[:12]}")
    return [
        f"restored {text.plural(len(tx.changes), 'newer file')} that could still be read; any others are lost"
    ]


def _put(tx: Transaction, path: str, data: bytes | None) -> None:
    """Store a file as it is, if it is valid, or remove it."""
    index_path(tx.index, path, data)
    tx.put_bytes(path, data)


def _indexed(index: Index | None, path: str | None) -> bytes | None:
    """Return a file's bytes as the index has them, or None."""
    if index is None or path is None:
        return None
    found = model.locate(path)
    if found:
        kind, doc_id = found
        doc = index.get(kind, doc_id) if kind.path(doc_id) == path else None
        return codec.encode(doc) if doc else None
    file = index.file(path)
    return file[0].encode() if file else None


def _old_index(store: Store) -> Index:
    """Return an in-memory copy of the index without its corrupt rows, or an empty index if it can't be read."""
    with contextlib.ExitStack() as stack, log.ignoring(sqlite3.Error):
        index = stack.enter_context(contextlib.closing(index_file.in_memory(copy_of=store.local)))
        index.drop_corrupt_rows()
        index_file.check_integrity(index.db)
        stack.pop_all()
        return index
    return index_file.in_memory()


def _restore_from_index(tx: Transaction, old: Index) -> list[str]:
    """Write every document and root file of the old index into the state."""
    for kind in KINDS.values():
        for doc in old.scan(kind, {}):
            tx.adopt(kind, codec.checked(kind, doc))
    for path in ROOT_FILES:
        if file := old.file(path):
            tx.put_file(path, file[0])
    tx.did("restores the latest writes from the index")
    return [f"restored {len(tx.changes)} newer documents from the index"] if tx.changes else []


def _restore_files(tx: Transaction, damaged: list[Problem], old: Index | None) -> list[str]:
    """Set each damaged file aside, and restore it from the index or else from its last valid version."""
    objects = tx.objects()
    done = []
    for path, area in {each.path: each.area for each in damaged if each.path}.items():
        with log.ignoring(DamagedObject):
            bad = objects.blob(objects.find(tx.commit, path) or "")
            tx.put_bytes(f"{SET_ASIDE}/{(tx.commit or '')[:12]}/{path}", bad)
        exact = _indexed(old, path)
        data = exact or _last_valid(tx, path)
        _put(tx, path, data)
        if exact:
            done.append(f"restored {path} from the index")
        elif area == OBJECT and data:
            done.append(f"{path} is lost, and its version before that is back")
        elif area == OBJECT:
            done.append(f"{path} is lost, and had no other version")
        elif data:
            done.append(f"restored the last valid {path}")
        else:
            done.append(f"set {path} aside: it was never valid")
    tx.did(f"repairs {len(done)} of the state's files")
    return done


def _last_valid(tx: Transaction, path: str) -> bytes | None:
    """Return the newest valid version of a file in the state's history, or None."""
    if not model.locate(path) and path not in ROOT_FILES:
        return None
    commits = tx.repo.run("--literal-pathspecs", "log", "--format=%H", tx.commit or "", "--", path)
    for commit in commits.text.split():
        with log.ignoring(DamagedObject, TurError):
            data = tx.objects().blob(tx.objects().find(commit, path) or "")
            codec.decode_path(path, data)
            return data
    return None


def is_sound(store: Store, commit: str) -> bool:
    """Return whether a commit is turgit state and all its trees can be read."""
    try:
        objects = store.objects()
        paths = {path: blob for path, _, blob in objects.changes(None, commit)}
        codec.decode_file(FORMAT_FILE, objects.blob(paths.get(FORMAT_FILE) or ""))
    except (DamagedObject, TurError):
        return False
    return True


def _candidates(store: Store, indexed_commit: str | None) -> Iterator[str]:
    """Yield the commits that the ref may have pointed at, the latest first."""
    repo = store.repo
    yield from (new for _, new in reversed(ref.reflog_moves(repo)))
    yield from repo.run("log", "--walk-reflogs", "--format=%H", STATE_REF, "--").text.split()
    if indexed_commit:
        yield indexed_commit
    # Nothing remembers it, so look through every commit there is.
    listing = repo.run("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)").text
    commits = "".join(f"{line[7:]}\n" for line in listing.splitlines() if line.startswith("commit "))
    flags = ("--stdin", "--ignore-missing", "--date-order", "--grep=^Tur-Op: ", "--format=%H")
    yield from repo.run("log", *flags, stdin=commits.encode()).text.split()


def move_back(store: Store, indexed_commit: str | None) -> tuple[str, str | None]:
    """Move the ref to the last sound commit. Return that commit, and the one that the ref was at."""
    repo = store.repo
    with store.local.lock("write"):
        good = next(
            (commit for commit in _candidates(store, indexed_commit) if is_sound(store, commit)), None
        )
        if good is None:
            raise StoreError(
                f"no sound commit of {STATE_REF} is left in this clone",
                f"remove the ref (git update-ref -d {STATE_REF}), then restore it: tur sync, or tur import",
            )
        try:
            old = ref.read(repo)
        except StoreError:
            with contextlib.suppress(FileNotFoundError):  # git refuses to update a ref that it can't parse
                os.unlink(os.path.join(repo.common_dir, STATE_REF))
            old = ref.read(repo)
        if old and repo.run("rev-list", "--objects", "--quiet", old, "--").ok:
            repo.run(*NO_HOOKS, "update-ref", f"refs/tur/replaced/{old[:12]}", old)
        if old != good and not ref.swap(repo, old, good, "doctor.fix"):
            raise StoreError(f"{STATE_REF} moved during the repair")
        # An entry that names a lost commit would make `git fsck` and `git gc` fail.
        forever = ("--expire=never", "--expire-unreachable=never")
        repo.run(*NO_HOOKS, "reflog", "expire", "--stale-fix", *forever, STATE_REF)
    return good, old
