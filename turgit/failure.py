"""Turns any exception into an error with a hint, and prints errors on stderr."""

from __future__ import annotations

import sys

from turgit import text
from turgit.errors import StoreError, TurError


def as_tur_error(error: Exception) -> TurError:
    """Return any exception as a `TurError`. An unexpected one is reported as a bug, with a log file."""
    if isinstance(error, TurError):
        return error
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return StoreError(where + error.strerror, "check the path, its permissions and the free space")
    from turgit.privacy import diagnostics

    return diagnostics.bug_report(error)


def report(error: TurError, as_json: bool = False) -> int:
    """Print an error on stderr, and return its exit code."""
    if as_json:
        lines = [text.json_line(error.envelope())]
    else:
        lines = [*(f"error: {line}" for line in error.message.split("\n")), f"hint: {error.hint}"]
    say(*lines)
    return error.exit_code


def say(*lines: str) -> None:
    """Print lines on stderr, with control characters escaped."""
    if lines and sys.stderr:
        sys.stderr.write(text.printable("\n".join(lines)) + "\n")
