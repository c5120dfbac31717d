"""Commits a transaction, in the order that makes it atomic and durable."""

from __future__ import annotations

import os
import sqlite3

from turgit import log
from turgit.git import Repo
from turgit.store import history, packing, ref
from turgit.store.index import Index
from turgit.store.transaction import Transaction

_COMMITS_IN_A_SYNC = 4  # a guess, which only times the packing


def commit(tx: Transaction, op: str, hold_back: bool) -> str | None:
    """Write a transaction's commit, and move the ref to it unless `hold_back` is set.

    Return the commit, or None if another writer moved the ref first.
    """
    main_task = [tx.task_id] if tx.task_id else []
    task_ids = list(dict.fromkeys([*main_task, *tx.changed_tasks]))
    if len(task_ids) > history.MAX_TRAILERS:
        task_ids = [] if tx.merged else [*main_task, history.MANY]
    subject, *more = tx.summaries or [f"{tx.me} runs {op.replace('.', ' ')}"]
    summaries = [f"{op.partition('.')[0]}: {subject}", *more]
    entry = history.Entry(op, tx.me, tx.ended_session_id or tx.session_id, task_ids, summaries)
    parents = [parent for parent in (tx.commit, tx.merged) if parent]
    message = entry.message()
    if not parents:
        message += _project_trailer(tx.repo)
    new = tx.objects().commit(parents, tx.changes, tx.me, tx.now, message)
    if hold_back:
        return new
    noted = None if tx.merged else (tx.now, entry)
    return new if publish(tx.repo, tx.index, tx.commit, new, op, noted) else None


def _project_trailer(repo: Repo) -> str:
    """Return a trailer that names the code's first commit, by which a sync tells whose state it is."""
    if not repo.head or os.path.exists(os.path.join(repo.common_dir, "shallow")):
        return ""
    first = repo.run("rev-list", "--max-parents=0", "--first-parent", repo.head, "--")
    return f"{history.PROJECT_TRAILER}: {first.text}\n" if first.ok else ""


def publish(
    repo: Repo,
    index: Index,
    old: str | None,
    new: str,
    op: str,
    entry: tuple[float, history.Entry] | None = None,
) -> bool:
    """Move the ref, and then commit the index, which already reflects `new`. Return False if the ref had moved."""
    if not ref.swap(repo, old, new, op):
        return False
    # The operation stands now. An index that can't be kept catches up later.
    with log.ignoring(sqlite3.Error):
        index.set_meta("commit", new)
        if entry and index.meta("history") == old:
            history.append(index, new, *entry)
        due = packing.count_commits(index, 1 if entry else _COMMITS_IN_A_SYNC)
        index.db.commit()
        if due:
            packing.start(repo)
    return True
