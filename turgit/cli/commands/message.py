"""The `tur message` commands."""

from __future__ import annotations

import click

from turgit import text
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define, show_json
from turgit.errors import UsageError
from turgit.team import messages

command = Group("message", help="Send, read and acknowledge messages between agents.")


@define("send", 'tur message send bob "May I have src/auth/ for ten minutes?" -t query', command)
@click.argument("words", metavar="[TO] [TEXT]", type=params.TEXT, nargs=-1)
@click.option(
    "-r", "--recipient", "--to", "to", metavar="AGENT", help="Default: all, which is everyone else."
)
@click.option("--content", type=params.TEXT, help="The same as TEXT.")
@click.option("-t", "--type", default="inform", metavar="TYPE", help=f"{', '.join(messages.TYPES)}.")
def send(
    call: Call, words: tuple[str, ...], to: str | None, content: str | None, type: messages.Type
) -> Output:
    """Send a message. If there is only one argument, it is the text."""
    rest = list(words)
    if content is None and rest:
        content = rest.pop()
    if to is None and rest:
        to = rest.pop()
    if content is None or rest:
        raise UsageError(
            "give one recipient at most, and one text", 'quote the text: tur message send bob "..."'
        )
    message = call.run(messages.send, content=content, to="*" if to is None else to, type=type)
    return Output(message, f"Sent {message['id']}.")


@define("read", "tur message read --wait 60", command)
@click.option("--all/--unread-only", help="Include the messages that you have acknowledged.")
@click.option(
    "--wait",
    type=params.SECONDS,
    default=0,
    metavar="SECONDS",
    help="Wait this long for a message to arrive.",
)
@output.limit_flag("-l")
def read(call: Call, all: bool, wait: float, limit: int | None) -> Output | None:
    """Read your unread messages. A reply always comes after the message that it answers."""
    if wait:
        messages.wait_for_message(call.ws, wait)
    if call.as_json and limit is None and not all:
        show_json(*call.run(messages.unread_as_json))
        return None
    return output.paged(
        call,
        limit,
        lambda n: call.run(messages.read, all, n),
        lambda found: map(output.message_line, found),
        "No messages.",
        "Acknowledge them, or use --limit N.",
    )


@define("ack", "tur message ack --all", command)
@click.argument("message_ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every unread message.")
def ack(call: Call, message_ids: tuple[str, ...], everything: bool) -> Output:
    """Mark messages as read, for you alone."""
    if everything == bool(message_ids):
        raise UsageError("name the messages, or give --all", "see: tur message read")
    acked = call.run(messages.ack, message_ids=message_ids or None)
    return Output(acked, f"Acknowledged {text.plural(len(acked), 'message')}.")
