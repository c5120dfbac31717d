"""Plain output that several commands share: labelled text, messages, paged lists and tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from turgit import times
from turgit.cli import params
from turgit.cli.command import Call, Output
from turgit.cli.style import table
from turgit.model.team import Message
from turgit.store.operation import R

# Plain output stops early, because a model pays for each line.
_PAGE_SIZE = 50


def labelled(label: str, value: str) -> str:
    """Return "label: value". Later lines are indented, so that stored text can't pass for another field."""
    return f"{label}: " + value.replace("\n", "\n    ")


def message_line(message: Message, with_acks: bool = False) -> str:
    """Format a message with its id, time, sender and recipient, and optionally who has read it."""
    recipient = message["recipient"]
    if recipient == "*":
        recipient = "all"
    facts = message["type"]
    if with_acks:
        facts += f"; read by {', '.join(message['acked_by']) or 'nobody'}"
    label = (
        f"{message['id']} {times.short(message['timestamp'])} {message['sender']} to {recipient} ({facts})"
    )
    return labelled(label, message["content"])


def limit_flag(*short: str) -> Callable[[params.F], params.F]:
    """Return the --limit option of a command that uses `paged`."""
    help = f"At most N. Default: {_PAGE_SIZE}, or all with --json."
    return click.option(*short, "--limit", type=params.COUNT, metavar="N", help=help)


def paged(
    call: Call,
    limit: int | None,
    find: Callable[[int | None], list[R]],
    lines: Callable[[list[R]], Iterable[str]],
    if_none: str,
    for_more: str = "For more, use --limit N.",
) -> Output:
    """Return the results of `find(limit)`. Without --limit or --json, print only the first page, and say so."""
    is_paged = limit is None and not call.as_json
    if is_paged:
        found = find(_PAGE_SIZE + 1)
        shown = found[:_PAGE_SIZE]
    else:
        found = shown = find(limit)

    def plain() -> Iterator[str]:
        if found:
            yield from lines(shown)
        elif limit != 0:
            yield if_none
        if len(shown) < len(found):
            yield f"Showing the first {_PAGE_SIZE}. {for_more}"

    return Output(found, plain)


def tabled(
    found: Sequence[R], header: str, row: Callable[[R], Sequence[str | None]], if_none: str = ""
) -> Output:
    """Return a list that prints as a table. `header` has the column titles, separated by commas."""

    def plain() -> Iterator[str]:
        return table(header.split(", "), [[cell or "" for cell in row(each)] for each in found])

    return Output(found, plain if found else if_none)
