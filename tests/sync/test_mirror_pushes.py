"""The push gate keeps `git push --mirror` from losing the shared state, or from publishing a private one."""

import pytest

from tests.support import Project
from tests.sync.network import needs_sh

pytestmark = [pytest.mark.slow, needs_sh]


def refused_mirror(clone):
    """Return the error, and the command that its hint ends with."""
    clone.project.commit({"a.py": ""})
    clone.project.tur("hook", "install")
    error = clone.project.git("push", "--mirror", "origin", code=1).stderr
    (hint,) = [line for line in error.splitlines() if line.startswith("hint: ")]
    return error, hint.rpartition(": ")[2]


def test_a_clone_that_is_behind_does_not_undo_a_claim(network, pair):
    alice, bob = pair
    alice.claim("T")
    error, remedy = refused_mirror(bob)
    assert "other clones' tasks" in error and network.remote.tip() == alice.tip()
    bob.project.run("sh", "-c", f"{remedy} && git push --mirror origin")
    assert bob.holder("T") == "alice" and network.remote.tip() == bob.tip()


def test_state_on_a_branch_is_not_deleted(network):
    alice = network.clone("alice")
    alice.create("T")
    alice.sync(None, "tur-state")
    error, remedy = refused_mirror(alice)
    assert "would delete refs/heads/tur-state" in error
    alice.project.run("sh", "-c", remedy)
    assert network.remote.git("branch", "--format=%(refname:short)").stdout.split() == ["main", "tur-state"]


def test_state_that_is_kept_on_a_private_remote_does_not_reach_origin(network):
    alice = network.clone("alice")
    private = Project.create(network.path / "private.git", "--bare", commit=False)
    alice.project.git("remote", "add", "private", private.path)
    alice.create("T")
    alice.sync("private")
    error, remedy = refused_mirror(alice)
    assert "kept on private" in error
    alice.project.run("sh", "-c", remedy)
    assert network.remote.git("for-each-ref", "--format=%(refname)").stdout.split() == ["refs/heads/main"]
