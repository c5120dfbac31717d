"""The flags and help of `tur run`. `handler` runs it."""

from __future__ import annotations

import click

from turgit.cli import params
from turgit.cli.command import declare

command = declare(
    "run",
    f"{__name__}.handler.run",
    "Have agents work through the tasks, each in its own worktree.\n\n"
    "Name the agent with --with, or give a COMMAND, which gets its prompt on stdin. With --land, each "
    "completed task is merged into the trunk if the project's tests pass.\n\n"
    "At a usage limit, the run waits or falls back to the next agent. If an agent fails, a new one "
    "continues its work. After a task's last attempt, `tur report` asks you what to do. Ctrl-C stops the "
    "agents, and the next run continues their work.",
    example="tur run --with claude,codex --agents 3 --land --until 07:00",
    parameters=[
        click.option(
            "--with",
            "names",
            metavar="NAME[,NAME]",
            help="Agents, such as claude or codex. The next takes over at a usage limit or a failure.",
        ),
        click.option(
            "--review-with",
            metavar="NAME[,NAME]",
            help="Agents that review. One of them must approve each completed task.",
        ),
        click.option(
            "--agents",
            type=click.IntRange(1, 256),
            default=1,
            metavar="N",
            help="How many agents work at once. Default: 1.",
        ),
        click.option("--label", metavar="L", help="Only tasks with this label."),
        click.option(
            "--attempts",
            type=click.IntRange(1, 1000),
            default=2,
            metavar="N",
            help="How many failed attempts a task may have. Default: 2.",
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
        click.option(
            "--land", is_flag=True, help="Merge each completed task into the trunk, if its checks pass."
        ),
        click.option("--push", is_flag=True, help="With --land: build on the remote's trunk, and push."),
        click.option(
            "--pr", is_flag=True, help="Open a pull request for each task, and act on its CI and reviews."
        ),
        click.option(
            "--auto-merge", is_flag=True, help="With --pr: have the forge merge once its rules are met."
        ),
        click.option(
            "--backup", is_flag=True, help="Push unfinished commits, so that another clone can continue them."
        ),
        click.option(
            "--trust",
            is_flag=True,
            help="Allow built-in agent commands, and commands from another clone or an import.",
        ),
        click.argument("words", metavar="[-- COMMAND...]", nargs=-1),
    ],
)
