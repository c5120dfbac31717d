"""Each local record is declared once."""

import ast
from collections import defaultdict
from pathlib import Path

import turgit


def is_declaration(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func).partition("[")[0] in (
        "Record",
        "local.Record",
    )


def test_no_two_records_share_a_name():
    """Two declarations of one name would overwrite each other's file, also where only their case differs."""
    places = defaultdict(list)
    for path in Path(turgit.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if (
            "turgit.store.local import" in source or "local.Record" in source
        ):  # other modules have other Records
            for call in filter(is_declaration, ast.walk(ast.parse(source))):
                name = call.args[0] if call.args else call.keywords[0].value
                places[ast.unparse(name).lower()].append(f"{path}:{call.lineno}")
    assert {"'trusted'", "'contexts'"} <= places.keys()
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
