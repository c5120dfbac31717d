"""How the task commands print a task: on one line, in full, or as a row of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from turgit import text, times
from turgit.cli import output
from turgit.cli.command import Call, Output
from turgit.cli.style import Styled, table
from turgit.model.landing import gaps_of
from turgit.model.task import Task, baseline_of, forced_actions, is_deferred, landing_of
from turgit.store.operation import Operation
from turgit.tasks import describe, reviews
from turgit.tasks.dependencies import epics


def summarized(operation: Operation[..., Task]) -> Callable[..., Output]:
    """Return a handler that passes its options to an operation, and prints the resulting task on one line."""

    def handler(call: Call, **options: object) -> Output:
        return summary(call, call.run(operation, **options))

    return handler


def summary(call: Call, task: Task) -> Output:
    """Return a task as a result that prints on one line."""
    return Output(task, describe.line(task, call.now))


def in_full(task: Task, now: float) -> Iterator[str]:
    """Yield the lines that show every field of a task that has a value."""
    yield Styled((output.labelled(task["task_id"], task["title"]), "bold"))
    status: str = task["status"]
    holder = describe.holder(task, now)
    if holder:
        status += f" ({holder})"
    yield f"Status: {status}, priority {task['priority']}, version {task['version']}"
    for label, value in _definition(task, now):
        if value:
            yield output.labelled(label, value)
    for item in task["work_items"]:
        yield f"  {describe.item(item)}".replace("\n", "\n      ")
    for breadcrumb in task["context_breadcrumbs"]:
        yield output.labelled("Breadcrumb", breadcrumb)
    for question in task.get("questions", []):
        yield output.labelled(f"Question from {question['by']}", question["text"])
        answer = question["answer"]
        if answer:
            yield output.labelled(f"Answer from {answer['by']}", answer["text"])
    for entry in reviews.feedback(task):
        yield output.labelled(entry.label, entry.note or "no note")
    for earlier in task.get("earlier_work", []):
        yield output.labelled("Earlier work", describe.earlier_work(earlier))
    for label, value in _handover(task):
        if value:
            yield output.labelled(label, value)


def _definition(task: Task, now: float) -> Iterator[tuple[str, str | None]]:
    """Yield the label and value of each field that is shown above the checklist."""
    yield "Objective", task["objective"]
    yield "Branch", task.get("branch")
    yield "Parent", task["parent"]
    parts = task.get("parts")
    if parts:
        yield "Parts", f"{parts['done']}/{parts['total']} done"
    if is_deferred(task, now):
        yield "Set aside", epics.deferral(task)
    yield "Forced", "\n".join(f"{who} {what}, {times.short(at)}" for at, who, what in forced_actions(task))
    yield "Depends on", ", ".join(task["depends_on"])
    yield "Labels", ", ".join(task["labels"])
    yield "Files", ", ".join(task["target_files"])
    yield "Shared files", ", ".join(task["shared_files"])
    published = task.get("pull_request")
    if published:
        yield "Pull request", f"{describe.pull_request(published)}: {published['url']}"
        yield from ((label.removesuffix(":"), body) for label, body in describe.feedback(published))
    landing = landing_of(task)
    if landing:
        yield "Landing", describe.landing(landing)
        yield "Checks", "\n".join(describe.landing_checks(landing))
        yield "Unchecked", "\n".join(f"{gap['reason']}; {gap['hint']}" for gap in gaps_of(landing))
        yield "Concerns", "\n".join(describe.concerns(landing))
        yield "Flaky", "\n".join(landing.get("flaky", []))
        yield "Did not land", landing["error"]
    baseline = baseline_of(task)
    if baseline.get("command"):
        yield "Baseline", f"{baseline['command']}; {describe.baseline_result(task)}"
    last_run = baseline.get("last_run")
    if last_run:
        yield "Failing", "\n".join(last_run.get("failing") or ())
    yield "Expected", baseline.get("expected_result")


def _handover(task: Task) -> Iterator[tuple[str, str | None]]:
    """Yield the label and value of each field of the task's handover."""
    packet = task["handover"]
    if not packet:
        return
    yield f"Handover ({packet['state']}) from {packet['from']}", packet.get("note") or packet.get("summary")
    yield "Needs", ", ".join(packet.get("needs", []))
    yield "Results", "\n".join(packet.get("results", []))
    changes = packet.get("changes")
    if changes:
        yield "Carried changes", ", ".join(changes["taken"])
    yield "Rejected because", packet.get("reason")


def as_table(tasks: Sequence[Task], now: float, waits: Mapping[str, str]) -> Iterator[str]:
    """Yield the lines of a table with a row for each task. `waits` says, by id, what some of them wait for."""
    rows = []
    for task in tasks:
        status: str = task["status"]
        landing = landing_of(task)
        if landing and gaps_of(landing):
            status += ", unchecked"
        holder = describe.holder(task, now)
        title = text.one_line(task["title"])
        task_id = task["task_id"]
        progress = describe.progress(task)
        rows.append([task_id, status, str(task["priority"]), progress, holder, waits.get(task_id, ""), title])
    return table(["ID", "STATUS", "P", "ITEMS", "HOLDER", "WAITS FOR", "TITLE"], rows)
