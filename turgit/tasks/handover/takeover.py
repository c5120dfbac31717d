"""Finds and restores the work of a task's previous holder, with or without a handover."""

from __future__ import annotations

from turgit import log, text
from turgit.errors import TurError
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import EarlierWork, Task, files_named_by, holder_id, open_handover
from turgit.store.local import Record
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.claims import edit_records, leases
from turgit.tasks.commits import branch_names, own_commits, progress, task_worktree
from turgit.tasks.snapshots import automatic, file_copies, limits, storage
from turgit.tasks.snapshots.file_copies import FileCopy

_MAX_HOLDERS = 10
_MAX_FILES = 100
_SEEN_HERE: Record[dict[str, bool]] = Record("work-left-here", max_keys=1000)
"""The tasks and agents whose uncommitted work this clone has had, though it may since be committed or discarded."""


def _last_worker(task: Task) -> str | None:
    packet = open_handover(task)
    return holder_id(task) or (packet["from"] if packet else task["last_holder"])


def uncommitted_work(
    view: View, task: Task, agent_id: str, branch: str | None
) -> tuple[str | None, list[FileCopy]]:
    """Return the commit that an agent last worked on for a task, and its uncommitted files.

    Those are its last snapshot, without what it has committed since, and with anything newer in its worktree.
    """
    repo = view.repo
    seen = next(iter(storage.sightings(repo, 1, agent_id=agent_id, task_id=task["task_id"])), None)
    if seen:
        branch = seen["branch"]
        place = working_tree.open_worktree(repo, seen["worktree"])
    else:
        # Without a snapshot, only a branch of its own shows that the changes in a worktree are the agent's.
        place = working_tree.open_for_branch(repo, branch) if branch_names.is_topic(branch) else None
    is_own_branch = progress.is_own_branch(view, task, branch)
    named = files_named_by(task)
    edited = set(seen["edited"] if seen else ())
    recorded = [each for each in edit_records.recorded(repo) if seen and each.worktree == seen["worktree"]]
    others = {each.path for each in recorded if each.agent_id != agent_id}
    # A sighting names only the first few of them.
    edited |= {each.path for each in recorded if (each.agent_id, each.task_id) == (agent_id, task["task_id"])}

    def is_agents_file(path: str) -> bool:
        if is_own_branch or path in edited or path_patterns.any_covers(named, path):
            return True
        return not (named or edited or path in others or leases.guards(view, [path]).owner(path))

    found = {}
    base = seen["head"] if seen else None
    has_base = base is None or storage.restore_commits(repo, base)
    if seen and seen["snapshot_id"]:
        tip = own_commits.branches(view).local(branch)
        # If the base was rewritten and pruned, the commits' dates tell which came after the snapshot.
        since = [f"^{base}"] if has_base else [f"--since={seen['timestamp']}"]
        committed = _committed_files(repo, tip, since if base else [], None if is_own_branch else agent_id)
        saved = storage.contents(
            repo,
            seen["snapshot_id"],
            lambda path: is_agents_file(path) and path not in committed,
            with_submodules=False,
        )
        found = {each.path: each for each in saved}
    if not has_base:
        base = None
    if place and place.branch == branch:
        changes, _ = limits.without_crowded_folders(working_tree.uncommitted(place), edited)
        live = [each for each in changes if is_agents_file(each.path) and not each.is_submodule]
        read = (file_copies.read(place, each) for each in live)
        found |= {each.path: each for each in read if len(each.data) <= file_copies.MAX_BYTES}
        if live:
            base = place.head
    return base, [each for _, each in sorted(found.items()) if each.base or each.form != file_copies.DELETED]


def _committed_files(repo: Repo, tip: str | None, since: list[str], agent_id: str | None) -> set[str]:
    """Return the files that a branch's commits change. `since` are the arguments that limit the commits."""
    if not tip:
        return set()
    whose = ["-i", f"--grep=^Tur-Agent: {agent_id.replace('.', '[.]')}$"] if agent_id else []
    flags = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "-z", *whose)
    return set(repo.run("log", *flags, tip, *since, "--").fields())


def _describe_work(view: View, task: Task, agent_id: str) -> EarlierWork | None:
    """Return the record of an agent's branch, commits and uncommitted files, or None if it left nothing."""
    moved = task_worktree.locate(view, task)
    branch = moved.branch if moved else task.get("branch")
    packet = open_handover(task)
    base = None
    carried: list[FileCopy] = []
    with log.ignoring(TurError):  # a worktree that can't be read is no reason to refuse the task
        base, carried = uncommitted_work(view, task, agent_id, branch)
    if carried:
        _note_was_here(view, task, agent_id)
    head = own_commits.branches(view).newest(branch) or base or (packet and packet.get("head"))
    if moved:
        head = moved.head
    commits = progress.commits(view, task, head)
    if not (commits or carried or branch_names.is_topic(branch)):
        return None
    return {
        "agent_id": agent_id,
        "branch": branch,
        "head": head if head and view.repo.commit_of(head) else None,
        "commits": commits,
        "uncommitted": [text.printable(each.path) for each in carried[:_MAX_FILES]],
    }


def with_earlier_work(view: View, task: Task) -> Task:
    """Return the task with a record of where its last holder's work is. Call this before replacing that holder."""
    agent_id = _last_worker(task)
    if agent_id is None:
        return task
    question = ("earlier work", view.repo.root, text.compact(task))
    work = working_tree.cached(question, lambda: _describe_work(view, task, agent_id))
    earlier = [each for each in task.get("earlier_work", []) if each["agent_id"] != agent_id]
    has_record = len(earlier) < len(task.get("earlier_work", []))
    if work is None:
        is_outdated = has_record and _was_here(view, task, agent_id)
        return {**task, "earlier_work": earlier} if is_outdated else task
    if has_record and is_in_another_clone(view, task):
        return task  # that clone knew more
    earlier = [_without_committed_files(view, each, work["head"]) for each in earlier]
    return {**task, "earlier_work": [*earlier, work][-_MAX_HOLDERS:]}


def as_completed(view: View, task: Task, head: str | None) -> Task:
    """Return a task that is completed at `head`, without the earlier holders' files that are no longer waiting.

    Files that were in this clone have been committed or discarded by now. Those of another clone may not have been.
    """
    if not task.get("earlier_work"):
        return task
    earlier: list[EarlierWork] = [
        {**each, "uncommitted": []}
        if _was_here(view, task, each["agent_id"])
        else _without_committed_files(view, each, head)
        for each in task["earlier_work"]
    ]
    return {**task, "earlier_work": earlier}


def _without_committed_files(view: View, work: EarlierWork, tip: str | None) -> EarlierWork:
    """Return an earlier holder's record without the uncommitted files that later commits have changed."""
    if not (work["uncommitted"] and work["head"]) or work["head"] == tip:
        return work
    committed = _committed_files(view.repo, tip, ["--first-parent", "--no-merges", f"^{work['head']}"], None)
    return {**work, "uncommitted": [path for path in work["uncommitted"] if path not in committed]}


def is_in_another_clone(view: View, task: Task) -> bool:
    """Return whether the last holder left uncommitted work that neither this clone nor a handover has."""
    work = latest(task)
    packet = open_handover(task)
    changes = packet.get("changes") if packet else None
    carried = changes["taken"] if changes else []
    if work is None or set(work["uncommitted"]) <= set(carried):
        return False
    agent_id = work["agent_id"]
    return not (_was_here(view, task, agent_id) or uncommitted_work(view, task, agent_id, work["branch"])[1])


def _note_was_here(view: View, task: Task, agent_id: str) -> None:
    with view.local.edit(_SEEN_HERE) as seen:
        seen[f"{task['task_id']} {agent_id}"] = True


def _was_here(view: View, task: Task, agent_id: str) -> bool:
    """Return whether this clone has ever had the agent's uncommitted work on the task."""
    return f"{task['task_id']} {agent_id}" in view.local.read(_SEEN_HERE)


def latest(task: Task) -> EarlierWork | None:
    """Return the latest earlier holder's record that has commits or files, or else simply the latest."""
    earlier = task.get("earlier_work", [])[::-1]
    with_work = (each for each in earlier if each["commits"] or each["uncommitted"])
    return next(with_work, next(iter(earlier), None))


def next_step(view: View, task: Task) -> str:
    """Return a hint on how to get the earlier work into this checkout, or "" if it is here."""
    work = latest(task)
    task_id = task["task_id"]
    if work is None:
        return ""
    is_elsewhere = branch_names.is_topic(work["branch"]) and work["branch"] != view.repo.branch
    if is_elsewhere and not (work["head"] and view.repo.is_ancestor(work["head"], "HEAD")):
        return f"To go on from there: tur task start {task_id}"
    if not work["uncommitted"] or _caller_had_files(view, task, work):
        return ""
    carried = uncommitted_work(view, task, work["agent_id"], work["branch"])[1]
    if not carried:
        return "This clone has no snapshot of those files."
    if file_copies.is_present(view.repo, carried):
        return ""
    return f"To get those files: tur task claim {task_id} --apply"


def _caller_had_files(view: View, task: Task, work: EarlierWork) -> bool:
    """Return whether the caller's own snapshots have held the earlier holder's files."""
    if view.is_me(work["agent_id"]):
        return False
    own = storage.sightings(view.repo, 50, agent_id=view.me, task_id=task["task_id"])
    snapshot_ids = [each["snapshot_id"] for each in own if each["snapshot_id"]]
    return storage.have_held(view.repo, snapshot_ids, work["uncommitted"])


def apply_afterwards(tx: Transaction, task: Task) -> bool:
    """Restore the last holder's uncommitted work here after the transaction. Return False if there is none."""
    work = latest(task)
    task_id = task["task_id"]
    agent_id, branch = (work["agent_id"], work["branch"]) if work else (tx.me, task.get("branch"))
    base, carried = uncommitted_work(tx, task, agent_id, branch)
    if not carried:
        return False
    where = f"{branch or 'commit'} at {(base or '')[:10]}"
    hint = (
        f"they were made on {where}: commit your own edits, or go on in a worktree: tur task start {task_id}"
    )
    again = f"{task_id} is yours; mend that, and get the rest: tur task claim {task_id} --apply"
    write_afterwards(tx, carried, hint, again)
    automatic.snapshot_afterwards(tx, task_id)
    return True


def write_afterwards(tx: Transaction, carried: list[FileCopy], clash_hint: str, retry_hint: str) -> None:
    """Raise now if the files would overwrite anything, and otherwise write them after the transaction."""
    file_copies.to_apply(tx.repo, carried, clash_hint)
    # Check again then, because a file may be edited while the remote confirms the claim.
    tx.afterwards.append(
        lambda: file_copies.apply(tx.repo, file_copies.to_apply(tx.repo, carried, clash_hint), retry_hint)
    )
