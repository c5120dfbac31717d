"""The commands of the demo, and the temporary repository in which they run."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from turgit import harnesses
from turgit.errors import StoreError
from turgit.setup.demo import agent, project

_DROPPED_VARIABLES = ("GIT_", "TUR_", "XDG_", "VIRTUAL_ENV", "CONDA_", *harnesses.PREFIXES)
_AGENT = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", agent.__name__])
_RUN = "tur run --with scripted --agents 3 --land"


class Step(NamedTuple):
    """One command of the demo, with the text that introduces it and, once it has run, its output."""

    command: str
    story: str = ""
    output: str = ""
    who: str = "you"
    exit_code: int = 0


_STORY = (
    Step("tur init", "Here is a small shop with unit tests. turgit detects how to run them."),
    Step(
        shlex.join(["tur", "config", "write", "agents.scripted", _AGENT]),
        "The agents here are scripts, so the demo needs no model. Everything else is real.\n"
        "In your own project, you would run `tur setup claude` instead.",
    ),
    Step("cat plan.md", "You write a plan, or have `tur draft GOAL` write one."),
    Step("tur import plan.md"),
    Step(
        _RUN,
        "Three agents work at once, each in its own worktree, and you go to bed.\n"
        "The first will crash, the second will break a test, and the third will weaken a test.",
    ),
    Step("tur report", "In the morning, the report says what landed and what needs you."),
    Step("tur attempt log SHOP-1", "The second agent on SHOP-1 found the crashed agent's uncommitted file."),
    Step("tur attempt log SHOP-3", "The agent on SHOP-3 could not commit a file that SHOP-1 had claimed."),
    Step("tur task diff SHOP-3", "Its tests do pass, but only because it changed one of them."),
    Step("tur task reopen SHOP-3 -n 'A total is never negative. Keep that test.'", "You send it back."),
    Step(_RUN),
    Step(
        "git log --first-parent --oneline",
        "The whole plan is on the trunk, and each merge has passed the tests.",
    ),
    Step("git log --oneline -6 tur/state", "Every step is a commit on a hidden ref, outside your branches."),
)


def run(on_step: Callable[[Step], None], on_line: Callable[[str], None]) -> list[Step]:
    """Run the demo, and return its steps with their output. Each step and each line is also reported as it comes."""
    with tempfile.TemporaryDirectory(prefix="tur-demo-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch, "shop")
        env = _isolated_environment(Path(scratch))
        (root / "tests").mkdir(parents=True)
        for name, content in project.FILES.items():
            (root / name).write_text(content, encoding="utf-8", newline="\n")
        for command in ("git init -q -b main", "git add .", "git commit -qm 'Open the shop'"):
            _run_command(command, root, env, lambda line: None)
        steps = []
        for step in _STORY:
            on_step(step)
            steps.append(step._replace(output=_run_command(step.command, root, env, on_line)))
        return steps


def _isolated_environment(scratch: Path) -> dict[str, str]:
    """Return an environment in which none of the user's own configuration is read or changed."""
    (scratch / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
    (scratch / "markers").mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED_VARIABLES)}
    programs = [
        os.path.dirname(sys.executable),
        os.path.dirname(os.path.abspath(sys.argv[0])),
        sysconfig.get_path("scripts"),
    ]
    return env | {
        "GIT_CONFIG_GLOBAL": str(scratch / ".gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "XDG_CONFIG_HOME": str(scratch / "config"),
        "TUR_HOME": str(scratch / "tur"),
        "TUR_AGENT_ID": "you",
        agent.MARKERS_VARIABLE: str(scratch / "markers"),
        "PATH": os.pathsep.join([*programs, env.get("PATH", "")]),
    }


def _run_command(command: str, root: Path, env: dict[str, str], on_line: Callable[[str], None]) -> str:
    """Run a command in the repository, and return its output. Raise StoreError if it fails."""
    arguments = agent.command_line(command)
    if arguments[0] == "cat":  # Windows has no such program
        content = (root / arguments[1]).read_text(encoding="utf-8")
        for line in content.splitlines():
            on_line(line)
        return content.rstrip()
    process = subprocess.Popen(
        arguments,
        cwd=root,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    lines = []
    try:
        for line in process.stdout or ():
            lines.append(line)
            on_line(line.rstrip("\n"))
    except BaseException:  # after Ctrl-C or a closed pipe, the run must end before its folder is removed
        process.terminate()
        raise
    finally:
        process.communicate()
    output = "".join(lines).rstrip()
    if process.returncode:
        raise StoreError(
            f"`{command}` exited with {process.returncode}: {output}",
            "check your git and turgit installation: tur doctor",
        )
    return output
