"""What a front end does with an exception that is not one of ours."""

from __future__ import annotations

import os
import sys

from turgit import text
from turgit.errors import InternalError, StoreError, TurError


def as_tur_error(error: Exception) -> TurError:
    if isinstance(error, TurError):
        return error
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return StoreError(where + error.strerror, "check the path, its permissions and the free space")
    from turgit.privacy import outgoing

    summary = outgoing.one_line(f"turgit hit a bug: {type(error).__name__}: {error}", 200)
    return InternalError(summary, f"please report it, with the log: {_log(error)}")


def _log(error: Exception) -> str:
    import tempfile
    import traceback

    from turgit.privacy import outgoing
    from turgit.version import __version__

    try:
        descriptor, path = tempfile.mkstemp(prefix="turgit-", suffix=".log")
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"turgit {__version__}, Python {sys.version}, {sys.platform}\n")
            file.write(outgoing.mask("".join(traceback.format_exception(error))))
    except OSError:
        return "(it could not be written)"
    return path


def report(error: TurError, as_json: bool = False) -> int:
    """Print an error on stderr, and return its exit code."""
    if as_json:
        lines = [text.json_line(error.envelope())]
    else:
        lines = [*(f"error: {line}" for line in error.message.split("\n")), f"hint: {error.hint}"]
    say(*lines)
    return error.exit_code


def say(*lines: str) -> None:
    """Print on stderr."""
    if lines and sys.stderr:
        sys.stderr.write(text.printable("\n".join(lines)) + "\n")
