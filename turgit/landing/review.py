"""`tur task diff` and `tur task review`: showing a task's own change, and approving or rejecting it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.errors import InvalidTransitionError, LandingError, UsageError
from turgit.git import path_patterns, working_tree
from turgit.model.landing import LANDED, Landing, open_concerns
from turgit.model.review import Review
from turgit.model.run import ATTEMPT, PendingVerdict
from turgit.model.task import TASK, Task, author_of, files_named_by, landing_of
from turgit.store.operation import Reach, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import concerns, lookup, reviews
from turgit.tasks.commits import fetching, landing_state, on_trunk, own_commits, task_worktree
from turgit.tasks.commits.own_commits import Work
from turgit.team import messages
from turgit.worktrees import pushed_work

if TYPE_CHECKING:
    from turgit.landing.queue import Outcome
    from turgit.model.results import CodeDiff

MAX_PATHS = 500
"""With this many files, a diff is not limited to the task's own."""


@query
def diff(view: View, *, task_id: str | None = None, stat: bool = False) -> CodeDiff:
    """A task's own code changes, without the work that it was built on. For an open task, uncommitted ones too."""
    owning = landing_state.own_unlanded_on_branch(view) if task_id is None and not lookup.held(view) else []
    (task,) = landing_state.current(view, owning[:1] or [lookup.named_or_active(view, task_id)])
    work = landing_of(task)
    branch = task.get("branch")
    refs = own_commits.branches(view)
    if branch and not work and refs.remote and view.context.is_shared() and not refs.newest(branch):
        pushed_work.fetch_backup(view, task)  # it is worked on in another clone
    base, head, files = change_of(view, task)
    patch = b""
    if files:
        flags = ("--no-ext-diff", "--no-color", "--no-relative", "--stat" if stat else "--patch")
        paths = files if len(files) < MAX_PATHS else []
        patch = view.repo.must("--literal-pathspecs", "diff", *flags, base, head, "--", *paths).data
    return {
        "task_id": task["task_id"],
        "files": files,
        "diff": patch.decode("utf-8", "replace"),
        "concerns": work.get("concerns", []) if work else [],
    }


def change_of(view: View, task: Task) -> Work:
    """Return the two commits whose difference is a task's own change, and the files that it changed."""
    work = landing_of(task)
    return _completed_change(view, task, work) if work else _unfinished_change(view, task)


def _completed_change(view: View, task: Task, work: Landing) -> Work:
    """Return the commits to compare for a completed task, and its files."""
    repo = view.repo
    base = work.get("base", work["head"])
    head = work["head"]
    if not repo.commit_of(head) and work["commit"] and not work.get("marked"):
        base, head = f"{work['commit']}^", work["commit"]  # only its squash is here
    if not (fetching.fetch_commit(view, task, head) and repo.commit_of(base)):
        hint = fetching.how_to_get(task, work["branch"])
        raise LandingError(
            f"the commits of {task['task_id']} are not in this clone", hint, task_id=task["task_id"]
        )
    landed = on_trunk.landed_change(view, task, work) if work["commit"] and work["commit"] != head else None
    if landed:
        return Work(landed.before, landed.after, work["files"])
    return Work(on_trunk.diff_base(view, task, base, head), head, work["files"])


def _unfinished_change(view: View, task: Task) -> Work:
    """Return the commits to compare for an open task, with its uncommitted changes, and its files."""
    refs = own_commits.branches(view)
    moved = task_worktree.locate(view, task)
    branch = moved.branch if moved else task.get("branch")
    tip = moved.head if moved else refs.newest(branch) or view.repo.commit_of(fetching.backup_ref(task))
    if tip is None:
        return Work("", "", [])
    own = own_commits.own_work(view, task, tip) or own_commits.work_on_trunk(view, task, tip)
    committed = (
        Work(on_trunk.diff_base(view, task, own.base, own.head), tip, own.files)
        if own
        else Work(tip, tip, [])
    )
    there = (moved and moved.detached_in) or working_tree.open_for_branch(view.repo, branch)
    if there is None:
        return committed
    changes = [each for each in working_tree.uncommitted(there) if not each.is_submodule]
    if branch == refs.trunk:  # several tasks may share that checkout
        changes = [each for each in changes if path_patterns.any_covers(files_named_by(task), each.path)]
    files = sorted({*committed.files, *(each.path for each in changes)})
    return Work(committed.base, working_tree.as_commit(there, changes), files)


@write("task.review", Reach.AROUND)
def review(
    tx: Transaction, *, task_id: str, approve: bool = False, reject: bool = False, note: str = ""
) -> Task:
    """Approve a completed task's present commits, or reject the task until somebody approves it."""
    if approve == reject:
        raise UsageError("a review either approves or rejects", "give --approve or --reject")
    (task,) = landing_state.current(tx, [lookup.get(tx, task_id)])
    task_id = task["task_id"]
    work = landing_of(task)
    head = reviews.head_of(task)
    author = author_of(task)
    if work and work["state"] == LANDED and reject:
        hint = f'to take it off the trunk: tur task revert {task_id} -n "WHY"'
        raise InvalidTransitionError(f"{task_id} has landed already", hint, task_id=task_id)
    if head is None or not reviews.is_reviewable(task):
        raise InvalidTransitionError(
            f"{task_id} is not waiting to land", "see which are: tur task list --unlanded", task_id=task_id
        )
    if tx.is_me(author):
        hint = f'ask another: tur message send "Please review {task_id}"'
        raise InvalidTransitionError(
            f"{tx.me} wrote {task_id}, and so can't review it", hint, task_id=task_id
        )
    verdict: Review = {
        "verdict": "approved" if approve else "rejected",
        "by": tx.me,
        "at": tx.stamp,
        "head": head,
        "note": note,
    }
    attempt = tx.last(ATTEMPT, agent=tx.me)
    if attempt and attempt["role"] == "reviewer" and attempt["task_id"] == task_id:
        tx.did(f"has reached a verdict on {task_id}", task_id)
        pending = PendingVerdict(verdict=verdict["verdict"], head=head, note=tx.masked(note))
        tx.put(ATTEMPT, attempt | {"verdict": pending})
        return reviews.with_review(task, verdict)  # the runner stores the review once the reviewer has ended
    return record(tx, task, verdict)


def record(tx: Transaction, task: Task, verdict: Review) -> Task:
    """Add a review to a task, and tell its author."""
    task_id = task["task_id"]
    work = landing_of(task)
    author = author_of(task)
    approve = verdict["verdict"] == "approved"
    if approve and work:
        task = _without_refusal(tx, task, work)
        task, covered = concerns.approved(tx, task, work)
        verdict = verdict | {"concerns": covered}
    tx.did(f"{'approves' if approve else 'rejects'} the code of {task_id}", task_id)
    if author:
        note = text.one_line(verdict["note"], 4000)
        words = f"{verdict['by']} {verdict['verdict']} {task_id} at {verdict['head'][:10]}. {note}"
        messages.notify(tx, author, words.strip(), task_id, "inform" if approve else "warn")
    return tx.put(TASK, reviews.with_review(task, verdict))


def _without_refusal(view: View, task: Task, work: Landing) -> Task:
    """Return the task without the error of a landing that was refused only for want of an approval.

    Its stage stays, since that tells a runner that the landing was asked for.
    """
    wanted = obstacle(view, task)
    if work["error"] and (open_concerns(work) or (wanted and wanted["message"] == work["error"])):
        return {**task, "landing": {**work, "error": None}}
    return task


def obstacle(view: View, task: Task) -> Outcome | None:
    """Return why a task's reviews don't let it land, if they don't."""
    if not reviews.needs_approval(view, task):
        return None
    task_id = task["task_id"]
    message = f"{task_id} needs an approval of its present commits"
    hint = f"someone other than {author_of(task)} runs: tur task diff {task_id}; tur task review {task_id} --approve"
    rejection = reviews.rejection(task)
    if inherited := reviews.inherited_rejection(view, task):
        message += f". It is {inherited}"
    if rejection:
        reason = text.one_line(rejection["note"] or "no reason given", 300)
        message = f"{rejection['by']} rejected {task_id}: {reason}"
        if rejection["head"] == reviews.head_of(task):
            hint = f"fix it on its branch, or have it redone: tur task reopen {task_id}. Then it needs an approval"
    return {"kind": "waiting", "message": message, "hint": hint, "details": {}}
