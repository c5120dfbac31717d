"""Every shape of repository works, and the user's checkout stays theirs."""

import os
import shutil

import pytest

from tests.library import REF, Team, assert_sound, lines
from tests.support import Project
from turgit import git
from turgit.errors import FileClaimedError
from turgit.session import sleep, wake
from turgit.store import packing
from turgit.supervise import operation_log, verify
from turgit.tasks import finish, items, queries


def work(project):
    """Write loose objects and packs, then read them back with no index."""
    team = Team(project)
    team.alice(wake.wake)
    team.alice.start("A", work_items=["one"], target_files=["src/"])
    team.refused(FileClaimedError, team.bob.start, "B", target_files=["src/a.py"])
    team.alice(items.check, item=1)
    team.alice.load(lines(*({"task_id": f"T-{n}", "title": "T"} for n in range(30))))
    packing.pack(team.alice.ws.repo)
    team.alice(finish.complete)
    team.alice(sleep.sleep)
    shutil.rmtree(team.alice.ws.repo.local_dir)
    assert len(team.bob(queries.list_tasks)) == 31
    assert len(team.bob(operation_log.operations)) == project.commits() == 6
    assert team.bob.ws.run(queries.show, at="tur/state~2", task_id="A")["status"] == "in_progress"
    assert team.bob.ws.run(verify.verify, strict=True)["status"] == "ok"
    assert_sound(project)
    return team


def clone(project, *flags):
    path = project.path.parent / "clone"
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *flags, project.path.as_uri(), path)
    return Project(path)


def test_sha256(tmp_path):
    project = Project.create(tmp_path / "sha256", "--object-format=sha256")
    work(project)
    assert len(project.tip()) == 64


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_reftable(tmp_path, hash_name):
    if git.version() < (2, 45):
        pytest.skip("reftable needs git 2.45")
    project = Project.create(tmp_path / "reftable", "--ref-format=reftable", f"--object-format={hash_name}")
    team = work(project)
    lock = project.path / ".git/reftable/tables.list.lock"
    lock.write_text("")
    os.utime(lock, (team.now - 600, team.now - 600))
    team.alice.create("after-a-kill")
    assert project.commits() == 7


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_shallow_and_partial_clones(project, flag):
    project.commit({"src/a.py": "a = 2\n"})
    work(clone(project, flag))


def test_a_bare_repository_and_its_worktrees_share_one_state(project):
    bare = clone(project, "--bare")
    first, second = bare.worktree("first"), bare.worktree("second")
    work(first)
    assert second.json("task", "show", "A")["completion"]["branch"] == "first"
    assert bare.json("task", "claim", "T-1", "--target", "src/a.py")["target_files"] == ["src/a.py"]


def test_a_submodule_has_a_state_of_its_own(project, tmp_path):
    inner = Project.create(tmp_path / "inner")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.path, "lib")
    work(Project(project.path / "lib"))
    assert project.tip() is None


def test_a_path_with_spaces_and_marks(tmp_path):
    work(Project.create(tmp_path / "größe #1 ?x=%20 'q'"))


def test_a_detached_head_and_packed_refs(project):
    project.git("checkout", "-q", "--detach")
    team = work(project)
    project.git("pack-refs", "--all")
    team.alice.create("packed")
    assert project.commits() == 7


def test_git_dir_in_the_environment(project, tmp_path):
    env = {"GIT_DIR": "project/.git", "GIT_WORK_TREE": "project"}
    task = project.json("task", "claim", "A", "-t", "T", "--target", "project/src/a.py", env=env, cwd="..")
    assert (task["target_files"], project.commits()) == (["src/a.py"], 1)


def test_writes_never_sign_and_never_run_the_users_hooks(project, tmp_path):
    witness = tmp_path / "ran"
    script = f'#!/bin/sh\necho "$0" >> "{witness.as_posix()}"\nexit 1\n'
    names = (
        "reference-transaction",
        "pre-commit",
        "post-commit",
        "post-index-change",
        "pre-auto-gc",
        "signer",
    )
    for name in names:
        project.write({f".git/hooks/{name}": script})
        (project.path / ".git/hooks" / name).chmod(0o755)
    signer = project.path / ".git/hooks/signer"
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", signer)
    project.git("config", "hook.mine.event", "reference-transaction")
    project.git("config", "hook.mine.command", signer)
    work(project)
    assert not witness.exists()
    assert "gpgsig" not in project.git("cat-file", "commit", REF).stdout
    assert project.git("update-ref", "refs/heads/probe", "HEAD", code=None).returncode and witness.exists()


def test_the_checkout_is_untouched(project):
    project.write({"src/a.py": "stashed\n"})
    project.git("stash", "-q")
    project.write({"src/a.py": "staged\n", "new.txt": "untracked\n"})
    project.git("add", "src/a.py")

    def files():
        ours = (".git/objects/", ".git/tur/", ".git/tur-snapshots/", ".git/refs/tur/", ".git/logs/refs/tur/")
        found = {path.relative_to(project.path).as_posix(): path for path in project.path.rglob("*")}
        return {
            name: path.read_bytes()
            for name, path in found.items()
            if path.is_file() and not name.startswith(ours)
        }

    before = files()
    work(project)
    assert files() == before
