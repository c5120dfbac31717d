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


_STORY = (
    Step(_PERSON, "tur init", "Set the repository up. The state goes to a hidden ref, and hooks guard it."),
    Step(
        "alice", "tur wake", "Alice wakes, and starts a task. It gets a worktree, and she claims its files."
    ),
    Step(
        "alice",
        "tur task start AUTH-12 -t 'Rotate refresh tokens' -o 'A stolen token works once at most.' "
        "-i 'Add the reuse check' -i 'Revoke the family' --target src/auth/ --baseline 'git grep -q revoke'",
    ),
    Step(
        "alice",
        "echo 'def is_reused(token): ...' >> src/auth/token.py",
        "She works, commits and checkpoints.",
    ),
    Step("alice", "git commit -qam 'Add the reuse check'"),
    Step("alice", "tur task check 1"),
    Step("alice", "tur note 'The clock fixture hides the expiry bug.'"),
    Step(
        "bob", "echo '# tidied' >> src/auth/token.py", "Bob changes one of her files. His commit is refused."
    ),
    Step("bob", "git commit -qam 'Tidy up'", exit_code=1),
    Step("bob", "git restore src/auth/token.py"),
    Step(
        "alice",
        "tur task handover -n 'Start at is_reused(); the family id is in the token.'",
        "Alice runs low on context.",
    ),
    Step(
        "alice", 'tur sleep --commit \'{"memories": [{"content": "The clock fixture hides token expiry."}]}\''
    ),
    Step("carol", "tur wake", "Carol is a fresh agent. She wakes knowing where the work stands."),
    Step("carol", "tur task start"),
    Step(
        "carol",
        "echo 'def revoke(family): ...' >> src/auth/token.py",
        "She finishes, commits, and proves it.",
    ),
    Step("carol", "git commit -qam 'Revoke the family'"),
    Step("carol", "tur task check 2"),
    Step("carol", "tur task verify"),
    Step("carol", "tur task complete"),
    Step("carol", "tur task land", "The merge is tested before the trunk moves."),
    Step(_PERSON, "git log --format='%h %s' tur/state", "You review it with plain git, and with tur."),
    Step(_PERSON, "tur diff HEAD~3 --type task"),
    Step(
        _PERSON,
        "git log -1 --format=%B",
        "The code commit names its task, and the checkout holds nothing of ours.",
    ),
    Step(_PERSON, "git status --short --branch"),
)


def run() -> Iterator[Step]:
    with tempfile.TemporaryDirectory(prefix="tur-demo-", ignore_cleanup_errors=True) as scratch:
        root, env = Path(scratch, "shop"), _environment(Path(scratch))
        (root / "src" / "auth").mkdir(parents=True)
        (root / "src" / "auth" / "token.py").write_text("def issue(user): ...\n")
        for command in ("git init -q -b main", "git add .", "git commit -qm 'Issue tokens'"):
            _perform(Step(_PERSON, command), root, env)
        places: dict[str, Path] = {}
        for step in _STORY:
            yield (done := _perform(step, places.get(step.who, root), env))
            if step.command.startswith("tur task start"):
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
    if program == "echo":  # done here, so that the demo needs no shell
        with open(root / args[2], "a", encoding="utf-8") as file:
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
