"""Drives `tur` and `git` in a scratch repository.

`tur` runs in this process where that makes no difference, since starting Python is most of a command's time. What git
starts, and what a test starts with `start`, is always a real process.
"""

import gc
import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest


def _may_run_here(command, options):
    """Not if it needs a Python of its own, or if another thread could see the folder and the variables change."""
    return (
        command[0] in ("tur", "tur-adm")
        and not {"hook", "demo", "ui", "exec"} & set(command[1:2])
        and "/dev/stdin" not in command
        and options.keys() <= {"agent", "env", "cwd"}
        and not any(
            name.startswith(("PATH", "PYTHON", "LC_", "LANG", "TZ", "_TUR"))
            for name in options.get("env") or ()
        )
        and os.environ["PATH"].startswith(os.path.dirname(sys.executable) + os.pathsep)
        and all(each.daemon or each is threading.current_thread() for each in threading.enumerate())
    )


class Project:
    template = None
    """The first new repository of the test run, of which the others are copies."""

    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *init_flags, commit=True):
        if commit and not init_flags and cls.template:
            return cls(shutil.copytree(cls.template, path, copy_function=shutil.copy))
        Path(path).mkdir(parents=True)
        project = cls(path)
        project.git("init", "-q", *init_flags)
        if commit:
            project.commit({"README.md": "hello\n", "src/a.py": "a = 1\n", "src/b.py": "b = 1\n"})
        return project

    def start(self, *command, agent=None, env=None, cwd=".", **options):
        variables = {**os.environ, **({"TUR_AGENT_ID": agent} if agent else {}), **(env or {})}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        arguments = [part if isinstance(part, bytes) else str(part) for part in command]
        return subprocess.Popen(arguments, cwd=self.path / cwd, env=variables, **{**pipes, **options})

    def run(self, *command, stdin="", code=0, **options):
        """Run a command to its end. It must exit with `code`, unless that is None."""
        stdin = stdin if isinstance(stdin, bytes) else stdin.encode()
        if _may_run_here(command, options):
            exit_code, out, err = self._run_here(*command, stdin=stdin, **options)
        else:
            process = self.start(*command, **options)
            out, err = process.communicate(stdin, timeout=300)
            exit_code = process.returncode
        done = subprocess.CompletedProcess(
            command, exit_code, out.decode(errors="replace"), err.decode(errors="replace")
        )
        # An error may quote the traceback of a check, but never at the start of a line.
        assert not re.search(r"(?m)^Traceback", done.stderr), done.stderr
        assert code is None or done.returncode == code, (
            f"{command}: {done.returncode}\n{out!r}\n{done.stderr}"
        )
        return done

    def _run_here(self, program, *args, stdin, agent=None, env=None, cwd="."):
        from turgit.cli import root

        streams = [
            io.TextIOWrapper(io.BytesIO(data), "utf-8", "backslashreplace") for data in (stdin, b"", b"")
        ]
        with pytest.MonkeyPatch.context() as patch:
            for name, value in {**({"TUR_AGENT_ID": agent} if agent else {}), **(env or {})}.items():
                patch.setenv(name, value)
            for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
                patch.setattr(sys, name, stream)
            patch.setattr(sys, "argv", [shutil.which(program)])
            patch.chdir(self.path / cwd)
            exit_code = root.run(
                program, [os.fsdecode(each) if isinstance(each, bytes) else str(each) for each in args]
            )
        gc.enable()  # an import turns it off
        return exit_code, *(stream.detach().getvalue() for stream in streams[1:])

    def git(self, *args, **options):
        return self.run("git", *args, **options)

    def tur(self, *args, **options):
        return self.run("tur", *args, **options)

    def json(self, *args, **options):
        return json.loads(self.tur(*args, "--json", **options).stdout)

    def refused(self, error_type, *args, **options):
        """The command must fail with this error, in the envelope, and leave the state alone."""
        before = self.tip()
        done = self.tur(*args, "--json", code=2 if error_type == "UsageError" else 1, **options)
        error = json.loads(done.stderr)
        assert (error["status"], error["error_type"], done.stdout) == ("error", error_type, ""), error
        assert error["message"] and error["hint"]
        assert self.tip() == before
        return error

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, *flags, message="change", **options):
        self.write(files)
        self.git("add", "--", *files)
        return self.git("commit", "-q", "-m", message, *flags, **options)

    def worktree(self, branch):
        path = self.path.parent / f"worktree-{branch.replace('/', '-')}"
        self.git("worktree", "add", "-q", "-b", branch, path)
        return Project(path)

    def tip(self):
        return self.git("rev-parse", "-q", "--verify", "refs/tur/state", code=None).stdout.strip() or None

    def commits(self):
        return int(self.git("rev-list", "--count", "refs/tur/state").stdout) if self.tip() else 0
