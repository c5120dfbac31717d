"""A large ledger, made of the evaluation set's sentences, so that its words are as unevenly used as real ones."""

import random
import re
import time

from tests.bench.relevance.scoring import MEMORIES
from turgit import times
from turgit.model.memory import MEMORY, with_id_and_hash

_SENTENCES = [each for text in MEMORIES.values() for each in re.split(r"(?<=\.) ", " ".join(text.split()))]


def documents(count):
    """Most are a sentence or two, and one in fifty is a page."""
    chance, now = random.Random(count), time.time()
    for number in range(count):
        length = 20 if number % 50 == 0 else chance.choice((1, 1, 2, 3))
        memory = {
            "$schema": MEMORY.schema_url,
            "type": chance.choice(("insight",) * 6 + ("fact", "fact", "event", "preference")),
            "scope": "incarnation",
            "content": f"{' '.join(chance.sample(_SENTENCES, length))} See ticket {number}.",
            "created_at": times.stamp(now - 900 * (count - number)),
        }
        yield with_id_and_hash(memory)
