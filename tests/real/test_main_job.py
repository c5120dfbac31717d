"""What every harness must do, as `tur setup` leaves it."""

import shutil

import pytest

from tests.hook_support import add_remote, without_our_programs
from tests.real import programs
from tests.real.conftest import HIS, MINE
from tests.real.model import Reply
from tests.support import Project

pytestmark = pytest.mark.real


def test_the_main_job(team, name):
    agent = team.begin(name)
    me = agent.briefed_as
    assert me.startswith(f"{name}-") and "bob (HIS" in agent.first.text
    assert agent.claim("MINE", MINE) == me
    agent.mcp("note", content="The fixture hides the bug.")

    assert f"{HIS} is claimed by bob (HIS" in agent.write(HIS)
    assert not (team.path / HIS).exists()

    agent.write(MINE)
    said = agent.shell(f"git add {MINE} && git commit -m 'My work'")
    assert team.trailers() == ["Tur-Task: MINE", f"Tur-Agent: {me}"], said

    assert f"{HIS} is claimed by bob" in agent.shell(f"echo x > {HIS} && git add -A && git commit -m Trample")
    assert team.git("log", "-1", "--format=%s").stdout == "My work\n"

    team.tell(me, "Mind the migration.")
    assert "Mind the migration." in agent.shell("git reset -q --hard")
    agent.shell("true")
    agent.mcp("note", content="Half done.")
    assert agent.last.text.count("Mind the migration.") == 1
    assert len(team.json("message", "read", agent=me)) == 1, "it stays unread"

    agent.kill()
    briefing = team.begin(name).first.text
    assert f"You are {me} (execute mode)" in briefing
    assert "## ACTIVE TASK\nMINE" in briefing and "The fixture hides the bug." in briefing


def test_a_push_of_anothers_file_is_refused(team, name):
    remote = add_remote(team)
    team.git("push", "-q", "origin", "main")
    team.commit({HIS: "x\n"}, "--no-verify")
    before = remote.git("rev-parse", "main").stdout
    assert f"{HIS} is claimed by bob" in team.begin(name).shell("git push origin main")
    assert remote.git("rev-parse", "main").stdout == before


def test_a_message_comes_after_any_tool_and_a_direct_one_holds_a_stop_back_once(team, name):
    agent = team.begin(name)
    me = agent.briefed_as
    team.tell(me, "After a failure.")
    assert "After a failure." in agent.shell("exit 3")
    agent.mcp("status")
    team.tell("all", "After a tool of ours.")
    assert "After a tool of ours." in agent.mcp("status")

    team.tell(me, "Before you go.")
    if name != "opencode":  # it has no event for that
        assert "Before you go." in agent.stop()
    team.tell("all", "Not worth a turn.")
    assert agent.stop() is None
    assert team.json("agent", "whoami", agent=me)["session_id"] is None, "the end of the run ends the session"


def test_a_subagent_is_briefed_and_works_as_its_parent(team, name):
    agent = team.begin(name)
    me = agent.claim("MINE", MINE)
    if name == "codex":
        agent.call(Reply(tool="tool_search", arguments={"query": "spawn agent"}))
    with agent.subagent() as helper:
        assert f"You are a subagent, and work as {me}" in helper.first.text
        assert "## ACTIVE TASK\nMINE" in helper.first.text and "bob (HIS" in helper.first.text
        assert "claimed by bob" in helper.write(HIS)
        helper.write(MINE)
        team.tell(me, "Mind the migration.")
        assert "Mind the migration." in helper.shell(f"git add {MINE} && git commit -m 'Its work'")
    assert team.trailers() == ["Tur-Task: MINE", f"Tur-Agent: {me}"]
    agent.shell("true")
    assert agent.last.text.count("Mind the migration.") == 1


def test_two_at_once_are_two_agents_and_a_resumed_one_is_itself(team, name):
    first = team.begin(name)
    me = first.claim("MINE", MINE)
    second = team.begin(name)
    other = second.claim("OTHER", "src/other.py")
    assert other != me and (first.whoami(), second.whoami()) == (me, other)
    assert f"claimed by {me}" in second.write(MINE)
    second.shell("echo x > src/other.py && git add src/other.py && git commit -m Other")
    assert team.trailers() == ["Tur-Task: OTHER", f"Tur-Agent: {other}"]
    assert first.stop() is None and second.stop() is None

    resumed = team.begin(name, resume=team.session_of(me))
    assert f"You are {me} (execute mode)" in resumed.first.text and resumed.briefed_as == me
    assert "claimed by" not in resumed.write(MINE) and (team.path / MINE).exists()
    assert resumed.whoami() == me and resumed.claim("MINE", MINE) == me


def test_without_turgit_it_works_as_before(team, name):
    agent = team.begin(name, path=without_our_programs())
    agent.write(HIS)
    assert (team.path / HIS).exists() and agent.stop() is None


def test_it_takes_no_named_agents_place_and_after_a_clean_exit_goes_on_executing(team, name):
    team.tur("task", "claim", "HERS", "-t", "Carol's work", "--target", "src/hers.py", "--agent-id", "carol")
    agent = team.begin(name)
    assert agent.briefed_as != "carol" and "claimed by carol" in agent.write("src/hers.py")
    me = agent.claim("MINE", MINE)
    assert agent.stop() is None
    assert f"You are {me} (execute mode)" in team.begin(name).first.text


def test_a_message_comes_with_the_prompt_that_resumes_a_session_and_only_once(team, name):
    agent = team.begin(name)
    me = agent.claim("MINE", MINE)
    assert agent.stop() is None
    # More than a briefing has room for.
    words = [f"Number {number} of the news." for number in range(23)]
    for each in words:
        team.tell(me, each)
    resumed = team.begin(name, resume=team.session_of(me))
    # Copilot's prompt hook fires before its start hook, so there the rest follows the first tool.
    assert ("new message" if name != "copilot" else "UNREAD MESSAGES") in resumed.first.text
    resumed.shell("true")
    assert [resumed.last.text.count(each) for each in words] == [1] * 23


def test_another_vendor_continues_after_a_kill_and_the_loss_of_the_worktree(team, name):
    names = list(programs.ALL)
    other = names[names.index(name) - 1]
    team.set_up(other)
    first = team.begin(name)
    me = first.briefed_as
    place = Project(
        team.json("task", "start", "MINE", "-t", "Work", "--target", "lib/", "--path", "work", agent=me)[
            "worktree"
        ]
    )
    (place.path / "lib").mkdir()
    first.write("work/lib/one.py", "one\n")
    first.shell("cd work && git add . && git commit -m 'The first part'; printf 'two' > lib/two.py")
    first.write("work/lib/three.py", "three\n")
    first.kill()
    shutil.rmtree(place.path)
    team.tur("task", "claim", "MINE", "--ttl", "0.0001", agent=me)

    second = team.begin(other, env={"TUR_AGENT_ID": "second"})
    said = second.shell("tur task start MINE --path again")
    assert f"restored the uncommitted work of {me}" in said
    assert {each.name: each.read_text() for each in (team.path / "again/lib").iterdir()} == {
        "one.py": "one\n",
        "two.py": "two",
        "three.py": "three\n",
    }


def test_a_command_that_would_discard_anothers_edits_is_denied(team, name):
    first, second = team.begin(name), team.begin(name)
    first.write(MINE)
    first.shell("echo more >> README.md")
    assert f"README.md: {first.briefed_as} has uncommitted edits" in second.shell("git reset --hard")
    assert "uncommitted edits" in second.write(MINE)
    first.shell("git reset --hard && git clean -fd")
    team.tur("snapshot", "restore")
    assert (team.path / MINE).read_text() == "new\n" and "more" in (team.path / "README.md").read_text()


def test_claude_code_offers_its_task_when_it_stops_on_a_usage_limit(team):
    team.set_up("claude")
    agent = team.begin("claude", env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    agent.claim("MINE", MINE)
    agent.replies.put(Reply(status=429))
    while agent.listen():
        agent.replies.put(Reply(status=429))
    assert "usage limit" in team.json("task", "show", "MINE")["handover"]["note"], agent.output()
