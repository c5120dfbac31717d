"""Lands random branches with plain git. `TUR_TEST_LANDINGS=600 pytest -s -n0 -k recognition` gives the rates."""

import os
import random
from collections import Counter

import pytest

from tests.landing.shop import read, rev

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("TUR_TEST_LANDINGS", "24"))
FILES = ("one.txt", "two.txt", "sub/three.txt")
LANDED = ("merge", "rebase", "squash", "squash, and its commits are gone")
UNLANDED = ("not at all", "all but the last commit", "a squash that drops a line", "other work on its lines")


class Author:
    def __init__(self, shop, seed):
        self.shop, self.chance, self.lines = shop, random.Random(seed), 0

    def line(self):
        self.lines += 1
        return f"statement number {self.lines}\n"

    def change(self, message, name=None, at=None, size=None):
        """Commit one edit, and say where it was."""
        name = name or self.chance.choice(FILES)
        lines = read(self.shop, name).splitlines(keepends=True)
        at = self.chance.randrange(len(lines)) if at is None else at
        removed, added = size or self.chance.choice([(1, 1), (0, 1), (0, 4), (2, 3), (1, 0)])
        lines[at : at + removed] = [self.line() for _ in range(added)] or (
            [] if lines[at:] else [self.line()]
        )
        self.shop.commit({name: "".join(lines)}, message=message)
        return name, at


def land(shop, author, way, branch, message, spot):
    """False if git met a conflict, or had nothing to do, and so the round says nothing."""
    if way == "other work on its lines":
        author.change("Something else", *spot, size=(1, 1))
    steps = {
        "merge": [("merge", "--no-ff", "-m", message, branch)],
        "rebase": [("cherry-pick", f"main..{branch}")],
        "all but the last commit": [("cherry-pick", f"main..{branch}~")],
    }.get(way, [("merge", "--squash", branch), ("commit", "-m", message)] * ("squash" in way))
    if any(shop.git(*step, code=None).returncode for step in steps):
        shop.git("cherry-pick", "--abort", code=None)
        shop.git("reset", "-q", "--hard")
        return False
    if way == "a squash that drops a line":
        added = [
            line[1:]
            for line in shop.git("show", "--format=", "--", spot[0]).stdout.splitlines(True)
            if line.startswith("+statement")
        ]
        if not added:
            return False
        shop.commit(
            {spot[0]: read(shop, spot[0]).replace(added[0], "")}, "--amend", "--allow-empty", message=message
        )
    return True


def test_unlanded_work_is_never_called_landed_and_landed_work_seldom_missed(shop):
    author, tried, missed = Author(shop, 14), Counter(), Counter()
    chance = author.chance
    shop.commit({name: "".join(author.line() for _ in range(40)) for name in FILES})
    for number in range(ROUNDS):
        way, task_id, branch = (LANDED + UNLANDED)[number % 8], f"T{number}", f"topic-{number}"
        message = f"Work\n\nTur-Task: {task_id}" if chance.random() < 0.5 else "Work"
        shop.git("switch", "-qc", branch, "main")
        shop.tur("task", "claim", task_id, "-t", "Job")
        spots = [author.change(message) for _ in range(chance.randint(1, 3))]
        assert shop.json("task", "complete")["landing"]["state"] == "unlanded"
        head = rev(shop)
        shop.git("switch", "-q", "main")
        for _ in range(chance.randint(0, 2)):
            author.change("Meanwhile")
        if land(shop, author, way, branch, f"Landed: {message}", spots[-1]):
            for _ in range(chance.randint(0, 2)):
                author.change("Later", *chance.choice([(), *spots] if way in LANDED else [()]))
            if way.endswith("gone"):
                shop.git("branch", "-D", branch)
                (shop.path / ".git/objects" / head[:2] / head[2:]).unlink()
            is_landed = shop.landing(task_id)["state"] == "landed"
            assert way in LANDED or not is_landed, (number, way)
            tried[way] += 1
            missed[way] += way in LANDED and not is_landed
        shop.tur("task", "land", task_id, "--mark")
    print(*(f"{way}: {missed[way]} of {count} missed" for way, count in tried.items()), sep="\n")
    assert set(tried) >= set(LANDED) and len(tried) > len(LANDED)
    assert [missed[way] for way in LANDED[:3]] == [0, 0, 0] or ROUNDS > 24
