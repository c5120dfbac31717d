"""The `tur-adm session` commands."""

from __future__ import annotations

import click

from turgit import text, times
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.model.team import Session
from turgit.team import sessions

command = Group("session", help="List and end the agents' sessions.")


@define("list", "tur-adm session list", command)
@click.option("--agent", metavar="ID", help="Only this agent's.")
def list_(call: Call, agent: str | None) -> Output:
    """List sessions, the latest first."""

    def row(each: Session) -> list[str]:
        started, epilogue = times.short(each["started_at"]), text.one_line(each["epilogue"] or "", 60)
        return [each["id"], each["agent_id"], each["status"], started, epilogue]

    found = call.run(sessions.list_sessions, agent)
    return output.tabled(found, "ID, AGENT, STATUS, STARTED, EPILOGUE", row, "No sessions.")


@define("end", "tur-adm session end alice", command)
@click.argument("name", metavar="SESSION|AGENT", type=params.TEXT)
def end(call: Call, name: str) -> Output:
    """End a session that its agent left open. The agent keeps its tasks until their leases expire."""
    session = call.run(sessions.close, name)
    return Output(session, f"Session {session['id']} of {session['agent_id']} has ended.")
