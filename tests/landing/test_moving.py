"""Moving the trunk while a person is using it, and publishing only a task's own work."""

import pytest

from tests.landing.shop import read, rev

A2 = {"src/a.py": "a = 2\n"}


def files_on(project, revision):
    return project.git("ls-tree", "-r", "--name-only", revision).stdout.split()


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        (("rebase", "other"), ("rebase", "--abort")),
        (("rebase", "--apply", "other"), ("rebase", "--abort")),
        (("merge", "other"), ("merge", "--abort")),
        (("cherry-pick", "other"), ("cherry-pick", "--abort")),
        (("bisect", "start", "main", "main~2"), ("bisect", "reset")),
    ],
)
def test_the_trunk_stays_during_an_operation_on_it(shop, begin, end):
    shop.commit({"notes": "first\n"})
    shop.git("switch", "-qc", "other")
    shop.commit({"notes": "theirs\n"})
    shop.git("switch", "-q", "main")
    shop.commit({"notes": "ours\n"})
    shop.done("alice", "A", A2)
    shop.git(*begin, code=None)
    assert begin[0] in shop.fails_to_land("A")["hint"]
    shop.git(*end)
    shop.tur("task", "land", "A")
    assert read(shop, "src/a.py") == "a = 2\n"


def test_a_rebase_of_another_branch_does_not_hold_the_trunk(shop):
    shop.done("alice", "A", A2)
    elsewhere = shop.worktree("other")
    elsewhere.commit({"notes": "theirs\n"})
    shop.commit({"notes": "ours\n"})
    elsewhere.git("rebase", "main", code=1)
    shop.tur("task", "land", "A")


def test_a_commit_that_is_dropped_during_the_check_stays_dropped(shop, tmp_path):
    shop.done("alice", "A", A2)
    shop.commit({"oops.txt": "a mistake\n"})
    once = f"mkdir {tmp_path}/once && git -C {shop.path} reset -q --hard HEAD^; true"
    shop.tur("config", "write", "landing.check", once)
    shop.tur("task", "land", "A")
    assert "oops.txt" not in files_on(shop, "main") and read(shop, "src/a.py") == "a = 2\n"


def test_a_dropped_commit_does_not_return_with_a_task_that_began_on_it(shop):
    shop.commit({"oops.txt": "a mistake\n"})
    dropped = rev(shop)
    shop.done("alice", "A", A2)
    shop.git("reset", "-q", "--hard", "HEAD^")
    shop.tur("task", "land", "A")
    assert dropped not in shop.git("rev-list", "main").stdout and "oops.txt" not in files_on(shop, "main")
    assert read(shop, "src/a.py") == "a = 2\n"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["began on it", "merged it in", "landed here first", "squash"])
def test_a_push_publishes_the_task_without_a_persons_unpushed_commit(shop, how):
    remote = shop.publish()
    if how == "merged it in":
        shop.begin("alice", "A").commit({"README.md": "begun\n"}, message="Begin")
    shop.commit({"wip.txt": "private\n"})
    place = shop.begin("alice", "A")
    place.git("merge", "-q", "main")
    place.finish(A2)
    if how == "landed here first":
        shop.tur("task", "land", "A")
    shop.tur("task", "land", "A", "--push", *["--squash"] * (how == "squash"))
    assert remote.git("show", "main:src/a.py").stdout == "a = 2\n"
    assert "private" not in remote.git("cat-file", "--batch-all-objects", "--batch").stdout
    assert read(shop, "wip.txt") == "private\n" and shop.unlanded() == []


@pytest.mark.slow
def test_a_task_that_needs_an_unpushed_commit_is_not_pushed(shop):
    remote = shop.publish()
    before = rev(remote, "main")
    shop.commit({"src/a.py": "a = 'private'\n"}, message="Not yet")
    shop.done("alice", "A", {"src/a.py": "a = 'private, and more'\n"})
    assert "Not yet" in shop.fails_to_land("A", "--push")["message"] and rev(remote, "main") == before


@pytest.mark.slow
def test_a_chain_of_tasks_is_pushed_past_an_unpushed_commit(shop):
    remote = shop.publish()
    shop.commit({"wip.txt": "private\n"})
    shop.done("alice", "A", A2).tur("task", "land", "--push")
    later = shop.begin("bob", "B", "--depends-on", "A")
    assert read(later, "src/a.py") == "a = 2\n"
    later.finish({"src/a.py": "a = 3\n"})
    shop.tur("task", "land", "B", "--push")
    assert remote.git("show", "main:src/a.py").stdout == "a = 3\n" and "wip.txt" not in files_on(
        remote, "main"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "rewrite",
    [
        "git rebase -q origin/main",
        "git rebase -q origin/main; git reset -q --soft origin/main; git commit -qm All",
    ],
)
def test_an_unpushed_commit_is_not_published_after_an_agent_has_rewritten_it(shop, rewrite):
    remote = shop.publish()
    colleague = shop.clone("colleague", "--no-hooks")
    colleague.commit({"theirs.txt": "x\n"})
    colleague.git("push", "-q")
    shop.commit({"wip.txt": "private\n"}, message="Not yet")
    place = shop.begin("alice", "A")
    place.commit(A2)
    place.run("sh", "-ec", rewrite)
    place.tur("task", "complete")
    assert "Not yet" in shop.fails_to_land("A", "--push")["message"]

    shop.tur("task", "create", "B", "-t", "By a runner", "--label", "run")
    agent = f"echo x > b; git add b; git commit -qm Work; {rewrite}; tur task complete"
    shop.tur("run", "--land", "--push", "--label", "run", "--", "sh", "-c", agent)
    assert "b" in files_on(remote, "main")
    assert "private" not in remote.git("cat-file", "--batch-all-objects", "--batch").stdout


@pytest.mark.slow
def test_what_a_persons_branch_had_before_the_claim_is_not_pushed(shop):
    shop.publish()
    shop.git("switch", "-qc", "experiment")
    shop.commit({"wip.txt": "private\n"}, message="Not yet")
    shop.tur("task", "claim", "A", "-t", "First")
    shop.commit(A2)
    shop.tur("task", "complete")
    assert "Not yet" in shop.fails_to_land("A", "--push")["message"]
    shop.git("push", "-q", "origin", "experiment^:refs/heads/experiment")
    shop.tur("task", "land", "A", "--push")
