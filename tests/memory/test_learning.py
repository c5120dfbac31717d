import pytest

from tests.memory.steps import DAY, briefing, draw, learn, node, recalled, stored
from turgit.errors import KeyNotFoundError, LimitExceededError, ValidationError
from turgit.memory import learning, memories, recall
from turgit.session import wake
from turgit.supervise import verify


def test_a_memory_records_where_it_came_from(team):
    session = team.alice(wake.wake)["session_id"]
    inside = team.agent("alice", "src")
    memory = inside(
        learning.learn, content=" a is 1\n", type="FACT", tags=["x", " x", ""], confidence=0.5, file="a.py"
    )
    assert (memory["content"], memory["type"], memory["scope"]) == ("a is 1", "fact", "incarnation")
    assert (memory["tags"], memory["confidence"]) == (["x"], 0.5)
    head = team.out("rev-parse", "HEAD")
    assert memory["provenance"] == {
        "agent_id": "alice",
        "session_id": session,
        "commit": head,
        "file": "src/a.py",
    }


def test_learning_one_thing_twice_stores_it_once_and_says_what_it_kept(team):
    first = team.alice(learning.learn, content="Use tabs")
    assert first["type"] == "insight"
    assert team.bob(learning.learn, content="Use tabs") == first
    assert (team.project.commits(), team.bob.warnings) == (1, [])
    assert team.bob(learning.learn, content="Use tabs", tags=["style"], file="README.md") == first
    assert team.bob.warned("keeps its tags, file")


def test_bad_input_is_refused(team):
    (team.project.path.parent / "outside").write_text("x")
    wrong = ({"type": "bug"}, {"scope": "all"}, {"confidence": 2}, {"file": "nope"}, {"file": "../outside"})
    for given in (*wrong, {"file": "src"}, {"confidence": float("nan")}):
        team.refused(ValidationError, learn, team.alice, "x", **given)
    assert "blank" in team.refused(ValidationError, learn, team.alice, " \n").message
    team.refused(ValidationError, learn, team.alice, "bad \udcff byte")
    team.refused(LimitExceededError, learn, team.alice, "x" * 70_000)
    team.refused(KeyNotFoundError, learn, team.alice, "x", supersedes="nope")


def test_a_secret_is_masked_before_it_is_hashed(team):
    token = "ghp_" + "a1B2" * 9
    learn(team.alice, f"The token is {token}", tags=[token])
    assert team.alice.warned("masked")
    assert token not in team.out("log", "-p", "tur/state")
    assert team.alice.ws.run(verify.verify)["status"] == "ok"


def test_facts_of_one_shape_are_both_stored_without_a_warning(team):
    learn(team.alice, "uses FastAPI for the web layer")
    learn(team.alice, "uses Redis for caching")
    assert team.alice.warnings == []
    assert len(stored(team.alice, state="active")) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The API listens on port 8000", "The API listens on port 9000"),
        ("Always run the tests in parallel", "Don't run the tests in parallel"),
    ],
)
def test_a_likely_contradiction_is_a_warning_that_names_the_other(team, old, new):
    other = learn(team.alice, old)
    learn(team.alice, new)
    assert team.alice.warned("contradict", other)
    assert stored(team.alice, state="active") == sorted([old, new])


def test_a_superseded_memory_leaves_recall_and_the_briefing_and_verify_passes(team):
    old = learn(team.alice, "The port is 8000", type="fact")
    assert "8000" in briefing(team.alice)
    new = team.alice(learning.learn, content="The port is 9000", supersedes=old.upper())
    assert (new["type"], new["supersedes"], team.alice.warnings) == ("fact", old, [])
    assert team.alice(memories.get, old)["superseded_by"] == new["id"]
    assert recalled(team.alice, "port") == ["The port is 9000"]
    assert "8000" not in briefing(team.alice) and "9000" in briefing(team.alice)
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []


def test_going_back_to_a_superseded_memory_must_be_asked_for(team):
    first = learn(team.alice, "one")
    second = learn(team.alice, "two", supersedes=first)
    learn(team.alice, "one")
    assert team.alice.warned(f"--supersedes {second}")
    assert stored(team.alice, state="active") == ["two"]
    learn(team.alice, "one", supersedes=second)
    assert stored(team.alice, state="active") == ["one"]
    team.refused(ValidationError, learn, team.alice, "one", supersedes=first)


def test_an_old_answer_that_comes_again_brings_nothing_back(team):
    answer = [{"content": "two", "supersedes": learn(team.alice, "one")}]
    (second,) = team.alice(learning.learn_many, answer)
    learn(team.alice, "three", supersedes=second["id"])
    team.alice(learning.learn_many, answer)
    assert stored(team.alice, state="active") == ["three"]


def test_two_memories_cannot_supersede_each_other(team):
    one, two = learn(team.alice, "one"), learn(team.alice, "two")
    team.alice(
        learning.learn_many, [{"content": "one", "supersedes": two}, {"content": "two", "supersedes": one}]
    )
    assert stored(team.alice, state="active") == ["one"]


def test_a_memory_can_be_learned_again_once_its_successor_is_forgotten(team):
    team.alice(memories.forget, learn(team.alice, "two", supersedes=learn(team.alice, "one")))
    learn(team.alice, "one")
    assert stored(team.alice, state="active") == ["one"]


@pytest.mark.parametrize("scope", ["incarnation", "user"])
def test_a_core_memory_waits_for_approval_and_so_does_its_successor(team, scope):
    core = learn(team.alice, "Never force a push", type="core", scope=scope)
    assert team.alice.warned(f"tur-adm memory approve {core}")
    assert "force" not in briefing(team.alice) and recalled(team.alice, "push") == []
    team.bob(memories.approve, core)
    assert "- Never force a push" in briefing(team.alice).split("## CONSTITUTION")[1].split("\n## ")[0]
    successor = learn(team.alice, "Force with a lease", supersedes=core)
    assert stored(team.alice, state="active") == ["Never force a push"]
    team.bob(memories.approve, successor)
    assert stored(team.alice, state="active") == ["Force with a lease"]


def test_no_agent_alone_takes_a_core_memory_out_of_the_constitution(team):
    core = learn(team.alice, "Never force a push", type="core")
    team.bob(memories.approve, core)
    team.refused(ValidationError, learn, team.alice, "Force away", type="fact", supersedes=core)
    draw(team.alice, [node("rule", core), node("haste")], ["rule refuted_by haste"])
    assert team.alice.warned(core, "stays")
    assert "Never force a push" in briefing(team.alice)


@pytest.mark.parametrize("scope", ["incarnation", "universal"])
def test_a_forgotten_memory_comes_back_only_on_purpose(team, scope):
    memory = learn(team.alice, "wrong", scope=scope)
    assert team.bob(memories.forget, memory, "never true")["reason"] == "never true"
    assert "forgotten" in team.refused(KeyNotFoundError, team.alice, memories.get, memory).message
    assert team.alice(learning.learn_many, [{"content": "wrong", "scope": scope}]) == []
    assert recalled(team.alice, "wrong") == []
    assert team.alice.ws.run(verify.verify)["status"] == "ok"
    assert learn(team.alice, "wrong", scope=scope) == memory
    assert recalled(team.alice, "wrong") == ["wrong"]


def test_the_start_of_an_id_is_no_id_but_suggests_it(team):
    memory = learn(team.alice, "x")
    assert memory in team.refused(KeyNotFoundError, team.alice, memories.get, memory[:6]).hint


def test_each_type_goes_stale_at_its_half_life(team):
    half_lives = {"fact": 14, "event": 30, "insight": 90, "preference": 180, "axiom": 10**6}
    team.alice(learning.learn_many, [{"content": "lore", "type": kind} for kind in half_lives])
    start = team.now
    for days in (13, 15, 29, 31, 89, 91, 179, 181, 5000):
        team.now = start + days * DAY * 60
        found = {each["type"]: each["stale"] for each in team.alice(recall.recall, query="lore")}
        assert found == {kind: days > life for kind, life in half_lives.items()}
    assert not team.alice(learning.learn, content="lore", type="fact")["stale"]


def test_a_memory_goes_stale_when_its_file_changes_until_it_is_learned_again(team):
    memory = learn(team.alice, "a is one", file="src/a.py")
    team.project.write({"src/a.py": "a = 1\r\n"})
    assert not team.alice(memories.get, memory)["stale"]
    team.project.write({"src/a.py": "a = 2\n"})
    assert team.alice(recall.recall, query="one")[0]["stale_because"] == "src/a.py has changed"
    assert "(stale)" in briefing(team.alice)
    assert not team.alice(learning.learn, content="a is one")["stale"]
    (team.project.path / "src/a.py").unlink()
    assert team.alice(memories.get, memory)["stale"]
