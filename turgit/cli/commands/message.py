from __future__ import annotations

import click

from turgit import text
from turgit.cli import message_output, paging, params
from turgit.cli.command import Call, Output, define, show_json
from turgit.cli.groups import Group
from turgit.errors import UsageError
from turgit.swarm import messages

command = Group("message", help="Send, read and acknowledge messages between agents.")


@define("send", 'tur message send bob "May I have src/auth/ for ten minutes?" -t query', command)
@click.argument("words", metavar="[TO] [TEXT]", type=params.TEXT, nargs=-1)
@click.option("-r", "--recipient", "--to", metavar="AGENT", help="Default: all, which is everyone else.")
@click.option("--content", type=params.TEXT, help="The same as TEXT.")
@click.option("-t", "--type", "kind", default="inform", metavar="TYPE", help=f"{', '.join(messages.TYPES)}.")
def send(call: Call, words: tuple[str, ...], recipient: str | None, content: str | None, kind: str) -> Output:
    """Send a message. A lone argument is the text."""
    rest = list(words)
    if content is None and rest:
        content = rest.pop()
    if recipient is None and rest:
        recipient = rest.pop()
    if content is None or rest:
        raise UsageError(
            "give one recipient at most, and one text", 'quote the text: tur message send bob "..."'
        )
    message = call.ws.run(messages.send, content, "*" if recipient is None else recipient, kind)
    return Output(message, f"Sent {message['id']}.")


@define("read", "tur message read --wait 60", command)
@click.option("--all", "include_acked", is_flag=True, help="Those that you have acknowledged too.")
@click.option(
    "--wait", type=params.SECONDS, default=0, metavar="SECONDS", help="Wait this long for one to arrive."
)
@paging.limit_flag("-l")
def read(call: Call, include_acked: bool, wait: float, limit: int | None) -> Output | None:
    """Read your unread messages, in causal order."""
    if wait:
        from turgit.lifecycle import watching

        watching.wait_for_message(call.ws, wait)
    if call.as_json and limit is None and not include_acked:
        show_json(call.ws.run(messages.unread_as_json))
        return None
    return paging.paged(
        call,
        limit,
        lambda n: call.ws.run(messages.read, include_acked, n),
        lambda found: map(message_output.line, found),
        "No messages.",
        "Acknowledge them, or use --limit N.",
    )


@define("ack", "tur message ack --all", command)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every unread message.")
def ack(call: Call, ids: tuple[str, ...], everything: bool) -> Output:
    """Mark messages as read, for you alone."""
    if everything == bool(ids):
        raise UsageError("name the messages, or give --all", "see: tur message read")
    acked = call.ws.run(messages.ack, ids or None)
    return Output(acked, f"Acknowledged {text.plural(len(acked), 'message')}.")
