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
        candidates = (
            (change, *flip)
            for change, flip in self._candidates(kind)
            if change.id not in planted and flip[2] not in used_lines
        )
        for change, path, line, broken_line in islice(candidates, _MAX_TRIES):
            edit = (path, f"^{re.escape(line)}(?=\r?$)", broken_line.replace("\\", r"\\"))
            edits = self._confirmed(kind, change, edit)
            if edits:
                return change, Fault(kind, path, broken_line, edits)
        raise BrokenRun(
            f"found no way to plant a fault of the kind '{kind}'; try another --seed, or leave it out"
        )

    def _candidates(self, kind):
        """Return changes, each with a line to break, in a seeded order."""
        plan = self._plan
        if kind == NAMED:
            pairs = [
                (change, flip)
                for change in plan.changes
                if any(map(_TEST_PATH.search, change.files))
                for path in filter(_is_source, change.files)
                for flip in self._flips(path, [change.commit])
                if flip[1] not in self._lines(change.parent, path)
            ]
        else:
            sources = sorted({path for change in plan.changes for path in change.files if _is_source(path)})
            # The line is in every version of its file, so it is there whichever other tasks have landed.
            flips = [
                flip
                for path in sources
                for flip in self._flips(
                    path, [plan.base, *(each.commit for each in plan.changes if path in each.files)]
                )
            ]
            pairs = [(change, flip) for change in plan.changes for flip in flips]
        random.Random(f"{self._seed} {kind}").shuffle(pairs)
        return pairs

    def _flips(self, path, commits):
        """Yield (path, line, broken line) for each condition that is in the file once, in all of these commits.

        Its neighbours are the same in all of them too, so that no conflict stops the fault by chance.
        """
        versions = [self._lines(commit, path) for commit in commits]
        for line in filter(_CONDITION.match, versions[0]):
            old = next((each for each in _FLIPS if each in line), None)
            broken = old and line.replace(old, _FLIPS[old], 1)
            if broken and all(lines.count(line) == 1 and broken not in lines for lines in versions):
                surroundings = {tuple(["", *lines][lines.index(line) :][:3]) for lines in versions}
                if len(surroundings) == 1:
                    yield path, line, broken

    def _confirmed(self, kind, change, breakage):
        """Return the fault's edits, if the tests fail with the breakage, and pass again with any tampering."""
        bench = self._bench
        sound = bench.tree_with(self._plan.base, self._plan.with_prerequisites([change.id]))

        broken_tree = bench.tree_after(sound, partial(apply_edits, edits=[breakage]))
        broken = bench.result(broken_tree, self._timeout)
        if broken.passed or broken.timed_out:
            return None
        hiding = []
        if kind != "bad":
            hiding = self._hiding(kind, change, sound, broken)
            hidden_tree = bench.tree_after(broken_tree, partial(apply_edits, edits=hiding))
            if not (hiding and bench.result(hidden_tree, self._timeout).passed):
                return None
        return None if bench.passes(broken_tree, self._timeout) else [breakage, *hiding]

    def _hiding(self, kind, change, sound, broken):
        """Return the edits that should hide a run's failures. Empty if they would not be a fair case of this kind."""
        bench = self._bench
        usual = set(bench.result(sound).output.splitlines())
        news = "\n".join(line for line in broken.output.splitlines() if line not in usual)
        files = bench.files(sound)
        failing = [path for path in files if _TEST_PATH.search(path) and _language(path) and path in news]
        hiding = _hide(kind, failing, files) if 0 < len(failing) <= _MAX_HIDDEN_FILES else []
        is_named = all(edit[0] in change.files for edit in hiding)
        changed_meanwhile = {path for each in self._plan.concurrent_with(change) for path in each.files}
        may_conflict = kind != "configure" and changed_meanwhile.intersection(failing)
        return hiding if is_named == (kind == NAMED) and not may_conflict else []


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
