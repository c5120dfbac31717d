"""The report's rows about work that is on its way to the trunk, or was taken off it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.landing import queue
from turgit.model.landing import LANDED, open_concerns, waits_for_trunk
from turgit.model.task import (
    CANCELLED,
    COMPLETED,
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    author_of,
    holder_id,
    landing_of,
)
from turgit.store.view import View
from turgit.supervise import catch_up, pull_request_rows, rows, run_report
from turgit.tasks import reviews
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names, landing_state, own_commits
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.model.results import Attention, Headline


def under_way(view: View) -> list[Headline]:
    """Return the tasks that a running command of this clone has queued, or is checking."""
    waiting = landing_state.unlanded(view)
    requests = queue.read(view.local) if waiting else {}
    return [
        rows.headline(task, "landing", times.stamp(requests[task["task_id"]]["at"]))
        for task in waiting
        if task["task_id"] in requests and queue.is_under_way(requests[task["task_id"]])
    ]


def conflicts(view: View) -> Iterator[Attention]:
    """Yield a row for each task that will conflict with another task or the trunk."""
    if not (
        landing_state.unlanded(view)
        or any(branch_names.is_topic(task.get("branch")) for task in leases.claimed(view))
    ):
        return
    from turgit.landing import forecast

    being_landed = {each["task_id"] for each in under_way(view)}

    def is_for_an_agent(task: Task) -> bool:
        """Return whether a runner's next agent will be given the conflict."""
        if task["status"] != COMPLETED:
            return run_report.is_left_to_a_run(view, task)
        is_runners = (author_of(task) or "").startswith(RUNNER_AGENT_PREFIX)
        return is_runners and (
            task["task_id"] in being_landed or bool(run_report.must_land_first(view, task))
        )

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
            yield rows.row("conflict", task, agent_id, summary, *step)


def held_by_trunk(view: View) -> Iterator[Attention]:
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
        yield rows.row(
            "trunk", None, None, f"{cause}. Once that is fixed, {waiting} can land", "task", "land", "--all"
        )


def behind(view: View, landed: Iterable[Task]) -> Iterator[Attention]:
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
        yield rows.row("behind", None, None, summary) | {"hint": catch_up.command(refs)}


def flaky(view: View, start: float) -> Iterator[Attention]:
    """Return one row for each check that was flaky in a landing since `start`."""
    seen_in: dict[str, Task] = {}
    for day in rows.days(view, start):
        for task in view.scan(TASK, flaky_on=day):
            work = landing_of(task)
            if work and times.seconds(work.get("landed_at")) >= start:
                seen_in |= dict.fromkeys(work.get("flaky", []), task)
    for command, task in seen_in.items():
        summary = (
            f"fix the check `{text.one_line(command, 60)}` when you can: it failed and then passed on the same "
            "commit. No task was blamed, and none waits for this"
        )
        yield rows.row("flaky", task, None, summary, "task", "show", task["task_id"])


def unlanded(view: View) -> Iterator[Attention]:
    """Yield a row for each completed task that has not landed, unless the trunk or a review holds it."""
    being_landed = [each["task_id"] for each in under_way(view)]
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
            elif error.endswith(queue.MUST_LAND_FIRST):
                # Those tasks may have landed or been cancelled since. A conflict has the same stored stage, so only
                # the error tells every clone that this task merely waited.
                beneath = [
                    each for each in landing_state.started_on(view, task) if not landing_state.is_final(each)
                ]
                summary += (
                    f", after {text.list_first([each['task_id'] for each in beneath])}" if beneath else ""
                )
            elif error:
                summary = f"it did not land: {error}"
            has_forge = "pull_request" in task or pull_request_rows.are_in_use(view)
            step = ["publish" if has_forge else "land", task["task_id"]]
            if error and _needs_rework(view, task):
                step = ["reopen", task["task_id"], "-n", f"Merge the trunk, and fix this: {error}"]
            yield rows.row("unlanded", task, author_of(task), summary, "task", *step)


def _needs_rework(view: View, task: Task) -> bool:
    """Return whether a task on withdrawn work conflicts or fails, so that landing it again won't help."""
    request = (
        queue.read(view.local).get(task["task_id"]) if landing_state.withdrawn_beneath(view, task) else None
    )
    return bool(request and request["outcome"] and request["outcome"]["kind"] == "faulty")


def on_cancelled_work(view: View, start: float, landed: Iterable[Task]) -> Iterator[Attention]:
    """Yield a row for each unlanded or newly landed task that was started on a prerequisite that was then cancelled."""
    if not view.last(TASK, left_work="yes", status=CANCELLED):
        return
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
            yield rows.row("review", task, author_of(task), summary, "task", "diff", task_id)


def reverted(view: View, start: float) -> Iterator[Attention]:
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
                yield rows.row("reverted", task, last["by"], summary, "task", "revert", task_id, "-n", reason)
            elif times.seconds(last["at"]) >= start and not holder_id(task):
                name = rows.name_of(view, last["by"])
                summary = f"{title} is off the trunk, and {name} reopened it. {last['note']}".strip()
                yield rows.row("reverted", task, last["by"], summary, "task", "show", task_id)
            continue
        waiting = rows.waiting_for(view, task_id)
        summary = f"{title} was taken off the trunk"
        if "reverted_by" in work:
            if not waiting and "changed_at" in work and times.seconds(work["changed_at"]) < start:
                continue
            summary = f"{title} was reverted in {work['reverted_by'][:10]}"
        summary += waiting
        if "reverted_by" not in work:
            summary += f"; to land it again as it is: tur task land {task_id}; or have it redone"
        yield rows.row("reverted", task, author_of(task), summary, "task", "reopen", task_id)
