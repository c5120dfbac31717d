"""B is started on A's unmerged work, which has a bad line and a file `junk`, and is then withdrawn."""

import pytest

from tests.forges.steps import merge, on_github, pull_of, remote_tip
from tests.forges.test_runs import runner as runner
from tests.forges.test_watcher import poll as poll
from tests.landing.shop import attention, on_trunk
from tests.landing.test_withdrawn_work import BAD, LINES, prune_work_of_a, redo, squash

pytestmark = [pytest.mark.slow, on_github]


@pytest.fixture
def first(clone):
    clone.commit({"f": LINES})
    clone.git("push", "-q")
    clone.done("alice", "A", {"f": BAD, "junk": "junk\n"})


@pytest.fixture
def second(clone, first):
    return clone.begin("bob", "B", "--depends-on", "A")


def cancel(clone):
    clone.tur("task", "reopen", "A")
    clone.tur("task", "cancel", "A")


def published_files(clone, branch="task/B"):
    """The files of the remote's branch, and the content of `f` there."""
    return on_trunk(clone, f"origin/{branch}"), clone.git("show", f"origin/{branch}:f").stdout


def test_a_squashed_task_waits_for_its_prerequisite_and_is_published_without_the_old_version(
    clone, host, second
):
    squash(second)
    second.finish({"b": "b\n"})
    clone.tur("task", "review", "A", "--reject", agent="carol")
    assert clone.refused("LandingError", "task", "publish", "B")["details"]["other"] == "A"
    clone.tur("task", "reopen", "A")
    assert clone.refused("LandingError", "task", "publish", "B")["details"]["other"] == "A"
    place = clone.begin("alice", "A")
    place.git("reset", "-q", "--hard", "main")
    fixed = LINES.replace("one", "a")
    place.finish({"f": fixed})
    clone.tur("task", "review", "A", "--approve", agent="carol")
    clone.tur("task", "publish", "A")
    assert "without withdrawn code of A" in clone.tur("task", "publish", "B").stderr
    assert pull_of(host, "B")["base"] == "task/A" and published_files(clone) == ({"f", "b"}, fixed)
    assert clone.git("log", "--full-history", "origin/task/B", "--", "junk").stdout == ""
    tip = remote_tip(clone, "task/B")
    clone.tur("task", "publish", "B")
    assert remote_tip(clone, "task/B") == tip


def test_cancelled_work_is_left_out_and_holds_nothing_up(clone, second):
    second.finish({"b": "b\n"})
    cancel(clone)
    clone.tur("task", "publish", "B")
    assert published_files(clone) == ({"f", "b"}, LINES)


def test_a_persons_own_branch_gets_a_commit_that_takes_cancelled_work_out(clone, first):
    clone.git("switch", "-qc", "my-work", "task/A")
    clone.tur("task", "claim", "B", "-t", "Job B", "-d", "A", agent="bob")
    clone.commit({"b": "b\n"})
    clone.tur("task", "complete", agent="bob")
    head = clone.landing("B")["head"]
    cancel(clone)
    clone.tur("task", "publish", "B")
    assert published_files(clone, "my-work") == ({"f", "b"}, LINES)
    tip = remote_tip(clone, "my-work")
    clone.git("merge-base", "--is-ancestor", head, tip)
    clone.tur("task", "publish", "B")
    assert remote_tip(clone, "my-work") == tip


def test_withdrawn_lines_among_its_own_are_published_only_with_an_approval(clone, host, second):
    squash(second)
    mixed = BAD.replace("two", "b")
    second.finish({"f": mixed})
    redo(clone, {"a": "a\n"})
    clone.tur("task", "publish", "A")
    assert "withdrawn code of A" in clone.tur("task", "publish", "B", code=1).stderr
    assert "withdrawn code of A" in attention(clone, "review")[0]["summary"]
    clone.tur("task", "review", "B", "--approve", agent="run-reviewer")
    clone.tur("task", "publish", "B", code=1)
    assert remote_tip(clone, "task/B") == ""
    clone.tur("task", "review", "B", "--approve", agent="carol")
    clone.tur("task", "publish", "B")
    merge(host, 1)
    clone.tur("task", "publish", "B")  # the approval outlasts the move of its commits
    assert pull_of(host, "B")["base"] == "main" and published_files(clone) == ({"f", "a"}, mixed)


def test_a_run_checks_and_publishes_a_task_without_cancelled_work(clone, host, second, runner):
    squash(second)
    second.finish({"b": "b\n"})
    cancel(clone)
    runner.plan("C -d B")
    runner.start()
    runner.finish()
    assert published_files(clone) == ({"f", "b"}, LINES)
    assert published_files(clone, "task/C") == ({"f", "b", "C.txt"}, LINES)
    assert any("on top of A" in row["summary"] for row in attention(clone, "review"))


def test_a_poll_takes_work_that_was_withdrawn_since_out_of_an_open_pull_request(clone, host, first, poll):
    second = clone.begin("bob", "B", "--target", "f", "--target", "b")  # it is given A's change to f
    squash(second)
    second.finish({"b": "b\n"})
    clone.tur("task", "publish", "B")
    assert published_files(clone) == ({"f", "junk", "b"}, BAD)
    cancel(clone)
    assert "is moved" in poll()
    assert published_files(clone) == ({"f", "b"}, LINES) and pull_of(host, "B")["state"] == "open"


def test_without_the_withdrawn_commits_publishing_needs_an_approval(clone, second):
    squash(second)
    second.finish({"b": "b\n"})
    prune_work_of_a(clone)
    assert "may have withdrawn code of A" in clone.tur("task", "publish", "B", code=1).stderr
    assert clone.git("ls-remote", "origin", "task/B").stdout == ""
    clone.tur("task", "review", "B", "--approve", agent="carol")
    clone.tur("task", "publish", "B")
    assert "b" in published_files(clone)[0]
