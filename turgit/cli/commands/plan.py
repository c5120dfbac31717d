"""The `tur plan` commands."""

from __future__ import annotations

from typing import Literal

import click

from turgit.cli import params
from turgit.cli.command import Call, Group, Output, define
from turgit.team import complexity, sessions

command = Group(
    "plan", help="Keep an agent's own working plan for its session.\n\nFor a plan of tasks, see `tur import`."
)


@define("show", "tur plan show", command)
def show(call: Call) -> Output:
    """Show the mode and the plan."""
    found = call.run(sessions.show)
    return Output(found, f"Mode: {found['mode']}\n{found['plan'] or 'No plan yet.'}")


@define("write", "tur plan write - < plan.md", command)
@click.argument("plan", metavar="TEXT", type=params.TEXT)
@params.if_version
def write(call: Call, plan: str, if_version: int | None) -> Output:
    """Replace your session's plan with a Markdown text."""
    found = call.run(sessions.write_plan, plan=plan, if_version=if_version)
    return Output(found, f"Saved. Mode: {found['mode']}")


@define("mode", "tur plan mode execute", command)
@click.argument("mode", type=click.Choice(["plan", "execute"], case_sensitive=False), required=False)
@params.if_version
def mode(call: Call, mode: Literal["plan", "execute"] | None, if_version: int | None) -> Output:
    """Show or change whether your session is planning or executing."""
    found = call.run(sessions.set_mode, mode=mode, if_version=if_version) if mode else call.run(sessions.show)
    return Output(found, found["mode"])


@define("classify", 'tur plan classify "Migrate the sessions to Redis"', command)
@click.argument("text", type=params.TEXT)
def classify(call: Call, text: str) -> Output:
    """Judge whether a piece of work is trivial, simple or complex."""
    verdict = complexity.classify(text)
    return Output(verdict, ": ".join(filter(None, (verdict["complexity"], "; ".join(verdict["reasons"])))))
