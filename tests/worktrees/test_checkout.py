"""Making worktrees in repositories that are not plain."""

import shutil

import pytest

from tests.landing.shop import Shop, Workplace, read

A2 = {"src/a.py": "a = 2\n"}


def test_a_worktree_that_the_user_made_after_a_failed_start_is_adopted(shop, tmp_path):
    shop.commit({".gitattributes": "*.bin filter=locked\n", "secret.bin": "x\n"})
    for key, value in (("clean", "cat"), ("smudge", "false"), ("required", "true")):
        shop.git("config", f"filter.locked.{key}", value)
    said = shop.tur("task", "start", "A", "-t", "First", "--path", tmp_path / "a", code=1).stderr
    assert "hint: a filter" in said and not (tmp_path / "a").exists()
    shop.git("config", "filter.locked.smudge", "cat")
    shop.git("worktree", "add", "-q", "-B", "task/A", tmp_path / "a")
    (tmp_path / "a/work.txt").write_text("the only copy\n")
    assert read(shop.begin("alice", "A"), "work.txt") == "the only copy\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git-crypt"), reason="needs git-crypt")
def test_a_task_starts_and_lands_under_git_crypt(shop):
    shop.git("crypt", "init")
    shop.commit({".gitattributes": "private.txt filter=git-crypt diff=git-crypt\n", "private.txt": "first\n"})
    assert read(shop.begin("alice", "A"), "private.txt") == "first\n"
    shop.done("alice", "A", {"private.txt": "second\n"}, "--baseline", "grep -q second private.txt")
    shop.tur("task", "land", "A")
    assert read(shop, "private.txt") == "second\n"
    assert "second" not in shop.git("cat-file", "blob", "main:private.txt").stdout


def test_a_branch_named_task_is_no_obstacle_and_the_name_can_be_set(shop):
    shop.git("branch", "task")
    shop.done("alice", "A", A2)
    assert shop.json("task", "land", "A")["landing"]["branch"] == "task-A"
    shop.refused("ValidationError", "config", "write", "worktree.branch", "always-the-same")
    shop.tur("config", "write", "worktree.branch", "Agents/{id}-work")
    assert shop.begin("alice", "B").git("branch", "--show-current").stdout == "Agents/B-work\n"


@pytest.mark.slow
@pytest.mark.parametrize("with_worktrees", [True, False])
def test_a_moved_repository_goes_on_with_its_worktrees(shop, tmp_path, with_worktrees):
    shop.tur("config", "write", "landing.check", "true")
    shop.done("alice", "A", A2).tur("task", "land")
    shop.begin("alice", "B").write({"draft.txt": "begun\n"})
    (tmp_path / "new").mkdir()
    for name in ("project", "project.worktrees")[: 1 + with_worktrees]:
        (tmp_path / name).rename(tmp_path / "new" / name)
    moved = Shop(tmp_path / "new/project")
    place = moved.begin("alice", "B")
    place.finish({"draft.txt": read(place, "draft.txt")})
    moved.tur("task", "land", "B")
    assert read(moved, "draft.txt") == "begun\n" and not place.path.exists()


def test_a_copy_of_a_repository_leaves_the_originals_worktrees_alone(shop, tmp_path):
    place = shop.done("alice", "A", A2)
    copy = Shop(shutil.copytree(shop.path, tmp_path / "copy"))
    copy.tur("task", "land", "A")
    original = Workplace(place.path, "alice", "A")
    assert original.git("rev-parse", "--git-common-dir").stdout.strip() == str(shop.path / ".git")
    original.tur("task", "land")
