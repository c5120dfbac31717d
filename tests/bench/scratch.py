"""A scratch HOME and repositories in it, so that nothing of the user's own is read or changed."""

import contextlib
import json
import os
import subprocess
import sysconfig
from pathlib import Path

from turgit import harnesses

_FOREIGN = ("GIT_", "TUR_", "XDG_", "PYTHON", *harnesses.PREFIXES)


class BrokenRun(Exception):
    """A command failed, or didn't do the work that was to be timed."""


class Scratch:
    def __init__(self, path, rounds):
        self.path = Path(path).resolve()
        self.rounds = rounds
        self.cleanup = contextlib.ExitStack()
        """Ends what a suite leaves running."""
        home = self.path / "home"
        home.mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.invalid\n"
            "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "TUR_HOME": str(home / "tur"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
            # An installed package has its bytecode, so a checkout must have it too.
            "PYTHONPYCACHEPREFIX": str(self.path / "bytecode"),
        }

    def folder(self, name):
        (self.path / name).mkdir(exist_ok=True)
        return Folder(self.path / name, self.env)

    def repo(self, name="project", files=None):
        """A repository with one commit, state and hooks."""
        repo = self.folder(name)
        repo.git("init", "-q")
        repo.write(files or {"README.md": "hello\n"})
        repo.git("add", ".")
        repo.git("commit", "-qm", "Start")
        repo.tur("init")
        return repo


class Folder:
    """Runs the commands that aren't timed."""

    def __init__(self, path, env):
        self.path = path
        self.env = env

    def run(self, *command, agent="alice", stdin=""):
        done = subprocess.run(
            [str(part) for part in command],
            cwd=self.path,
            env=self.env | ({"TUR_AGENT_ID": agent} if agent else {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise BrokenRun(f"{' '.join(done.args)} exited with {done.returncode}\n{done.stderr}")
        return done.stdout

    def git(self, *args, **options):
        return self.run("git", *args, **options)

    def tur(self, *args, **options):
        return self.run("tur", *args, **options)

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(content, encoding="utf-8")

    def seed(self, documents):
        """Store the documents through `tur import`, every one of them."""
        lines = [json.dumps(document) for document in documents]
        source = self.path.with_name(f"{self.path.name}.jsonl")
        source.write_text("\n".join(lines), encoding="utf-8")
        outcome = json.loads(self.tur("import", source, "--json", agent="seeder"))
        if outcome["created"] != len(lines) or outcome["warnings"]:
            raise BrokenRun(f"seeding {len(lines)} documents gave {outcome}")

    def commits(self):
        return int(self.git("rev-list", "--count", "refs/tur/state"))
