"""Names and commands become agents, and a line runs only once the user has allowed it."""

import re
import shlex
from pathlib import Path

import pytest

from turgit.errors import EvidenceError, RunError, UsageError
from turgit.store import settings


def test_a_built_in_line_is_shown_before_its_first_use(bench):
    line = settings.built_in_agent_lines()["claude"]
    with pytest.raises(EvidenceError, match=re.escape(line)) as refusal:
        bench.resolve("claude", trust=False)
    assert "--trust" in refusal.value.hint
    with pytest.raises(EvidenceError):
        bench.resolve("claude", trust=False, confirm=lambda question: False)

    questions = []
    bench.resolve("claude", trust=False, confirm=lambda question: questions.append(question) or True)
    assert line in questions[0]
    assert [agent.line for agent in bench.resolve("Claude", "claude", trust=False)] == [line]
    with pytest.raises(EvidenceError, match="codex exec"):
        bench.resolve("claude", "codex", trust=False)


def test_a_line_from_another_clone_needs_trust(bench):
    bench.project.tur("config", "write", "agents.claude", "claude -p --model small")
    assert bench.resolve("claude", trust=False)[0].line == "claude -p --model small"
    (bench.project.path / ".git/tur/trusted.json").unlink()
    with pytest.raises(EvidenceError, match=r"agents\.claude came from another clone"):
        bench.resolve("claude", trust=False, confirm=lambda question: True)
    bench.resolve("claude")
    assert bench.resolve("claude", trust=False)[0].cost == "at_end"


def test_the_settings_list_every_agent(bench):
    project = bench.project
    project.tur("config", "write", "agents.Mine", "./agent | tee log")
    project.tur("config", "write", "agents.codex", "codex exec -")
    project.tur("config", "write", "agents.codex", "")
    listed = {
        key: value for key, value in project.json("config", "list").items() if key.startswith("agents.")
    }
    built_in = {f"agents.{name}": line for name, line in settings.built_in_agent_lines().items()}
    assert listed == built_in | {"agents.mine": "./agent | tee log"}
    assert project.tur("config", "read", "agents.mine").stdout == "./agent | tee log\n"
    project.refused("ValidationError", "config", "write", "agents.a,b", "true")
    project.refused("ValidationError", "config", "write", "agents.a.b", "true")


def test_bad_choices_are_refused_with_their_cause(bench):
    with pytest.raises(UsageError, match="no agent 'clod'"):
        bench.resolve("clod")
    with pytest.raises(UsageError, match="no agent was given"):
        bench.resolve()
    with pytest.raises(UsageError, match="not both"):
        bench.resolve("claude", command=["true"])
    with pytest.raises(RunError, match="no-such-agent was not found"):
        bench.resolve(command=["no-such-agent"])
    with pytest.raises(UsageError, match="can't be kept with codex"):
        bench.resolve("claude", "opencode", "codex", needs_cost=True)


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("claude -p", "--output-format stream-json --verbose --max-budget-usd 2.000000"),
        ("claude --print --verbose --output-format=stream-json --max-budget-usd 1", ""),
        (
            "env A=1 claude -p --verbose --max-budget-usd=9",
            "--output-format stream-json --max-budget-usd 2.000000",
        ),
        ("""sh -c 'exec codex exec --add-dir "$(echo a; echo b)" -'""", "--json"),
        ("gemini --yolo", "--output-format stream-json"),
        ("opencode run --log-level INFO", "--format json --print-logs"),
        ("claude -p --output-format text", None),
        ("claude -p -- words", None),
        ("codex review", None),
        ("sh -c 'claude -p | cat'", None),
        ("sh -c 'claude -p # a remark'", None),
    ],
)
def test_a_recognised_harness_gets_only_flags_for_its_output_and_its_budget(bench, command, added):
    words = shlex.split(command)
    agent = bench.resolve(command=words)[0]
    assert (agent.stream is None) == (added is None)
    for name in ("claude", "codex", "gemini", "opencode"):
        bench.install(name, 'echo "$*" > arguments')
    arguments = bench.project.path / "arguments"
    bench.project.run(*words)
    given = arguments.read_text().strip()
    bench.run(agent, budget_usd=2)
    assert arguments.read_text().strip() == f"{given} {added or ''}".strip()


def test_the_manual_shows_the_built_in_lines_and_each_has_its_stream(bench):
    manual = (Path(__file__).parents[3] / "docs/reference/agents.md").read_text()
    lines = settings.built_in_agent_lines()
    assert len(lines) == 5
    for name, line in lines.items():
        assert f"| `{name}` | `{line}` |" in manual
        assert bench.resolve(name)[0].stream.name == name
