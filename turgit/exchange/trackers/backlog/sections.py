"""Splits the body of a Backlog.md task into its sections."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from turgit.exchange.entries import fold_word

DESCRIPTION, CRITERIA = "Description", "Acceptance Criteria"
PLAN, NOTES, SUMMARY = "Implementation Plan", "Implementation Notes", "Final Summary"
_BY_MARKER = {
    "description": DESCRIPTION,
    "ac": CRITERIA,
    "plan": PLAN,
    "notes": NOTES,
    "final_summary": SUMMARY,
    "dod": "Definition of Done",
    "comments": "Comments",
}
_BY_HEADING = {fold_word(name): name for name in _BY_MARKER.values()}
_FENCES = ("```", "~~~")
_MARKER = re.compile(r"<!-- *(?:SECTION:)?(\w+):(BEGIN|END) *-->", re.IGNORECASE)


class _Marker(NamedTuple):
    """A comment that begins or ends a section."""

    name: str
    begins: bool


@lru_cache(maxsize=64)
def _marker(line: str) -> _Marker | None:
    """Return the marker that fills a line, or None. Every file has the same few."""
    match = _MARKER.fullmatch(line.strip())
    return _Marker(match[1].lower(), match[2].upper() == "BEGIN") if match else None


def read_sections(body: str) -> dict[str, str]:
    """Return each section's text by its heading. A heading between markers or in a code block counts as text."""
    lines = list(map(str.rstrip, body.split("\n")))
    markers = {n: _marker(line) for n, line in enumerate(lines) if "<!--" in line}
    last_end = {marker.name: n for n, marker in markers.items() if marker and not marker.begins}
    last_fence = -1
    if any(fence in body for fence in _FENCES):
        last_fence = max((n for n, line in enumerate(lines) if line.startswith(_FENCES)), default=-1)
    found: dict[str, list[str]] = {}
    heading = DESCRIPTION
    open_marker = ""
    open_fence = ""
    for n, line in enumerate(lines):
        marker = markers.get(n)
        if marker and not open_fence:
            name, begins = marker
            if begins and not open_marker:
                heading = _BY_MARKER.get(name, heading)
                open_marker = name if last_end.get(name, 0) > n else ""
            elif name == open_marker and not begins:
                open_marker = ""
        elif line.startswith("## ") and not open_marker and not open_fence:
            title = line[3:].strip()
            heading = _BY_HEADING.get(fold_word(title.rstrip(":")).removesuffix("(optional)"), title)
        else:
            if not open_marker and line.startswith(open_fence or _FENCES):
                open_fence = "" if open_fence or n == last_fence else line[:3]
            found.setdefault(heading, []).append(line)
    texts = {name: "\n".join(section).strip() for name, section in found.items()}
    return {name: content for name, content in texts.items() if content}
