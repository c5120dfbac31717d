"""Long lists. Plain output stops early, since a model pays for each line, and says so."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import click

from turgit.cli import params
from turgit.cli.command import Call, Output
from turgit.kinds import Doc

_PAGE = 50


def limit_flag(*short: str) -> Callable[[params.F], params.F]:
    words = f"At most N. Default: {_PAGE}, or all with --json."
    return click.option(*short, "--limit", type=params.COUNT, metavar="N", help=words)


def paged(
    call: Call,
    limit: int | None,
    find: Callable[[int | None], list[Doc]],
    lines: Callable[[list[Doc]], Iterable[str]],
    if_none: str,
    for_more: str = "For more, use --limit N.",
) -> Output:
    is_page = limit is None and not call.as_json
    found = find(_PAGE + 1 if is_page else limit)

    def plain() -> Iterator[str]:
        if found:
            yield from lines(found[:_PAGE] if is_page else found)
        elif limit != 0:
            yield if_none
        if is_page and len(found) > _PAGE:
            yield f"Showing the first {_PAGE}. {for_more}"

    return Output(found, plain)
