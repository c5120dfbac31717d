"""`tur run` with each real harness and its built-in line: limits, transcripts, tokens, cost and budgets."""

import json
import os
import re
import shutil
import sys
from collections import defaultdict

import pytest

from tests.real import model, programs
from tests.real.model import Reply

pytestmark = pytest.mark.real
# Some harnesses have rules of their own for redirections and here-documents.
FINISH = "git add . && git commit -qF - 2>&1 <<END && tur task verify && tur task complete\nStep\nEND"


def price(requests):
    """The cost of requests with these numbers of input tokens. Each reply is one token."""
    return (sum(requests) * programs.PRICES["input"] + len(requests) * programs.PRICES["output"]) / 10**6


class Vendors:
    """Plays the model for every agent of a run, and records what it has served to each."""

    def __init__(self, team):
        self.team = team
        self.servers = []
        self.scripts = {}
        self.served = defaultdict(list)
        """For each agent's id, the input tokens of each request that was answered."""

    def reply(self, program, script, request):
        agent_id = re.findall(r"# You are (run-[\w-]+)", request.text)[0]
        if agent_id not in self.scripts:
            task_id = re.search(r"Do the task (\w+),", request.text)[1]
            listing = self.team.git("worktree", "list", "--porcelain").stdout
            [folder] = re.findall(rf"(?m)^worktree (.*{task_id}.*)$", listing)
            self.scripts[agent_id] = script(program, task_id, folder)
        reply = next(self.scripts[agent_id])
        if reply.status == 200:
            reply.tokens += len(self.served[agent_id])
            self.served[agent_id].append(reply.tokens)
        return reply

    def point_at_model(self, program, script):
        """Return the variables that send a harness to a scripted model. The rest goes into its own settings."""
        self.servers.append(model.Server(lambda request: self.reply(program, script, request)))
        arguments, variables = program.launch(self.servers[-1].url, self.team.home, self.team.path, None)
        if program.name == "codex":
            given = [each.removeprefix("--config=") for each in arguments if each.startswith("--config=")]
            config = self.team.home / ".codex/config.toml"
            rest = re.sub(r"\[sandbox_workspace_write]\n.*\n", "", config.read_text())
            config.write_text("\n".join([*(each for each in given if "sandbox_mode" not in each), rest]))
        permissions = (
            "COPILOT_ALLOW_ALL",
            "GEMINI_CLI_TRUST_WORKSPACE",
        )  # only the built-in line may grant any
        variables = {name: value for name, value in variables.items() if name not in permissions}
        return variables | ({"GEMINI_MODEL": "gemini-2.5-pro"} if program.name == "gemini" else {})

    def run(self, names, script, *flags):
        """Run the plan, and return the runner's result and the attempts, oldest first."""
        env = self.environment([programs.ALL[name] for name in names], script)
        return self.tur(env, "run", "--with", ",".join(names), "--trust", "--land", *flags)

    def environment(self, chosen, script):
        """Return all the variables for a command whose agents are these harnesses."""
        team = self.team
        tools = [
            os.path.dirname(each) for each in (sys.executable, shutil.which("git"), shutil.which("node"))
        ]
        path = os.pathsep.join([*(str(each.folder) for each in chosen), *tools, "/usr/bin", "/bin"])
        (team.home / ".bash_profile").write_text(f"export PATH='{path}'\n")
        env = {"HOME": team.home, "PATH": path, "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        for program in chosen:
            env |= self.point_at_model(program, script)
        return env

    def tur(self, env, *arguments):
        """Run a command that starts agents, and return its result and the attempts, oldest first."""
        team = self.team
        command = ["tur", *arguments, "--json", "--timeout=3"]
        process = team.start("env", "-i", *(f"{key}={each}" for key, each in env.items()), *command)
        try:
            out, err = process.communicate(timeout=400)
        finally:
            process.kill()
        attempts = team.json("attempt", "list")[::-1]
        for attempt in attempts:  # shown if the test fails
            print(attempt, team.tur("attempt", "log", attempt["id"], code=None).stdout[-2500:], sep="\n")
        return json.loads(out or err), attempts

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def assert_is_accounted_for(self, attempt):
        served = self.served[attempt["agent_id"]]
        assert attempt["tokens"] == {"input": sum(served), "output": len(served)}
        reports_cost = attempt["agent"] in ("claude", "opencode")
        assert attempt["cost_usd"] == (pytest.approx(price(served)) if reports_cost else None)


@pytest.fixture
def vendors(team):
    vendors = Vendors(team)
    yield vendors
    vendors.close()


def write_plan(team, count, is_chain=True):
    for n in range(1, count + 1):
        needs = [f"--depends-on=S{n - 1}"] if is_chain and n > 1 else []
        flags = [f"--target=S{n}.txt", f"--baseline=test -s S{n}.txt", *needs]
        team.tur("task", "create", f"S{n}", "-t", f"Step {n}", *flags, agent="bob")


def limited_once_in(limited_task):
    """Return a script whose first agent at that task meets the limit. The next only finishes what it has left."""
    written = set()

    def script(program, task_id, folder):
        if task_id not in written:
            written.add(task_id)
            yield program.write(f"{folder}/{task_id}.txt", f"by {program.name}\n")
            while task_id == limited_task:
                yield program.usage_limit()
        if task_id == "S3":
            yield from filter(None, [program.find_tool("note")])
            yield program.mcp("note", {"content": "The last step is written."})
        yield program.shell(f"cat {task_id}.txt > /dev/null && {FINISH}")
        while True:
            yield Reply(f"I have finished {task_id}.")

    return script


def test_a_plan_outlasts_a_usage_limit_and_accounts_for_itself(team, name, vendors):
    write_plan(team, 3)
    result, attempts = vendors.run([name], limited_once_in("S2"), "--attempts=1")

    assert result["landed"] == ["S1", "S2", "S3"]
    outcomes = [(each["task_id"], each["outcome"]) for each in attempts]
    assert outcomes == [("S1", "completed"), ("S2", "limited"), ("S2", "completed"), ("S3", "completed")]
    assert not attempts[1]["counted"]
    assert not [row for row in team.json("report")["attention"] if row["kind"] == "question"]
    assert [(team.path / f"S{n}.txt").read_text() for n in (1, 2, 3)] == [f"by {name}\n"] * 3

    for attempt in attempts:
        vendors.assert_is_accounted_for(attempt)
    log = team.tur("attempt", "log", "S1").stdout
    in_order = [
        r"^> \w+: \S*S1\.txt$",
        r"^> \w+: .*git commit",
        "^ +S1: the baseline passed",
        "^I have finished S1",
    ]
    assert re.search("(?m)" + r"[\s\S]*".join(in_order), log)
    assert '{"type"' not in log
    # The line also allows turgit's MCP tools. On a busy machine, Codex and Copilot go on without a slow server.
    log = team.tur("attempt", "log", "S3").stdout
    if "unsupported call: mcp__tur" not in log and "Tool 'tur-note' does not exist" not in log:
        assert re.search(r"(?m)^> \S*note: .*\n +.*note\.v1\.json", log)


def test_another_vendor_continues_from_the_uncommitted_work(team, vendors):
    for name in ("claude", "codex"):
        team.set_up(name)
    write_plan(team, 1)
    result, attempts = vendors.run(["claude", "codex"], limited_once_in("S1"), "--attempts=1")

    assert result["landed"] == ["S1"]
    assert [(each["agent"], each["outcome"]) for each in attempts] == [
        ("claude", "limited"),
        ("codex", "completed"),
    ]
    assert (team.path / "S1.txt").read_text() == "by claude\n"


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_a_budget_is_overspent_by_at_most_one_request_for_each_agent(team, name, vendors):
    def script(program, task_id, folder):
        while True:
            reply = program.shell(f"echo {os.urandom(4).hex()} >> {task_id}.txt")
            reply.tokens = 25_000
            yield reply

    team.set_up(name)
    write_plan(team, 3, is_chain=False)
    _, attempts = vendors.run([name], script, "--agents=2", "--budget=0.75")

    requests = [tokens for served in vendors.served.values() for tokens in served]
    print(f"spent {price(requests):.4f} in {len(requests)} requests")
    assert 0.75 <= price(requests) <= 0.75 + 2 * price([max(requests)])
    assert not [each for each in attempts if each["counted"]]
    assert "budget" in team.json("report")["runs"][0]["reason"]
