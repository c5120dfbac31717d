"""The `tur-adm message` commands."""

from __future__ import annotations

import click

from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.team import messages

command = Group("message", help="Read the messages between agents.")


@define("inspect", "tur-adm message inspect alice", command)
@click.argument("name", metavar="[MESSAGE|AGENT]", type=params.TEXT, required=False)
def inspect(call: Call, name: str | None) -> Output:
    """List every agent's messages, and who has read them. Nothing is marked as read."""
    found = call.run(messages.inspect, name)
    return Output(found, [output.message_line(each, with_acks=True) for each in found] or ["No messages."])
