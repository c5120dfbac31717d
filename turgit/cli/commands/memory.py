from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from turgit import text
from turgit.cli import output
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.commands import introspect, learn, recall, verify
from turgit.cli.style import Styled
from turgit.memory import changes

if TYPE_CHECKING:
    from turgit.model.results import MemoryChange

command = Group("memory", help="Learn, recall, and see how what is known has changed.")
for short_form in (learn, recall, introspect, verify):
    command.add_command(short_form.command)

_COLOURS = {"ADDED": "green", "MODIFIED": "yellow", "DECAYED": "dim"}
_MOST = 200


@define("diff", "tur memory diff --sessions 3", command)
@output.span_flags
@click.option("--type", metavar="T", multiple=True, help="Only this type, such as fact. Repeatable.")
@click.option("--scope", metavar="S", help="Only memories of this scope.")
def diff(call: Call, **span: Any) -> Output:
    """Show what was learned, superseded, refuted or went stale. It takes the span as `tur diff` does."""
    found = call.run(changes.memory_diff, **span)

    def line(change: MemoryChange) -> str:
        words = f" {change['kind']} {change['id']}: {text.one_line(change['content'])}"
        return Styled((change["status"], _COLOURS.get(change["status"], "red")), (words, None))

    more = [f"And {len(found) - _MOST} more. For all of them, use --json."] if len(found) > _MOST else []
    return Output(found, lambda: [*map(line, found[:_MOST]), *more] or ["No changes."])
