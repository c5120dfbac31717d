"""Reads from an error's words when a usage limit ends."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from turgit import log, times

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNITS = {"d": times.DAY, "h": times.HOUR, "m": times.MINUTE, "s": 1}
_VERB = r"(?:try again|retry|resets?|regain access|limit to reset)"
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(d|h|m(?!s|o|illi)|s)[a-z]*"
_DELAY = rf"{_VERB} (?:in|after) ((?:{_AMOUNT}(?:,? and |,? ?)){{1,4}})"
_MOMENT = (
    rf"{_VERB} (?:at |on )?"
    rf"(?:(?P<date>\d{{4}}-\d\d-\d\d)|(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)(?:st|nd|rd|th)?)?"
    r"(?:,? (?P<year>\d{4}))?,? ?(?:at )?"
    r"(?P<hour>\d\d?)(?=:|\s?[ap]m)(?::(?P<minute>\d\d))?(?::\d\d)?(?:\s?(?P<half>[ap]m))?"
    r"(?: \(?(?P<zone>UTC|\w+/[\w/+-]+))?"
)


def find(words: str, now: float) -> float | None:
    """Return when the limit ends, in seconds since the epoch. None if the words name no time that is still to come.

    A time without a zone is local, since the harness runs on this machine.
    """
    words = words[:4000]
    stamp = re.search(r"limit reached\|(\d{10})\b", words)
    delay = re.search(_DELAY, words, re.IGNORECASE)
    moment = re.search(_MOMENT, words, re.IGNORECASE)
    found = 0.0
    if stamp:
        found = float(stamp[1])
    elif delay:
        found = now + sum(
            float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, delay[1].lower())
        )
    elif moment:
        with log.ignoring(ValueError, LookupError, OSError, OverflowError):
            found = _next_occurrence(moment, now).timestamp()
    return found if found > now else None


def _next_occurrence(moment: re.Match[str], now: float) -> datetime:
    """Complete a date that lacks its day or its year."""
    zone: tzinfo | None = None
    if moment["zone"]:
        zone = UTC if moment["zone"].upper() == "UTC" else ZoneInfo(moment["zone"])
    hour = int(moment["hour"])
    if moment["half"]:
        hour = hour % 12 + (12 if moment["half"].lower() == "pm" else 0)
    today = datetime.fromtimestamp(now, zone)
    found = today.replace(hour=hour, minute=int(moment["minute"] or 0), second=0, microsecond=0)
    if moment["date"]:
        year, month, day = map(int, moment["date"].split("-"))
        return found.replace(year, month, day)
    if moment["month"]:
        month = _MONTHS.index(moment["month"].lower()) + 1
        year = today.year + 1 if month < today.month - 1 else today.year
        return found.replace(int(moment["year"] or year), month, int(moment["day"]))
    # The time is rounded down, so one that has just passed doesn't mean tomorrow.
    if found < today - timedelta(minutes=15):
        return found + timedelta(days=1)
    return found
