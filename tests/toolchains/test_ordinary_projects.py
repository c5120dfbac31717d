"""With no settings, `tur run --land` lands sound work and refuses broken work, with each real toolchain."""

import os

import pytest

from tests.support import Project
from tests.toolchains import projects
from tests.toolchains.machine import install_python
from tests.toolchains.plans import assert_checked, assert_refused, run_plan
from tests.toolchains.projects import Change, activate, inside, pyproject

pytestmark = pytest.mark.slow
TOTAL_TEST = "est_total"  # Go spells it with a capital


@pytest.mark.parametrize(
    "kind", ["pip", "requirements", "uv", "poetry", "npm_workspaces", "pnpm", "yarn", "cargo", "go", "make"]
)
def test_a_feature_and_a_new_dependency_land_and_a_bug_does_not(kind, registry, tmp_path, monkeypatch):
    shop = getattr(projects, kind)(registry)
    repo = shop.create(tmp_path / "shop")
    if kind in ("pip", "requirements"):
        activate(monkeypatch, repo.path / ".venv")
    landed = run_plan(repo, FEATURE=shop.feature, BUG=shop.bug, DEPENDENCY=shop.dependency)
    assert landed == ["FEATURE", "DEPENDENCY"]
    assert_checked(repo, *landed)
    assert_refused(repo, "BUG", TOTAL_TEST)
    assert not list(tmp_path.glob("shop.worktrees/_kept/*")), "all that the tools wrote can be made again"


def assert_only_the_feature_lands(repo, shop):
    assert run_plan(repo, FEATURE=shop.feature, BUG=shop.bug) == ["FEATURE"]
    assert_checked(repo, "FEATURE")
    assert_refused(repo, "BUG", TOTAL_TEST)


def test_a_project_with_only_unittest(registry, tmp_path):
    shop = projects.unittest_only(registry)
    assert_only_the_feature_lands(shop.create(tmp_path / "shop"), shop)


def test_a_refusal_records_the_check_that_failed(registry, tmp_path):
    shop = projects.unittest_only(registry)
    repo = shop.create(tmp_path / "shop")
    work = Project(repo.json("task", "start", "BUG", "-t", "Add a bug")["worktree"])
    work.commit(shop.bug.files)
    work.tur("task", "complete")
    repo.tur("task", "land", "BUG", code=1)
    assert [each["passed"] for each in repo.json("task", "show", "BUG")["landing"]["checks"]] == [False]


def test_a_virtualenv_that_is_not_activated(registry, tmp_path, monkeypatch):
    shop = projects.pip(registry)
    repo = shop.create(tmp_path / "shop")
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # so the packages can only come from that virtualenv
    assert_only_the_feature_lands(repo, shop)


def test_a_python_that_is_no_virtualenv_and_holds_the_editable_install(registry, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(install_python(tmp_path / "python", registry)), prepend=os.pathsep)
    shop = projects.pip(registry)._replace(install="pip install -e '.[test]'")
    repo = shop.create(tmp_path / "shop")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert_only_the_feature_lands(repo, shop)


@pytest.mark.parametrize("kind", ["pip", "requirements"])
def test_a_removed_dependency_cannot_be_imported_though_the_user_still_has_it(
    kind, registry, tmp_path, monkeypatch
):
    repo = getattr(projects, kind)(registry).create(tmp_path / "shop")
    activate(monkeypatch, repo.path / ".venv")
    if kind == "pip":
        module = "src/shop/prices.py"
        removal = {"pyproject.toml": pyproject("setuptools", [])}
    else:
        module = "shop/prices.py"
        removal = {"requirements.txt": ""}
    landed = run_plan(
        repo,
        EARLY=Change(removal),
        REMOVE=Change(removal | {module: "def total(prices):\n    return round(sum(prices))\n"}),
    )
    assert landed == ["REMOVE"]
    assert_checked(repo, "REMOVE")
    assert_refused(repo, "EARLY", "rounding")
    assert run_plan(repo, AGAIN=Change({module: projects.PYTHON_TOTAL})) == []
    assert_refused(repo, "AGAIN", "rounding")


def test_a_uv_lock_file_that_was_left_behind_does_not_hide_a_changed_dependency(registry, tmp_path):
    repo = projects.uv(registry).create(tmp_path / "shop")
    assert run_plan(repo, BUMP=Change({"pyproject.toml": pyproject("hatchling", ["rounding==2.0.0"])})) == []
    assert_refused(repo, "BUMP", "uv lock")


def test_with_a_placeholder_test_script_work_lands_as_unchecked(registry, tmp_path):
    manifest = projects.package_json("shop", scripts={"test": 'echo "Error: no test specified" && exit 1'})
    shop = projects.npm(registry).with_files({"package.json": manifest, "test/prices.js": None})
    repo = shop.create(tmp_path / "shop")
    assert run_plan(repo, FEATURE=Change({"src/tax.js": "exports.RATE = 20;\n"})) == ["FEATURE"]
    assert repo.json("task", "show", "FEATURE")["landing"]["checks"] == []
    assert "unchecked" in repo.tur("task", "show", "FEATURE").stdout
    assert "unchecked" in repo.tur("report").stdout


def test_a_prepare_script_builds_each_commit_that_is_checked(registry, tmp_path):
    shop = projects.npm(registry).with_files(projects.node_package(prepare="node build.js"))
    shop = shop._replace(feature=Change(projects.NODE_FEATURE))
    assert_only_the_feature_lands(shop.create(tmp_path / "shop"), shop)


def test_a_python_backend_and_a_node_frontend_are_both_checked(registry, tmp_path):
    backend = projects.pip(registry)
    frontend = projects.npm(registry)
    both = frontend._replace(
        files=inside("backend", backend.files) | inside("frontend", frontend.files),
        install=f"cd backend; {backend.install}; cd ../frontend; {frontend.install}",
    )
    repo = both.create(tmp_path / "shop")
    landed = run_plan(
        repo,
        BACK=Change(inside("backend", backend.bug.files)),
        FRONT=Change(inside("frontend", frontend.bug.files)),
        BOTH=Change(inside("backend", backend.feature.files) | inside("frontend", frontend.feature.files)),
    )
    assert landed == ["BOTH"]
    assert_checked(repo, "BOTH")
    assert_refused(repo, "BACK", "test_prices.py::test_total")
    assert_refused(repo, "FRONT", "frontend")
