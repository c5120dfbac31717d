import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bench.relevance import scoring
from tests.memory.steps import DAY, briefing, draw, learn, node, recalled
from turgit import words
from turgit.errors import ValidationError
from turgit.memory import learning, memories, recall

FOUND_BY = {
    "Redis is used for caching sessions": [
        "sessions caching Redis",
        "Which cache do we use for a session?",
        '"redis" AND -cach* OR (NEAR ^ {terms}:',
        'an "unclosed redis\\',
        "REDIS\0\udcff",
    ],
    "Call getUserName first": ["user name", "get_user_name", "getusername"],
    "parse_http_header trims": ["parseHTTPHeader", "What trims headers?"],
    "See src/auth/token_family.py": ["token family", "auth\\token_family.py"],
    "Le café de Łódź, Straße 5": ["cafe", "cafe\u0301", "LODZ", "strasse"],
    "A resume of Zoe": ["résumé", "Zoë"],
    "数据库连接池的上限是二十": ["连接池的上限是多少", "池"],
    "配送枠はＰｏｓｔｇｒｅｓで確保されます": ["配送枠", "postgres"],
    "배송은 내일입니다": ["배송"],
    "Очередь задач переполнена": ["ОЧЕРЕДЬ"],
    "डेटाबेस का बैकअप": ["बैकअप"],
    "To be or not to be": ["to be"],
}


def test_a_memory_is_found_however_it_is_asked_for(team):
    team.alice(learning.learn_many, [{"content": content} for content in FOUND_BY])
    for content, questions in FOUND_BY.items():
        for question in questions:
            assert recalled(team.alice, question)[:1] == [content], question
    assert [recalled(team.alice, question) for question in ("", "*", '"', "zebra")] == [[]] * 4


def test_any_text_is_a_valid_query_and_finds_itself(team):
    @settings(max_examples=30)
    @given(st.text(max_size=30))
    def check(text):
        if words.terms(text):
            memory = learn(team.alice, text)
            assert memory in [each["id"] for each in team.alice(recall.recall, query=text, limit=100)]
        else:
            assert recalled(team.alice, text) == []

    check()


def test_results_come_best_first_within_the_limit(team):
    assert recalled(team.alice, "before there is any state") == []
    team.alice(learning.learn_many, [{"content": "cache" + " filler" * n} for n in range(8)])
    found = team.alice(recall.recall, query="cache")
    assert found[0].keys() >= {"id", "type", "content", "score", "stale"}
    assert [each["content"].count("filler") for each in found] == [0, 1, 2, 3, 4]
    assert [len(recalled(team.alice, "cache", limit=limit)) for limit in (0, 1, 2**31)] == [0, 1, 8]
    team.refused(ValidationError, recalled, team.alice, "cache", effort=11)


def test_tags_and_the_file_find_a_memory(team):
    learn(team.alice, "It must stay one", tags=["billing"], file="README.md")
    assert recalled(team.alice, "billing") == recalled(team.alice, "readme") == ["It must stay one"]


def test_doubt_age_and_a_changed_file_each_lower_the_rank(team):
    learn(team.alice, "port old", type="fact", tags=["x", "y"])
    team.wait(20 * DAY)
    learn(team.alice, "port fresh", type="fact", tags=["x", "y"])
    learn(team.alice, "port doubtful", type="fact", tags=["x", "y"], confidence=0.5)
    learn(team.alice, "port moved", type="fact", file="README.md")
    team.project.write({"README.md": "changed"})
    assert recalled(team.alice, "port") == ["port fresh", "port old", "port doubtful", "port moved"]


def test_recall_beats_plain_bm25_on_both_halves(team):
    ours, plain = scoring.by_recall(team.alice.ws), scoring.plain_bm25()
    for half, questions in scoring.QUESTIONS.items():
        assert {name for answers in questions.values() for name in answers} <= scoring.MEMORIES.keys()
        for high, low in zip(
            *(scoring.means(scoring.judged(rank, half)) for rank in (ours, plain)), strict=True
        ):
            assert high > low + 0.05


def test_effort_follows_the_graph_further_and_further(team):
    ids = [learn(team.alice, word) for word in ("apple", "birch", "cedar", "daisy")]
    draw(team.alice, [node(f"n{n}", each) for n, each in enumerate(ids)], ["n0 refines n1", "n2 precedes n1"])

    def reached(effort):
        found = team.alice(recall.recall, query="apple", limit=20, effort=effort)
        return [each["content"] for each in found if each["kind"] == "memory"]

    assert [reached(effort) for effort in (0, 1, 10)] == [
        ["apple"],
        ["apple", "birch"],
        ["apple", "birch", "cedar"],
    ]


@pytest.mark.parametrize("effort", [0, 10])
def test_a_concept_falls_with_its_memories(team, effort):
    old, wrong, aging = (learn(team.alice, f"port {n}", type="fact") for n in (1, 2, 3))
    nodes = [
        node(name, source, content=f"port {name}")
        for name, source in zip("xyz", (old, wrong, aging), strict=True)
    ]
    draw(team.alice, nodes, ["z refines x", "z refines y"])
    team.alice(memories.forget, wrong)
    team.wait(15 * DAY)
    learn(team.alice, "port 4", supersedes=old)
    found = {
        each["content"]: each["stale"]
        for each in team.alice(recall.recall, query="port", limit=20, effort=effort)
    }
    assert found == {"port 4": False, "port 3": True, "port z": True}


def test_the_diagram_keeps_stored_text_as_text(team):
    memory = learn(team.alice, 'cache "]) --> x\nclick m0 <script>')
    draw(team.alice, [node("end", memory), node("b")], ["end depends_on b"])
    diagram = team.alice(recall.recall_with_diagram, "cache", 5, 3)["mermaid"]
    assert (
        diagram.startswith("flowchart LR\n") and "m0 -.- c0" in diagram and "c0 -->|depends_on| c1" in diagram
    )
    assert len(diagram.splitlines()) == 6 and diagram.count('"') == 6 and "<" not in diagram


def test_the_briefing_holds_the_memories_that_bear_on_the_task(team):
    learn(team.alice, "Refresh tokens rotate on use")
    learn(team.alice, "Keep commits small", type="preference")
    team.alice(learning.learn_many, [{"content": f"Invoice layout {n}"} for n in range(30)])
    team.alice.start("A", "Fix the token rotation")
    text = briefing(team.alice)
    assert "> Refresh tokens rotate" in text and "Keep commits small" in text
    assert "Invoice" not in text and "30 memories" in text
