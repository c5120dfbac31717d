"""The arguments and the plain output of the commands that show changes to the state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

import click

from turgit import text
from turgit.cli.command import Output, add_parameters
from turgit.cli.style import Styled

if TYPE_CHECKING:
    from turgit.model.results import Change

MAX_CHANGES = 200
_CONTEXT_CHARACTERS = 15
_COLOURS = {"ADDED": "green", "REMOVED": "red"}
_HEADLINE_FIELDS = ("title", "content", "value", "epilogue")


def range_flags(function: Callable[..., Output]) -> Callable[..., Output]:
    """Add the arguments and flags that choose which two states are compared."""
    parameters = [
        click.argument("base", required=False),
        click.argument("target", required=False),
        click.option(
            "--sessions", type=click.IntRange(1, 2**31), metavar="N", help="Cover the latest N sessions."
        ),
        click.option("--since", metavar="TIME", help="Start this long ago, such as 2h or 3d."),
    ]
    return add_parameters(parameters, function)


def lines(changes: Sequence[Change]) -> Iterator[str]:
    """Yield a line for each changed document, and for each changed field of a modified one."""
    for change in changes[:MAX_CHANGES]:
        status = change["status"]
        heading = (status, _COLOURS.get(status, "yellow")), (f" {change['kind']} {change['id']}", None)
        if status in _COLOURS:
            yield Styled(*heading, (_headline(change), None))
            continue
        yield Styled(*heading)
        for field in change["changes"]:
            yield f"  {field['field']}: {' -> '.join(_difference(field['before'], field['after']))}"
    if len(changes) > MAX_CHANGES:
        yield f"And {len(changes) - MAX_CHANGES} more. For all of them, use --json."


def _headline(change: Change) -> str:
    """Return the title or content of an added or removed document, after a colon."""
    side: Literal["before", "after"] = "after" if change["status"] == "ADDED" else "before"
    values = {field["field"]: field[side] for field in change["changes"]}
    facts = [_one_line(values[name]) for name in _HEADLINE_FIELDS if name in values]
    if change["kind"] == "task" and "status" in values:
        facts.append(f"({values['status']})")
    return f": {' '.join(facts)}" if facts else ""


def _difference(before: object, after: object) -> list[str]:
    """Return two values on one line each. Long ones that begin alike start shortly before their first difference."""
    sides = [_as_text(before), _as_text(after)]
    alike = next(
        (n for n, (old, new) in enumerate(zip(*sides, strict=False)) if old != new), min(map(len, sides))
    )
    is_cut = any(text.one_line(side) != side for side in sides)
    if is_cut and alike > 2 * _CONTEXT_CHARACTERS:
        sides = [f"…{side[alike - _CONTEXT_CHARACTERS :]}" for side in sides]
    return [text.one_line(side) for side in sides]


def _as_text(value: object) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else text.compact(value)


def _one_line(value: object) -> str:
    return text.one_line(_as_text(value))


def as_output(changes: Sequence[Change]) -> Output:
    """Return a list of changes as a command's result."""
    return Output(changes, lambda: list(lines(changes)) or ["No changes."])
