"""The --commit option, with which an agent hands in its answer to a prompt."""

from __future__ import annotations

import re
from glob import glob

import click

from turgit.cli.params import JSON_TEXT

_GLOB = re.compile(r"[^\n{\[]*[*?][^\n{]*")


def _read_answers(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """Return the JSON text of each answer, with globs expanded and files read."""
    sources = []
    for value in values:
        if _GLOB.fullmatch(value):
            sources += sorted(glob(value, recursive=True)) or [value]
        else:
            sources.append(value)
    return [JSON_TEXT.convert(source, param, ctx) for source in sources]


commit_flag = click.option(
    "--commit",
    metavar="JSON",
    multiple=True,
    callback=_read_answers,
    help="The model's answer: JSON, a file, a glob, or `-`. Repeatable.",
)
