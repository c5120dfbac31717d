"""Compare recall with plain BM25 over stemmed words, and show what each of its ideas is worth."""

import contextlib
import random
import re
import tempfile
from statistics import fmean
from unittest.mock import patch

from tests.bench.relevance import scoring
from tests.bench.scratch import Scratch
from turgit import words
from turgit.memory import ranking
from turgit.runtime.workspace import Workspace

VARIANTS = {
    "**recall**": contextlib.nullcontext(),
    "without stop words": patch.object(ranking, "_STOP_WORDS", frozenset()),
    "without the best passage": patch.object(ranking, "PASSAGE", 10**9),
    "with b = 0.75, not 0.6": patch.object(ranking, "B", 0.75),
    "without splitting camelCase": patch.object(words, "_CAMEL", re.compile("_+")),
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
