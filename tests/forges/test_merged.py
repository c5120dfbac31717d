"""A merged pull request lands its task only if git shows the work on the trunk."""

import pytest

from tests.forges.steps import merge, on_gitea, on_github, pull_of, push_as_reviewer, remote_tip, settled_pull
from tests.library import Team
from tests.support import Project
from turgit.landing.pull_requests import feedback, publish

pytestmark = pytest.mark.slow


def stack(clone, task_ids):
    """Publish tasks that each add one file, and build on the one before."""
    for number, task_id in enumerate(task_ids):
        flags = ["-d", task_ids[number - 1]] if number else []
        clone.done("alice", task_id, {f"{task_id}.txt": "one\n"}, *flags)
        Team(clone).alice(publish.publish, task_id=task_id)


def read_back(clone, task_ids):
    for task_id in task_ids:
        Team(clone).alice(feedback.feedback, task_id=task_id)


def changed_by(clone, host, task_id):
    """Publish a task again, and return the base and the files of its open pull request."""
    Team(clone).alice(publish.publish, task_id=task_id)
    pull = pull_of(host, task_id)
    assert pull["state"] == "open"
    changed = clone.git("diff", "--name-only", f"origin/{pull['base']}...origin/task/{task_id}")
    return pull["base"], changed.stdout.split()


def as_reviewer(host, folder, branch, *command):
    """Run a git command on a branch in another clone, and push the result."""
    folder.mkdir()
    other = Project(folder)
    other.git("clone", "-q", "-b", branch, host.url, ".")
    other.git(*command)
    other.git("push", "-qf")


@on_gitea
def test_a_task_that_is_merged_into_a_branch_too_late_gets_another_pull_request(clone, host):
    stack(clone, "ABC")
    for task_id in "ABC":
        merge(host, settled_pull(host, clone, task_id)["number"])
    clone.git("fetch", "-q")
    read_back(clone, "CBA")
    assert clone.unlanded() == ["B", "C"] and clone.landing("A")["files"] == ["A.txt"]
    assert changed_by(clone, host, "B") == ("main", ["B.txt", "C.txt"])
    merge(host, settled_pull(host, clone, "B")["number"])
    read_back(clone, "B")
    assert clone.unlanded() == []


@on_github
def test_a_stack_that_is_merged_from_the_top_lands_with_its_last_merge(clone, host):
    stack(clone, "ABC")
    merge(host, 3, "rebase")
    merge(host, 2)
    read_back(clone, "BC")
    assert clone.unlanded() == ["A", "B", "C"]
    merge(host, 1, delete_branch=True)
    read_back(clone, "A")
    assert clone.unlanded() == []


@on_github
def test_a_task_that_is_taken_off_the_lower_branch_does_not_land_with_it(clone, host, tmp_path):
    stack(clone, "AB")
    merge(host, 2)
    read_back(clone, "AB")
    as_reviewer(host, tmp_path / "reviewer", "task/A", "revert", "--no-edit", "HEAD")
    merge(host, 1)
    read_back(clone, "A")
    assert clone.unlanded() == ["B"]
    assert changed_by(clone, host, "B") == ("main", ["B.txt"])


@on_gitea
def test_a_commit_that_is_pushed_after_the_merge_gets_another_pull_request(clone, host):
    place = clone.done("alice", "A", {"A.txt": "one\n"})
    Team(clone).alice(publish.publish, task_id="A")
    merge(host, 1)
    place.commit({"late.txt": "x\n"})
    place.git("push", "-q", "origin", "task/A")
    read_back(clone, "A")
    assert clone.unlanded() == ["A"]
    assert changed_by(clone, host, "A") == ("main", ["late.txt"])


@on_github
def test_a_merge_that_the_trunk_does_not_show_needs_a_person(clone, host):
    stack(clone, "A")
    host._items[1] |= {"state": "merged", "merge_commit": remote_tip(clone, "main")}
    read_back(clone, "A")
    (row,) = (each for each in clone.json("report")["attention"] if each["task_id"] == "A")
    assert "git doesn't show its work on the trunk" in row["summary"] and row["hint"] == "tur task publish A"
    assert changed_by(clone, host, "A") == ("main", ["A.txt"])


@on_github
def test_a_merge_that_was_reverted_is_no_landing(clone, host, tmp_path):
    stack(clone, "A")
    merge(host, 1)
    as_reviewer(host, tmp_path / "reviewer", "main", "revert", "--no-edit", "HEAD")
    for _ in range(2):
        read_back(clone, "A")
        assert clone.landing("A")["state"] == "reverted"


@on_github
@pytest.mark.parametrize("method, state", [("merge", "reverted"), ("squash", "unlanded")])
def test_a_task_that_was_reverted_on_the_lower_branch_has_not_landed(clone, host, tmp_path, method, state):
    stack(clone, "AB")
    merge(host, 2, "merge")
    read_back(clone, "B")
    as_reviewer(host, tmp_path / "reviewer", "task/A", "revert", "--no-edit", "-m1", "HEAD")
    push_as_reviewer(host, "task/A", {"B.txt": "other work\n"})  # B's change no longer applies
    merge(host, 1, method)
    for task_id in "AB":
        read_back(clone, task_id)
        assert [clone.landing(each)["state"] for each in "AB"] == ["landed", state]
