"""Finds private keys in PEM or PGP armour, the only secrets that span lines.

Programs print keys with a prefix on every line (a diff, a test failure, line numbers), and they print
only the start or only the end. So a key's body is recognised as runs of base64 that lie close together
and adjoin a BEGIN or an END marker.
"""

from __future__ import annotations

import re

MAX_KEY_CHARACTERS = 16_000
_MAX_GAP_CHARACTERS = 200
_MAX_GAP_LINES = 4
_MARKER = r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_BASE64_RUN = r"[A-Za-z0-9+/=]{16,}"
_FULL_LINE = r"[A-Za-z0-9+/=]{60,}"


def spans(text: str) -> list[tuple[int, int]]:
    """Return where each key, or part of a key, starts and ends."""
    markers = list(re.finditer(_MARKER, text))
    found = []
    position = 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if marker.start() < position:
            continue
        start, end = marker.span()
        if marker[1] == "END":
            start = _body_start(text, position, start)
        elif _has_body(text, end):
            end = _key_end(text, end, following)
        if (start, end) != marker.span():
            found.append((start, end))
        position = end
    return found


def unfinished_start(text: str) -> int:
    """Return where a key may start that later text could complete, or the length of the text."""
    markers = list(re.finditer(_MARKER, text))
    if not markers:
        return _body_start(text, 0, len(text))
    last = markers[-1]
    start = _body_start(text, last.end(), len(text))
    if last[1] == "END":
        return start
    waited = len(text) - last.end()
    if waited <= _MAX_GAP_CHARACTERS + 16:
        return last.start()
    if not _has_body(text, last.end()):
        return start
    if waited <= MAX_KEY_CHARACTERS or len(text) - _key_end(text, last.end(), None) <= _MAX_GAP_CHARACTERS:
        return last.start()
    return start


def _has_body(text: str, position: int) -> bool:
    return re.search(_BASE64_RUN, text[position : position + _MAX_GAP_CHARACTERS + 16]) is not None


def _key_end(text: str, position: int, next_marker: re.Match[str] | None) -> int:
    """Return the end of the key whose BEGIN marker ends at `position`."""
    limit = len(text)
    if next_marker:
        limit = next_marker.start()
        if next_marker[1] == "END" and limit - position <= MAX_KEY_CHARACTERS:
            return next_marker.end()
    for run in re.compile(_BASE64_RUN).finditer(text, position, limit):
        if not _are_close(text, position, run.start()):
            break
        is_own_line = re.fullmatch(r"(?:\s|\\[rn]?)+", text[position : run.start()])
        if is_own_line or _looks_random(run[0]):
            position = run.end()
    return position


def _body_start(text: str, earliest: int, position: int) -> int:
    """Return the start of the full base64 lines that lead up to `position`."""
    earliest = max(earliest, position - MAX_KEY_CHARACTERS)
    for run in reversed(list(re.compile(_FULL_LINE).finditer(text, earliest, position))):
        if not _are_close(text, run.end(), position):
            break
        if _looks_random(run[0]):
            position = run.start()
            if text[position - 1 : position + 1] == "\\n":
                position += 1  # keep a JSON escape whole
    return position


def _are_close(text: str, end: int, start: int) -> bool:
    return start - end <= _MAX_GAP_CHARACTERS and text.count("\n", end, start) <= _MAX_GAP_LINES


def _looks_random(run: str) -> bool:
    """Return whether a run of base64 characters is unlike a hash, and unlike a name."""
    if run.islower() or run.isupper() or run.isdigit():
        return False
    return len(run) >= 40 or not run.isalpha()
