"""Plain output that several commands share. First, tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import click

from turgit import text, times
from turgit.cli import params
from turgit.cli.command import Call, Output
from turgit.cli.params import F
from turgit.cli.style import Styled, table
from turgit.model.task import Task, baseline_of, forcings, gaps_of, is_deferred, landing_of
from turgit.model.team import Message
from turgit.store.operation import R
from turgit.tasks import describe
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.model.results import Change, Graph, Node


def labelled(label: str, value: str) -> str:
    """Later lines are indented, so that stored text can't pass for a field of its own."""
    return f"{label}: " + value.replace("\n", "\n    ")


def in_full(task: Task, now: float) -> Iterator[str]:
    yield Styled((labelled(task["task_id"], task["title"]), "bold"))
    holder = describe.holder(task, now)
    yield f"Status: {task['status']}{holder and f' ({holder})'}, priority {task['priority']}, version {task['version']}"
    baseline, work = baseline_of(task), landing_of(task)
    facts = {
        "Objective": task["objective"],
        "Branch": task.get("branch"),
        "Parent": task["parent"],
        "Parts": (parts := task.get("parts")) and f"{parts['done']}/{parts['total']} done",
        "Set aside": epics.deferral(task) if is_deferred(task, now) else None,
        "Forced": "\n".join(f"{who} {what}, {times.short(at)}" for at, who, what in forcings(task)),
        "Depends on": ", ".join(task["depends_on"]),
        "Labels": ", ".join(task["labels"]),
        "Files": ", ".join(task["target_files"]),
        "Shared files": ", ".join(task["shared_files"]),
        "Landing": work and describe.landing(work),
        "Checks": work and "\n".join(describe.landing_checks(work)),
        "Unchecked": work and "\n".join(f"{gap['reason']}; {gap['hint']}" for gap in gaps_of(work)),
        "Flaky": work and "\n".join(work.get("flaky", [])),
        "Review": work and work["review"] and work["review"]["note"],
        "Did not land": work and work["error"],
        "Baseline": baseline.get("command") and f"{baseline['command']}; {describe.baseline_result(task)}",
        "Failing": "\n".join(((last := baseline.get("last_run")) and last.get("failing")) or ()),
        "Expected": baseline.get("expected_result"),
    }
    yield from (labelled(label, value) for label, value in facts.items() if value)
    yield from (f"  {describe.item(item)}".replace("\n", "\n      ") for item in task["work_items"])
    yield from (labelled("Breadcrumb", crumb) for crumb in task["context_breadcrumbs"])
    for question in task.get("questions", []):
        yield labelled(f"Question from {question['by']}", question["text"])
        if answer := question["answer"]:
            yield labelled(f"Answer from {answer['by']}", answer["text"])
    yield from (
        labelled("Earlier work", describe.earlier_work(each)) for each in task.get("earlier_work", [])
    )
    if packet := task["handover"]:
        facts = {
            f"Handover ({packet['state']}) from {packet['from']}": packet.get("note")
            or packet.get("summary"),
            "Needs": ", ".join(packet.get("needs", [])),
            "Results": "\n".join(packet.get("results", [])),
            "Carried changes": ", ".join(changes["taken"] if (changes := packet.get("changes")) else []),
            "Rejected because": packet.get("reason"),
        }
        yield from (labelled(label, value) for label, value in facts.items() if value)


def _status_with_warning(task: Task) -> str:
    work = landing_of(task)
    return f"{task['status']}, unchecked" if work and gaps_of(work) else task["status"]


def listing(tasks: Sequence[Task], now: float) -> Iterator[str]:
    rows = [
        [
            task["task_id"],
            _status_with_warning(task),
            str(task["priority"]),
            describe.progress(task),
            describe.holder(task, now),
            text.one_line(task["title"]),
        ]
        for task in tasks
    ]
    return table(["ID", "STATUS", "P", "ITEMS", "HOLDER", "TITLE"], rows)


# Draws the dependency graph.


_DEEPEST = 12


def _standing(node: Node) -> str:
    parts = node.get("parts")
    facts = [
        node["status"],
        parts and f"{parts['done']}/{parts['total']} parts done",
        node["parent"] and f"part of {node['parent']}",
    ]
    return ", ".join(each for each in facts if each)


def tree(found: Graph) -> Iterator[str]:
    """Each task under its prerequisites. What waits for a task is listed only where that first appears."""
    nodes = {node["task_id"]: node for node in found["nodes"]}
    below: dict[str, list[str]] = {}
    parts: dict[str, list[str]] = {}
    for edge in found["edges"]:
        below.setdefault(edge["source"], []).append(edge["target"])
    waiting = {edge["target"] for edge in found["edges"]}
    for task_id, node in nodes.items():  # a part that waits for nothing stands under its epic
        if node["parent"] in nodes and task_id not in waiting:
            parts.setdefault(node["parent"] or "", []).append(task_id)
    waiting.update(*parts.values())
    pending = [(task_id, "", "") for task_id in reversed(nodes) if task_id not in waiting]
    seen = set()
    while pending:
        task_id, joint, indent = pending.pop()
        node = nodes[task_id]
        words = (
            "(see above)" if task_id in seen else f"{text.one_line(node['title'], 70)} ({_standing(node)})"
        )
        yield f"{joint}{task_id}{' *' * node['critical']} {words}"
        children = [] if task_id in seen else [*parts.get(task_id, []), *below.get(task_id, [])]
        seen.add(task_id)
        indent = indent[-3 * _DEEPEST :]
        for n, child in enumerate(reversed(children)):
            pending.append((child, indent + ("├─ " if n else "└─ "), indent + ("│  " if n else "   ")))
    if path := found["critical_path"]:
        yield f"* the critical path: {' -> '.join(path)}"


def mermaid(found: Graph) -> Iterator[str]:
    names = {node["task_id"]: f"t{n}" for n, node in enumerate(found["nodes"])}
    path = found["critical_path"]
    critical = set(pairwise(path))
    yield "flowchart LR"
    for node in found["nodes"]:
        label = text.mermaid_label(
            f"{node['task_id']}: {text.one_line(node['title'], 60)} ({_standing(node)})"
        )
        yield f'  {names[node["task_id"]]}["{label}"]{":::critical" * node["critical"]}'
    for edge in found["edges"]:
        arrow = "==>" if (edge["source"], edge["target"]) in critical else "-->"
        yield f"  {names[edge['source']]} {arrow} {names[edge['target']]}"
    yield "  classDef critical stroke-width:3px"


# Messages on the command line.


def message_line(message: Message, with_acks: bool = False) -> str:
    recipient = "all" if message["recipient"] == "*" else message["recipient"]
    facts = message["type"]
    if with_acks:
        facts += f"; read by {', '.join(message['acked_by']) or 'nobody'}"
    label = (
        f"{message['id']} {times.short(message['timestamp'])} {message['sender']} to {recipient} ({facts})"
    )
    return labelled(label, message["content"])


# The flags and the plain form of a diff.


_COLOURS = {"ADDED": "green", "REMOVED": "red"}
_HEADLINES = ("title", "content", "value", "epilogue")
_MOST = 200


def span_flags(function: F) -> F:
    for flag in (
        click.option("--since", metavar="TIME", help="Start this long ago, such as 2h or 3d."),
        click.option(
            "--sessions", type=click.IntRange(1, 2**31), metavar="N", help="Cover the latest N sessions."
        ),
        click.argument("target", required=False),
        click.argument("base", required=False),
    ):
        function = flag(function)
    return function


def _shown(value: Any) -> str:
    return (
        "none" if value is None else text.one_line(value if isinstance(value, str) else text.compact(value))
    )


def diff_lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes[:_MOST]:
        status, fields = change["status"], {field["field"]: field for field in change["changes"]}
        head = (status, _COLOURS.get(status, "yellow")), (f" {change['kind']} {change['id']}", None)
        if status in _COLOURS:
            side: Literal["before", "after"] = "after" if status == "ADDED" else "before"
            facts = [_shown(fields[name][side]) for name in _HEADLINES if name in fields]
            facts += (
                [f"({fields['status'][side]})"] if change["kind"] == "task" and "status" in fields else []
            )
            yield Styled(*head, (f": {' '.join(facts)}" if facts else "", None))
            continue
        yield Styled(*head)
        for name, field in fields.items():
            yield f"  {name}: {_shown(field['before'])} -> {_shown(field['after'])}"
    if len(changes) > _MOST:
        yield f"And {len(changes) - _MOST} more. For all of them, use --json."


def of_diff(changes: Sequence[Change]) -> Output:
    return Output(changes, (lambda: diff_lines(changes)) if changes else "No changes.")


# Long lists. Plain output stops early, since a model pays for each line, and says so.


_PAGE = 50


def limit_flag(*short: str) -> Callable[[params.F], params.F]:
    words = f"At most N. Default: {_PAGE}, or all with --json."
    return click.option(*short, "--limit", type=params.COUNT, metavar="N", help=words)


def paged(
    call: Call,
    limit: int | None,
    find: Callable[[int | None], list[R]],
    lines: Callable[[list[R]], Iterable[str]],
    if_none: str,
    for_more: str = "For more, use --limit N.",
) -> Output:
    is_page = limit is None and not call.as_json
    found = find(_PAGE + 1 if is_page else limit)

    def plain() -> Iterator[str]:
        if found:
            yield from lines(found[:_PAGE] if is_page else found)
        elif limit != 0:
            yield if_none
        if is_page and len(found) > _PAGE:
            yield f"Showing the first {_PAGE}. {for_more}"

    return Output(found, plain)


def tabled(
    found: Sequence[R], header: str, row: Callable[[R], Sequence[str | None]], if_none: str = ""
) -> Output:
    """A list, as a table with a row for each entry. `header` has the columns' titles, with commas."""

    def plain() -> Iterator[str]:
        return table(header.split(", "), [[cell or "" for cell in row(each)] for each in found])

    return Output(found, plain if found else if_none)
