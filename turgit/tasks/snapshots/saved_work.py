"""`tur snapshot`, and the snapshots that hooks and checkpoints take without being asked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from turgit import text, times
from turgit.errors import KeyNotFoundError, TurError, ValidationError
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import CLOSED, TASK, UNLANDED, Task, author_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup, snapshots
from turgit.tasks.claims import edit_guards, edit_records, leases
from turgit.tasks.claims.edit_records import Edit
from turgit.tasks.commits import branch_names
from turgit.tasks.snapshots import Report, Sighting, limits
from turgit.tasks.snapshots.database import EVICTED, Database

if TYPE_CHECKING:
    from turgit.model.results import Snapshot, SnapshotPatch
    from turgit.store.transaction import Transaction

_ID_LENGTH = 12


def _own_edits(repo: Repo, agent_id: str) -> list[str]:
    return [
        each.path
        for each in edit_records.recorded(repo)
        if (each.agent_id, each.worktree) == (agent_id, repo.root)
    ]


def _keep(
    view: View,
    repo: Repo,
    agent_id: str,
    task_id: str | None,
    named: Sequence[str] = (),
    report: Report = "new",
) -> None:
    """Take a snapshot. A failure, such as a full disk, is only a warning, so that the agent can continue."""
    if repo.worktree is None:
        return
    own = _own_edits(repo, agent_id)
    try:
        warnings = snapshots.take(repo, agent_id, task_id, view.now, own, named, report).warnings
    except (TurError, OSError) as error:
        warnings = [f"no snapshot of the uncommitted work could be taken: {text.one_line(str(error), 300)}"]
    for warning in warnings:
        view.warn(warning)


def _unfinished_tasks(view: View) -> list[Task]:
    """Return the tasks that the caller holds, or has completed but not landed."""
    unlanded = [task for task in view.scan(TASK, landing=UNLANDED) if view.is_me(author_of(task))]
    return [*leases.own(view), *unlanded]


@query
def task_branches(view: View) -> set[str | None]:
    """Return the topic branches of the caller's unfinished tasks."""
    return {
        task.get("branch") for task in _unfinished_tasks(view) if branch_names.is_topic(task.get("branch"))
    }


@query
def task_worktree(view: View) -> str | None:
    """Where the branch of the caller's task is checked out, if that is another worktree."""
    task = lookup.active(view)
    if not (task and branch_names.is_topic(task.get("branch")) and task.get("branch") != view.repo.branch):
        return None
    place = working_tree.of_branch(view.repo, task.get("branch"))
    return place.worktree if place else None


def _active_id(view: View) -> str | None:
    """Return the id of the caller's task that is worked on in this worktree."""
    task = None if task_worktree(view) else lookup.active(view)
    if task is None and branch_names.is_topic(view.repo.branch):
        task = next(
            (each for each in _unfinished_tasks(view) if each.get("branch") == view.repo.branch), None
        )
    return task and task["task_id"]


@query
def keep(view: View, report: Report = "new") -> None:
    """Snapshot this worktree as the caller's work on its task."""
    _keep(view, view.repo, view.me, _active_id(view), report=report)


@query
def keep_unclaimed(view: View) -> None:
    """Snapshot this worktree without a task, because the work in it may not be the caller's."""
    _keep(view, view.repo, view.me, None, report="none")


@query
def keep_worktrees(view: View, folders: Sequence[str]) -> None:
    """Snapshot other worktrees, without a task."""
    for folder in folders:
        repo = working_tree.other(view.repo, folder)
        if repo:
            _keep(view, repo, view.me, None, report="none")


def keep_afterwards(tx: Transaction, task_id: str | None = None) -> None:
    """For a write that is a checkpoint. The worktree is read once the write's lock is free."""
    if tx.caller.in_charge:
        return  # what is uncommitted where the panel runs is not that person's work on the task
    agent_id, active = tx.me, lookup.active(tx)
    other = None if task_id else working_tree.other(tx.repo, task_worktree(tx))
    task_id = task_id or (active and active["task_id"])
    tx.afterwards.append(lambda: _keep(tx, other or tx.repo, agent_id, task_id))


@query
def after_tool(view: View, named: Sequence[str], since: int | None) -> None:
    """Note which edits are the caller's, and take a snapshot.

    An edit tool has `named` its files. Any other tool is taken to have made what changed `since` it began, unless
    that is another agent's.
    """
    repo, task_id = view.repo, _active_id(view)

    def with_own(known: list[Edit]) -> list[Edit]:
        guards = leases.guards(view, [each.path for each in changes]) if since is not None else None
        taken = {
            each.path for each in known if view.is_me(each.agent_id) or view.caller.is_at_work(each.agent_id)
        }

        def is_ours(path: str) -> bool:
            if path in named or guards is None or since is None:
                return path in named
            holder = guards.owner(path)
            return (
                path not in taken
                and (not holder or view.is_me(holder.agent_id))
                and edit_records.changed_since(repo, path, since)
            )

        ours = {
            each.path: Edit(each.path, view.me, task_id, each.base, repo.root)
            for each in changes
            if is_ours(each.path)
        }
        # A file that several agents may change holds the edits of them all.
        staying = [
            each
            for each in known
            if each.path not in ours or (not view.is_me(each.agent_id) and edit_guards.is_shared(view, each))
        ]
        return [*staying, *ours.values()]

    with working_tree.one_look():
        uncommitted = working_tree.uncommitted(repo)
        changes, _ = limits.without_crowded_folders(uncommitted, named)
        edit_records.update(repo, uncommitted, with_own)
        _keep(view, repo, view.me, task_id, named)


def _described(db: Database, snapshot_id: str, task_id: str | None = None) -> Snapshot:
    """Describe a snapshot. If several agents saw it, it is attributed to the first."""
    *_, (_, first) = db.sightings(snapshot_id=snapshot_id, task_id=task_id)
    files = db.files(snapshot_id)
    evicted = [path for path in files if files[path].mode == EVICTED]
    return {
        "id": snapshot_id[:_ID_LENGTH],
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
    with snapshots.opened(view.repo) as db:
        return [_described(db, each, task_id) for each in islice(_snapshot_ids(view, db, task_id), limit)]


def _take_or_fail(view: View, report: Report, named: Sequence[str] = ()) -> snapshots.Taken:
    own = _own_edits(view.repo, view.me)
    return snapshots.take(view.repo, view.me, _active_id(view), view.now, own, named, report)


@query
def take(view: View) -> Snapshot | None:
    """Snapshot this worktree's uncommitted work now. If nothing has changed, that gives the latest one again."""
    taken = _take_or_fail(view, "all")
    for warning in taken.warnings:
        view.warn(warning)
    if taken.snapshot_id is None:
        return None
    with snapshots.opened(view.repo) as db:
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
        holding = snapshots.holding(db, partial(path_patterns.covers, target))
        found = [each for each in found if each in holding]
    if found:
        return found[0]
    conditions = {"with the id": prefix, "of": task_id, "that holds": ", ".join(wanted)}
    what = "".join(f" {word} {text.one_line(value, 200)}" for word, value in conditions.items() if value)
    raise KeyNotFoundError(f"this clone has no snapshot{what}", "list them: tur snapshot list")


@query
def show(view: View, *, snapshot_id: Annotated[str, "Default: the latest"] | None = None) -> SnapshotPatch:
    """A snapshot's changes, as a patch."""
    from turgit.tasks.snapshots import patch

    with snapshots.opened(view.repo) as db:
        full_id = _find(view, db, snapshot_id)
        head = next(db.sightings(snapshot_id=full_id))[1]["head"]
        if head and not snapshots.restore_commits(view.repo, head):
            head = None
        return {**_described(db, full_id), "diff": patch.of_files(view.repo, db, db.files(full_id), head)}


@query
def drop(view: View, *, snapshot_id: str) -> Snapshot:
    """Delete a snapshot for good, with the content that no other snapshot holds."""
    with snapshots.opened(view.repo) as db:
        full_id = _find(view, db, snapshot_id)
        dropped = _described(db, full_id)
    snapshots.drop(view.repo, full_id)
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
    from turgit.tasks.handover import carried_changes

    repo = view.repo
    wanted = [path_patterns.target(repo, each) for each in files]
    with snapshots.opened(repo) as db:
        full_id = _find(view, db, snapshot_id, task_id, wanted)
        chosen = _described(db, full_id, task_id)
    carried = snapshots.contents(
        repo, full_id, lambda path: not wanted or path_patterns.any_covers(wanted, path)
    )
    names = [each.path for each in carried]
    hint = "move that away, or leave it out with --file PATH, and restore again"
    missing = carried_changes.to_apply(repo, carried, hint, may_overwrite=_recoverable(view, names))
    carried_changes.apply(repo, missing, "mend that, and restore again")
    keep(view)
    if chosen["left_out"] and not wanted:
        view.warn(f"this snapshot does not hold {text.some(chosen['left_out'])}")
    return chosen | {"files": names}


def _recoverable(view: View, names: list[str]) -> set[str]:
    """Take a snapshot, and return those of the files whose present content is in it or is committed."""
    repo = view.repo
    snapshot_id = _take_or_fail(view, "none", names).snapshot_id
    saved: set[str] = set()
    if snapshot_id:
        with snapshots.opened(repo) as db:
            saved = db.files(snapshot_id).keys() & set(names)
        if saved:
            view.warn(
                f"what {text.some(sorted(saved), 3)} held is in the snapshot {snapshot_id[:_ID_LENGTH]}"
            )
    return saved | _committed(repo, [name for name in names if name not in saved])


def _committed(repo: Repo, names: list[str]) -> set[str]:
    """Return those of the files whose content equals git's own copy. It looks inside submodules too."""
    present = working_tree.blob_ids(repo, names)
    if not present:
        return set()
    found = set()
    for line in repo.must("ls-files", "-z", "--stage", "--recurse-submodules").fields():
        facts, _, path = line.partition("\t")
        if present.get(path) == facts.split()[1]:
            found.add(path)
    return found


def drop_old(view: View, dry_run: bool = False) -> list[str]:
    """Drop the snapshots that are past `janitor.retention`, except each open task's latest. Return their ids."""
    cutoff = view.now - times.duration(view.setting("janitor.retention"))
    tasks_with_snapshot = set()

    def should_keep(sighting: Sighting) -> bool:
        task_id = sighting["task_id"]
        task = view.get(TASK, task_id) if task_id and task_id not in tasks_with_snapshot else None
        if sighting["snapshot_id"]:
            tasks_with_snapshot.add(task_id)
        is_open = task is not None and task["status"] not in CLOSED
        return is_open or times.seconds(sighting["timestamp"]) >= cutoff

    return [each[:_ID_LENGTH] for each in snapshots.thin_out(view.repo, should_keep, dry_run)]
