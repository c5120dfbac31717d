"""`tur demo`: the main story, really run in a temporary repository."""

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

_FOREIGN = ("GIT_", "TUR_", "XDG_", *harnesses.PREFIXES)
_PERSON = "you"


class Step(NamedTuple):
    who: str
    command: str
    story: str = ""
    exit_code: int = 0
    output: str = ""


_TOKENS = "src/auth/token.py"
_FILES = {
    _TOKENS: "def issue(user): ...\n",
    "plan.md": f"""\
- [ ] AUTH-1 Rotate refresh tokens
  A stolen token works once at most.
  - files: src/auth/
  - baseline: `git grep -q revoke -- src`
  - [ ] Add the reuse check
  - [ ] Revoke the family
- [ ] AUTH-2 Tidy the module
  - after: AUTH-1
  - files: {_TOKENS}
""",
}
_STORY = (
    Step(_PERSON, "tur init", "Set the repository up. The state goes to a hidden ref, and hooks guard it."),
    Step(_PERSON, "cat plan.md", "You write a plan."),
    Step(_PERSON, "tur import plan.md --trust"),
    Step("alice", "tur task start", "Alice takes the first task, with its files and a worktree of its own."),
    Step("alice", f"echo 'def is_reused(token): ...' >> {_TOKENS}"),
    Step("alice", "git commit -qam 'Add the reuse check'"),
    Step("alice", "tur task check 1"),
    Step("bob", f"echo '# tidied' >> {_TOKENS}", "Bob changes one of her files. His commit is refused."),
    Step("bob", "git commit -qam 'Tidy up'", exit_code=1),
    Step("bob", f"git restore {_TOKENS}"),
    Step("alice", f"echo 'def revoke(family): ...' >> {_TOKENS}", "Alice goes on, and commits nothing."),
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
    Step("bob", f"echo 'def issue(user): ...' > {_TOKENS}"),
    Step("bob", "git commit -qam 'Tidy up'"),
    Step("bob", "tur task complete"),
    Step("bob", "tur task land", exit_code=1),
    Step(_PERSON, "tur report"),
    Step("bob", f"git restore --source main {_TOKENS}", "He mends that."),
    Step("bob", f"echo '# tidied' >> {_TOKENS}"),
    Step("bob", "git commit -qam 'Keep the rotation'"),
    Step("bob", "tur task land"),
    Step(_PERSON, "git log --first-parent --format='%h %s'", "The plan is on the trunk."),
    Step(_PERSON, f"cat {_TOKENS}"),
    Step(_PERSON, "git log --format='%h %s' tur/state", "Each step is one commit, outside your checkout."),
    Step(_PERSON, "git status --short --branch"),
)


def run() -> Iterator[Step]:
    with tempfile.TemporaryDirectory(prefix="tur-demo-", ignore_cleanup_errors=True) as scratch:
        root, env = Path(scratch, "shop"), _environment(Path(scratch))
        (root / _TOKENS).parent.mkdir(parents=True)
        for name, content in _FILES.items():
            (root / name).write_text(content, encoding="utf-8")
        for command in ("git init -q -b main", "git add .", "git commit -qm 'Issue tokens'"):
            _perform(Step(_PERSON, command), root, env)
        places: dict[str, Path] = {}
        for step in _STORY:
            yield (done := _perform(step, places.get(step.who, root), env))
            if step.command == "tur task start":
                places[step.who] = Path(done.output.rpartition("Work in: ")[2].splitlines()[0])


def _environment(home: Path) -> dict[str, str]:
    """Nothing of the user's own setup is read or changed."""
    (home / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    scripts = [os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")]
    return env | {
        "GIT_CONFIG_GLOBAL": str(home / ".gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "TUR_HOME": str(home / "tur"),
        "PATH": os.pathsep.join([*scripts, env.get("PATH", "")]),
    }


def _perform(step: Step, root: Path, env: dict[str, str]) -> Step:
    program, *args = shlex.split(step.command)
    if program == "cat":  # these two are done here, so that the demo needs no shell
        return step._replace(output=(root / args[0]).read_text(encoding="utf-8").rstrip())
    if program == "echo":
        with open(root / args[2], "a" if args[1] == ">>" else "w", encoding="utf-8") as file:
            file.write(args[0] + "\n")
        return step
    done = subprocess.run(
        [*([sys.executable, "-P", "-m", "turgit"] if program == "tur" else [program]), *args],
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
