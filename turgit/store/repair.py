"""Mends what `integrity` finds, and discards nothing that can still be read."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial

from turgit import model, text
from turgit.errors import DamagedObject, StoreError, TurError
from turgit.git import NO_HOOKS, STATE_REF
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES, SET_ASIDE
from turgit.store import codec, files, index_file, integrity, ref
from turgit.store.index import Index
from turgit.store.integrity import INDEX, OBJECT, REF, Problem
from turgit.store.store import Store
from turgit.store.transaction import Transaction


def _problems(store: Store) -> list[Problem]:
    with integrity.checked(store, thorough=True) as (found, _):
        return found


def repair(store: Store, refetch: Callable[[], str | None] = lambda: None) -> list[str]:
    """What was done, in words. `refetch` gets every object that a remote has, and returns its name."""
    found = _problems(store)
    done: list[str] = []
    if not found:
        return []
    # Where the index is sound and the objects are not, it holds the only copy of the latest writes.
    with contextlib.closing(_old_index(store)) as old:
        if lost := [each for each in found if each.object or each.area == OBJECT]:
            done += _regain(store, lost, refetch, old)
            found = _problems(store)
        if any(each.area == REF for each in found):
            done += _go_back(store, old)
            found = _problems(store)  # its documents could not be checked until now
        copy = old if old.meta("commit") == store.tip() else None
        _remove_index(store)
        if any(each.area == INDEX for each in found):
            done.append("rebuilt the index")
        if damaged := [each for each in found if each.path]:
            done += store.write("doctor.fix", partial(_restore_files, damaged=damaged, old=copy))
    return done


def _remove_index(store: Store) -> None:
    with store.local.lock("write"):
        index_file.remove(store.local)


def _regain(store: Store, lost: list[Problem], refetch: Callable[[], str | None], old: Index) -> list[str]:
    """Get the very objects back. Going back to older ones, and syncing that, would undo what the remote has."""
    done = []
    for oid in (each.object for each in lost if each.object):
        # git won't take in an object that it has a file for, however corrupt. Its bytes stay, under another name.
        with contextlib.suppress(OSError):
            files.make_folder(store.local.folder)
            loose = os.path.join(store.repo.common_dir, "objects", oid[:2], oid[2:])
            os.replace(loose, store.local.path(f"corrupt-{oid}"))
    if any(each.path == FORMAT_FILE for each in lost):  # nothing can be committed without it
        store.repo.must(
            "hash-object", "-w", "--stdin", stdin=_indexed(old, FORMAT_FILE) or codec.format_file()
        )
        done.append(f"wrote {FORMAT_FILE} again")
    try:
        if source := refetch():
            done.append(f"fetched the state's objects again from {source}")
    except TurError:
        is_current = old.meta("commit") == store.tip()
        if not (is_current and all(each.area == REF or _indexed(old, each.path) for each in lost)):
            raise
    return done


def _go_back(store: Store, old: Index) -> list[str]:
    """Move the ref to the last sound commit, and put what is left of the later ones on top."""
    witness = old.meta("commit")
    good, broken = move_back(store, witness)
    done = [
        f"moved {STATE_REF} to the last sound commit, {good[:12]}"
        + (f", from {broken[:12]}" if broken else "")
    ]
    _remove_index(store)
    if witness and not is_sound(store, witness):
        return done + store.write("doctor.fix", partial(_restore_from_index, old=old))
    if broken and store.repo.is_ancestor(good, broken):
        return done + store.write("doctor.fix", partial(_salvage, broken=broken))
    return done


def _salvage(tx: Transaction, broken: str) -> list[str]:
    objects = tx.objects()
    changes = list(objects.readable_changes(tx.commit or "", broken))
    if any(path == FORMAT_FILE for path, _, _ in changes):
        return []  # it is no state that lost a tree, but something else
    for path, _, blob in changes:
        with contextlib.suppress(DamagedObject, TurError):
            _put(tx, path, objects.blob(blob) if blob else None)
    tx.did(f"restores what could be read of {broken[:12]}")
    return [
        f"restored {text.plural(len(tx.changes), 'newer file')} that could still be read; any others are lost"
    ]


def _put(tx: Transaction, path: str, data: bytes | None) -> None:
    """Store a file as it is, if it is valid, or remove it."""
    from turgit.store.catch_up import reflect

    reflect(tx.index, path, data)
    tx.put_bytes(path, data)


def _indexed(index: Index | None, path: str | None) -> bytes | None:
    """A file of the tree, as the index has it."""
    if index is None or path is None:
        return None
    if found := model.locate(path):
        doc = index.get(*found) if found[0].path(found[1]) == path else None
        return codec.encode(doc) if doc else None
    return file[0].encode() if (file := index.file(path)) else None


def _old_index(store: Store) -> Index:
    """A copy of it, less its rotten rows. Empty if it can't be read."""
    with contextlib.ExitStack() as stack, contextlib.suppress(sqlite3.Error):
        index = stack.enter_context(contextlib.closing(index_file.in_memory(copy_of=store.local)))
        index.drop_rotten_rows()
        index_file.require_whole(index.db)
        stack.pop_all()
        return index
    return index_file.in_memory()


def _restore_from_index(tx: Transaction, old: Index) -> list[str]:
    for kind in KINDS.values():
        for doc in old.scan(kind, {}):
            tx.adopt(kind, codec.checked(kind, doc))
    for path in ROOT_FILES:
        if file := old.file(path):
            tx.put_file(path, file[0])
    tx.did("restores the latest writes from the index")
    return [f"restored {len(tx.changes)} newer documents from the index"] if tx.changes else []


def _restore_files(tx: Transaction, damaged: list[Problem], old: Index | None) -> list[str]:
    objects, done = tx.objects(), []
    for path, area in {each.path: each.area for each in damaged if each.path}.items():
        with contextlib.suppress(DamagedObject):
            bad = objects.blob(objects.find(tx.commit, path) or "")
            tx.put_bytes(f"{SET_ASIDE}/{(tx.commit or '')[:12]}/{path}", bad)
        exact = _indexed(old, path)
        data = exact or _last_valid(tx, path)
        _put(tx, path, data)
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
    tx.did(f"repairs {len(done)} of the state's files")
    return done


def _last_valid(tx: Transaction, path: str) -> bytes | None:
    if not model.locate(path) and path not in ROOT_FILES:
        return None
    for commit in tx.repo.run(
        "--literal-pathspecs", "log", "--format=%H", tx.commit or "", "--", path
    ).text.split():
        with contextlib.suppress(DamagedObject, TurError):
            data = tx.objects().blob(tx.objects().find(commit, path) or "")
            codec.decode_path(path, data)
            return data
    return None


# Finds the last sound commit, for a ref that is damaged or gone.


def is_sound(store: Store, commit: str) -> bool:
    """Whether its trees can be read, and it is turgit state."""
    try:
        objects = store.objects()
        paths = {path: blob for path, _, blob in objects.changes(None, commit)}
        codec.decode_file(FORMAT_FILE, objects.blob(paths.get(FORMAT_FILE) or ""))
    except (DamagedObject, TurError):
        return False
    return True


def _candidates(store: Store, witness: str | None) -> Iterator[str]:
    """Commits that the ref pointed at, the latest first."""
    repo = store.repo
    yield from (new for _, new in reversed(ref.logged(repo)))
    yield from repo.run("log", "--walk-reflogs", "--format=%H", STATE_REF, "--").text.split()
    if witness:
        yield witness
    # Nothing remembers it, so look through every commit there is.
    listing = repo.run("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)").text
    commits = "".join(f"{line[7:]}\n" for line in listing.splitlines() if line.startswith("commit "))
    log = repo.run(
        "log",
        "--stdin",
        "--ignore-missing",
        "--date-order",
        "--grep=^Tur-Op: ",
        "--format=%H",
        stdin=commits.encode(),
    )
    yield from log.text.split()


def move_back(store: Store, witness: str | None) -> tuple[str, str | None]:
    """The commit that the ref is at now, and the one that it was at."""
    repo = store.repo
    with store.local.lock("write"):
        good = next((commit for commit in _candidates(store, witness) if is_sound(store, commit)), None)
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
