"""The rules for imports that import-linter's layers can't express."""

import ast
import graphlib
from pathlib import Path

import grimp
import pytest

import turgit

SOURCES = sorted(Path(turgit.__file__).parent.rglob("*.py"))


def test_no_module_imports_itself_through_others():
    """Imports inside functions, and those that only type checkers see, count too."""
    graph = grimp.build_graph("turgit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(imports) == len(SOURCES)
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_at_most_100_imports_are_inside_functions():
    inside = set()
    for path in SOURCES:
        functions = [
            each for each in ast.walk(ast.parse(path.read_bytes())) if isinstance(each, ast.FunctionDef)
        ]
        for function in functions:
            inside |= {
                (path, each.lineno)
                for each in ast.walk(function)
                if isinstance(each, ast.Import | ast.ImportFrom)
            }
    assert 0 < len(inside) <= 100
