"""Compare recall with plain BM25 over stemmed words, and show what each of its ideas is worth."""

import contextlib
import random
import re
import tempfile
from itertools import pairwise
from statistics import fmean
from unittest.mock import patch

from tests.bench.relevance import scoring
from tests.bench.scratch import Scratch
from turgit import words
from turgit.memory import recall
from turgit.runtime.workspace import Workspace


def boosting(reach):
    """An idea that was dropped: a bonus for two neighbours of the question that lie close in the text."""

    class Boosted(recall.Scorer):
        def __init__(self, terms, searches):
            super().__init__(terms, searches)
            self.pairs = [set(pair) for pair in pairwise(terms) if set(pair) <= self.idf.keys()]

        def score(self, text):
            windows = [set(text[n : n + reach + 1]) for n in range(len(text))]
            close = (pair for pair in self.pairs if any(pair <= window for window in windows))
            return super().score(text) + 0.3 * sum(min(self.idf[term] for term in pair) for pair in close)

    return patch.object(recall, "Scorer", Boosted)


VARIANTS = {
    "**recall**": contextlib.nullcontext(),
    "without stop words": patch.object(recall, "_STOP_WORDS", frozenset()),
    "without the best passage": patch.object(recall, "PASSAGE", 10**9),
    "with b = 0.75, not 0.6": patch.object(recall, "B", 0.75),
    "without splitting camelCase": patch.object(words, "_CAMEL", re.compile("_+")),
    "with a phrase boost": boosting(1),
    "with a proximity boost": boosting(4),
}


def judged(rank):
    return {half: scoring.judged(rank, half) for half in scoring.QUESTIONS}


def interval(gains):
    """95% of the means of 10,000 resamples of the questions."""
    chance = random.Random(0)
    means = sorted(fmean(chance.choices(gains, k=len(gains))) for _ in range(10_000))
    return f"{fmean(gains):+.3f} (95% interval {means[250]:+.3f} to {means[-250]:+.3f})"


def main():
    results = {"plain BM25": judged(scoring.plain_bm25())}
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        scratch = Scratch(folder, rounds=0)
        for number, (name, change) in enumerate(VARIANTS.items()):
            repo = scratch.folder(f"project-{number}")
            repo.git("init", "-q")
            with change:
                results[name] = judged(scoring.by_recall(Workspace(repo.path, "alice", env=scratch.env)))
    print("| Ranking | Tuning MRR | Tuning nDCG@5 | Held-out MRR | Held-out nDCG@5 |\n|---|--:|--:|--:|--:|")
    for name, halves in results.items():
        figures = (f"{mean:.3f}" for rows in halves.values() for mean in scoring.means(rows))
        print(f"| {name} | {' | '.join(figures)} |")
    pairs = list(zip(results["**recall**"]["held_out"], results["plain BM25"]["held_out"], strict=True))
    print()
    for column, measure in enumerate(("MRR", "nDCG@5")):
        gains = [ours[column] - plain[column] for ours, plain in pairs]
        print(f"Held-out gain in {measure}: {interval(gains)}")


if __name__ == "__main__":
    main()
