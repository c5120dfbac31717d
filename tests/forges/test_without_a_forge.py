"""Work that goes through pull requests which turgit did not open."""

import pytest

from tests.forges.steps import worktrees
from tests.landing.shop import read


@pytest.mark.slow
def test_a_restarted_task_has_the_commit_that_a_reviewer_pushed(shop):
    shop.publish()
    shop.done("alice", "A", {"a.txt": "one\n"}).git("push", "-q", "origin", "task/A")
    reviewer = shop.clone("reviewer", "--no-hooks")
    reviewer.git("switch", "-q", "task/A")
    reviewer.commit({"suggestion.txt": "s\n"})
    reviewer.git("push", "-q")
    shop.tur("task", "reopen", "A")
    place = shop.begin("bob", "A")
    assert read(place, "suggestion.txt") == "s\n"

    place.finish({"a.txt": "two\n"})
    reviewer.commit({"later.txt": "s\n"})
    reviewer.git("push", "-q")
    shop.tur("task", "reopen", "A")
    assert "git merge origin/task/A" in shop.tur("task", "start", "A", agent="carol").stderr
    assert read(place, "a.txt") == "two\n"


def test_the_worktree_of_a_task_that_a_person_merged_is_removed(shop):
    for task_id in "AB":
        shop.done("alice", task_id, {f"{task_id}.txt": "one\n"})
    shop.git("merge", "-q", "--no-ff", "-m", "Merge the pull request", "task/A")
    shop.begin("bob", "C")
    assert [line.split()[-1] for line in worktrees(shop)] == ["[task/B]", "[task/C]"]
    shop.git("merge", "-q", "--squash", "task/B")
    shop.git("commit", "-qm", "Squash the pull request")
    shop.tur("task", "land", "--all")
    assert [line.split()[-1] for line in worktrees(shop)] == ["[task/C]"]
