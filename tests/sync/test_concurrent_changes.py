"""What happens elsewhere while a command talks to the remote must not make its answer untrue."""

import shutil
import time

import pytest

from tests.sync.network import Network
from turgit.errors import LeaseLostError, TaskClaimedError, ValidationError
from turgit.memory import persona
from turgit.store.operation import Reach, write
from turgit.tasks import finish
from turgit.tasks.claims import claims
from turgit.tasks.handover import handover, receive
from turgit.team import messages


@pytest.fixture
def pair(tmp_path):
    network = Network(tmp_path)
    alice, bob = network.clone("alice"), network.clone("bob")
    alice.create("T", target_files=["src/"])
    network.converge(alice, bob)
    return alice, bob


@pytest.mark.parametrize("operation", [finish.complete, finish.release, handover.hand_over])
def test_a_change_that_its_own_sync_drops_is_reported_as_lost(pair, operation):
    alice, bob = pair
    alice.claim("T")
    bob.claim("T", force=True)
    with pytest.raises(LeaseLostError, match="bob"):
        alice(operation, task_id="T")
    assert alice.holder("T") == "bob"


@pytest.mark.slow
def test_time_spent_waiting_here_does_not_make_the_remote_count_as_out_of_reach(pair):
    alice, bob = pair
    alice.set("sync.timeout", 1)
    bob.claim("T")

    @write("task.claim", Reach.FIRST)
    def slow_claim(tx):
        time.sleep(0.6)  # it runs twice
        return claims.claim(tx, task_id="T")

    with pytest.raises(TaskClaimedError, match="bob"):
        alice(slow_claim)


def test_an_edit_made_while_the_remote_confirms_is_not_overwritten(pair):
    alice, bob = pair
    alice.claim("T")
    alice.project.write({"src/new.py": "hers\n"})
    alice(handover.hand_over, with_changes=True)
    bob.sync()
    mine = bob.project.path / "src" / "new.py"
    mine.parent.mkdir()
    bob.network.hook("pre-receive", f"echo his > '{mine}'")
    with pytest.raises(ValidationError, match="overwrite"):
        bob(receive.accept, task_id="T", apply=True)
    assert mine.read_text() == "his\n"


def test_two_personas_that_are_too_long_together_leave_the_remotes(pair):
    for clone in pair:
        rules = "".join(f"  - {clone.name} rule {n}\n" for n in range(60))
        clone(persona.import_yaml, f"name: team\nprinciples:\n{rules}", "persona.yaml")
    alice, bob = pair
    (conflict,) = alice.network.converge(alice, bob)
    assert conflict["lost"]["principles"][0] == "bob rule 0"
    assert bob(persona.get)["principles"][0] == "alice rule 0"


def test_a_message_is_pushed_as_it_is_sent(pair):
    alice, bob = pair
    alice(messages.send, content="ping", to="bob")
    bob.sync()
    assert bob.mail() == "ping"


def test_the_remote_chosen_at_init_outlives_the_local_records(tmp_path):
    public, private = Network(tmp_path / "public"), Network(tmp_path / "private")
    alice = public.clone("alice")
    alice.project.git("remote", "add", "private", private.remote.path)
    alice.init("private")
    shutil.rmtree(alice.project.path / ".git" / "tur")
    alice.sync()
    assert (public.remote.tip(), private.remote.tip()) == (None, alice.tip())
