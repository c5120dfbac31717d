"""The `tur item` commands."""

from __future__ import annotations

from typing import Any

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Decorator, Group, Output, add_parameters, define
from turgit.tasks import describe, items

command = Group("item", help="Edit a task's checklist. An item's number never changes.")

_ITEM = click.argument("item", metavar="N")
_TEXT = click.argument("text", metavar="TEXT", type=params.TEXT)
_JSON = click.argument("items", metavar="JSON", type=params.JSON_TEXT)


def _declare(name: items.Action, summary: str, example: str, *arguments: Decorator) -> None:
    """Add a subcommand that runs `items.edit` with its name as the action."""

    def run(call: Call, **options: Any) -> Output:
        if "items" in options:
            options["items"] = text.parse_json(options["items"], "the items")
        task = call.run(items.edit, action=name, **options)
        lines = [describe.line(task, call.now)]
        # Show the numbers of the new items.
        if name == "add":
            lines.append(describe.item(task["work_items"][-1]))
        elif name == "set":
            lines += map(describe.item, task["work_items"])
        return Output(task, lines)

    run.__doc__ = summary
    add_parameters([*arguments, params.task_flag, params.force, params.if_version], run)
    define(name, f"tur item {name} {example}", command)(run)


_declare("add", "Add an item at the end.", '"Cover the expiry with a test"', _TEXT)
_declare("remove", "Remove an item. Its number is not used again.", "3", _ITEM)
_declare("replace", "Reword an item.", '2 "Revoke the whole family"', _ITEM, _TEXT)
_declare("done", "Mark an item as done.", "2", _ITEM)
_declare("start", "Mark an item as in progress.", "2", _ITEM)
_declare(
    "set",
    "Replace the whole list.",
    """'["Write the test", {"text": "Fix it", "status": "pending"}]'""",
    _JSON,
)
_declare("update", "Change only the items listed.", """'[{"id": 2, "status": "completed"}]'""", _JSON)
