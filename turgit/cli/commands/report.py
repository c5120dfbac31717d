"""The `tur report` command."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import text, times
from turgit.cli.command import Call, Output, define
from turgit.cli.style import Styled
from turgit.model.run import RUNNER
from turgit.supervise import report
from turgit.supervise import runs as run_records

if TYPE_CHECKING:
    from turgit.model.results import Account, Attention, Report, RunSummary

_MAX_ROWS = 9  # a row takes two lines, and the report should fit a screen of 24
_MAX_ROWS_AFTER_A_RUN = 30
_MAX_UNCHECKED = 5
_MAX_ACCOUNTS = 100
_MAX_RUNS = 6
_WIDTH = 110
_KINDS_THAT_STOP_WORK = {"proposed", "question", "review", "trunk"}


@define("report", "tur report --since 2d")
@click.option("--since", default="12h", metavar="TIME", help="How far back to look. Default: 12h.")
def command(call: Call, since: str) -> Output:
    """Show what needs you, what has landed, and what is in progress."""
    # The plain report names the waiting tasks only after a run, and finding them reads many others.
    found = call.run(report.build, since, waiting_only_after_runs=not call.as_json)
    return Output(found, lambda: _plain(found, since))


def _sample_by_kind(rows: list[Attention], limit: int) -> list[Attention]:
    """Choose the rows to show: the first of each kind, then the second of each, until the screen is full."""
    counts: dict[str, int] = {}
    ranked = []
    for position, row in enumerate(rows):
        counts[row["kind"]] = counts.get(row["kind"], 0) + 1
        ranked.append((counts[row["kind"]], position))
    return [rows[position] for position in sorted(position for _, position in sorted(ranked)[:limit])]


def _run_lines(runs: list[RunSummary]) -> Iterator[str]:
    """Yield a line for the latest run and for earlier ones that started an agent, and one for the cost of all."""
    latest, *earlier = runs
    runs = [latest, *(each for each in earlier if each["attempts"])]
    for run in runs[:_MAX_RUNS]:
        facts = [f"started {times.short(run['started_at'])} UTC"]
        if run["ended_at"]:
            facts.append(
                f"took {times.span(times.seconds(run['ended_at']) - times.seconds(run['started_at']))}"
            )
        facts += filter(None, [text.plural(run["attempts"], "attempt"), _cost(run)])
        state = run["state"] if run["state"] in ("ended", "died") else f"is {run['state']}"
        reason = f": {run['reason']}" if run["reason"] else ""
        yield text.one_line(f"Run {run['id']} ({', '.join(facts)}) {state}{reason}", 2 * _WIDTH)
    costs = [run["cost_usd"] for run in runs if run["cost_usd"] is not None]
    unknown = sum(run["attempts_without_cost"] for run in runs)
    cost = text.dollars(sum(costs)) if costs else "not reported by the agents"
    if costs and unknown:
        cost += f", without {text.plural(unknown, 'attempt')} that reported no cost"
    which = " of these runs" if len(runs) > 1 else ""
    if runs[_MAX_RUNS:]:
        which += f" and {len(runs) - _MAX_RUNS} earlier"
    yield f"Cost{which}: {cost}"
    yield ""


def _cost(row: RunSummary | Account) -> str:
    return run_records.cost_in_words(row["cost_usd"], row["attempts_without_cost"])


def _account_lines(task: Account) -> Iterator[str]:
    size = task["size"]
    facts = [text.plural(size["files"], "file")]
    if size["added"] is not None:
        facts[0] += f" +{size['added']} -{size['removed']}"
    if task["seconds"] is not None:
        attempts = text.plural(task["attempts"], "attempt")
        if task["attempts"] > 1:
            attempts += f", {task['counted_attempts'] or 'none'} counted as failed"
        facts += [attempts, times.span(task["seconds"])]
    facts += filter(None, [_cost(task)])
    if task["rejections"]:
        facts.append(f"{text.plural(task['rejections'], 'rejection')} in review")
    if task["open_items"]:
        facts.append(f"{text.plural(task['open_items'], 'item')} not checked off")
    yield Styled(
        (f"  {task['task_id']} ", "bold"),
        (text.one_line(task["title"], 55), None),
        (f" ({', '.join(facts)})", "dim"),
    )
    if task["summary"]:
        yield f"    {text.one_line(task['summary'], _WIDTH)}"


def _landed_lines(found: Report, since: str, limit: int) -> Iterator[str]:
    """Yield what has landed, with the details of the latest `limit` tasks."""
    landed = found["landed"]
    amount = text.plural(len(landed), "task") if landed else "nothing"
    unpushed = sum(task["pushed"] is False for task in landed)
    if unpushed:
        amount += ", not pushed" if unpushed == len(landed) else f", {unpushed} of them not pushed"
    elif landed and all(task["pushed"] for task in landed):
        amount += ", pushed"
    yield f"Landed in the last {since}: {amount}"
    for task in landed[:limit]:
        yield from _account_lines(task)
    if landed[limit:]:
        yield f"  {text.list_first([task['task_id'] for task in landed[limit:]], 8)}"


def _plain(found: Report, since: str) -> Iterator[str]:
    """Yield the report's lines: what needs a person, and what has landed, is unchecked, was kept or is under way."""
    rows = found["attention"]
    runs = found["runs"]
    max_rows = _MAX_ROWS_AFTER_A_RUN if runs else _MAX_ROWS
    if runs:
        yield from _run_lines(runs)
    unchecked = {task_id for each in found["unchecked"] for task_id in each["task_ids"]}
    if rows:
        headline = f"Needs you: {len(rows)}"
        if len(rows) > max_rows:
            headline += f", of which {max_rows} are shown; --json has them all"
    elif unchecked:
        headline = f"Nothing is stuck, but {text.plural(len(unchecked), 'task')} landed unchecked."
    else:
        headline = "Nothing needs you."
    yield Styled((headline, "bold"))
    for row in _sample_by_kind(rows, max_rows):
        about = f"{row['task_id']}: {row['summary']}" if row["task_id"] else row["summary"]
        first, *more = textwrap.wrap(text.one_line(about, 6 * _WIDTH if runs else _WIDTH), _WIDTH) or [""]
        yield Styled((f"{row['kind']:<8} ", "yellow"), (first, None))
        yield from (" " * 9 + line for line in more)
        yield Styled((" " * 9 + row["hint"], "dim"))
    given_up = [row["task_id"] for row in rows if row["kind"] == "question" and row["agent_id"] == RUNNER]
    if given_up:
        yield f"To see what an agent did: tur attempt log {given_up[0]}"
    if len(given_up) > 1:
        yield f"To answer the runner's {len(given_up)} questions at once: tur task answer --all-failed 'YOUR ANSWER'"
    kinds = {row["kind"] for row in rows}
    if (
        runs
        and runs[0]["state"] in ("ended", "died")
        and "run" not in kinds
        and kinds & _KINDS_THAT_STOP_WORK
    ):
        yield f"Afterwards, to go on: {runs[0]['command']}"
    if runs:
        yield ""
    on_trunk = {each["task_id"] for each in found["landed"]}
    others = [each for each in found["completed"] if each["task_id"] not in on_trunk]
    unlanded = [each["task_id"] for each in others if each["unlanded"]]
    completed = [each["task_id"] for each in others if not each["unlanded"]]
    under_way = [f"{each['task_id']} ({each['agent_id']})" for each in found["in_progress"]]
    yield from _landed_lines(found, since, _MAX_ACCOUNTS if runs else max(_MAX_ROWS - len(rows), 0))
    for gap in found["unchecked"][:_MAX_UNCHECKED]:
        yield Styled(
            ("Unchecked: ", "yellow"), (f"{text.list_first(gap['task_ids'], 8)}: {gap['reason']}", None)
        )
        yield Styled((" " * 11 + gap["hint"], "dim"))
    if found["concerns"]:
        first, *more = {each["task_id"] for each in found["concerns"]}
        look = f"tur task diff {'ID' if more else first}"
        yield Styled(
            ("Landed with a concern", "yellow"), (f", which blocks nothing now (to look: {look}):", None)
        )
    for each in found["concerns"][:_MAX_UNCHECKED]:
        yield "  " + text.one_line(f"{each['task_id']}: {each['summary']}", 300)
    if len(found["concerns"]) > _MAX_UNCHECKED:
        yield f"  and {len(found['concerns']) - _MAX_UNCHECKED} more, which --json has"
    for kept in found["kept"]:
        yield f"Kept from {kept['name']}: {text.list_first(kept['files'])}, in {kept['path']}"
    if unlanded:
        yield f"Completed, not landed: {text.list_first(unlanded, 8)}"
    if completed:
        yield f"Also completed: {text.list_first(completed, 8)}"
    if found["waiting"]:
        waiting = [
            f"{each['task_id']} (for {text.list_first(each['waits_for'], 3)})" for each in found["waiting"]
        ]
        yield f"Waiting for other tasks: {text.list_first(waiting, 10)}"
    yield f"Under way: {text.list_first(under_way) or 'nothing'}"
