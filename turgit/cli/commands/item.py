from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Group, Output, define
from turgit.tasks import describe, items

command = Group("item", help="Edit a task's checklist. An item keeps its number for good.")

_ITEM = click.argument("item", metavar="N")
_TEXT = click.argument("text", metavar="TEXT", type=params.TEXT)
_JSON = click.argument("items", metavar="JSON", type=params.JSON_TEXT)


def _action(name: items.Action, summary: str, example: str, *arguments: Callable[[Any], Any]) -> None:
    def run(call: Call, **given: Any) -> Output:
        if "items" in given:
            given["items"] = text.parse_json(given["items"], "the items")
        task = call.run(items.edit, action=name, **given)
        lines = [describe.line(task, call.now)]
        if name in ("add", "set"):  # the caller needs the new numbers
            lines += map(describe.item, task["work_items"][-1:] if name == "add" else task["work_items"])
        return Output(task, lambda: lines)

    run.__doc__ = summary
    for parameter in reversed((*arguments, params.task_flag, params.force, params.if_version)):
        parameter(run)
    define(name, f"tur item {name} {example}", command)(run)


_action("add", "Add an item at the end.", '"Cover the expiry with a test"', _TEXT)
_action("remove", "Remove an item. Its number is not used again.", "3", _ITEM)
_action("replace", "Reword an item.", '2 "Revoke the whole family"', _ITEM, _TEXT)
_action("done", "Mark an item as done.", "2", _ITEM)
_action("start", "Make an item the one in progress.", "2", _ITEM)
_action(
    "set",
    "Replace the whole list.",
    """'["Write the test", {"text": "Fix it", "status": "pending"}]'""",
    _JSON,
)
_action("update", "Change only the items listed.", """'[{"id": 2, "status": "completed"}]'""", _JSON)
