"""The `tur setup` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit.cli.command import Call, Output, define
from turgit.errors import UsageError
from turgit.setup import harness, workflows


@define("setup", "tur setup claude --status-line\ntur setup agents-md\ntur setup codex --remove")
@click.argument("target", type=click.Choice((*harness.TARGETS, workflows.TARGET), case_sensitive=False))
@click.option("--remove", is_flag=True, help="Remove what setup added.")
@click.option("--status-line", is_flag=True, help="Claude Code: show the task, and report context use.")
@click.option(
    "--install", metavar="SPEC", help="github-actions: the git URL or wheel to install turgit from."
)
def command(call: Call, target: str, remove: bool, status_line: bool, install: str | None) -> Output:
    """Connect a coding agent, such as claude or codex, to turgit.

    For an agent program, this adds turgit's MCP server and hooks to the project's configuration. It can also add a
    section to AGENTS.md, or two workflows for GitHub Actions. Run it again to upgrade them.
    """
    if target == workflows.TARGET and not status_line:
        done = workflows.run(call.here(), install, remove)
    elif target == workflows.TARGET or install:
        raise UsageError("--install is for github-actions, and --status-line for Claude Code", "leave it out")
    else:
        done = harness.run(call.here(), target, remove, status_line)

    def plain() -> Iterator[str]:
        changed = [file for file in done["files"] if file["action"] != "unchanged"]
        yield from (f"{file['action'].capitalize()} {file['path']}." for file in changed)
        if not changed:
            yield "Nothing to remove." if remove else "Set up already."
        yield from done["notes"]

    return Output(done, plain)
