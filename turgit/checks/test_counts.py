"""Reads a test runner's output: how many tests passed, failed or were skipped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

_WORDS = {
    **dict.fromkeys(("passed", "passing", "pass"), "passed"),
    **dict.fromkeys(("failed", "failing", "fail", "failure", "failures", "cancelled"), "failed"),
    **dict.fromkeys(("skipped", "ignored", "pending", "skip", "skips"), "skipped"),
    **dict.fromkeys(("error", "errors"), "errors"),
}
_ANY = "|".join(sorted(_WORDS, key=len, reverse=True))
_NUMBER = r"(\d{1,9})"
_GO = r"^--- (PASS|FAIL|SKIP): "


def _tally(line: str, number_first: bool) -> Counter[str]:
    pattern = rf"\b{_NUMBER} ({_ANY})\b" if number_first else rf"(?<!expected )\b({_ANY})[:= ] *{_NUMBER}\b"
    counts: Counter[str] = Counter()
    for pair in re.findall(pattern, line.lower()):
        number, word = pair if number_first else pair[::-1]
        counts[_WORDS[word]] += int(number)
    return counts


def _lines(pattern: str, output: str) -> list[str]:
    return [line for line in output.split("\n") if re.search(pattern, line[:300])]


class _Reader(NamedTuple):
    summary: str
    """Matches a line that this runner ends with."""
    counts: Callable[[str], Counter[str]]


def _summed(pattern: str, number_first: bool = True, last_only: bool = False) -> _Reader:
    def read(output: str) -> Counter[str]:
        lines = _lines(pattern, output)
        return _tally("\n".join(lines[-1:] if last_only else lines), number_first)

    return _Reader(pattern, read)


def _from_total(total: str, details: str, number_first: bool) -> _Reader:
    """For runners that give a total, and count only what went wrong."""

    def read(output: str) -> Counter[str]:
        totals = re.findall(total, output, re.MULTILINE)
        counts = _tally("".join(_lines(details, output)[-1:]), number_first)
        return Counter({"passed": max(int(totals[-1]) - counts.total(), 0), **counts})

    return _Reader(total, read)


_UNITTEST = _from_total(rf"^Ran {_NUMBER} tests? in ", r"^(OK|FAILED)\b", number_first=False)
_MAVEN = r"Tests run: \d"


def _unittest(output: str) -> Counter[str]:
    """Its summary counts each subtest that failed, but not in its total. The headings name the tests."""
    counts = _UNITTEST.counts(output)
    headings = re.findall(r"(?m)^(FAIL|ERROR): (\w+ \([\w.]+\))(.*)", output)
    if not any(subtest.strip() for _, _, subtest in headings):
        return counts
    if len(headings) != counts["failed"] + counts["errors"]:  # the output was cut
        return Counter()
    tests = {name: "failed" if word == "FAIL" else "errors" for word, name, _ in headings}
    passed = int(re.findall(_UNITTEST.summary, output, re.MULTILINE)[-1]) - len(tests) - counts["skipped"]
    return Counter(tests.values()) + Counter(passed=max(passed, 0), skipped=counts["skipped"])


def _maven(output: str) -> Counter[str]:
    """Each module ends with a summary of its own. The lines for single classes give their time."""
    summaries = _lines(rf"{_MAVEN}.*Skipped: \d+(, Flakes: \d+)?\s*$", output)
    counts = _tally("\n".join(summaries), number_first=False)
    total = sum(map(int, re.findall(rf"Tests run: {_NUMBER}", "\n".join(summaries))))
    return Counter({"passed": max(total - counts.total(), 0), **counts}) if summaries else Counter()


def _go(output: str) -> Counter[str]:
    return Counter(_WORDS[word.lower()] for word in re.findall(_GO, output, re.MULTILINE))


_READERS = (
    _summed(r"^test result: "),  # cargo, once for each binary
    _summed(rf"^[= ]*\d+ ({_ANY})\b.* in [\d.]+ ?s", last_only=True),  # pytest
    _summed(r"^ *Tests:? +\d+ (passed|failed|skipped)", last_only=True),  # Jest, Vitest
    _summed(r"^[#\u2139] (pass|fail|cancelled|skipped) +\d+$", number_first=False),  # node --test, TAP
    _summed(r"^(Passed|Failed)! +- ", number_first=False),  # dotnet
    _summed(r"^ *\d+ (passing|failing|pending)\b"),  # Mocha
    _summed(r"^ +\d+ (passed \([\d.]+m?[smh]\)|failed|skipped)$"),  # Playwright
    _Reader(_UNITTEST.summary, _unittest),
    _Reader(_MAVEN, _maven),
    _from_total(
        rf"^(?:Tests: |OK \(){_NUMBER}(?:, Assertions| tests?,)", r"^Tests: \d", number_first=False
    ),  # PHPUnit
    _from_total(
        rf"^{_NUMBER} (?:examples?|runs|tests?), \d", r"^\d+ (examples?|runs|tests?), \d", True
    ),  # RSpec, minitest, ExUnit
    _Reader(_GO, _go),
)
_ANY_OTHER = _summed(r"\b\d+ (passed|failed)\b", last_only=True)


def _last_to_speak(output: str) -> _Reader:
    """Tests may print what looks like another runner's summary, but their own runner has the last word."""
    patterns = [(re.compile(reader.summary), reader) for reader in _READERS]
    lines = reversed(output.split("\n"))
    found = (reader for line in lines for pattern, reader in patterns if pattern.search(line[:300]))
    return next(found, _ANY_OTHER)


def read(output: str) -> dict[str, int]:
    """Empty if no summary is found. The exit code decides in any case."""
    counts = _last_to_speak(output).counts(output)
    if not counts:
        return {}
    order = ("passed", "failed", "skipped", "errors")
    return {name: counts[name] for name in order if counts[name] or name in order[:2]}
