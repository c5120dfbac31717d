"""Debug logging through the standard library. `tur -v` or `TUR_DEBUG=1` shows it on stderr.

Importing `logging` would slow every hook down, so that happens only once logging is turned on. A program that
has imported it anyway gets the records on the logger `turgit`.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

VARIABLE = "TUR_DEBUG"


def turn_on() -> None:
    """Show debug records on stderr."""
    from turgit.privacy import diagnostics

    diagnostics.show_debug_log()


def debug(message: str, *values: object, stacklevel: int = 2) -> None:
    """Log a git command or a decision. The values fill the message's %s, but only if logging is on."""
    get_logger = getattr(sys.modules.get("logging"), "getLogger", None)
    if get_logger:
        get_logger("turgit").debug(message, *values, stacklevel=stacklevel)


class ignoring:
    """Like `contextlib.suppress`, but it logs the error that it ignores."""

    def __init__(self, *error_types: type[BaseException]) -> None:
        self._error_types = error_types

    def __enter__(self) -> None:
        return None

    def __exit__(self, _type: object, error: BaseException | None, _traceback: TracebackType | None) -> bool:
        if not isinstance(error, self._error_types):
            return False
        debug("ignored %s: %s", type(error).__name__, error, stacklevel=3)
        return True


if os.environ.get(VARIABLE, "") not in ("", "0"):
    turn_on()
