"""The `tur wake` command."""

from __future__ import annotations

import click

from turgit.cli import params
from turgit.cli.command import Call, Output, define, ignored
from turgit.session import wake


@define("wake", "tur wake -b 1000", None, ignored("--include-stale", is_flag=True))
@click.argument("persona", required=False, type=params.TEXT)
@params.budget
def command(call: Call, persona: str | None, token_budget: int | None) -> Output:
    """Start or resume your session, and print a briefing on your work."""
    woken = call.run(wake.run, persona=persona, token_budget=token_budget)
    return Output(woken, woken["briefing"])
