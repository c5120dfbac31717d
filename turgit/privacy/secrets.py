"""Finds secrets by their well-known shapes. Entropy is no guide: hashes and UUIDs must stay."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from turgit.privacy import private_keys

MASK = "[REDACTED]"
# In pasted JSON, URLs or logs, a token may directly follow a literal \n, an encoded character or a colour code.
_AFTER_ESCAPE = (
    r"(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9a-fA-F]{2})|(?<=%25[0-9a-fA-F]{2})"
    r"|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\(B)"
)
# Only ASCII counts as part of a word, since many scripts put no space between words.
_START = rf"(?:(?<![A-Za-z0-9_])|{_AFTER_ESCAPE})"

# Between a name and its value: in a header, JSON, code, or a map that Python, Go or Ruby has printed.
_IS = r"""\\?["']?\]? {0,3}(?:=>|[=:,]) {0,3}(?:\[\]string\{|\[ ?)?(?:b?\\?["'])?"""
# Three changes between digits, capitals and small letters that are rare in names, or a long hexadecimal number.
_IS_RANDOM = (
    r"(?=(?-i:(?>[\w.~+/=:-]{0,100}?(?:\d[A-Za-z]|[a-z][A-Z][A-Z]|[A-Z][a-z][A-Z])){3})|[0-9a-f-]{32})"
)
_SCHEMES = r"bearer|[a-z-]{0,20}(?:token|key)|bot|oauth|jwt|dpop|ssws|splunk|negotiate|ntlm"
# `$VAR`, `{name}`, `<password>` and `%s` only stand in for a password.
_NO_PLACEHOLDER = r"(?![$<{*]|%[s(]|\[REDACTED\])"
_PARAMETER = r"(?:[?&]|&amp;|\\u0026)"
_SHORTENED_PREFIXES = (
    "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|sk-ant-|sk-proj-|sk_live_|rk_live_"
    "|xoxb-|xoxp-|npm_|pypi-|hf_|gsk_|xai-|AIza"
)


def _prefixed(name: str, prefixes: str, least: int = 20) -> tuple[str, str, str]:
    """Return the shape of a token with one of these prefixes. Its mix of characters tells it from a plain name."""
    start = "|".join(map(re.escape, prefixes.split()))
    is_random = r"(?=[\w-]{0,200}?(?:[a-z][A-Z]|[A-Za-z]\d+[A-Za-z]|[A-Za-z0-9]{20}))"
    body = rf"{is_random}[\w-]{{{least},}}+(?:\.[\w-]++)*"
    return name, prefixes.replace(" ", "|"), rf"{_START}(?:{start}){body}"


# (name, what the text must contain, pattern). Group 1, if there is one, stays. A pattern is compiled only
# when its clue turns up, so that ordinary text costs next to nothing.
_SHAPES = (
    # unittest and pytest cut the middle out of a long value, and may leave most of a token.
    (
        "shortened token",
        _SHORTENED_PREFIXES,
        rf"{_START}(?:{_SHORTENED_PREFIXES})(?=[\w-]{{0,200}}?(?:[a-z][A-Z]|[A-Z]{{2}}[a-z]|\d[A-Z]))"
        r"[A-Za-z0-9_-]{6,200}+(?:\[\d+ chars\]|\.\.\.|…)[A-Za-z0-9_-]*+",
    ),
    (
        "GitHub token",
        "ghp_|gho_|ghu_|ghs_|ghr_",
        _START + r"gh[pousr]_(?:\d+_ey[\w-]++(?:\.[\w-]++){2}|[A-Za-z0-9]{30,})",
    ),
    ("GitHub token", "github_pat_", _START + r"github_pat_[A-Za-z0-9_]{30,}"),
    _prefixed(
        "GitLab token",
        "glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- glwt- glsoat- glffct-",
    ),
    (
        "API key",
        "sk-",
        rf"(?:(?<![A-Za-z0-9_/-])|{_AFTER_ESCAPE})sk-"
        r"(?:(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{32,})",
    ),
    _prefixed("API key", "gsk_ xai- pplx- r8_ nvapi- csk- fw_ tgp_v1_", 24),
    ("API key", "ABSK|bedrock-api-key-", _START + r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{60,}"),
    (
        "Stripe key",
        "k_live_|k_test_|sk_org_|whsec_",
        _START + r"(?:[sr]k_(?:live|test|org(?:_live|_test)?)|whsec)_[A-Za-z0-9+/=]{16,}",
    ),
    ("AWS key", "AKIA|ASIA", _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9_])"),
    (
        "AWS secret",
        "_secret_|_SECRET_|ecretAccessKey|ecret_access|SECRET_ACCESS|_session_token|_SESSION_TOKEN|essionToken",
        rf"(?i)(secret_?access_?key{_IS}|session_?token{_IS}(?=[A-Za-z0-9/+]{{100}}))[A-Za-z0-9/+=]{{40,}}",
    ),
    ("Google key", "AIza", _START + r"AIza[A-Za-z0-9_-]{35}"),
    _prefixed("Google key", "GOCSPX- ya29. 1//0 AQ.Ab"),
    (
        "Slack token",
        "xox|xapp-|xwfp-",
        _START + r"(?:xoxe\.)?(?:xox[abcdeprs]-|xapp-(?=\d)|xwfp-)[A-Za-z0-9%-]{10,}",
    ),
    (
        "Slack webhook",
        "hooks.slack",
        r"(hooks\.slack\.com/(?:services|triggers|workflows)/)[A-Za-z0-9/]{20,}",
    ),
    ("npm token", "npm_", _START + r"npm_[A-Za-z0-9]{36}"),
    ("PyPI token", "pypi-", _START + r"pypi-AgE[A-Za-z0-9_-]{40,}"),
    ("Hugging Face token", "hf_", _START + r"hf_[A-Za-z0-9]{34,}"),
    (
        "JSON web token",
        "eyJ",
        rf"(?:(?<![A-Za-z0-9_-])|{_AFTER_ESCAPE})" r"eyJ[A-Za-z0-9_-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    ),
    (
        "bearer token",
        "uthorization|UTHORIZATION",
        rf"(?i)(authorization{_IS}(?:bearer|token) +)(?=[A-Za-z._~+/=-]{{0,200}}[0-9])[A-Za-z0-9._~+/=-]{{20,}}",
    ),
    (
        "authorization token",
        "uthorization|UTHORIZATION",
        rf"(?ai)(authorization{_IS}(?:(?:{_SCHEMES}) +)?){_IS_RANDOM}[\w.~+/=:-]{{20,}}",
    ),
    # Base64 has capitals or digits amid its letters, which a word has not.
    (
        "password",
        "uthorization|UTHORIZATION",
        rf"((?i:authorization{_IS}basic +))(?=[A-Za-z]*[a-z][A-Z0-9]|[A-Z]+\d)[A-Za-z0-9+/]{{8,}}=*",
    ),
    ("token in a URL", "://", r"(https?://)(?=[A-Za-z_-]*[0-9])[\w-]{20,}(?=(?::|:x-oauth-basic)?@[\w\[])"),
    (
        "token in a URL",
        "oken=|OKEN=|ecret=|ECRET=|key=|Key=|KEY=|sig=|ignature=|auth=",
        rf"(?ai)({_PARAMETER}(?:(?:(?:access|auth|api|id|refresh|private|oauth|session|x-amz-security)[_-]?)?token"
        r"|(?:client[_-]?)?secret|(?:api|access)[_-]?key|sig|(?:x-amz-|x-goog-)?signature|auth)=)"
        rf"{_NO_PLACEHOLDER}(?:{_IS_RANDOM}|(?=[a-z]{{0,200}}\d))[\w.~+/=%-]{{16,}}",
    ),
    # A word in capitals is a placeholder. After a semicolon, as in JDBC and ODBC, only a digit tells it from code.
    (
        "password in a URL",
        "assword=|ASSWORD=|asswd=|pwd=|Pwd=|PWD=",
        rf"((?i:(?:{_PARAMETER}|;(?=\w{{3,8}}=[^\s;&(]{{0,100}}\d))(?:password|passwd|pwd)=))"
        rf"{_NO_PLACEHOLDER}(?![:?…]|\.\.\.|[A-Z_]{{1,40}}\b)[^\s&;#\"'<>`\\]{{4,}}",
    ),
    (
        "password in a URL",
        "://",
        rf"(://[^\s:/@]{{0,100}}(?:@[\w.-]{{1,100}})?:){_NO_PLACEHOLDER}"
        r"(?!\d+[?#,;|)])[^\s/\"<>`]{1,200}(?=@[\w\[])",
    ),
)


_KEY_CLUE = "PRIVATE KEY"
_CLUES = {_KEY_CLUE, *"|".join(clues for _, clues, _ in _SHAPES).split("|")}
_COMMON_PARTS = ("=", "K", "I", "C", "gl", "gh", "sk-", "xox", "//", "ecret", "ession", "k_live_", "")
"""Parts that several clues have in common. One search for a part, in vain, saves the searches for all of them."""


def _clues_by_part() -> dict[str, list[str]]:
    """Group the clues by the first common part that they contain. The empty part takes the rest."""
    groups: dict[str, list[str]] = {}
    for clue in _CLUES:
        for part in _COMMON_PARTS:
            if part in clue:
                groups.setdefault(part, []).append(clue)
                break
    return groups


_CLUES_BY_PART = _clues_by_part()


def may_contain_secret(text: str) -> bool:
    """Return whether JSON text may contain a secret. It checks only the clues, since escapes would hide a pattern."""
    contains = text.replace("https://tur.dev/", "").__contains__
    return any(any(map(contains, _CLUES_BY_PART[part])) for part in filter(contains, _CLUES_BY_PART))


def mask(text: str) -> tuple[str, list[str]]:
    """Return the text with its secrets replaced, and the kinds of secret that it held."""
    found = []
    keys = _key_spans(text)
    if keys:
        found.append("private key")
        starts = [0, *(end for _, end in keys)]
        ends = [*(start for start, _ in keys), len(text)]
        text = MASK.join(text[start:end] for start, end in zip(starts, ends, strict=True))
    for name, pattern in _likely_shapes(text):
        text, count = re.subn(pattern, lambda match: (match[1] if match.re.groups else "") + MASK, text)
        if count:
            found.append(name)
    return text, found


def spans(text: str) -> list[tuple[int, int]]:
    """Return where each secret starts and ends, including the name that identifies it. Spans may overlap."""
    found = _key_spans(text)
    for _, pattern in _likely_shapes(text):
        found.extend(match.span() for match in re.finditer(pattern, text))
    return sorted(found)


def _likely_shapes(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and pattern of each kind of secret whose clue is in the text."""
    for name, clues, pattern in _SHAPES:
        if any(clue in text for clue in clues.split("|")):
            yield name, pattern


def _key_spans(text: str) -> list[tuple[int, int]]:
    if _KEY_CLUE not in text:
        return []
    return private_keys.spans(text)


def strings(value: object) -> Iterator[str]:
    """Yield every string in a JSON value, including its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from strings(inner)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value with `change` applied to every string, including its keys."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): _under(key, inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [map_strings(inner, change) for inner in value]
    return value


def _under(key: str, value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to a value together with its key, since some secrets are known only by their name."""
    if isinstance(value, list):
        return [_under(key, inner, change) for inner in value]
    if isinstance(value, str) and re.search(r"(?i)(authorization|secret_?access_?key|session_?token)$", key):
        changed = change(f"{key}: {value}")
        return changed.removeprefix(f"{key}: ") if changed.startswith(f"{key}: ") else change(value)
    return map_strings(value, change)
