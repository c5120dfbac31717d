"""One poll of the runner at a time: when a merge is asked for and withdrawn, and what people do meanwhile."""

import pytest

from tests.forges.steps import (
    on_gitea,
    on_github,
    pull_of,
    push_as_reviewer,
    remote_tip,
    settled_pull,
    subjects,
)
from tests.landing.shop import rev
from tests.library import Team
from turgit.errors import ForgeError
from turgit.landing.pull_requests import remote, watcher

pytestmark = pytest.mark.slow


@pytest.fixture
def poll(clone, monkeypatch):
    """Poll once as a run with `--auto-merge` does, without a wait for CI to start, and return what it says."""
    monkeypatch.setattr(watcher, "_PATIENT_POLLS", 0)
    agent = Team(clone).alice
    said = []
    watching = watcher.Watcher(
        agent(remote.connect), None, 2, True, lambda task, words: said.append(words), True
    )

    def once():
        said.clear()
        watching.poll(agent.ws)
        return "\n".join(said)

    return once


def published(clone, host, task_id="A"):
    clone.done("alice", task_id, {f"{task_id}.txt": "one\n"})
    clone.tur("task", "publish", task_id)
    pull = settled_pull(host, clone, task_id)
    host.report_ci(pull["head"], "success")
    return pull


def summaries(clone):
    return "\n".join(row["summary"] for row in clone.json("report")["attention"])


def test_a_merge_is_withdrawn_by_a_rejection_failed_ci_and_a_cancellation(clone, host, poll):
    host.protect()
    head = published(clone, host)["head"]
    assert "will be merged" in poll() and host.will_merge(1)
    assert "asked to merge" in summaries(clone)
    clone.tur("task", "review", "A", "--reject", "-n", "It leaks data.", agent="carol")
    assert not host.will_merge(1) and poll() == ""
    clone.tur("task", "review", "A", "--approve", agent="carol")
    assert "will be merged" in poll() and host.will_merge(1)

    host.report_ci(head, "failure")
    clone.tur("task", "feedback", "A")
    assert not host.will_merge(1)
    host.report_ci(head, "success")
    assert "will be merged" in poll() and host.will_merge(1)

    clone.tur("task", "reopen", "A")
    assert not host.will_merge(1)
    clone.tur("task", "cancel", "A")
    host.close(1)
    assert poll() == "" and "so close it" not in summaries(clone)


@on_github
def test_a_withdrawal_that_fails_is_told_and_retried_and_comes_before_a_push(clone, host, poll):
    host.protect()
    published(clone, host)
    poll()
    host.intercept = lambda request: (503, {}, "Service unavailable")
    assert "may still merge" in clone.tur("task", "reopen", "A").stderr
    host.intercept = lambda request: None
    assert host.will_merge(1)
    clone.begin("bob", "A").finish({"A.txt": "two\n"})
    clone.tur("task", "publish", "A")
    assert not host.will_merge(1)


@on_github
def test_somebody_elses_commit_is_merged_only_after_ci_and_the_landing_check(clone, host, poll):
    host.protect()
    clone.tur("config", "write", "landing.check", "test ! -e broken.txt")
    published(clone, host)
    poll()
    head = push_as_reviewer(host, "task/A", {"broken.txt": "x\n"})
    said = poll()
    assert "no longer to be merged" in said and "CI has not reported" in said and not host.will_merge(1)
    host.report_ci(head, "success")
    assert "fails its checks" in poll() and not host.will_merge(1)
    assert clone.json("task", "show", "A")["status"] == "pending"


@on_github
def test_a_pull_request_that_is_reopened_on_the_forge_goes_on(clone, host, poll):
    published(clone, host)
    clone.done("alice", "B", {"B.txt": "one\n"}, "-d", "A")
    host.close(1)
    assert "rejects the task" in poll() and poll() == ""
    assert "tur task reopen A" in clone.refused("LandingError", "task", "publish", "B")["hint"]
    host.reopen(1)
    host.review(1, "approve", "ok")
    clone.tur("task", "feedback", "A")
    assert "it waits to be merged" in summaries(clone)
    host.close(1)
    poll()
    host.reopen(1)
    assert "was reopened" in poll() and pull_of(host, "A")["state"] == "merged"


@on_github
@pytest.mark.parametrize("when", ["before a look", "before the attempt", "during the attempt"])
def test_a_commit_that_a_reviewer_has_removed_is_not_pushed_back(clone, host, when):
    place = clone.begin("alice", "A")
    place.commit({"a.txt": "one\n"}, message="Good")
    good = rev(place)
    place.finish({"junk.txt": "x\n"})
    clone.tur("task", "publish", "A")

    def drop_the_junk():
        host._git("update-ref", "refs/heads/task/A", good)

    if when != "during the attempt":
        drop_the_junk()
    if when == "before a look":
        clone.tur("task", "feedback", "A")
        assert (clone.landing("A")["head"], clone.landing("A")["files"]) == (good, ["a.txt"])
    clone.tur("task", "reopen", "A")
    place = clone.begin("bob", "A")
    assert (rev(place) == good) == (when != "during the attempt")
    drop_the_junk()
    place.finish({"a.txt": "two\n"})
    said = clone.tur("task", "publish", "A").stderr
    assert ("a forced push has taken" in said) == (when == "during the attempt")
    assert subjects(clone, "origin/main..origin/task/A") == ["Do A", "Good"]
    assert clone.landing("A")["files"] == ["a.txt"] and rev(place) == remote_tip(clone, "task/A")


@on_github
def test_new_work_that_conflicts_with_a_forced_push_is_refused_with_a_hint_that_works(clone, host):
    place = clone.begin("alice", "A")
    place.commit({"a.txt": "one\n"}, message="Good")
    good = rev(place)
    place.finish({"a.txt": "junk\n", "junk.txt": "x\n"})
    clone.tur("task", "publish", "A")
    clone.tur("task", "reopen", "A")
    place = clone.begin("bob", "A")
    host._git("update-ref", "refs/heads/task/A", good)
    place.finish({"a.txt": "two\n"})
    hint = clone.refused("LandingError", "task", "publish", "A")["hint"]
    place.git(*hint.split("`")[1].split()[1:], "-X", "theirs")
    clone.tur("task", "publish", "A")
    assert clone.git("diff", "--name-only", "main", "origin/task/A").stdout == "a.txt\n"


@on_github
def test_work_that_is_merged_against_the_plan_is_reported_and_not_reverted_only_here(clone, host, poll):
    for task_id in "AB":
        published(clone, host, task_id)
    clone.tur("task", "review", "A", "--reject", "-n", "It leaks data.", agent="carol")
    clone.tur("task", "reopen", "B")
    clone.tur("task", "cancel", "B")
    assert host.try_merge(1) and host.try_merge(2)
    poll()
    assert "is cancelled, but its work was merged into main" in summaries(clone)
    assert "revert its pull request on the forge" in summaries(clone)
    trunk = rev(clone, "main")
    assert "/pull/1" in clone.refused("LandingError", "task", "revert", "A", "-n", "Leaks.")["hint"]
    assert rev(clone, "main") == trunk


@on_github
def test_a_merge_in_the_middle_of_a_poll_is_no_problem(clone, host, poll):
    published(clone, host)
    clone.done("alice", "B", {"B.txt": "one\n"}, "-d", "A")
    clone.tur("task", "publish", "B")
    push_as_reviewer(host, "task/A", {"suggestion.txt": "s\n"})
    host.afterwards = lambda request: host.try_merge(2)
    assert "has no commits" not in poll()
    assert clone.json("task", "show", "B")["pull_request"]["problem"] is None


@on_github
def test_a_conflict_with_the_remotes_trunk_names_that_branch(clone, host):
    place = clone.begin("alice", "A")
    place.commit({"A.txt": "ours\n"})
    push_as_reviewer(host, "main", {"A.txt": "theirs\n"})
    clone.git("fetch", "-q")
    assert "git merge origin/main" in place.json("wake")["briefing"]


@on_gitea
def test_a_list_that_gitea_briefly_does_not_find_is_asked_for_again(clone, host, monkeypatch):
    published(clone, host)
    forge = Team(clone).alice(remote.connect)
    send = forge._send
    faults = [ForgeError("Gitea refused: not found", "", http_status=404)]

    def send_after_faults(*args):
        if faults:
            raise faults.pop()
        return send(*args)

    monkeypatch.setattr(forge, "_send", send_after_faults)
    assert forge.find_open("task/A").number == 1 and not faults


@on_github
def test_the_report_says_that_comments_were_answered_without_a_change(clone, host):
    published(clone, host)
    host.review(1, "comment", line=("A.txt", 1, "Why this word?"))
    clone.tur("task", "feedback", "A")
    clone.tur("task", "reopen", "A")
    clone.begin("bob", "A").tur("task", "complete")
    clone.tur("task", "publish", "A")
    assert "changed nothing" in summaries(clone)


@on_github
@pytest.mark.parametrize("where", ["here", "on the forge"])
def test_a_task_that_is_repaired_during_its_check_is_not_sent_back(clone, host, poll, monkeypatch, where):
    clone.tur("config", "write", "landing.check", "test ! -e A.txt -o -e fix.txt")
    place = clone.done("alice", "A", {"A.txt": "one\n"})
    clone.tur("task", "publish", "A")
    host.report_ci(settled_pull(host, clone, "A")["head"], "success")
    check_only = watcher.lander.check_only

    def check_and_repair(*args, **options):
        refusal = check_only(*args, **options)
        assert refusal["kind"] == "faulty"
        if where == "here":
            place.commit({"fix.txt": "x\n"})
        else:
            push_as_reviewer(host, "task/A", {"fix.txt": "x\n"})
        return refusal

    monkeypatch.setattr(watcher.lander, "check_only", check_and_repair)
    assert "needs more work" not in poll()
    assert clone.json("task", "show", "A")["status"] == "completed"
