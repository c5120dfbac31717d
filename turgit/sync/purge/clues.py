"""Clues: positions in the old history, by which a clone finds a purged text that the purge's record doesn't hold."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import TypedDict

from turgit.git import Repo
from turgit.sync.purge import commits, scrub
from turgit.sync.purge.commits import Commit
from turgit.sync.purge.scrub import Scrubber

_MESSAGE = -1


class Clue(TypedDict):
    """A place in the old history. It tells nothing but a length to anyone who lacks that commit."""

    time: int
    """The commit's time."""
    file: int
    """Which of the files that it changed, or -1 for its message."""
    string: int
    start: int
    length: int
    check: str
    """A short hash of what stood around the text."""


class Purge(TypedDict):
    """One purge, as the format file records it."""

    at: str
    clues: list[Clue]


def _strings(repo: Repo, commit: Commit, file: int) -> list[str]:
    """Return the strings in one of the commit's changed files, or in its message and signatures."""
    if file == _MESSAGE:
        return commit.words
    if file >= len(commit.changes) or not (change := commit.changes[file]).has_content:
        return []
    return scrub.strings(change.path, next(commits.contents(repo, [change])))


def _context_hash(strings: list[str], found: str) -> str:
    # Hashes are left out, since some were made from the text, and would let it be guessed.
    around = [re.sub("(/[0-9a-f]{2}/)|[0-9a-f]{16,}", "", each.replace(found, "")) for each in strings]
    return hashlib.sha256(json.dumps(around).encode()).hexdigest()[:8]


def create(
    repo: Repo, commit: Commit, files: Sequence[int], scrubber: Scrubber
) -> Iterator[tuple[str, Clue]]:
    """Yield (matched text, clue) for each form of the text in these files of a commit, or in its message."""
    for file in (*files, _MESSAGE):
        strings = _strings(repo, commit, file)
        seen = set()
        for number, words in enumerate(strings):
            for start, end in scrubber.spans(words):
                found = words[start:end]
                if found in seen:
                    continue
                seen.add(found)
                check = _context_hash(strings, found)
                clue = Clue(
                    time=commit.time, file=file, string=number, start=start, length=end - start, check=check
                )
                yield found, clue


def follow(repo: Repo, clues: Sequence[Clue], tip: str, purged: str) -> set[str]:
    """Return the texts that the clues point to, in the commits of `tip` that the `purged` history lacks."""
    times = {clue["time"] for clue in clues}
    texts = set()
    rows = [ids for when, ids in commits.listing(repo, tip, [purged]) if when in times]
    for commit in (each for batch in commits.read(repo, rows) for each in batch):
        for clue in (each for each in clues if each["time"] == commit.time):
            strings = _strings(repo, commit, clue["file"])
            words = strings[clue["string"]] if clue["string"] < len(strings) else ""
            found = words[clue["start"] : clue["start"] + clue["length"]]
            if (
                len(found) == clue["length"]
                and found != scrub.MARK
                and _context_hash(strings, found) == clue["check"]
            ):
                texts.add(found)
    return texts
