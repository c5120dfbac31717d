"""Builds the shims, the shell scripts that call `tur hook run`, from the templates in `hooks/`."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import sysconfig

from turgit import resources
from turgit.setup.git_hooks import disk
from turgit.version import __version__

_SIGNATURE = "\n# Written by `tur hook install`"
_PROGRAM = "git-tur.exe" if sys.platform == "win32" else "git-tur"


def template(name: str, **values: str) -> str:
    """Return a template from `hooks/`, with each `@NAME@` replaced by its value, quoted for the shell."""
    return re.sub(
        r"@([A-Z]+)@", lambda found: shlex.quote(values[found[1].lower()]), resources.read("hooks", name)
    )


def write(path: str, hook: str, *parts: str) -> None:
    """Write an executable shim for the hook: the common `gate` template, followed by `parts`."""
    program = _installed_program().replace(os.sep, "/")
    text = "\n".join([template("gate", hook=hook, program=program), *filter(None, parts)])
    if disk.read(path) != text or not disk.is_executable(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not disk.is_executable(path):
            disk.remove(path)  # or the new file would keep its permissions
        disk.write(path, text, 0o777)


def is_ours(path: str) -> bool:
    """Return whether the file is a shim that turgit wrote."""
    return not os.path.islink(path) and _SIGNATURE in disk.read(path)[:100]


def program_of(path: str, search_path: str) -> str | None:
    """Return the `git-tur` that a shim will run, or None if it finds none."""
    recorded = re.search(r"^tur_recorded=(.*?)\n\n", disk.read(path), re.MULTILINE | re.DOTALL)
    programs = [*shlex.split(recorded[1] if recorded else ""), *_candidates(search_path)]
    return next(filter(_can_start, programs), None)


def older_version(program: str) -> str | None:
    """Return the version of a `git-tur` that belongs to another installation and is older than this one."""
    if os.path.realpath(program) == os.path.realpath(_installed_program()):
        return None
    try:
        said = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.match(r"turgit (\d\S*)", said.stdout.decode(errors="replace"))
    if found and _numbers(found[1]) < _numbers(__version__):
        return found[1]
    return None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _installed_program() -> str:
    """Return the `git-tur` that belongs to the running turgit, else one on the PATH, else an empty string."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), os.environ.get("PATH", "")]
    if os.path.basename(sys.argv[0]).removesuffix(".exe") in ("tur", "git-tur"):
        folders.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    working = filter(_can_start, _candidates(os.pathsep.join(folders)))
    return next(map(os.path.abspath, working), "")


def _candidates(search_path: str) -> list[str]:
    """Return the path that `git-tur` would have in each folder of a search path."""
    return [os.path.join(folder, _PROGRAM) for folder in search_path.split(os.pathsep) if folder]


def _can_start(program: str) -> bool:
    """Return whether a program is executable, and the interpreter on its `#!` line is too."""
    if not disk.is_executable(program):
        return False
    interpreter = re.match(r"#!(/\S+)\n", disk.read(program))
    return interpreter is None or disk.is_executable(interpreter[1])
