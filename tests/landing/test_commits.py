"""What a squash and a rebase keep of a task's commits."""

import pytest

from tests.hook_support import script
from tests.landing.shop import read

ROBIN = "Robin <robin@example.invalid>"


def log(shop, shape, revisions):
    return shop.git("log", "--reverse", f"--format={shape}", revisions).stdout


@pytest.fixture
def two_commits(shop):
    shop.git("tag", "start")
    place = shop.begin("alice", "A")
    place.commit(
        {"src/a.py": "a = 2\n"}, "-s", f"--author={ROBIN}", message="fix: round the total\n\nCloses #7"
    )
    place.commit({"src/b.py": "b = 2\n"}, message="test: cover it\n\nWith a half cent.\n\nRefs: SHOP-9")
    place.tur("task", "complete")
    shop.commit({"README.md": "moved on\n"}, message="docs: move on")
    shop.git("tag", "before")
    return place


def test_a_squash_keeps_the_authors_the_messages_and_the_trailers(shop, two_commits):
    shop.tur("task", "land", "A", "--squash")
    assert log(shop, "%an <%ae>|%s", "before..") == f"{ROBIN}|fix: round the total\n"
    message = log(shop, "%B", "before..")
    assert all(words in message for words in ("Closes #7", "test: cover it", "With a half cent."))
    assert log(shop, "%(trailers:only)", "before..").strip().split("\n") == [
        "Signed-off-by: Tester <tester@example.invalid>",
        "Refs: SHOP-9",
        "Co-authored-by: Tester <tester@example.invalid>",
        "Tur-Task: A",
        "Tur-Agent: alice",
    ]


def test_a_rebase_keeps_each_commit_in_a_line(shop, two_commits):
    shop.tur("config", "write", "landing.method", "rebase")
    two_commits.git("merge", "-q", "main")
    shop.tur("task", "land", "A")
    shape = "%an|%s|%(trailers:key=Tur-Task,valueonly,separator=%x20)"
    assert log(shop, shape, "before..") == "Robin|fix: round the total|A\nTester|test: cover it|A\n"
    assert (
        "Closes #7" in log(shop, "%b", "before..") and shop.git("rev-list", "--merges", "main").stdout == ""
    )
    assert shop.unlanded() == [] and not two_commits.path.exists()


def test_a_rebase_keeps_a_conflict_that_was_settled_in_a_merge(shop, two_commits):
    shop.tur("config", "write", "landing.method", "rebase")
    shop.commit({"src/a.py": "a = 3\n"})
    two_commits.git("merge", "main", code=1)
    two_commits.commit({"src/a.py": "a = 5\n"})
    assert "as one commit" in shop.tur("task", "land", "A").stderr
    assert read(shop, "src/a.py") == "a = 5\n" and shop.git("rev-list", "--merges", "main").stdout == ""


@pytest.mark.parametrize(("method", "count"), [("squash", 1), ("rebase", 2)])
def test_the_projects_commit_msg_hook_may_refuse_or_edit_each_message(shop, two_commits, method, count):
    shop.tur("config", "write", "landing.method", method)
    script(shop.path / ".git/hooks/commit-msg", "echo A ticket is missing; false")
    error = shop.fails_to_land("A")
    assert "A ticket is missing" in error["message"] and error["details"]["check"] == "commit-msg"
    script(shop.path / ".git/hooks/commit-msg", 'echo "Change-Id: I1" >> "$1"')
    shop.tur("task", "land", "A")
    assert log(shop, "%(trailers:key=Change-Id)", "before..").count("Change-Id") == count


@pytest.mark.slow
def test_a_squash_names_its_own_task_whatever_the_lander_is_working_on(guarded):
    guarded.done("alice", "A", {"src/a.py": "a = 2\n"})
    guarded.tur("task", "claim", "OTHER", "-t", "Something else", agent="bob")
    guarded.write({"draft.txt": "staged\n"})
    guarded.git("add", "draft.txt")
    guarded.tur("task", "land", "A", "--squash", agent="bob")
    assert log(guarded, "%(trailers:only)", "HEAD^!").split() == ["Tur-Task:", "A", "Tur-Agent:", "alice"]
