"""Checks edits, commits and pushes against other agents' claims. The hooks and `tur guard` call this."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, NamedTuple

from turgit import log, text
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
from turgit.model.landing import UNLANDED
from turgit.model.task import TASK, author_of, landing_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.claims import edit_guards, leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.commits import landing_state, own_commits
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.errors import Details
    from turgit.model.results import Verdict

UNSTAGED_FILE_ADVICE = "leave it alone"
"""The advice for a file that is not staged."""
COMMIT_ADVICE = "unstage it"
OVERRIDE_VARIABLE = "TUR_OVERRIDE"
"""Holds the reason for a commit that changes claimed files."""


class Breach(NamedTuple):
    """A change to a file that another agent has claimed."""

    path: str
    holder: Hold
    commit: str | None = None

    def describe(self, now: float) -> str:
        """Return a sentence that names the file, its holder and the commit."""
        where = f"commit {self.commit[:10]}: " if self.commit else ""
        return f"{where}{self.path} is claimed by {self.holder.describe(now)}"


def _enforcement_mode(view: View) -> str:
    """Return `claims.enforce`. Raise or warn if a task is damaged, because it may hold a claim."""
    mode: str = view.setting("claims.enforce")
    if mode == "off":
        return mode
    for path, reason in view.damage().items():
        if path == CONFIG_FILE or path.startswith(f"{TASK.name}/"):
            if mode != "warn":
                raise StoreError(f"claims can't be checked, since the state is damaged: {reason}")
            view.warn(f"the state is damaged, and `tur doctor --fix` mends it: {reason}")
    return mode


def _verdict(view: View, mode: str, problems: list[str], hint: str, details: Details) -> Verdict:
    """Raise FileClaimedError if there are problems. In `warn` mode, only warn of them."""
    log.debug("claim check for %s in mode %s: %s", view.me, mode, problems or "no conflict")
    if problems and mode != "warn":
        more = [f"and {len(problems) - 10} more"] if len(problems) > 10 else []
        raise FileClaimedError("\n".join(problems[:10] + more), hint, **details)
    for problem in problems[:10]:
        view.warn(problem)
    return {"status": "ok", "mode": mode, "conflicts": problems}


def _breach_verdict(view: View, mode: str, breaches: list[Breach], hint: str) -> Verdict:
    files = list(dict.fromkeys(breach.path for breach in breaches))
    details: Details = {}
    if breaches:
        first = breaches[0].holder
        details = {
            "path": files[0],
            "files": files,
            "task_id": first.task["task_id"],
            "holder": first.agent_id,
        }
    return _verdict(view, mode, [breach.describe(view.now) for breach in breaches], hint, details)


def _ask_hint(view: View, holder: Hold, undo: str) -> str:
    hint = f'{undo}, or ask: tur message send {holder.agent_id} "..."'
    if undo == COMMIT_ADVICE and not (view.caller.is_named or view.caller.harness):
        hint += f'; for an urgent fix, override the claim on the record: {OVERRIDE_VARIABLE}="WHY" git commit'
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
    return (
        check_paths(view, files_named(view.repo, paths), UNSTAGED_FILE_ADVICE) if paths else check_paths(view)
    )


@query
def check_paths(view: View, paths: Sequence[str] | None = None, undo: str = COMMIT_ADVICE) -> Verdict:
    """Refuse paths, by default the staged ones, that another agent has claimed."""
    mode = _enforcement_mode(view)
    names = cache(lambda: list(commit_changes.staged(view.repo) if paths is None else paths))
    if sessions.forbids_changes(view) and names():
        raise InvalidTransitionError(
            f"{view.me} is in plan mode, and plan.enforce is on",
            "write the plan (tur plan write TEXT), then: tur plan mode execute",
        )
    must_check = mode == "strict" or (mode != "off" and view.last(TASK, claimed="yes"))
    verdict = _check_claims(view, mode, names(), undo) if must_check else _verdict(view, mode, [], "", {})
    # A person who commits by hand may take in any agent's work.
    if view.caller.is_named or view.caller.harness:
        edits = edit_guards.edits_of_others(view)
        if edits:
            edit_guards.check(view, edits, names(), undo)
    return verdict


def _check_claims(view: View, mode: str, names: list[str], undo: str) -> Verdict:
    """Refuse files that another agent has claimed and, in `strict` mode, files that nobody has."""
    guards = leases.guards(view, names)
    shared = view.setting("claims.shared")
    owners = {path: guards.owner(path) for path in names if not any_covers(shared, path)}
    of_others = {path: hold for path, hold in owners.items() if hold and not view.is_me(hold.agent_id)}
    unclaimed = [path for path, hold in owners.items() if hold is None and mode == "strict"]
    exempt = _in_own_unlanded_work(view, [*of_others, *unclaimed])
    breaches = [Breach(path, hold) for path, hold in of_others.items() if path not in exempt]
    if breaches:
        return _breach_verdict(view, mode, breaches, _ask_hint(view, breaches[0].holder, undo))
    claimed = [path for path, hold in owners.items() if hold and path not in exempt]
    if view.caller.person and claimed:
        view.warn(
            f"{text.list_first(claimed, 3)}: claimed by {view.me}, the only agent here; committing as its work"
        )
    own_tasks = leases.held_tasks(view) if unclaimed else []
    own_shared = [name for task in own_tasks for name in task["shared_files"]]
    unclaimed = [path for path in unclaimed if path not in exempt and not any_covers(own_shared, path)]
    problems = [f"{path} is not claimed by {view.me}, and claims.enforce is strict" for path in unclaimed]
    verb = "update" if own_tasks else "claim ID --title TEXT"
    return _verdict(
        view, mode, problems, f"claim it first: tur task {verb} --target PATH", {"files": unclaimed}
    )


@query
def check_commits(
    view: View, revisions: Sequence[str], pusher_counts: bool = True, made_here: bool = False
) -> Verdict:
    """Refuse commits that change a file after another agent claimed it.

    A commit's author is its Tur-Agent trailer, or else the caller if `pusher_counts`. `made_here` says that the
    commits come from this clone, which can tell whether an old one gained a change when it was rewritten.
    """
    mode = _enforcement_mode(view)
    guards = leases.guards(view) if mode != "off" else leases.Guards()
    breaches = []
    oldest_unsigned = None
    listed = commit_changes.in_range(view.repo, revisions)
    shared = view.setting("claims.shared")
    cut_off = commit_changes.shallow_boundary(view.repo) & {each.id for each in listed}
    if cut_off and not made_here and mode != "off":
        raise KeyNotFoundError(
            f"this clone is shallow, and history is missing before {min(cut_off)[:10]}, so the range can't be judged",
            "fetch it: git fetch --unshallow",
        )
    oldest = min((int(each.since) for each in guards), default=math.inf)
    recent = [
        each for each in listed if max(each.authored, each.committed) >= oldest and each.id not in cut_off
    ]
    for commit, names in commit_changes.paths_by_commit(view.repo, recent):
        author = commit.agent_id or (view.me if pusher_counts else "")
        for path in names:
            holder = guards.owner(path)
            if (
                holder
                and not commit.overrides
                and holder.agent_id.lower() != author.lower()
                and not any_covers(shared, path)
                and _changed_after_claim(view, commit, path, holder, made_here)
                and not _is_known_work(view, commit, author, path, holder)
            ):
                breaches.append(Breach(path, holder, commit.id))
                if not commit.agent_id:
                    oldest_unsigned = breaches[-1]  # the commits are listed newest first
    hint = ""
    if breaches:
        hint = f"take the change out, or wait for {breaches[0].holder.agent_id} to finish"
        if oldest_unsigned:
            hint += _signing_hint(oldest_unsigned, is_newest=oldest_unsigned.commit == listed[0].id)
    return _breach_verdict(view, mode, breaches, hint)


def _signing_hint(breach: Breach, is_newest: bool) -> str:
    """Return a hint with the git command that adds the holder's Tur-Agent trailer to the commit."""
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
        return _verdict(view, _enforcement_mode(view), [], "", {})
    is_new_branch = bool(old) and not old.strip("0")
    known = ["--not", "--branches", "--tags"] if receiving or is_new_branch else []
    on_server = receiving or view.repo.worktree is None
    if is_new_branch:
        span = new or "HEAD"
    return check_commits(view, [span, *known], pusher_counts=not on_server)


def _precedes_claim(view: View, commit: commit_changes.Commit, path: str, holder: Hold) -> bool:
    """Return whether a commit was made for a task that had the file earlier, or was checked out at the claim."""
    task = view.get(TASK, commit.task_id) if commit.task_id else None
    if task and task["task_id"] != holder.task["task_id"]:
        had_file = any_covers(task["target_files"], path)
        if had_file and not leases.hold(task, view.now):
            return True
    heads = (each.get("head") for each in (holder.task["manifestation"], holder.task["handover"]) if each)
    return any(head and view.repo.is_ancestor(commit.id, head) for head in heads)


def _changed_after_claim(
    view: View, commit: commit_changes.Commit, path: str, holder: Hold, made_here: bool
) -> bool:
    """Return whether the commit's change to a file was made after the holder claimed the file."""
    since = int(holder.since)
    if commit.authored > since:
        return True
    if commit.authored < since:
        is_rewritten = commit.committed >= since and len(commit.parents) < 2
    elif _precedes_claim(view, commit, path, holder):  # git's times are whole seconds, so they can't decide
        is_rewritten = commit.committed > since
    else:
        return True
    return made_here and is_rewritten and not commit_changes.only_replays(view.repo, commit, path, since)


def _in_own_unlanded_work(view: View, paths: list[str]) -> set[str]:
    """Return the paths that the caller's completed task changed on this branch, and may fix until it lands."""
    if not paths or not (view.last(TASK, landing=UNLANDED) or view.last(TASK, landing="awaited")):
        return set()
    own = {
        name for task in landing_state.own_unlanded_on_branch(view) for name in landing_state.files_of(task)
    }
    return own.intersection(paths)


def _is_known_work(view: View, commit: commit_changes.Commit, author: str, path: str, holder: Hold) -> bool:
    """Return whether a commit fixes its author's unlanded work, or only copies the holder's or a completed task's."""
    task = view.get(TASK, commit.task_id) if commit.task_id else None
    if task and (author_of(task) or "").lower() == author.lower() and path in landing_state.files_of(task):
        work = landing_of(task)
        if not (work and work["commit"]) or any(
            view.repo.is_ancestor(commit.id, each) for each in (work["head"], work["commit"])
        ):
            return True
    refs = own_commits.branches(view)
    branch = holder.task.get("branch")
    others = (*view.scan(TASK, landing=UNLANDED), *view.scan(TASK, landed_file=path, reverse=True, limit=5))
    heads = [work["head"] for each in others if (work := landing_of(each)) and path in work["files"]]
    if branch != refs.trunk:
        heads += filter(None, (refs.local(branch), refs.on_remote(branch)))
    return commit_changes.only_carries(view.repo, commit, path, heads)
