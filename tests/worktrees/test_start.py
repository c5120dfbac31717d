"""`tur task start`."""

import os
from pathlib import Path

import pytest

from tests.landing.shop import Shop, Workplace, read, rev
from tests.support import Project


def test_it_gives_the_claim_a_branch_and_a_worktree_and_is_safe_to_repeat(shop):
    shop.tur("task", "create", "LOW", "-t", "Later", "--priority", "3")
    shop.tur("task", "create", "A", "-t", "First", "--priority", "0")
    task = shop.json("task", "start", agent="alice")
    assert (task["task_id"], task["branch"], task["status"]) == ("A", "task/A", "in_progress")
    assert task["worktree"] == str(shop.path.resolve().parent / "project.worktrees" / "A")
    place = Project(task["worktree"])
    place.write({"draft.txt": "mine"})
    assert shop.json("task", "start", agent="alice")["worktree"] == task["worktree"]
    assert place.json("task", "start", "A", agent="alice")["worktree"] == task["worktree"]
    assert (rev(place), read(place, "draft.txt")) == (rev(shop, "main"), "mine")
    assert shop.git("status", "--porcelain", "--branch").stdout == "## main\n"


def test_with_nothing_ready_it_gives_null_and_says_what_is_in_the_way(shop):
    shop.begin("alice", "A", "--target", "src/")
    shop.tur("task", "create", "B", "-t", "After", "--depends-on", "A")
    shop.tur("task", "create", "C", "-t", "Same file", "--target", "src/a.py")
    assert shop.json("task", "start", agent="bob") is None
    for command in ("start", "next"):
        said = shop.tur("task", command, agent="bob").stdout
        assert "A is held by alice" in said and "B waits for A" in said
        assert "C needs src/a.py, which is claimed by alice" in said


def test_a_caller_without_a_name_is_the_same_agent_in_the_worktree(shop):
    task = shop.json("task", "start", "A", "-t", "First")
    there = Project(task["worktree"])
    assert there.json("agent", "whoami")["id"] == task["manifestation"]["agent_id"]
    there.tur("task", "complete")


def test_it_builds_on_unlanded_prerequisites_and_on_work_in_its_targets(shop):
    shop.done("alice", "A", {"src/a.py": "a = 2\n"}, "--target", "src/a.py")
    shop.done("bob", "B", {"lib.py": "lib\n"}, "--target", "lib.py")
    shop.done("bob", "UNRELATED", {"other.py": "other\n"}, "--target", "other.py")
    place = shop.begin("carol", "C", "--depends-on", "B", "--target", "src/")
    assert (read(place, "src/a.py"), read(place, "lib.py")) == ("a = 2\n", "lib\n")
    assert not (place.path / "other.py").exists()
    assert place.finish({"src/c.py": "c\n"}).stderr == ""
    assert shop.landing("C")["files"] == ["src/c.py"]


def test_a_plain_claim_names_the_work_that_the_checkout_lacks(shop):
    shop.done("alice", "A", {"src/a.py": "a = 2\n"}, "--target", "src/a.py")
    warning = shop.tur("task", "claim", "B", "-t", "Again", "--target", "src/a.py", agent="bob").stderr
    assert "A changed src/a.py on task/A" in warning and "git merge task/A" in warning
    briefing = shop.tur("wake", agent="bob").stdout
    assert "git merge task/A" in briefing and "## WAITING TO LAND" in briefing
    shop.git("merge", "-q", "task/A")
    assert "task/A" not in shop.tur("wake", agent="bob").stdout


def test_prerequisites_that_conflict_leave_no_claim_behind(shop):
    shop.done("alice", "A", {"src/a.py": "a = 2\n"})
    shop.done("bob", "B", {"src/a.py": "a = 3\n"})
    shop.tur("task", "create", "C", "-t", "Both", "--depends-on", "A", "--depends-on", "B")
    error = shop.tur("task", "start", "C", agent="carol", code=1).stderr
    assert "C needs B" in error and "src/a.py" in error
    task = shop.json("task", "show", "C")
    assert (task["status"], task["manifestation"], rev(shop, "task/C")) == ("pending", None, "")


def test_a_place_that_is_taken_is_refused_and_left_alone(shop, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "precious").write_text("keep")
    error = shop.tur("task", "start", "A", "-t", "First", "--path", tmp_path / "taken", code=1).stderr
    assert "exists already" in error and os.listdir(tmp_path / "taken") == ["precious"]
    assert shop.json("task", "show", "A")["status"] == "pending"
    assert shop.json("task", "start", "A", "--path", "../free")["worktree"] == str(
        tmp_path.resolve() / "free"
    )


def test_it_continues_a_handover_with_its_commits_and_uncommitted_changes(shop):
    first = shop.begin("alice", "A", "--target", "src/")
    first.commit({"src/a.py": "a = 2\n"})
    first.write({"src/b.py": "b = 2\n"})
    first.tur("task", "handover", "-n", "Yours", "--with-changes")
    assert shop.json("task", "start", agent="bob")["worktree"] == str(first.path)
    assert read(first, "src/b.py") == "b = 2\n"
    first.tur("task", "handover", "-n", "Yours again", "--with-changes", agent="bob")
    shop.git("worktree", "remove", "--force", first.path)
    again = Project(shop.json("task", "start", agent="carol")["worktree"])
    assert (read(again, "src/a.py"), read(again, "src/b.py")) == ("a = 2\n", "b = 2\n")


def test_it_takes_along_what_was_begun_in_the_trunks_checkout(shop):
    shop.tur("task", "claim", "A", "-t", "First", "--target", "src/a.py", agent="alice")
    shop.write({"src/a.py": "a = 2\n", "src/b.py": "not of this task\n"})
    place = Project(shop.json("task", "start", agent="alice")["worktree"])
    assert (read(place, "src/a.py"), read(place, "src/b.py")) == ("a = 2\n", "b = 1\n")


def test_a_new_worktree_gets_its_copies_and_its_setup(shop):
    shop.commit({".gitignore": ".env\nbuilt\n"})
    shop.write({".env": "PORT=1\n"})
    shop.tur("config", "write", "worktree.copy", ".env")
    shop.tur("config", "write", "worktree.root", "../trees")
    shop.tur("config", "write", "worktree.setup", "exit 3")
    assert "worktree.setup failed" in shop.tur("task", "start", "A", "-t", "First", code=1).stderr
    assert shop.json("task", "show", "A")["manifestation"] is None
    shop.tur("config", "write", "worktree.setup", "cat .env >> built")
    for _ in range(2):
        place = shop.begin("alice", "A")
    assert (place.path.parent.name, read(place, "built")) == ("trees", "PORT=1\n")


@pytest.mark.slow
def test_another_clone_fetches_the_work_and_must_trust_the_setup(shop):
    shop.publish()
    first = shop.begin("alice", "A")
    assert "are on no remote" in first.finish({"src/a.py": "a = 2\n"}).stderr
    shop.tur("task", "create", "B", "-t", "After", "--depends-on", "A")
    shop.tur("config", "write", "worktree.setup", "touch was-set-up")
    shop.tur("sync")
    other = shop.clone("other", "--no-hooks")
    assert "--trust" in other.refused("EvidenceError", "task", "start", "B", agent="bob")["hint"]
    assert "git push origin task/A" in other.tur("task", "start", "B", "--trust", agent="bob", code=1).stderr
    first.git("push", "-q", "origin", "task/A")
    place = Workplace(other.json("task", "start", "B", agent="bob")["worktree"], "bob", "B")
    assert read(place, "src/a.py") == "a = 2\n" and (place.path / "was-set-up").exists()


def test_a_repository_without_a_trunk_says_how_to_name_one(shop, tmp_path):
    shop.git("branch", "-m", "stable")
    assert "landing.trunk" in shop.refused("LandingError", "task", "start", "A", "-t", "First")["hint"]
    shop.tur("config", "write", "landing.trunk", "stable")
    shop.done("alice", "A", {"src/a.py": "a = 2\n"}).tur("task", "land")
    assert read(shop, "src/a.py") == "a = 2\n"
    empty = Shop.create(tmp_path / "empty", commit=False)
    assert empty.refused("LandingError", "task", "start", "A", "-t", "First")["hint"] == "make a first commit"


@pytest.mark.parametrize("task_id", ["v1..2", "a.lock", "1.2."])
def test_any_id_gets_a_branch(shop, task_id):
    assert Path(shop.begin("alice", task_id).path, "README.md").exists()


@pytest.mark.slow
def test_the_hint_to_push_a_branch_names_the_persons_commit_beneath_it(shop):
    shop.publish()
    assert "also publish" not in shop.begin("bob", "B").finish({"src/b.py": "b = 2\n"}).stderr
    shop.git("commit", "-q", "--allow-empty", "-m", "Private draft")
    said = shop.begin("alice", "A").finish({"src/a.py": "a = 2\n"}).stderr
    assert "also publish 1 commit from outside the task" in said and "(Private draft)" in said
