"""Tells a usage limit, an outage and bad credentials apart, by a provider's status code and words."""

from __future__ import annotations

import re
from typing import Literal

Cause = Literal["limit", "outage", "credentials"]

_LIMIT = (
    r"(?:usage|rate|spend(?:ing)?|session|weekly|daily|monthly)[ _-]?limit|hit your (?:[\w-]+ ){0,3}limit|quota"
    r"|too many requests|resource[ _]exhausted|exhausted your|credit balance|spend cap"
    r"|(?:out of|insufficient) (?:[\w-]+ )?(?:credits|balance|usage)"
)
_USED_UP = r"insufficient_quota|exceeded your current quota|(?:usage|spend\w*)[ _]limit|credit balance"
_CREDENTIALS = (
    r"api[ _-]?key|unauthori[sz]ed|authenticat|auth method|not logged in|/login|(?:log|sign) in again"
    r"|token (?:has )?(?:expired|been revoked)"
)
_OUTAGE = (
    r"overloaded|high demand|at capacity|unavailable|internal server error|bad gateway|timed out"
    r"|connection (?:error|refused|reset|failed|closed)|(?:unable to|cannot|could not|failed to) connect"
    r"|fetch failed|error sending request|stream disconnected|waiting for network"
    r"|ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT"
)
_TOO_LONG = r"context[ _](?:window|length)|prompt is too long"
"""Waiting does not help such a request, whatever status or words come with it."""
_STATUS = r"""\b(?:status(?:[ _]?code)?|code|http|error|rejected)[\\"':= (]{1,6}([45]\d\d)\b"""

# What harnesses and their libraries print as they give up. Each must start its line, so that a failing test of
# code that handles rate limits, which quotes such words after its own, is not mistaken for one.
_PREFIX = r"[^\w\"'`#>+-]{0,4}(?:\[[\d:TZ. -]{8,30}\] )?(?:(?:error|fatal): )?(?:(?:402|429):? )?"
_LAST_WORDS = (
    r"you(?:['\u2019]ve| have) (?:hit|reached|exceeded|exhausted) (?:your|a) (?:[\w-]+ ){0,4}(?:limit|quota|capacity)",
    r"you exceeded your current quota",
    r"(?:claude (?:ai )?usage|usage|5-hour|weekly|session) limit reached",
    r"(?:your )?credit balance is too low",
    r"quota exceeded(?:\. check your plan| for (?:quota )?metric)",
    r"\[?api error: ",
    r"(?:exceeded retry limit, last|unexpected) status:? \d\d\d",
    r"(?:invalid api key|not logged in) . (?:please run /login|fix external api key)",
    r"(?:litellm|openai|anthropic)\.(?:\w+\.)?(?:RateLimit|Authentication|APIConnection|InternalServer)Error: ",
)


def classify(words: str, status: object = None) -> Cause | None:
    """Return the cause of an error that is known to come from a harness, or None if it is of another kind."""
    words = words[:4000]
    if not isinstance(status, int):
        stated = re.search(_STATUS, words, re.IGNORECASE)
        status = int(stated[1]) if stated else 0
    if re.search(_TOO_LONG, words, re.IGNORECASE):
        return None
    if status in (402, 429):
        return "limit"
    if status >= 500 or status == 408:
        return "outage"
    if status != 401 and re.search(_LIMIT, words, re.IGNORECASE):
        return "limit"
    if status in (401, 403) or re.search(_CREDENTIALS, words, re.IGNORECASE):
        return "credentials"
    if not status and re.search(_OUTAGE, words, re.IGNORECASE):
        return "outage"
    return None


def is_used_up(words: str) -> bool:
    """Return whether a limit is on the account's total use, which a retry within seconds can't get past."""
    return bool(re.search(_USED_UP, words[:4000], re.IGNORECASE))


def find_in_output(output: str) -> str | None:
    """Return the well-known error of a harness among a failed command's last lines, if there is one."""
    lines = [line for line in output.splitlines() if line.strip()]
    for line in reversed(lines[-3:]):
        is_known = re.match(f"{_PREFIX}(?:{'|'.join(_LAST_WORDS)})", line, re.IGNORECASE)
        if is_known and not line[0].isspace() and classify(line):
            return line
    return None
