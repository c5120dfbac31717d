"""The flags and help of `tur run`. `handler` runs it."""

from __future__ import annotations

import click

from turgit.cli import params
from turgit.cli.command import declare

command = declare(
    "run",
    f"{__name__}.handler.run",
    "Give each ready task to an agent, in its worktree, until none is left.\n\n"
    "COMMAND gets the briefing on stdin. An agent that fails is replaced, and after the last attempt the "
    "task gets a question for you. Ctrl-C ends the agents and hands their tasks over.",
    example="tur run --agents 3 --land -- claude -p --allowedTools Bash,Edit,Write,mcp__tur",
    parameters=[
        click.option(
            "--agents",
            type=click.IntRange(1, 256),
            default=1,
            metavar="N",
            help="How many run at once. Default: 1.",
        ),
        click.option("--label", metavar="L", help="Only tasks with this label."),
        click.option(
            "--attempts",
            type=click.IntRange(1, 1000),
            default=2,
            metavar="N",
            help="Agents for one task. Default: 2.",
        ),
        click.option(
            "--timeout", type=params.SECONDS, metavar="MINUTES", help="End an agent after this long."
        ),
        click.option("--land", is_flag=True, help="Land each task that is completed."),
        click.option("--push", is_flag=True, help="With --land: build on the remote's trunk, and push."),
        click.option(
            "--trust", is_flag=True, help="Allow commands that came from another clone or an import."
        ),
        click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True),
    ],
)
