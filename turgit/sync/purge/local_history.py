"""Applies a purge to this clone: replaces its history before a merge, and deletes what leads to the old one."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable

from turgit import log
from turgit.git import FETCHED_REF, NO_HOOKS, STATE_REF
from turgit.store import files, index_file, ref
from turgit.store.store import Store
from turgit.sync import record
from turgit.sync.purge import clues, local_files
from turgit.sync.purge.clues import Purge
from turgit.sync.purge.rewrite import Rewriter
from turgit.sync.remote import DOWNLOAD_PREFIX, Remote


def align(store: Store, theirs: str, our_purges: list[Purge], their_purges: list[Purge]) -> str:
    """Apply to each side the purges that only the other has. Return the commit to merge instead of `theirs`.

    The remote lacks one of our purges if it was wound back, or if this clone was purged before it was shared.
    """
    repo = store.repo
    purged = theirs
    mark_cleanup_pending(store)
    for purge in (each for each in their_purges if each not in our_purges):
        ours = store.tip()
        if ours and (texts := clues.follow(repo, purge["clues"], ours, theirs)):
            log.debug("applying a purge from the remote to our history")
            replace_history(store, Rewriter(repo, texts, is_strict=False))
            store.context.warn(
                "a text was purged from the state's history, and is now gone from this clone's too. "
                "To drop the old objects from the disk: git gc --prune=now"
            )
    for purge in (each for each in our_purges if each not in their_purges):
        ours = store.tip()
        if ours and (texts := clues.follow(repo, purge["clues"], purged, ours)):
            log.debug("applying one of our purges to the remote's history")
            purged = Rewriter(repo, texts, is_strict=False).rewrite(purged)
    return purged


def mark_cleanup_pending(store: Store) -> None:
    """Record that the old history must be deleted, so that the next sync does it if we are killed first."""
    with store.local.edit(record.RECORD) as sync_record:
        sync_record["unforgotten"] = True


def replace_history(
    store: Store, rewriter: Rewriter, finish: Callable[[str], str] = lambda head: head
) -> None:
    """Move the ref to the rewritten history, if that differs. `finish` may put a commit on top of it."""
    if tip := store.tip():
        rewriter.rewrite(tip)  # the long part, during which other agents can still write
    # Before the ref moves: afterwards, a clone that follows a purge can't find the text again.
    local_files.scrub_logs(store.local, rewriter.scrubber)
    with store.local.lock("write", store.patience):
        while True:
            tip = store.tip()
            if tip is None:
                return
            head = rewriter.rewrite(tip)
            if head == tip:
                return
            mark_cleanup_pending(store)
            files.sync_folder(os.path.join(store.repo.common_dir, "objects", "pack"))
            head = finish(head)
            if ref.swap(store.repo, tip, head, "purge"):
                break
    local_files.scrub_records(store.local, rewriter.scrubber)
    with store.local.edit(record.RECORD) as sync_record:
        sync_record["unconfirmed"] = dict.fromkeys(sync_record.get("unconfirmed", {}), head)


def delete_old_history(store: Store, remote: Remote | None) -> None:
    """Delete everything that still leads to the old history: reflogs, other refs, the index, and stray copies."""
    repo = store.repo
    stale = [FETCHED_REF, "refs/tur/replaced/"]
    if remote and remote.ref.startswith("refs/heads/"):  # a plain `git fetch` brings it back, clean
        stale.append(f"refs/remotes/{remote.name}/{remote.ref.removeprefix('refs/heads/')}")
    with store.local.lock("write", store.patience):
        names = repo.run("for-each-ref", "--format=%(refname)", *stale).text.split()
        steps: list[tuple[str, ...]] = [("update-ref", "-d", name) for name in names]
        if repo.run("reflog", "exists", STATE_REF).ok:
            steps.append(("reflog", "expire", "--expire=all", "--expire-unreachable=all", STATE_REF))
        for step in steps:
            ref.run_with_lock_retry(repo, *NO_HOOKS, *step)
        index_file.remove(store.local)
    for pattern in ("corrupt-*", f"{DOWNLOAD_PREFIX}*"):
        files.remove(*map(store.local.path, glob.glob(pattern, root_dir=store.local.folder)))
    with store.local.edit(record.RECORD) as sync_record:
        sync_record.pop("unforgotten", None)
