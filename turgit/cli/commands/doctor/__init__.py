"""The flags and help of `tur doctor`. `handler` runs it."""

from __future__ import annotations

import click

from turgit.cli.command import declare

command = declare(
    "doctor",
    f"{__name__}.handler.run",
    "Say whether the hooks fire, who you are, and what is unsynced or damaged.",
    example="tur doctor --fix",
    parameters=[click.option("--fix", is_flag=True, help="Mend what can be mended. Nothing is discarded.")],
)
