"""The claim check that every gate makes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from turgit import text
from turgit.errors import (
    FileClaimedError,
    InvalidTransitionError,
    KeyNotFoundError,
    StoreError,
    UsageError,
    ValidationError,
)
from turgit.git import STATE_REF, commit_changes
from turgit.git.path_patterns import any_covers, files_named
from turgit.model import CONFIG_FILE
from turgit.model.task import TASK, UNLANDED, author_of, landing_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.claims import edit_guards, leases
from turgit.tasks.claims.leases import Hold
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.model.results import Verdict

LEAVE_IT = "leave it alone"
"""The advice for a file that is not staged."""


class Breach(NamedTuple):
    path: str
    holder: Hold
    commit: str | None = None

    def describe(self, now: float) -> str:
        where = f"commit {self.commit[:10]}: " if self.commit else ""
        return f"{where}{self.path} is claimed by {self.holder.describe(now)}"


def _mode(view: View) -> str:
    """How claims are enforced. A damaged task may hold a claim, so then nothing can be vouched for."""
    mode: str = view.setting("claims.enforce")
    for path, reason in view.damage().items() if mode != "off" else ():
        if path == CONFIG_FILE or path.startswith(f"{TASK.name}/"):
            if mode != "warn":
                raise StoreError(f"claims can't be checked, since the state is damaged: {reason}")
            view.warn(f"the state is damaged, and `tur doctor --fix` mends it: {reason}")
    return mode


def _verdict(view: View, mode: str, problems: list[str], hint: str, **details: Any) -> Verdict:
    if problems and mode != "warn":
        more = [f"and {len(problems) - 10} more"] if len(problems) > 10 else []
        raise FileClaimedError("\n".join(problems[:10] + more), hint, **details)
    for problem in problems[:10]:
        view.warn(problem)
    return {"status": "ok", "mode": mode, "conflicts": problems}


def _verdict_on(view: View, mode: str, breaches: list[Breach], hint: str) -> Verdict:
    files = list(dict.fromkeys(breach.path for breach in breaches))
    details = {"path": files[0], "files": files, **breaches[0].holder.details} if breaches else {}
    return _verdict(view, mode, [breach.describe(view.now) for breach in breaches], hint, **details)


def _ask_hint(view: View, holder: Hold, undo: str) -> str:
    hint = f'{undo}, or ask: tur message send {holder.agent_id} "..."'
    if not view.caller.is_named:
        hint += f"; if you are {holder.agent_id}, say so with TUR_AGENT_ID={holder.agent_id}"
    return hint


@query
def check(view: View, *, paths: Sequence[str] = (), range: Annotated[str, "A..B"] | None = None) -> Verdict:
    """Check that no other agent has claimed these files; by default the staged ones."""
    if range is not None and paths:
        raise UsageError("paths and a range don't go together", "give one or the other")
    if range is not None:
        return check_range(view, range)
    return check_paths(view, files_named(view.repo, paths), LEAVE_IT) if paths else check_paths(view)


@query
def check_paths(view: View, paths: Sequence[str] | None = None, undo: str = "unstage it") -> Verdict:
    """Refuse paths, by default the staged ones, that another agent has claimed."""
    mode = _mode(view)
    names = cache(lambda: list(commit_changes.staged(view.repo) if paths is None else paths))
    if sessions.forbids_changes(view) and names():
        raise InvalidTransitionError(
            f"{view.me} is in plan mode, and plan.enforce is on",
            "write the plan (tur plan write TEXT), then: tur plan mode execute",
        )
    is_claimed = mode == "strict" or (mode != "off" and view.last(TASK, claimed="yes"))
    verdict = _check_claims(view, mode, names(), undo) if is_claimed else _verdict(view, mode, [], "")
    # A person who commits by hand may take in any agent's work.
    if (view.caller.is_named or view.caller.harness) and (found := edit_guards.of_others(view)):
        edit_guards.check(view, found, names(), undo)
    return verdict


def _check_claims(view: View, mode: str, names: list[str], undo: str) -> Verdict:
    guards, shared = leases.guards(view, names), view.setting("claims.shared")
    owners = {path: guards.owner(path) for path in names if not any_covers(shared, path)}
    in_doubt = [
        path
        for path, holder in owners.items()
        if (not view.is_me(holder.agent_id) if holder else mode == "strict")
    ]
    for path in _of_unlanded_work(view, in_doubt):
        del owners[path]
    breaches = [
        Breach(path, holder) for path, holder in owners.items() if holder and not view.is_me(holder.agent_id)
    ]
    if breaches:
        hint = _ask_hint(view, breaches[0].holder, undo)
        return _verdict_on(view, mode, breaches, hint)
    if view.caller.person and (theirs := [path for path, holder in owners.items() if holder]):
        view.warn(
            f"{text.some(theirs, 3)}: claimed by {view.me}, the only agent here; committing as its work"
        )
    meant = (
        [name for task in leases.own(view) for name in task["shared_files"]] if mode == "strict" else ["**"]
    )
    unclaimed = [path for path, holder in owners.items() if holder is None and not any_covers(meant, path)]
    problems = [f"{path} is not claimed by {view.me}, and claims.enforce is strict" for path in unclaimed]
    verb = "update" if unclaimed and leases.own(view) else "claim ID --title TEXT"
    return _verdict(view, mode, problems, f"claim it first: tur task {verb} --target PATH", files=unclaimed)


@query
def check_commits(
    view: View, revisions: Sequence[str], pusher_counts: bool = True, made_here: bool = False
) -> Verdict:
    """Refuse commits that change a file after another agent claimed it.

    Each is the work of its Tur-Agent trailer, else of the caller, or of nobody on a server. Only the clone in which
    they were `made_here` can tell whether an old commit has since gained a change.
    """
    mode = _mode(view)
    guards = leases.guards(view) if mode != "off" else leases.Guards()
    breaches, unsigned = [], None
    listed = commit_changes.in_range(view.repo, revisions)
    shared = view.setting("claims.shared")
    cut_off = commit_changes.cut_off(view.repo) & {each.id for each in listed}
    if cut_off and not made_here and mode != "off":
        raise KeyNotFoundError(
            f"this clone is shallow, and history is missing before {min(cut_off)[:10]}, so the range can't be judged",
            "fetch it: git fetch --unshallow",
        )
    oldest = min((int(each.since) for each in guards), default=math.inf)
    recent = [
        each for each in listed if max(each.authored, each.committed) >= oldest and each.id not in cut_off
    ]
    for made, names in commit_changes.made_by(view.repo, recent):
        author = made.agent_id or (view.me if pusher_counts else "")
        for path in names:
            holder = guards.owner(path)
            if (
                holder
                and holder.agent_id.lower() != author.lower()
                and not any_covers(shared, path)
                and _is_after(view, made, path, holder, made_here)
                and not _is_known_work(view, made, author, path, holder)
            ):
                breaches.append(Breach(path, holder, made.id))
                unsigned = unsigned if made.agent_id else breaches[-1]  # the oldest comes last
    hint = ""
    if breaches:
        hint = f"take the change out, or wait for {breaches[0].holder.agent_id} to finish"
        if unsigned:
            hint += _signing_hint(unsigned, is_newest=unsigned.commit == listed[0].id)
    return _verdict_on(view, mode, breaches, hint)


def _signing_hint(breach: Breach, is_newest: bool) -> str:
    holder_id = breach.holder.agent_id
    command = f"git commit --amend --no-edit --trailer 'Tur-Agent: {holder_id}'"
    if not is_newest:  # later commits keep the trailer that they have
        command = f'git -c trailer.ifExists=doNothing rebase --exec "{command}" {(breach.commit or "")[:10]}~'
    return f"; if it is {holder_id}'s work: {command}"


@query
def check_range(view: View, span: str) -> Verdict:
    """Check `A..B`. As in a `pre-receive` hook, A is all zeros for a new branch, and B for a deleted one."""
    old, dots, new = span.partition("..")
    if not dots or old.startswith("-") or new.startswith("-"):
        raise ValidationError(f"{span!r} is not a range", "write it as A..B, such as origin/main..HEAD")
    receiving = "GIT_QUARANTINE_PATH" in view.repo.env
    if view.commit is None and not receiving:
        view.warn(f"there is no state here, and so no claims to check; in CI, fetch {STATE_REF} first")
    if new and not new.strip("0"):
        return _verdict(view, _mode(view), [], "")
    is_new_branch = bool(old) and not old.strip("0")
    known = ["--not", "--branches", "--tags"] if receiving or is_new_branch else []
    on_server = receiving or view.repo.worktree is None
    return check_commits(view, [new or "HEAD" if is_new_branch else span, *known], not on_server)


def _is_after(view: View, commit: commit_changes.Commit, path: str, holder: Hold, made_here: bool) -> bool:
    """Whether the commit's change to a file was made after the holder took that."""
    since = int(holder.since)
    if commit.authored < since:
        is_rewritten = made_here and commit.committed >= since and len(commit.parents) < 2
        return is_rewritten and not commit_changes.only_replays(view.repo, commit, path, since)
    if commit.authored > since:
        return True
    # git counts whole seconds. Within that second, a commit came first if it was checked out at the claim, or was
    # made for a task that had the file.
    task = view.get(TASK, commit.task_id) if commit.task_id else None
    heads = (each.get("head") for each in (holder.task["manifestation"], holder.task["handover"]) if each)
    is_earlier = (
        task
        and task["task_id"] != holder.task["task_id"]
        and not leases.hold(task, view.now)
        and any_covers(task["target_files"], path)
    ) or any(head and view.repo.is_ancestor(commit.id, head) for head in heads)
    return not is_earlier or (
        made_here
        and commit.committed > since
        and not commit_changes.only_replays(view.repo, commit, path, since)
    )


def _of_unlanded_work(view: View, paths: list[str]) -> list[str]:
    """Those that the caller's completed task changed on this branch. Until that lands, its author may mend them."""
    if not paths or not (view.last(TASK, landing=UNLANDED) or view.last(TASK, landing="awaited")):
        return []
    from turgit.tasks.commits import landing_state

    own = {name for task in landing_state.owning_this_branch(view) for name in landing_state.files_of(task)}
    return [path for path in paths if path in own]


def _is_known_work(view: View, commit: commit_changes.Commit, author: str, path: str, holder: Hold) -> bool:
    """Whether a commit mends its author's unlanded work, or only carries the holder's or a completed task's."""
    from turgit.tasks.commits import landing_state, own_commits

    task = view.get(TASK, commit.task_id) if commit.task_id else None
    if task and (author_of(task) or "").lower() == author.lower() and path in landing_state.files_of(task):
        work = landing_of(task)
        if not (work and work["commit"]) or any(
            view.repo.is_ancestor(commit.id, each) for each in (work["head"], work["commit"])
        ):
            return True
    refs, branch = own_commits.branches(view), holder.task.get("branch")
    others = (*view.scan(TASK, landing=UNLANDED), *view.scan(TASK, landed_file=path, reverse=True, limit=5))
    heads = [work["head"] for each in others if (work := landing_of(each)) and path in work["files"]]
    heads += filter(None, (refs.local(branch), refs.on_remote(branch))) if branch != refs.trunk else ()
    return commit_changes.only_carries(view.repo, commit, path, heads)
