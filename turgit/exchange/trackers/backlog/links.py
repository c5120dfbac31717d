"""Finds the task that a link means. Projects change their id prefix and zero padding, and old links stay as they
were.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

_ID = re.compile(r"(?:([A-Za-z][\w-]*?)-)?(\d+(?:\.\d+)*)")
_DRAFT = "draft"


def _lookup_keys(prefix: str | None, number: str) -> list[tuple[bool, str]]:
    """Return the keys to find a task by: its number with and without padding. Drafts are numbered separately."""
    unpadded = ".".join(part.lstrip("0") for part in number.split("."))
    return [((prefix or "").lower() == _DRAFT, each) for each in (number, f"#{unpadded}")]


def resolver(ids: list[str], configured_prefix: str) -> Callable[[str], str]:
    """Return a function that maps a link to the id that it means. If several of `ids` fit, the first wins."""
    known = {name.lower() for name in ids}
    matches = list(filter(None, map(_ID.fullmatch, ids)))
    by_number = {key: match[0] for match in reversed(matches) for key in _lookup_keys(match[1], match[2])}
    used = Counter(match[1] for match in matches if match[1] and match[1].lower() != _DRAFT)
    usual_prefix = configured_prefix.upper() or next((prefix for prefix, _ in used.most_common(1)), "TASK")
    own_prefixes = {"", "task", _DRAFT, usual_prefix.lower(), *map(str.lower, used)}

    def resolve(link: str) -> str:
        """Return the id that the link means, or the link itself if it has another project's prefix."""
        match = _ID.fullmatch(link)
        if link.lower() in known or not match or (match[1] or "").lower() not in own_prefixes:
            return link
        keys = _lookup_keys(match[1], match[2])
        missing = link if keys[0][0] else f"{usual_prefix}-{match[2]}"
        return next((by_number[key] for key in keys if key in by_number), missing)

    return resolve
