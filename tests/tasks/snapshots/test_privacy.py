"""Snapshots stay on the machine, belong to their user, and don't depend on git's objects."""

import json
import os
import stat
import subprocess
import sys

import pytest

from tests.hook_support import add_remote
from tests.installs import lower_format
from tests.library import assert_sound, read_only
from tests.tasks.snapshots.conftest import DATABASE, files, listed, wipe
from turgit.git import OLD_SNAPSHOTS_REF, Repo
from turgit.tasks.snapshots import limits, storage

SECRET = "walrus4umbrella"


def all_objects(project):
    """Return the content of every object, reachable or not."""
    return subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=project.path)


def prune(project):
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")


def test_no_ref_holds_uncommitted_content_so_a_mirror_push_publishes_none(shop, alice, bob):
    remote = add_remote(shop)
    alice.tur("task", "claim", "T", "-t", "Work", "--target", "src/", "--baseline", "true")
    bob.tur("task", "claim", "U", "-t", "More", "--target", "README.md")
    alice.edit(".env", SECRET)
    alice.edit("src/a.py", SECRET)
    assert SECRET.encode() not in all_objects(shop)
    for command in (
        "note Halfway",
        "task diff",
        "task forecast",
        "task verify",
        "task handover",
        "sleep",
        "sync",
    ):
        alice.tur(*command.split())
    shop.git("push", "-q", "--mirror", "origin")
    assert listed(shop)[0]["files"] == [".env", "src/a.py"]
    assert SECRET.encode() not in all_objects(remote)
    assert SECRET not in shop.git("log", "--all", "--reflog", "-p").stdout
    assert "snapshot" not in shop.git("log", "--all", "--oneline").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_only_their_user_can_read_them_even_in_a_shared_repository(shop):
    shop.git("init", "-q", "--shared=all")
    shop.write({"new": "x\n"})
    shop.run("tur", "snapshot", "take", umask=0)
    folder = (shop.path / DATABASE).parent
    assert {stat.S_IMODE(each.stat().st_mode) & 0o077 for each in (folder, *folder.iterdir())} == {0}


def test_one_survives_when_its_commit_is_rewritten_and_pruned(shop, alice):
    shop.commit({"src/a.py": "draft\n", "copy": "only in the draft\n"})
    head = shop.git("rev-parse", "HEAD").stdout.strip()
    alice.shell("mv copy moved; echo more >> src/a.py")
    before = files(shop)
    wipe(shop)
    shop.git("reset", "-q", "--hard", "HEAD~")
    prune(shop)
    shop.git("cat-file", "-e", head, code=1)
    assert "+only in the draft" in shop.tur("snapshot", "show").stdout
    shop.tur("snapshot", "restore")
    assert files(shop) == before


def test_a_dropped_snapshot_is_erased_and_the_others_stay_whole(shop, alice):
    alice.edit("src/a.py", "kept\n")
    alice.edit(".env", SECRET)  # too short to be compressed
    alice.shell("rm .env; echo later > src/b.py")
    last, secret, first = listed(shop)
    assert SECRET.encode() in (shop.path / DATABASE).read_bytes()
    assert shop.json("snapshot", "drop", secret["id"][:6]) == secret
    assert listed(shop) == [last, first]
    assert not any(SECRET.encode() in each.read_bytes() for each in shop.path.rglob("*") if each.is_file())
    shop.refused("KeyNotFoundError", "snapshot", "drop", secret["id"])
    shop.refused("KeyNotFoundError", "snapshot", "drop", "")
    before = files(shop)
    shop.tur("snapshot", "drop", first["id"])
    wipe(shop)
    shop.tur("snapshot", "restore", last["id"])
    assert files(shop) == before


def test_work_that_is_still_there_after_a_drop_gets_a_new_snapshot(shop, alice):
    alice.edit("src/a.py")
    shop.tur("snapshot", "drop", listed(shop)[0]["id"])
    assert shop.json("snapshot", "take")["files"] == ["src/a.py"]


@pytest.fixture
def released(shop, last_release):
    """Take snapshots with the last release. Return its list of them, and the files of each."""

    def old(*args, agent="alice"):
        return shop.run(last_release.scripts / "tur", *args, agent=agent, env=last_release.env).stdout

    lower_format(shop)
    old("task", "claim", "T", "-t", "Work")
    shop.git("switch", "-qc", "side")
    shop.commit({"only-here": "committed\n"})
    trees = []
    for command in (
        f"echo {SECRET} > .env",
        "rm src/b.py; chmod +x README.md; ln -s nowhere link; printf '\\0\\377' > 'odd näme'",
        "rm .env; echo two > src/a.py; head -c 11000000 /dev/zero > large",
    ):
        shop.run("sh", "-c", command)
        old("snapshot", "take")
        old("snapshot", "take", agent="bob")
        trees.insert(0, {name: facts for name, facts in files(shop).items() if name != "large"})
    head = shop.git("rev-parse", "HEAD").stdout.strip()
    wipe(shop)
    shop.git("switch", "-q", "main")
    shop.git("branch", "-D", "side")
    return json.loads(old("snapshot", "list", "--json")), trees, head


@pytest.mark.slow
@pytest.mark.parametrize("packed", [False, True])
def test_the_snapshots_of_the_last_release_move_whole(shop, released, packed):
    before, trees, head = released
    if packed:
        prune(shop)
    assert len(before) == 3 and listed(shop) == before == listed(shop, "--task", "T")
    assert shop.git("for-each-ref", OLD_SNAPSHOTS_REF).stdout == ""
    prune(shop)
    assert SECRET.encode() not in all_objects(shop)
    shop.tur("snapshot", "show")  # brings back the deleted branch's commit
    for snapshot, expected in zip(before, trees, strict=True):
        shop.git("checkout", "-qf", "--detach", head)
        shop.git("clean", "-qfd")
        shop.tur("snapshot", "restore", snapshot["id"])
        assert files(shop) == expected
    assert_sound(shop)


@pytest.mark.slow
def test_old_snapshots_are_listed_when_read_only_and_moved_by_a_mirror_push(shop, released):
    options = read_only(shop.path / ".git")
    assert json.loads(shop.run("tur", "snapshot", "list", "--json", **options).stdout) == released[0]
    subprocess.run(["chmod", "-R", "u+w", shop.path / ".git"], check=True)
    remote = add_remote(shop)
    shop.tur("hook", "install")
    assert "push again" in shop.git("push", "-q", "--mirror", "origin", code=1).stderr
    shop.git("push", "-q", "--mirror", "origin")
    assert SECRET.encode() not in all_objects(remote) and listed(shop) == released[0]


@pytest.mark.slow
def test_an_unreadable_old_snapshot_stops_neither_the_others_nor_new_ones(shop, released, alice):
    blob = shop.git("rev-parse", f"{released[0][0]['id']}:src/a.py").stdout.strip()
    (shop.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    alice.edit("new")
    assert listed(shop)[1:] == released[0][1:] and shop.git("for-each-ref", OLD_SNAPSHOTS_REF).stdout


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
@pytest.mark.parametrize("command", ["tur init", "tur doctor", "tur-adm clean"])
def test_what_the_last_release_left_exposed_is_made_private(shop, last_release, command):
    shop.write({".env": SECRET})
    lower_format(shop)
    shop.run(last_release.scripts / "tur", "snapshot", "take", env=last_release.env)
    shop.write({".git/tur/logs/old.log": f"before ghp_{'Zq7x' * 9} after\n"})
    log = shop.path / ".git/tur/logs/old.log"
    log.chmod(0o644)
    written = log.stat().st_mtime_ns
    assert shop.git("for-each-ref", OLD_SNAPSHOTS_REF).stdout
    shop.run("sh", "-c", f"{command}; true")
    assert shop.git("for-each-ref", OLD_SNAPSHOTS_REF).stdout == "" and listed(shop)[0]["files"] == [".env"]
    assert list(log.parent.iterdir()) == [log] and log.read_text() == "before [REDACTED] after\n"
    assert (stat.S_IMODE(log.stat().st_mode), log.stat().st_mtime_ns) == (0o600, written)


@pytest.mark.slow
def test_doctor_flags_and_repairs_hooks_that_run_the_last_release(shop, last_release):
    lower_format(shop)
    shop.run(last_release.scripts / "tur", "init", env=last_release.env)
    assert "they run the older turgit" in shop.tur("doctor").stdout
    assert "older turgit" not in shop.tur("doctor", "--fix").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
@pytest.mark.parametrize("mode", [0o600, 0o700])
def test_a_private_file_is_restored_private(shop, mode):
    shop.write({"key": "private\n"})
    (shop.path / "key").chmod(mode)
    shop.tur("snapshot", "take")
    wipe(shop)
    assert "+private" in shop.tur("snapshot", "show").stdout
    shop.run("tur", "snapshot", "restore", umask=0o022)
    assert stat.S_IMODE((shop.path / "key").stat().st_mode) == mode


def test_a_change_that_only_the_index_holds_is_kept(shop):
    shop.write({"src/a.py": "staged\n", "new": "added\n"})
    shop.run("sh", "-c", "git add -A && git show HEAD:src/a.py > src/a.py && rm new")
    assert shop.json("snapshot", "take")["files"] == ["new", "src/a.py"]
    wipe(shop)
    shop.tur("snapshot", "restore")
    assert [(shop.path / name).read_text() for name in ("new", "src/a.py")] == ["added\n", "staged\n"]


def test_commits_that_are_too_many_to_copy_are_reported_once(shop, monkeypatch):
    monkeypatch.setattr(limits, "BASE_COMMITS", 1)
    shop.git("switch", "-qc", "side")
    warnings = []
    for number in range(3):
        shop.commit({"committed": str(number)})
        shop.write({"new": str(number)})
        warnings.append(storage.take(Repo(str(shop.path), os.environ), "alice", None, 0).warnings)
        (shop.path / "new").unlink()
    assert warnings == [[], [limits.UNCOPIED_COMMITS], []]
