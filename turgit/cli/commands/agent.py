"""The `tur agent` commands."""

from __future__ import annotations

import click

from turgit import times
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.errors import ValidationError
from turgit.model.team import Agent
from turgit.session import context_report
from turgit.tasks.claims import claims
from turgit.team import agents, coordinator

command = Group("agent", help="Show your agent id, and list the other agents.")


@define("register", "tur agent register --agent-id alice --capability python", command)
@click.option(
    "-H", "--harness", type=params.TEXT, help="The agent program, such as claude. Default: detected."
)
@click.option(
    "--capability", "capabilities", type=params.TEXT, multiple=True, help="What you can do. Repeatable."
)
def register(call: Call, harness: str | None, capabilities: tuple[str, ...]) -> Output:
    """Record your harness and capabilities."""
    agent = call.run(agents.register, harness=harness, capabilities=capabilities)
    return Output(agent, f"Registered {agent['id']}.")


@define("whoami", "tur agent whoami", command)
def whoami(call: Call) -> Output:
    """Show your agent id, and how turgit determined it."""
    agent = call.run(agents.whoami)
    call.ws.identity.remember(None)
    return Output(agent, f"{agent['id']} (by {agent['resolved_by']})")


@define("list", "tur agent list --active-only", command)
@click.option("--active-only", is_flag=True, help="Only agents with an open session and recent activity.")
def list_(call: Call, active_only: bool) -> Output:
    """List the agents."""

    def row(each: Agent) -> list[str | None]:
        heard = times.short(each.get("last_heartbeat", ""))
        return [each["id"], each["harness"], each["status"], heard, ", ".join(each["capabilities"])]

    found = call.run(agents.list_agents, active_only=active_only)
    return output.tabled(found, "ID, HARNESS, STATUS, LAST HEARD, CAPABILITIES", row, "No agents.")


@define("heartbeat", "tur agent heartbeat", command)
def heartbeat(call: Call) -> Output:
    """Renew the leases on your tasks. Every other command that writes renews them too."""
    agent = call.run(claims.heartbeat)
    return Output(agent, f"Renewed: {', '.join(agent['renewed']) or 'no leases'}.")


@define("coordinate", "tur agent coordinate", command)
@click.option("--release", is_flag=True, help="Give the role up.")
@params.force
def coordinate(call: Call, release: bool, force: bool) -> Output:
    """Become the coordinator, who gets alerts and may hand over any task. The role expires as a lease does."""
    role = call.run(coordinator.coordinate, release=release, force=force)
    return Output(role, f"{role['agent_id']} coordinates." if role else "Nobody coordinates now.")


@define("context", "tur agent context 80", command)
@click.argument("percent")
def context(call: Call, percent: str) -> Output:
    """Report how full your context window is, in percent.

    Under 75 is green. Up to 90 is yellow, and turgit drafts a handover for you. Above 90 is red, and turgit hands
    your tasks over.
    """
    try:
        number = float(percent.removesuffix("%"))
    except ValueError:
        raise ValidationError(f"{percent!r} is not a percentage", "give a number from 0 to 100") from None
    reading = call.run(context_report.report, percent=int(number) if number.is_integer() else number)
    return Output(reading, reading["level"])
