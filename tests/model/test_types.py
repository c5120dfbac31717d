"""The documents' types say what their schemas say, and the store knows none of them."""

import ast
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

import turgit
from tests.model import misspell
from turgit import model
from turgit.store import schema

PACKAGE = Path(turgit.__file__).parent
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
JSON_TYPES |= {list: "array", dict: "object"}
ONLY_IN_RESULTS = {"task.confirmed", "task.parts", "task.verification_baseline.stale"}


def compare(hint, rule, where, filled=()):
    if hint is Any or not rule.keys() & {"type", "enum"}:
        return
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    for each in choices:
        if get_origin(each) is Literal:
            assert set(get_args(each)) == set(rule["enum"]) - {None}, where
    choices = [str if get_origin(each) is Literal else each for each in choices]
    allowed = rule.get("type") or {JSON_TYPES[type(value)] for value in rule["enum"]}
    found = {"object" if is_typeddict(each) else JSON_TYPES[get_origin(each) or each] for each in choices}
    assert found == ({allowed} if isinstance(allowed, str) else set(allowed)), where
    for each in choices:
        if get_origin(each) is list:
            compare(get_args(each)[0], rule["items"], where, filled)
        elif is_typeddict(each):
            fields = {
                name: part
                for name, part in get_type_hints(each).items()
                if f"{where}.{name}" not in ONLY_IN_RESULTS
            }
            assert fields.keys() == rule["properties"].keys(), where
            assert each.__required_keys__ == {*rule.get("required", ()), *filled}, where
            for name, part in fields.items():
                numbered = ("id", "done", "status") if f"{where}.{name}" == "task.work_items" else ()
                compare(part, rule["properties"][name], f"{where}.{name}", numbered)


@pytest.mark.parametrize("kind", model.KINDS.values(), ids=model.KINDS)
def test_a_type_has_its_schemas_fields_and_requires_those_that_are_always_there(kind):
    compare(kind.type, schema._inlined(kind.schema_file), kind.name, ["$schema", "version", *kind.fill({})])


@pytest.mark.parametrize("kind", model.KINDS.values(), ids=model.KINDS)
def test_a_declaration_names_only_fields_that_exist(kind):
    merge = kind.merge
    paths = [kind.id_field, *kind.defaults, *kind.volatile, *kind.verbatim, *kind.long, *kind.references]
    for path in filter(
        None, [*paths, *merge.unit, *merge.atomic, *merge.latest, *(merge.numbered or ()), merge.identity]
    ):
        rule = schema._inlined(kind.schema_file)
        for name in path.split("."):
            assert name in rule["properties"], path
            rule = rule["properties"][name]


def test_the_store_and_the_merge_know_no_kind_by_name():
    kinds = {name.upper() for name in model.KINDS}
    for path in (*PACKAGE.glob("store/*.py"), PACKAGE / "sync/merge.py", PACKAGE / "sync/three_way.py"):
        names = {
            node.id for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Name)
        }
        assert not names & kinds, path


@pytest.mark.slow
def test_nine_in_ten_misspellings_are_type_errors(tmp_path):
    caught, missed = misspell.count(tmp_path)
    assert len(caught) >= 9 * len(missed), missed


@pytest.mark.slow
def test_each_module_can_be_the_first_that_is_imported(project):
    """Commands import what they need when they need it, so a cycle may show in only one of them."""
    program = """
import importlib, pkgutil, sys, turgit
for name in [each.name for each in pkgutil.walk_packages(turgit.__path__, "turgit.") if "__main__" not in each.name]:
    for loaded in [each for each in sys.modules if each.startswith("turgit")]:
        del sys.modules[loaded]
    importlib.import_module(name)
"""
    assert project.run(sys.executable, "-c", program).stderr == ""
