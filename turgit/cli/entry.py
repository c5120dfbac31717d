"""Where the `tur` command starts."""

from __future__ import annotations

import contextlib
import gc
import io
import os
import sys
from collections.abc import Callable

# The hook after every tool call can't spare the time to import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def main() -> NoReturn:
    args = sys.argv[1:]
    if args[:2] == ["hook", "run"] and "--help" not in args:
        _exit_after(lambda: _hook(args[2:]))
    _exit_after(lambda: _command("tur", args))


def admin() -> NoReturn:
    _exit_after(lambda: _command("tur-adm", sys.argv[1:]))


def _hook(args: list[str]) -> int:
    from turgit.hooks.run import main

    return main(args)


def _command(program: str, args: list[str]) -> int:
    from turgit import git

    git.find_repository_early()
    from turgit.cli.root import run

    return run(program, args)


def _exit_after(run: Callable[[], int]) -> NoReturn:
    # Most of a command's time goes into imports, whose objects the collector would only walk in vain.
    gc.set_threshold(200_000)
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
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    # All is flushed and closed, and tearing the interpreter down would add a tenth to the time.
    if sys.gettrace() is None and sys.getprofile() is None:
        os._exit(code)
    sys.exit(code)
