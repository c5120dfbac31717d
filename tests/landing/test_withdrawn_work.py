"""B is started by hand on A's unlanded work, which has a bad line and a file `junk`, and is then withdrawn."""

import shlex

import pytest

from tests.landing.shop import attention, on_trunk, read, rev

pytestmark = pytest.mark.slow
LINES = "one\ntwo\nthree\nfour\nfive\n"
BAD = LINES.replace("one", "bad")


@pytest.fixture
def second(shop):
    shop.commit({"f": LINES})
    shop.done("alice", "A", {"f": BAD, "junk": "junk\n"})
    return shop.begin("bob", "B", "--depends-on", "A")


def squash(place):
    place.git("reset", "-q", "--soft", "main")


def redo(shop, files):
    shop.tur("task", "reopen", "A")
    place = shop.begin("alice", "A")
    place.git("reset", "-q", "--hard", "main")
    place.finish(files)


def paste(shop, command):
    shop.tur(*shlex.split(command)[1:])


def test_a_squashed_task_waits_for_its_prerequisite_in_every_state(shop, second):
    squash(second)
    second.finish({"b": "b\n"})
    shop.tur("task", "review", "A", "--reject", agent="carol")
    assert shop.fails_to_land("B")["details"]["waits_for"] == ["A"]
    shop.tur("task", "reopen", "A")
    assert shop.fails_to_land("B")["details"]["waits_for"] == ["A"]
    assert "Waiting for other tasks: B (for A)" in shop.tur("report").stdout
    place = shop.begin("alice", "A")
    place.git("rm", "-q", "junk")
    place.finish({"f": LINES.replace("one", "a")})
    shop.fails_to_land("--all")
    shop.tur("task", "review", "A", "--approve", agent="carol")
    shop.tur("task", "land", "--all")
    assert on_trunk(shop) == {"f", "b"} and "bad" not in read(shop, "f")


@pytest.mark.parametrize("habit", ["squash", "amend", "rebase", "start afresh", "squash and clean up"])
def test_only_its_own_work_lands_whatever_its_agent_did_to_the_branch(shop, second, habit):
    if habit == "squash":
        squash(second)
    elif habit == "squash and clean up":
        squash(second)
        second.commit({"b": "begun\n"})
        second.git("rm", "-q", "junk")
        second.write({"f": LINES})
    elif habit == "start afresh":
        second.git("reset", "-q", "--hard", "main")
    own = {"f": read(second, "f").replace("five", "b"), "b": "b\n"}
    second.commit(own, *(["--amend"] if habit == "amend" else []))
    shop.commit({"README.md": "moved on\n"})
    if habit == "rebase":
        second.git("rebase", "-q", "main")
    second.tur("task", "complete")
    shop.done("carol", "C", {"c": "c\n"}, "--depends-on", "B")
    redo(shop, {"a": "a\n"})
    shop.tur("task", "land", "--all")
    assert on_trunk(shop) == {"f", "a", "b", "c"} and read(shop, "f") == LINES.replace("five", "b")
    assert shop.git("log", "--full-history", "main", "--", "junk").stdout == ""


def test_withdrawn_lines_among_its_own_land_only_with_an_approval(shop, second):
    squash(second)
    second.finish({"f": BAD.replace("two", "b")})
    redo(shop, {"a": "a\n"})
    shop.tur("task", "land", "A")
    shop.fails_to_land("B")
    (row,) = attention(shop, "review")
    assert "withdrawn code of A" in row["summary"]
    shop.tur("task", "review", "B", "--approve", agent="run-reviewer")
    shop.fails_to_land("B")
    shop.tur("task", "review", "B", "--approve", agent="carol")
    shop.tur("task", "land", "B")
    assert read(shop, "f") == BAD.replace("two", "b") and on_trunk(shop) == {"f", "a"}


def test_a_conflict_with_the_fix_has_a_row_whose_hint_leads_to_a_landing(shop, second):
    second.finish({"f": BAD.replace("two", "b")})
    redo(shop, {"f": LINES.replace("one", "a")})
    shop.tur("task", "land", "A")
    hint = shop.fails_to_land("B")["hint"]
    assert "git merge main" in hint and "push" not in hint and "rebase" not in hint
    (row,) = attention(shop, "unlanded")
    paste(shop, row["hint"])
    again = shop.begin("bob", "B")
    again.git("merge", "main", code=1)
    again.finish({"f": "a\nb\nthree\nfour\nfive\n"})
    shop.tur("task", "land", "B")
    assert on_trunk(shop) == {"f"} and read(shop, "f").startswith("a\nb\n")


def test_the_report_says_that_a_task_was_written_on_cancelled_work(shop, second):
    squash(second)
    second.finish({"b": "b\n"})
    shop.fails_to_land("B")
    shop.tur("task", "reopen", "A")
    shop.tur("task", "cancel", "A")
    said = shop.tur("report").stdout
    assert "on top of A, which was then cancelled" in said and "must land first" not in said
    paste(shop, attention(shop, "unlanded")[0]["hint"])
    assert on_trunk(shop) == {"f", "b"} and read(shop, "f") == LINES
    assert shop.landing("B")["files"] == ["b"] and "(1 file" in shop.tur("report").stdout
    assert "has landed, but was written on top of A" in attention(shop, "review")[0]["summary"]


def prune_work_of_a(shop):
    """Cancel A, and have git delete its commits."""
    head = shop.landing("A")["head"]
    place = shop.git("for-each-ref", "--format=%(worktreepath)", "refs/heads/task/A").stdout.strip()
    shop.git("worktree", "remove", "--force", place)
    shop.git("branch", "-qD", "task/A")
    shop.tur("task", "reopen", "A")
    shop.tur("task", "cancel", "A")
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("gc", "-q", "--prune=now")
    assert not rev(shop, f"{head}^{{commit}}")


def test_without_the_withdrawn_commits_only_a_task_that_changes_their_files_is_held(shop, second):
    squash(second)
    second.finish({"b": "b\n"})
    unrelated = shop.begin("carol", "C", "--depends-on", "A")
    unrelated.git("reset", "-q", "--hard", "main")
    unrelated.finish({"c": "c\n"})
    prune_work_of_a(shop)
    shop.tur("task", "land", "C")
    message = shop.fails_to_land("B")["message"]
    assert "may have withdrawn code of A" in message and "can't be fetched" in message
    shop.tur("task", "review", "B", "--approve", agent="run-reviewer")
    shop.fails_to_land("B")
    shop.tur("task", "review", "B", "--approve", agent="carol")
    shop.tur("task", "land", "B")
    assert on_trunk(shop) == {"f", "junk", "b", "c"}
