"""The flags and help of `tur exec`. `handler` runs it."""

from __future__ import annotations

import click

from turgit.cli.command import declare

command = declare(
    "exec",
    f"{__name__}.handler.run",
    "Run a command in this worktree's environment.\n\n"
    "It gets the worktree's own dependencies, which are installed first if need be, and TUR_PORT and "
    "PORT. The exit code is the command's.",
    example="tur exec -- pytest -q\ntur exec -- npm run dev",
    parameters=[
        click.option(
            "--trust", is_flag=True, help="Allow a set-up or dependencies that came from another clone."
        ),
        click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True),
    ],
)
command.allow_interspersed_args = False  # flags after the program's name are its own
