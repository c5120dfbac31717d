"""`tur setup agents-md`: the marked section that teaches agents the workflow, in AGENTS.md and as a skill."""

from __future__ import annotations

import re

from turgit import resources
from turgit.errors import ValidationError
from turgit.setup.harness.edits import FIX_HINT, Edit, newline_of, with_blank_line

_BEGIN, _END = "<!-- tur:begin -->", "<!-- tur:end -->"
_MARKER = re.compile(rf"(?<![^\r\n])[ \t]*({_BEGIN}|{_END})[ \t]*(?:\r\n|\r|\n|\Z)")
_SKILL_HEAD = """\
---
name: tur
description: Coordinate with other agents in this repository through tur. Use it when you start or resume work, \
before you edit files, and when you finish or hand over a task.
---
"""


def edits() -> list[Edit]:
    """Return the edits for AGENTS.md and for the skill's file."""
    return [_edit("AGENTS.md", ""), _edit(".agents/skills/tur/SKILL.md", _SKILL_HEAD)]


def _edit(name: str, head: str) -> Edit:
    """Return the edit that adds or removes the section. A new file starts with `head`."""

    def add(text: str) -> str:
        """Return the text with the current section, in place of the old one or at the end."""
        text = text or head
        newline = newline_of(text)
        section = f"{_BEGIN}\n{resources.read('hooks', 'agents-md')}{_END}\n".replace("\n", newline)
        span = _find_section(text, name)
        if span:
            return text[: span[0]] + section + text[span[1] :]
        return with_blank_line(text, newline) + section

    def remove(text: str) -> str:
        """Return the text without the section and the blank line before it, or "" if only `head` is left."""
        span = _find_section(text, name)
        if span is None:
            return text
        newline = newline_of(text)
        before, after = text[: span[0]], text[span[1] :]
        if before.endswith(newline * 2) and (not after or after.startswith(newline)):
            before = before.removesuffix(newline)
        rest = before + after
        return "" if rest.replace(newline, "\n") == head else rest

    return Edit(name, add, remove)


def _find_section(text: str, name: str) -> tuple[int, int] | None:
    """Return where the section starts and ends, with its markers. Raise if the markers are not one pair."""
    markers = list(_MARKER.finditer(text))
    if not markers:
        return None
    if [marker[1] for marker in markers] != [_BEGIN, _END]:
        line = text.count("\n", 0, markers[0].start()) + 1
        raise ValidationError(
            f"{name}, line {line}: there must be one {_BEGIN}, and then one {_END}", FIX_HINT
        )
    return markers[0].start(), markers[1].end()
