"""The `tur board` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from turgit import text
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.tasks import board

if TYPE_CHECKING:
    from turgit.model.results import BoardEntry

command = Group(
    "board",
    help="Share values between agents in a key-value store.\n\nThe keys `task` and `task:ID` refer to tasks.",
)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else text.json_line(value)


@define("write", """tur board write api.contract '{"version": 2}' --if-version 1""", command)
@click.argument("key")
@click.argument("value")
@params.if_version
@params.force
def write(call: Call, key: str, value: str, if_version: int | None, force: bool) -> Output:
    """Write a value. It is parsed if it is JSON, and may be `-` or a .json file."""
    # Any other value that happens to name a file, such as `README.md`, means itself.
    may_be_file = board.is_task_key(key) or value.lower().endswith(".json")
    reader = params.JSON_TEXT if may_be_file else params.TEXT
    content = reader.convert(value, None, None)
    entry = call.run(board.put, key=key, value=content, if_version=if_version, force=force)
    return Output(entry, f"{entry['key']} is at version {entry['version']}.")


@define("read", "tur board read api.contract --raw", command)
@click.argument("key")
@click.option("--raw", is_flag=True, help="Print only the value.")
def read(call: Call, key: str, raw: bool) -> Output:
    """Read a value."""
    entry = call.run(board.read, key=key)
    if raw:
        return Output(entry["value"], _as_text(entry["value"]))
    label = f"{entry['key']} (version {entry['version']}, by {entry['updated_by']})"
    return Output(entry, output.labelled(label, _as_text(entry["value"])))


@define("list", "tur board list", command)
def list_(call: Call) -> Output:
    """List the board's values."""

    def row(each: BoardEntry) -> list[str | None]:
        return [
            each["key"],
            str(each["version"]),
            each["updated_by"],
            text.one_line(_as_text(each["value"]), 80),
        ]

    return output.tabled(call.run(board.list_entries), "KEY, VERSION, BY, VALUE", row, "The board is empty.")


@define("clear", "tur board clear api.contract", command)
@click.argument("key", required=False)
@click.option("--all", is_flag=True, help="Remove every key. Tasks are not removed.")
@params.if_version
def clear(call: Call, key: str | None, all: bool, if_version: int | None) -> Output:
    """Remove a value, or all of them."""
    removed = call.run(board.clear, key=key, all=all, if_version=if_version)
    return Output(removed, f"Cleared {text.plural(len(removed), 'key')}.")
