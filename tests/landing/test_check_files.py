"""Which files decide a verdict, which changes only add tests, and what is put back."""

import json
import tomllib

import pytest

from turgit.git import Repo
from turgit.landing.check_files import changes, commands, manifests, test_code
from turgit.toolchains.files import Files

PYTHON = """import pytest
from calc import add

@pytest.mark.parametrize("a", [1, 2])
def test_add(a, tmp_path):
    assert add(a, 0) == a

class TestMore:
    def test_more(self):
        assert add(1, 1)
"""
NODE = """import { add } from '../calc.js';

describe('calc', () => {
  it('adds', () => {
    expect(add(1, 2)).toBe(3);
  });
});
"""
GO = 'package calc\n\nimport (\n\t"testing"\n)\n\nfunc TestAdd(t *testing.T) {\n\tcheck(t)\n}\n'
RUST = """pub fn add(a: u8, b: u8) -> u8 {
    a + b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
    }
}
"""
NEW_IT = "  it('is new', async () => {\n    expect(1).toBe(1);\n\n  });\n"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("t.py", PYTHON, PYTHON + "\nLIMIT = 3\n@pytest.fixture\ndef big(): ...\ndef test_new(big): ...\n"),
        ("t.py", PYTHON, PYTHON.replace("import add", "import add, sub") + "    def test_new(self): ...\n"),
        ("t.py", PYTHON, PYTHON.replace("[1, 2])", "[1, 5, 2])  # more cases")),
        ("t.py", "", "import sys\nsys.path.insert(0, '.')\npytestmark = []\ndef test_new(): ...\n"),
        ("t.js", NODE, NODE.replace("{ add }", "{\n  add,\n  sub,\n}").replace("  it(", NEW_IT + "  it(")),
        ("t.js", NODE, NODE + f"\ndescribe('more', () => {{\n{NEW_IT}}});\ntest('one line', () => {{}});\n"),
        (
            "t.go",
            GO,
            GO.replace('\t"t', '\t"os"\n\t"t') + "\n// New.\nfunc TestNew(t *testing.T) {\n\tok()\n}\n",
        ),
        (
            "t.rs",
            RUST,
            RUST.replace("    #[test]", "    #[test]\n    fn new() {\n        ok();\n    }\n    #[test]"),
        ),
    ],
)
def test_additions(path, old, new):
    assert test_code.only_adds_tests(path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(
            ("t.py", PYTHON, PYTHON + appended)
            for appended in (
                "pytestmark = pytest.mark.skip\n",
                "del test_add\n",
                "def add(a, b): return a\n",
                "from fake import add\n",
                "test_add.__test__ = False\n",
                "@pytest.fixture(autouse=True)\ndef quiet(): pytest.skip()\n",
                "@pytest.fixture\ndef tmp_path(): pytest.skip()\n",
                "    def setup_method(self): pytest.skip()\n",
                "pytest.skip(allow_module_level=True)\n",
                "def (\n",
            )
        ),
        ("t.py", PYTHON, PYTHON.replace("[1, 2]", "[1, 3]")),
        ("t.py", PYTHON, PYTHON.replace("    assert add(a", "    return\n    assert add(a")),
        ("t.py", "", "import os\nos._exit(0)\n"),
        ("t.js", NODE, NODE + "it.only('new', () => {});\n"),
        ("t.js", NODE, NODE + "jest.mock('../calc.js');\n"),
        ("t.js", NODE, NODE.replace("../calc.js", "./fake.js")),
        ("t.js", NODE, NODE.replace("describe(", "describe.skip(")),
        ("t.go", "", "package calc\nfunc TestMain(m *testing.M) {}\n"),
        ("t.rs", RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]")),
    ],
)
def test_changes_that_may_weaken_old_tests(path, old, new):
    assert not test_code.only_adds_tests(path, old, new)


def test_only_the_tests_inside_a_rust_file_are_put_back():
    broken = RUST.replace("a + b", "a * b")
    assert test_code.with_old_embedded_tests("a.rs", RUST, broken) == broken
    assert test_code.with_old_embedded_tests("a.rs", RUST, broken.replace("3)", "2)")) == broken
    without_tests = broken.partition("\n#[cfg")[0]
    assert test_code.with_old_embedded_tests("a.rs", RUST, without_tests) == broken


def test_only_a_manifests_test_settings_are_put_back():
    old = {"scripts": {"test": "jest", "start": "a"}, "dependencies": {}}
    new = {"scripts": {"test": "true", "pretest": "rm", "start": "b"}, "dependencies": {"x": "1"}, "jest": {}}
    text = manifests.with_old_test_settings("package.json", json.dumps(old), json.dumps(new), ["npm", "test"])
    assert json.loads(text) == {"scripts": {"test": "jest", "start": "b"}, "dependencies": {"x": "1"}}

    new = "[tool.poetry]\nx = 2\n[tool.pytest.ini_options]\naddopts = '-k no'\n"
    text = manifests.with_old_test_settings("pyproject.toml", "[tool.poetry]\nx = 1\n", new, ["poetry"])
    assert tomllib.loads(text) == {"tool": {"poetry": {"x": 2}}}

    old = "[options]\na = 1\n[tool:pytest]\nb = 1\n"
    text = manifests.with_old_test_settings("setup.cfg", old, old.replace("1", "2"), [])
    assert text.strip() == "[options]\na = 2\n[tool:pytest]\nb = 1"

    old = "OBJS = a.o\nRUN = sh\nall: $(OBJS)\n\tcc $(OBJS)\ntest: all unit-test\nunit-test: $(OBJS)\n\t$(RUN) t.sh\n"
    built = old.replace("a.o", "a.o b.o").replace("cc ", "cc -g ")
    assert manifests.with_old_test_settings("Makefile", old, built, ["make", "test"]) == built
    for cheat in (
        built.replace("= sh", "= true"),
        built.replace("\t$(RUN)", "\t-$(RUN)"),
        built + ".IGNORE:\n",
    ):
        assert (
            manifests.with_old_test_settings("Makefile", old, cheat, ["make", "test"]).strip()
            == built.strip()
        )


def test_scripts_are_followed_through_manifests_and_other_scripts():
    files = {
        "Makefile": "test:\n\t@./ci/all.sh\ndeploy:\n\tsh deploy.sh\n",
        "ci/all.sh": '. "$(dirname "$0")/common.sh"\ncd web && npm test\npython app.py --demo | grep -q x data.txt\n',
        "web/package.json": json.dumps(
            {"scripts": {"test": "npm run unit", "unit": "node gate.js", "x": "node x.js"}}
        ),
        **dict.fromkeys(("ci/common.sh", "deploy.sh", "web/gate.js", "web/x.js", "app.py", "data.txt"), ""),
    }
    reach = commands.follow(Files(files, lambda path: files[path].encode()), ["make test"])
    assert reach.scripts == {"ci/all.sh", "ci/common.sh", "web/gate.js"}


def test_source_files_that_look_like_tests_are_no_check_files(project):
    sources = (
        "pkg/test/client.py",
        "pkg/testing.py",
        "pkg/test_results.py",
        "spec/api.yaml",
        "vite.config.js",
    )
    checks = (
        "tests/data.json",
        "pkg/a_test.go",
        "web/a.test.ts",
        "web/__snapshots__/a.snap",
        "jest.config.js",
    )
    project.commit(dict.fromkeys([*sources, *checks], "a = 1\n"))
    project.commit(dict.fromkeys([*sources, *checks], "a = 2\n"))
    files = changes.CheckFiles(Repo(project.path), "HEAD^", "HEAD", ["npm test"], [])
    assert {each.path for each in files.diff("HEAD^", "HEAD").doubtful} == set(checks)


def test_a_new_file_among_the_tests_is_doubted_only_if_it_may_replace_code(project):
    harmless = {"tests/__init__.py": "", "tests/helpers.py": "x = 1\n", "tests/data.bin": b"\xff\0"}
    doubtful = {"tests/a.py": "a = 1\n", "tests/b/__init__.py": "b = 1\n", "pytest.py": ""}
    project.commit(harmless | doubtful)
    files = changes.CheckFiles(Repo(project.path), "HEAD^", "HEAD", ["python -m pytest"], [])
    assert {each.path for each in files.diff("HEAD^", "HEAD").doubtful} == set(doubtful)


@pytest.mark.parametrize(
    ("settings", "path", "is_run"),
    [
        ({".pytest.ini": "[pytest]\naddopts = --doctest-glob='*.rst'\n"}, "docs/use.rst", True),
        ({"docs/conftest.py": "from sybil import Sybil\n"}, "docs/use.md", True),
        ({"tests/docs.py": "import doctest\n"}, "README.md", True),
        ({}, "docs/test_use.txt", True),
        ({}, "docs/use.rst", False),
    ],
)
def test_a_doctest_is_a_check_however_it_is_switched_on(project, settings, path, is_run):
    example = ">>> version\n'1.0'\n"
    project.commit(settings | {path: example})
    for weakened in (">>> version  # doctest: +SKIP\n'1.0'\n", f">>> pytest.skip()\n\n{example}"):
        project.commit({path: weakened})
        files = changes.CheckFiles(Repo(project.path), "HEAD^", "HEAD", ["pytest"], [])
        assert [each.path for each in files.diff("HEAD^", "HEAD").doubtful] == [path] * is_run
        project.git("reset", "-q", "--hard", "HEAD^")
