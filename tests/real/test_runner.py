"""A plan reaches the trunk under each harness, with the command line that the manual gives."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.real import model, programs
from tests.real.model import Reply
from turgit import harnesses

pytestmark = pytest.mark.real
MANUAL = (Path(__file__).parents[2] / "docs/running.md").read_text()
TESTS = "python -B -m unittest -q"


def write_plan(team, labels):
    """Each step adds a function that calls those of its prerequisites, and a test."""
    for n in range(1, 13):
        needs = [f"--depends-on=S{other}" for other in prerequisites(n)]
        files = [f"--target=step{n}.py", f"--target=test_step{n}.py", f"--label={labels[n % len(labels)]}"]
        team.tur(
            "task",
            "create",
            f"S{n}",
            "-t",
            f"Step {n}",
            *needs,
            *files,
            f"--baseline={TESTS} test_step{n}",
            agent="bob",
        )
    team.tur("config", "write", "landing.check", TESTS, agent="bob")


def prerequisites(n):
    return [other for other in (n - 2, n - 5) if other > 0]


def value(n):
    return n + sum(map(value, prerequisites(n)))


def reply(program, request):
    task = re.search(r"Do the task S(\d+),", request.text)
    if not (task and request.body.get("tools")) or "(completed," in request.news:
        return Reply("Done.")
    n = int(task[1])
    terms = [str(n), *(f"__import__('step{other}').value()" for other in prerequisites(n))]
    files = {
        f"step{n}.py": f"def value(): return {' + '.join(terms)}",
        f"test_step{n}.py": f"import unittest, step{n}\nclass T(unittest.TestCase):\n"
        f"  def test(self): self.assertEqual(step{n}.value(), {value(n)})",
    }
    writes = [f"echo {shlex.quote(content)} > {name}" for name, content in files.items()]
    if request.opening != request.news:
        return Reply("That did not work.")
    return program.shell(
        " && ".join([*writes, "git add .", "git commit -qm Step", "tur task verify", "tur task complete"])
    )


@pytest.fixture
def runner(team):
    servers = []

    def runner(name, *flags):
        program = programs.ALL[name]
        servers.append(model.Server(lambda request: reply(program, request)))
        arguments, settings = program.launch(servers[-1].url, team.home, team.path, None)
        # What only points the harness at the scripted model goes into its own settings, and not on the line.
        if given := [each.removeprefix("--config=") for each in arguments if each.startswith("--config=")]:
            config = team.home / ".codex/config.toml"
            rest = re.sub(r"\[sandbox_workspace_write]\n.*\n", "", config.read_text())
            config.write_text(rest if "model_provider" in rest else "\n".join([*given, rest]))
        settings |= {"GEMINI_MODEL": "gemini-2.5-pro"} if name == "gemini" else {}
        line = re.search(rf"\| {harnesses.load(name).title} \| `(.*)` \|", MANUAL)[1]
        folders = [
            os.path.dirname(each) for each in (sys.executable, shutil.which("git"), shutil.which("node"))
        ]
        path = os.pathsep.join([str(program.folder), *folders, "/usr/bin", "/bin"])
        (team.home / ".bash_profile").write_text(f"export PATH='{path}'\n")
        env = {"HOME": team.home, "PATH": path, "SHELL": "/bin/bash", "LANG": "C.UTF-8", **settings}
        command = ["tur", "run", "--land", "--json", "--timeout=4", *flags, "--", *shlex.split(line)]
        return team.start("env", "-i", *(f"{key}={each}" for key, each in env.items()), *command)

    yield runner
    for server in servers:
        server.shutdown()
        server.server_close()


def landed_by(team, process):
    out, err = process.communicate(timeout=1200)
    logs = [each.read_text()[-1500:] for each in sorted(team.path.glob(".git/tur/logs/*.log"))[:1]]
    assert process.returncode == 0, (err, logs)
    return json.loads(out)["landed"]


def assert_all_is_on_the_trunk(team):
    assert "Ran 12 tests" in team.run("sh", "-c", TESTS).stderr
    assert team.git("log", "--format=%s").stdout.count("Merge S") == 12


def test_twelve_dependent_tasks_reach_the_trunk(team, name, runner):
    write_plan(team, ["any"])
    assert len(landed_by(team, runner(name, "--agents=2"))) == 12
    assert_all_is_on_the_trunk(team)


def test_two_runners_with_different_labels_mix_vendors(team, runner):
    vendors, landed = ["claude", "codex"], {}
    for name in vendors:
        team.set_up(name)
    write_plan(team, vendors)
    runners = {name: runner(name, f"--label={name}") for name in vendors}
    for name, process in runners.items():
        landed[name] = landed_by(team, process)
    assert [len(each) for each in landed.values()] == [6, 6]
    assert_all_is_on_the_trunk(team)
