import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.memory.steps import stored
from turgit.errors import TurError, ValidationError
from turgit.memory import model_answers
from turgit.session import sleep, wake

ONE, TWO = {"type": "fact", "content": "Use {a}, [b] and http://c,]"}, {"type": "insight", "content": "two"}
A, B = json.dumps(ONE), json.dumps(TWO)
WHOLE = json.dumps({"memories": [ONE, TWO]}, indent=2)

FORMS = {
    "as asked": WHOLE,
    "fenced": f"```json\n{WHOLE}\n```",
    "fenced with CRLF": f'Unlike {{"x": 1}}:\r\n```json\r\n{WHOLE}\r\n```\r\n',
    "amid prose": f"Here are [2] memories {{as asked}}: {WHOLE} Tell me if you want more.",
    "fenced amid prose": f"Sure!\n\n```\n{WHOLE}\n```\n\nRun:\n```sh\ntur sleep\n```\n",
    "a fence each": f"First:\n```json\n{A}\n```\nThen:\n```json\n{B}\n```",
    "an open fence": f"```json\n{A}\n```\n```json\n{B}",
    "a bare array": f"[{A}, {B}]",
    "JSON Lines": f"{A}\n{B}\n",
    "a list in Markdown": f"1. {A}\n2. {B}",
    "upper-case keys": WHOLE.replace('"memories"', '"Memories"').replace('"type"', '"TYPE"'),
    "stray commas": f'{{"memories": [{A[:-1]},}}, {B},],}}',
    "comments": f"[ // the best\n{A}, // and\n{B}, // done\n]",
    "nulls": f'[{A}, {B[:-1]}, "file": null, "tags": null}}]',
    "after thinking": f'<think>Perhaps {{"content": "a draft"}}</think>\n{WHOLE}',
    "with a BOM": f"\ufeff{WHOLE}",
}


@pytest.mark.parametrize("answer", FORMS.values(), ids=FORMS)
def test_an_answer_is_read_as_models_give_it(answer):
    assert model_answers.memories([answer]) == [ONE, TWO]


@pytest.mark.parametrize("answer", ["[]", '{"memories": []}', "```json\n[]\n```", "Nothing to keep: []"])
def test_an_empty_answer_is_an_answer(answer):
    assert model_answers.memories([answer]) == []


BROKEN = {
    "cut off": WHOLE[:-20],
    "cut off in its last fence": f"```json\n{A}\n```\n```json\n{B[:-5]}",
    "one line with bare keys": f'{A}\n{{content: "two"}}',
    "a string among the entries": f'["one", {B}]',
    "single quotes": str([ONE]),
    "prose": "I have nothing to add.",
    "blank": "",
    "a missing file": "answer.json",
    "no list": '{"memories": "none"}',
}


@pytest.mark.parametrize("answer", BROKEN.values(), ids=BROKEN)
def test_half_an_answer_never_passes_for_a_whole_one(answer):
    with pytest.raises(ValidationError):
        model_answers.memories([answer])


@settings(max_examples=150)
@given(
    st.lists(st.text(min_size=1), min_size=1, max_size=3),
    st.sampled_from(["{}", "Here:\n```json\n{}\n```\nDone."]),
)
def test_any_content_comes_through_unchanged(contents, frame):
    entries = [{"content": content} for content in contents]
    assert model_answers.memories([frame.format(json.dumps(entries, ensure_ascii=False))]) == entries


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*'{}[],:"\n', "```", '"memories"', '"nodes"', "null", "1", "//", A])).map(
        "".join
    )
)
def test_any_text_gives_entries_or_an_error_of_ours(answer):
    try:
        entries = model_answers.memories([answer]) + model_answers.graph([answer])["nodes"]
    except TurError as error:
        assert error.hint
    else:
        assert all(isinstance(entry, dict) for entry in entries)


def test_loose_spellings_are_stored_as_the_schema_has_them(team):
    answer = '{"type": "FACT", "content": "x", "scope": "Incarnation", "tags": "a, b", "confidence": "0.9"}'
    (memory,) = team.alice.ws.run(sleep.run, memories=answer)["memories"]
    assert [memory[name] for name in ("type", "scope", "tags", "confidence")] == [
        "fact",
        "incarnation",
        ["a", "b"],
        0.9,
    ]


def test_a_wrong_entry_is_named_and_nothing_is_stored_in_either_store(team):
    team.alice(wake.wake)
    wrong = [
        {"type": "bug"},
        {"content": " "},
        {"confidence": "high"},
        {"file": "gone.py"},
        {"supersedes": "nope"},
    ]
    for entry in [*({**TWO, **each} for each in wrong), {"text": "two"}, "two", 7]:
        answer = json.dumps({"memories": [{**ONE, "scope": "user"}, entry]})
        assert (
            "memories[1]"
            in team.refused(ValidationError, team.alice.ws.run, sleep.run, memories=answer).message
        )
    assert stored(team.alice) == []


def test_a_graph_may_come_a_line_at_a_time():
    node, edge = (
        {"id": "a", "type": "Fact", "content": "x"},
        {"source": "a", "target": "b", "type": "refines"},
    )
    graph = {"nodes": [node], "edges": [edge]}
    for answer in (
        f"{json.dumps(node)}\n{json.dumps(edge)}",
        json.dumps([edge, node]),
        f"So: {json.dumps(graph)}.",
    ):
        assert model_answers.graph([answer]) == graph
