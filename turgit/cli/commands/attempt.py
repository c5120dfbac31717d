"""The `tur attempt` commands."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit import text, times
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.style import table
from turgit.model.run import Attempt
from turgit.supervise import runs

command = Group("attempt", help="See what the agents of `tur run` did, and what that cost.")


def _duration(attempt: Attempt) -> str:
    if not attempt["ended_at"]:
        return ""
    return times.span(times.seconds(attempt["ended_at"]) - times.seconds(attempt["started_at"]))


def _table(attempts: list[Attempt]) -> Iterator[str]:
    rows = [
        [
            each["id"],
            each["task_id"] or "",
            each["agent"] if each["role"] == "worker" else f"{each['agent']} ({each['role']})",
            times.short(each["started_at"]),
            _duration(each),
            text.dollars(each["cost_usd"]),
            each["outcome"],
            text.one_line(each["summary"], 60),
        ]
        for each in attempts
    ]
    return table(["ID", "TASK", "AGENT", "STARTED", "TIME", "COST", "OUTCOME", "SUMMARY"], rows)


@define("list", "tur attempt list --task AUTH-12", command)
@click.option(
    "--task", "task_id", metavar="ID", shell_complete=params.complete_task_id, help="Only those at this task."
)
@output.limit_flag("-n")
def list_(call: Call, task_id: str | None, limit: int | None) -> Output:
    """List attempts, newest first."""
    return output.paged(
        call, limit, lambda n: call.run(runs.list_attempts, task_id=task_id, limit=n), _table, "No attempts."
    )


def _details(attempt: Attempt) -> Iterator[str]:
    tokens = attempt["tokens"]
    facts = {
        "Task": attempt["task_id"],
        "Agent": f"{attempt['agent']}, as the {attempt['role']} {attempt['agent_id']}",
        "Started": times.short(attempt["started_at"]),
        "Time": _duration(attempt),
        "Outcome": attempt["outcome"] + (", which used up an attempt" if attempt["counted"] else ""),
        "Tokens": tokens and f"{tokens['input']:,} in, {tokens['output']:,} out",
        "Cost": text.dollars(attempt["cost_usd"]) or "not reported",
        "Summary": attempt["summary"],
    }
    yield attempt["id"]
    yield from (f"{name}: {value}" for name, value in facts.items() if value)


@define("show", "tur attempt show AUTH-12", command)
@click.argument("attempt_id", metavar="ID", shell_complete=params.complete_task_id)
def show(call: Call, attempt_id: str) -> Output:
    """Show an attempt. A task's id means its latest attempt."""
    attempt = call.run(runs.find_attempt, attempt_id)
    return Output(attempt, lambda: _details(attempt))
