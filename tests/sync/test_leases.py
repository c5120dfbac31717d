"""Who holds a task or a file, after clones that disagreed have synced."""

import shutil

import pytest

from tests.sync.network import eventually
from turgit.errors import LeaseLostError, TaskClaimedError
from turgit.model.task import TASK
from turgit.session import wake
from turgit.sync import record
from turgit.tasks import edit, finish, items
from turgit.tasks.claims import claims
from turgit.tasks.handover import handover

both_orders = pytest.mark.parametrize("order", [1, -1])


@pytest.fixture
def held(network, pair):
    """Alice holds T and a.py. Bob knows, and will see her lease expire in 20 minutes."""
    alice, bob = pair
    alice.claim("T", target_files=["a.py"])
    bob.sync()
    network.wait(40)
    return pair


def test_an_offline_claim_loses_and_its_agent_is_told(network, pair):
    alice, bob = pair
    bob.go_offline()
    assert bob.claim("T")["confirmed"] is False
    bob(items.check, item=1)
    assert bob.standing()["unconfirmed"] == ["T"]
    assert "unconfirmed" in bob(wake.wake)["briefing"]
    network.wait(1)
    assert alice.claim("T")["confirmed"] is True
    (conflict,) = network.converge(alice, bob)
    assert (conflict["reason"], conflict["agent_id"], bob.holder("T")) == ("claim", "bob", "alice")
    assert bob.show("T")["work_items"][0]["done"]
    assert bob.standing()["unconfirmed"] == []
    assert "the claim of bob is dropped" in bob(wake.wake)["briefing"]
    with pytest.raises(LeaseLostError, match="alice"):
        bob(items.check, item=2, task_id="T")


def test_an_older_offline_claim_on_a_file_loses_to_the_confirmed_one(network, pair):
    alice, bob = pair
    bob.go_offline()
    bob.start("U", target_files=["src/"])
    network.wait(5)
    alice.claim("T", target_files=["src/a.py"])
    (conflict,) = network.converge(alice, bob)
    assert (conflict["reason"], conflict["agent_id"], conflict["task_id"]) == ("claim", "bob", "U")
    assert (bob.holder("T"), bob.holder("U")) == ("alice", None)


def test_a_target_added_offline_costs_no_confirmed_claim(network, pair):
    alice, bob = pair
    bob.start("U", target_files=["b.py"])
    bob.go_offline()
    bob.update("U", target_files=["a.py", "c.py"])
    alice.claim("T", target_files=["a.py"])
    (conflict,) = network.converge(alice, bob)
    assert (conflict["agent_id"], conflict["lost"]) == ("bob", ["a.py"])
    assert (bob.holder("T"), bob.holder("U"), bob.show("U")["target_files"]) == (
        "alice",
        "bob",
        ["b.py", "c.py"],
    )


def test_a_fast_clock_leaves_no_second_holder_for_a_slow_one(network, pair):
    alice, bob = pair
    bob.skew = 600
    bob.go_offline()
    bob.start("U", target_files=["a.py"])
    alice.claim("T", target_files=["a.py"], ttl=5)
    network.converge(alice, bob)
    alice.assert_sound()
    assert (alice.holder("T"), alice.holder("U")) == (None, "bob")


@both_orders
def test_a_renewal_beats_an_expiry(network, held, order):
    alice, bob = held
    alice(claims.heartbeat)
    network.wait(30)
    bob(wake.wake)
    expired = bob.show("T")
    assert expired["status"] == "pending"
    assert network.converge(*held[::order]) == []
    assert bob.holder("T") == "alice"
    assert bob.show("T")["version"] > expired["version"]


@both_orders
def test_a_completion_beats_an_expiry(network, held, order):
    alice, bob = held
    alice(finish.complete)
    network.wait(30)
    bob(wake.wake)
    assert network.converge(*held[::order]) == []
    assert (bob.show("T")["status"], bob.holder("T")) == ("completed", "alice")


@pytest.mark.parametrize("then", [None, finish.complete, finish.cancel, handover.hand_over])
def test_a_clone_that_missed_the_renewals_robs_no_working_agent(network, held, then):
    alice, bob = held
    alice(claims.heartbeat)
    bob.go_offline()
    network.wait(30)
    bob.claim("T")
    if then:
        bob(then)
    (conflict,) = network.converge(alice, bob)
    assert conflict["agent_id"] == "bob"
    assert (bob.show("T")["status"], bob.holder("T")) == ("in_progress", "alice")


def test_a_claim_on_a_lease_that_only_looks_expired_is_refused(network, held):
    alice, bob = held
    alice(claims.heartbeat)
    alice.sync()
    network.wait(30)
    with pytest.raises(TaskClaimedError, match="alice"):
        bob.claim("T")


def test_an_agent_whose_renewals_never_got_out_is_told_of_its_loss(network, held):
    alice, bob = held
    alice(claims.heartbeat)
    network.wait(30)
    assert bob.claim("T")["confirmed"]
    (conflict,) = network.converge(bob, alice)
    assert (conflict["reason"], conflict["agent_id"], alice.holder("T")) == ("claim", "alice", "bob")
    assert "dropped" in alice.mail()


@both_orders
def test_force_beats_a_renewal(network, held, order):
    alice, bob = held
    alice(claims.heartbeat)
    bob(finish.cancel, task_id="T", force=True)
    assert network.converge(*held[::order]) == []
    assert alice.show("T")["status"] == "cancelled"
    assert "forced" in alice.mail()


def test_a_holder_may_release_in_another_clone_than_it_renewed_in(network, held):
    alice, bob = held
    alice(claims.heartbeat)
    type(bob)(network, "alice", bob.project)(finish.release, task_id="T")
    assert network.converge(alice, bob) == []
    assert alice.holder("T") is None


def test_a_write_that_resumes_a_lapsed_lease_is_confirmed_too(network, held):
    alice, bob = held
    network.wait(30)
    bob.claim("T")
    with pytest.raises(LeaseLostError, match="bob"):
        alice(items.check, item=1, task_id="T")
    assert alice.tip() == network.remote.tip()


@pytest.mark.parametrize("where", ["here", "without the local records", "in another clone"])
def test_renewals_reach_the_remote_by_themselves(network, pair, where):
    alice, bob = pair
    alice.set("sync.auto", True)
    alice.claim("T")
    if where == "in another clone":
        bob.sync()
        alice = type(bob)(network, "alice", bob.project)
    network.wait(10)
    alice(edit.write_note, content="Early, so nothing is due.")
    assert alice.ws.store.local.read(record.RECORD).get("started") != alice.now
    if where == "without the local records":
        shutil.rmtree(alice.ws.repo.local_dir)
    network.wait(11)
    alice(edit.write_note, content="A third of the pushed lease is spent.")
    eventually(lambda: alice.ws.store.local.read(record.RECORD).get("tip") == alice.tip())
    renewed = alice.show("T")["manifestation"]["renewed_at"]
    assert renewed in network.remote.git("show", f"tur/state:{TASK.path('T')}").stdout
