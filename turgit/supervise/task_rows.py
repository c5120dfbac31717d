"""The report's rows about open tasks, reviews and uses of --force."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.model.landing import LANDED, is_taken_off, open_concerns
from turgit.model.run import RUNNER
from turgit.model.task import (
    RUNNER_AGENT_PREFIX,
    TASK,
    author_of,
    baseline_of,
    forced_actions,
    has_open_pull_request,
    holder_id,
    is_deferred,
    landing_of,
    open_handover,
    open_questions,
)
from turgit.store.view import View
from turgit.supervise import rows, run_report
from turgit.tasks import describe, reviews
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state

if TYPE_CHECKING:
    from turgit.model.results import Attention


def questions(view: View) -> Iterator[Attention]:
    for task in view.scan(TASK, asks="yes"):
        asked = open_questions(task)
        summary = " ".join(each["text"] for each in asked)
        if asked[0]["by"].startswith(RUNNER_AGENT_PREFIX):
            summary = f"its agent asks: {summary}"
        elif asked[0]["by"] != RUNNER:  # the runner's own question starts with the cause
            name = rows.name_of(view, asked[0]["by"])
            summary = f"{name} {'ask' if name == 'you' else 'asks'}: {summary}"
        yield rows.row(
            "question", task, asked[0]["by"], summary, "task", "answer", task["task_id"], "YOUR ANSWER"
        )


def proposed(view: View) -> Iterator[Attention]:
    """Yield a row for each task that waits for a person's approval."""
    for task in view.scan(TASK, proposed="yes"):
        task_id = task["task_id"]
        summary = f"{text.one_line(task['title'], 60)!r} is proposed; to drop it: tur task cancel {task_id}"
        yield rows.row("proposed", task, task.get("created_by"), summary, "task", "approve", task_id)


def left_tasks(view: View) -> Iterator[Attention]:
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
                f"{rows.name_of(view, packet['from'])} handed {title!r} over to {kept.agent_id if kept else 'anyone'} "
                f"{waited} ago. {packet.get('note', '')}"
            )
            step = ("message", "send", kept.agent_id, f"{task_id} waits for you.") if kept else step
            yield rows.row("handover", task, packet["from"], summary.strip(), *step)
        elif agent_id := holder_id(task) or task["last_holder"]:
            name = rows.name_of(view, agent_id)
            yield rows.row(
                "expired",
                task,
                agent_id,
                f"{name} lost {'your' if name == 'you' else 'its'} lease on {title!r}, and nobody has taken over",
                *step,
            )


def failing(view: View) -> Iterator[Attention]:
    """Yield a row for each open task whose baseline failed when it last ran."""
    for task in view.scan(TASK, failing="yes"):
        if run_report.is_left_to_a_run(view, task):
            continue
        if (run := baseline_of(task).get("last_run")) and not is_deferred(task, view.now):
            names = text.list_first(run.get("failing", []), 2)
            summary = f"its baseline {describe.run(run)}{names and ': '}{names}"
            yield rows.row("failing", task, run.get("agent_id"), summary, "task", "show", task["task_id"])


def needing_review(view: View) -> Iterator[Attention]:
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
                f"its review failed: {text.one_line(failure, 200).rstrip('.')}{rows.waiting_for(view, task_id)}; "
                f"to read the review: tur attempt log {task_id}; a new run with --review-with repeats it; {approve}; "
                f"to reject it: tur task review {task_id} --reject -n WHY"
            )
        elif task.get("review_required") and reviews.lacks_verdict(task):
            summary = (
                f"{text.one_line(task['title'], 60)!r} awaits the next `tur run --review-with`; {approve}"
            )
        elif rejection:
            summary = (
                f"{rows.name_of(view, rejection['by'])} rejected it: {rejection['note'] or 'no reason given'}"
            )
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
        yield rows.row("review", task, author_of(task), summary, "task", *step)


def forced(view: View, start: float) -> Iterator[Attention]:
    """Yield a row for each use of --force since `start`."""
    tasks = {
        task["task_id"]: task for day in rows.days(view, start) for task in view.scan(TASK, forced_on=day)
    }
    for task_id, task in tasks.items():
        for at, agent_id, what in forced_actions(task):
            if times.seconds(at) >= start:
                yield rows.row(
                    "forced",
                    task,
                    agent_id,
                    f"{rows.name_of(view, agent_id)} {what}",
                    "log",
                    "--task",
                    task_id,
                )
