"""Installing on real repositories. A stand-in for `git-tur` logs the calls that reach it."""

import ctypes
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hook_support import (
    CONFIG_HOOKS,
    Log,
    add_remote,
    new_git,
    old_git,
    script,
    snapshot,
    status,
    without_our_programs,
)
from tests.support import Project
from turgit.errors import StoreError
from turgit.git import Repo
from turgit.setup.git_hooks import installer
from turgit.setup.git_hooks import status as hook_status
from turgit.setup.git_hooks.layout import HOOKS

COMMIT = ["pre-commit", "prepare-commit-msg", "commit-msg"]
STAND_IN = """
[ "$1 $2" = "hook run" ] && [ -n "$3" ] || exit 2
shift 2
echo "$1" >>{log}
[ "$1" != pre-push ] || {{ printf 'ours[%s]\\n' "$3"; sed 's/ .*//; s/^/ours /'; }} >>{log}
[ "$1" != "$REFUSE" ]
"""


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch, isolated):
    log = Log(tmp_path / "log")
    log.program = script(tmp_path / "it's a $bin" / "git-tur", STAND_IN.format(log=log.quoted))
    monkeypatch.setattr(sys, "argv", [str(log.program)])
    monkeypatch.setenv("PATH", without_our_programs())
    return log


def install(project):
    return installer.install(Repo(project.path))


def uninstall(project):
    return installer.uninstall(Repo(project.path))


def inspect(project, hook="pre-commit"):
    return next(row for row in hook_status.inspect(Repo(project.path)) if row["hook"] == hook)


def commit(project, **options):
    return project.git("commit", "-q", "--allow-empty", "--edit", "-m", "change", **options)


def hook_file(project, name):
    return project.path / ".git" / "hooks" / name


def test_each_gate_fires_once_however_often_it_is_installed(project, log):
    assert inspect(project)["hint"] == "run: tur hook install"
    rows = install(project)
    once = snapshot(project)
    assert install(project) == rows
    assert snapshot(project) == once
    assert [row["hook"] for row in rows] == list(HOOKS)
    assert rows[0] == {
        "hook": "pre-commit",
        "installed": True,
        "fires": True,
        "via": "file",
        "path": str(hook_file(project, "pre-commit").resolve()),
        "problem": None,
        "hint": None,
    }
    commit(project)
    assert log.take() == COMMIT
    project.git("switch", "-q", "-c", "side", "HEAD~")
    assert log.take() == ["post-checkout"]
    project.git("merge", "--no-ff", "--edit", "main")
    assert log.take() == ["pre-merge-commit", *COMMIT[1:]]
    assert status(project) == []


def test_without_an_editor_only_the_users_own_prepare_commit_msg_runs(project, log):
    script(hook_file(project, "prepare-commit-msg"), f"echo theirs >>{log.quoted}")
    install(project)
    project.git("commit", "-q", "--allow-empty", "-m", "change")
    assert log.take() == ["pre-commit", "theirs", "commit-msg"]


@pytest.mark.parametrize("hook", COMMIT)
def test_a_refusal_blocks_except_in_prepare_commit_msg(project, hook):
    install(project)
    done = commit(project, env={"REFUSE": hook}, code=None)
    assert (done.returncode == 0) == (hook == "prepare-commit-msg")


def test_only_the_users_post_checkout_can_fail_a_switch(project, log):
    script(hook_file(project, "post-checkout"), 'exit "${THEIRS:-0}"')
    install(project)
    project.git("switch", "-c", "one", env={"REFUSE": "post-checkout"})
    project.git("switch", "-c", "two", env={"THEIRS": "1"}, code=1)
    assert log.take() == ["post-checkout"] * 2


def test_a_failing_hook_still_runs_and_blocks(project):
    script(hook_file(project, "pre-commit"), "echo lint failed; exit 1")
    install(project)
    install(project)
    assert commit(project, code=1).stderr == "lint failed\n"


def test_a_hook_that_is_not_executable_stays_inert(project, log):
    script(hook_file(project, "pre-commit"), "exit 1", mode=0o644)
    install(project)
    commit(project)
    assert log.take() == COMMIT


@pytest.mark.parametrize("absolute", [False, True])
def test_linked_hooks_keep_their_names_and_siblings(project, log, absolute):
    script(hook_file(project, "lib.sh"), f'say() {{ echo "theirs $1" >>{log.quoted}; }}')
    first = script(hook_file(project, "pre-commit"), '. "$(dirname "$0")/lib.sh"; say "$(basename "$0")"')
    hook_file(project, "post-commit").symlink_to(first if absolute else first.name)
    hook_file(project, "commit-msg").symlink_to(first.name)
    script(project.path / "tools" / "prepare", f"echo theirs tool >>{log.quoted}")
    hook_file(project, "prepare-commit-msg").symlink_to("../../tools/prepare")
    before = snapshot(project)
    install(project)
    commit(project)
    assert log.take() == [
        *("theirs pre-commit", "pre-commit"),
        *("theirs tool", "prepare-commit-msg"),
        *("theirs commit-msg", "commit-msg"),
        "theirs post-commit",
    ]
    uninstall(project)
    assert snapshot(project) == before


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_both_readers_of_pre_push_get_all_of_stdin(project, log, folder):
    script(project.path / folder / "pre-push", f"sed 's/ .*//; s/^/theirs /' >>{log.quoted}")
    project.git("config", "core.hooksPath", folder)
    remote = add_remote(project)
    project.git("branch", "side")
    install(project)
    project.git("push", "origin", "main", "side", env={"REFUSE": "pre-push"}, code=1)
    log.take()
    project.git("push", "origin", "main", "side")
    ours = ["pre-push", f"ours[{remote.path}]"]
    refs = [f"{who} refs/heads/{branch}" for who in ("ours", "theirs") for branch in ("main", "side")]
    assert sorted(log.take()) == sorted(ours + refs)
    project.git("push", "origin", "main")  # nothing to send: not even a blank line may arrive
    assert log.take() == ours


def test_uninstall_restores_everything(project):
    script(hook_file(project, "pre-commit"), "exit 1", mode=0o750)
    script(hook_file(project, "commit-msg"), "exit 1", mode=0o644)
    hook_file(project, "pre-push").symlink_to("nowhere")
    before = snapshot(project)
    install(project)
    for _ in range(2):
        assert not any(row["installed"] or row["fires"] for row in uninstall(project))
        assert snapshot(project) == before


def test_a_repository_without_a_hooks_folder(tmp_path):
    project = Project.create(tmp_path / "plain", "--template=")
    before = snapshot(project)
    assert all(row["fires"] for row in install(project))
    uninstall(project)
    assert snapshot(project) == before


def test_a_hook_written_over_ours_is_noticed_and_chained_in_turn(project, log):
    script(hook_file(project, "pre-commit"), "echo first")
    install(project)
    script(hook_file(project, "pre-commit"), "echo second")
    assert "replaced" in inspect(project)["problem"]
    install(project)
    assert commit(project).stderr == "second\n"
    assert log.take() == COMMIT
    uninstall(project)
    assert "second" in hook_file(project, "pre-commit").read_text()
    assert "first" in hook_file(project, "pre-commit.before-tur").read_text()


def test_a_tool_that_wraps_our_shim_causes_no_loop(project, log):
    script(hook_file(project, "pre-commit"), "echo first")
    install(project)
    hook_file(project, "pre-commit").rename(hook_file(project, "pre-commit.backup"))
    script(hook_file(project, "pre-commit"), 'echo wrapper; "$0.backup"')
    install(project)
    assert commit(project).stderr == "wrapper\nfirst\n"
    assert log.take() == COMMIT


def test_installers_that_race_keep_the_users_hook(project):
    script(hook_file(project, "pre-commit"), "echo theirs")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(install, [project] * 6))
    assert commit(project).stderr == "theirs\n"


@pytest.mark.parametrize("damage", ["removed", "interpreter gone"])
def test_without_turgit_git_goes_on_and_the_chained_hook_runs(project, log, damage):
    script(hook_file(project, "pre-commit"), "echo theirs")
    install(project)
    spare = shutil.copytree(log.program.parent, log.program.parent.with_name("spare"))
    if damage == "removed":
        log.program.unlink()
    else:
        script(log.program, "exit 1", shebang="#!/gone/bin/python")
    assert commit(project).stderr == "theirs\n"
    assert log.take() == []
    assert "git-tur" in inspect(project)["problem"]

    commit(project, env={"PATH": os.environ["PATH"] + os.pathsep + str(spare)})
    assert log.take() == COMMIT


def test_a_shim_that_lost_its_executable_bit_is_reported_and_mended(project):
    install(project)
    hook_file(project, "pre-commit").chmod(0o644)
    assert "not executable" in inspect(project)["problem"]
    assert install(project)[0]["fires"]


def test_a_gate_that_the_user_calls_is_not_added_again(project, log):
    script(hook_file(project, "pre-commit"), 'git tur hook run pre-commit "$@"')
    assert all(row["fires"] for row in install(project))
    commit(project, env={"PATH": os.environ["PATH"] + os.pathsep + str(log.program.parent)})
    assert log.take() == COMMIT


@pytest.mark.parametrize("hooks_path", [None, ".githooks"])
def test_the_gates_outlive_a_move_and_the_loss_of_the_cache(tmp_path, project, log, hooks_path):
    if hooks_path:
        project.git("config", "core.hooksPath", hooks_path)
    before = snapshot(project)
    install(project)
    shutil.rmtree(project.path / ".git" / "tur")
    moved = Project(project.path.rename(tmp_path / 'o\'dd "name" $here'))
    commit(moved, cwd="src")
    assert log.take() == COMMIT
    uninstall(moved)
    assert snapshot(moved) == before


def test_linked_worktrees_share_the_gates(project, log):
    linked = project.worktree("side")
    install(linked)
    for checkout in (project, linked):
        commit(checkout)
        assert log.take() == COMMIT


def test_a_bare_repository_with_a_worktree(tmp_path, project, log):
    project.git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    bare = Project(tmp_path / "bare.git")
    assert all(row["fires"] for row in install(bare))
    commit(bare.worktree("side"))
    assert log.take() == ["post-checkout", *COMMIT]


def test_a_submodule_has_gates_of_its_own(tmp_path, project, log):
    library = Project.create(tmp_path / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    inner = Project(project.path / "lib")
    install(inner)
    commit(project)
    assert log.take() == []
    commit(inner)
    assert log.take() == COMMIT


@pytest.fixture(params=["global", "local", "symlink"])
def shared(request, tmp_path, project):
    """A hooks folder that other repositories may use too."""
    folder = tmp_path / "home" / "hooks"
    script(folder / "pre-commit", "echo theirs")
    if request.param == "symlink":
        shutil.rmtree(project.path / ".git" / "hooks")
        (project.path / ".git" / "hooks").symlink_to(folder)
    else:
        project.git("config", f"--{request.param}", "core.hooksPath", "~/hooks")
    return Project(folder)


@old_git
def test_a_shared_folder_is_left_alone_and_the_hint_mends_it(project, shared, log):
    before = snapshot(shared), snapshot(project)
    rows = install(project)
    assert (snapshot(shared), snapshot(project)) == before
    assert not any(row["fires"] for row in rows)
    assert str(shared.path.resolve()) in rows[0]["problem"]
    script(shared.path / "pre-commit", rows[0]["hint"].split("run: ")[1].replace("NAME", "pre-commit"))
    assert inspect(project)["fires"]
    commit(project, env={"PATH": os.environ["PATH"] + os.pathsep + str(log.program.parent)})
    assert log.take() == ["pre-commit"]


@new_git
def test_config_hooks_fire_beside_a_shared_folder(project, shared, log):
    before = snapshot(shared), snapshot(project)
    install(project)
    assert {(row["via"], row["fires"]) for row in install(project)} == {("config", True)}
    assert commit(project).stderr == "theirs\n"
    assert log.take() == COMMIT
    commit(project, env={"REFUSE": "pre-commit"}, code=1)
    uninstall(project)
    assert (snapshot(shared), snapshot(project)) == before


@new_git
def test_a_disabled_config_hook_is_reported(project):
    project.git("config", "core.hooksPath", ".githooks")
    install(project)
    project.git("config", "hook.tur-pre-commit.enabled", "false")
    assert inspect(project)["hint"] == "run: git config hook.tur-pre-commit.enabled true"


def test_a_hooks_path_that_is_set_later_is_noticed(project, log):
    install(project)
    project.git("config", "core.hooksPath", ".githooks")
    row = inspect(project)
    assert (row["installed"], row["fires"], row["hint"]) == (True, False, "run: tur hook install")
    install(project)
    commit(project)
    assert log.take() == COMMIT
    assert status(project) == []
    project.git("config", "--unset", "core.hooksPath")
    commit(project)
    assert log.take() == COMMIT


def test_a_committed_hooks_folder_gets_no_path_of_this_machine(tmp_path, project, log):
    theirs = script(project.path / ".githooks" / "pre-commit", "set -eu; echo theirs; exit 0")
    project.commit({".githooks/pre-commit": theirs.read_text()})
    project.git("config", "core.hooksPath", ".githooks")
    before = snapshot(project)
    assert all(row["fires"] for row in install(project))
    assert status(project) == ([] if CONFIG_HOOKS else [" M .githooks/pre-commit"])
    assert not any(tmp_path.name in path.read_text() for path in theirs.parent.iterdir())
    assert commit(project).stderr == "theirs\n"
    assert log.take() == COMMIT
    commit(project, env={"REFUSE": "pre-commit"}, code=1)
    uninstall(project)
    assert snapshot(project) == before


@old_git
def test_a_committed_hook_in_another_language_is_not_edited(project):
    theirs = script(project.path / ".githooks" / "pre-commit", "print(1)", shebang="#!/usr/bin/env python3")
    project.git("config", "core.hooksPath", ".githooks")
    first, *others = install(project)
    assert "not a shell script" in first["problem"]
    assert all(row["fires"] for row in others)
    assert theirs.read_text() == "#!/usr/bin/env python3\nprint(1)\n"


@old_git
def test_a_hooks_path_that_a_linked_worktree_cannot_follow(project):
    project.git("config", "core.hooksPath", ".git/hooks")
    assert "through a file" in install(project.worktree("side"))[0]["problem"]


@old_git
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's capabilities")
def test_a_script_that_cannot_be_read_is_not_overwritten(project):
    def obey_permissions():
        for capability in (1, 2):  # with these two, root reads any file
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)  # PR_CAPBSET_DROP

    theirs = script(project.path / ".husky" / "pre-commit", "echo theirs", mode=0o200)
    if project.run("cat", theirs, code=None, preexec_fn=obey_permissions).returncode == 0:
        pytest.skip("this user can't give up its right to read any file")
    done = project.run(sys.executable, "-m", "turgit", "hook", "install", code=1, preexec_fn=obey_permissions)
    theirs.chmod(0o600)
    assert str(theirs) in done.stderr and theirs.read_text() == "#!/bin/sh\necho theirs\n"


def test_a_folder_that_cannot_be_written_is_a_typed_error(project):
    (project.path / ".git" / "tur-hooks").write_text("in the way")
    with pytest.raises(StoreError, match="can't change the git hooks"):
        install(project)
