"""The `tur attempt` commands."""

from __future__ import annotations

import time
from collections.abc import Iterator

import click

from turgit import text, times
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define, show_json
from turgit.cli.command import show as show_lines
from turgit.cli.style import table
from turgit.errors import KeyNotFoundError
from turgit.model.run import Attempt
from turgit.runner import transcripts
from turgit.supervise import runs

_FOLLOW_SECONDS = 0.2

command = Group("attempt", help="Show what the agents of `tur run` did, and what it cost.")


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
    "--task",
    "task_id",
    metavar="ID",
    shell_complete=params.complete_task_id,
    help="Only attempts at this task.",
)
@output.limit_flag("-n")
def list_(call: Call, task_id: str | None, limit: int | None) -> Output:
    """List attempts, newest first."""
    return output.paged(
        call, limit, lambda n: call.run(runs.list_attempts, task_id=task_id, limit=n), _table, "No attempts."
    )


def _details(attempt: Attempt, prompt: str | None) -> Iterator[str]:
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
    yield ""
    yield from (prompt or "Its prompt is not on this machine.").splitlines()


@define("show", "tur attempt show AUTH-12", command)
@click.argument("attempt_id", metavar="ID", shell_complete=params.complete_task_id)
def show(call: Call, attempt_id: str) -> Output:
    """Show an attempt, and the prompt that it got. A task's id means its latest attempt."""
    attempt = call.run(runs.find_attempt, attempt_id)
    prompt = transcripts.prompt(call.ws.store.local, attempt["id"])
    return Output({**attempt, "prompt": prompt}, lambda: _details(attempt, prompt))


def _entries(call: Call, attempt: Attempt, follow: bool) -> Iterator[list[transcripts.Entry]]:
    """Yield an attempt's transcript in pages. With `follow`, wait for more until the attempt has ended."""
    local = call.ws.store.local
    attempt_id = attempt["id"]
    while not transcripts.exists(local, attempt_id):  # its worktree is set up before its agent starts
        is_starting = attempt["outcome"] == "running" and bool(
            local.read(runs.live_record(attempt["run_id"] or ""))
        )
        if not is_starting:
            raise KeyNotFoundError(
                f"{attempt_id} has no transcript here: it ran in another clone, never started, or was cleaned up",
                f"see what is on record: tur attempt show {attempt_id}",
                id=attempt_id,
            )
        if not follow:
            return
        time.sleep(_FOLLOW_SECONDS)
        attempt = call.run(runs.find_attempt, attempt_id)

    page = transcripts.Page([], 0, is_finished=False)
    while not page.is_finished:
        page = transcripts.read(local, attempt_id, page.cursor)
        if page.entries:
            yield page.entries
        elif follow:
            time.sleep(_FOLLOW_SECONDS)
        else:
            return


@define("log", "tur attempt log AUTH-12 --follow", command)
@click.argument("attempt_id", metavar="ID", shell_complete=params.complete_task_id)
@click.option(
    "-f",
    "--follow",
    is_flag=True,
    help="Keep printing until the attempt ends. With --json, print one entry per line.",
)
def log(call: Call, attempt_id: str, follow: bool) -> Output | None:
    """Show what an attempt's agent said and did. A task's id means its latest attempt."""
    pages = _entries(call, call.run(runs.find_attempt, attempt_id), follow)
    if call.as_json and not follow:
        return Output([entry for page in pages for entry in page], [])
    for page in pages:
        if call.as_json:
            show_json("\n".join(map(text.json_line, page)))
        else:
            show_lines(filter(None, map(transcripts.render, page)))
    return None
