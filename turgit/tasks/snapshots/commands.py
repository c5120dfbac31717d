"""The `tur snapshot` commands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from turgit import text
from turgit.errors import KeyNotFoundError, NotAllowedError, ValidationError
from turgit.git import Repo, path_patterns, working_tree
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.snapshots import automatic, file_copies, patch, storage
from turgit.tasks.snapshots.database import EVICTED, Database
from turgit.tasks.snapshots.storage import Report

if TYPE_CHECKING:
    from turgit.model.results import Snapshot, SnapshotPatch


def _described(db: Database, snapshot_id: str, task_id: str | None = None) -> Snapshot:
    """Describe a snapshot. If several agents saw it, it is attributed to the first."""
    *_, (_, first) = db.sightings(snapshot_id=snapshot_id, task_id=task_id)
    files = db.files(snapshot_id)
    evicted = [path for path in files if files[path].mode == EVICTED]
    return {
        "id": snapshot_id[: automatic.ID_LENGTH],
        "timestamp": first["timestamp"],
        "agent_id": first["agent_id"],
        "task_id": first["task_id"],
        "files": [path for path in files if files[path].mode != EVICTED],
        "left_out": [*first["left_out"], *evicted],
        "worktree": first["worktree"],
    }


def _snapshot_ids(view: View, db: Database, task_id: str | None, root: str | None = None) -> Iterator[str]:
    """Yield the ids of the snapshots, newest first, optionally only those of one task or worktree."""
    if task_id is not None and not any(db.sightings(task_id=task_id)):
        lookup.get(view, task_id)  # raises if there is no such task
    seen = set()
    for _, sighting in db.sightings(task_id=task_id, worktree=root):
        snapshot_id = sighting["snapshot_id"]
        if snapshot_id and snapshot_id not in seen:
            seen.add(snapshot_id)
            yield snapshot_id


@query
def list_snapshots(view: View, *, task_id: str | None = None, limit: int | None = None) -> list[Snapshot]:
    """This clone's snapshots of uncommitted work, newest first."""
    with storage.opened(view.repo) as db:
        return [_described(db, each, task_id) for each in islice(_snapshot_ids(view, db, task_id), limit)]


def _take_or_fail(view: View, report: Report, named: Sequence[str] = ()) -> storage.Taken:
    own = automatic.own_edits(view.repo, view.me)
    return storage.take(view.repo, view.me, automatic.task_id_here(view), view.now, own, named, report)


@query
def take(view: View) -> Snapshot | None:
    """Snapshot this worktree's uncommitted work now. If nothing has changed, that gives the latest one again."""
    taken = _take_or_fail(view, "all")
    for warning in taken.warnings:
        view.warn(warning)
    if taken.snapshot_id is None:
        return None
    with storage.opened(view.repo) as db:
        return _described(db, taken.snapshot_id)


def _find(
    view: View, db: Database, prefix: str | None, task_id: str | None = None, wanted: Sequence[str] = ()
) -> str:
    """Return the full id of the latest snapshot that has this id prefix and task, and holds the wanted paths."""
    found = list(_snapshot_ids(view, db, task_id))
    if prefix is not None:
        found = [each for each in found if len(prefix) > 3 and each.startswith(prefix.lower())]
        if len(found) > 1:
            raise ValidationError(f"several snapshots begin with {prefix}", "give more of its id")
    elif task_id is None:  # another worktree's latest is most likely another agent's
        found = [*_snapshot_ids(view, db, None, view.repo.root), *found]
    for target in wanted:
        holding = storage.holding(db, partial(path_patterns.covers, target))
        found = [each for each in found if each in holding]
    if found:
        return found[0]
    conditions = {"with the id": prefix, "of": task_id, "that holds": ", ".join(wanted)}
    what = "".join(f" {word} {text.one_line(value, 200)}" for word, value in conditions.items() if value)
    raise KeyNotFoundError(f"this clone has no snapshot{what}", "list them: tur snapshot list")


@query
def show(view: View, *, snapshot_id: Annotated[str, "Default: the latest"] | None = None) -> SnapshotPatch:
    """A snapshot's changes, as a patch."""
    with storage.opened(view.repo) as db:
        full_id = _find(view, db, snapshot_id)
        head = next(db.sightings(snapshot_id=full_id))[1]["head"]
        if head and not storage.restore_commits(view.repo, head):
            head = None
        return {**_described(db, full_id), "diff": patch.of_files(view.repo, db, db.files(full_id), head)}


@query
def drop(view: View, *, snapshot_id: str) -> Snapshot:
    """Delete a snapshot for good, with the content that no other snapshot holds."""
    with storage.opened(view.repo) as db:
        full_id = _find(view, db, snapshot_id)
        dropped = _described(db, full_id)
    storage.drop(view.repo, full_id)
    return dropped


@query
def restore(
    view: View,
    *,
    snapshot_id: Annotated[str, "Default: the latest"] | None = None,
    task_id: str | None = None,
    files: Sequence[str] = (),
) -> Snapshot:
    """Write a snapshot's files into this worktree. What they overwrite goes into a snapshot first."""
    repo = view.repo
    wanted = [path_patterns.target(repo, each) for each in files]
    assignment = view.caller.assignment
    if assignment:  # only its own task's snapshots are looked at
        if task_id and task_id.lower() != (assignment.task_id or "").lower():
            message = f"{view.me} is a runner's agent, and may not restore a snapshot of {task_id}"
            raise NotAllowedError(message, f"list your own: tur snapshot list --task {assignment.task_id}")
        task_id = assignment.task_id
    with storage.opened(repo) as db:
        full_id = _find(view, db, snapshot_id, task_id, wanted)
        chosen = _described(db, full_id, task_id)
    carried = storage.contents(
        repo, full_id, lambda path: not wanted or path_patterns.any_covers(wanted, path)
    )
    names = [each.path for each in carried]
    hint = "move that away, or leave it out with --file PATH, and restore again"
    missing = file_copies.to_apply(repo, carried, hint, may_overwrite=_recoverable(view, names))
    file_copies.apply(repo, missing, "mend that, and restore again")
    automatic.take_snapshot(view)
    if chosen["left_out"] and not wanted:
        view.warn(f"this snapshot does not hold {text.list_first(chosen['left_out'])}")
    return chosen | {"files": names}


def _recoverable(view: View, names: list[str]) -> set[str]:
    """Take a snapshot, and return those of the files whose present content is in it or is committed."""
    repo = view.repo
    snapshot_id = _take_or_fail(view, "none", names).snapshot_id
    saved: set[str] = set()
    if snapshot_id:
        with storage.opened(repo) as db:
            saved = db.files(snapshot_id).keys() & set(names)
        if saved:
            view.warn(
                f"what {text.list_first(sorted(saved), 3)} held is in the snapshot {snapshot_id[: automatic.ID_LENGTH]}"
            )
    return saved | _committed(repo, [name for name in names if name not in saved])


def _committed(repo: Repo, names: list[str]) -> set[str]:
    """Return those of the files whose content equals git's own copy. It looks inside submodules too."""
    present = working_tree.blob_ids(repo, names)
    if not present:
        return set()
    staged = repo.must("ls-files", "-z", "--stage", "--recurse-submodules")
    return {path for path, (_, blob, _) in staged.entries() if present.get(path) == blob}
