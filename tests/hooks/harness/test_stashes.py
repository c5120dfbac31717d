"""All worktrees share one stash. The shell gate keeps an agent from taking another worktree's."""

import pytest

from tests.tasks.snapshots.conftest import hooked, shop

__all__ = ["hooked", "shop"]


@pytest.fixture
def alice(shop, hooked):
    return hooked("alice", shop.worktree("hers"))


@pytest.fixture
def bob(shop, hooked):
    return hooked("bob", shop.worktree("his"))


def stash(agent):
    assert agent.shell(f"echo work > {agent.name}.txt && git stash -u") is None


def stashed(agent):
    return agent.place.git("stash", "list", "--format=%s").stdout


def hinted(denial):
    return denial.rpartition(": ")[2]


def test_the_other_worktrees_stash_is_safe_and_the_hint_pops_ones_own(alice, bob):
    stash(alice)
    stash(bob)
    alice.place.git("config", "alias.unstash", "stash pop")
    for words in ("stash apply --index", "stash drop -q 0", "stash branch new", "stash clear", "unstash"):
        assert "made on his" in alice.shell(f"git {words}"), words
    assert "made on hers" in bob.shell("cd src && git stash pop stash@{1}")

    assert alice.shell(hinted(alice.shell("git stash pop"))) is None
    assert [each.name for each in alice.place.path.glob("*.txt")] == ["alice.txt"]
    assert "no stash of its own" in alice.shell("git stash pop")
    assert bob.shell("git stash list && git stash pop") is None and stashed(bob) == ""


def test_a_pop_that_waits_for_other_work_must_run_by_itself(alice):
    denial = alice.shell("echo work > new.txt; git stash -u && make test; git stash pop")
    assert "may add a stash" in denial and stashed(alice) == ""
    stash(alice)
    assert alice.shell(hinted(denial)) is None and (alice.place.path / "alice.txt").exists()


def test_a_stash_stays_ones_own_on_a_new_branch_and_a_commit_id_is_always_allowed(alice, bob):
    stash(alice)
    alice.place.git("switch", "-qc", "second")
    commit = alice.place.git("rev-parse", "stash").stdout.strip()
    assert bob.shell("git stash pop") and bob.shell(f"git stash apply {commit}") is None
    assert alice.shell("git stash pop") is None and stashed(alice) == ""


def test_with_one_worktree_nothing_is_denied(hooked):
    assert hooked("alice").shell("echo work > new.txt; git stash -u && sleep 0; git stash pop") is None


def test_it_follows_the_enforcement_setting(alice, bob):
    stash(bob)
    alice.tur("config", "write", "claims.enforce", "warn")
    assert alice.shell("git stash apply") is None and "made on his" in alice.told


def test_a_computed_folder_a_wrapper_and_a_trap_are_seen_through(alice, bob):
    stash(alice)
    at_once = (
        'cd "$(git rev-parse --show-toplevel)" && git stash pop',
        "git -C $(pwd) stash pop",
        'git -C "$PWD" stash pop',
        "tur exec -- git stash pop",
    )
    for command in (*at_once, 'trap "git stash pop" EXIT; true'):
        assert "made on hers" in bob.shell(command), command
    for command in ('cd "$DIR" && git stash pop', "git -C $(cat folder) stash drop"):
        assert "unclear in which folder" in alice.shell(command), command
    assert "may add a stash" in alice.shell('trap "git stash pop" EXIT; true')
    assert alice.shell(at_once[0]) is None and stashed(alice) == ""


@pytest.mark.parametrize(
    "detach", ["git checkout -q --detach", "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD"]
)
def test_a_stash_from_a_detached_head_is_its_makers_alone(alice, bob, detach):
    alice.place.run("sh", "-c", detach)
    stash(alice)
    assert "detached HEAD" in bob.shell("git stash pop") and bob.shell("git stash clear")
    assert alice.shell("git stash pop") is None and stashed(alice) == ""
    stash(alice)
    bob.place.git("checkout", "-q", "--detach")
    assert bob.shell("git stash pop")
    assert alice.shell(hinted(alice.shell("git stash pop"))) is None
    assert (alice.place.path / "alice.txt").exists()
