"""Seeded random histories in clones whose clocks disagree."""

import itertools
import random

import pytest

from turgit.model import KINDS
from turgit.session import context_report
from turgit.session.sleep import sleep
from turgit.store import attachments
from turgit.supervise import janitor
from turgit.tasks import board
from turgit.tasks.handover import handover
from turgit.team import agents, coordinator, messages, monitor_checks, monitors, sessions

pytestmark = pytest.mark.slow


def precedes(first, second):
    one, other = first["vector_clock"], second["vector_clock"]
    return one != other and all(count <= other.get(agent, 0) for agent, count in one.items())


@pytest.mark.parametrize("seed", range(3))
def test_a_reply_never_comes_before_its_cause(network, seed):
    chance = random.Random(seed)
    skews = chance.sample([-3 * 86400, -3600, 0, 90, 86400], 3)
    clones = [network.clone(name, skew) for name, skew in zip(("ann", "ben", "cy"), skews, strict=True)]
    causes = {}

    def assert_causal(found):
        for earlier, later in itertools.combinations(found, 2):
            assert later["id"] not in causes[earlier["id"]]
            assert precedes(earlier, later) == (earlier["id"] in causes[later["id"]])
            assert not precedes(later, earlier)

    for step in range(18):
        clone = chance.choice(clones)
        if chance.random() < 0.5:
            clone.sync()
        seen = {each["id"] for each in clone(messages.inspect)}
        causes[clone(messages.send, content=f"step {step}", to=chance.choice(["*", "*", "reader"]))["id"]] = (
            seen
        )
        assert_causal(clone(messages.read))
    network.converge(*clones)
    reader = network.clone("reader")
    reader.sync()
    found = reader(messages.read)
    assert_causal(found)
    assert len(found) == 18
    # Otherwise the wall clock would have done as well, and the test would show nothing.
    assert any(
        a["id"] in causes[b["id"]] and a["timestamp"] > b["timestamp"]
        for a, b in itertools.combinations(found, 2)
    )


@pytest.mark.parametrize("seed", range(2))
def test_every_kind_merges_and_no_write_is_lost(network, seed):
    chance = random.Random(seed)
    clones = [network.clone("ann", -40), network.clone("ben", 40)]
    ann, ben = clones
    ann.set("sync.auto", False)
    ann(board.put, key="shared", value="base")
    ann(monitors.add, name="both", shell="exit 0")
    first = ann(messages.send, content="to all")["id"]
    for clone in clones:
        clone.sync()
        clone.start(f"T-{clone.name}", target_files=[f"{clone.name}.txt"])
    network.converge(*clones)

    def steps(clone):
        name = clone.name
        clone.go_offline()
        clone.project.write({f"{name}.txt": name})
        return [
            lambda: clone(board.put, key="shared", value={"by": name, name: True}),
            lambda: clone(board.put, key=name, value=name),
            lambda: clone(messages.send, content=name),
            lambda: clone(messages.ack, message_ids=[first]),
            lambda: clone(agents.register, harness=None, capabilities=[name]),
            lambda: clone(sessions.write_plan, plan=name),
            lambda: clone(sessions.set_mode, mode="execute"),
            lambda: clone(coordinator.take),
            lambda: clone(context_report.report, percent=80),
            lambda: clone(monitors.add, name=name, file="never"),
            lambda: clone.ws.run(monitor_checks.check, name="both", trust=True),
            lambda: clone(handover.hand_over, task_id=f"T-{name}", note=name, with_changes=True),
        ]

    for step in chance.sample(every := steps(ann) + steps(ben), len(every)):
        step()
    winner, loser = chance.sample(clones, 2)
    conflicts = network.converge(winner, loser)

    assert {each["kind"] for each in conflicts} == {"board", "role"}
    assert "Sync conflict" in loser.mail() and "Sync conflict" not in winner.mail()
    assert all(ann.all(kind) == ben.all(kind) for kind in KINDS)
    values = {each["key"]: each["value"] for each in ann(board.list_entries)}
    assert values == {"ann": "ann", "ben": "ben", "shared": {"by": winner.name, winner.name: True}}
    assert [role["agent_id"] for role in ann.all("role")] == [winner.name]
    assert sorted(ann(messages.inspect, first)[0]["acked_by"]) == ["ann", "ben"]
    assert {"ann", "ben"} <= {each["content"] for each in ann.all("message")}
    assert {each["name"]: each["status"] for each in ann.all("monitor")} == {
        "both": "matched",
        "ann": "waiting",
        "ben": "waiting",
    }
    for clone, other in (clones, clones[::-1]):
        assert (clone(sessions.show)["plan"], clone(agents.whoami)["capabilities"]) == (
            clone.name,
            [clone.name],
        )
        name = clone.show(f"T-{other.name}")["handover"]["changes"]["attachment"]
        assert clone.ws.store.read(lambda view, name=name: attachments.exists(view, name))


@pytest.mark.parametrize("janitor_first", [True, False])
def test_an_agent_that_the_janitor_took_for_dead_keeps_what_it_did(network, janitor_first):
    ann, ben = network.clone("ann"), network.clone("ben")
    ben(agents.register, harness=None, capabilities=["rust"])
    ben(sessions.write_plan, plan="the plan")
    network.converge(ben, ann)
    network.wait(8 * 24 * 60)
    assert ann(janitor.clean)["agents"] == ["ben"]
    ben(sleep, "last words")
    network.converge(*((ann, ben) if janitor_first else (ben, ann)))
    assert ben(agents.whoami)["capabilities"] == ["rust"]
    assert "last words" in ann.all("session")[0]["epilogue"]
