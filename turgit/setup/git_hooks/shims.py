"""Builds our scripts from the parts in `hooks/`, and recognises them."""

from __future__ import annotations

import os
import re
import shlex
import sys

from turgit import resources
from turgit.setup.git_hooks import disk

_SIGNATURE = "\n# Written by `tur hook install`"
_PROGRAM = "git-tur.exe" if sys.platform == "win32" else "git-tur"


def fill(part: str, **values: str) -> str:
    """One part, with a quoted value for each `@NAME@`."""
    return re.sub(
        r"@([A-Z]+)@", lambda name: shlex.quote(values[name[1].lower()]), resources.read("hooks", part)
    )


def write(path: str, hook: str, *parts: str) -> None:
    program = _installed_program().replace(os.sep, "/")
    text = "\n".join([fill("gate", hook=hook, program=program), *filter(None, parts)])
    if disk.read(path) != text or not disk.is_executable(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not disk.is_executable(path):
            disk.remove(path)  # or it would hand its permissions on
        disk.write(path, text, 0o777)


def is_ours(path: str) -> bool:
    return not os.path.islink(path) and _SIGNATURE in disk.read(path)[:100]


def finds_program(path: str, search_path: str) -> bool:
    """Whether the script at `path` will find a `git-tur` to run."""
    recorded = re.search(r"^tur_recorded=(.*?)\n\n", disk.read(path), re.MULTILINE | re.DOTALL)
    return any(map(_starts, [*shlex.split(recorded[1] if recorded else ""), *_candidates(search_path)]))


def _installed_program() -> str:
    """The `git-tur` that belongs to the running turgit, else one on the PATH."""
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [
        os.path.dirname(os.path.realpath(sys.argv[0])) if _is_our_command(sys.argv[0]) else "",
        *(sysconfig.get_path("scripts", scheme) for scheme in schemes),
        os.environ.get("PATH", ""),
    ]
    return next(
        (os.path.abspath(path) for path in _candidates(os.pathsep.join(folders)) if _starts(path)), ""
    )


def _is_our_command(path: str) -> bool:
    return os.path.basename(path).removesuffix(".exe") in ("tur", "git-tur")


def _candidates(search_path: str) -> list[str]:
    return [os.path.join(folder, _PROGRAM) for folder in search_path.split(os.pathsep) if folder]


def _starts(program: str) -> bool:
    if not disk.is_executable(program):
        return False
    interpreter = re.match(r"#!(/\S+)\n", disk.read(program))
    return interpreter is None or disk.is_executable(interpreter[1])
