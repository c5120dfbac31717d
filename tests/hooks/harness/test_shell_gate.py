"""The gates run in a shell that turns git's hooks off, as Gemini's does."""

import pytest

from tests.hook_support import Log, old_git, script
from tests.hooks.harness.stand_in import FREE, HIS
from tests.support import Project

pytestmark = old_git
HOOKS_OFF = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": ""}


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / """it's a "$project" `here`""")


@pytest.fixture
def rewritten(repo, fire):
    repo.tur("init")

    def rewritten(command):
        answer = fire("gemini", "shell", {"tool_input": {"command": command}})
        return answer["hookSpecificOutput"]["tool_input"]["command"] if answer else command

    return rewritten


@pytest.mark.parametrize(
    "command",
    [
        "git commit -am x",
        "cd src && git -c user.name=X commit -am x",
        "git add -A; git \\\n commit -m x",
        "sh -c 'git commit -am x'",
        "git save",
    ],
)
def test_however_it_is_typed_a_commit_of_anothers_file_is_refused(command, repo, rewritten):
    repo.git("config", "alias.save", "commit -am x")
    repo.write({HIS: "trampled\n"})
    assert "claimed by bob" in repo.run("sh", "-c", rewritten(command), env=HOOKS_OFF, code=1).stderr


def test_its_own_commit_gets_trailers_and_the_projects_other_hooks_stay_off(repo, tur, rewritten, tmp_path):
    log = Log(tmp_path / "log")
    script(repo.path / ".git/hooks/post-commit", f"echo ran >> {log.quoted}")
    tur("task", "claim", "MINE", "-t", "Work", "--target", FREE, agent="alice")
    repo.write({FREE: "mine\n"})
    repo.run("sh", "-c", rewritten("git commit -am x"), env=HOOKS_OFF)
    assert "Tur-Task: MINE" in repo.git("log", "-1").stdout and log.take() == []


def test_other_commands_stay_as_they_are(repo, rewritten):
    for command in ("git status", "git log commit.py", "git diff && ./push", "ls"):
        assert rewritten(command) == command
    repo.tur("hook", "uninstall")
    assert rewritten("git commit -am x") == "git commit -am x"
