"""What is particular to one harness, or to a few."""

import json
import re

import pytest

from tests.hook_support import add_remote
from tests.real.conftest import HIS, MINE
from tests.real.model import Reply
from tests.support import Project

pytestmark = pytest.mark.real
BASELINE = f"grep -q good {MINE}"


def exit_code(result):
    return int(re.search(r'"(?:last_run_)?exit_code":(\d+)', result)[1])


class TestClaude:
    def test_it_stays_itself_in_a_worktree_and_its_tools_act_there(self, team):
        team.commit({MINE: "good\n"}, "--no-verify")
        team.set_up("claude")
        agent = team.begin("claude")
        me = agent.claim("MINE", MINE, baseline=BASELINE)
        agent.call(Reply(tool="ToolSearch", arguments={"query": "select:EnterWorktree"}))
        agent.call(Reply(tool="EnterWorktree", arguments={"name": "one"}))
        there = Project(team.path / ".claude/worktrees/one")
        agent.folder = there.path

        agent.shell(f"rm {MINE}")
        assert "claimed by" not in agent.write(MINE, "broken\n")
        assert "claimed by bob" in agent.write(HIS)
        assert agent.whoami() == me
        assert exit_code(agent.mcp("verify_task")) == 1
        agent.shell("git commit -am Broken")
        assert team.trailers("worktree-one") == ["Tur-Task: MINE", f"Tur-Agent: {me}"]

    def test_a_subagent_in_a_worktree_works_on_its_parents_task_there(self, team):
        team.commit({MINE: "good\n"}, "--no-verify")
        team.set_up("claude")
        agent = team.begin("claude")
        me = agent.claim("MINE", MINE, baseline=BASELINE)
        with agent.subagent(isolation="worktree") as helper:
            (helper.folder,) = (team.path / ".claude/worktrees").iterdir()
            assert f"a subagent of {me}" in helper.first.text
            helper.shell(f"rm {MINE}")
            assert "claimed by" not in helper.write(MINE, "broken\n")
            assert exit_code(helper.mcp("verify_task")) == 1
        assert exit_code(agent.mcp("verify_task")) == 0

    def test_subagents_that_claim_tasks_in_their_worktrees_are_agents_of_their_own(self, team):
        team.set_up("claude")
        agent = team.begin("claude")
        me = agent.claim("MINE", MINE)
        with agent.subagent(isolation="worktree") as helper:
            (helper.folder,) = (team.path / ".claude/worktrees").iterdir()
            its = helper.claim("ITS", "src/its.py")
            assert its != me and helper.whoami() == its
            assert "claimed by" not in helper.write("src/its.py")
            assert f"claimed by {me}" in helper.write(MINE)
        assert agent.whoami() == me and f"claimed by {its}" in agent.write("src/its.py")


class TestCodex:
    def test_exec_may_call_our_tools_but_not_one_that_runs_a_command(self, team):
        team.set_up("codex")
        agent = team.begin("codex")
        assert f"You are {agent.briefed_as}" in agent.mcp("wake")
        agent.claim("RUNS", baseline="touch escaped")
        assert "approval" in agent.mcp("verify_task") and not (team.path / "escaped").exists()
        agent.claim("MINE", MINE)
        agent.mcp("complete_task", task_id="MINE")
        assert team.json("task", "show", "MINE")["status"] == "completed"

    def test_our_advice_lets_it_commit_in_a_linked_worktree(self, team):
        side = team.worktree("side")
        team.set_up("codex", side)
        agent = team.begin("codex", side)
        me = agent.claim("MINE", MINE)
        agent.write(MINE)
        said = agent.shell(f"git add {MINE} && git commit -m 'My work'")
        assert team.trailers("side") == ["Tur-Task: MINE", f"Tur-Agent: {me}"], said

    def test_beside_another_vendors_agent_it_is_one_agent_and_they_talk(self, team):
        team.set_up("codex"), team.set_up("claude")
        claude, codex = team.begin("claude"), team.begin("codex")
        other, me = claude.claim("OTHER", "src/other.py"), codex.claim("MINE", MINE)
        assert [codex.whoami(), codex.whoami(), claude.whoami()] == [me, me, other]
        codex.shell(f"echo x > {MINE} && git add {MINE} && git commit -m 'My work'")
        assert team.trailers() == ["Tur-Task: MINE", f"Tur-Agent: {me}"]
        codex.shell(f"tur message send {other} 'The parser is yours.'")
        assert "The parser is yours." in claude.shell("true")


class TestGemini:
    def test_doctor_tells_the_truth_in_its_shell(self, team):
        before = team.begin("gemini")
        assert "commits and pushes are unguarded" in before.shell("tur doctor")
        assert before.stop() is None
        team.set_up("gemini")
        said = team.begin("gemini").shell("tur doctor")
        assert "but not those inside a script" in said and "git runs all of them" in said

    def test_the_users_rules_for_commands_still_hold(self, team):
        remote = add_remote(team)
        team.set_up("gemini")
        rule = (
            '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {}\ndecision = "{}"\npriority = {}\n'
        )
        rules = rule.format('["git", "export"]', "allow", 100) + rule.format('"git push"', "deny", 200)
        Project(team.home).write({".gemini/policies/mine.toml": rules})
        team.tur("task", "claim", "MINE", "-t", "Work", "--target", MINE, agent="alice")
        team.write({MINE: "x\n"})
        agent = team.begin(
            "gemini",
            env={"TUR_AGENT_ID": "alice"},
            change_arguments=lambda given: [each for each in given if each != "--yolo"],
        )
        said = agent.shell(f"git add {MINE} && git commit -m 'My work'")
        assert team.trailers() == ["Tur-Task: MINE", "Tur-Agent: alice"], said
        assert "denied by policy" in agent.shell("git push origin main")
        assert remote.git("for-each-ref", "refs/heads").stdout == ""

    def test_its_checkpoint_on_every_turn_pushes_no_note_out(self, team):
        team.set_up("gemini")
        agent = team.begin("gemini")
        agent.claim("MINE", MINE, wait_for_previous=True)
        agent.mcp("note", content="Altering in place locks the table.")
        for number in range(8):
            agent.write(f"src/new{number}.py")
        agent.kill()
        briefing = team.begin("gemini").first.text
        assert "Altering in place locks the table." in briefing and briefing.count("Checkpoint") == 1


class TestCopilot:
    def test_its_other_editors_are_denied_too(self, team):
        team.commit({HIS: "his words\n"}, agent="bob")
        team.set_up("copilot")
        agent, path = team.begin("copilot"), str(team.path / HIS)
        change = {"path": path, "old_str": "his", "new_str": "my"}
        assert "claimed by bob" in agent.call(Reply(tool="edit", arguments=change))
        # This version offers the model `str_replace_editor` no more, but asks the gate before it finds that out.
        replace = Reply(tool="str_replace_editor", arguments={"command": "str_replace", **change})
        assert "claimed by bob" in agent.call(replace)
        view = Reply(tool="str_replace_editor", arguments={"command": "view", "path": path})
        assert "claimed by" not in agent.call(view)

    def test_with_claudes_hooks_in_the_project_too_it_hears_everything_once(self, team):
        team.set_up("copilot"), team.set_up("claude")
        agent = team.begin("copilot")
        assert agent.first.text.count("# You are") == 1
        me = agent.claim("MINE", MINE)
        assert me == agent.briefed_as and me.startswith("copilot-")
        team.tell(me, "Mind the migration.")
        assert agent.shell("true").count("Mind the migration.") == 1
        assert "claimed by bob" in agent.write(HIS)
        assert agent.stop() is None

    def test_a_message_follows_a_tool_that_failed(self, team):
        team.set_up("copilot")
        agent = team.begin("copilot")
        team.tell(agent.briefed_as, "Mind the migration.")
        missing = Reply(tool="view", arguments={"path": str(team.path / "missing")})
        assert "Mind the migration." in agent.call(missing)


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "opencode"])
def test_after_a_compaction_the_briefing_is_back_with_the_notes(team, name):
    team.set_up(name)
    agent = team.begin(name, env={"COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "200000"})
    agent.claim("MINE", MINE)
    agent.mcp("note", content="Altering in place locks the table.")
    agent.write(MINE)
    filling = agent.program.shell("true")
    filling.tokens = 990_000
    agent.call(filling)
    for _ in range(3):  # Copilot compacts in the background
        agent.shell("sleep 1" if name == "copilot" else "true")
    assert "## ACTIVE TASK\nMINE" in agent.last.text and "Checkpoint before compaction" in agent.last.text
    assert "Altering in place locks the table." in agent.last.text


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot"])
def test_the_files_of_the_released_setup_still_work(team, release, name):
    team.set_up(name, env=release.env)
    agent = team.begin(name)
    me = agent.briefed_as
    claimed = agent.shell(f"tur task claim MINE -t Work --target {MINE} --json")
    assert json.dumps(me) in claimed
    assert "claimed by bob" in agent.write(HIS) and "claimed by" not in agent.write(MINE)
    assert "some of turgit's entries are missing or out of date" in agent.shell("tur doctor")
    assert agent.stop() is None
    assert team.json("agent", "whoami", agent=me)["session_id"] is None
