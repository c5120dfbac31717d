"""Splits the body of a Backlog.md task into its sections."""

from __future__ import annotations

import re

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


def read_sections(body: str) -> dict[str, str]:
    """Return each section's text by its heading. A heading between markers or in a code block counts as text."""
    lines = [line.rstrip() for line in body.split("\n")]
    matches = {n: _MARKER.fullmatch(line.strip()) for n, line in enumerate(lines) if "<!--" in line}
    markers = {n: match for n, match in matches.items() if match}
    last_end = {match[1].lower(): n for n, match in markers.items() if match[2].upper() == "END"}
    last_fence = max((n for n, line in enumerate(lines) if line.startswith(_FENCES)), default=-1)
    found: dict[str, list[str]] = {}
    heading = DESCRIPTION
    open_marker = ""
    open_fence = ""
    for n, line in enumerate(lines):
        if n in markers and not open_fence:
            name = markers[n][1].lower()
            begins = markers[n][2].upper() == "BEGIN"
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
