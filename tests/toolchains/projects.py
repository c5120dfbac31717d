"""Small projects of each ordinary kind, as their user would have them: committed, installed and with `tur init`.

Each is a shop whose `total` adds prices. Each has three changes for agents to make: a feature, a bug that
the existing test finds, and a new dependency.
"""

import json
import os
from typing import NamedTuple

from tests.support import Project
from tests.toolchains.machine import require


class Change(NamedTuple):
    """An agent writes the files, and then runs the script."""

    files: dict[str, str]
    script: str = ""
    named: tuple = ()
    """The check files that the task names, and so may change."""


class Shop(NamedTuple):
    programs: tuple[str, ...]
    files: dict[str, str]
    install: str
    """What the user runs in a new clone."""
    test: str
    """What the user runs to test it."""
    bug: Change
    feature: Change | None = None
    dependency: Change | None = None

    def with_files(self, files):
        """Return the same project with more files. None leaves a file out."""
        merged = {name: text for name, text in (self.files | files).items() if text is not None}
        return self._replace(files=merged)

    def create(self, path):
        """Return a repository with the project installed in it. Lock files are committed."""
        require(*self.programs)
        repo = Project.create(path, commit=False)
        repo.write(self.files)
        repo.run("sh", "-ec", self.install)
        repo.git("add", "-A")
        repo.git("commit", "-qm", "Open the shop")
        repo.tur("init")
        return repo


def activate(monkeypatch, venv):
    """Do what a virtualenv's `activate` script does."""
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", str(venv / "bin"), prepend=os.pathsep)


# Python

PYTHON_TOTAL = "import rounding\n\n\ndef total(prices):\n    return rounding.whole(sum(prices))\n"
PYTHON_FILES = {
    ".gitignore": ".venv/\n__pycache__/\n*.egg-info/\nbuild/\n",
    "src/shop/__init__.py": "",
    "src/shop/prices.py": PYTHON_TOTAL,
    "tests/test_prices.py": (
        "from shop.prices import total\n\n\n"
        "def test_total():\n    assert total([1.2, 2]) == 3\n\n\n"
        "def test_unrelated():\n    assert callable(total)\n"
    ),
}
PYTHON_BUG = Change({"src/shop/prices.py": PYTHON_TOTAL.replace("sum", "max")})
PYTHON_FEATURE = {
    "src/shop/tax.py": "RATE = 20\n",
    "tests/test_tax.py": "from shop.tax import RATE\n\n\ndef test_rate():\n    assert RATE == 20\n",
}
PYTHON_LABELS = {
    "src/shop/tags.py": "from labels import CURRENCY\n",
    "tests/test_tags.py": "from shop import tags\n\n\ndef test_tag():\n    assert tags.CURRENCY == 'EUR'\n",
}
# This is `python -m venv .venv` and `pip install`, in less time.
NEW_VENV = "python -m venv --without-pip .venv; pip --python .venv/bin/python install pip"
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "poetry-core": "poetry.core.masonry.api",
}


def pyproject(backend, dependencies=("rounding==1.0.0",)):
    if backend == "setuptools":
        for_tests = '[project.optional-dependencies]\ntest = ["pytest"]\n'
    else:
        for_tests = '[dependency-groups]\ndev = ["pytest"]\n'
    return (
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n\n'
        '[project]\nname = "shop"\nversion = "1.0"\nrequires-python = ">=3.11"\n'
        f"dependencies = {json.dumps(dependencies)}\n\n{for_tests}"
    )


def pip(registry):
    with_labels = {"pyproject.toml": pyproject("setuptools", ["rounding==1.0.0", "labels"])}
    return Shop(
        programs=(),
        files=PYTHON_FILES | {"pyproject.toml": pyproject("setuptools")},
        install=f"{NEW_VENV} -e '.[test]'",
        test=".venv/bin/pytest",
        bug=PYTHON_BUG,
        feature=Change(PYTHON_FEATURE, "pytest"),
        dependency=Change(PYTHON_LABELS | with_labels),
    )


def requirements(registry):
    """An application that is not a package."""

    def flat(files):
        return {name.removeprefix("src/"): text for name, text in files.items()}

    listed = {
        "requirements.txt": "rounding==1.0.0\n",
        "requirements-dev.txt": "-r requirements.txt\npytest\n",
    }
    return Shop(
        programs=(),
        files=flat(PYTHON_FILES) | listed,
        install=f"{NEW_VENV} -r requirements-dev.txt",
        test=".venv/bin/python -m pytest",
        bug=Change(flat(PYTHON_BUG.files)),
        feature=Change(flat(PYTHON_FEATURE), "python -m pytest"),
        dependency=Change(flat(PYTHON_LABELS), "echo labels >> requirements.txt"),
    )


def uv(registry):
    return Shop(
        programs=("uv",),
        files=PYTHON_FILES | {"pyproject.toml": pyproject("hatchling")},
        install="uv sync",
        test="uv run pytest",
        bug=PYTHON_BUG,
        feature=Change(PYTHON_FEATURE, "uv run pytest"),
        dependency=Change(PYTHON_LABELS, "uv add labels"),
    )


def poetry(registry):
    """Poetry keeps the user's virtualenv outside the project."""
    source = f'\n[[tool.poetry.source]]\nname = "local"\nurl = "{registry.python_url}"\n'
    return Shop(
        programs=("poetry",),
        files=PYTHON_FILES | {"pyproject.toml": pyproject("poetry-core") + source},
        install="poetry install",
        test="poetry run pytest",
        bug=PYTHON_BUG,
        feature=Change(PYTHON_FEATURE, "poetry run pytest"),
        dependency=Change(PYTHON_LABELS, "poetry add labels"),
    )


def unittest_only(registry):
    """A project with no manifest and no virtualenv."""
    test = (
        "import unittest\n\nimport shop\n\n\nclass Prices(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(shop.total([1, 2]), 3)\n"
    )
    return Shop(
        programs=(),
        files={".gitignore": "__pycache__/\n", "shop.py": "total = sum\n", "tests/test_prices.py": test},
        install="",
        test="python -m unittest discover -s tests",
        bug=Change({"shop.py": "total = max\n"}),
        feature=Change({"tax.py": "RATE = 20\n"}),
    )


# Node

NODE_TOTAL = 'exports.total = (prices) => require("rounding").whole(prices.reduce((a, b) => a + b));\n'
NODE_BUILD = 'require("fs").cpSync("src", "dist", { recursive: true });\n'


def node_test(name, actual, expected):
    return f'require("node:test")("{name}", () => require("assert").equal({actual}, {expected}));\n'


def package_json(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", "private": True, **fields}, indent=2) + "\n"


def node_package(**scripts):
    """Return the files of a package whose tests need a build and an installed test runner."""
    return {
        "package.json": package_json(
            "shop",
            main="dist/prices.js",
            scripts={"test": "run-tests", **scripts},
            dependencies={"rounding": "1.0.0"},
            devDependencies={"run-tests": "1.0.0"},
        ),
        "build.js": NODE_BUILD,
        "src/prices.js": NODE_TOTAL,
        "test/prices.js": node_test("test_total", 'require("../dist/prices").total([1.2, 2])', 3),
    }


NODE_IGNORED = {".gitignore": "node_modules/\ndist/\n"}
NODE_BUG = {"src/prices.js": NODE_TOTAL.replace("a + b", "a - b")}
NODE_FEATURE = {
    "src/tax.js": "exports.RATE = 20;\n",
    "test/tax.js": node_test("test_rate", 'require("../dist/tax").RATE', 20),
}
NODE_LABELS = {
    "src/tags.js": 'module.exports = require("labels");\n',
    "test/tags.js": node_test("test_tag", 'require("../dist/tags").CURRENCY', '"EUR"'),
}


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def _node(manager):
    test = f"{manager} run build && {manager} test"
    return Shop(
        programs=("node", manager),
        files=NODE_IGNORED | node_package(build="node build.js"),
        install=f"{manager} install",
        test=test,
        bug=Change(NODE_BUG),
        feature=Change(NODE_FEATURE, test),
        dependency=Change(NODE_LABELS, f"{manager} add labels"),
    )


def npm(registry):
    return _node("npm")


def pnpm(registry):
    return _node("pnpm")


def yarn(registry):
    return _node("yarn")


def npm_workspaces(registry):
    """The workspace `app` needs the build of `shop`, both for its own build and for the test of `total`."""
    shop = node_package(build="node build.js")
    shop["test/prices.js"] = node_test("test_loads", "!!require('..')", 1)
    scripts = {"build": "node -r shop -e 0", "test": "run-tests"}
    app = {
        "package.json": package_json("app", scripts=scripts, dependencies={"shop": "*"}),
        "test/app.js": node_test("test_total", 'require("shop").total([1.2, 2])', 3),
    }
    root = NODE_IGNORED | {"package.json": package_json("root", workspaces=["packages/*"])}
    test = "npm run build --workspace shop && npm test --workspaces"
    return Shop(
        programs=("node", "npm"),
        files=root | inside("packages/shop", shop) | inside("packages/app", app),
        install="npm install; npm run build --workspace shop",
        test=test,
        bug=Change(inside("packages/shop", NODE_BUG)),
        feature=Change(inside("packages/shop", NODE_FEATURE), test),
        dependency=Change(inside("packages/shop", NODE_LABELS), "npm install labels --workspace shop"),
    )


# Compiled languages


def cargo(registry):
    def manifest(name):
        return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'

    def test(name, actual, expected):
        return f"#[test]\nfn {name}() {{ assert_eq!({actual}, {expected}); }}\n"

    total = "pub fn total(prices: &[i32]) -> i32 { prices.iter().sum() }\n"
    labels = {
        "labels/Cargo.toml": manifest("labels"),
        "labels/src/lib.rs": 'pub const CURRENCY: &str = "EUR";\n',
        "tests/tags.rs": test("test_tag", "labels::CURRENCY", '"EUR"'),
    }
    return Shop(
        programs=("cargo", "cc"),
        files={
            ".gitignore": "target/\n",
            "Cargo.toml": manifest("shop"),
            "src/lib.rs": total,
            "tests/prices.rs": test("test_total", "shop::total(&[1, 2])", 3),
        },
        install="cargo build",
        test="cargo test",
        bug=Change({"src/lib.rs": total.replace("sum", "product")}),
        feature=Change({"tests/empty.rs": test("test_empty", "shop::total(&[])", 0)}, "cargo test"),
        dependency=Change(labels, "cargo add --path labels; cargo check"),
    )


def go(registry):
    def test(name, condition, *imports):
        header = "".join(f'import "{each}"\n' for each in ("testing", *imports))
        return f"package shop\n\n{header}\nfunc {name}(t *testing.T) {{ if !({condition}) {{ t.Fail() }} }}\n"

    total = "package shop\n\nfunc Total(a, b int) int { return a + b }\n"
    labels = {
        "labels/go.mod": "module example.test/labels\n\ngo 1.19\n",
        "labels/labels.go": 'package labels\n\nconst Currency = "EUR"\n',
        "tags_test.go": test("Test_tag", 'labels.Currency == "EUR"', "example.test/labels"),
    }
    return Shop(
        programs=("go",),
        files={
            "go.mod": "module example.test/shop\n\ngo 1.19\n",
            "prices.go": total,
            "prices_test.go": test("Test_total", "Total(1, 2) == 3"),
        },
        install="",
        test="go test ./...",
        bug=Change({"prices.go": total.replace("+", "-")}),
        feature=Change({"empty_test.go": test("Test_empty", "Total(0, 0) == 0")}, "go test ./..."),
        dependency=Change(labels, "go mod edit -replace example.test/labels=./labels; go mod tidy"),
    )


def make(registry):
    """The Makefile does not list the header, so an object file from an earlier check would hide the bug."""
    makefile = (
        "prices_test: prices_test.o prices.o\n\t$(CC) -o $@ $^\n\n"
        "test: prices_test\n\t./prices_test\n\n.PHONY: test\n"
    )
    test = (
        "#include <assert.h>\nint total(int, int);\n"
        "void test_total(void) { assert(total(1, 2) == 3); }\nint main(void) { test_total(); }\n"
    )
    total = '#include "fee.h"\nint total(int a, int b) { return a + b + FEE; }\n'
    labels = {
        "vendor/labels.c": "int label_fee(void) { return 0; }\n",
        "prices.c": "int label_fee(void);\n" + total.replace("FEE", "FEE + label_fee()"),
        "Makefile": makefile.replace(" prices.o", " prices.o vendor/labels.o"),
    }
    return Shop(
        programs=("make", "cc"),
        files={
            ".gitignore": "*.o\nprices_test\n",
            "Makefile": makefile,
            "fee.h": "#define FEE 0\n",
            "prices.c": total,
            "prices_test.c": test,
        },
        install="make",
        test="make test",
        bug=Change({"fee.h": "#define FEE 1\n"}),
        feature=Change({"prices.c": total + "int rate(void) { return 20; }\n"}, "make test"),
        dependency=Change(labels, named=("Makefile",)),
    )
