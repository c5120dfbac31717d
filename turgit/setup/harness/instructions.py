"""The marked section of AGENTS.md that teaches the lifecycle, and the same as a skill."""

from __future__ import annotations

import re

from turgit import resources
from turgit.errors import ValidationError
from turgit.setup.harness.files import MEND_HINT, Edit, newline_of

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
    return [_edit("AGENTS.md", ""), _edit(".agents/skills/tur/SKILL.md", _SKILL_HEAD)]


def _edit(name: str, head: str) -> Edit:
    def add(text: str) -> str:
        text = text or head
        newline = newline_of(text)
        section = f"{_BEGIN}\n{resources.read('hooks', 'agents-md')}{_END}\n".replace("\n", newline)
        if span := _section(text, name):
            return text[: span[0]] + section + text[span[1] :]
        return text + newline * (0 if not text else 1 if text.endswith(("\n", "\r")) else 2) + section

    def remove(text: str) -> str:
        span = _section(text, name)
        if span is None:
            return text
        newline, before = newline_of(text), text[: span[0]]
        left = before.removesuffix(newline) if before.endswith(newline * 2) else before
        after = text[span[1] :]
        left = (before if after and not after.startswith(newline) else left) + after
        return "" if left.replace(newline, "\n") == head else left

    return Edit(name, add, remove)


def _section(text: str, name: str) -> tuple[int, int] | None:
    markers = list(_MARKER.finditer(text))
    if not markers:
        return None
    if [marker[1] for marker in markers] != [_BEGIN, _END]:
        line = text.count("\n", 0, markers[0].start()) + 1
        raise ValidationError(
            f"{name}, line {line}: there must be one {_BEGIN}, and then one {_END}", MEND_HINT
        )
    return markers[0].start(), markers[1].end()
