"""`tur task forecast`, and the warnings that come of it."""

import pytest

from tests.landing.shop import rev

LINES = "".join(f"line {number}\n" for number in range(20))


def changed(number, to):
    return {"big.txt": LINES.replace(f"line {number}\n", f"{to}\n")}


def pairs(shop, *args):
    return [tuple(each.values()) for each in shop.json("task", "forecast", *args)]


@pytest.mark.slow
def test_it_tells_a_common_file_from_a_conflict_and_changes_nothing(shop):
    shop.commit({"big.txt": LINES})
    shop.done("alice", "A", changed(1, "alice"))
    bob, carol = shop.begin("bob", "B"), shop.begin("carol", "C")
    bob.commit(changed(15, "bob"))
    assert pairs(shop) == [("B", "A", ["big.txt"], [])]
    carol.write(changed(1, "carol"))
    before = shop.tip(), rev(carol), carol.git("status", "--porcelain").stdout
    assert len(pairs(shop)) == 3
    assert pairs(shop, "C") == [("C", "B", ["big.txt"], []), ("C", "A", ["big.txt"], ["big.txt"])]
    assert before == (shop.tip(), rev(carol), carol.git("status", "--porcelain").stdout)
    assert "C will conflict with A in big.txt" in carol.tur("wake").stdout
    assert "conflict" not in bob.tur("wake").stdout

    shop.tur("task", "land", "A", "--squash")
    assert ("C", None, ["big.txt"], ["big.txt"]) in pairs(shop, "C")
    assert "C will conflict with main in big.txt; git merge main" in carol.tur("wake").stdout


def test_work_that_builds_on_other_work_is_no_conflict_with_it(shop):
    shop.done("alice", "A", {"src/a.py": "a = 2\n"})
    shop.begin("bob", "B", "--depends-on", "A").commit({"src/a.py": "a = 3\n"})
    assert [each[3] for each in pairs(shop)] == [[]]
    shop.git("merge", "--squash", "task/A")
    shop.git("commit", "-qm", "Squashed")
    assert not any(each[3] for each in pairs(shop))


@pytest.mark.slow
def test_a_commit_hears_of_a_conflict_once(guarded):
    guarded.begin("alice", "A").commit({"src/a.py": "a = 2\n"})
    place = guarded.begin("bob", "B")
    assert "B will conflict with A in src/a.py" in place.commit({"src/a.py": "a = 3\n"}).stderr
    assert place.commit({"src/b.py": "b = 3\n"}).stderr == ""


def test_an_uncommitted_mend_of_a_completed_task_counts_in_its_own_files(shop):
    place = shop.done("alice", "A", {"one/x.py": "same\n"}, "--shared", "two/")
    shop.done("bob", "B", {"one/x.py": "same\n", "two/y.py": "bob\n", "z.py": "bob\n"})
    assert [each["conflicts"] for each in shop.json("task", "forecast")] == [[]]
    place.write({"one/x.py": "mended\n", "two/y.py": "alice\n", "z.py": "left over\n"})
    assert [each["conflicts"] for each in shop.json("task", "forecast")] == [["one/x.py", "two/y.py"]]


@pytest.mark.slow
@pytest.mark.parametrize("since", ["kept", "discarded", "removed"])
def test_uncommitted_work_that_overlapped_nothing_when_it_was_seen_counts_later(guarded, since):
    alice = guarded.begin("alice", "A")
    alice.write({"src/a.py": "a = 2\n", "other.py": "staged\n"})
    alice.git("add", "other.py")
    assert alice.git("commit", "-qm", "Only the other file").stderr == ""
    if since == "discarded":
        alice.git("restore", "src/a.py")
    elif since == "removed":
        guarded.git("worktree", "remove", "--force", str(alice.path))
    said = guarded.begin("bob", "B").commit({"src/a.py": "a = 3\n"}).stderr
    assert ("B will conflict with A in src/a.py" in said) if since == "kept" else said == ""
