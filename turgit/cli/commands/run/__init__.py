"""The flags and help of `tur run`. `handler` runs it."""

from __future__ import annotations

import click

from turgit.cli import params
from turgit.cli.command import declare

command = declare(
    "run",
    f"{__name__}.handler.run",
    "Give each ready task to an agent, in its worktree, until none is left.\n\n"
    "Name the agent with --with, or give a COMMAND, which gets the briefing on stdin. At a usage limit the run "
    "waits, or falls back to the next agent. An agent that fails is replaced, and after the last attempt the "
    "task gets a question for you. Ctrl-C ends the agents and hands their tasks over.",
    example="tur run --with claude,codex --agents 3 --land --until 07:00",
    parameters=[
        click.option(
            "--with",
            "names",
            metavar="NAME[,NAME]",
            help="Named agents. The next takes over at a limit or a failure.",
        ),
        click.option(
            "--review-with",
            metavar="NAME[,NAME]",
            help="Named agents, one of which must approve each completed task.",
        ),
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
        click.option("--budget", type=float, metavar="USD", help="End the run when it has cost this much."),
        click.option(
            "--max-tasks", type=click.IntRange(1), metavar="N", help="Start at most this many tasks."
        ),
        click.option(
            "--until", metavar="TIME", help="Start no attempt after this time, such as 07:00 or 8h."
        ),
        click.option("--watch", is_flag=True, help="Keep waiting for answers, approvals and new tasks."),
        click.option("--land", is_flag=True, help="Land each task that is completed."),
        click.option("--push", is_flag=True, help="With --land: build on the remote's trunk, and push."),
        click.option(
            "--pr", is_flag=True, help="Open a pull request for each task, and act on its CI and reviews."
        ),
        click.option(
            "--auto-merge", is_flag=True, help="With --pr: have the forge merge once its rules are met."
        ),
        click.option(
            "--backup", is_flag=True, help="Push unfinished commits as they appear, for another clone."
        ),
        click.option(
            "--trust", is_flag=True, help="Allow commands that came from another clone or an import."
        ),
        click.argument("words", metavar="[-- COMMAND...]", nargs=-1),
    ],
)
