"""Runs `tur run`."""

from __future__ import annotations

import math
import re
import shlex
import signal
import sys
from datetime import datetime, timedelta
from functools import partial

import click

from turgit import failure, text, times
from turgit.cli.command import Call, Output
from turgit.cli.commands.run.display import Display
from turgit.errors import RunError, UsageError
from turgit.privacy import outgoing
from turgit.runner import agents as named_agents
from turgit.runner.context import Orders
from turgit.runner.run import Run
from turgit.store import index_pool
from turgit.tasks import questions

_NOT_REPEATED = ("words", "as_json", "until", "trust")
"""The options that the hint to start a run again leaves out. A time has passed by then, and trust is remembered."""


def _command_line(words: tuple[str, ...]) -> str:
    """Return the command that starts this run again."""
    context = click.get_current_context()
    line = ["tur", "run"]
    for option in context.command.params:
        value = context.params.get(option.name or "")
        if value and value != option.default and option.name not in _NOT_REPEATED:
            line.append(option.opts[0])
            if value is not True:
                line.append(f"{value:g}" if isinstance(value, float) else str(value))
    return outgoing.mask(shlex.join([*line, "--", *words] if words else line))


def _deadline(typed: str, now: float) -> float:
    """Return the moment for `--until`: the next such time of day, or a duration or date as `task defer` reads it."""
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", typed.strip())
    if match:
        today = datetime.fromtimestamp(now).replace(
            hour=int(match[1]), minute=int(match[2]), second=0, microsecond=0
        )
        return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()
    moment = times.seconds(questions.parse_time(typed, now))
    if moment <= now:
        raise UsageError(
            f"--until: {text.one_line(typed, 60)} has passed", "give a later time, such as 07:00 or 8h"
        )
    return moment


def run(
    call: Call,
    words: tuple[str, ...],
    names: str | None,
    review_with: str | None,
    agents: int,
    label: str | None,
    attempts: int,
    timeout: float | None,
    budget: float | None,
    max_tasks: int | None,
    until: str | None,
    watch: bool,
    land: bool,
    push: bool,
    pr: bool,
    auto_merge: bool,
    backup: bool,
    trust: bool,
) -> Output:
    """Start the runner, show its events until it ends, and print what it completed."""
    ws = call.ws
    if pr and (land or push):
        raise UsageError("a task is either landed or published", "give --land or --pr")
    if auto_merge and not pr:
        raise UsageError("only a pull request is merged by the forge", "add --pr")
    if push and not land:
        raise UsageError("only a landing is pushed", "add --land")
    if budget is not None and not 0 < budget < math.inf:
        raise UsageError(
            f"--budget: {budget:g} is not an amount of dollars above zero", "write it like 20 or 2.50"
        )
    deadline = None if until is None else _deadline(until, ws.clock())
    can_ask = not call.as_json and sys.stdin is not None and sys.stdin.isatty()
    resolve = partial(
        named_agents.resolve,
        ws,
        trust=trust,
        confirm=(lambda question: click.confirm(question, err=True)) if can_ask else None,
        needs_cost=budget is not None,
    )
    try:
        workers = resolve(names.split(",") if names else [], words)
        reviewers = [] if review_with is None else resolve(review_with.split(","), ())
    except RunError as error:
        raise RunError(error.message, error.hint, completed=[], landed=[], failed=[], waiting=[]) from None
    orders = Orders(
        agents=workers,
        reviewers=reviewers,
        command_line=_command_line(words),
        slots=agents,
        label=label,
        attempts=attempts,
        timeout_seconds=timeout and timeout * 60,
        land=land,
        push=push,
        pull_requests=pr,
        auto_merge=auto_merge,
        backup=backup,
        trust=trust,
        budget_usd=budget,
        max_tasks=max_tasks,
        until=deadline,
        watch=watch,
    )
    display = Display(agents, budget)
    runner = Run(ws, orders, (lambda event: None) if call.as_json else display.on_event)
    old_handlers = {
        each: signal.signal(each, lambda *_: runner.stop.set()) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        with index_pool.enabled():
            outcome = runner.run()
    finally:
        display.close()
        for each, handler in old_handlers.items():
            signal.signal(each, handler)
    if runner.stop.is_set():
        failure.say("Stopped. To go on, run it again.")
        raise click.Abort
    counts = {
        "Completed": outcome["completed"],
        "Landed": outcome["landed"],
        "Waiting (see: tur report)": outcome["waiting"],
    }
    summary = [f"{name}: {text.list_first(ids, 20)}" for name, ids in counts.items() if ids]
    if runner.stopped_early:
        summary.append(f"The run has stopped, since {runner.stopped_early}.")
    return Output(outcome, summary or "No task is ready.")
