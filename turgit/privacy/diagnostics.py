"""Debug output and bug logs, with secrets masked. Its imports are slow, so it is loaded only when needed."""

from __future__ import annotations

import logging
import os
import sys
import tempfile
import traceback

from turgit.errors import InternalError
from turgit.privacy import outgoing
from turgit.version import __version__


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.module == "__init__":
            record.module = os.path.basename(os.path.dirname(record.pathname))
        return outgoing.one_line(super().format(record), 2000)


def show_debug_log() -> None:
    """Send the records of the logger `turgit` to stderr."""
    handler = logging.StreamHandler()
    handler.setFormatter(
        _MaskingFormatter("debug: %(asctime)s.%(msecs)03d %(module)s: %(message)s", "%H:%M:%S")
    )
    logger = logging.getLogger("turgit")
    logger.handlers = [handler]
    logger.setLevel(logging.DEBUG)
    logger.propagate = False


def bug_report(error: Exception) -> InternalError:
    """Save an unexpected exception's traceback to a temporary file, and return an error that names the file."""
    summary = outgoing.one_line(f"turgit hit a bug: {type(error).__name__}: {error}", 200)
    try:
        descriptor, path = tempfile.mkstemp(prefix="turgit-", suffix=".log")
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"turgit {__version__}, Python {sys.version}, {sys.platform}\n")
            file.write(outgoing.mask("".join(traceback.format_exception(error))))
    except OSError:
        path = "(it could not be written)"
    return InternalError(summary, f"please report it, with the log: {path}")
