"""Removing a worktree loses nothing that can't be made again."""

import errno
import json
import shutil
import time

import pytest

from tests.landing.shop import Workplace, read, rev
from tests.support import Project
from tests.worktrees.projects import add_submodule

A2 = {"src/a.py": "a = 2\n"}


def kept(shop, name="A"):
    return Project(shop.path.parent / "project.worktrees/_kept" / name)


def kept_names(shop):
    return {each["name"]: sorted(each["files"]) for each in shop.json("report")["kept"]}


def test_files_that_exist_nowhere_else_are_kept_and_named(shop):
    shop.commit({".gitignore": "*.env\nvendor/\nout/\nNOTES.md\n"})
    shop.write({"edited.env": "original\n", "same.env": "original\n"})
    shop.tur("config", "write", "worktree.copy", "*.env")
    shop.git("config", "status.showUntrackedFiles", "no")
    baseline = "mkdir -p out; echo built > out/plain; echo built > out/annotated"
    place = shop.done("alice", "A", A2, "--target", "src/a.py", "--baseline", baseline)
    precious = {"edited.env": "key\n", "NOTES.md": "n\n", "later.py": "l\n", "out/annotated": "mine\n"}
    precious |= {"src/b.py": "hidden\n", "README.md": "skipped\n", ".gitignore": "plain edit\n"}
    place.git("update-index", "--assume-unchanged", "src/b.py")
    place.git("update-index", "--skip-worktree", "README.md")
    place.write(precious)
    Project.create(place.path / "vendor/lib")

    said = shop.tur("task", "land", "A").stderr
    assert not place.path.exists() and rev(shop, "task/A") == ""
    assert {name: read(kept(shop), name) for name in precious} == precious
    assert kept(shop).git("log", "--oneline", cwd="vendor/lib").stdout
    assert kept_names(shop) == {"A": sorted([*precious, "vendor/lib"])}
    assert "NOTES.md" in said and str(kept(shop).path) in shop.tur("report").stdout


@pytest.mark.parametrize("name", ["src/new.py", "src/a.py", "local.env"])
def test_a_worktree_with_an_uncommitted_target_stays(shop, name):
    shop.commit({".gitignore": "*.env\n"})
    place = shop.done("alice", "A", A2, "--target", "src/", "--target", "local.env")
    place.write({name: "unfinished\n"})
    assert name in shop.tur("task", "land", "A").stderr
    assert read(place, name) == "unfinished\n" and rev(shop, "task/A")


def test_a_locked_worktree_and_one_that_the_user_made_stay(shop):
    locked = shop.done("alice", "A", A2)
    shop.git("worktree", "lock", locked.path)
    own = Workplace(shop.worktree("task/B").path, "bob", "B")
    assert shop.begin("bob", "B").path == own.path
    own.finish({"src/b.py": "b = 2\n"})
    shop.tur("task", "land", "--all")
    assert locked.path.exists() and own.path.exists() and shop.unlanded() == []


@pytest.mark.slow
def test_edits_and_commits_made_while_debugging_a_landing_are_kept(shop):
    shop.tur("config", "write", "landing.check", "echo output > result.txt; test ! -e broken")
    shop.done("alice", "A", {"broken": "x\n"})
    shop.fails_to_land("A")
    debugging = Project(shop.path.parent / "project.worktrees/_landing")
    debugging.commit({"fix.txt": "a committed idea\n"})
    debugging.write({"src/b.py": "print('here')\n", "probe.py": "probe\n"})
    shop.done("bob", "B", A2).tur("task", "land")
    assert kept_names(shop) == {"_landing": ["commits.patch", "probe.py", "src/b.py"]}
    assert "a committed idea" in read(kept(shop, "_landing"), "commits.patch")
    assert read(debugging, "src/b.py") == "b = 1\n"


@pytest.mark.slow
def test_a_second_rescue_replaces_nothing_and_the_janitor_drops_only_what_was_kept(shop):
    for number in (1, 2):
        place = shop.done("alice", "A", {f"file-{number}": "x\n"})
        place.write({"notes": f"{number}\n"})
        shop.tur("task", "land", "A")
        shop.tur("task", "reopen", "A")
    assert [read(kept(shop), name) for name in ("notes", "notes.2")] == ["1\n", "2\n"]
    assert json.loads(shop.run("tur-adm", "clean", "--json").stdout)["kept_folders"] == []
    kept(shop).write({"the user's own": "x\n"})
    shop.tur("config", "write", "janitor.retention", "0")
    time.sleep(0.01)
    shop.run("tur-adm", "clean")
    assert [each.name for each in kept(shop).path.iterdir()] == ["the user's own"] and kept_names(shop) == {}


@pytest.mark.parametrize("failing_move", [0, 1, 2])
def test_nothing_is_lost_if_a_file_cannot_be_moved(shop, monkeypatch, failing_move):
    place = shop.done("alice", "A", A2)
    names = ["one", "three", "two"]
    place.write(dict.fromkeys(names, "precious\n"))
    real_move = shutil.move

    def move(source, target):
        if source.endswith(names[failing_move]):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", move)
        assert "No space left" in shop.tur("task", "land", "A").stderr
    shop.tur("task", "land", "A")
    assert kept_names(shop) == {"A": names} and not place.path.exists()


def test_submodules_are_checked_out_and_removed_with_the_worktree(shop):
    add_submodule(shop)
    shop.git("config", "--global", "--unset", "protocol.file.allow")
    configuration = read(shop, ".git/config")
    place = shop.done("alice", "A", A2)
    assert read(place, "lib/lib.sh") == "true\n" and place.git("status", "--porcelain").stdout == ""
    shop.tur("task", "land", "A")
    assert not place.path.exists() and kept_names(shop) == {} and read(shop, ".git/config") == configuration


@pytest.mark.parametrize("is_in_main_checkout", [True, False])
def test_a_submodules_own_commits_and_edits_are_kept(shop, is_in_main_checkout):
    add_submodule(shop)
    if not is_in_main_checkout:
        shop.git("submodule", "deinit", "-q", "lib")
    place = shop.done("alice", "A", A2)
    inner = Project(place.path / "lib")
    inner.commit({"fix.sh": "true\n"}, message="Only here")
    inner.write({"draft": "draft\n"})
    shop.tur("task", "land", "A")
    assert not place.path.exists() and read(kept(shop), "lib/draft") == "draft\n"
    assert "Only here" in kept(shop).git("log", cwd="lib").stdout
