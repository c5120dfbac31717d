"""`tur report`: what needs a person, what has landed, and what is under way."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from turgit import text, times
from turgit.git import working_tree
from turgit.git.branches import Branches
from turgit.landing import queue
from turgit.model.landing import LANDED, gaps_of, is_taken_off, open_concerns, waits_for_trunk
from turgit.model.run import RUNNER
from turgit.model.task import (
    CANCELLED,
    CLOSED,
    COMPLETED,
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    author_of,
    baseline_of,
    completion_of,
    forced_actions,
    has_open_pull_request,
    holder_id,
    is_deferred,
    landing_of,
    open_handover,
    open_questions,
)
from turgit.model.team import CONFLICT
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import concern_rows, pull_request_rows, run_report
from turgit.sync import sync_status
from turgit.tasks import describe, reviews
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names, landing_state, own_commits
from turgit.tasks.dependencies import epics
from turgit.worktrees import kept_record

if TYPE_CHECKING:
    from turgit.model.results import Attention, Completed, Headline, Report, Unchecked

_MOST_DAYS = 3660


@query
def report(view: View, *, since: Annotated[str, "e.g. 2d"] = "12h") -> Report:
    """What needs a person, each with the next command to run; what was finished lately; what is under way."""
    return build(view, since, waiting_only_after_runs=False)


@query
def build(view: View, since: str, waiting_only_after_runs: bool) -> Report:
    """Return the report. With `waiting_only_after_runs`, open tasks are listed as waiting only after a run."""
    start = max(view.now - min(times.duration(since), _MOST_DAYS * times.DAY), 0)
    completed = [task for day in _days(view, start) for task in view.scan(TASK, completed_on=day)]
    stored = [task for day in _days(view, start) for task in view.scan(TASK, landed_on=day)]
    recorded = [task for task in landing_state.current(view, stored) if not is_taken_off(landing_of(task))]
    seen_in_git = [
        task
        for task in landing_state.current(view, landing_state.possibly_unlanded(view))
        if (work := landing_of(task)) and work["state"] == LANDED
    ]
    landed = [
        _headline(task, author_of(task), work.get("landed_at", times.stamp(view.now)))
        for task in (*recorded, *seen_in_git)
        if (work := landing_of(task))
    ]
    landed_tasks = {task["task_id"]: task for task in (*recorded, *seen_in_git)}
    runs = run_report.summaries(view, start)
    return {
        "attention": attention(view, start, landed_tasks.values()),
        "runs": runs,
        "waiting": [
            *(run_report.waiting_tasks(view) if runs or not waiting_only_after_runs else []),
            *run_report.waiting_to_land(view),
        ],
        "landed": run_report.accounts(
            view, [(landed_tasks[each["task_id"]], each) for each in _latest_first(landed, start)]
        ),
        "completed": _completed(view, completed, start),
        "in_progress": [
            _headline(each.task, each.agent_id, times.stamp(each.since))
            for each in leases.holds(view)
            if each.task["manifestation"] and not run_report.dead_run_of(view, each.agent_id)
        ]
        + _being_landed(view),
        "unchecked": _unchecked([*recorded, *seen_in_git], start),
        "concerns": concern_rows.landed_with(view, _days(view, start), start),
        "kept": kept_record.listing(view.local),
    }


def _completed(view: View, tasks: list[Task], start: float) -> list[Completed]:
    """Return the tasks that were completed since `start`, each with whether its work has yet to reach the trunk."""
    off_trunk = (*landing_state.unlanded(view), *landing_state.taken_off(view))
    unlanded = {each["task_id"] for task in off_trunk for each in (task, *epics.ancestors(view, task))}
    rows = [_headline(task, author_of(task), completion_of(task).get("at")) for task in tasks]
    return [{**row, "unlanded": row["task_id"] in unlanded} for row in _latest_first(rows, start)]


def _name(view: View, agent_id: str) -> str:
    """Return what to call whoever did something, so that a person's own action does not read as an agent's."""
    # A caller that has only inherited the id of this worktree's last agent did not do what that agent did.
    if view.is_me(agent_id) and view.caller.resolved_by != "worktree":
        return "you"
    return describe.name(agent_id)


def _being_landed(view: View) -> list[Headline]:
    """Return the tasks that a running command of this clone has queued, or is checking."""
    waiting = landing_state.unlanded(view)
    requests = queue.read(view.local) if waiting else {}
    return [
        _headline(task, "landing", times.stamp(requests[task["task_id"]]["at"]))
        for task in waiting
        if task["task_id"] in requests and queue.is_under_way(requests[task["task_id"]])
    ]


def _unchecked(landed: list[Task], start: float) -> list[Unchecked]:
    """Group the tasks that landed since `start` by what could not be checked."""
    groups: dict[str, Unchecked] = {}
    for task in landed:
        work = landing_of(task)
        if work and ("landed_at" not in work or times.seconds(work["landed_at"]) >= start):
            for gap in gaps_of(work):
                group = groups.setdefault(gap["reason"], {"task_ids": [], **gap})
                group["task_ids"].append(task["task_id"])
    return list(groups.values())


def _days(view: View, start: float) -> list[str]:
    """Return each date from `start` to today, as the index's tags spell it."""
    return [
        times.stamp(day * times.DAY)[:10]
        for day in range(int(start // times.DAY), int(view.now // times.DAY) + 1)
    ]


def _headline(task: Task, agent_id: str | None, at: str | None) -> Headline:
    return {"task_id": task["task_id"], "title": task["title"], "agent_id": agent_id, "at": at}


def _latest_first(rows: list[Headline], start: float) -> list[Headline]:
    return sorted(
        (each for each in rows if times.seconds(each["at"]) >= start),
        key=lambda each: each["at"] or "",
        reverse=True,
    )


def _row(kind: str, task: Task | None, agent_id: str | None, summary: str, *command: str) -> Attention:
    """Return a row of the report whose hint is this `tur` command."""
    return {
        "kind": kind,
        "task_id": task and task["task_id"],
        "agent_id": agent_id,
        "summary": summary,
        "hint": shlex.join(("tur", *command)),
    }


def attention(view: View, start: float, landed: Iterable[Task] | None = None) -> list[Attention]:
    """Return everything that needs a person, with stopped work first.

    Past events, such as a use of force, are listed only if they happened after `start`. `landed` are the tasks that
    landed since then, if the caller has read them already.
    """
    if landed is None:
        landed = [task for day in _days(view, start) for task in view.scan(TASK, landed_on=day)]
    held = list(_held(view))
    return [
        *run_report.rows(view, trunk_fails=bool(held)),
        *_questions(view),
        *held,
        *concern_rows.attention(view, _days(view, start), start),
        *_left_tasks(view),
        *_failing(view),
        *_conflicts(view),
        *_reverted(view, start),
        *_reviews(view),
        *pull_request_rows.attention(view),
        *pull_request_rows.merged_unfinished(view, start),
        *_unlanded(view),
        *_behind(view, landed),
        *_on_cancelled_work(view, start),
        *_proposed(view),
        *_forced(view, start),
        *_flaky(view, start),
        *_sync(view, start),
    ]


def _questions(view: View) -> Iterator[Attention]:
    for task in view.scan(TASK, asks="yes"):
        asked = open_questions(task)
        summary = " ".join(each["text"] for each in asked)
        if asked[0]["by"].startswith(RUNNER_AGENT_PREFIX):
            summary = f"its agent asks: {summary}"
        elif asked[0]["by"] != RUNNER:  # the runner's own question starts with the cause
            name = _name(view, asked[0]["by"])
            summary = f"{name} {'ask' if name == 'you' else 'asks'}: {summary}"
        yield _row(
            "question", task, asked[0]["by"], summary, "task", "answer", task["task_id"], "YOUR ANSWER"
        )


def _proposed(view: View) -> Iterator[Attention]:
    """Yield a row for each task that waits for a person's approval."""
    for task in view.scan(TASK, proposed="yes"):
        task_id = task["task_id"]
        summary = f"{text.one_line(task['title'], 60)!r} is proposed; to drop it: tur task cancel {task_id}"
        yield _row("proposed", task, task.get("created_by"), summary, "task", "approve", task_id)


def _left_tasks(view: View) -> Iterator[Attention]:
    """Yield a row for each task that was handed over or whose lease ran out, and that nobody has taken."""
    for task in (*leases.expired(view), *view.scan(TASK, lapsed="yes"), *view.scan(TASK, offered="yes")):
        if open_questions(task) or is_deferred(task, view.now) or run_report.is_left_to_a_run(view, task):
            continue
        task_id, title = task["task_id"], text.one_line(task["title"], 60)
        step: tuple[str, ...] = ("task", "start", task_id)
        if packet := open_handover(task):
            kept = leases.hold(task, view.now)
            waited = times.span(view.now - times.seconds(packet["created_at"]))
            summary = (
                f"{_name(view, packet['from'])} handed {title!r} over to {kept.agent_id if kept else 'anyone'} "
                f"{waited} ago. {packet.get('note', '')}"
            )
            step = ("message", "send", kept.agent_id, f"{task_id} waits for you.") if kept else step
            yield _row("handover", task, packet["from"], summary.strip(), *step)
        elif agent_id := holder_id(task) or task["last_holder"]:
            name = _name(view, agent_id)
            yield _row(
                "expired",
                task,
                agent_id,
                f"{name} lost {'your' if name == 'you' else 'its'} lease on {title!r}, and nobody has taken over",
                *step,
            )


def _failing(view: View) -> Iterator[Attention]:
    """Yield a row for each open task whose baseline failed when it last ran."""
    for task in view.scan(TASK, failing="yes"):
        if run_report.is_left_to_a_run(view, task):
            continue
        if (run := baseline_of(task).get("last_run")) and not is_deferred(task, view.now):
            names = text.list_first(run.get("failing", []), 2)
            summary = f"its baseline {describe.run(run)}{names and ': '}{names}"
            yield _row("failing", task, run.get("agent_id"), summary, "task", "show", task["task_id"])


def _conflicts(view: View) -> Iterator[Attention]:
    """Yield a row for each task that will conflict with another task or the trunk."""
    if not (
        landing_state.unlanded(view)
        or any(branch_names.is_topic(task.get("branch")) for task in leases.claimed(view))
    ):
        return
    from turgit.landing import forecast

    being_landed = {each["task_id"] for each in _being_landed(view)}

    def is_for_an_agent(task: Task) -> bool:
        """Return whether a runner's next agent will be given the conflict."""
        is_unfinished = task["status"] != COMPLETED or task["task_id"] in being_landed
        return is_unfinished and run_report.is_left_to_a_run(view, task)

    for each in forecast.as_last_seen(view):
        task = view.get(TASK, each["task_id"]) if each["conflicts"] else None
        other = view.get(TASK, each["other"] or "") if task else None
        if task and not any(map(is_for_an_agent, filter(None, (task, other)))):
            summary = (
                f"it conflicts with {each['other'] or 'the trunk'} in {text.list_first(each['conflicts'], 3)}"
            )
            agent_id = author_of(task) or task["last_holder"]
            words = f"{task['task_id']} conflicts with {each['other'] or 'the trunk'}: merge that in."
            step: tuple[str, ...] = ("task", "forecast", task["task_id"])
            if agent_id and not agent_id.startswith(RUNNER_AGENT_PREFIX):
                step = ("message", "send", agent_id, words)
            yield _row("conflict", task, agent_id, summary, *step)


def _held(view: View) -> Iterator[Attention]:
    """Return one row for all the tasks that wait because of the trunk."""
    held = [
        (task, work)
        for task in landing_state.unlanded(view)
        if (work := landing_of(task)) and waits_for_trunk(work)
    ]
    if held:
        cause = (held[-1][1]["error"] or "").partition("\n")[0]
        request = queue.read(view.local).get(held[-1][0]["task_id"])
        if request and request["held_on"] and request["held_on"] not in own_commits.branches(view).trunk_tips:
            cause = f"the trunk has moved since it last failed; then, {cause}"
        waiting = text.list_first([task["task_id"] for task, _ in held])
        yield _row(
            "trunk", None, None, f"{cause}. Once that is fixed, {waiting} can land", "task", "land", "--all"
        )


def _behind(view: View, landed: Iterable[Task]) -> Iterator[Attention]:
    """Yield one row if tasks have landed on the remote's trunk, and the local trunk lacks them."""
    commits = {
        task["task_id"]: work["commit"] for task in landed if (work := landing_of(task)) and work["commit"]
    }
    if not commits:
        return
    refs = own_commits.branches(view)
    ours, theirs = refs.local(refs.trunk), refs.on_remote(refs.trunk)
    if not ours or not theirs or ours == theirs:
        return
    only_theirs = set(view.repo.run("rev-list", theirs, f"^{ours}", "--").text.split())
    missing = [task_id for task_id, commit in commits.items() if commit in only_theirs]
    if missing:
        summary = (
            f"your local {refs.trunk} lacks {text.list_first(missing, 4)}, which landed on {refs.remote}"
        )
        if not view.repo.is_ancestor(ours, theirs):
            summary += ", and has unpushed commits"
        yield _row("behind", None, None, summary) | {"hint": catch_up_command(refs)}


def catch_up_command(refs: Branches) -> str:
    """Return the shell line with which a person brings the local trunk up to the remote's. Both must exist.

    It works in this worktree, wherever the trunk is checked out.
    """
    repo = refs.repo
    trunk = refs.require_trunk()
    remote = refs.remote or "origin"

    def has_local_commits(*filters: str) -> bool:
        tips = (str(refs.local(trunk)), f"^{refs.on_remote(trunk)}")
        return bool(repo.run("rev-list", "-1", *filters, *tips, "--").text)

    # A rebase would flatten merges, and replace the commits that landings have recorded.
    must_merge = has_local_commits("--merges") or has_local_commits("--grep=^Tur-Task: ")
    method = ("--no-rebase", "--ff", "--no-edit") if must_merge else ("--rebase",)
    pull = ("pull", *method, "--autostash", remote, trunk)
    place = working_tree.open_for_branch(repo, trunk)
    if place:
        folder = () if place.root == repo.root else ("-C", place.root)
        return shlex.join(("git", *folder, *pull))
    if not has_local_commits():
        return shlex.join(("git", "fetch", remote, f"{trunk}:{trunk}"))
    return f"{shlex.join(('git', 'switch', trunk))} && {shlex.join(('git', *pull))}"


def _flaky(view: View, start: float) -> Iterator[Attention]:
    """Return one row for each check that was flaky in a landing since `start`."""
    seen_in: dict[str, Task] = {}
    for day in _days(view, start):
        for task in view.scan(TASK, flaky_on=day):
            work = landing_of(task)
            if work and times.seconds(work.get("landed_at")) >= start:
                seen_in |= dict.fromkeys(work.get("flaky", []), task)
    for command, task in seen_in.items():
        summary = (
            f"fix the check `{text.one_line(command, 60)}` when you can: it failed and then passed on the same "
            "commit. No task was blamed, and none waits for this"
        )
        yield _row("flaky", task, None, summary, "task", "show", task["task_id"])


def _unlanded(view: View) -> Iterator[Attention]:
    """Yield a row for each completed task that has not landed, unless the trunk or a review holds it."""
    being_landed = [each["task_id"] for each in _being_landed(view)]
    for task in landing_state.deliverable(view):
        work = landing_of(task)
        if reviews.needs_approval(view, task) or task["task_id"] in being_landed:
            continue
        if run_report.must_land_first(view, task):
            continue  # those tasks have their own rows, or are being worked on
        if work and not (pull_request_rows.covers(task) or waits_for_trunk(work) or open_concerns(work)):
            summary = f"{text.one_line(task['title'], 60)!r} waits to land"
            error = (work["error"] or "").partition("\n")[0] if work.get("stage") != "held" else ""
            if work.get("stage") in ("queued", "checking"):
                summary = f"{summary}: its landing was interrupted, or runs in another clone"
            elif error.endswith(queue.MUST_LAND_FIRST):  # those tasks may have landed or been cancelled since
                beneath = [
                    each for each in landing_state.started_on(view, task) if not landing_state.is_final(each)
                ]
                summary += (
                    f", after {text.list_first([each['task_id'] for each in beneath])}" if beneath else ""
                )
            elif error:
                summary = f"it did not land: {error}"
            step = ["publish" if pull_request_rows.are_in_use(view) else "land", task["task_id"]]
            if error and _needs_rework(view, task):
                step = ["reopen", task["task_id"], "-n", f"Merge the trunk, and fix this: {error}"]
            yield _row("unlanded", task, author_of(task), summary, "task", *step)


def _needs_rework(view: View, task: Task) -> bool:
    """Return whether a task on withdrawn work conflicts or fails, so that landing it again won't help."""
    request = (
        queue.read(view.local).get(task["task_id"]) if landing_state.withdrawn_beneath(view, task) else None
    )
    return bool(request and request["outcome"] and request["outcome"]["kind"] == "faulty")


def _on_cancelled_work(view: View, start: float) -> Iterator[Attention]:
    """Yield a row for each unlanded or newly landed task that was started on a prerequisite that was then cancelled."""
    if not view.last(TASK, left_work="yes", status=CANCELLED):
        return
    landed = [task for day in _days(view, start) for task in view.scan(TASK, landed_on=day)]
    for task_id, task in {
        each["task_id"]: each for each in (*landed, *landing_state.deliverable(view))
    }.items():
        work = landing_of(task)
        beneath = landing_state.started_on(view, task)
        cancelled = [
            other["task_id"]
            for other in beneath
            if other["status"] == CANCELLED and "former_heads" in other
            if any(epics.needs(view, each, other) for each in (task, *beneath))
        ]
        if work and cancelled and (work["state"] != LANDED or times.seconds(work.get("landed_at")) >= start):
            summary = (
                f"it {'has landed, but ' if work['state'] == LANDED else ''}was written on top of "
                f"{text.list_first(cancelled)}, which was then cancelled. Check that it still makes sense"
            )
            yield _row("review", task, author_of(task), summary, "task", "diff", task_id)


def _reverted(view: View, start: float) -> Iterator[Attention]:
    """Yield a row for each task that was taken off the trunk since `start`, or that still waits for a decision."""
    for task in landing_state.taken_off(view):
        task_id = task["task_id"]
        title = repr(text.one_line(task["title"], 60))
        work = landing_of(task)
        if work is None:
            last = task["reopenings"][-1]
            if landing_state.back_on_trunk(view, task):
                summary = (
                    f"{title} is back on the trunk, but still open; to keep it as it is: tur task cancel {task_id}; "
                    "or take it off again"
                )
                reason = last["note"] or "WHY"
                yield _row("reverted", task, last["by"], summary, "task", "revert", task_id, "-n", reason)
            elif times.seconds(last["at"]) >= start and not holder_id(task):
                summary = f"{title} is off the trunk, and {_name(view, last['by'])} reopened it. {last['note']}".strip()
                yield _row("reverted", task, last["by"], summary, "task", "show", task_id)
            continue
        waiting = _waiting_for(view, task_id)
        summary = f"{title} was taken off the trunk"
        if "reverted_by" in work:
            if not waiting and "changed_at" in work and times.seconds(work["changed_at"]) < start:
                continue
            summary = f"{title} was reverted in {work['reverted_by'][:10]}"
        summary += waiting
        if "reverted_by" not in work:
            summary += f"; to land it again as it is: tur task land {task_id}; or have it redone"
        yield _row("reverted", task, author_of(task), summary, "task", "reopen", task_id)


def _reviews(view: View) -> Iterator[Attention]:
    """Yield a row for each completed task that was rejected, or that waits for an approval."""
    rejected = landing_state.current(view, view.find(TASK, rejected="yes"))
    completed = (*view.scan(TASK, unreviewed="yes"), *landing_state.unlanded(view), *rejected)
    for task_id, task in {each["task_id"]: each for each in completed}.items():
        has_own_row = open_concerns(landing_of(task)) and not reviews.rejection(task)
        is_reviewed_on_forge = has_open_pull_request(task) and not (
            reviews.own_rejection(task) or reviews.awaits_required_review(task)
        )
        if (
            has_own_row
            or is_reviewed_on_forge
            or is_taken_off(landing_of(task))
            or not reviews.needs_approval(view, task)
            or run_report.is_in_review(view, task)
        ):
            continue
        approve = f"to approve it: tur task review {task_id} --approve"
        summary = f"{text.one_line(task['title'], 60)!r} waits to land, and needs a review; {approve}"
        step = ["diff", task_id]
        rejection = reviews.rejection(task)
        work = landing_of(task)
        failure = run_report.why_no_verdict(view, task)
        if failure and reviews.lacks_verdict(task):
            summary = (
                f"its review failed: {text.one_line(failure, 200).rstrip('.')}{_waiting_for(view, task_id)}; "
                f"to read the review: tur attempt log {task_id}; a new run with --review-with repeats it; {approve}; "
                f"to reject it: tur task review {task_id} --reject -n WHY"
            )
        elif task.get("review_required") and reviews.lacks_verdict(task):
            summary = (
                f"{text.one_line(task['title'], 60)!r} awaits the next `tur run --review-with`; {approve}"
            )
        elif rejection:
            summary = f"{_name(view, rejection['by'])} rejected it: {rejection['note'] or 'no reason given'}"
            if work and work["state"] == LANDED:
                summary = f"it is on the trunk, although {summary}"
                step = ["revert", task_id, "-n", rejection["note"] or "It was rejected."]
                if (pull := work.get("pull_request")) and pull["state"] == "merged":
                    summary += f"; revert its pull request on the forge: {pull['url']}"
                    step = ["show", task_id]
            elif rejection["head"] == reviews.head_of(task):
                step = ["reopen", task_id]
            else:
                summary = f"it has new commits since {summary}; {approve}"
        elif inherited := reviews.inherited_rejection(view, task):
            summary = f"it needs a review, as it is {inherited}; {approve}"
        yield _row("review", task, author_of(task), summary, "task", *step)


def _waiting_for(view: View, task_id: str) -> str:
    """Return a clause that names the open tasks which depend on this one, or "" if there are none."""
    waiting = [
        each["task_id"] for each in view.scan(TASK, depends_on=task_id) if each["status"] not in CLOSED
    ]
    return f"; waiting for it: {text.list_first(waiting)}" if waiting else ""


def _forced(view: View, start: float) -> Iterator[Attention]:
    """Yield a row for each use of --force since `start`."""
    tasks = {task["task_id"]: task for day in _days(view, start) for task in view.scan(TASK, forced_on=day)}
    for task_id, task in tasks.items():
        for at, agent_id, what in forced_actions(task):
            if times.seconds(at) >= start:
                yield _row(
                    "forced", task, agent_id, f"{_name(view, agent_id)} {what}", "log", "--task", task_id
                )


def _sync(view: View, start: float) -> Iterator[Attention]:
    """Yield a row if the sync is failing, and one for each conflict that it has recorded since `start`."""
    status = sync_status.status(view)
    if status["last_error"] or status["unconfirmed"]:
        yield _row("sync", None, None, sync_status.describe(status), "sync")
    for each in view.scan(CONFLICT, since=times.stamp(start), limit=20):
        yield _row(
            "sync",
            view.get(TASK, each["task_id"] or ""),
            each["agent_id"],
            each["message"],
            "sync",
            "--conflicts",
        )
