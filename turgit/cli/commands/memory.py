"""The `tur memory` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from turgit import text
from turgit.cli import diffs
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.commands import introspect, learn, recall, verify
from turgit.cli.style import Styled
from turgit.memory import changes

if TYPE_CHECKING:
    from turgit.model.results import MemoryChange

command = Group("memory", help="Save and search memories, and show how they have changed.")
for short_form in (learn, recall, introspect, verify):
    command.add_command(short_form.command)

_COLOURS = {"ADDED": "green", "MODIFIED": "yellow", "DECAYED": "dim"}


@define("diff", "tur memory diff --sessions 3", command)
@diffs.range_flags
@click.option("--type", metavar="T", multiple=True, help="Only this type, such as fact. Repeatable.")
@click.option("--scope", metavar="S", help="Only memories of this scope.")
def diff(call: Call, **options: Any) -> Output:
    """Show which memories were added, replaced, refuted or went stale. Give the range as for `tur diff`."""
    found = call.run(changes.memory_diff, **options)

    def line(change: MemoryChange) -> str:
        words = f" {change['kind']} {change['id']}: {text.one_line(change['content'])}"
        return Styled((change["status"], _COLOURS.get(change["status"], "red")), (words, None))

    lines = [line(change) for change in found[: diffs.MAX_CHANGES]]
    if len(found) > len(lines):
        lines.append(f"And {len(found) - len(lines)} more. For all of them, use --json.")
    return Output(found, lines or "No changes.")
