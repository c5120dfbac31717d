"""The shortcuts that make a large import quick give the same results as the libraries that they bypass."""

import json
import random

from turgit.exchange import markdown_blocks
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
        return entries if shape == 1 else {f"k\t{n}": each for n, each in enumerate(entries)}

    for _ in range(300):
        doc = {"value": value(4)}
        assert codec.encode(doc).decode() == json.dumps(doc, ensure_ascii=False, indent=2) + "\n"
