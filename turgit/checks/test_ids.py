"""Reads which tests passed and which failed, and compares two runs of a suite."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from turgit import text
from turgit.checks import test_counts

# Only runners that name every passing test. Jest and Vitest name some of them, which would mislead.
_PASSES = (
    r"^PASSED (\S+\.\w+::.+)$",  # pytest -rp
    r"^(\w+ \([\w.]+\))(?:\n.*)? \.\.\. ok$",  # unittest -v, with a docstring on the second line
    r"^test (.+?)(?: \(line \d+\))? \.\.\. ok$",  # cargo
    r"^ *--- PASS: (\S+)",  # go -v
    r"^ *ok \d+ (?:- )?([^#\n]+)$",  # TAP
    r"^ *\u2714 +(.+?)(?: \([\d.]+ ?m?s\))?$",  # node, Mocha
)
_FAILURES = (
    r"^(?:FAILED|ERROR|SUBFAIL\w*\b.*?) (\S+\.py\b.*?)(?: - .*)?$",  # pytest
    r"^(?:FAIL|ERROR): (\w+ \([\w.]+\))",  # unittest
    r"^test (.+?)(?: \(line \d+\))? \.\.\. FAILED",  # cargo
    r"^ *--- FAIL: (\S+)",  # go
    r"^FAIL\t(\S+) \[(?:build|setup) failed\]",  # go
    r"^ *not ok \d+ (?:- )?([^#\n]+)$",  # TAP
    r"^ *[\u2716\u2715\u00d7\u2718] +(?:\d+ )?(?!failing tests:)(.+?)(?: \(?[\d.]+ ?m?s\)?)?$",  # node, Jest
    r"^ *\u25cf (?!Console$)(.+)$",  # Jest
    r"^ *FAIL +(\S+ > .+)$",  # Vitest
    r"^ *FAIL +(\S+) \[ \S+ \]$",  # Vitest, a file that can't be loaded
    r"^ {2,}\d+\) (.+)$",  # Mocha
    r"^rspec (\S+ # .+)$",
    r"^ *Failed (\S+) \[",  # dotnet
    r"^\[ERROR\] (\S+) +(?:-- )?Time elapsed.*<<< (?:FAILURE|ERROR)",  # Maven
)
_ERRORS = (r"^(?:E)? *([\w.]*(?:Error|Exception)\b.*)$", r"^ *error: '?(.+?)'?$", r"^E +(assert .*)$")
_CASE = re.compile(r"(?<=\w)\[.*\]$")
_JEST_OR_VITEST = r"(?m)^ *Test (?:Suites:|Files) "


def _find(patterns: tuple[str, ...], output: str) -> list[str]:
    short_lines = "\n".join(line[:500].rstrip() for line in output.split("\n"))
    matches = re.finditer("|".join(patterns), short_lines, re.MULTILINE)
    return [match[match.lastindex or 0].strip() for match in matches]


def failing(output: str, limit: int = 20) -> list[str]:
    """Return the names of the first tests that failed, as far as the runner gives them."""
    found = _find(_FAILURES, output) or _pytest_headings(output)
    return list(dict.fromkeys(name[:200] for name in found))[:limit]


def _pytest_headings(output: str) -> list[str]:
    """Return the names above pytest's tracebacks. With an option such as `-rp`, its summary lists no failures."""
    names = []
    section = ""
    for line in output.split("\n"):
        line = line[:500].rstrip()
        if line.startswith("===") and line.endswith("==="):
            section = line.strip("= ")
        elif section in ("FAILURES", "ERRORS") and line.strip("_ "):
            heading = re.fullmatch(r"_+ (?:ERROR (?:collecting|at \w+ of) )?(.+) _+", line)
            if heading:
                names.append(heading[1])
    return names


def without_passes(output: str) -> str:
    """Remove the lines that only name a passing test, so that an excerpt shows the failures."""
    return re.sub(r"(?m)^(?:PASSED |=== RUN | *--- PASS: | *\u2714 |.* \.\.\. ok$).*\n", "", output)


class TestRun(NamedTuple):
    """What one run of a suite says about its tests. Names are counted, since two tests may share one."""

    passed: Counter[str]
    failed: Counter[str]
    pass_count: int
    failure_count: int
    names_every_pass: bool
    errors: frozenset[str]
    """The distinct error messages in the output, such as that of a refused connection."""
    skip_count: int

    @property
    def has_ids(self) -> bool:
        """Return whether tests passed, and the runner named each of them."""
        return bool(self.passed) and self.names_every_pass

    @property
    def is_comparable(self) -> bool:
        """Return whether some tests passed, and the failure is explained by tests that have names."""
        return self.pass_count > 0 and bool(self.failed)


def read(output: str) -> TestRun:
    """Read the results of the tests from a runner's output."""
    counts = test_counts.read(output)
    passed = Counter(_find(_PASSES, output))
    failed = Counter(_find(_FAILURES, output))
    pass_count = counts.get("passed", 0)
    return TestRun(
        # pytest lists a test as passed even if a subtest or its teardown fails.
        passed=Counter(
            {name: count for name, count in passed.items() if "::" not in name or name not in failed}
        ),
        failed=failed,
        errors=frozenset(_find(_ERRORS, output)),
        pass_count=pass_count,
        skip_count=counts.get("skipped", 0),
        failure_count=counts.get("failed", 0) + counts.get("errors", 0),
        names_every_pass=passed.total() >= pass_count and not re.search(_JEST_OR_VITEST, output),
    )


def regressions(before: TestRun, after: TestRun) -> list[str]:
    """Return the tests that do worse than before. Where that can't be told, assume the worst.

    A new test may fail only with an error that was there before, as when it needs the same missing database.
    """
    new_failures = list(after.failed - before.failed)
    got_worse = bool(new_failures) or after.failure_count > before.failure_count or not after.is_comparable
    if not got_worse:
        return []
    if not before.names_every_pass:
        return new_failures or ["tests that the runner does not name"]
    # A test also stops passing when its file no longer loads, and then it is not listed at all.
    no_longer_passing = list(before.passed - after.passed)
    outside_errors = {error for error in before.errors if "assert" not in error.lower()}
    has_known_cause = bool(after.errors & outside_errors) and after.errors <= before.errors
    return no_longer_passing or ([] if has_known_cause else new_failures)


def lost(before: TestRun, after: TestRun, counts_skips: bool = False) -> list[str]:
    """Return the tests that passed before, and now neither pass nor fail. Without ids, describe their number.

    The cases of a parametrized test are only counted, since their ids may be random.
    """
    if before.has_ids and (after.has_ids or not after.pass_count):
        ran = after.passed + after.failed
        fewer = _without_cases(before.passed) - _without_cases(ran)
        return [name for name in before.passed - ran if _CASE.sub("", name) in fewer]
    missing = before.pass_count - after.pass_count - after.failure_count
    if counts_skips:
        missing = max(missing, after.skip_count - before.skip_count)
    return [f"{text.plural(missing, 'test')} by the runner's count"] if missing > 0 else []


def _without_cases(names: Counter[str]) -> Counter[str]:
    return Counter(_CASE.sub("", name) for name in names.elements())


def still_fails(before: TestRun, after: TestRun) -> bool:
    """Return whether a test that failed before is known to fail afterwards too."""
    return bool(before.failed & after.failed)


def cause(output: str) -> str:
    """Return the first line of a failed run that states an error, or else its last line."""
    lines = [line.strip() for line in output[-100_000:].split("\n") if line.strip(" =-_!")]
    for pattern in (r"^(E +)?[\w.]*(Error|Exception)\b.*: ", r"(?i)not found|refused|no such|\berror\b.*\w"):
        for line in lines:
            if re.search(pattern, line[:300]):
                return re.sub(r"^E +", "", line)
    return lines[-1] if lines else ""
