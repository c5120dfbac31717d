"""Runs a user's shell command: a baseline, or a monitor."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from turgit import git, processes, text

TIMED_OUT = 124
_CHUNKS_KEPT = 256


class Ran(NamedTuple):
    exit_code: int
    timed_out: bool
    seconds: float
    output: str
    """Its end, of stdout and stderr together."""


def command_line(command: str, env: Mapping[str, str]) -> str | list[str]:
    """What to start. A text is for the system's own shell.

    A whole team shares one command, so on Windows too it goes to `sh`, which Git for Windows brings along.
    """
    if sys.platform == "win32":
        programs = git.run(
            ["--exec-path"], os.path.abspath(os.sep), env
        ).text  # ROOT/mingw64/libexec/git-core
        for place in ("bin", "usr/bin"):  # the first also puts the usual tools on the PATH
            sh = os.path.normpath(os.path.join(programs, "../../..", place, "sh.exe"))
            if os.path.isfile(sh):
                return [sh, "-c", command]
    return command


def run(command: str, cwd: str, env: Mapping[str, str], timeout: float) -> Ran:
    started, arguments = time.monotonic(), command_line(command, env)
    reader, writer = os.pipe()
    try:
        process = subprocess.Popen(
            arguments,
            shell=isinstance(arguments, str),
            cwd=cwd,
            env=git.without_repository(env),
            stdin=subprocess.DEVNULL,  # under an MCP server, stdin is the protocol
            stdout=writer,
            stderr=writer,
            **processes.without_terminal(),
        )
    except BaseException:
        os.close(reader)
        raise
    finally:
        os.close(writer)
    chunks: deque[bytes] = deque(maxlen=_CHUNKS_KEPT)
    drain = threading.Thread(target=_drain, args=(reader, chunks), daemon=True)
    drain.start()
    try:
        with _ended_with_us(process):
            code, timed_out = process.wait(timeout), False
    except BaseException as error:
        processes.kill_tree(process)
        process.wait()
        if not isinstance(error, subprocess.TimeoutExpired):
            raise
        code, timed_out = TIMED_OUT, True
    drain.join(1)  # a server that the command left running may keep the pipe open
    output = text.without_colours(b"".join(list(chunks)).decode("utf-8", "replace")).replace("\r\n", "\n")
    return Ran(code, timed_out, round(time.monotonic() - started, 2), output)


@contextlib.contextmanager
def _ended_with_us(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """A command in a session of its own would outlive a kill of ours, and its timeout too.

    So a shell waits for a word from us, and ends the command if the pipe closes without one.
    """
    if sys.platform == "win32":
        yield
        return
    script = 'read -r _ || { kill -s TERM -- "-$0"; sleep 1; kill -s KILL -- "-$0"; }'
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", script, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        watcher.communicate(b"\n")


def _drain(reader: int, chunks: deque[bytes]) -> None:
    with open(reader, "rb", buffering=0) as pipe:
        while chunk := pipe.read(4096):
            # Short writes are joined, so that what is kept is about a megabyte however it came.
            if chunks and len(chunks[-1]) < 4096:
                chunks[-1] += chunk
            else:
                chunks.append(chunk)
