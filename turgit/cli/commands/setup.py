"""The `tur setup` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit.cli.command import Call, Output, define
from turgit.setup import harness


@define("setup", "tur setup claude --status-line\ntur setup agents-md\ntur setup codex --remove")
@click.argument("target", type=click.Choice(harness.TARGETS, case_sensitive=False))
@click.option("--remove", is_flag=True, help="Take out what setup added.")
@click.option("--status-line", is_flag=True, help="Claude Code: show the task, and report context use.")
def command(call: Call, target: str, remove: bool, status_line: bool) -> Output:
    """Give a harness the MCP server and the hooks, or AGENTS.md its section. Repeat it to upgrade them."""
    done = harness.run(call.here(), target, remove, status_line)

    def plain() -> Iterator[str]:
        changed = [file for file in done["files"] if file["action"] != "unchanged"]
        yield from (f"{file['action'].capitalize()} {file['path']}." for file in changed)
        if not changed:
            yield "Nothing to remove." if remove else "Set up already."
        yield from done["notes"]

    return Output(done, plain)
