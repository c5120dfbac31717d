"""The `tur monitor` commands."""

from __future__ import annotations

from typing import Any

import click

from turgit import text
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.model.team import Monitor
from turgit.team import monitor_checks, monitors

command = Group("monitor", help="Get a message when a process ends, a file appears or a command succeeds.")
_trust = click.option(
    "--trust", is_flag=True, help="Also evaluate a monitor from another clone or an import."
)


def _as_table(found: list[Monitor]) -> Output:
    def row(each: Monitor) -> list[str]:
        return [
            each["name"],
            each["agent_id"],
            each["status"],
            text.one_line(each["detail"] or monitors.condition(each)),
        ]

    return output.tabled(found, "NAME, AGENT, STATUS, DETAIL", row, "No monitors.")


@define("add", "tur monitor add build --file build.log --match 'BUILD (OK|FAILED)'", command)
@click.argument("name")
@click.option("--pid", type=click.IntRange(1, 2**31 - 1), metavar="N", help="Until this process ends.")
@click.option(
    "--file", metavar="F", shell_complete=params.complete_path, help="Until this file exists, or matches."
)
@click.option("--match", metavar="RE", help="What the file, or the command's output, must match.")
@click.option("--shell", metavar="CMD", type=params.TEXT, help="Until this command succeeds, or matches.")
@click.option("--ttl", "ttl_minutes", type=float, metavar="MINUTES", help="When it expires. Default: 60.")
def add(call: Call, **options: Any) -> Output:
    """Start a monitor. `check`, `wait` and the panel evaluate it."""
    monitor = call.run(monitors.add, **options)
    return Output(monitor, f"{monitor['name']} waits until {monitors.condition(monitor)}.")


@define("list", "tur monitor list", command)
def list_(call: Call) -> Output:
    """List the monitors, without evaluating them."""
    return _as_table(call.run(monitors.list_monitors))


@define("check", "tur monitor check", command)
@click.argument("name", required=False)
@_trust
def check(call: Call, name: str | None, trust: bool) -> Output:
    """Evaluate this clone's monitors once."""
    return _as_table(call.run(monitor_checks.check, name=name, trust=trust))


@define("wait", "tur monitor wait build --timeout 300", command)
@click.argument("name")
@click.option("--timeout", type=params.SECONDS, metavar="SECONDS", help="Default: until it expires.")
@_trust
def wait(call: Call, name: str, timeout: float | None, trust: bool) -> Output:
    """Wait until a monitor matches. Exit 1 if the time runs out first."""
    monitor = call.run(monitor_checks.wait_for, name=name, timeout=timeout, trust=trust)
    return Output(monitor, f"{monitor['name']} matched: {monitor['detail']}")


@define("remove", "tur monitor remove build", command)
@click.argument("name")
@click.option("--force", is_flag=True, help="Even if it is another agent's.")
def remove(call: Call, name: str, force: bool) -> Output:
    """Remove a monitor."""
    return Output(call.run(monitors.remove, name=name, force=force), f"Removed {name}.")
