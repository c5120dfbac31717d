"""Each limit keeps what it can, and names what it leaves out."""

import random
import tracemalloc

import pytest

from tests.tasks.snapshots.conftest import DATABASE, files, listed, wipe
from turgit.git import Repo
from turgit.git.working_tree import Change
from turgit.tasks.snapshots import limits, storage


def numbered(folder, count):
    return [f"{folder}{number}.js" for number in range(count)]


@pytest.mark.parametrize(
    ("names", "left_out"),
    [
        ([f"node_modules/p{number}/index.js" for number in range(30)], ["node_modules/"]),
        (numbered("src/generated/", 30), ["src/generated/"]),
        (numbered("", 30), ["*"]),
        (numbered("a/", 12) + numbered("b/", 11) + numbered("c/", 5), ["a/", "b/"]),
        (numbered("src/a/", 30) + numbered("src/b/", 20), ["src/a/", "src/b/"]),
        (numbered("a/", 9), []),
    ],
)
def test_the_folder_with_too_many_files_is_left_out(monkeypatch, names, left_out):
    monkeypatch.setattr(limits, "FILE_COUNT", 10)
    changes = [Change(name, None) for name in [*names, "src/new.py"]] + [Change("README.md", "0" * 40)]
    kept, folders = limits.without_crowded_folders(changes)
    assert folders == left_out and {"src/new.py", "README.md"} <= {each.path for each in kept}


@pytest.mark.slow
def test_50000_new_files_are_left_out_and_their_folder_is_named_once(shop, alice):
    (shop.path / "vendor").mkdir()
    for name in numbered("vendor/", 50_000):
        (shop.path / name).touch()
    alice.fire("start")
    alice.shell("echo new > src/new.py")
    assert "leave out vendor/: a snapshot holds at most 10,000" in alice.told
    alice.edit("vendor/7.js")
    latest = listed(shop)[0]
    assert (alice.told, latest["files"], latest["left_out"]) == (
        "",
        ["src/new.py", "vendor/7.js"],
        ["vendor/"],
    )


def test_a_restore_does_not_overwrite_a_change_that_was_left_out(shop, alice, monkeypatch):
    alice.edit("src/a.py", "one\n")
    shop.write({"src/a.py": "a change that is too large\n"})
    monkeypatch.setattr(limits, "SNAPSHOT_BYTES", 10)
    shop.refused("ValidationError", "snapshot", "restore")
    assert files(shop)["src/a.py"][1] == b"a change that is too large\n"


@pytest.mark.slow
def test_a_9_mb_file_that_keeps_changing_keeps_only_its_latest_versions(shop, alice):
    chance, told = random.Random(0), ""
    for number in range(10):
        (shop.path / "data.bin").write_bytes(chance.randbytes(9_000_000))
        alice.edit("src/a.py", f"{number}\n")
        told += alice.told
    assert told.count("only the latest versions of data.bin") == 1
    assert (shop.path / DATABASE).stat().st_size < 30_000_000
    every, before = listed(shop), files(shop)
    assert [each["left_out"] for each in every] == [[]] * 3 + [["data.bin"]] * 7
    wipe(shop)
    assert "does not hold data.bin" in shop.tur("snapshot", "restore", every[-1]["id"]).stderr
    assert files(shop)["src/a.py"][1] == b"0\n"
    shop.tur("snapshot", "restore", every[0]["id"])
    assert files(shop) == before


def test_the_largest_files_are_left_out_of_a_snapshot_that_is_too_large(shop, alice, monkeypatch):
    monkeypatch.setattr(limits, "SNAPSHOT_BYTES", 1000)
    shop.write({"medium": "x" * 500, "large": "x" * 600})
    alice.edit("src/a.py")
    assert "leave out large:" in alice.told and listed(shop)[0]["files"] == ["medium", "src/a.py"]


def test_the_oldest_go_when_all_together_are_too_large_but_not_a_tasks_latest(shop, alice, bob, monkeypatch):
    monkeypatch.setattr(limits, "TOTAL_BYTES", 500_000)
    bob.tur("task", "claim", "T", "-t", "Work")
    bob.edit("src/b.py")
    chance, told = random.Random(0), ""
    for _ in range(8):
        alice.edit("data", chance.randbytes(100_000).hex())
        told += alice.told
    assert "the oldest were dropped" in told and (shop.path / DATABASE).stat().st_size <= 500_000
    assert 2 < len(listed(shop)) < 6 and listed(shop, "--task", "T")[0]["files"] == ["src/b.py"]


def test_one_agents_generated_files_do_not_end_the_guard_on_anothers_edit(shop, alice, bob, monkeypatch):
    monkeypatch.setattr("turgit.tasks.claims.edit_records._MAX_FILES", 3)
    alice.edit("src/a.py")
    bob.shell("touch 1 2 3 4")
    assert "alice has uncommitted edits" in bob.edit("src/a.py")


@pytest.mark.slow
def test_restoring_a_file_does_not_load_the_files_of_every_snapshot(shop):
    shop.write(dict.fromkeys(numbered("vendor/", 500), "x"))
    repo, peaks = Repo(shop.path), []
    for count in (1, 1, 40):  # the first round loads the modules
        for number in range(count):
            shop.write({"a": f"{count} {number}\n"})
            storage.take(repo, "alice", None, number)
        tracemalloc.start()
        shop.tur("snapshot", "restore", "--file", "a")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert 100_000 < peaks[2] < 1.5 * peaks[1]
