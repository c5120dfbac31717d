"""A task's own code changes, and a verdict on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import git, text
from turgit.errors import InvalidTransitionError, LandingError, UsageError
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import TASK, UNLANDED, Review, Task, author_of, files_named_by, landing_of
from turgit.store.operation import Reach, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.commits import landing_state, own_commits
from turgit.team import messages

if TYPE_CHECKING:
    from turgit.model.results import CodeDiff


@query
def diff(view: View, *, task_id: str | None = None, stat: bool = False) -> CodeDiff:
    """A task's own code changes, without the work that it was built on. For an open task, uncommitted ones too."""
    meant = (
        next(iter(landing_state.owning_this_branch(view)), None)
        if task_id is None and not lookup.held(view)
        else None
    )
    (task,) = landing_state.current(view, [meant or lookup.to_write(view, task_id)])
    repo, refs, work = view.repo, own_commits.branches(view), landing_of(task)
    files: list[str] = []
    if work:
        base, head, files = work.get("base", work["head"]), work["head"], work["files"]
        if not repo.commit_of(head) and work["commit"] and not work.get("marked"):
            base, head = f"{work['commit']}^", work["commit"]  # only its squash is here
        if not (repo.commit_of(head) and repo.commit_of(base)):
            raise LandingError(
                f"the commits of {task['task_id']} are not in this clone",
                f"git fetch {refs.remote or 'origin'} {work['branch']}",
                task_id=task["task_id"],
            )
        base = own_commits.net_base(view, base, head)
    else:
        base = head = refs.newest(task.get("branch")) or ""
        if own := head and (
            own_commits.own_work(view, task, head) or own_commits.work_on_trunk(view, task, head)
        ):
            base, files = own_commits.net_base(view, own.base, own.head), own.files
        for place in (
            each for each in working_tree.checkouts(repo) if head and each.branch == task.get("branch")
        ):
            there, named = Repo(place.path, git.without_repository(repo.env)), files_named_by(task)
            changed = [
                each
                for each in working_tree.uncommitted(there)
                if not each.is_submodule
                and (place.branch != refs.trunk or path_patterns.any_covers(named, each.path))
            ]
            head, files = (
                working_tree.as_commit(there, changed),
                sorted({*files, *(each.path for each in changed)}),
            )
    flags = ("--no-ext-diff", "--no-color", "--no-relative", "--stat" if stat else "--patch")
    shown = (
        repo.must(
            "--literal-pathspecs", "diff", *flags, base, head, "--", *(files if len(files) < 500 else ())
        ).data
        if files
        else b""
    )
    return {"task_id": task["task_id"], "files": files, "diff": shown.decode("utf-8", "replace")}


@write("task.review", Reach.AROUND)
def review(
    tx: Transaction, *, task_id: str, approve: bool = False, reject: bool = False, note: str = ""
) -> Task:
    """Approve or reject the present commits of a task that waits to land. New commits void the verdict."""
    if approve == reject:
        raise UsageError("a review either approves or rejects", "give --approve or --reject")
    (task,) = landing_state.current(tx, [lookup.get(tx, task_id)])
    task_id, work, author = task["task_id"], landing_of(task), author_of(task)
    if work is None or work["state"] != UNLANDED:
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
        "head": work["head"],
        "note": note,
    }
    tx.did(f"{'approves' if approve else 'rejects'} the code of {task_id}", task_id)
    if author:
        words = f"{tx.me} {verdict['verdict']} {task_id} at {work['head'][:10]}. {text.one_line(note, 4000)}"
        messages.notify(tx, author, words.strip(), task_id, "inform" if approve else "warn")
    return tx.put(TASK, task | {"landing": {**work, "review": verdict}})
