"""`tur demo`: runs the main story for real, in a temporary repository."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from turgit import harnesses
from turgit.errors import StoreError

_DROPPED_VARIABLES = ("GIT_", "TUR_", "XDG_", *harnesses.PREFIXES)
_PERSON = "you"


class Step(NamedTuple):
    """One command of the demo, who runs it, and the exit code that it must have."""

    who: str
    command: str
    story: str = ""
    exit_code: int = 0
    output: str = ""


_TOKEN_FILE = "src/auth/token.py"
_FILES = {
    _TOKEN_FILE: "def issue(user): ...\n",
    "plan.md": f"""\
- [ ] AUTH-1 Rotate refresh tokens
  A stolen token works once at most.
  - files: src/auth/
  - baseline: `git grep -q revoke -- src`
  - [ ] Add the reuse check
  - [ ] Revoke the family
- [ ] AUTH-2 Tidy the module
  - after: AUTH-1
  - files: {_TOKEN_FILE}
""",
}
_STORY = (
    Step(_PERSON, "tur init", "Set the repository up. The state goes to a hidden ref, and hooks guard it."),
    Step(_PERSON, "cat plan.md", "You write a plan."),
    Step(_PERSON, "tur import plan.md --trust"),
    Step("alice", "tur task start", "Alice takes the first task, with its files and a worktree of its own."),
    Step("alice", f"echo 'def is_reused(token): ...' >> {_TOKEN_FILE}"),
    Step("alice", "git commit -qam 'Add the reuse check'"),
    Step("alice", "tur task check 1"),
    Step("bob", f"echo '# tidied' >> {_TOKEN_FILE}", "Bob changes one of her files. His commit is refused."),
    Step("bob", "git commit -qam 'Tidy up'", exit_code=1),
    Step("bob", f"git restore {_TOKEN_FILE}"),
    Step("alice", f"echo 'def revoke(family): ...' >> {_TOKEN_FILE}", "Alice goes on, and commits nothing."),
    Step("alice", "tur note 'The family id is in the token.'"),
    Step(
        _PERSON,
        "git worktree remove --force ../shop.worktrees/AUTH-1",
        "She crashes, and her worktree is lost.",
    ),
    Step("carol", "tur task claim AUTH-1 --force", "Carol takes over, and gets all that Alice had done."),
    Step("carol", "tur task start"),
    Step("carol", "tur wake"),
    Step("carol", "git commit -qam 'Revoke the family'", "She finishes, and proves it."),
    Step("carol", "tur task check 2"),
    Step("carol", "tur task verify"),
    Step("carol", "tur task complete"),
    Step("carol", "tur task land", "The merge is tested before the trunk moves."),
    Step("bob", "tur task start", "Bob's tidying merges cleanly, but drops her work. It doesn't land."),
    Step("bob", f"echo 'def issue(user): ...' > {_TOKEN_FILE}"),
    Step("bob", "git commit -qam 'Tidy up'"),
    Step("bob", "tur task complete"),
    Step("bob", "tur task land", exit_code=1),
    Step(_PERSON, "tur report"),
    Step("bob", f"git restore --source main {_TOKEN_FILE}", "He mends that."),
    Step("bob", f"echo '# tidied' >> {_TOKEN_FILE}"),
    Step("bob", "git commit -qam 'Keep the rotation'"),
    Step("bob", "tur task land"),
    Step(_PERSON, "git log --first-parent --format='%h %s'", "The plan is on the trunk."),
    Step(_PERSON, f"cat {_TOKEN_FILE}"),
    Step(_PERSON, "git log --format='%h %s' tur/state", "Each step is one commit, outside your checkout."),
    Step(_PERSON, "git status --short --branch"),
)


def run() -> Iterator[Step]:
    """Run the story's steps in turn, and yield each with its output."""
    with tempfile.TemporaryDirectory(prefix="tur-demo-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch, "shop")
        env = _isolated_environment(Path(scratch))
        (root / _TOKEN_FILE).parent.mkdir(parents=True)
        for name, content in _FILES.items():
            (root / name).write_text(content, encoding="utf-8")
        for command in ("git init -q -b main", "git add .", "git commit -qm 'Issue tokens'"):
            _run_step(Step(_PERSON, command), root, env)
        worktrees: dict[str, Path] = {}
        for step in _STORY:
            done = _run_step(step, worktrees.get(step.who, root), env)
            yield done
            if step.command == "tur task start":
                worktrees[step.who] = Path(done.output.rpartition("Work in: ")[2].splitlines()[0])


def _isolated_environment(home: Path) -> dict[str, str]:
    """Return an environment in which none of the user's own configuration is read or changed."""
    (home / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED_VARIABLES)}
    scripts = [os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")]
    return env | {
        "GIT_CONFIG_GLOBAL": str(home / ".gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "TUR_HOME": str(home / "tur"),
        "PATH": os.pathsep.join([*scripts, env.get("PATH", "")]),
    }


def _run_step(step: Step, root: Path, env: dict[str, str]) -> Step:
    """Run one step in a folder, and return it with its output. Raise if the exit code is not the expected one."""
    program, *args = shlex.split(step.command)
    if program == "cat":  # these two are done here, so that the demo needs no shell
        return step._replace(output=(root / args[0]).read_text(encoding="utf-8").rstrip())
    if program == "echo":
        with open(root / args[2], "a" if args[1] == ">>" else "w", encoding="utf-8") as file:
            file.write(args[0] + "\n")
        return step
    launcher = [sys.executable, "-P", "-m", "turgit"] if program == "tur" else [program]
    done = subprocess.run(
        [*launcher, *args],
        cwd=root,
        env=env | {"TUR_AGENT_ID": step.who},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != step.exit_code:
        message = (
            f"`{step.command}` exited with {done.returncode}, not {step.exit_code}: {done.stdout.strip()}"
        )
        raise StoreError(message, "check your git and turgit installation: tur doctor")
    return step._replace(output=done.stdout.rstrip())
