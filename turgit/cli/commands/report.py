"""The `tur report` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import text
from turgit.cli.command import Call, Output, define
from turgit.cli.style import Styled
from turgit.supervise import report

if TYPE_CHECKING:
    from turgit.model.results import Attention, Report

_MAX_ROWS = 9  # a row takes two lines, and the report should fit a screen of 24
_MAX_UNCHECKED = 5


@define("report", "tur report --since 2d")
@click.option("--since", default="12h", metavar="TIME", help="How far back to look. Default: 12h.")
def command(call: Call, since: str) -> Output:
    """Show what needs you, what has landed, and what is under way."""
    found = call.run(report.report, since=since)
    return Output(found, lambda: _plain(found, since))


def _sample_by_kind(rows: list[Attention]) -> list[Attention]:
    """Choose the rows to show: the first of each kind, then the second of each, until the screen is full."""
    counts: dict[str, int] = {}
    ranked = []
    for position, row in enumerate(rows):
        counts[row["kind"]] = counts.get(row["kind"], 0) + 1
        ranked.append((counts[row["kind"]], position))
    return [rows[position] for position in sorted(position for _, position in sorted(ranked)[:_MAX_ROWS])]


def _plain(found: Report, since: str) -> Iterator[str]:
    """Yield the report's lines: what needs a person, and what has landed, is unchecked, was kept or is under way."""
    rows = found["attention"]
    unchecked = {task_id for each in found["unchecked"] for task_id in each["task_ids"]}
    if rows:
        headline = f"Needs you: {len(rows)}"
        if len(rows) > _MAX_ROWS:
            headline += f", of which {_MAX_ROWS} are shown; --json has them all"
    elif unchecked:
        headline = f"Nothing is stuck, but {text.plural(len(unchecked), 'task')} landed unchecked."
    else:
        headline = "Nothing needs you."
    yield Styled((headline, "bold"))
    for row in _sample_by_kind(rows):
        about = text.one_line(
            f"{row['task_id']}: {row['summary']}" if row["task_id"] else row["summary"], 110
        )
        yield Styled((f"{row['kind']:<9}", "yellow"), (about, None))
        yield Styled((" " * 9 + row["hint"], "dim"))
    landed = [each["task_id"] for each in found["landed"]]
    on_trunk = set(landed)
    completed = [each["task_id"] for each in found["completed"] if each["task_id"] not in on_trunk]
    under_way = [f"{each['task_id']} ({each['agent_id']})" for each in found["in_progress"]]
    yield f"Landed in the last {since}: {text.list_first(landed, 8) or 'nothing'}"
    for gap in found["unchecked"][:_MAX_UNCHECKED]:
        yield Styled(
            ("Unchecked: ", "yellow"), (f"{text.list_first(gap['task_ids'], 8)}: {gap['reason']}", None)
        )
        yield Styled((" " * 11 + gap["hint"], "dim"))
    for each in found["concerns"][:_MAX_UNCHECKED]:
        yield Styled(
            ("Concern: ", "yellow"), (text.one_line(f"{each['task_id']}: {each['summary']}", 300), None)
        )
    if len(found["concerns"]) > _MAX_UNCHECKED:
        yield f"Concerns that are only in --json: {len(found['concerns']) - _MAX_UNCHECKED}"
    for kept in found["kept"]:
        yield f"Kept from {kept['name']}: {text.list_first(kept['files'])}, in {kept['path']}"
    if completed:
        yield f"Also completed: {text.list_first(completed, 8)}"
    yield f"Under way: {text.list_first(under_way) or 'nothing'}"
