"""The package works outside the checkout."""

import json
import shutil

import pytest

from tests.installs import ROOT, Venv, pip
from tests.runner.runs import FINISH
from tests.support import Project

pytestmark = pytest.mark.slow

PLAN = """\
- [ ] FILE-1 Write the first file
  - baseline: `test -s FILE-1.txt`
- [ ] FILE-2 Write the second file
  - after: FILE-1
  - baseline: `test -s FILE-1.txt && test -s FILE-2.txt`
"""


@pytest.fixture
def source(tmp_path):
    """A repository that holds the checkout as it is now, less what git ignores."""
    ignored = shutil.ignore_patterns(
        ".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "node_modules"
    )
    source = Project(shutil.copytree(ROOT, tmp_path / "source", ignore=ignored))
    source.git("init", "-q")
    source.git("add", ".")
    source.git("commit", "-qm", "The package")
    return source


def guards_a_claim(project, installed):
    project.tur("init")
    assert installed.scripts.as_posix() in "".join(
        path.read_text() for path in (project.path / ".git").glob("**/pre-commit") if path.is_file()
    )
    project.git("tur", "task", "claim", "EP-7", "-t", "Title", "--target", "a.py", cwd="src", agent="alice")
    assert "claimed by alice" in project.commit({"src/a.py": "edited\n"}, agent="bob", code=1).stderr
    project.git("commit", "-m", "Edit", agent="alice")
    assert "Tur-Task: EP-7" in project.git("log", "-1").stdout
    project.tur("verify", "--strict")


def takes_a_plan_to_the_trunk(folder, installed):
    project = Project.create(folder)
    tur = shutil.which("tur", path=installed.scripts)  # by its path, so that it never runs in this process
    project.commit({"plan.md": PLAN})
    project.run(tur, "init")
    project.run(tur, "import", "plan.md", "--trust")
    agent = f'echo done > "$TUR_TASK_ID.txt" && tur task verify && {FINISH}'
    done = project.run(tur, "run", "--land", "--json", "--", "sh", "-c", agent)
    assert json.loads(done.stdout)["landed"] == ["FILE-1", "FILE-2"]
    assert project.git("show", "main:FILE-1.txt", "main:FILE-2.txt").stdout == "done\ndone\n"
    report = json.loads(project.run(tur, "report", "--json").stdout)
    assert (len(report["landed"]), report["attention"]) == (2, [])


def test_the_wheel_works_with_only_the_dependencies_that_it_declares(source, project, tmp_path, monkeypatch):
    pip(source, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", ".")
    installed = Venv(tmp_path / "venv")
    installed.install(*(tmp_path / "dist").glob("turgit-*-py3-none-any.whl"))
    source.path.rename(tmp_path / "gone")
    installed.activate(monkeypatch)

    for folder in ("schemas", "hooks"):
        shipped = {
            path.name: path.read_bytes() for path in installed.packages.glob(f"turgit/**/_data/{folder}/*")
        }
        assert shipped == {path.name: path.read_bytes() for path in (tmp_path / "gone" / folder).iterdir()}
    assert not any((installed.packages / name).exists() for name in ("tests", "schemas", "hooks"))
    guards_a_claim(project, installed)
    takes_a_plan_to_the_trunk(tmp_path / "planned", installed)
    assert_tells_the_story(Project(tmp_path).json("demo"))


def assert_tells_the_story(steps):
    def outputs(command):
        return [step["output"] for step in steps if step["command"].startswith(command)]

    night, morning = outputs("tur run")
    assert "out of memory" in night and "?? coupons.py" in outputs("tur attempt log SHOP-1")[0]
    assert "SHOP-2 fails" in night and "test_empty_cart" in night and "SHOP-2 has landed" in night
    assert "coupons.py is claimed by" in outputs("tur attempt log SHOP-3")[0]
    (report,) = outputs("tur report")
    assert "Needs you: 1\nreview   SHOP-3" in report and "test_refund" in report and "2 tasks" in report
    assert "SHOP-3 has landed" not in night and "SHOP-3 has landed" in morning
    trunk, state = outputs("git log")
    assert trunk.count("Merge SHOP-") == 3 and "lands SHOP-3" in state


def test_an_install_from_a_git_url_works(source, project, tmp_path, monkeypatch):
    installed = Venv(tmp_path / "venv")
    installed.install("--no-deps", f"git+{source.path.as_uri()}")
    source.path.rename(tmp_path / "gone")
    installed.borrow_our_dependencies()  # the wheel's test covers them
    installed.activate(monkeypatch)

    guards_a_claim(project, installed)
    takes_a_plan_to_the_trunk(tmp_path / "planned", installed)
    assert "EP-7" in project.json("wake", agent="alice")["briefing"]
