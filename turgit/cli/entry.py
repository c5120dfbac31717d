"""The entry points of `tur` and `tur-adm`. A hook does not load click."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable

from turgit import lazy_imports, log

# Importing `typing` would slow down the hook that runs after every tool call.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def main() -> NoReturn:
    """Run `tur`, and exit."""
    args = sys.argv[1:]
    if args[:2] == ["hook", "run"] and "--help" not in args:
        _run_and_exit(lambda: _run_hook(args[2:]))
    _run_and_exit(lambda: _run_command("tur", args))


def admin() -> NoReturn:
    """Run `tur-adm`, and exit."""
    _run_and_exit(lambda: _run_command("tur-adm", sys.argv[1:]))


def _run_hook(args: list[str]) -> int:
    from turgit.hooks.run import main

    return main(args)


def _run_command(program: str, args: list[str]) -> int:
    from turgit.cli.root import run

    return run(program, args)


def _run_and_exit(run: Callable[[], int]) -> NoReturn:
    """Call `run` with UTF-8 output, flush that output, and exit with the code that `run` returns."""
    gc.set_threshold(200_000)  # most objects come from imports, and collecting them would be in vain
    lazy_imports.turn_on()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = run()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        code = 0
    for stream in (sys.stdout, sys.stderr):
        with log.ignoring(OSError, ValueError, AttributeError):
            stream.flush()
    # Skip the interpreter's shutdown, which adds a tenth to the time, unless a debugger or profiler needs it.
    if sys.gettrace() is None and sys.getprofile() is None:
        os._exit(code)
    sys.exit(code)
