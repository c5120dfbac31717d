"""Shared files, and what the gates let through between completion and landing."""

import pytest

from tests.landing.shop import rev

A2 = {"src/a.py": "a = 2\n"}


def test_a_shared_file_locks_nobody_out_but_an_ordinary_claim_on_it_holds(shop):
    shop.tur("config", "write", "claims.enforce", "strict")
    for agent in ("alice", "bob"):
        shop.tur("task", "claim", agent, "-t", "Job", "--shared", "README.md", agent=agent)
        shop.tur("guard", "README.md", agent=agent)
    shop.refused("FileClaimedError", "guard", "README.md", agent="carol")
    shop.tur("task", "claim", "C", "-t", "Rewrite", "--target", "README.md", agent="carol")
    shop.refused("FileClaimedError", "guard", "README.md", agent="alice")


def test_the_teams_shared_files_are_locked_by_no_claim(shop):
    shop.tur("config", "write", "claims.shared", "README.md, docs/")
    shop.tur("task", "claim", "A", "-t", "All", "--target", ".", agent="alice")
    shop.tur("task", "claim", "B", "-t", "Docs", "--target", "README.md", agent="bob")
    shop.tur("guard", "README.md", "docs/new.md", agent="bob")
    shop.refused("FileClaimedError", "guard", "src/a.py", agent="bob")


def test_a_shared_file_counts_for_evidence(shop):
    shop.tur(
        "task", "claim", "A", "-t", "Job", "--target", "src/", "--shared", "README.md", "--baseline", "true"
    )
    shop.tur("task", "verify")
    shop.write({"README.md": "changed\n"})
    assert "stale" in shop.refused("EvidenceError", "task", "complete")["message"]


@pytest.mark.slow
def test_an_author_mends_unlanded_work_and_the_new_holder_is_told(guarded):
    guarded.publish()
    place = guarded.done("alice", "A", A2, "--target", "src/")
    later = guarded.begin("bob", "B", "--target", "src/")
    place.commit({"src/a.py": "a = 22\n"})
    assert "Tur-Task: A" in place.git("log", "-1").stdout and guarded.landing("A")["head"] == rev(place)
    place.git("push", "-q", "origin", "task/A")
    assert "alice changed src/a.py again" in guarded.inbox("bob")[0]
    assert "git merge task/A" in later.tur("wake").stdout
    assert "claimed by bob" in place.commit({"src/b.py": "not hers\n"}, code=1).stderr
    place.git("reset", "-q", "--hard")
    guarded.git("merge", "-q", "--no-ff", "task/A", agent="carol")
    assert "claimed by bob" in place.commit({"src/a.py": "too late\n"}, code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("is_completed", [False, True])
def test_a_squash_carries_work_through_both_gates_but_nothing_else(guarded, is_completed):
    guarded.publish()
    place = guarded.begin("alice", "A", "--target", "src/")
    place.commit(A2)
    if is_completed:
        place.tur("task", "complete")
        guarded.begin("bob", "B", "--target", "src/")
    guarded.git("merge", "--squash", "task/A", agent="carol")
    guarded.commit({"src/a.py": "smuggled\n"}, agent="carol", code=1)
    guarded.commit(A2, agent="carol")
    guarded.git("push", "-q", "origin", "main", agent="carol")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_landing_pushes_past_a_later_claim_on_the_same_file(guarded, flags):
    remote = guarded.publish()
    guarded.done("alice", "A", A2, "--target", "src/")
    guarded.begin("bob", "B", "--target", "src/")
    guarded.tur("task", "land", "A", "--push", *flags, agent="carol")
    assert remote.git("show", "main:src/a.py").stdout == "a = 2\n"
