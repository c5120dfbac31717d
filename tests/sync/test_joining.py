"""A clone never drops out of sharing in silence, and never joins another project's state by mistake."""

import pytest

from tests.library import ids
from tests.support import Project
from tests.sync.network import Clone, Network, eventually
from turgit.errors import SyncError, TaskClaimedError
from turgit.runtime import sharing
from turgit.session import wake
from turgit.setup import doctor


def sync_check(clone):
    return next(each for each in doctor.doctor(clone.ws)["checks"] if each["name"] == "sync")


@pytest.fixture
def late(network):
    """It ran `tur init` while the remote was out of reach."""
    clone = network.clone("carol")
    clone.go_offline()
    assert clone.init()["remote"] is None and clone.warned("took no state")
    return clone


def test_a_clone_that_missed_the_remote_says_so_on_each_claim_and_then_joins(network, pair, late):
    alice, _ = pair
    alice.claim("T")
    for task_id in "UV":
        assert late.start(task_id)["confirmed"] is False and late.warned("yet to join", "unconfirmed")
    assert not sync_check(late)["ok"] and "yet to join" in sync_check(late)["detail"]
    late.go_online()
    with pytest.raises(TaskClaimedError, match="alice"):
        late.claim("T")
    assert late.start("W")["confirmed"] and sync_check(late)["ok"]
    assert network.remote.tip() == late.tip() and late.standing()["unconfirmed"] == []


@pytest.mark.parametrize("moment", ["wake", "background"])
def test_it_also_joins_without_a_claim(pair, late, moment):
    late.go_online()
    late(wake.wake) if moment == "wake" else sharing.sync_in_background(late.ws.store)
    eventually(lambda: late.standing()["remote"] == "origin")
    assert late.show("T")


def test_it_publishes_nothing_if_the_remote_turns_out_to_have_no_state(network, late):
    late.start("U")
    late.go_online()
    assert "confirmed" not in late.start("V") and late.warnings == []
    assert network.remote.tip() is None and sync_check(late)["ok"]


def test_a_clone_whose_remote_was_unset_says_so_until_that_is_meant(pair):
    _, bob = pair
    bob.project.git("config", "--unset", "tur.remote")
    assert bob.claim("T")["confirmed"] is False and bob.warned("was shared", "tur sync")
    assert not sync_check(bob)["ok"]
    bob.project.git("config", "tur.remote", "")
    assert "confirmed" not in bob.start("U") and bob.warnings == [] and sync_check(bob)["ok"]


def with_code(network, name, push):
    clone = network.clone(name)
    clone.project.commit({f"{name}.py": ""})
    if push:
        clone.project.git("push", "-q", "origin", "main")
    clone.create(name)
    return clone


@pytest.mark.parametrize("has_code", [True, False], ids=["with its code", "with only state"])
@pytest.mark.parametrize("is_shared", [True, False], ids=["from a shared clone", "from an unshared one"])
def test_another_projects_state_is_refused_unless_forced(tmp_path, has_code, is_shared):
    home, other = Network(tmp_path / "home-project"), Network(tmp_path / "other")
    alice, stranger = with_code(home, "alice", True), with_code(other, "stranger", has_code)
    stranger.sync()
    if is_shared:
        alice.sync()
    alice.project.git("remote", "add", "other", other.remote.path)
    alice.project.git("fetch", "-q", "other")
    before = other.remote.tip(), alice.project.git("config", "--list").stdout
    for command in ("init", "sync"):
        error = alice.project.refused("SyncError", command, "--remote", "other")
        assert "another project's" in error["message"]
    assert (other.remote.tip(), alice.project.git("config", "--list").stdout) == before
    alice.project.run(*error["hint"].rpartition(": ")[2].split())
    assert sorted(ids(alice.all("task"))) == ["alice", "stranger"] and other.remote.tip() == alice.tip()


def test_the_same_remote_is_refused_only_for_another_project(tmp_path):
    """It has a first commit of its own, as a forge makes, and otherwise holds only state."""
    code, private = Network(tmp_path / "code"), Network(tmp_path / "private")
    with_code(private, "readme", True)
    with_code(code, "alice", True).sync(str(private.remote.path))
    code.remote.git("clone", "-q", code.remote.path, tmp_path / "bob")
    bob = Clone(code, "bob", Project(tmp_path / "bob"))
    bob.create("bob")
    assert bob.sync(str(private.remote.path))["pulled"] == 1
    with pytest.raises(SyncError, match="another project's"):
        with_code(code, "stranger", False).sync(str(private.remote.path))


def test_a_url_of_this_project_is_accepted_though_all_its_branches_have_moved_on(network):
    alice = network.clone("alice")
    alice.create("T")  # before there is code, so the state can't name it
    alice.sync()
    alice.project.commit({"a.py": ""})
    alice.project.git("push", "-q", "origin", "main")
    network.remote.git("clone", "-q", network.remote.path, network.path / "bob")
    alice.project.commit({"b.py": ""})
    alice.project.git("push", "-q", "origin", "main")
    assert Clone(network, "bob", Project(network.path / "bob")).init(network.remote.path.as_uri())["remote"]
