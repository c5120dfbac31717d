"""Git LFS is adopted after `tur init`, so turgit's hooks are where LFS would put its own."""

import os
import shutil

import pytest

from tests.hook_support import Log, script, without_our_programs
from tests.landing.shop import Shop
from tests.support import Project

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")]
MODEL = {"model.bin": "weights " * 100}


@pytest.fixture
def remote(tmp_path):
    return Project.create(tmp_path / "remote.git", "--bare", commit=False)


@pytest.fixture
def shop(project, remote):
    project.tur("init")
    project.git("remote", "add", "origin", remote.path.as_uri())
    project.git("lfs", "install", "--local", "--skip-repo")
    project.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    project.git("push", "-qu", "origin", "main")
    return Shop(project.path)


def uploaded(remote):
    return [path.read_text() for path in (remote.path / "lfs/objects").rglob("*") if path.is_file()]


def test_a_landing_uploads_the_objects(shop, remote):
    shop.done("alice", "A", MODEL)
    shop.tur("task", "land", "A", "--push")
    assert uploaded(remote) == [MODEL["model.bin"]]


def test_a_plain_push_uploads_them_whatever_script_calls_the_gate(shop, remote):
    """An older install's script has no word of LFS either."""
    script(shop.path / ".git/hooks/pre-push", 'exec git-tur hook run pre-push "$@"')
    shop.commit(MODEL)
    shop.git("push", "-q")
    assert uploaded(remote) == [MODEL["model.bin"]]
    for hook in ("post-commit", "post-merge"):
        assert f"git lfs {hook}" in (shop.path / ".git/hooks" / hook).read_text()


def test_they_are_uploaded_when_turgit_is_gone(shop, remote):
    shop.commit(MODEL)
    shim = shop.path / ".git/hooks/pre-push"
    shim.write_text(shim.read_text().replace("tur_recorded=", "tur_recorded=/gone"))
    shop.git("push", "-q", env={"PATH": without_our_programs()})
    assert uploaded(remote) == [MODEL["model.bin"]]


def test_nothing_is_pushed_if_the_upload_fails_or_the_gate_refuses(shop, remote):
    before = remote.git("rev-parse", "main").stdout
    shop.tur("task", "claim", "B", "-t", "His", "--target", "model.bin", agent="bob")
    shop.commit(MODEL, "--no-verify", agent="alice")
    assert "bob" in shop.git("push", code=1, agent="alice").stderr and uploaded(remote) == []

    shop.tur("task", "release", "B", agent="bob")
    script(remote.path / "lfs", "a file, where LFS needs a folder")
    assert "git lfs pre-push failed" in shop.git("push", code=1).stderr
    assert remote.git("rev-parse", "main").stdout == before


def test_after_a_forced_lfs_install_and_ours_each_hook_runs_once(shop, remote, tmp_path):
    shop.git("lfs", "install", "--local", "--force")
    shop.tur("hook", "install")
    shop.commit(MODEL)
    log = Log(tmp_path / "log")
    script(tmp_path / "bin/git-lfs", f'echo "$1" >> {log.quoted}; exec {shutil.which("git-lfs")} "$@"')
    shop.git("push", "-q", env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"})
    assert log.take().count("pre-push") == 1 and uploaded(remote) == [MODEL["model.bin"]]


def test_a_checkout_makes_lockable_files_read_only(shop):
    shop.commit({".gitattributes": "*.bin filter=lfs -text lockable\n", **MODEL})
    (shop.path / "model.bin").unlink()
    shop.git("checkout", "--", "model.bin")
    assert not (shop.path / "model.bin").stat().st_mode & 0o200
