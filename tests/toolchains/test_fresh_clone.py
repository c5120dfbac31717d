"""After any series of changes, a landing's verdict is that of a fresh clone that is set up from scratch.

TUR_TEST_CHANGES=100 makes the series longer, and TUR_TEST_SEED picks another one.
"""

import json
import os
import random
import re
import shutil

import pytest

from tests.support import Project
from tests.toolchains import projects
from tests.toolchains.plans import assert_checked, assert_refused
from tests.toolchains.projects import activate

pytestmark = pytest.mark.slow
CHANGES = int(os.environ.get("TUR_TEST_CHANGES", "10"))
SEED = os.environ.get("TUR_TEST_SEED", "1")

# In both languages a build copies data/ into an ignored folder, which it never cleans. The test wants the
# numbers in that folder to add up to 5, and the number in the submodule to be 7.
PYTHON_FILES = {
    "tests/conftest.py": "import shutil\n\nshutil.copytree('data', 'build', dirs_exist_ok=True)\n",
    "tests/test_data.py": (
        "from pathlib import Path\n\n\n"
        "def test_build():\n    assert sum(int(each.read_text()) for each in Path('build').glob('*.txt')) == 5\n\n\n"
        "def test_submodule():\n    assert int(Path('rates/rate.txt').read_text()) == 7\n"
    ),
}
NODE_FILES = {
    "build.js": projects.NODE_BUILD + 'require("fs").cpSync("data", "dist/data", { recursive: true });\n',
    "test/data.js": (
        'const fs = require("fs");\nconst read = (path) => Number(fs.readFileSync(path));\n'
        'const built = fs.readdirSync("dist/data").map((name) => read(`dist/data/${name}`));\n'
        + projects.node_test("test_build", "built.reduce((a, b) => a + b)", 5)
        + projects.node_test("test_submodule", 'read("rates/rate.txt")', 7)
    ),
}


class Changes:
    """Makes random changes in a worktree. Each is meant to be sound or not, but the fresh clone decides."""

    KINDS = ("source", "lock_file", "deleted_file", "build_output", "submodule")

    def __init__(self, kind, chance):
        self.kind = kind
        self.chance = chance
        self.is_python = kind in ("pip", "uv")
        self.sources = "src/shop" if self.is_python else "src"
        self.suffix = ".py" if self.is_python else ".js"

    def source(self, work, sound):
        """Write `total`, with or without the dependency, and move its arithmetic to a new module."""
        helper = f"helper{self.chance.randrange(10**6)}"
        uses_dependency = self.chance.random() < 0.7
        if self.is_python:
            whole = "from rounding import whole" if uses_dependency else "whole = round"
            prices = f"from shop.{helper} import add\n{whole}\ntotal = lambda prices: whole(add(prices))\n"
            arithmetic = f"add = {'sum' if sound else 'max'}\n"
        else:
            whole = 'require("rounding").whole' if uses_dependency else "Math.round"
            prices = f'exports.total = (prices) => {whole}(prices.reduce(require("./{helper}")));\n'
            arithmetic = f"module.exports = (a, b) => a {'+' if sound else '-'} b;\n"
        files = {f"prices{self.suffix}": prices, f"{helper}{self.suffix}": arithmetic}
        work.write(projects.inside(self.sources, files))

    def lock_file(self, work, sound):
        """Change the dependency's version, or remove the dependency."""
        version = self.chance.choice(["1.0.0", "1.1.0"] if sound else ["2.0.0", None])
        if self.is_python:
            backend = "setuptools" if self.kind == "pip" else "hatchling"
            work.write(
                {"pyproject.toml": projects.pyproject(backend, [f"rounding=={version}"] if version else [])}
            )
        else:
            manifest = json.loads((work.path / "package.json").read_text())
            manifest["dependencies"] = {"rounding": version} if version else {}
            work.write({"package.json": json.dumps(manifest, indent=2) + "\n"})
        if self.kind == "uv":
            work.run("uv", "lock")
        elif self.kind == "npm":
            work.run("npm", "install", "--package-lock-only")

    def deleted_file(self, work, sound):
        """Delete a module that nothing imports, or one that is needed."""
        folder = work.path / self.sources
        prices = folder / f"prices{self.suffix}"
        imported = re.findall(r"helper\d+", prices.read_text())
        helpers = sorted(folder.glob("helper*"))
        if sound:
            candidates = [each for each in helpers if each.stem not in imported]
        else:
            candidates = [prices, *(each for each in helpers if each.stem in imported)]
        if candidates:
            self.chance.choice(candidates).unlink()

    def build_output(self, work, sound):
        """Rename the build's input, so that old output would count twice. Or remove it, or add to it."""
        (old,) = work.path.glob("data/fee*.txt")
        new = old.with_name(f"fee{self.chance.randrange(10**6)}.txt")
        if sound:
            old.rename(new)
        elif self.chance.random() < 0.5:
            old.unlink()
        else:
            new.write_text("1")

    def submodule(self, work, sound):
        tag = self.chance.choice(["good1", "good2"] if sound else ["bad"])
        work.git("checkout", "-q", tag, cwd="rates")


def create_shop(kind, registry, tmp_path):
    rates = Project.create(tmp_path / "rates", commit=False)
    for tag, rate in (("bad", "8"), ("good1", "07"), ("good2", "007"), ("start", "7")):
        rates.commit({"rate.txt": rate})
        rates.git("tag", tag)
    shop = getattr(projects, kind)(registry)
    own_files = NODE_FILES if kind == "npm" else PYTHON_FILES
    unused = "src/helper0.js" if kind == "npm" else "src/shop/helper0.py"
    shop = shop.with_files(own_files | {"data/fee.txt": "5", "data/zero.txt": "0", unused: "\n"})
    with_submodule = shop._replace(install=f"git submodule -q add {rates.path} rates; {shop.install}")
    return shop, with_submodule.create(tmp_path / "shop")


def passes_in_a_fresh_clone(shop, repo, branch, env):
    clone = Project(repo.path.with_name("fresh"))
    repo.git("clone", "-q", "--recurse-submodules", "--branch", branch, ".", clone.path)
    clone.run("sh", "-ec", shop.install, env=env)
    passed = clone.run("sh", "-ec", shop.test, env=env, code=None).returncode == 0
    shutil.rmtree(clone.path)
    return passed


@pytest.mark.parametrize("kind", ["pip", "uv", "npm"])
def test_every_verdict_is_that_of_a_fresh_clone(kind, registry, tmp_path, monkeypatch):
    shop, repo = create_shop(kind, registry, tmp_path)
    new_shell = {"PATH": os.environ["PATH"], "VIRTUAL_ENV": ""}
    if kind == "pip":
        activate(monkeypatch, repo.path / ".venv")
    monkeypatch.setenv("TUR_AGENT_ID", "worker")
    chance = random.Random(f"{SEED} {kind}")
    changes = Changes(kind, chance)
    verdicts = set()
    deck = []
    for number in range(CHANGES):
        if not deck:  # every ten changes have each kind twice, once sound and once not
            deck = [(name, sound) for name in Changes.KINDS for sound in (True, False)]
            chance.shuffle(deck)
        name, sound = deck.pop()
        task_id = f"T{number}"
        work = Project(repo.json("task", "start", task_id, "-t", name)["worktree"])
        getattr(changes, name)(work, sound)
        work.write({"CHANGES": task_id})
        work.git("add", "-A")
        work.git("commit", "-qm", f"Do {task_id}")
        work.tur("task", "complete")

        # The branch starts at the trunk's tip, so it has the same files as the merge.
        expected = passes_in_a_fresh_clone(shop, repo, f"task/{task_id}", new_shell)
        landing = repo.tur("task", "land", task_id, code=None)
        print(f"{task_id}: {name}, sound: {sound}, fresh clone passes: {expected}")
        assert (landing.returncode == 0) == expected, landing.stdout + landing.stderr
        if expected:
            assert_checked(repo, task_id)
        else:
            assert_refused(repo, task_id, "fails the project's tests")
        verdicts.add(expected)
    assert verdicts == {True, False}
