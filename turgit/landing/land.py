"""`tur task land`. The merge is built and tested away from every checkout, and then the trunk is swapped for it."""

from __future__ import annotations

import os
import random
import time
from typing import NamedTuple

from turgit import text
from turgit.code import merging, paths
from turgit.errors import EvidenceError, InvalidTransitionError, LandingError, TaskNotFoundError, UsageError
from turgit.git import Repo
from turgit.landing import moving, verdict
from turgit.landing.verdict import Check, Source, Verdict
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
from turgit.store.operation import Reach, Runner, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import epics, landing, lookup
from turgit.team import messages
from turgit.worktrees import checkout, records, removal, settings
from turgit.worktrees.landing_checkout import LandingCheckout
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

_INHERITED = 20
_MOST_RACES = 100


class _Plan(NamedTuple):
    task: Task
    work: Landing
    commit: str
    """What the trunk is to become, or the commit by which it has the work already."""
    checks: list[Check] | None
    """None if the trunk has it already."""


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
    first, started_in = ws.elsewhere(checkout.home(ws.repo)), ws.repo.root
    checkout.repair_moved(first.repo, first.store.local, first.run(settings.read))
    if mark:
        return first.run(_record_landed, names[0], None, None, None)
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
        made = records.get(view.local, view.repo.root).get("task_id")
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
    with ws.store.local.lock("landing", 24 * GIT_TIMEOUT_SECONDS):
        try:
            plan, checked = _move_trunk(ws, task_id, squash, push, trust)
        except LandingError as error:
            error.details.setdefault("task_id", task_id)
            ws.run(_record_failure, task_id, error.message, error.hint)
            raise
        task = ws.run(_record_landed, task_id, plan.work, plan.commit, checked)
        for gap in checked.unchecked if checked else ():
            ws.warn(f"{task_id} landed unchecked: {gap['reason']}; {gap['hint']}")
        if not ws.run(_is_in_use, plan.work["branch"]):
            removal.remove_finished(ws, task_id, plan.work["head"])
    return task


def _move_trunk(
    ws: Runner, task_id: str, squash: bool, push: bool, trust: bool
) -> tuple[_Plan, Verdict | None]:
    refs = ws.run(query(landing.branches))
    trunk = refs.require_trunk()
    for race in range(_MOST_RACES):
        if push and (why := refs.fetch(trunk, GIT_TIMEOUT_SECONDS)) and "find remote ref" not in why:
            raise LandingError(
                f"can't fetch {trunk} from the remote: {why}",
                "try again, or land it here alone, without --push",
            )
        refs = refs.again()
        old = (refs.on_remote(trunk) if push else None) or refs.newest(trunk) or ""
        plan = ws.run(_plan, task_id, old, squash)
        if plan.checks is None:
            if push:
                moving.follow_remote(ws, refs, trunk)
            return plan, None
        if not push:
            moving.require_idle(ws.repo, trunk)
        checked = _check(ws, plan, old, trust)
        if push and moving.push(refs, trunk, old, plan.commit):
            moving.follow_remote(ws, refs.again(), trunk)
            return plan, checked
        if not push and moving.advance(ws, trunk, refs.local(trunk), plan.commit):
            return plan, checked
        time.sleep(
            random.uniform(0, min(0.05 * race, 1))
        )  # landers that lost together must not come back together
    raise LandingError(f"{trunk} moved during each of {_MOST_RACES} tries", "try again when it is quieter")


@query
def _plan(view: View, task_id: str, trunk: str, squash: bool) -> _Plan:
    repo, refs = view.repo, landing.branches(view)
    (task,) = landing.current(view, [lookup.get(view, task_id)])
    if (work := landing_of(task) or landing.worked_out(view, task)) is None:
        hint = (
            f"commit its work on {completion_of(task).get('branch') or 'a branch'}; "
            "if it has none, there is nothing to do"
        )
        raise LandingError(f"{task_id} has no commits of its own", hint)
    head, branch, task = work["head"], work["branch"], task | {"landing": work}
    if work["commit"] and (work.get("marked") or repo.is_ancestor(work["commit"], trunk)):
        return _Plan(task, work, work["commit"], None)
    if not repo.commit_of(head) and branch:
        refs.fetch(branch, GIT_TIMEOUT_SECONDS)
    if commit := landing.arrived_by(view, task, work, [trunk]):
        return _Plan(task, work, commit, None)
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

    already_in = landing.squashed_under(view, task, head, trunk)
    foreign = _foreign_commits(view, task, work, trunk, already_in)
    merged = merging.merge(repo, merging.having(repo, trunk, [*already_in, *foreign[:1]]), head)
    if foreign:
        about = repo.run("log", "-1", "--no-show-signature", "--format=%h (%s)", foreign[0], "--").text
        if merged.conflicts:
            message = f"{task_id} builds on {about}, which is not its own work and is not on the trunk that it lands on"
            hint = (
                f"publish that commit first, or on {branch}: git rebase --onto {trunk[:12]} {foreign[0][:12]}"
            )
            raise LandingError(message, hint, commit=foreign[0])
        view.warn(f"{task_id} lands as one commit, without {about}, which its branch began on")
        squash = True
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

    candidates = [
        (baseline_of(task).get("command"), Source.OWN_BASELINE, task_id),
        (settings.command_setting(view, "landing.check"), Source.SETTING, None),
    ]
    for each in _landed_in(view, work["files"])[:_INHERITED]:
        candidates.append((baseline_of(each).get("command"), Source.EARLIER_BASELINE, each["task_id"]))
    return _Plan(
        task,
        work,
        commit,
        [Check(command, source, owner) for command, source, owner in candidates if command],
    )


def _foreign_commits(view: View, task: Task, work: Landing, trunk: str, already_in: list[str]) -> list[str]:
    """Return the commits of the local trunk that the task's branch has and `trunk` lacks, the newest first.

    They are somebody's unpushed commits, or ones that a reset has dropped, and must not land with the task.
    """
    repo, refs, head = view.repo, landing.branches(view), work["head"]
    outside = [f"^{each}" for each in (trunk, *already_in)]
    own = repo.run("rev-list", "--first-parent", head, f"^{work.get('base', head)}", "--").text.split()
    others = [
        each
        for each in repo.run("rev-list", "--topo-order", head, *outside, "--").text.split()
        if each not in own
    ]
    if not others:
        return []
    earlier_tips = repo.run(
        "rev-list", "--walk-reflogs", "-200", f"refs/heads/{refs.trunk}", "--"
    ).text.split()
    tips = [*filter(None, [refs.local(refs.trunk)]), *earlier_tips]
    was_on_trunk = set(
        repo.run("rev-list", "--first-parent", "--ignore-missing", *tips, *outside, "--").text.split()
    )
    foreign = [each for each in others if each in was_on_trunk]
    if not foreign:
        return []
    for other in landing.current(view, landing.prerequisites(view, task)):
        theirs = landing_of(other)
        if theirs and theirs["head"] in others and not landing.arrived_by(view, other, theirs, [trunk]):
            name = other["task_id"]
            message = f"{task['task_id']} builds on {name}, which has landed only in this clone"
            raise LandingError(message, f"tur task land {name} --push", other=name)
    return foreign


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


def _check(ws: Runner, plan: _Plan, trunk: str, trust: bool) -> Verdict:
    task_id = plan.task["task_id"]
    retry_command = f"tur task land {task_id}"
    checks: dict[str, Check] = {}
    for check in plan.checks or ():
        what = f"the baseline of {check.task_id}" if check.task_id else "landing.check"
        settings.require_trust(ws.store.local, check.command, what, trust, retry_command)
        checks.setdefault(check.command, check)
    is_detected = ws.run(query(lambda view: view.setting("landing.check"))) is None
    for check in verdict.detected_checks(ws, trunk) if is_detected else ():
        earlier = checks.get(check.command)
        if earlier is None or earlier.source is Source.EARLIER_BASELINE:
            checks[check.command] = check

    result = Verdict()
    # A submodule's new commit must be one that others can fetch, even where there are no tests.
    if checks or " 160000 " in ws.repo.must("diff-tree", "-r", trunk, plan.commit).text:
        with LandingCheckout(ws, trust, retry_command) as place:
            judge = verdict.Judge(ws, place, task_id, plan.work["branch"], plan.commit, trunk)
            result = judge.judge(sorted(checks.values(), key=lambda each: each.source.value))
    if not checks:
        reason = "no test command was detected" if is_detected else "landing.check is `none`"
        result.unchecked.append({"reason": f"it has no baseline, and {reason}", "hint": verdict.SET_A_CHECK})
    return result


@query
def _is_in_use(view: View, branch: str | None) -> bool:
    return bool(view.last(TASK, branch=branch or "")) or any(
        each.get("branch") == branch for each in landing.unlanded(view)
    )


@write("task.land", Reach.SOON)
def _record_landed(
    tx: Transaction, task_id: str, work: Landing | None, commit: str | None, checked: Verdict | None
) -> Task:
    """Without a commit, it is only said to have landed."""
    (task,) = landing.current(tx, [stored := lookup.get(tx, task_id)])
    if (work := work or landing_of(task)) is None:
        raise LandingError(
            f"{task_id} has no commits of its own", "there is nothing to mark", task_id=task_id
        )
    if commit is None and work["state"] != LANDED:
        refs = landing.branches(tx)
        work, commit = work | {"marked": True}, refs.newest(refs.require_trunk())
    if checked:
        work = work | {"checks": checked.checks, "unchecked": checked.unchecked}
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
