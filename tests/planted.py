"""Made-up secrets of known shapes, and a search for any part of one in a repository."""

import base64
import random
import re
import string
import subprocess

BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
TOKEN = "ghp" + "_" + "a1B2" * 9
PART_LENGTH = 10
_SHAPES = [
    ("ghp" + "_{}", 36),
    ("sk-" + "ant-{}", 60),
    ("glpat" + "-{}", 24),
    ("xoxb" + "-{}", 40),
    ("Authorization: Bearer {}", 40),
    ("postgres://admin:{}@db.invalid/app", 24),
]


def key_lines(seed=0):
    body = base64.b64encode(random.Random(seed).randbytes(1190)).decode()
    return [BEGIN, *(body[start : start + 64] for start in range(0, len(body), 64)), END]


class Planter:
    """Makes secrets, and remembers where each was planted."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.parts = {}

    def _remember(self, value, place):
        for start in range(len(value) - PART_LENGTH + 1):
            self.parts[value[start : start + PART_LENGTH].encode()] = place

    def password(self, place, length=30):
        """A secret without a known shape."""
        value = "".join(self.chance.choices(string.ascii_letters + string.digits, k=length - 2)) + "7x"
        self._remember(value, place)
        return value

    def token(self, place):
        shape, length = self.chance.choice(_SHAPES)
        return shape.format(self.password(place, length))

    def key(self, place):
        lines = key_lines(self.chance.random())
        for line in lines[1:-1]:
            self._remember(line, place)
        prefix = self.chance.choice(["", "", "E   ", "-"])
        return "".join(f"\n{prefix}{line}" for line in lines) + "\n"

    def output(self, place):
        """Text that is dense with secrets at random offsets, so that any cut is likely to divide one."""
        pieces = [self.token(place) for _ in range(30)] + [self.key(place) for _ in range(3)]
        self.chance.shuffle(pieces)
        pieces.insert(len(pieces) - self.chance.randrange(3), self.key(place))
        fillers = ("." * self.chance.randrange(20) + self.chance.choice(" \n") for _ in pieces)
        return "".join(f"{piece} {filler}" for piece, filler in zip(pieces, fillers, strict=True))

    def found_in(self, data):
        """The places whose secrets show in these bytes, in part or whole."""
        runs = set(re.findall(rb"[A-Za-z0-9+/=]{%d,}" % PART_LENGTH, data))
        windows = {run[start : start + PART_LENGTH] for run in runs for start in range(len(run))}
        return {self.parts[window] for window in windows & self.parts.keys()}


def all_objects(project):
    """The bytes of every object, reachable or not, with the files that handovers carry decoded."""
    data = subprocess.check_output(["git", "cat-file", "--batch", "--batch-all-objects"], cwd=project.path)
    carried = re.findall(rb'^   "data": "(.*)"', data, re.MULTILINE)
    return b"\n".join([data, *map(base64.b64decode, carried)])
