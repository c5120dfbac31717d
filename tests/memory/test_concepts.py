import json

from tests.memory.steps import DAY, briefing, draw, learn, node
from turgit.errors import ValidationError
from turgit.memory import changes, concepts, learning, memories, recall
from turgit.model.memory import CONCEPT, LINK
from turgit.session import sleep, wake


def graph(agent, kind):
    return agent.ws.store.read(lambda view: view.find(kind))


def diff(agent, **span):
    return {(each["content"], each["status"]) for each in agent(changes.memory_diff, **span)}


def test_it_asks_about_new_memories_or_about_all(team):
    assert team.alice.ws.run(concepts.introspect)["delegation"] is None
    draw(team.alice, [node("known", learn(team.alice, "old lore"))])
    learn(team.alice, "new lore")
    learn(team.alice, "private lore", scope="user")
    new, everything = (
        team.alice.ws.run(concepts.introspect, all=each)["delegation"]["prompt"] for each in (False, True)
    )
    assert "new lore" in new and "known (Concept, active)" in new and "old lore" not in new
    assert "old lore" in everything and "private" not in everything


def test_a_sampled_answer_with_loose_names_is_stored_once(team):
    memory = learn(team.alice, "lore")
    nodes = [node("Use Redis", memory, "made-up", type="open_question"), node("缓存/../x", type="DECISION")]
    edges = [{"source": "use redis", "target": "缓存/../x", "type": "Depends On", "confidence": 0.8}]
    reply = f"```json\n{json.dumps({'nodes': nodes, 'edges': edges})}\n```"
    for _ in range(2):
        team.wait(1)
        team.alice.ws.sampler = lambda prompt: reply
        done = team.alice.ws.run(concepts.introspect)
        assert team.project.commits() == 2
    assert [(each["type"], each["sources"]) for each in done["nodes"]] == [
        ("OpenQuestion", [memory]),
        ("Decision", []),
    ]
    assert [done["edges"][0][name] for name in ("source", "type", "confidence")] == [
        "Use-Redis",
        "depends_on",
        0.8,
    ]
    assert team.alice.warned("made-up")


def test_a_wrong_entry_is_named_and_nothing_is_stored(team):
    for edge in ("a refines nowhere", "a refines a", "a likes b"):
        error = team.refused(ValidationError, draw, team.alice, [node("a"), node("b")], ["a refines b", edge])
        assert "edges[1]" in error.message
    assert (
        "nodes[1]"
        in team.refused(ValidationError, draw, team.alice, [node("a"), node("b", type="Idea")]).message
    )
    assert graph(team.alice, CONCEPT) == []


def test_refutation_follows_dependencies_through_cycles_and_stops_at_a_pin(team):
    only, shared = learn(team.alice, "lore of b alone"), learn(team.alice, "lore of two")
    nodes = [
        node("a"),
        node("b", only, shared),
        node("c"),
        node("pin", shared, pinned=True),
        node("d"),
        node("base"),
    ]
    edges = ["b depends_on a", "c depends_on b", "b depends_on c", "pin depends_on a", "d depends_on pin"]
    draw(team.alice, nodes, [*edges, "a depends_on base"])
    assert sorted(draw(team.alice, [node("proof")], ["a refuted_by proof"])["refuted"]) == ["a", "b", "c"]
    assert team.alice.warned("pin", "pinned")
    found = [(each["id"], each["stale"]) for each in team.alice(recall.recall, query="lore")]
    assert found == [(shared, False), (only, True)]
    assert "lore of b alone" not in briefing(team.alice)
    assert "late" in draw(team.alice, [node("late")], ["late depends_on c"])["refuted"]
    team.alice(learning.learn, content="lore of b alone")
    assert team.alice.warned("stays refuted")


def test_a_contradiction_is_reported_until_one_side_falls(team):
    assert draw(team.alice, [node("a"), node("b")], ["a contradicts b"])["contradictions"] == [["a", "b"]]
    assert team.alice.warned("a contradicts b")
    assert draw(team.alice, [], ["a superseded_by b"])["contradictions"] == []


def test_sleep_decays_edges_but_no_verdict_and_asserting_one_restores_it(team):
    def confidences():
        return {link["type"]: link["confidence"] for link in graph(team.alice, LINK)}

    draw(team.alice, [node("a"), node("b")], ["a refines b", "a superseded_by b"])
    for note in ("one", "two", "two"):
        team.alice(sleep.sleep, note)
    assert confidences() == {"refines": 0.902, "superseded_by": 1}
    draw(team.alice, [], ["a refines b"])
    assert confidences()["refines"] == 1


def test_the_diff_tells_each_kind_of_change(team):
    ids = {name: learn(team.alice, name) for name in ("replaced", "refuted", "forgotten", "untouched")}
    core = learn(team.alice, "approved", type="core")
    learn(team.alice, "aged", type="fact")
    learn(team.alice, "anchored", file="src/a.py")
    draw(team.alice, [node("a", ids["refuted"]), node("b")], ["a refines b"])
    base = team.project.tip()
    team.wait(15 * DAY)
    learn(team.alice, "new", supersedes=ids["replaced"])
    learn(team.alice, "mine", scope="user", type="preference")
    team.alice(memories.approve, core)
    team.alice(memories.forget, ids["forgotten"])
    team.alice(sleep.sleep)
    draw(team.alice, [], ["a refuted_by b"])
    team.project.write({"src/a.py": "a = 2\n"})
    by_status = {
        "ADDED": ["new", "mine", "a refuted_by b"],
        "MODIFIED": ["approved"],
        "SUPERSEDED": ["replaced"],
        "REFUTED": ["refuted", "a"],
        "DECAYED": ["aged", "anchored", "a refines b"],
        "REMOVED": ["forgotten"],
    }
    assert diff(team.alice, base=base) == {
        (name, status) for status, names in by_status.items() for name in names
    }
    assert diff(team.alice, base=base, type=["Preference", "concept"]) == {
        ("mine", "ADDED"),
        ("a", "REFUTED"),
    }


def test_the_diff_starts_where_the_previous_session_did(team):
    assert diff(team.alice) == set()
    for name in ("first", "second"):
        team.alice(wake.wake)
        team.alice.ws.run(
            sleep.run, memories=[{"content": name}, {"content": f"{name} of mine", "scope": "user"}]
        )
        team.wait(5)
    team.alice(wake.wake)
    assert diff(team.alice) == {("second", "ADDED"), ("second of mine", "ADDED")}
    assert len(diff(team.alice, sessions=3)) == 4
