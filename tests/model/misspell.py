"""Misspells each key of a document and each tag of a query in the source, and counts those that mypy reports.

`python -m tests.model.misspell` prints the count, and the places that it misses. A key is any text that a kind's schema
has as a property, where it is a subscript, or the argument of `get`, `pop`, `setdefault` or `at`. That also takes in
the same words in JSON that is no document of ours, such as another tracker's entry, which no type could check.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import turgit
from turgit import model
from turgit.store import schema

_PACKAGE = Path(turgit.__file__).parent


def _keys(rule):
    for name, inner in rule.get("properties", {}).items():
        yield name
        yield from _keys(inner.get("items", inner))


def _places(tree, keys):
    """The line and the column where each begins."""
    for node in ast.walk(tree):
        key = node.slice if isinstance(node, ast.Subscript) else None
        if isinstance(node, ast.Call) and node.args:
            called = getattr(node.func, "attr", getattr(node.func, "id", ""))
            key = (
                node.args[0]
                if called in ("get", "pop", "setdefault")
                else node.args[-1]
                if called == "at"
                else None
            )
            if (
                called in ("scan", "find", "last", "count")
                and ast.unparse(node.args[0]).lower() in model.KINDS
            ):
                yield from ((each.lineno, each.col_offset) for each in node.keywords if each.arg)
        if isinstance(key, ast.Constant) and str(key.value).partition(".")[0] in keys:
            yield key.lineno, key.col_offset + 1


def _copy(lines, function, suffix, place=None):
    """Return a function's lines under a new name, with the key at `place` misspelled."""
    first = min(each.lineno for each in (function, *getattr(function, "decorator_list", ())))
    copy = lines[first - 1 : function.end_lineno]
    if place:
        line, column = place[0] - first, place[1]
        copy[line] = copy[line][:column] + b"zz" + copy[line][column:]
    head = function.lineno - first
    copy[head] = re.sub(rb"(\w+)(?=[(:]| =)", rb"\1_%d" % suffix, copy[head], count=1)
    return copy


def _with_copies(source, keys):
    """Return a module with a copy of a function for each misspelling in it, since one mistake can hide the next.

    Also return, for each misspelling: its line in the source, the lines of its copy, and those of an unchanged copy.
    """
    lines = source.split(b"\n")
    written, misspellings, done = [], [], 0

    def add(function, place=None):
        start = len(written) + 1
        written.extend(_copy(lines, function, start, place))
        return range(start, len(written) + 1)

    for top in ast.parse(source).body:
        written += lines[done : top.end_lineno]
        done = top.end_lineno
        for function in top.body if isinstance(top, ast.ClassDef) else [top]:
            if places := list(_places(function, keys)):
                unchanged = add(function)
                misspellings += [(place[0], add(function, place), unchanged) for place in places]
    return b"\n".join(written + lines[done:]), misspellings


def count(folder):
    keys = {key for kind in model.KINDS.values() for key in _keys(schema._inlined(kind.schema_file))}
    shutil.copy(_PACKAGE.parent / "pyproject.toml", folder)
    shutil.copytree(Path(__file__).parent, folder / "tests/model")
    misspellings = {}
    for source in _PACKAGE.rglob("*.py"):
        path = source.relative_to(_PACKAGE.parent)
        content, misspellings[path] = _with_copies(source.read_bytes(), keys)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    mypy = [sys.executable, "-m", "mypy", f"--cache-dir={os.devnull}", "--soft-error-limit=-1"]
    said = subprocess.run(mypy, cwd=folder, capture_output=True, text=True).stdout
    errors = Counter((Path(path), int(line)) for path, line in re.findall(r"(?m)^(.*?):(\d+): error", said))
    caught, missed = [], []
    for path, in_module in misspellings.items():
        for line, *copies in in_module:
            # Copying alone can be an error, as when it declares an attribute twice.
            misspelled, unchanged = (sum(errors[path, at] for at in copy) for copy in copies)
            (caught if misspelled > unchanged else missed).append(f"{path}:{line}")
    return caught, missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found, not_found = count(Path(scratch))
    print(*sorted(not_found), f"mypy reports {len(found)} of {len(found) + len(not_found)}.", sep="\n")
