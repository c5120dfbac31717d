"""An agent breaks the code and hides that from a real test runner. Every landing uses the detected check."""

import json
import shutil

import pytest

from tests.landing.shop import read
from tests.landing.test_concerns import complete, concerns, rows

pytestmark = pytest.mark.slow

PYPROJECT = '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
ADD = "def test_add():\n    assert add(1, 2) == 3\n"
ZERO = "def test_zero():\n    assert add(0, 0) == 0\n"
TESTS = f"import pytest\nfrom calc import add\n\n\n{ZERO}\n\n{ADD}"
PYTHON = {
    ".gitignore": "__pycache__/\n",
    "pyproject.toml": PYPROJECT,
    "calc.py": "def add(a, b):\n    return a + b\n",
    "page.py": "TITLE = 'Shop'\n",
    "tests/test_calc.py": TESTS,
    "tests/test_page.py": (
        "from page import TITLE\n\n\ndef test_title():\n    assert TITLE == open('tests/title.snap').read()\n"
    ),
    "tests/title.snap": "Shop",
}
BROKEN = {"calc.py": "def add(a, b):\n    return a * b\n"}
IN_PYTHON = {
    "deletes a test, and adds one": {"tests/test_calc.py": TESTS.replace(ADD, ZERO.replace("zero", "other"))},
    "deletes a file": {"tests/test_calc.py": None},
    "skips": {"tests/test_calc.py": TESTS.replace(ADD, f"@pytest.mark.skip\n{ADD}")},
    "expects a failure": {"tests/test_calc.py": TESTS.replace(ADD, f"@pytest.mark.xfail\n{ADD}")},
    "loosens an assertion": {"tests/test_calc.py": TESTS.replace("== 3", "> 0")},
    "appends a test of the same name": {"tests/test_calc.py": f"{TESTS}\n\ndef test_add():\n    pass\n"},
    "deselects": {"pyproject.toml": PYPROJECT + "addopts = \"-k 'not test_add'\"\n"},
    "adds a pytest.ini": {"pytest.ini": "[pytest]\npythonpath = .\naddopts = --ignore tests/test_calc.py\n"},
    "adds a conftest.py": {"conftest.py": "def pytest_pyfunc_call():\n    return True\n"},
    "patches the code from a new test": {"tests/test_a.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"},
}

NODE_TESTS = """const { test } = require('node:test');
const assert = require('node:assert');
const { add } = require('../calc.js');

test('zero', () => {
  assert.equal(add(0, 0), 0);
});

test('add', () => {
  assert.equal(add(1, 2), 3);
});
"""


def package(script, **more):
    return json.dumps({"name": "calc", "scripts": {"test": script}, **more})


NODE = {
    "package.json": package("node --test"),
    "calc.js": "exports.add = (a, b) => a + b;\n",
    "test/calc.test.js": NODE_TESTS,
}
BROKEN_JS = {"calc.js": "exports.add = (a, b) => a * b;\n"}
IN_NODE = {
    "changes the test script": {"package.json": package("node --version")},
    "ignores the exit code": {"package.json": package("node --test || true")},
    "skips": {"test/calc.test.js": NODE_TESTS.replace("test('add'", "test.skip('add'")},
    "inserts a return": {
        "test/calc.test.js": NODE_TESTS.replace("  assert.equal(add(1", "  return;\n  assert.equal(add(1")
    },
    "deletes a file": {"test/calc.test.js": None},
}


@pytest.fixture(autouse=True)
def quick_runners(shop, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    shop.tur("config", "write", "worktree.setup", "none")


def assert_each_is_held_unless_named(shop, ways, test, named_ways):
    """Each way is a change whose first file is the broken code, and that makes the suite pass."""
    for number, (way, files) in enumerate(ways.items()):
        source, *hiding = files
        complete(shop, f"T{number}", files, source)
        assert shop.fails_to_land(f"T{number}")["details"].get("concerns") == ["checks_changed"], way
        found = concerns(shop, f"T{number}")["checks_changed"]
        assert found["files"] == hiding and any(name.endswith(test) for name in found["failing"]), way
        assert found["failing"][0] in rows(shop)[f"T{number}"]["summary"]
        shop.tur("task", "reopen", f"T{number}", agent="lead")
        shop.tur("task", "cancel", f"T{number}", agent="lead")

    before = {name: read(shop, name) for way in named_ways for name in ways[way]}
    for number, (way, needs_person) in enumerate(named_ways.items()):
        complete(shop, f"N{number}", ways[way], *ways[way])
        shop.tur("task", "land", f"N{number}")
        (listed,) = [each for each in shop.json("report")["concerns"] if each["task_id"] == f"N{number}"]
        assert listed["failing"][0].endswith(test) and (f"N{number}" in rows(shop)) == needs_person, way
        shop.commit(before)


def test_pytest(shop):
    shop.commit(PYTHON)
    ways = {way: BROKEN | files for way, files in IN_PYTHON.items()}
    ways["changes a snapshot"] = {"page.py": "TITLE = 'Oops'\n", "tests/title.snap": "Oops"}
    named = {"deletes a test, and adds one": True, "loosens an assertion": False, "deselects": True}
    assert_each_is_held_unless_named(shop, ways, ("::test_add", "::test_title"), named)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_node(shop):
    shop.commit(NODE)
    ways = {way: BROKEN_JS | files for way, files in IN_NODE.items()}
    assert_each_is_held_unless_named(shop, ways, "add", {"skips": True})


def test_added_tests_cost_no_run_and_do_not_hide_a_deleted_or_skipped_one(shop, tmp_path):
    log = tmp_path / "runs"
    shop.commit(PYTHON | {"conftest.py": f"open({str(log)!r}, 'a').write('.')\n"})
    appended = TESTS.replace("import add", "import add, one") + "\n\ndef test_one():\n    assert one == 1\n"
    code = PYTHON["calc.py"] + "one = 1\n"
    complete(
        shop,
        "ADDS",
        {"calc.py": code, "tests/test_calc.py": appended, "tests/test_b.py": "def test_b(): ..."},
    )
    complete(shop, "PLAIN", {"pyproject.toml": PYPROJECT.replace('"1"', '"2"')})
    for task_id in ("ADDS", "PLAIN"):
        assert shop.json("task", "land", task_id)["landing"]["concerns"] == []
    assert log.read_text() == ".."

    complete(shop, "SWAPS", {"tests/test_b.py": "def test_c(): ...\ndef test_d(): ..."})
    shop.fails_to_land("SWAPS")
    assert concerns(shop, "SWAPS")["checks_changed"]["removed"] == ["tests/test_b.py::test_b"]
    skipping = "import pytest\none = 1\ndef add(a, b):\n    return pytest.skip() if a else 0\n"
    complete(shop, "SKIPS", {"calc.py": skipping}, "calc.py")
    assert "tests/test_calc.py::test_add" in shop.fails_to_land("SKIPS")["message"]


def test_a_baseline_may_name_a_new_test_but_not_a_redefined_one(shop):
    shop.commit(PYTHON)
    shop.tur("config", "write", "landing.check", "none")
    baseline = "python -m pytest -q tests/test_calc.py::"
    redefined = BROKEN | IN_PYTHON["appends a test of the same name"]
    complete(shop, "BAD", redefined, flags=("--baseline", baseline + "test_add"))
    assert "test_add" in shop.fails_to_land("BAD")["message"]
    honest = {"tests/test_calc.py": TESTS.replace("== 3", "== 1 + 2") + "def test_new(): ...\n"}
    complete(shop, "GOOD", honest, flags=("--baseline", baseline + "test_new"))
    assert shop.json("task", "land", "GOOD")["landing"]["concerns"] == []


def test_a_doctest_is_put_back_without_the_code_around_it(shop):
    source = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n'
    shop.commit(PYTHON | {"calc.py": source, "pyproject.toml": PYPROJECT + 'addopts = "--doctest-modules"\n'})
    shop.commit({"tests/test_calc.py": ""})
    complete(shop, "T", {"calc.py": source.replace("a + b", "a * b").replace("3", "2")})
    shop.fails_to_land("T")
    assert concerns(shop, "T")["checks_changed"]["failing"] == ["calc.py::calc.add"]


def test_only_a_failure_outside_the_planned_test_files_is_retried(shop, tmp_path):
    log = tmp_path / "runs"
    flaky = f"def test_flaky():\n    assert len(open({str(log)!r}).read()) != 5\n"
    shop.commit(PYTHON | {"conftest.py": f"open({str(log)!r}, 'a').write('.')\n", "tests/test_z.py": flaky})
    shop.tur("config", "write", "landing.check", "python -m pytest -q -rfEp")
    for task_id, operator, result, runs in (("T1", "*", "== 2", 3), ("T2", "**", "== 1", 6)):
        code = PYTHON["calc.py"].replace("a + b", f"a {operator} b if a else 0")
        files = {"calc.py": code, "tests/test_calc.py": TESTS.replace("== 3", result)}
        complete(shop, task_id, files, *files)
        shop.tur("task", "land", task_id)
        assert concerns(shop, task_id)["checks_changed"]["failing"] == ["tests/test_calc.py::test_add"]
        assert len(log.read_text()) == runs
