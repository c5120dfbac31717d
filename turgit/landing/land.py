"""`tur task land`. The merge is built and tested away from every checkout, and then the trunk is swapped for it."""

from __future__ import annotations

import contextlib
import os
import random
import time
from typing import NamedTuple

from turgit import git, shell, text
from turgit.code import merging, paths, worktree
from turgit.code.trunk import Branches
from turgit.errors import EvidenceError, InvalidTransitionError, LandingError, TaskNotFoundError, UsageError
from turgit.git import Repo
from turgit.landing import workplaces
from turgit.landing.workplaces import UNHURRIED
from turgit.model.results import Landed
from turgit.model.task import (
    COMPLETED,
    LANDED,
    TASK,
    Landing,
    Task,
    author_of,
    baseline_of,
    completion_of,
    landing_of,
)
from turgit.store import secrets
from turgit.store.operation import Reach, Runner, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import epics, landing, lookup
from turgit.team import messages

_INHERITED = 20
_MOST_RACES = 100


class _Check(NamedTuple):
    command: str
    task_id: str | None
    """Whose baseline it is. None for `landing.check`."""


class _Plan(NamedTuple):
    task: Task
    work: Landing
    commit: str
    """What the trunk is to become, or the commit by which it has the work already."""
    checks: list[_Check] | None
    """None if the trunk has it already."""
    seconds: float


@procedure
def land(
    ws: Runner,
    *,
    task_id: str | None = None,
    all: bool = False,
    squash: bool = False,
    push: bool = False,
    trust: bool = False,
    mark: bool = False,
) -> Task | Landed:
    """Merge a completed task into the trunk, if its checks pass there."""
    if all and (task_id or mark):
        raise UsageError("--all lands every task that waits", "leave out the task's id and --mark, or --all")
    ws.sync_briefly()
    names = ws.run(_waiting) if all else [ws.run(_meant, task_id)]
    # The caller may be in a worktree that is removed once its task has landed.
    first, started_in = ws.elsewhere(workplaces.home(ws.repo)), ws.repo.root
    if mark:
        return first.run(_record_landed, names[0], None, None)
    outcome: Landed = {"landed": [], "failed": []}
    for name in names:
        try:
            task = _land_one(first, name, squash, push, trust)
        except (LandingError, EvidenceError) as error:
            if not all:
                raise
            outcome["failed"].append({"task_id": name, "message": error.message})
        else:
            outcome["landed"].append(name)
    if not os.path.isdir(started_in):
        ws.warn(f"this worktree is removed, now that its task has landed; go on in {first.repo.root}")
    if outcome["failed"]:
        lines = [f"{each['task_id']}: {each['message']}" for each in outcome["failed"]]
        message = "\n".join([f"landed {text.some(outcome['landed'], 20) or 'nothing'}, but not:", *lines])
        raise LandingError(
            message, f"for the next step: tur task land {outcome['failed'][0]['task_id']}", **outcome
        )
    return outcome if all else task


@query
def _waiting(view: View) -> list[str]:
    """Each comes after the work that it was built on."""
    tasks = {task["task_id"]: task for task in landing.unlanded(view)}
    ordered: dict[str, None] = {}

    def add(task: Task) -> None:
        del tasks[task["task_id"]]
        for other in _built_on(view, task):
            if other["task_id"] in tasks:
                add(other)
        ordered[task["task_id"]] = None

    while tasks:
        add(next(iter(tasks.values())))
    return list(ordered)


def _built_on(view: View, task: Task) -> list[Task]:
    """The unlanded tasks that it depends on, or whose commits its branch holds."""
    work, tips = landing_of(task), landing.branches(view).trunk_tips
    below = set(
        view.repo.run(
            "rev-list", "--ignore-missing", work["head"], *(f"^{tip}" for tip in tips), "--"
        ).text.split()[1:]
        if work
        else ()
    )
    return [
        other
        for other in landing.unlanded(view)
        if epics.needs(view, task, other) or ((theirs := landing_of(other)) and theirs["head"] in below)
    ]


@query
def _meant(view: View, task_id: str | None) -> str:
    if task_id is None:
        here = [
            task for task in landing.unlanded(view) if completion_of(task).get("branch") == view.repo.branch
        ]
        made = view.local.read(workplaces.RECORD).get(view.repo.root, {}).get("task_id")
        if (task_id := here[-1]["task_id"] if here else made) is None:
            message = f"no completed task waits on {view.repo.branch or 'this commit'}"
            raise TaskNotFoundError(message, "name one of: tur task list --unlanded")
    task = lookup.get(view, task_id)
    if task["status"] != COMPLETED:
        hint = f"commit its work, and then: tur task complete {task['task_id']}"
        raise InvalidTransitionError(
            f"can't land {task['task_id']}: its status is {task['status']}",
            hint,
            task_id=task["task_id"],
            status=task["status"],
        )
    return task["task_id"]


def _land_one(ws: Runner, task_id: str, squash: bool, push: bool, trust: bool) -> Task:
    # This clone's landers share one worktree for their checks, and would only race each other.
    with ws.store.local.lock("landing", 24 * UNHURRIED):
        try:
            plan = _move_trunk(ws, task_id, squash, push, trust)
        except LandingError as error:
            error.details.setdefault("task_id", task_id)
            ws.run(_record_failure, task_id, error.message, error.hint)
            raise
        task = ws.run(_record_landed, task_id, plan.work, plan.commit)
        if not ws.run(_is_in_use, plan.work["branch"]):
            workplaces.remove_if_idle(ws, task_id, plan.work["head"])
    return task


def _move_trunk(ws: Runner, task_id: str, squash: bool, push: bool, trust: bool) -> _Plan:
    refs = ws.run(query(landing.branches))
    trunk = refs.require_trunk()
    for race in range(_MOST_RACES):
        if push and (why := refs.fetch(trunk, UNHURRIED)) and "find remote ref" not in why:
            raise LandingError(
                f"can't fetch {trunk} from the remote: {secrets.mask(why)[0]}",
                "try again, or land it here alone, without --push",
            )
        refs = refs.again()
        old = (refs.on_remote(trunk) if push else None) or refs.newest(trunk) or ""
        plan = ws.run(_plan, task_id, old, squash)
        if plan.checks is not None:
            _check(ws, plan, old, trust)
        if not push:
            if plan.checks is None or _swap(refs, trunk, plan.commit):
                return plan
        elif plan.checks is None or _pushed(refs, trunk, old, plan.commit):
            _follow(ws, refs.again(), trunk)
            return plan
        time.sleep(
            random.uniform(0, min(0.05 * race, 1))
        )  # landers that lost together must not come back together
    raise LandingError(f"{trunk} moved during each of {_MOST_RACES} tries", "try again when it is quieter")


@query
def _plan(view: View, task_id: str, trunk: str, squash: bool) -> _Plan:
    repo, refs, seconds = view.repo, landing.branches(view), view.setting("verify.timeout")
    (task,) = landing.current(view, [lookup.get(view, task_id)])
    if (work := landing_of(task) or landing.worked_out(view, task)) is None:
        hint = (
            f"commit its work on {completion_of(task).get('branch') or 'a branch'}; "
            "if it has none, there is nothing to do"
        )
        raise LandingError(f"{task_id} has no commits of its own", hint)
    head, branch, task = work["head"], work["branch"], task | {"landing": work}
    if work["commit"] and (work.get("marked") or repo.is_ancestor(work["commit"], trunk)):
        return _Plan(task, work, work["commit"], None, seconds)
    if not repo.commit_of(head) and branch:
        refs.fetch(branch, UNHURRIED)
    if commit := landing.arrived_by(view, task, work, [trunk]):
        return _Plan(task, work, commit, None, seconds)
    if not repo.commit_of(head):
        hint = (
            f"ask {author_of(task)} to push it: git push origin {branch}; "
            f"if it has landed: tur task land {task_id} --mark"
        )
        raise LandingError(f"the commit {head[:10]} of {task_id} is not in this clone", hint, commit=head)
    if others := [each["task_id"] for each in _built_on(view, task)]:
        message = f"{task_id} builds on {text.some(others)}, which must land first"
        raise LandingError(message, f"tur task land {others[0]}; or: tur task land --all", other=others[0])
    _require_approval(view, task, work)

    merged = merging.merge(
        repo, merging.having(repo, trunk, landing.squashed_under(view, task, head, trunk)), head
    )
    if merged.conflicts:
        other = next(
            (each["task_id"] for each in _landed_in(view, merged.conflicts) if _is_news(repo, each, head)),
            None,
        )
        source = refs.trunk if refs.local(refs.trunk) == trunk else f"{refs.remote}/{refs.trunk}"
        hint = f"on {branch or 'its branch'}: git merge {source}, settle the conflict, commit, and land again"
        if all(
            paths.any_covers([*view.setting("claims.shared"), *task["shared_files"]], name)
            for name in merged.conflicts
        ):
            hint += ". For a file that everyone adds lines to, `merge=union` in .gitattributes avoids this"
        message = (
            f"{task_id} conflicts with {f'{other} on ' if other else ''}{refs.trunk} "
            f"in {text.some(merged.conflicts)}"
        )
        raise LandingError(message, hint, files=merged.conflicts, other=other)
    subject = f"{task_id}: {text.one_line(task['title'], 200)}"
    message = (
        f"{subject if squash else f'Merge {subject}'}\n\nTur-Task: "
        f"{task_id}\nTur-Agent: {author_of(task) or view.me}\n"
    )
    commit = merging.commit(repo, merged.tree, [trunk] if squash else [trunk, head], message, view.me)

    owners = {baseline_of(task).get("command"): task_id, view.setting("landing.check"): None}
    for each in _landed_in(view, work["files"])[:_INHERITED]:
        owners.setdefault(baseline_of(each).get("command"), each["task_id"])
    return _Plan(
        task, work, commit, [_Check(command, owner) for command, owner in owners.items() if command], seconds
    )


def _require_approval(view: View, task: Task, work: Landing) -> None:
    review, task_id = work["review"], task["task_id"]
    if review and review["verdict"] != "approved":
        hint = f"mend it on {work['branch']}, or have it approved: tur task review {task_id} --approve"
        raise LandingError(
            f"{review['by']} rejected {task_id}: {text.one_line(review['note'] or 'no reason given', 300)}",
            hint,
        )
    if not review and view.setting("landing.review"):
        hint = (
            f"someone other than {author_of(task)} runs: "
            f"tur task diff {task_id}; tur task review {task_id} --approve"
        )
        raise LandingError(f"{task_id} needs an approval of its present commits", hint)


def _landed_in(view: View, files: list[str]) -> list[Task]:
    """The landed tasks that changed any of these files, the latest first."""
    recorded = (task for name in files for task in view.scan(TASK, landed_file=name, reverse=True, limit=200))
    lately = (
        task
        for task in landing.current(view, view.find(TASK, landing="unlanded"))
        if landing.is_settled(task)
    )
    found = {
        task["task_id"]: task
        for task in (*recorded, *(task for task in lately if set(landing.files_of(task)) & set(files)))
    }
    return sorted(found.values(), key=lambda task: completion_of(task).get("at", ""), reverse=True)


def _is_news(repo: Repo, task: Task, head: str) -> bool:
    work = landing_of(task)
    return bool(
        work
        and not any(commit and repo.is_ancestor(commit, head) for commit in (work["head"], work["commit"]))
    )


def _check(ws: Runner, plan: _Plan, trunk: str, trust: bool) -> None:
    task_id = plan.task["task_id"]
    if not plan.checks:
        return
    for command, owner in plan.checks:
        what = f"the baseline of {owner}" if owner else "landing.check"
        workplaces.require_trust(ws.store.local, command, what, trust, f"tur task land {task_id}")
    workplaces.require_trusted_setup(ws, trust, f"tur task land {task_id}")
    path = workplaces.default_path(ws, "_landing")
    workplaces.provide(ws, path, None, plan.commit, None)
    bench = Repo(path, git.without_repository(ws.env))

    def run(command: str, commit: str) -> shell.Ran:
        _check_out(bench, commit)
        return shell.run(command, path, ws.env, plan.seconds)

    for command, owner in plan.checks:
        if not (ran := run(command, plan.commit)).exit_code:
            continue
        if owner not in (None, task_id) and run(command, trunk).exit_code:
            ws.warn(
                f"the baseline of {owner} fails on the trunk without {task_id} too, "
                f"so it doesn't count: {text.one_line(command)}"
            )
            continue
        what = (
            "its own baseline"
            if owner == task_id
            else f"the baseline of {owner}"
            if owner
            else "landing.check"
        )
        tail = "\n".join(secrets.mask(ran.output[-20_000:])[0].rstrip().split("\n")[-20:])[-2000:]
        verdict = "timed out" if ran.timed_out else f"exit {ran.exit_code}"
        raise LandingError(
            f"merged into the trunk, {task_id} fails {what} ({verdict}): {text.one_line(command)}\n{tail}".strip(),
            f"on {plan.work['branch']}: merge the trunk, mend it, "
            f"commit, and land again. The merge that failed is in {path}",
            check=command,
            other=None if owner == task_id else owner,
        )


def _check_out(bench: Repo, commit: str) -> None:
    """Ignored files stay, since they are the dependencies and the build. Anything else of an earlier check goes."""
    for name in ("index.lock", "HEAD.lock"):  # only a lander works here, so these are a killed one's
        with contextlib.suppress(OSError):
            os.unlink(os.path.join(bench.git_dir, name))
    bench.must(*git.NO_HOOKS, "checkout", "--quiet", "--force", "--detach", commit, "--")
    bench.must("clean", "-ffdq")
    # Python would take its bytecode for current if a file kept its size, and changed within the second.
    bench.must("clean", "-fdxq", "--", ":(glob)**/__pycache__/*", ":(exclude,glob)**/site-packages/**")


def _swap(refs: Branches, trunk: str, new: str) -> bool:
    """Move the local trunk on to a commit, with its checkout if it has one. False if another has moved it first."""
    repo, old = refs.repo, refs.local(trunk)
    place = next(
        (each.path for each in worktree.checkouts(repo) if each.branch == trunk and os.path.isdir(each.path)),
        None,
    )
    for _ in range(50):
        if place:
            flags = (
                "--ff-only",
                "--quiet",
                "--no-overwrite-ignore",
                "--no-autostash",
                "--no-verify-signatures",
            )
            done = git.run(
                [*git.NO_HOOKS, "merge", *flags, new],
                place,
                git.without_repository(repo.env),
                timeout=UNHURRIED,
            )
        else:
            done = repo.run(
                *git.NO_HOOKS,
                "update-ref",
                "-m",
                "tur task land",
                f"refs/heads/{trunk}",
                new,
                old or "",
                timeout=UNHURRIED,
            )
        if done.ok or repo.commit_of(f"refs/heads/{trunk}") != old:
            return done.ok
        if ".lock" not in done.error:
            break
        time.sleep(0.1)  # another git is at work there
    if files := [line.strip() for line in done.error.splitlines() if line.startswith("\t")]:
        message = f"{trunk} is checked out in {place}, where landing would overwrite the uncommitted {text.some(files)}"
        raise LandingError(message, "commit or stash that, and land again", files=files, path=place)
    raise LandingError(
        f"git can't move {trunk}: {text.one_line(done.error, 300)}", "mend that, and land again", path=place
    )


def _pushed(refs: Branches, trunk: str, old: str, new: str) -> bool:
    """False if another has moved the remote's trunk first."""
    if (failure := refs.push(new, trunk, UNHURRIED)) is None:
        return True
    refs.fetch(trunk, UNHURRIED)
    if refs.again().on_remote(trunk) not in (old, None):
        return False  # should the push have arrived after all, the next round finds that
    raise LandingError(failure.reason, failure.hint)


def _follow(ws: Runner, refs: Branches, trunk: str) -> None:
    """The work has landed on the remote, whatever becomes of the local trunk."""
    ours, theirs = refs.local(trunk), refs.on_remote(trunk)
    if ours and theirs and ours != theirs:
        try:
            if not (refs.repo.is_ancestor(ours, theirs) and _swap(refs, trunk, theirs)):
                ws.warn(f"the local {trunk} has commits that the remote's lacks, and stays as it is")
        except LandingError as error:
            ws.warn(f"the local {trunk} stays behind the remote's: {error.message}")


@query
def _is_in_use(view: View, branch: str | None) -> bool:
    return bool(view.last(TASK, branch=branch or "")) or any(
        each.get("branch") == branch for each in landing.unlanded(view)
    )


@write("task.land", Reach.SOON)
def _record_landed(tx: Transaction, task_id: str, work: Landing | None, commit: str | None) -> Task:
    """Without a commit, it is only said to have landed."""
    (task,) = landing.current(tx, [stored := lookup.get(tx, task_id)])
    if (work := work or landing_of(task)) is None:
        raise LandingError(
            f"{task_id} has no commits of its own", "there is nothing to mark", task_id=task_id
        )
    if commit is None and work["state"] != LANDED:
        refs = landing.branches(tx)
        work, commit = work | {"marked": True}, refs.newest(refs.require_trunk())
    landed_at = (landing_of(stored) or work).get("landed_at", tx.stamp)
    task = task | {
        "landing": {
            **work,
            "state": LANDED,
            "commit": commit or work["commit"],
            "error": None,
            "landed_at": landed_at,
        }
    }
    if task != stored and task["status"] == COMPLETED:
        tx.did(f"marks {task_id} as landed" if work.get("marked") else f"lands {task_id}", task_id)
        return tx.put(TASK, task)
    return stored


@write("task.land", Reach.SOON)
def _record_failure(tx: Transaction, task_id: str, message: str, hint: str) -> None:
    (task,) = landing.current(tx, [lookup.get(tx, task_id)])
    work, error = landing_of(task), tx.masked(text.printable(message))[:4000]
    if work and work["state"] != LANDED and work["error"] != error:
        tx.did(f"can't land {task_id}", task_id)
        tx.put(TASK, task | {"landing": {**work, "error": error}})
        if author := author_of(task):
            messages.notify(tx, author, f"{task_id} did not land: {error}\nNext: {hint}", task_id, "warn")
