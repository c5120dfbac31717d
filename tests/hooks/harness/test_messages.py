"""Messages reach an agent that is at work, once."""

import json
import re
import time

import pytest

from tests.hook_support import add_remote
from tests.hooks.harness.stand_in import context
from tests.support import Project
from tests.sync.network import eventually
from turgit.runtime.workspace import Workspace


@pytest.fixture
def news(fire):
    """What Alice's model is told after a tool."""

    def news(hook="deliver", **fields):
        event = {"deliver": "PostToolUse", "prompt": "UserPromptSubmit", "subagent": "SubagentStart"}[hook]
        answer = fire("claude", hook, {"session_id": "s", "hook_event_name": event, **fields})
        return context("claude", answer, event) if answer else ""

    fire("claude", "start", {"session_id": "s"})
    return news


@pytest.mark.parametrize("hook", ["deliver", "prompt"])
def test_a_message_comes_once_and_stays_unread(hook, tur, news, repo):
    assert news(hook) == ""
    sent = tur("message", "send", "alice", "Mind the \x1b[2J migration.")
    tip = repo.tip()
    said = news(hook)
    assert "migration." in said and "\x1b" not in said and f"tur message ack {sent['id']}" in said
    assert news(hook) == "" and repo.tip() == tip
    assert [each["id"] for each in tur("message", "read", agent="alice")] == [sent["id"]]


def test_a_notice_comes_too_and_anothers_message_does_not(tur, news):
    tur("task", "claim", "MINE", "-t", "Work", agent="alice")
    tur("message", "send", "bob", "For Bob.", agent="carol")
    tur("message", "send", "From Alice to all.", agent="alice")
    assert news() == ""
    tur("task", "claim", "MINE", "--force")
    assert "bob forced `claim` over your lease on MINE" in news()


def test_a_flood_comes_a_few_at_a_time_and_none_is_lost(tur, news):
    for number in range(12):
        tur("message", "send", "alice", f"Number {number}. " + "words " * 500)
    said = [news() for _ in range(4)]
    assert max(map(len, said)) < 4000 and said[-1] == ""
    assert re.findall(r"Number (\d+)", "".join(said)) == [str(number) for number in range(12)]


def test_what_the_briefing_or_the_tool_itself_showed_does_not_come_again(tur, news, fire):
    tur("message", "send", "alice", "In the briefing.")
    assert "In the briefing." in json.dumps(fire("claude", "start", {"session_id": "s"}))
    tur("message", "send", "alice", "In the result.")
    assert news(tool_response=tur("message", "read", agent="alice")) == ""


def test_a_subagent_and_its_parent_each_get_it(tur, news):
    tur("message", "send", "alice", "Before it began.")
    assert "You are a subagent" in news("subagent", agent_id="helper")
    tur("message", "send", "alice", "Meanwhile.")
    said = news(agent_id="helper")
    assert "Meanwhile." in said and "Before it began." not in said
    assert news().startswith("tur: 2 new messages")


def test_a_parent_that_cannot_be_told_from_its_subagent_gets_it_when_that_ends(tur, fire):
    def after(tool):
        return json.dumps(fire("gemini", "deliver", {"session_id": "s", "tool_name": tool}))

    tur("message", "send", "alice", "Seen before.")
    assert "Seen before." in after("glob")
    fire("gemini", "subagent", {"session_id": "s", "tool_input": {"prompt": "Help."}})
    tur("message", "send", "alice", "Meanwhile.")
    assert "Meanwhile." in after("glob") and after("glob") == "null"
    said = after("invoke_agent")
    assert "Meanwhile." in said and "Seen before." not in said


def test_only_a_direct_message_that_was_not_shown_holds_a_stop_back(tur, news, fire):
    def stop(**fields):
        return fire("claude", "stop", {"session_id": "s", **fields})

    tur("message", "send", "To everyone.")
    assert stop() is None
    tur("message", "send", "alice", "Before you go.")
    assert stop(stop_hook_active=True) is None
    held = stop()
    assert held["decision"] == "block" and "Before you go." in held["reason"]
    assert stop() is None and news() == ""


def test_damaged_records_lose_no_message(tur, news, repo):
    for number, content in enumerate(["{ cut off", "[]", '{"alice main": 7}']):
        assert news() == ""
        for name in ("quiet", "shown"):
            (repo.path / f".git/tur/{name}.json").write_text(content)
        tur("message", "send", "alice", f"Number {number}")
        assert f"Number {number}" in news()
    tur("message", "send", "alice", "Without an index.")
    (repo.path / ".git/tur/index.db").unlink()
    assert "Without an index." in news()


def test_a_message_from_another_clone_comes_without_a_command(repo, tur, news, tmp_path, monkeypatch):
    remote = add_remote(repo)
    repo.tur("sync")
    repo.git("clone", "-q", remote.path, tmp_path / "other")
    other = Project(tmp_path / "other")
    other.tur("init", agent="carol")
    other.tur("message", "send", "alice", "From afar.", agent="carol")
    a_minute_on = time.time() + 61
    monkeypatch.setattr(
        Workspace.__init__,
        "__kwdefaults__",
        Workspace.__init__.__kwdefaults__ | {"clock": lambda: a_minute_on},
    )
    eventually(lambda: "From afar." in news())


def test_without_a_harness_a_write_says_once_that_messages_wait(repo, tur):
    tur("wake", agent="alice")
    tur("message", "send", "alice", "Mind the migration.")
    said = [repo.tur("note", f"Note {number}", agent="alice").stderr for number in range(2)]
    assert "1 new message for you; to read: tur message read" in said[0] and "message" not in said[1]
