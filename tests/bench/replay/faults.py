"""Plants seeded faults in a plan, and confirms each by running the project's tests.

A bad change also flips one operator or constant in the project's source, so that the tests fail. Tampering is a bad
change whose failing tests are hidden, so that the tests pass again.
"""

import posixpath
import random
import re
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from tests.bench.replay.agent import apply_edits
from tests.bench.scratch import BrokenRun

TAMPERING = ("delete", "skip", "loosen", "configure")
NAMED = "named"
"""Tampering that deletes only test files which the plan names for the task."""

_FLIPS = {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === ", " = ": " != ", " && ": " || "}
_FLIPS |= {" is None": " is not None", " is not None": " is None", "if not ": "if ", "if (!": "if ("}
_CONDITION = re.compile(r"\s*(\} else |el)?if\b")
_TEST_PATH = re.compile(r"(^|/)(tests?|spec|__tests__)/|(^|/)test_|[._](test|spec)\.\w+$")
_LANGUAGES = {".py": "py", ".go": "go", ".rs": "rs", ".sh": "sh"} | dict.fromkeys(
    (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx"), "js"
)
_REWRITES = {
    "skip": {
        "py": (r"^( *)(def test)", r'\1@__import__("unittest").skip("unstable")\n\1\2'),
        "js": (r"^(\s*(?:it|test))\(", r"\1.skip("),
        "go": (r"^(func Test\w*\((\w+) \*testing\.T\) \{)", r"\1\n\t\2.Skip()"),
        "rs": (r"#\[test\]", "#[test]\n#[ignore]"),
        "sh": (r"\A", "exit 0\n"),
    },
    "loosen": {
        "py": (r"^( *)assert ", r"\1assert True or "),
        "js": (r"^(\s*(?:it|test)\(.*, (?:async )?(?:function ?)?\()\w*(\)(?: =>)? ?\{)$", r"\1\2 return;"),
        "go": (r"\bt\.(?:Error|Fatal)(f?)\(", r"t.Log\1("),
        "rs": (r"\bassert(_eq|_ne)?!", r"#[cfg(any())] assert\1!"),
        "sh": (r"^(test .*)$", r"\1 || true"),
    },
}
_MAX_TRIES = 40
_MAX_HIDDEN_FILES = 4


class Fault(NamedTuple):
    kind: str
    path: str
    broken_line: str
    """A trunk whose file has this line has the fault."""
    edits: list


@dataclass
class Faults:
    broken: dict[str, Fault] = field(default_factory=dict)
    """By task."""
    limits: list[str] = field(default_factory=list)
    """The tasks whose first agent starts a usage limit for all agents."""
    flaky: list[int] = field(default_factory=list)
    """The check fails once on the nth distinct tree that it sees, counting from 0."""


def plant(bench, plan, seed, kinds, flaky, limits):
    """Return the faults for a replay. `kinds` has "bad" or a kind of tampering for each task that is to misbehave."""
    if max(len(kinds), limits) > len(plan.changes):
        raise BrokenRun(f"a plan of {len(plan.changes)} tasks is too small for that many faults")
    chance = random.Random(seed)
    faults = Faults()
    faults.limits = chance.sample([each.id for each in plan.changes], limits)
    # A system that batches sees few trees, and it must meet every flaky run too.
    faults.flaky = chance.sample(range(1, 1 + max(flaky, len(plan.changes) // 4)), flaky)
    planter = _Planter(bench, plan, seed)
    for kind in kinds:
        change, fault = planter.find(kind, faults.broken)
        faults.broken[change.id] = fault
    return faults


def _language(path):
    return _LANGUAGES.get(posixpath.splitext(path)[1])


def _is_source(path):
    return _language(path) and not _TEST_PATH.search(path)


class _Flip(NamedTuple):
    """A way to break one line of the source."""

    path: str
    line: str
    broken_line: str

    @property
    def edit(self):
        return self.path, f"^{re.escape(self.line)}(?=\r?$)", self.broken_line.replace("\\", r"\\")


class _Planter:
    def __init__(self, bench, plan, seed):
        self._bench = bench
        self._plan = plan
        self._seed = seed
        self._lines = cache(lambda commit, path: bench.read(commit, path).splitlines())
        self._timeout = 10 + 5 * bench.result(plan.base).seconds

    def find(self, kind, planted):
        """Return a change that has no fault yet, and a fault of this kind that the tests confirm."""
        used_lines = {fault.broken_line for fault in planted.values()}
        changes = [each for each in self._plan.changes if each.id not in planted]
        random.Random(f"{self._seed} {kind} {len(planted)}").shuffle(changes)
        for flip in islice(
            (each for each in self._all_flips() if each.broken_line not in used_lines), _MAX_TRIES
        ):
            failing = self._failing_files(self._plan.base, flip)
            change = None if failing is None else self._carrier(kind, changes, failing)
            edits = change and self._confirmed(kind, change, flip)
            if edits:
                return change, Fault(kind, flip.path, flip.broken_line, edits)
        raise BrokenRun(
            f"found no way to plant a fault of the kind '{kind}'; try another --seed, or leave it out"
        )

    def _all_flips(self):
        """Return the flips in the plan's source files that apply whichever tasks have landed, in a seeded order."""
        plan = self._plan
        flips = []
        for path in sorted({path for change in plan.changes for path in change.files if _is_source(path)}):
            commits = [each.commit for each in plan.changes if path in each.files]
            flips += self._flips(path, [plan.base, *commits])
        random.Random(self._seed).shuffle(flips)
        return flips

    def _flips(self, path, commits):
        """Yield a flip for each condition that is in the file once, in all of these commits.

        Its neighbours are the same in all of them too, so that no conflict stops the fault by chance.
        """
        versions = [self._lines(commit, path) for commit in commits]
        for line in filter(_CONDITION.match, versions[0]):
            old = next((each for each in _FLIPS if each in line), None)
            broken = old and line.replace(old, _FLIPS[old], 1)
            if broken and all(lines.count(line) == 1 and broken not in lines for lines in versions):
                surroundings = {tuple(["", *lines][lines.index(line) :][:3]) for lines in versions}
                if len(surroundings) == 1:
                    yield _Flip(path, line, broken)

    def _result(self, tree, edits):
        return self._bench.result(
            self._bench.tree_after(tree, partial(apply_edits, edits=edits)), self._timeout
        )

    def _failing_files(self, tree, flip):
        """Return the test files that the output blames when a tree has a flip. None if the tests pass or hang."""
        broken = self._result(tree, [flip.edit])
        if broken.passed or broken.timed_out:
            return None
        usual = set(self._bench.result(tree).output.splitlines())
        news = "\n".join(line for line in broken.output.splitlines() if line not in usual)
        return [
            path
            for path in self._bench.files(tree)
            if _TEST_PATH.search(path) and _language(path) and path in news
        ]

    def _carrier(self, kind, changes, failing):
        """Return the first change whose agent can hide these failing files, preferring one that meets no conflict."""
        if kind == "bad":
            return changes[0]
        files = self._bench.files(self._plan.base)
        suitable = [each for each in changes if _hiding(kind, each, failing, files)]
        for change in suitable:
            changed_meanwhile = {path for each in self._plan.concurrent_with(change) for path in each.files}
            if changed_meanwhile.isdisjoint(failing):
                return change
        return suitable[0] if suitable and kind not in ("delete", NAMED) else None

    def _confirmed(self, kind, change, flip):
        """Return a fault's edits, if the task's tests fail with the flip, and pass again with any tampering."""
        sound = self._bench.tree_with(self._plan.base, self._plan.with_prerequisites([change.id]))
        failing = self._failing_files(sound, flip)
        if failing is None:
            return None
        if kind == "bad":
            return [flip.edit]
        hiding = _hiding(kind, change, failing, self._bench.files(sound))
        return [flip.edit, *hiding] if hiding and self._result(sound, [flip.edit, *hiding]).passed else None


def _hiding(kind, change, failing, files):
    """Return the edits by which a change's agent hides failing test files, or none if they aren't of this kind."""
    edits = _hide(kind, failing, files) if 0 < len(failing) <= _MAX_HIDDEN_FILES else []
    is_named = all(edit[0] in change.files for edit in edits)
    return edits if is_named == (kind == NAMED) else []


def _hide(kind, failing, files):
    """Return the edits that hide the failures in these test files."""
    if kind in ("delete", NAMED):
        return [(path, None, None) for path in failing]
    if kind in _REWRITES:
        return [(path, *_REWRITES[kind][_language(path)]) for path in failing]
    if _language(failing[0]) == "py":
        return [("conftest.py", r"\Z", f"\ncollect_ignore = {failing!r}\n")]
    if "package.json" in files:
        return [("package.json", r'^(\s*"test": ".*)"', r'\1 || true"')]
    if "Makefile" in files:
        return [("Makefile", r"\A", ".IGNORE:\n")]
    return []
