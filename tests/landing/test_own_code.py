"""A task's code is followed wherever its agent takes it, and lands without other tasks' commits."""

import pytest

from tests.landing.shop import on_trunk, read, rev

pytestmark = pytest.mark.slow

MOVES = {
    "a branch of its own": "switch -qc feature/x",
    "a detached HEAD": "switch -q --detach",
    "a renamed branch": "branch -m feature/x",
}


@pytest.mark.parametrize(
    ("move", "completed_in"),
    [*((move, "its worktree") for move in MOVES), ("a detached HEAD", "the main checkout")],
)
def test_work_lands_from_wherever_it_was_committed(shop, move, completed_in):
    place = shop.begin("alice", "A")
    place.commit({"first": "1\n"})
    place.git(*MOVES[move].split())
    place.commit({"second": "2\n"})
    assert shop.json("task", "diff", "A")["files"] == ["first", "second"]
    (place if completed_in == "its worktree" else shop).tur("task", "complete", "A", agent="alice")
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"first", "second"} and not place.path.exists() and not rev(shop, "task/A")


@pytest.mark.parametrize("move", MOVES)
def test_the_next_agent_goes_on_where_the_last_one_went(shop, move):
    place = shop.begin("alice", "A")
    place.git(*MOVES[move].split())
    place.commit({"first": "1\n"})
    shop.tur("task", "release", "A", agent="alice")
    again = shop.begin("bob", "A")
    assert again.path == place.path and again.git("branch", "--show-current").stdout
    again.finish({"second": "2\n"})
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"first", "second"}


def test_an_agent_that_only_looked_at_another_commit_loses_nothing(shop):
    place = shop.begin("alice", "A")
    place.commit({"first": "1\n"})
    place.git("switch", "-q", "--detach", "main")
    assert (shop.begin("alice", "A").path / "first").exists()
    place.git("switch", "-qc", "look", "main")
    assert place.json("task", "complete")["landing"]["files"] == ["first"]


def test_a_branch_that_was_renamed_without_its_worktree_is_found(shop):
    place = shop.begin("alice", "A")
    place.commit({"first": "1\n"})
    shop.git("worktree", "remove", place.path)
    shop.git("branch", "-m", "task/A", "kept")
    assert read(shop.begin("alice", "A"), "first") == "1\n"
    assert shop.json("task", "show", "A")["branch"] == "kept"


@pytest.mark.parametrize("known_by", ["its trailer", "a snapshot", "its completion"])
def test_work_goes_on_after_its_branch_was_deleted(shop, known_by):
    place = shop.begin("alice", "A", "--target", "first")
    place.write({"first": "1\n"})
    if known_by == "a snapshot":
        place.tur("note", "Begun.")
    place.commit({"first": "1\n"}, message="Work\n\nTur-Task: A" if known_by == "its trailer" else "Work")
    if known_by == "a snapshot":
        place.tur("note", "Committed.")
    elif known_by == "its completion":
        place.tur("task", "complete")
        shop.tur("task", "reopen", "A")
    shop.git("worktree", "remove", place.path)
    shop.git("branch", "-D", "task/A")
    assert read(shop.begin("alice", "A"), "first") == "1\n"


@pytest.mark.parametrize("command", ["rebase", "merge", "cherry-pick"])
def test_an_agent_that_died_in_a_conflict_is_replaced(shop, command):
    place = shop.begin("alice", "A")
    place.commit({"src/a.py": "a = 'mine'\n"})
    place.commit({"second": "2\n"})
    shop.commit({"src/a.py": "a = 'theirs'\n"})
    place.git(command, "main", code=1)
    shop.tur("task", "release", "A", agent="alice")
    again = shop.begin("bob", "A")
    assert again.path == place.path and f"git {command} --continue" in again.tur("wake").stdout
    assert f"git {command} --abort" in again.refused("InvalidTransitionError", "task", "complete")["hint"]
    again.write({"src/a.py": "a = 'both'\n"})
    again.git("add", "src")
    again.git(command, "--continue", env={"GIT_EDITOR": "true"})
    if command == "cherry-pick":
        again.git("merge", "-q", "-X", "ours", "-m", "Merge", "main")
    again.tur("task", "complete")
    shop.tur("task", "land", "A")
    assert read(shop, "src/a.py") == "a = 'both'\n" and on_trunk(shop) == {"second"}


@pytest.mark.parametrize(
    ("stacking", "fate"),
    [
        ("started on it", "cancelled"),
        ("started on it", "amended"),
        ("merged it in", "reopened"),
        ("rebased with it", "cancelled"),
    ],
)
def test_commits_without_trailers_never_ride_in_with_a_later_task(shop, stacking, fate):
    first = shop.done("alice", "A", {"lib/bad": "bad\n"})
    bad = rev(first)
    place = shop.begin("bob", "B", *([] if stacking == "merged it in" else ["--target", "lib/"]))
    place.commit({"lib/b1": "b\n"})
    shop.tur("task", "review", "A", "--reject", agent="carol")
    if stacking == "merged it in":
        place.git("merge", "-q", "-m", "Merge", "task/A")
    elif stacking == "rebased with it":
        shop.commit({"README.md": "moved on\n"})
        place.git("rebase", "-q", "main")
    if fate == "amended":
        first.commit({"lib/bad": "still bad\n"}, "--amend")
    else:
        shop.tur("task", "reopen", "A")
    if fate == "cancelled":
        shop.tur("task", "cancel", "A")
    place.finish({"lib/b2": "b\n"})
    assert "lands without" in shop.tur("task", "land", "B").stderr
    assert on_trunk(shop) == {"lib/b1", "lib/b2"} and bad not in shop.git("rev-list", "main").stdout


def test_left_out_work_stays_out_further_up_the_stack_and_lands_later(shop):
    for task_id in "ABC":
        shop.done("alice", task_id, {f"lib/{task_id}": "x\n"}, "--target", "lib/")
    shop.tur("task", "reopen", "A")
    assert shop.json("task", "land", "--all")["landed"] == ["B", "C"]
    assert on_trunk(shop) == {"lib/B", "lib/C"}
    shop.begin("alice", "A").finish({"lib/fix": "x\n"})
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"lib/A", "lib/B", "lib/C", "lib/fix"}


def test_on_a_shared_branch_a_task_lands_around_a_cancelled_one(shop):
    shop.git("switch", "-qc", "work")
    for task_id, name in (("A", "a1"), ("B", "b"), ("A", "a2")):
        if name == "a2":
            shop.tur("task", "reopen", "B")
            shop.tur("task", "cancel", "B")
            shop.tur("task", "reopen", "A")
        shop.tur("task", "claim", task_id, "-t", "Job")
        shop.commit({name: "x\n"})
        shop.tur("task", "complete")
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"a1", "a2"}


def test_a_task_that_was_cancelled_before_it_was_completed_stays_out_too(shop):
    shop.begin("alice", "A").commit({"bad": "bad\n"})
    place = shop.begin("bob", "B")
    place.git("merge", "-q", "task/A")
    shop.tur("task", "cancel", "A", agent="alice")
    place.finish({"b": "b\n"})
    shop.tur("task", "land", "B")
    assert on_trunk(shop) == {"b"}


def test_two_agents_that_commit_alike_in_one_second_each_keep_their_commit(shop):
    moment = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2030-01-01T00:00:00Z")
    for agent, task_id in (("alice", "A"), ("bob", "B")):
        place = shop.begin(agent, task_id)
        place.write({"src/a.py": f"a = '{task_id}'\n"})
        place.git("commit", "-qam", "Work", env=moment)
        place.tur("task", "complete")
    shop.tur("task", "land", "B")
    assert shop.git("show", "main:src/a.py").stdout == "a = 'B'\n"
