"""`tur snapshot`, and the snapshots that hooks and checkpoints take without being asked."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

from turgit import text, times
from turgit.code import edits, paths, snapshots, worktree
from turgit.code.edits import Edit
from turgit.code.snapshots import Sighting
from turgit.errors import KeyNotFoundError, TurError, ValidationError
from turgit.git import Repo
from turgit.model.task import CLOSED, TASK
from turgit.store.operation import query
from turgit.store.packing import SNAPSHOTS_REF
from turgit.store.view import View
from turgit.tasks import branches, edited, leases, lookup

if TYPE_CHECKING:
    from turgit.model.results import Snapshot
    from turgit.store.transaction import Transaction


def _keep(repo: Repo, agent_id: str, task_id: str | None, now: float, warn: Callable[[str], None]) -> None:
    """Whatever goes wrong, a full disk too, it must not fail what the agent is doing."""
    if repo.worktree is None:
        return
    own = [
        each.path for each in edits.recorded(repo) if (each.agent_id, each.worktree) == (agent_id, repo.root)
    ]
    try:
        _warn_of_left_out(snapshots.take(repo, agent_id, task_id, now, own)[1], warn)
    except (TurError, OSError) as error:
        warn(f"no snapshot of the uncommitted work could be taken: {text.one_line(str(error), 200)}")


def _warn_of_left_out(names: list[str], warn: Callable[[str], None]) -> None:
    if names:
        warn(
            f"snapshots leave out {text.some(names)}: they hold no file over 10 MiB, "
            f"none that can't be read, and no repository"
        )


@query
def task_worktree(view: View) -> str | None:
    """Where the branch of the caller's task is checked out, if that is another worktree."""
    task = lookup.active(view)
    if not (task and branches.is_topic(task.get("branch")) and task.get("branch") != view.repo.branch):
        return None
    place = worktree.of_branch(view.repo, task.get("branch"))
    return place.worktree if place else None


def _active_id(view: View) -> str | None:
    """The caller's task, unless that is worked on in another worktree."""
    task = None if task_worktree(view) else lookup.active(view)
    return task and task["task_id"]


@query
def keep(view: View) -> None:
    _keep(view.repo, view.me, _active_id(view), view.now, view.warn)


@query
def keep_unclaimed(view: View) -> None:
    """For work that may not be the caller's, and so must not count as that of its task."""
    _keep(view.repo, view.me, None, view.now, view.warn)


def keep_afterwards(tx: Transaction, task_id: str | None = None) -> None:
    """For a write that is a checkpoint. The worktree is read once the write's lock is free."""
    if tx.caller.in_charge:
        return  # what is uncommitted where the panel runs is not that person's work on the task
    agent_id, active = tx.me, lookup.active(tx)
    other = None if task_id else worktree.other(tx.repo, task_worktree(tx))
    task_id = task_id or (active and active["task_id"])
    tx.afterwards.append(lambda: _keep(other or tx.repo, agent_id, task_id, tx.now, tx.warn))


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
                and edits.changed_since(repo, path, since)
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
            if each.path not in ours or (not view.is_me(each.agent_id) and edited.is_shared(view, each))
        ]
        return [*staying, *ours.values()]

    with worktree.one_look():
        changes = worktree.uncommitted(repo)
        edits.update(repo, changes, with_own)
        keep(view)


def _shown(repo: Repo, sightings: Sequence[Sighting], limit: int | None = None) -> list[Snapshot]:
    """A snapshot that several agents saw is listed once, as the first one's."""
    first = {each["commit"]: each for each in sightings if each["commit"]}
    chosen = list(first.items())[:limit]
    files = snapshots.files_of(repo, [commit for commit, _ in chosen])
    return [
        {
            "id": commit[:12],
            "timestamp": each["timestamp"],
            "agent_id": each["agent_id"],
            "task_id": each["task_id"],
            "files": files[commit],
            "left_out": each["left_out"],
            "worktree": each["worktree"],
        }
        for commit, each in chosen
    ]


def _of_task(view: View, task_id: str | None) -> list[Sighting]:
    found = snapshots.sightings(view.repo, task_id=task_id)
    if task_id is not None and not found:
        lookup.get(view, task_id)  # which says so, if there is no such task
    return [each for each in found if each["commit"]]


@query
def list_snapshots(view: View, *, task_id: str | None = None, limit: int | None = None) -> list[Snapshot]:
    """This clone's snapshots of uncommitted work, newest first."""
    return _shown(view.repo, _of_task(view, task_id), limit)


@query
def take(view: View) -> Snapshot | None:
    """Snapshot this worktree's uncommitted work now. If nothing has changed, that gives the latest one again."""
    for afresh in (False, True):  # the second time, the one that was noted has been dropped
        commit, _ = snapshots.take(view.repo, view.me, _active_id(view), view.now, afresh=afresh)
        seen = snapshots.sightings(view.repo, 100, worktree=view.repo.root)
        if found := _shown(view.repo, [each for each in seen if commit and each["commit"] == commit]):
            _warn_of_left_out(found[0]["left_out"], view.warn)
            return found[0]
        if commit is None:
            break
    _warn_of_left_out(
        [each.path for each in worktree.uncommitted(view.repo) if _is_too_large(view.repo, each.path)],
        view.warn,
    )
    return None


def _is_too_large(repo: Repo, path: str) -> bool:
    full = repo.file_at(path)
    return full is not None and os.path.getsize(full) > snapshots.LARGEST


def _chosen(view: View, snapshot_id: str | None, task_id: str | None, wanted: Sequence[str]) -> Snapshot:
    found = _of_task(view, task_id)
    if snapshot_id is not None:
        found = [
            each
            for each in found
            if len(snapshot_id) > 3 and (each["commit"] or "").startswith(snapshot_id.lower())
        ]
        if len({each["commit"] for each in found}) > 1:
            raise ValidationError(f"several snapshots begin with {snapshot_id}", "give more of its id")
    elif task_id is None:  # another worktree's latest is most likely another agent's
        found.sort(key=lambda each: each["worktree"] != view.repo.root)
    for each in _shown(view.repo, found, None if wanted else 1):
        if all(any(paths.covers(target, name) for name in each["files"]) for target in wanted):
            return each
    what = "".join(
        f" {word} {text.one_line(value, 200)}"
        for word, value in (("with the id", snapshot_id), ("of", task_id), ("that holds", ", ".join(wanted)))
        if value
    )
    raise KeyNotFoundError(f"this clone has no snapshot{what}", "list them: tur snapshot list")


@query
def restore(
    view: View,
    *,
    snapshot_id: Annotated[str, "Default: the latest"] | None = None,
    task_id: str | None = None,
    files: Sequence[str] = (),
) -> Snapshot:
    """Write a snapshot's files into this worktree. What they overwrite goes into a snapshot first."""
    from turgit.code import carry

    repo, wanted = view.repo, [paths.target(view.repo, each) for each in files]
    chosen = _chosen(view, snapshot_id, task_id, wanted)
    commit = repo.commit_of(chosen["id"]) or chosen["id"]
    carried = snapshots.contents(repo, commit, lambda path: not wanted or paths.any_covers(wanted, path))
    hint = "move that away, or leave it out with --file PATH, and restore again"
    missing = carry.to_apply(
        repo, carried, hint, may_overwrite=_recoverable(view, [each.path for each in carried])
    )
    carry.apply(repo, missing, "mend that, and restore again")
    _keep(repo, view.me, _active_id(view), view.now, view.warn)
    return chosen | {"files": [each.path for each in carried]}


def _recoverable(view: View, names: list[str]) -> set[str]:
    """Those of the files that are committed or in a snapshot, once one has been taken. An ignored one is neither."""
    repo = view.repo
    commit, _ = snapshots.take(repo, view.me, _active_id(view), view.now)
    if commit and not repo.commit_of(commit):
        commit, _ = snapshots.take(repo, view.me, _active_id(view), view.now, afresh=True)
    saved = set(snapshots.files_of(repo, [commit])[commit] if commit else ())
    if overwritten := sorted(saved & set(names)):
        view.warn(f"what {text.some(overwritten, 3)} held is in the snapshot {(commit or '')[:12]}")
    unchanged = set(repo.must("ls-files", "-z").fields()) - {
        each.path for each in worktree.uncommitted(repo) if _is_too_large(repo, each.path)
    }
    return saved | unchanged


def drop_old(view: View, dry_run: bool = False) -> list[str]:
    """Those past `janitor.retention`, apart from the latest of each open task."""
    cutoff = view.now - times.duration(view.setting("janitor.retention"))

    def chosen(sightings: list[Sighting]) -> list[Sighting]:
        kept, done = [], set()
        for each in sightings:
            task = (
                view.get(TASK, each["task_id"]) if each["task_id"] and each["task_id"] not in done else None
            )
            if times.seconds(each["timestamp"]) >= cutoff or (task and task["status"] not in CLOSED):
                kept.append(each)
            if each["commit"]:
                done.add(each["task_id"])
        return kept

    has_any = view.repo.commit_of(SNAPSHOTS_REF)
    return [each[:12] for each in snapshots.thin_out(view.repo, chosen, dry_run)] if has_any else []
