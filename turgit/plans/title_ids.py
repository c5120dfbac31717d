"""Tells an id at the start of a title from a first word such as "UTF-8" or "3"."""

from __future__ import annotations

import re
from collections import Counter

from turgit.plans import spec_kit
from turgit.plans.outline import Step

_ID = re.compile(
    r"(?P<open>\*\*|__|[`\[(])?"
    r"(?P<id>(?P<stem>[A-Za-z][A-Za-z0-9_]*(?:-[A-Za-z0-9_]+)*-|[A-Z]|)\d+(?P<dots>(?:\.\d+)*)[a-z]?)"
    r"(?P<close>(?:\*\*|__|[`\]).:])*)\s+(?:[-:\u2013\u2014]\s+)?(?P<title>\S.*)"
)
_STANDARDS = re.compile(
    r"(?i)(UTF|UCS|SHA|AES|RSA|CRC|ISO|IEEE|RFC|PEP|CVE|CWE|HTTP|TLS|GPT|Latin|Base|x86)-"
)


def extract(steps: list[Step]) -> None:
    """Move an id at the start of each step's title to its `written_id`, and remove bold marks around the title."""
    matches = {step: _ID.fullmatch(step.title) for step in steps if not step.written_id}
    found = {step: match for step, match in matches.items() if match}
    stems = Counter((match["stem"], bool(match["dots"])) for match in found.values())
    linked = {name.lower() for step in steps for name in step.fields.get("depends_on", ())}
    names = Counter(match["id"].lower() for match in found.values())
    for step, match in found.items():
        # Headings and plain numbers often count anew in each part of a plan, and are then no ids.
        repeats = names[match["id"].lower()] > 1 and (step.is_heading or match["id"].isdigit())
        if not repeats and (match["id"].lower() in linked or _looks_like_id(match, stems)):
            still_open = match["open"] if match["open"] and not match["close"].strip(".:") else ""
            step.written_id = match["id"]
            step.title = still_open + match["title"]
    for step in steps:
        bold = re.fullmatch(r"\*\*([^*]+)\*\*", step.title)
        if bold:
            step.title = bold[1].strip() or step.title


def _looks_like_id(match: re.Match[str], stems: Counter[tuple[str, bool]]) -> bool:
    """Return whether a title's first word is an id. `stems` counts the titles that start in the same way."""
    stem = match["stem"]
    has_delimiter = bool(match["close"])
    if _STANDARDS.match(stem):
        return False
    if not stem and not match["dots"]:
        return has_delimiter
    if has_delimiter or (len(stem) > 1 and stem.isupper()) or spec_kit.is_id(match["id"]):
        return True
    return stems[stem, bool(match["dots"])] > 1 or (len(stem) != 1 and not match["title"][0].islower())
