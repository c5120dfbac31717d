"""Misspells each key of a document and each tag of a query in the source, and counts those that mypy reports.

`python -m tests.model.misspell` prints the count, and the places that it misses. A key is any text that a kind's schema
has as a property, where it is a subscript, or the argument of `get`, `pop`, `setdefault` or `at`. That also takes in
the same words in JSON that is no document of ours, such as another tracker's entry, which no type could check.
"""

import ast
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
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


def _rounds(places):
    """One mistake can hide the next, so a round changes at most one place in each function."""
    rounds = defaultdict(list)
    for each in places.values():
        for number, place in enumerate(each):
            rounds[number].append(place)
    return rounds.values()


def count(folder):
    keys = {key for kind in model.KINDS.values() for key in _keys(schema._inlined(kind.schema_file))}
    sources = {path.relative_to(_PACKAGE.parent): path.read_bytes() for path in _PACKAGE.rglob("*.py")}
    places = defaultdict(list)
    for path, source in sources.items():
        for top in ast.parse(source).body:
            for function in top.body if isinstance(top, ast.ClassDef) else [top]:
                places[path, function.lineno, function.end_lineno] += [
                    (path, function, line, column) for line, column in _places(function, keys)
                ]
    shutil.copy(_PACKAGE.parent / "pyproject.toml", folder)
    shutil.copytree(Path(__file__).parent, folder / "tests/model")
    caught, missed = [], []
    for batch in _rounds(places):
        lines = {path: source.split(b"\n") for path, source in sources.items()}
        for path, _, line, column in batch:
            old = lines[path][line - 1]
            lines[path][line - 1] = old[:column] + b"zz" + old[column:]
        for path, content in lines.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(b"\n".join(content))
        said = subprocess.run(
            [sys.executable, "-m", "mypy"], cwd=folder, capture_output=True, text=True
        ).stdout
        errors = [(Path(path), int(line)) for path, line in re.findall(r"(?m)^(.*?):(\d+): error", said)]
        for path, function, line, _ in batch:
            is_caught = any(
                each == path and function.lineno <= at <= function.end_lineno for each, at in errors
            )
            (caught if is_caught else missed).append(f"{path}:{line}")
    return caught, missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found, not_found = count(Path(scratch))
    print(*sorted(not_found), f"mypy reports {len(found)} of {len(found) + len(not_found)}.", sep="\n")
