"""A goal goes through `tur draft`, `tur import` and `tur run --review-with`, with real harnesses of two vendors."""

import json
import re

import pytest

from tests.real import programs
from tests.real.model import Reply
from tests.real.test_runner import Vendors

pytestmark = pytest.mark.real

PLAN = """\
# Greeting

Always be polite.

- [ ] GREET-1 Write the greeting
  - files: greeting.txt
  - baseline: `test -s greeting.txt`
"""
REJECTION = "The greeting is rude."
FINISH = "git add . && git commit -qm Greet && tur task verify && tur task complete -n Greeted"


def planner(program, prompt, folder):
    if "'GREET-9' is no task" in prompt:
        yield program.shell("sed -i /GREET-9/d plan.md")
    else:
        yield program.write(f"{folder('_draft')}/plan.md", f"{PLAN}  - after: GREET-9\n")


def worker(program, prompt, folder):
    if REJECTION in prompt:
        yield program.shell("sed -i s/Go.away/Welcome/ greeting.txt")
    else:
        yield program.write(f"{folder('GREET-1')}/greeting.txt", "Go away\n")
    yield program.shell(FINISH)


def reviewer(program, prompt, folder):
    assert "Always be polite." in prompt
    verdict = "--approve" if "+Welcome" in prompt else f"--reject -n '{REJECTION}'"
    yield program.shell(f"tur task review GREET-1 {verdict}")


class Roles(Vendors):
    """Plays each role from what its prompt says, so that feedback which doesn't arrive changes nothing."""

    def reply(self, program, script, request):
        prompt = request.text
        agent_id = re.findall(r"# You are (run-[\w-]+)", prompt)[:1]
        role = worker
        if "# You are the planner" in prompt:
            role = planner
        elif ", a code reviewer" in prompt:
            role = reviewer
        key = (role, *agent_id, "is no task" in prompt)
        return next(self.scripts.setdefault(key, role(program, prompt, self.folder)), Reply("Done."))

    def folder(self, name):
        return re.search(
            rf"(?m)^worktree (.*{name}.*)$", self.team.git("worktree", "list", "--porcelain").stdout
        )[1]


@pytest.fixture
def roles(team):
    roles = Roles(team)
    yield roles
    roles.close()


def test_a_goal_is_planned_done_rejected_once_and_landed(team, roles):
    for name in ("claude", "codex"):
        team.set_up(name)
    env = roles.environment([programs.ALL["claude"], programs.ALL["codex"]], None)

    roles.tur(env, "draft", "Greet our users", "--with=claude", "--trust")
    assert (team.path / "plan.md").read_text() == PLAN
    team.tur("import", "plan.md", agent="bob")
    result, attempts = roles.tur(env, "run", "--with=claude", "--review-with=codex", "--land", "--trust")

    assert result["landed"] == ["GREET-1"], json.dumps(result)
    assert [(each["role"], each["agent"]) for each in attempts] == [
        *[("planner", "claude")] * 2,
        *[("worker", "claude"), ("reviewer", "codex")] * 2,
    ]
    assert [each["verdict"] for each in team.json("task", "show", "GREET-1")["reviews"]] == [
        "rejected",
        "approved",
    ]
    assert (team.path / "greeting.txt").read_text() == "Welcome\n"
    assert team.json("report")["attention"] == []
