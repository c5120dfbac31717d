"""Slow links, crowded remotes, and many agents in one clone."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.bench import swarm
from tests.library import REF, lines
from tests.sync.network import eventually, needs_sh, through_ssh
from turgit.errors import LeaseLostError
from turgit.sync.backoff import Pace
from turgit.sync.push_queue import Queue
from turgit.tasks import finish
from turgit.tasks.handover import handover, receive

pytestmark = needs_sh


@pytest.mark.slow
def test_a_transfer_may_take_longer_than_the_timeout(network, pair):
    alice, bob = pair
    alice.claim("T", target_files=["big.bin"])
    alice.set("sync.timeout", 1.5)
    network.converge(alice, bob)
    content = random.Random(1).randbytes(2_000_000)  # four seconds at 4 Mbit/s
    alice.project.write({"big.bin": content})
    alice(handover.hand_over, with_changes=True)
    slowly = f"{sys.executable} {Path(__file__).with_name('throttle.py')} 500000"
    through_ssh(alice, f'{slowly} | eval "$2"')
    through_ssh(bob, f'eval "$2" | {slowly}')
    assert alice.start("U")["confirmed"]
    assert bob(receive.accept, task_id="T", apply=True)["confirmed"]
    assert (bob.project.path / "big.bin").read_bytes() == content
    assert not list((bob.project.path / ".git/tur").glob("tmp_*"))


@pytest.mark.slow
def test_the_push_gate_waits_for_a_slow_remote(network, pair):
    alice, bob = pair
    bob.set("sync.auto", True)
    bob.project.tur("init")
    alice.claim("T", target_files=["a.py"])
    bob.project.commit({"a.py": ""}, agent="bob", env={"GIT_AUTHOR_DATE": f"{int(time.time()) + 60} +0000"})
    through_ssh(bob, 'sleep 2.8; eval "$2"')
    refusal = bob.project.git("push", network.remote.path, "main", agent="bob", code=1).stderr
    assert "a.py is claimed by alice" in refusal


def keep_ahead(network, clone, times):
    """Just before each of the clone's next pushes, the remote moves on."""
    count = network.path / "overtaken"
    count.write_text("")
    git = f"git -C {network.remote.path}"
    move = f"{git} update-ref {REF} $({git} commit-tree -p {REF} -m rival {REF}^{{tree}}); echo >> {count}"
    through_ssh(
        clone,
        f'case "$2" in *receive*) [ $(wc -l < {count}) -ge {times} ] || {{ {move}; }};; esac; eval "$2"',
    )
    return count


@pytest.mark.slow
def test_a_lost_race_is_no_error_while_the_remote_moves(network, pair):
    alice, _ = pair
    count = keep_ahead(network, alice, 45)
    assert alice.claim("T")["confirmed"] and count.read_text().count("\n") == 45


def test_the_pause_grows_with_the_link_and_the_crowd_and_shrinks_with_waiting(pair):
    def pause(trip, rivals, waited=0, chance=0.5):
        pace = Pace(pair[0].ws.store.local)
        pace.trip = trip
        pace.record_lost_race(rivals)
        return pace.pause(waited, chance)

    assert pause(0.02, 20) < pause(0.5, 20) > pause(0.5, 4) > 0
    assert pause(0.5, 20, waited=12) < pause(0.5, 20) < pause(0.5, 20, chance=1)


@pytest.mark.slow
@pytest.mark.parametrize("is_taken", [False, True])
def test_on_a_congested_remote_a_completion_is_checked_at_once_and_pushed_a_moment_later(
    network, pair, is_taken
):
    alice, bob = pair
    alice.set("sync.auto", True)
    alice.claim("T")
    pace = Pace(alice.ws.store.local)
    pace.trip = 1
    pace.record_lost_race(4)
    if is_taken:
        bob.claim("T", force=True)
        with pytest.raises(LeaseLostError, match="bob"):
            alice(finish.complete, task_id="T")
    else:
        alice(finish.complete)
    eventually(lambda: network.remote.tip() == alice.tip())
    bob.sync()
    assert bob.show("T")["status"] == ("in_progress" if is_taken else "completed")


class Crowd:
    """Agents of one clone, whose connections wait at a gate until the test opens it."""

    def __init__(self, network, clone, then='eval "$2"'):
        clone.load(lines(*({"task_id": f"T{n}", "title": "Work"} for n in range(8))))
        clone.sync()
        self.clone, self.gate, self.log = clone, network.path / "gate", network.path / "connections"
        self.log.write_text("")
        through_ssh(clone, f"echo >> {self.log}; until [ -e {self.gate} ]; do sleep 0.05; done; {then}")
        self.agents = []

    @property
    def connections(self):
        return self.log.read_text().count("\n")

    def start(self, *commands):
        """The first gets the turn, and the others queue behind it."""
        for number, command in enumerate(commands):
            self.agents.append(
                self.clone.project.start("tur", "task", *command.split(), "-j", agent=f"a{number}")
            )
            eventually(lambda: self.connections)
        eventually(lambda: len(Queue(self.clone.ws.store.local).waiting()) == len(commands) - 1)

    def answers(self, agents=None):
        self.gate.touch()
        return [json.loads(out or err) for out, err in (each.communicate() for each in agents or self.agents)]


@pytest.mark.slow
def test_one_push_carries_the_claims_of_all_who_wait(network, pair):
    alice, bob = pair
    crowd = Crowd(network, alice)
    crowd.start("claim T", "claim T5", "claim T5", "claim T6", "next --claim --label none", "claim T7")
    bob.claim("T6")
    answers = crowd.answers()
    won = [each["task_id"] for each in answers if each and each.get("confirmed")]
    assert won == ["T", "T5", "T7"] and answers[4] is None
    refusals = [each["details"] for each in answers if each and "error_type" in each]
    assert refusals == [{"task_id": "T5", "holder": alice.holder("T5")}, {"task_id": "T6", "holder": "bob"}]
    assert crowd.connections <= 5  # a lost push, a fetch and a push; and more only if a process was late
    assert network.converge(alice, bob) == []


@pytest.mark.slow
@pytest.mark.parametrize("how", ["SIGKILL", "SIGSTOP"])
def test_those_who_wait_go_on_when_the_one_who_talks_is_killed_or_stopped(network, pair, how):
    alice, bob = pair
    crowd = Crowd(network, alice)
    crowd.start("claim T", "claim T1", "claim T2", "claim T3")
    leader, dead, *others = crowd.agents
    os.kill(dead.pid, signal.SIGKILL)
    os.kill(leader.pid, getattr(signal, how))
    try:
        assert [(each["task_id"], each["confirmed"]) for each in crowd.answers(others)] == [
            ("T2", True),
            ("T3", True),
        ]
    finally:
        for process in (leader, dead):
            process.kill(), process.communicate()
    assert network.converge(alice, bob) == [] and (bob.holder("T2"), bob.holder("T3")) == ("a2", "a3")


@pytest.mark.slow
def test_a_claim_that_arrived_counts_once_though_its_carrier_was_killed(network, pair):
    alice, bob = pair
    crowd = Crowd(network, alice)
    crowd.start("claim T", "next --claim")
    bob.claim("T7")  # the first push is lost, so the second carries both claims
    network.hook("post-receive", f"rm hooks/post-receive; kill -9 {crowd.agents[0].pid}")
    (answer,) = crowd.answers(crowd.agents[1:])
    crowd.agents[0].communicate()
    assert answer["confirmed"] and network.converge(alice, bob) == []
    assert [each["task_id"] for each in bob.all("task") if bob.holder(each["task_id"]) == "a1"] == [
        answer["task_id"]
    ]


@pytest.mark.slow
def test_all_who_wait_share_one_time_out(network, pair):
    alice, _ = pair
    alice.set("sync.timeout", 4)
    crowd = Crowd(network, alice, then="exec sleep 600")
    crowd.start("claim T", "claim T1", "claim T2")
    assert [each["confirmed"] for each in crowd.answers()] == [False] * 3
    assert crowd.connections == 2 and sorted(alice.standing()["unconfirmed"]) == ["T", "T1", "T2"]


@pytest.mark.slow
def test_a_claim_is_not_given_up_because_an_older_connection_hangs(network, pair):
    alice, _ = pair
    alice.set("sync.timeout", 2)
    through_ssh(alice, f"touch {network.path}/hangs; exec sleep 600")
    stuck = alice.project.start("tur", "sync")
    eventually((network.path / "hangs").exists)
    alice.go_online()
    assert alice.claim("T")["confirmed"] and b"no answer" in stuck.communicate()[1]


@pytest.mark.slow
def test_a_swarm_of_clones_takes_no_task_twice_and_loses_nothing(tmp_path):
    (tmp_path / "swarm").mkdir()
    found = swarm.run(tmp_path / "swarm", 3, 2, 6, pause=0.3, latency=(0.15, 0.3))
    assert found.faults == [] and len(found.claims) >= 4
