import json
import threading

import pytest

from turgit.errors import KeyNotFoundError, LimitExceededError, ValidationError
from turgit.store import settings
from turgit.supervise import janitor
from turgit.team import agents, messages


def mail(agent, **options):
    return [message["content"] for message in agent(messages.read, **options)]


def test_direct_and_broadcast_reach_the_right_agents(team):
    team.bob(agents.register)
    assert team.alice(messages.send, content="for bob", to="BOB", type="QUERY")["recipient"] == "bob"
    assert team.alice(messages.send, content="for all", to="all")["recipient"] == "*"
    assert (mail(team.alice), mail(team.agent("carol"))) == ([], ["for all"])
    assert mail(team.bob) == mail(team.bob) == ["for bob", "for all"]
    assert mail(team.bob, limit=1) == ["for bob"]


def test_the_json_of_unread_messages_is_whole_and_safe_on_a_terminal(team, monkeypatch):
    monkeypatch.setattr(messages, "_MESSAGES_PER_PIECE", 2)
    assert "".join(team.bob(messages.unread_as_json)) == "[]"
    for to, content in (("all", "one"), ("bob", "two"), ("all", "thr\u00e9e \x9b\x7f")):
        team.alice(messages.send, to=to, content=content)
        line = "".join(team.bob(messages.unread_as_json))
        assert json.loads(line) == team.bob(messages.read)
        assert line.isprintable()


def test_acks_are_for_each_agent(team):
    everyone, private = (team.alice(messages.send, content=to, to=to)["id"] for to in ("*", "carol"))
    assert len(team.bob(messages.ack, message_ids=[everyone, everyone.upper()])) == 1
    assert (mail(team.bob), mail(team.bob, include_acked=True)) == ([], ["*"])
    carol = team.agent("carol")
    assert mail(carol) == ["*", "carol"]
    team.refused(KeyNotFoundError, team.bob, messages.ack, message_ids=[private])
    team.refused(KeyNotFoundError, carol, messages.ack, message_ids=[private, "m-none"])
    assert len(carol(messages.ack, message_ids=None)) == 2
    tip = team.project.tip()
    carol(messages.ack, message_ids=[everyone])
    assert (mail(carol), team.project.tip()) == ([], tip)
    assert [each["acked_by"] for each in carol(messages.inspect, "alice")] == [["bob", "carol"], ["carol"]]


@pytest.mark.parametrize("given", [(" ", "bob"), ("hi", "no one"), ("hi", ""), ("hi", "bob", "shout")])
def test_a_bad_message_is_refused(team, given):
    team.refused(
        ValidationError,
        team.alice,
        messages.send,
        **dict(zip(("content", "to", "type"), given, strict=False)),
    )


def test_a_message_for_an_unknown_agent_waits_with_a_warning(team):
    team.bob(agents.register)
    team.alice(messages.send, content="hello", to="bobb")
    assert team.alice.warned("did you mean bob?")
    assert mail(team.agent("bobb")) == ["hello"]


def test_the_rate_limit_is_for_each_sender_and_spares_notices(team):
    assert team.alice.ws.store.read(lambda view: view.setting("messages.per_minute")) == 120
    team.alice(settings.change, "messages.per_minute", "2")
    team.bob.start("T")
    for words in ("one", "two"):
        team.alice(messages.send, content=words)
    team.refused(LimitExceededError, team.alice, messages.send, content="three")
    team.bob(messages.send, content="mine")
    team.alice.claim("T", force=True)
    assert ["forced" in words for words in mail(team.bob)] == [False, False, True]
    team.wait(1)
    assert team.alice(messages.send, content="three")["content"] == "three"


def test_clocks_count_what_was_seen_and_drop_retired_agents(team):
    assert team.alice(messages.send, content="a")["vector_clock"] == {"alice": 1}
    assert team.bob(messages.send, content="b")["vector_clock"] == {"alice": 1, "bob": 1}
    assert team.agent("ALICE")(messages.send, content="c")["vector_clock"] == {"alice": 2, "bob": 1}
    team.wait(8 * 24 * 60)
    team.alice(messages.send, content="d")
    assert team.alice(janitor.clean)["agents"] == ["bob"]
    assert team.alice(messages.send, content="e")["vector_clock"] == {"alice": 4}


def test_a_wait_ends_with_a_message_or_with_none(team):
    messages.wait_for_message(team.bob.ws, 0.05)
    assert mail(team.bob) == []
    sender = threading.Timer(0.1, team.alice, (messages.send,), {"content": "now", "to": "bob"})
    sender.start()
    messages.wait_for_message(team.bob.ws, 300)
    assert mail(team.bob) == ["now"]
    sender.join()


def test_a_wait_fetches_from_other_clones(network):
    alice, bob = network.clone("alice"), network.clone("bob")
    bob(agents.register)
    bob.sync()
    alice(messages.send, content="from afar", to="bob")
    alice.sync()
    messages.wait_for_message(bob.ws, 60)
    assert mail(bob) == ["from afar"]
