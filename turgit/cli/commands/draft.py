"""The `tur draft` command."""

from __future__ import annotations

import shlex
import signal
import sys
from collections.abc import Iterator

import click

from turgit import log, text
from turgit.cli import import_formats, params
from turgit.cli.command import Call, Output, define
from turgit.errors import RunError, TurError, UsageError
from turgit.exchange import source_files
from turgit.plans import analysis
from turgit.plans.task_builder import Plan
from turgit.runner import agents, draft


@define(
    "draft",
    'tur draft "Let a customer pay with a coupon" --with claude\ntur draft --from TODO.md --with codex -o coupons.md',
)
@click.argument("goal", required=False, default="")
@click.option(
    "--with",
    "names",
    metavar="NAME[,NAME…]",
    required=True,
    help="The agent that plans. If it fails, the next one takes over.",
)
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    default="plan.md",
    help="Where to write the plan. The file must not exist. Default: plan.md.",
)
@click.option("--from", "existing", metavar="FILE", help="Rewrite this plan, and fill in what it lacks.")
@click.option("--timeout", type=params.SECONDS, metavar="MINUTES", help="End an agent after this long.")
@click.option(
    "--trust",
    is_flag=True,
    help="Allow a built-in agent command, or a command that was set in another clone.",
)
def command(
    call: Call, goal: str, names: str, output: str, existing: str | None, timeout: float | None, trust: bool
) -> Output:
    """Have an agent read the repository and write a plan for a goal.

    The agent works in a temporary worktree. turgit checks the plan, and sends any problems back to the agent, at
    most twice. The plan is not imported, and no file is overwritten. With --from, GOAL is optional.
    """
    if not (goal.strip() or existing):
        raise UsageError("there is nothing to plan", "give a goal, or a plan to rewrite with --from FILE")
    draft.require_free(output)
    request = draft.Request(goal.strip(), output, timeout_seconds=timeout and timeout * 60)
    if existing:
        source = source_files.read_text(existing)
        request = request._replace(existing=(existing, source), existing_titles=_titles(existing))
    can_ask = not call.as_json and sys.stdin is not None and sys.stdin.isatty()
    confirm = (lambda question: click.confirm(question, err=True)) if can_ask else None
    drafter = draft.Drafter(
        call.ws, agents.resolve(call.ws, names.split(","), (), trust=trust, confirm=confirm), request
    )
    old_handlers = {
        each: signal.signal(each, lambda *_: drafter.stop.set()) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        drafted = drafter.run()
    except RunError:
        if drafter.stop.is_set():
            raise click.Abort from None
        raise
    finally:
        for each, handler in old_handlers.items():
            signal.signal(each, handler)
    return Output(drafted, lambda: _plain(drafted))


def _titles(path: str) -> list[str]:
    """Return the titles of a plan's tasks, or none if it can't be read as a plan."""
    with log.ignoring(TurError):
        plan = import_formats.read(path).plan
        if isinstance(plan, Plan):
            return [step.title for step in plan.steps if not step.is_heading]
    return []


def _plain(drafted: draft.Drafted) -> Iterator[str]:
    cost = "" if drafted["cost_usd"] is None else f", for ${drafted['cost_usd']:.2f}"
    yield f"Wrote {analysis.describe_count(drafted['tasks'], drafted['headings'])} to {drafted['path']}{cost}."
    yield from analysis.describe(drafted["analysis"])
    yield from analysis.describe_protected(drafted["protected"])
    yield from (text.one_line(each, 400) for each in drafted["warnings"])
    yield f"Read it, and above all its baseline commands. Then: tur import {shlex.quote(drafted['path'])} --trust"
