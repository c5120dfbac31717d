"""The shortcuts that make a large import quick give the same results as the libraries that they bypass."""

import json
import random

import pytest

from turgit import text
from turgit.errors import TurError
from turgit.exchange import markdown_blocks
from turgit.model.task import TASK
from turgit.plans import markdown_fields
from turgit.privacy import secrets
from turgit.store import codec

STARTS = ["", "", "", "- ", "- ", "- ", "* ", "## ", "1. ", "> ", "-", " "]
WORDS = [
    "[ ] Text",
    "files: a.py",
    "Größe",
    "**Bold** text",
    "[a]: b",
    "Text",
    "Text",
    "Text #",
    "---",
    "a  ",
]


def test_plain_markdown_has_the_blocks_that_commonmark_finds():
    chance = random.Random(0)
    compared = 0
    for _ in range(3000):
        starts, words = chance.choice([(STARTS, WORDS), (STARTS[:8], WORDS[:7])])
        lines = [
            "  " * chance.choice((0, 0, 1, 1, 2)) + chance.choice(starts) + chance.choice(words)
            if chance.random() < 0.75
            else ""
            for _ in range(chance.randrange(8))
        ]
        source = "\n".join([chance.choice(("- Text", "Text", "")), *lines])
        plain = markdown_blocks.parse_plain(source)
        if plain:
            compared += 1
            assert plain == markdown_blocks.parse_commonmark(source), source
    assert compared > 500


def test_a_document_is_encoded_as_json_would_indent_it():
    chance = random.Random(0)
    scalars = [None, True, False, 0, 1, -7, 10**30, 1.5, 1e22, "", 'a"\n\\\x01é語', (1, [2]), {3: [4]}]

    def value(depth):
        shape = chance.randrange(3 if depth else 1)
        if not shape:
            return chance.choice(scalars)
        entries = [value(depth - 1) for _ in range(chance.randrange(4))]
        return entries if shape == 1 else {f"k\t%s{n}": each for n, each in enumerate(entries)}

    for _ in range(300):
        doc = {"value": value(4)}
        assert codec.encode(doc).decode() == json.dumps(doc, ensure_ascii=False, indent=2) + "\n"
        assert codec.encode_both(doc).compact.decode() == text.compact(doc)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    "value",
    [nested(64), "é" * 32_769, {"k" * 65_537: 1}, float("nan"), -float("inf"), "\ud800"],
    ids=range(6),
)
def test_encoding_refuses_what_the_check_of_each_value_refuses(value):
    task = {"task_id": "A", "title": "A", "source": {"value": value}}
    with pytest.raises(TurError) as checked:
        codec.checked(TASK, task)
    with pytest.raises(type(checked.value)) as encoded:
        codec.encode_within_limits(TASK, codec.completed(TASK, task))
    assert encoded.value.message == checked.value.message


def test_every_clue_to_a_secret_is_found():
    assert all(secrets.may_contain_secret(f"a {clue} b") for clue in secrets._CLUES)
    assert not secrets.may_contain_secret("a = high K // glad session")


def test_a_simple_list_is_split_like_any_other():
    words = ["a.py", "src/*", "T-1", "and", "android", "None", "none.", "n/a", "é", "b c", "1."]
    chance = random.Random(0)
    for _ in range(500):
        value = ", ".join(chance.choices(words, k=chance.randint(1, 3)))
        for are_paths in (False, True):
            assert markdown_fields.split_list(value, are_paths) == markdown_fields.split_list(
                f"{value},", are_paths
            )
