import io
import json
import os
import stat
import sys

import pytest

from tests.landing.shop import Shop
from turgit.hooks import run as hooks

DATABASE = ".git/tur-snapshots/snapshots.db"


class Hooked:
    """An agent whose tools are surrounded by the hooks, as Claude Code fires them."""

    def __init__(self, name, place, capsys):
        self.name, self.place, self.capsys = name, place, capsys

    def fire(self, hook, **fields):
        sent = json.dumps({"session_id": self.name, "cwd": str(self.place.path), **fields}).encode()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TUR_AGENT_ID", self.name)
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sent)))
            assert hooks.main(["claude", hook]) == 0
        out, err = self.capsys.readouterr()
        assert err == ""
        answer = json.loads(out or "{}").get("hookSpecificOutput", {})
        return answer.get("permissionDecisionReason"), answer.get("additionalContext", "")

    def use(self, gate, action, **call):
        """The reason if the tool is denied. `told` has what the model heard."""
        denial, self.told = self.fire(gate, **call)
        if not denial:
            action()
            self.told += self.fire("deliver", **call)[1]
        return denial

    def edit(self, name, content="edited\n"):
        call = {"tool_name": "Write", "tool_input": {"file_path": str(self.place.path / name)}}
        return self.use("edit", lambda: self.place.write({name: content}), **call)

    def shell(self, command):
        def run():
            self.place.run("sh", "-c", command, agent=self.name, code=None)

        return self.use("shell", run, tool_name="Bash", tool_input={"command": command})

    def tur(self, *args, **options):
        return self.place.tur(*args, agent=self.name, **options)


def listed(project, *flags):
    return project.json("snapshot", "list", *flags)


def wipe(project):
    project.git("reset", "-q", "--hard")
    project.git("clean", "-qfd")


def files(project):
    """Each file's kind and bytes."""
    found = {}
    for path in project.path.rglob("*"):
        name = path.relative_to(project.path).as_posix()
        if name.split("/")[0] != ".git" and (path.is_symlink() or path.is_file()):
            is_executable = not path.is_symlink() and path.stat().st_mode & stat.S_IXUSR
            found[name] = (
                ("link", os.readlink(path)) if path.is_symlink() else (bool(is_executable), path.read_bytes())
            )
    return found


@pytest.fixture
def shop(project):
    project.tur("init", "--no-hooks")
    return Shop(project.path)


@pytest.fixture
def hooked(shop, capsys):
    return lambda name, place=shop: Hooked(name, place, capsys)


@pytest.fixture
def alice(hooked):
    return hooked("alice")


@pytest.fixture
def bob(hooked):
    return hooked("bob")
