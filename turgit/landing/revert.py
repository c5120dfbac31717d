"""`tur task revert`: takes a landed task off the trunk, through the checks of a landing, and reopens it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

from turgit import text
from turgit.errors import InvalidTransitionError, LandingError, UsageError
from turgit.git import merging, path_patterns
from turgit.git.revert_detection import Change
from turgit.landing import batch, bisection, checker, commits, moving, queue
from turgit.landing.batch import Batch, Entry
from turgit.landing.checker import Check, Checker, Source
from turgit.model.landing import LANDED, REVERTED, Landing, is_taken_off
from turgit.model.review import Reopening
from turgit.model.task import COMPLETED, TASK, Task, baseline_of, landing_of
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import finish, lookup, reviews
from turgit.tasks.commits import landing_state, on_trunk, own_commits
from turgit.tasks.dependencies import epics
from turgit.worktrees import checkout, settings
from turgit.worktrees.landing_checkout import LandingCheckout

_MAX_LOST_RACES = 10


@procedure
def revert(
    ws: WorkspaceProtocol,
    *,
    task_id: str,
    note: Annotated[str, "Why, for the next agent"],
    push: bool = False,
    with_dependants: Annotated[bool, "Also revert landed work that depends on it"] = False,
    trust: bool = False,
) -> Task:
    """Take a landed task off the trunk, if the checks pass without it, and reopen it."""
    if not note.strip():
        raise UsageError("a revert needs a reason", f'tur task revert {task_id} -n "WHY"')
    ws.sync_briefly()
    home = ws.elsewhere(checkout.home(ws.repo))
    task_id = home.run(query(lookup.get), task_id)["task_id"]
    with home.store.local.lock("landing", math.inf):
        for _ in range(_MAX_LOST_RACES):
            refs = moving.fetch_trunk(home.run(query(own_commits.branches)), push)
            trunk = moving.base_commit(refs, push)
            planned = home.run(_plan, task_id, note, trunk, with_dependants, trust)
            if planned.entries:
                if not push:
                    _require_no_pull_request(planned)
                    moving.require_idle(home.repo, refs.require_trunk())
                _check(home, planned, task_id, trust)
                if not moving.move(home, refs, push, trunk, planned.tip):
                    continue
                queue.release_held(home.store.local)
            return home.run(_reopen, task_id, note, planned.entries)
    raise LandingError(
        f"the trunk moved during each of {_MAX_LOST_RACES} tries", "try again when it is quieter"
    )


@query
def _plan(view: View, task_id: str, note: str, trunk: str, with_dependants: bool, trust: bool) -> Batch:
    """Write the commits that revert a task and its dependants, latest first. None are needed if git did it already."""
    (task,) = landing_state.current(view, [lookup.get(view, task_id)])
    if restored := landing_state.back_on_trunk(view, task):
        task = task | {"status": COMPLETED, "landing": restored}
    work = landing_of(task)
    if work is None or not (work["state"] == LANDED or is_taken_off(work)):
        hint = f'to keep it from landing: tur task review {task_id} --reject -n "WHY"'
        raise InvalidTransitionError(
            f"can't revert {task_id}: it has no work on the trunk",
            hint if work else f"see: tur task show {task_id}",
            task_id=task_id,
        )
    if work["commit"] and not view.repo.is_ancestor(work["commit"], trunk):
        raise LandingError(
            f"{task_id} landed in {work['commit'][:10]}, which this trunk ({trunk[:10]}) does not have",
            "if it landed in another clone, push it there and `git pull` here; if only here, leave out --push",
            task_id=task_id,
        )
    tasks = {each["task_id"]: each for each in (task, *_landed_dependants(view, task))}
    while True:
        result = _undo(view, _latest_first(view, list(tasks.values()), trunk), trunk, task_id, note, trust)
        if isinstance(result, Batch):
            break
        tasks |= {each["task_id"]: each for each in (result, *_landed_dependants(view, result))}
    others = [each.task_id for each in result.entries if each.task_id != task_id]
    if others and not with_dependants:
        raise LandingError(
            f"landed work depends on {task_id}: {text.list_first(others, 20)}",
            f'to revert that too: tur task revert {task_id} -n "WHY" --with-dependants',
            task_id=task_id,
            dependants=others,
        )
    return result


def _require_no_pull_request(planned: Batch) -> None:
    """Raise if a forge has merged the work, since a revert in this clone would leave it on the forge's trunk."""
    for entry in planned.entries:
        pull = entry.work.get("pull_request")
        if pull and pull["state"] == "merged":
            raise LandingError(
                f"{entry.task_id} was merged on the forge, and a revert in this clone would leave it there",
                f"revert its pull request, {pull['url']}, or add --push if you may push to the trunk",
                task_id=entry.task_id,
            )


def _landed_dependants(view: View, task: Task) -> list[Task]:
    """Return the landed tasks that need this one, directly or through other tasks."""
    found = {task["task_id"]: task}
    pending = [task]
    while pending:
        needed = pending.pop()
        parents = list(epics.ancestors(view, needed))
        near = [other for each in (needed, *parents) for other in view.scan(TASK, depends_on=each["task_id"])]
        for other in near:  # the list grows, since a part needs whatever its parent needs
            near += view.scan(TASK, parent=other["task_id"])
        for other in (*near, *parents):
            if other["task_id"] not in found and epics.needs(view, other, needed):
                found[other["task_id"]] = other
                pending.append(other)
    others = landing_state.current(view, list(found.values())[1:])
    return [each for each in others if (work := landing_of(each)) and work["state"] == LANDED]


def _landing(task: Task) -> Landing:
    work = landing_of(task)
    assert work is not None
    return work


def _latest_first(view: View, tasks: Sequence[Task], trunk: str) -> list[Task]:
    """Return those of the tasks that have landed in `trunk`, the last to land first."""

    def commits_since(task: Task) -> int:
        return int(view.repo.must("rev-list", "--count", f"{_landing(task)['commit']}..{trunk}", "--").text)

    here = [task for task in tasks if view.repo.is_ancestor(_landing(task)["commit"] or "", trunk)]
    return sorted(here, key=commits_since)


def _changes_on(view: View, task: Task, trunk: str) -> Iterator[Change]:
    """Yield what each landing of a task changed, latest first, unless that is reverted already."""
    landings: list[Landing | Reopening] = [_landing(task), *reversed(task.get("reopenings", []))]
    by_commit = {each.get("commit"): each for each in reversed(landings)}
    for commit, each in reversed(by_commit.items()):
        if not (commit and view.repo.is_ancestor(commit, trunk)):
            continue
        change = on_trunk.landed_change(view, task, each)
        if change is None:
            raise LandingError(
                f"can't tell which commits of the trunk are the work of {task['task_id']}",
                f"revert them with `git revert`, and then: tur task reopen {task['task_id']}",
            )
        if not on_trunk.find_revert(view, task, each, change, trunk):
            yield change


def _undo(view: View, tasks: list[Task], trunk: str, named: str, note: str, trust: bool) -> Batch | Task:
    """Return a commit for each task that takes it off the trunk, or else a later task that is in the way."""
    repo = view.repo
    planned = Batch(trunk)
    for task in tasks:
        changes = list(_changes_on(view, task, trunk))
        tip = planned.tip
        for change in changes:
            undone = merging.apply(repo, tip, change.after, change.before)
            if undone.conflicts:
                return _built_on(view, task, change, undone.conflicts, tasks, trunk)
            tip = merging.scratch_commit(repo, undone.tree)
        if changes:
            reverted = [commit for change in changes for commit in change.commits]
            reason = _reason(task["task_id"], named, note)
            commit = commits.Writer(repo, task, view.me).revert(
                f"{tip}^{{tree}}", planned.tip, reverted, reason
            )
            baselines = _baselines(view, task, tasks, named, trust)
            planned.entries.append(Entry(task, _landing(task), commit, baselines, []))
    return planned


def _reason(task_id: str, named: str, note: str) -> str:
    return note if task_id == named else f"It depends on {named}, which was reverted: {note}"


def _built_on(
    view: View, task: Task, change: Change, files: list[str], known: list[Task], trunk: str
) -> Task:
    """Return the first later task whose work conflicts with undoing a change. Raise if no task's does."""
    task_id = task["task_id"]
    shared = [*view.setting("claims.shared"), *task["shared_files"]]
    own_files = [name for name in files if not path_patterns.any_covers(shared, name)]
    known_ids = {each["task_id"] for each in known}
    others = [each for each in batch.landed_in(view, own_files) if each["task_id"] not in known_ids]

    def conflicts_at(commit: str) -> set[str]:
        return set(merging.apply(view.repo, commit, change.after, change.before).conflicts) & set(own_files)

    for other in reversed(_latest_first(view, others, trunk)):
        commit = _landing(other)["commit"] or ""
        if view.repo.is_ancestor(change.commits[0], commit):
            theirs = on_trunk.landed_change(view, other, _landing(other))
            if theirs and conflicts_at(commit) - conflicts_at(theirs.before):
                return other
    is_merge = view.repo.commit_of(f"{change.commits[0]}^2")
    by_hand = " ".join(
        ["git revert", *(["-m 1"] if is_merge else []), *(each[:12] for each in change.commits)]
    )
    raise LandingError(
        f"reverting {task_id} conflicts with later changes to {text.list_first(files)}",
        f'on the trunk: {by_hand}; settle the conflict and commit; then: tur task reopen {task_id} -n "WHY"',
        task_id=task_id,
        files=files,
    )


def _baselines(view: View, task: Task, reverted: list[Task], named: str, trust: bool) -> list[Check]:
    """Return the baselines of the landed tasks that changed the same files, and that stay on the trunk."""
    going = {each["task_id"] for each in reverted}
    staying = [
        each for each in batch.landed_in(view, _landing(task)["files"]) if each["task_id"] not in going
    ]
    retry_command = f'tur task revert {named} -n "WHY"'
    checks = []
    for other in staying[: batch.EARLIER_BASELINES]:
        command = baseline_of(other).get("command")
        if command:
            settings.require_trust(
                view.local, command, f"the baseline of {other['task_id']}", trust, retry_command
            )
            checks.append(Check(command, Source.EARLIER_BASELINE, other["task_id"]))
    project_check = settings.command_setting(view, "landing.check")
    if project_check:
        settings.require_trust(view.local, project_check, "landing.check", trust, retry_command)
    return checks


def _check(ws: WorkspaceProtocol, planned: Batch, task_id: str, trust: bool) -> None:
    """Raise unless the trunk passes its checks with all the reverts together."""
    baselines = [check for entry in planned.entries for check in entry.baselines]
    whole = Batch(planned.trunk, [planned.entries[-1]._replace(baselines=baselines)])
    project_checks = ws.run(checker.project_checks, planned.trunk)
    with LandingCheckout(ws, trust, f'tur task revert {task_id} -n "WHY"') as place:
        place.label = f"the revert of {task_id}"
        judge = Checker(ws, place, planned.trunk, task_id)
        failure = bisection.search(judge, whole, project_checks, needs_checkout=False).failure
    if failure is None:
        return
    check = failure.check
    what = f"the baseline of {check.task_id}" if check.task_id else "its checks"
    message = f"without {task_id}, the trunk fails {what} {failure.verdict.failure}"
    hint = "first revert or fix the work that has come to rely on it"
    if failure.culprit is None:
        message = f"with or without {task_id}, the trunk fails {what} {failure.verdict.failure}"
        hint = "fix the trunk first"
    hint += f". To take it off in spite of that: git merge --ff-only {planned.tip[:12]}"
    raise LandingError(message, hint, task_id=task_id, check=check.command, other=check.task_id)


@write("task.revert", Reach.SOON)
def _reopen(tx: Transaction, named: str, note: str, entries: Sequence[Entry]) -> Task:
    """Record the reverts, and reopen their tasks with the reason."""
    reverts = {entry.task_id: entry for entry in entries}
    for task_id in dict.fromkeys([*reverts, named]):
        (task,) = landing_state.current(tx, [lookup.get(tx, task_id)])
        work = landing_of(task)
        if entry := reverts.get(task_id):
            reverted = (work or entry.work) | {"state": REVERTED, "reverted_by": entry.commit}
            if work:
                tx.put(TASK, task | {"landing": reverted})
            else:  # it is still open from an earlier revert, which git has undone
                again = reviews.with_reopening(tx, entry.task | {"landing": reverted}, note)
                tx.put(TASK, task | {"reopenings": again["reopenings"]})
        if task["status"] == COMPLETED:
            finish.reopen(tx, task_id=task_id, note=_reason(task_id, named, note))
    tx.did(f"reverts {named}", named)
    others = [task_id for task_id in reverts if task_id != named]
    if others:
        tx.warn(f"also reverted and reopened: {text.list_first(others, 20)}")
    return lookup.get(tx, named)
