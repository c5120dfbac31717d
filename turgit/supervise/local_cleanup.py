"""The janitor's work on this machine's own files: old snapshots, logs and kept files."""

from __future__ import annotations

from turgit import times
from turgit.store import log_files
from turgit.store.view import View
from turgit.supervise import old_files, runs
from turgit.tasks.snapshots import automatic
from turgit.worktrees import kept


def drop_old(view: View, dry_run: bool) -> dict[str, list[str]]:
    """Delete the local files that are older than `janitor.retention`, and return their names by kind."""
    cutoff = view.now - times.duration(view.setting("janitor.retention"))
    dropped = {
        "snapshots": automatic.drop_old(view, dry_run),
        "logs": log_files.drop_older(view.local, cutoff, dry_run),
        "kept_folders": kept.drop_old(view, dry_run),
    }
    if not dry_run:
        runs.drop_old_live_records(view, cutoff)
        old_files.secure(view.repo, view.local)  # `tur doctor` reports what stays exposed
    return dropped
