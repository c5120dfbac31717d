"""The evaluation set, the baseline and the measures."""

import math
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import Stemmer
from ruamel.yaml import YAML

from turgit.memory import learning, recall


def _load(name):
    return YAML(typ="safe").load(Path(__file__).with_name(name).read_text(encoding="utf-8"))


MEMORIES = {name: content.strip() for name, content in _load("memories.yaml").items()}
QUESTIONS = _load("questions.yaml")
DEPTH = 20


def plain_bm25(k1=1.2, b=0.75):
    """The textbook formula with its usual constants, over stemmed words. It shares no code with recall."""
    stemmer = Stemmer.Stemmer("english")

    def stems(text):
        return stemmer.stemWords(re.findall(r"[^\W_]+", text.lower()))

    texts = {name: Counter(stems(content)) for name, content in MEMORIES.items()}
    holding = Counter(term for counts in texts.values() for term in counts)
    idf = {term: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for term, n in holding.items()}
    average = fmean(counts.total() for counts in texts.values())

    def score(terms, counts):
        norm = k1 * (1 - b + b * counts.total() / average)
        return sum(idf[t] * counts[t] * (k1 + 1) / (counts[t] + norm) for t in terms if t in counts)

    def rank(question):
        scores = {name: score(sorted(set(stems(question))), counts) for name, counts in texts.items()}
        return sorted(filter(scores.get, scores), key=scores.get, reverse=True)[:DEPTH]

    return rank


def by_recall(ws):
    """Learn the set in this workspace, and rank with the operation that `tur recall` runs."""
    ws.run(learning.learn_many, [{"content": content} for content in MEMORIES.values()])
    names = {content: name for name, content in MEMORIES.items()}
    return lambda question: [
        names[each["content"]] for each in ws.run(recall.recall, query=question, limit=DEPTH)
    ]


def judged(rank, half):
    """For each question, the reciprocal rank of its first answer, and nDCG@5."""
    rows = []
    for question, answers in QUESTIONS[half].items():
        places = [place for place, name in enumerate(rank(question), 1) if name in answers]
        ideal = sum(1 / math.log2(place + 2) for place in range(len(answers)))
        gain = sum(1 / math.log2(place + 1) for place in places if place <= 5)
        rows.append((1 / places[0] if places else 0, gain / ideal))
    return rows


def means(rows):
    return tuple(map(fmean, zip(*rows, strict=True)))
