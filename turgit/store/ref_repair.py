"""Finds the last sound commit, for a ref that is damaged or gone."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from turgit.errors import DamagedObject, StoreError, TurError
from turgit.git import NO_HOOKS, STATE_REF
from turgit.kinds import FORMAT_FILE
from turgit.store import codec, ref
from turgit.store.store import Store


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
