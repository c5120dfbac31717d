"""Reads acceptance criteria that are written as a Markdown list."""

from __future__ import annotations

import re

from turgit.exchange.batch import NewItem

_BULLET = re.compile(r"\s*+(?:[-*+]|\d{1,4}[.)])\s++(?:\[([ xX]?)\](?:\s++|$))?(?:#\d+\s+)?(.*)")


def parse(source: str, boxes_only: bool = False) -> tuple[list[NewItem], str]:
    """Return a list's entries as work items, and the remaining text. `boxes_only` takes only checkboxes."""
    items: list[tuple[list[str], bool]] = []
    rest = []
    in_item = False
    for line in source.split("\n"):
        bullet = _BULLET.match(line)
        if bullet and bullet[2].strip() and (bullet[1] is not None or not boxes_only):
            items.append(([bullet[2].strip()], bullet[1] in ("x", "X")))
            in_item = True
        elif in_item and line[:1].isspace() and line.strip():
            items[-1][0].append(line.strip())
        elif line.strip():
            rest.append(line)
            in_item = False
    return [{"title": "\n".join(lines), "done": done} for lines, done in items], "\n".join(rest)
