"""Runs a command under the supervisor, with time limits, and collects its masked output."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from turgit import git, log, processes, times
from turgit.checks import supervisor
from turgit.privacy import outgoing

TIMED_OUT = 124
_KEPT_CHARACTERS = 16_000_000
"""Enough for the names of 100,000 tests."""
_MAX_OUTPUT_BYTES = 500_000_000
"""A command that prints in an endless loop is never silent, so it needs a limit of its own."""


class Limits(NamedTuple):
    """When a command is ended. None means no limit."""

    seconds: float | None = None
    silent_seconds: float | None = None


class Result(NamedTuple):
    exit_code: int
    seconds: float
    output: str
    """The end of stdout and stderr together, masked."""
    exceeded: str | None = None
    """Which limit ended the command, such as "printed nothing for 30m"."""

    @property
    def timed_out(self) -> bool:
        return self.exceeded is not None

    @property
    def ending(self) -> str:
        """Describe how the command ended, for an error message."""
        if self.exceeded:
            return f"timed out: it {self.exceeded}"
        return f"exit {self.exit_code}"


def shell_arguments(command: str, env: Mapping[str, str]) -> list[str]:
    """Return the arguments that run a command line in the shell.

    A whole team shares one command line, so Windows uses the `sh` that comes with Git for Windows.
    """
    if sys.platform != "win32":
        return ["/bin/sh", "-c", command]
    git_programs = git.run(
        ["--exec-path"], os.path.abspath(os.sep), env
    ).text  # ROOT/mingw64/libexec/git-core
    for folder in ("bin", "usr/bin"):  # the first also puts the usual tools on the PATH
        sh = os.path.normpath(os.path.join(git_programs, "../../..", folder, "sh.exe"))
        if os.path.isfile(sh):
            return [sh, "-c", command]
    return [env.get("COMSPEC", "cmd.exe"), "/c", command]


class Supervised:
    """A running command. Leaving the `with` block ends it, and every process that it started."""

    def __init__(
        self,
        arguments: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        on_output: Callable[[str], None],
        stdin_path: str = os.devnull,
        keep_services: bool = False,
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> None:
        """Start the command. `on_output` gets its masked output as it arrives, from another thread.

        With `on_stdout`, that function gets stdout, which is not masked, and `on_output` only stderr.
        """
        mode = supervisor.KEEP_SERVICES if keep_services else supervisor.END_ALL
        # The isolated mode keeps the project's PYTHONPATH from shadowing the supervisor's imports.
        python = [sys.executable, "-I", "-S", supervisor.__file__, os.pathsep.join(filter(None, sys.path))]
        variables = git.without_repository(env) | {"PWD": cwd}
        variables.pop(log.VARIABLE, None)  # debug lines in the command's output could change its result
        reader, writer = os.pipe()
        stdout_reader, stdout_writer = os.pipe() if on_stdout else (reader, writer)
        try:
            self._process = subprocess.Popen(
                [*python, stdin_path, mode, *arguments],
                cwd=cwd,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=stdout_writer,
                stderr=writer,
                **processes.without_terminal(),
            )
        except BaseException:
            for descriptor in {reader, stdout_reader}:
                os.close(descriptor)
            raise
        finally:
            for descriptor in {writer, stdout_writer}:
                os.close(descriptor)
        self._started_at = time.monotonic()
        self._last_output_at = self._started_at
        self._output_bytes = 0
        self._keep_services = keep_services
        self._reader = threading.Thread(target=self._read_masked, args=(reader, on_output), daemon=True)
        self._readers = [self._reader]
        if on_stdout:
            self._readers.append(
                threading.Thread(target=self._read, args=(stdout_reader, on_stdout), daemon=True)
            )
        for thread in self._readers:
            thread.start()

    def __enter__(self) -> Supervised:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        # A service that stays keeps the pipe open, so the end of the output may never come.
        for thread in self._readers:
            thread.join(0.5 if self._keep_services else 5)

    @property
    def pid(self) -> int:
        """Return the pid of the supervisor, from which all of the command's processes descend."""
        return self._process.pid

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._last_output_at

    def terminate(self) -> None:
        """Signal the command at once, from any thread. On Windows it ends only with the `with` block."""
        if sys.platform != "win32" and self._process.returncode is None:
            with log.ignoring(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGTERM)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started_at

    def wait(self, seconds: float) -> int | None:
        """Wait at most this long. Return the exit code, or None if the command is still running."""
        self._reader.join(seconds)  # returns as soon as the output ends, which `Popen.wait` would poll for
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._reader.is_alive() else seconds)
        return self._process.returncode

    def exceeded(self, limits: Limits) -> str | None:
        """Describe the limit that the command has exceeded, if any."""
        if limits.seconds and self.seconds > limits.seconds:
            return f"ran for over {times.span(limits.seconds)}"
        if limits.silent_seconds and self.silent_seconds > limits.silent_seconds:
            return f"printed nothing for {times.span(limits.silent_seconds)}"
        if self._output_bytes > _MAX_OUTPUT_BYTES:
            return f"printed over {_MAX_OUTPUT_BYTES // 10**6} MB"
        return None

    def _read_masked(self, reader: int, on_output: Callable[[str], None]) -> None:
        masker = outgoing.StreamMasker()
        self._read(reader, lambda chunk: on_output(masker.feed(chunk)))
        on_output(masker.finish())

    def _read(self, reader: int, on_chunk: Callable[[bytes], None]) -> None:
        with open(reader, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65536):
                self._last_output_at = time.monotonic()
                self._output_bytes += len(chunk)
                on_chunk(chunk)


def run(
    command: str,
    cwd: str,
    env: Mapping[str, str],
    limits: Limits,
    on_output: Callable[[str], None] | None = None,
    keep_services: bool = False,
    on_wait: Callable[[float], None] | None = None,
) -> Result:
    """Run a shell command to its end, or until it exceeds a limit.

    Every process that it started is ended too, unless it succeeds and `keep_services` is set.
    `on_wait` gets the seconds that have passed, several times a second.
    """
    kept: deque[str] = deque()
    kept_characters = 0

    def collect(output: str) -> None:
        nonlocal kept_characters
        if on_output:
            on_output(output)
        kept.append(output)
        kept_characters += len(output)
        while kept_characters > _KEPT_CHARACTERS:
            kept_characters -= len(kept.popleft())

    exit_code = None
    exceeded = None
    with Supervised(shell_arguments(command, env), cwd, env, collect, keep_services=keep_services) as running:
        while exit_code is None and exceeded is None:
            exit_code = running.wait(0.1)
            exceeded = running.exceeded(limits)
            if on_wait:
                on_wait(running.seconds)
    output = "".join(list(kept))
    seconds = round(running.seconds, 2)
    if exit_code is None:
        return Result(TIMED_OUT, seconds, output, exceeded)
    return Result(exit_code, seconds, output)
