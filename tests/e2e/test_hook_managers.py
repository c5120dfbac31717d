"""The real gates beside the real husky, lefthook and pre-commit, driven through `tur` and `git`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hook_support import CONFIG_HOOKS, Log, add_remote, script, snapshot, status, without_our_programs
from tests.support import Project

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
USER_ENV = dict(os.environ)  # npm needs the user's own settings, which each test hides
COMMIT = ["pre-commit", "prepare-commit-msg", "commit-msg"]
LOGGING_TUR = """
import sys
from turgit.cli.entry import main
if sys.argv[1:3] == ["hook", "run"] and sys.argv[3:]:
    with open({log!r}, "a") as log:
        print(sys.argv[3], file=log)
sys.exit(main())
"""
LINT = 'echo theirs >>"$HOOK_LOG"; test -z "$LINT_FAILS"'
LEFTHOOK = f"pre-commit:\n  commands:\n    lint:\n      run: {LINT}\n"
PRE_COMMIT = f"""
repos:
  - repo: local
    hooks:
      - {{id: lint, name: lint, language: system, stages: [pre-commit], entry: sh -c '{LINT}'}}
"""


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    npm = shutil.which("npm", path=USER_ENV["PATH"])
    if not npm:
        pytest.skip("npm is not installed")
    folder = tmp_path_factory.mktemp("npm")
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--fetch-retries=0"]
    command = [npm, "install", "--prefix", folder, *flags, "husky@9", "lefthook@2"]
    try:
        subprocess.run(command, env=USER_ENV, capture_output=True, timeout=120, check=True)
    except subprocess.SubprocessError as error:
        pytest.skip(f"npm could not install husky and lefthook: {error}")
    return folder / "node_modules"


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch, isolated):
    """The `tur` and `git-tur` of these tests are the real ones, and also log which gates ran."""
    log = Log(tmp_path / "log")
    log.programs = tmp_path / "bin"
    for name in ("tur", "git-tur"):
        script(log.programs / name, LOGGING_TUR.format(log=str(log.path)), shebang=f"#!{sys.executable}")
    monkeypatch.setenv("PATH", str(log.programs) + os.pathsep + without_our_programs())
    monkeypatch.setenv("HOOK_LOG", log.path.as_posix())
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    return log


def add_manager(name, project, request):
    """Commit a manager's config, with a lint that logs. Returns the command that installs the manager."""
    if name == "pre-commit":
        project.commit({".pre-commit-config.yaml": PRE_COMMIT})
        return [sys.executable, "-m", "pre_commit", "install"]
    modules = request.getfixturevalue("node_modules")
    if name == "husky":
        project.commit({".husky/pre-commit": LINT + "\n"})
        return ["node", modules / "husky" / "bin.js"]
    project.commit({"lefthook.yml": LEFTHOOK})
    return [next(modules.glob("lefthook-*/bin/lefthook*")), "install"]


def claim(project):
    project.tur("task", "claim", "T", "--title", "x", "--target", "src/a.py", agent="alice")


def firing(project):
    return [row["hook"] for row in project.json("hook", "list") if row["fires"]]


def commit(project, name, **options):
    """bob changes a file and commits it. Whatever happens, the index and the file end up as in HEAD."""
    changed = {name: (project.path / name).read_text() + "more = 1\n"}
    done = project.commit(changed, "--edit", agent="bob", **options)
    project.git("restore", "--staged", "--worktree", name)
    return done


def assert_an_unedited_template_aborts(project):
    template = project.path.parent / "template"
    template.write_text("Why:\n")
    done = project.git("commit", "--allow-empty", "-t", template, agent="bob", code=1)
    assert "did not edit" in done.stderr


def assert_both_run(project, log):
    log.take()
    commit(project, "src/b.py")
    assert sorted(line for line in log.take() if line != "post-checkout") == sorted([*COMMIT, "theirs"])
    assert "alice" in commit(project, "src/a.py", code=1).stderr
    assert_an_unedited_template_aborts(project)


@pytest.mark.parametrize("first", ["tur", "manager"])
@pytest.mark.parametrize("name", ["husky", "lefthook", "pre-commit"])
def test_beside_a_manager_in_either_order(project, log, request, name, first):
    install_manager = add_manager(name, project, request)
    if first == "manager":
        project.run(*install_manager)
    project.tur("init")
    project.run(*install_manager)
    claim(project)
    assert len(firing(project)) == 6
    assert_both_run(project, log)
    commit(project, "src/b.py", env={"LINT_FAILS": "1"}, code=1)
    assert status(project) == ([" M .husky/pre-commit"] if name == "husky" and not CONFIG_HOOKS else [])

    project.tur("hook", "install")
    assert_both_run(project, log)

    project.tur("hook", "uninstall")
    log.take()
    commit(project, "src/a.py")
    assert log.take() == ["theirs"]
    assert status(project) == []


def test_a_runners_agent_cannot_skip_husky_to_commit_on_the_trunk(project, log, request):
    project.run(*add_manager("husky", project, request))
    project.tur("init")
    project.tur("task", "create", "A", "-t", "Mine")
    trunk = project.git("rev-parse", "main").stdout
    script = f"""
        git -C '{project.path}' commit --allow-empty --no-verify -m Unchecked
        git -C '{project.path}' commit --allow-empty -m Unchecked
        tur task ask Stop?
    """
    assert "asked: Stop? " in project.run("tur", "run", "--", "sh", "-c", script).stderr
    assert project.git("rev-parse", "main").stdout == trunk
    said = project.tur("attempt", "log", "A").stdout
    assert "may not move the trunk" in said and "may not commit to the trunk" in said


@pytest.mark.parametrize("name", ["husky", "lefthook", "pre-commit"])
def test_uninstall_gives_a_manager_its_files_back(project, log, request, name):
    script(project.path / ".git" / "hooks" / "pre-commit", "true")
    install_manager = add_manager(name, project, request)
    project.run(*install_manager)
    before = snapshot(project)
    for reinstall in (False, True):
        project.tur("hook", "install")
        if reinstall:
            project.run(*install_manager)
        project.tur("hook", "uninstall")
        assert snapshot(project) == before


@pytest.mark.parametrize("name", ["husky", "lefthook"])
def test_a_manager_that_is_adopted_later_is_noticed(project, log, request, name):
    project.tur("init")
    project.run(*add_manager(name, project, request))
    claim(project)
    assert "pre-commit" not in firing(project)
    project.tur("hook", "install")
    assert_both_run(project, log)
    project.tur("hook", "uninstall")
    assert not any("tur_" in path.read_text() for path in (project.path / ".git" / "hooks").iterdir())


def test_lefthook_resyncing_in_a_new_worktree_keeps_the_gates(project, log, request):
    project.run(*add_manager("lefthook", project, request))
    project.tur("init")
    claim(project)
    linked = project.worktree("side")
    linked.write({"lefthook.yml": LEFTHOOK + "commit-msg:\n  commands:\n    pass:\n      run: exit 0\n"})
    os.utime(linked.path / "lefthook.yml", (2**31 - 1,) * 2)  # lefthook looks at whole seconds
    assert_both_run(linked, log)
    assert "lefthook" in (project.path / ".git" / "hooks" / "commit-msg").read_text()
    assert_both_run(linked, log)
    assert_both_run(project, log)
    project.tur("hook", "uninstall")
    assert sorted(path.name for path in linked.path.glob("*lefthook*")) == ["lefthook.yml"]


@pytest.mark.parametrize("own", ["---\ncolors: false", "rc: ./my-rc\n"])
def test_a_users_own_lefthook_local_survives(project, log, request, own):
    install_manager = add_manager("lefthook", project, request)
    project.write({"lefthook-local.yml": own})
    project.run(*install_manager)
    project.tur("init")
    claim(project)
    assert_both_run(project, log)
    project.run(*install_manager)
    assert ("pre-commit" in firing(project)) == (CONFIG_HOOKS or not own.startswith("rc"))
    project.tur("hook", "uninstall")
    assert (project.path / "lefthook-local.yml").read_text() == own


def test_a_fresh_worktree_under_husky(project, log, request):
    install_manager = add_manager("husky", project, request)
    project.run(*install_manager)
    project.tur("init")
    claim(project)
    linked = project.worktree("side")
    assert len(firing(linked)) == (6 if CONFIG_HOOKS else 0)
    if not CONFIG_HOOKS:
        doctor = linked.tur("doctor", code=None)
        assert "npx husky" in doctor.stdout + doctor.stderr
    linked.run(*install_manager)
    linked.tur("hook", "install")
    assert_both_run(linked, log)
    project.tur("hook", "uninstall")
    assert status(linked) == []


def test_a_committed_husky_line_is_harmless_to_a_teammate(tmp_path, project, log, request):
    install_manager = add_manager("husky", project, request)
    project.run(*install_manager)
    project.tur("init")
    project.git("commit", "-qa", "--allow-empty", "-m", "share the line")
    project.git("clone", "-q", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run(*install_manager)
    log.take()
    commit(clone, "src/b.py")
    assert log.take() == ["theirs"]
    clone.tur("init")
    claim(clone)
    assert_both_run(clone, log)
    assert status(clone) == []


def test_the_manifest_through_pre_commit(tmp_path, project, log):
    source = Project.create(tmp_path / "turgit")
    source.commit({".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()})
    stages = ["pre-merge-commit", *COMMIT, "post-checkout", "pre-push"]
    # `system` spares the test a virtualenv, and runs the `tur` that logs.
    hooks = "".join(f"      - id: tur-{stage}\n        language: system\n" for stage in stages)
    revision = source.git("rev-parse", "HEAD").stdout.strip()
    config = (
        f"default_install_hook_types: {json.dumps(stages)}\n"
        f"repos:\n  - repo: {source.path.as_posix()}\n    rev: {revision}\n    hooks:\n{hooks}"
    )
    project.commit({".pre-commit-config.yaml": config})
    add_remote(project)
    project.git("push", "-q", "origin", "main")
    project.run(sys.executable, "-m", "pre_commit", "install")
    project.tur("init")
    claim(project)
    assert {(row["via"], row["fires"]) for row in project.json("hook", "list")} == {("pre-commit", True)}

    project.commit({"src/a.py": "a = 2\n"}, agent="alice")
    assert log.take() == COMMIT
    assert "Tur-Task: T" in project.git("log", "-1", "--format=%B").stdout
    project.git("rm", "-q", "src/a.py")
    assert "alice" in project.git("commit", "-m", "delete", agent="bob", code=1).stderr
    project.git("commit", "--no-verify", "-m", "delete", agent="bob")
    refused = project.git("push", "origin", "main", agent="bob", code=1)
    assert "alice" in refused.stdout + refused.stderr


def test_a_failing_hook_still_blocks_after_two_inits(project, log):
    script(project.path / ".git" / "hooks" / "pre-commit", LINT)
    before = snapshot(project)
    project.tur("init")
    project.tur("init")
    claim(project)
    commit(project, "src/b.py", env={"LINT_FAILS": "1"}, code=1)
    project.tur("hook", "uninstall")
    assert snapshot(project) == before
    project.tur("hook", "install")
    assert_both_run(project, log)


def test_a_global_hooks_path_works_or_init_and_doctor_say_how_to_mend_it(tmp_path, project, log):
    folder = script(tmp_path / "global" / "pre-commit", LINT).parent
    project.git("config", "--global", "core.hooksPath", folder)
    said = [project.tur("init"), project.tur("doctor", code=None)]
    assert os.listdir(folder) == ["pre-commit"]
    if CONFIG_HOOKS:
        claim(project)
        assert_both_run(project, log)
    else:
        assert [(done.stdout + done.stderr).count("git tur hook run NAME") for done in said] == [1, 1]


def test_commits_work_when_tur_is_removed_first(project, log):
    script(project.path / ".git" / "hooks" / "pre-commit", LINT)
    project.tur("init")
    claim(project)
    shutil.rmtree(log.programs)
    assert commit(project, "src/a.py").stderr == ""
    assert log.take() == ["theirs"]


def lose_the_package(programs):
    """The scripts stay, and their Python no longer finds turgit."""
    for path in programs.iterdir():
        script(path, "from turgit.cli.entry import main", shebang=f"#!{sys.executable} -IS")


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_scripts_that_outlive_the_package_let_git_go_on(tmp_path, project, log, folder):
    script(project.path / folder / "pre-commit", f"echo theirs >>{log.quoted}", shebang="#!/bin/sh -eu")
    project.git("config", "core.hooksPath", folder)
    add_remote(project)
    project.tur("init")
    claim(project)
    spare = shutil.copytree(log.programs, tmp_path / "spare")
    lose_the_package(log.programs)

    with_spare = {"PATH": os.environ["PATH"] + os.pathsep + str(spare)}
    assert commit(project, "src/a.py", env=with_spare, code=1).stderr.startswith("error: src/a.py is claimed")
    log.take()

    notice = f"warning: {log.programs / 'git-tur'} can't start turgit, so claims were not checked\n"
    assert commit(project, "src/a.py").stderr == notice
    assert log.take() == ["theirs"]
    assert project.git("push", "-q", "origin", "main", agent="bob").stderr == notice


def test_a_server_whose_script_outlives_the_package_takes_the_push(project, log):
    add_remote(project).tur("hook", "install", "--server")
    lose_the_package(log.programs)
    assert "claims were not checked" in project.git("push", "-q", "origin", "main").stderr


def test_hooks_have_lf_endings_under_autocrlf(project):
    project.git("config", "--global", "core.autocrlf", "true")
    project.tur("init")
    claim(project)
    rows = project.json("hook", "list")
    assert [row["hook"] for row in rows if b"\r" in Path(row["path"]).read_bytes()] == []
    assert "alice" in commit(project, "src/a.py", code=1).stderr
    assert_an_unedited_template_aborts(project)
