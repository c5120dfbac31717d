"""The flags that set a task's fields."""

from __future__ import annotations

import click

from turgit.cli.params import TEXT, F, complete_path, complete_task_id

_FLAGS = (
    click.option("-t", "--title", type=TEXT, help="One line that names the work."),
    click.option("-o", "--objective", type=TEXT, help="What is true once it is done."),
    click.option(
        "-i", "--item", "items", type=TEXT, multiple=True, help="A step of the checklist. Repeatable."
    ),
    click.option(
        "-d",
        "--depends-on",
        metavar="ID",
        multiple=True,
        shell_complete=complete_task_id,
        help="A task that must finish first. Repeatable.",
    ),
    click.option(
        "--target",
        "targets",
        metavar="PATH",
        multiple=True,
        shell_complete=complete_path,
        help="A file, folder or glob that it claims. Repeatable.",
    ),
    click.option("--baseline", type=TEXT, metavar="CMD", help="The command that proves it done."),
    click.option("--expect", type=TEXT, help="What that command should report."),
    click.option(
        "--breadcrumb", "breadcrumbs", type=TEXT, multiple=True, help="A clue for the next agent. Repeatable."
    ),
    click.option("-p", "--priority", type=int, metavar="0-4", help="0 comes first. Default: 2."),
    click.option("--label", "labels", type=TEXT, multiple=True, help="Repeatable."),
    click.option(
        "--parent", metavar="ID", shell_complete=complete_task_id, help="The task that it is a part of."
    ),
)

ttl = click.option("--ttl", type=float, metavar="MINUTES", help="How long the lease lives without activity.")


def fields(function: F) -> F:
    for flag in reversed(_FLAGS):
        function = flag(function)
    return function
