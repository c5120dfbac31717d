"""Carrying on where an earlier holder stopped, whether or not it said anything."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from turgit import text
from turgit.errors import TurError
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import EarlierWork, Task, files_named_by, holder_id, open_packet
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.claims import edit_records, leases
from turgit.tasks.commits import branch_names, own_commits, progress
from turgit.tasks.snapshots import limits, storage

if TYPE_CHECKING:
    from turgit.tasks.snapshots.file_copies import Carried

_MOST_HOLDERS, _MOST_FILES = 10, 100
_SEEN_HERE = "work-left-here"
"""The tasks and agents whose uncommitted work this clone has had, though it may since be committed or discarded."""


def _last_worker(task: Task) -> str | None:
    packet = open_packet(task)
    return holder_id(task) or (packet["from"] if packet else task["last_holder"])


def left_behind(
    view: View, task: Task, agent_id: str, branch: str | None
) -> tuple[str | None, list[Carried]]:
    """An agent's uncommitted work on a task, and the commit that it was made on.

    That is its last snapshot, less what it has committed since, and with what is newer in its worktree.
    """
    from turgit.tasks.snapshots import file_copies

    repo = view.repo
    seen = next(iter(storage.sightings(repo, 1, agent_id=agent_id, task_id=task["task_id"])), None)
    if seen:
        branch, place = seen["branch"], working_tree.other(repo, seen["worktree"])
    else:
        # Without a snapshot, only a branch of its own shows that the changes in a worktree are the agent's.
        place = working_tree.of_branch(repo, branch) if branch_names.is_topic(branch) else None
    is_own_branch = progress.is_own_branch(view, task, branch)
    named, edited = files_named_by(task), set(seen["edited"] if seen else ())
    recorded = [each for each in edit_records.recorded(repo) if seen and each.worktree == seen["worktree"]]
    others = {each.path for each in recorded if each.agent_id != agent_id}
    # A sighting names only the first few of them.
    edited |= {each.path for each in recorded if (each.agent_id, each.task_id) == (agent_id, task["task_id"])}

    def is_its(path: str) -> bool:
        if is_own_branch or path in edited or path_patterns.any_covers(named, path):
            return True
        return not (named or edited or path in others or leases.guards(view, [path]).owner(path))

    found, base = {}, seen and seen["head"]
    has_base = base is None or storage.restore_commits(repo, base)
    if seen and seen["snapshot_id"]:
        tip = own_commits.branches(view).local(branch)
        # If the base was rewritten and pruned, the commits' dates tell which came after the snapshot.
        since = [f"^{base}"] if has_base else [f"--since={seen['timestamp']}"]
        committed = _committed(repo, tip, since if base else [], None if is_own_branch else agent_id)
        saved = storage.contents(
            repo,
            seen["snapshot_id"],
            lambda path: is_its(path) and path not in committed,
            with_submodules=False,
        )
        found = {each.path: each for each in saved}
    if not has_base:
        base = None
    if place and place.branch == branch:
        changes, _ = limits.without_crowded_folders(working_tree.uncommitted(place), edited)
        live = [each for each in changes if is_its(each.path) and not each.is_submodule]
        read = (file_copies.read(place, each) for each in live)
        found |= {each.path: each for each in read if len(each.data) <= file_copies.MOST}
        base = place.head if live else base
    return base, [each for _, each in sorted(found.items()) if each.base or each.form != file_copies.DELETED]


def _committed(repo: Repo, tip: str | None, since: list[str], agent_id: str | None) -> set[str]:
    """Return the files that a branch's commits change. `since` are the arguments that limit the commits."""
    if not tip:
        return set()
    whose = ["-i", f"--grep=^Tur-Agent: {agent_id.replace('.', '[.]')}$"] if agent_id else []
    flags = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "-z", *whose)
    return set(repo.run("log", *flags, tip, *since, "--").fields())


def _described(view: View, task: Task, agent_id: str) -> EarlierWork | None:
    branch, packet = task.get("branch"), open_packet(task)
    base = None
    carried: list[Carried] = []
    with contextlib.suppress(TurError):  # a worktree that can't be read is no reason to refuse the task
        base, carried = left_behind(view, task, agent_id, branch)
    if carried:
        _note_was_here(view, task, agent_id)
    head = own_commits.branches(view).newest(branch) or base or (packet and packet.get("head"))
    commits = progress.commits(view, task, head)
    if not (commits or carried or branch_names.is_topic(branch)):
        return None
    return {
        "agent_id": agent_id,
        "branch": branch,
        "head": head if head and view.repo.commit_of(head) else None,
        "commits": commits,
        "uncommitted": [text.printable(each.path) for each in carried[:_MOST_FILES]],
    }


def with_earlier_work(view: View, task: Task) -> Task:
    """The task with a record of where its last holder's work is. Call it before that holder is replaced."""
    agent_id = _last_worker(task)
    if agent_id is None:
        return task
    question = ("earlier work", view.repo.root, text.compact(task))
    work = working_tree.remembered(question, lambda: _described(view, task, agent_id))
    earlier = [each for each in task.get("earlier_work", []) if each["agent_id"] != agent_id]
    has_record = len(earlier) < len(task.get("earlier_work", []))
    if work is None:
        is_outdated = has_record and _was_here(view, task, agent_id)
        return {**task, "earlier_work": earlier} if is_outdated else task
    if has_record and is_in_another_clone(view, task):
        return task  # that clone knew more
    return {**task, "earlier_work": [*earlier, work][-_MOST_HOLDERS:]}


def is_in_another_clone(view: View, task: Task) -> bool:
    """Whether its last holder left uncommitted work that this clone has never had, and that no handover carries."""
    work, packet = latest(task), open_packet(task)
    carried = changes["taken"] if packet and (changes := packet.get("changes")) else []
    if work is None or set(work["uncommitted"]) <= set(carried):
        return False
    agent_id = work["agent_id"]
    return not (_was_here(view, task, agent_id) or left_behind(view, task, agent_id, work["branch"])[1])


def _note_was_here(view: View, task: Task, agent_id: str) -> None:
    with view.local.edit(_SEEN_HERE, most=1000) as seen:
        seen[f"{task['task_id']} {agent_id}"] = True


def _was_here(view: View, task: Task, agent_id: str) -> bool:
    return f"{task['task_id']} {agent_id}" in view.local.read(_SEEN_HERE)


def latest(task: Task) -> EarlierWork | None:
    """An agent that held the task and did nothing doesn't hide the work of the one before it."""
    earlier = task.get("earlier_work", [])[::-1]
    with_work = (each for each in earlier if each["commits"] or each["uncommitted"])
    return next(with_work, next(iter(earlier), None))


def next_step(view: View, task: Task) -> str:
    """What brings the earlier work into this checkout, or nothing if it is here."""
    from turgit.tasks.snapshots import file_copies

    work, task_id = latest(task), task["task_id"]
    if work is None:
        return ""
    is_elsewhere = branch_names.is_topic(work["branch"]) and work["branch"] != view.repo.branch
    if is_elsewhere and not (work["head"] and view.repo.is_ancestor(work["head"], "HEAD")):
        return f"To go on from there: tur task start {task_id}"
    if not work["uncommitted"] or _has_gone_on(view, task, work):
        return ""
    carried = left_behind(view, task, work["agent_id"], work["branch"])[1]
    if not carried:
        return "This clone has no snapshot of those files."
    return (
        ""
        if file_copies.is_present(view.repo, carried)
        else f"To get those files: tur task claim {task_id} --apply"
    )


def _has_gone_on(view: View, task: Task, work: EarlierWork) -> bool:
    """Whether the caller has had those files itself, and may since have changed them."""
    if view.is_me(work["agent_id"]):
        return False
    own = storage.sightings(view.repo, 50, agent_id=view.me, task_id=task["task_id"])
    snapshot_ids = [each["snapshot_id"] for each in own if each["snapshot_id"]]
    return storage.have_held(view.repo, snapshot_ids, work["uncommitted"])


def apply_afterwards(tx: Transaction, task: Task) -> bool:
    """Restore the last holder's uncommitted work here, once the claim stands. False if there is none."""
    from turgit.tasks.snapshots import file_copies, saved_work

    work, task_id = latest(task), task["task_id"]
    agent_id, branch = (work["agent_id"], work["branch"]) if work else (tx.me, task.get("branch"))
    base, carried = left_behind(tx, task, agent_id, branch)
    if not carried:
        return False
    where = f"{branch or 'commit'} at {(base or '')[:10]}"
    hint = (
        f"they were made on {where}: commit your own edits, or go on in a worktree: tur task start {task_id}"
    )
    file_copies.to_apply(tx.repo, carried, hint)
    again = f"{task_id} is yours; mend that, and get the rest: tur task claim {task_id} --apply"
    # Checked again, since a file may be edited while the remote confirms the claim.
    tx.afterwards.append(
        lambda: file_copies.apply(tx.repo, file_copies.to_apply(tx.repo, carried, hint), again)
    )
    saved_work.keep_afterwards(tx, task_id)
    return True
