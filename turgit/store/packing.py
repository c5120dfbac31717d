"""Packs the objects of the state as they grow, in a process of its own.

A commit leaves about 30 KB of loose objects, most of it trees that differ by one line from the last ones.
Only packs that we made are ever merged or removed: the user's are for `git gc`.
"""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from typing import TypedDict

from turgit import log
from turgit.errors import TurError
from turgit.git import Repo
from turgit.store import background_process, files, ref
from turgit.store.index import Index
from turgit.store.local import Local, Record

COMMITS_PER_PACK = 100
_MAX_PACKS = 6


class _Packs(TypedDict, total=False):
    ours: list[str]
    """The names of the packs that turgit made."""
    tip: str
    """The newest commit that has been packed."""


_PACKS: Record[_Packs] = Record("packs")


def remember(repo: Repo, name: str) -> None:
    """Record a pack as one that turgit made, and so may merge or remove."""
    with Local(repo.local_dir).edit(_PACKS) as record:
        record["ours"] = [*(other for other in record.get("ours", []) if other != name), name]


def count_commits(index: Index, more: int) -> bool:
    """Add to the count of commits since the last packing, and return whether it is time to pack."""
    count = (index.meta("unpacked") or 0) + more
    index.set_meta("unpacked", count % COMMITS_PER_PACK)
    return count >= COMMITS_PER_PACK


def start(repo: Repo) -> None:
    """Start packing in a background process."""
    background_process.start(repo, __name__)


def pack(repo: Repo) -> None:
    """Pack the state's new loose objects, and merge turgit's small packs. Do nothing while `git gc` runs."""
    local = Local(repo.local_dir)
    with local.lock("packing", patience=0):
        tip = ref.read(repo)
        if tip is None or ref.is_gc_running(repo):
            return
        done = local.read(_PACKS).get("tip")
        revisions = [tip, *([f"^{done}"] if done and repo.commit_of(done) else [])]
        _write_pack(repo, revisions, "--revs", "--incremental", "--local", "--no-sparse")
        repo.must("prune-packed", "--quiet")
        with local.edit(_PACKS) as record:
            record["tip"] = tip
        _merge_small_packs(repo, local)


def _folder(repo: Repo) -> str:
    """Return the repository's folder of packs."""
    return os.path.join(repo.common_dir, "objects", "pack")


def _write_pack(repo: Repo, lines: list[str], *flags: str) -> list[str]:
    """Run `git pack-objects` on these input lines, and return the names of the new packs."""
    durable = ("-c", "core.fsync=pack,pack-metadata")
    # Short delta chains keep dulwich's reads quick.
    options = ("--quiet", "--non-empty", "--delta-base-offset", "--depth=30", "--threads=1", *flags)
    base = os.path.join(_folder(repo), "pack")
    made = repo.must(*durable, "pack-objects", *options, base, stdin="\n".join([*lines, ""]).encode())
    files.sync_folder(_folder(repo))  # before anything that it replaces is removed
    names = [f"pack-{checksum}" for checksum in made.text.split()]
    for name in names:
        remember(repo, name)
    return names


def _merge_small_packs(repo: Repo, local: Local) -> None:
    """Merge our packs of similar size once there are too many, since each pack slows every lookup."""
    folder = _folder(repo)
    if any(name.startswith("multi-pack-index") for name in os.listdir(folder)):
        return  # `git maintenance` has indexed our packs, and merges them itself
    with local.edit(_PACKS) as record:
        present = set(os.listdir(folder))
        for name in record.get("ours", []):
            if f"{name}.idx" not in present:  # `git gc` took it, or we were killed as we removed it
                _remove(folder, name)
        ours = record["ours"] = [name for name in record.get("ours", []) if f"{name}.idx" in present]
    sizes = sorted(
        (os.path.getsize(os.path.join(folder, f"{name}.pack")), name)
        for name in ours
        if f"{name}.keep" not in present
    )
    if len(sizes) <= _MAX_PACKS:
        return
    while len(sizes) > 2 and sizes[-1][0] > sum(size for size, _ in sizes[:-1]):
        sizes.pop()
    merged = _write_pack(repo, [f"{name}.pack" for _, name in sizes], "--stdin-packs")
    for _, name in sizes:
        if merged and name not in merged:
            _remove(folder, name)


def _remove(folder: str, name: str) -> None:
    """Delete a pack's files."""
    for ending in (".idx", ".pack", ".rev"):
        with contextlib.suppress(FileNotFoundError):
            path = os.path.join(folder, name + ending)
            if sys.platform == "win32":  # packs are read-only, and Windows deletes no such file
                os.chmod(path, stat.S_IWRITE)
            os.unlink(path)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    with log.ignoring(TurError, OSError):  # the next round takes up what this one left
        pack(Repo(os.getcwd()))
