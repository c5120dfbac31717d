"""Edits that two clones made apart. Alice syncs first, so hers are the remote's."""

import json

import pytest

from tests.library import lines
from turgit.model import CONFIG_FILE
from turgit.model.task import TASK
from turgit.model.team import MESSAGE
from turgit.session import wake
from turgit.store import settings
from turgit.sync.three_way import Merger
from turgit.tasks import board, edit, finish, items
from turgit.team import messages


def titles(task):
    return {item["id"]: item["title"] for item in task["work_items"]}


def test_fields_and_list_entries_merge(network, pair):
    alice, bob = pair
    alice.update("T", objective="Why", labels=["a"], remove_labels=["old"])
    alice(items.check, item=1, task_id="T")
    bob.update("T", priority=0, labels=["b"])
    assert network.converge(alice, bob) == []
    task = alice.show("T")
    assert (task["objective"], task["priority"], task["labels"]) == ("Why", 0, ["a", "b"])
    assert [item["done"] for item in task["work_items"]] == [True, False]
    assert task["version"] == 4


def test_in_a_true_conflict_the_remote_stands_and_the_loser_is_told(network, pair):
    alice, bob = pair
    alice.update("T", objective="Hers")
    bob.update("T", objective="His")
    (conflict,) = network.converge(alice, bob)
    assert [conflict[name] for name in ("agent_id", "field", "lost", "kept")] == [
        "bob",
        "objective",
        "His",
        "Hers",
    ]
    assert bob.show("T")["objective"] == "Hers"
    assert alice.conflicts() == [conflict]
    assert conflict["message"] in bob(wake.wake)["briefing"]
    for expected in (True, False):
        bob.update("T", breadcrumbs=[str(expected)])
        assert bob.warned("sync conflict", "objective") == expected


def test_items_that_both_numbered_alike_both_survive(network, pair):
    alice, bob = pair
    alice.update("T", work_items=["shared", "hers"])
    bob.update("T", work_items=["shared", "his", "his too"])
    bob(items.check, item="his too", task_id="T")
    bob(items.check, item="shared", task_id="T")
    assert network.converge(alice, bob) == []
    task = alice.update("T", work_items=["later"])
    assert titles(task) == {
        1: "first",
        2: "second",
        3: "shared",
        4: "hers",
        5: "his too",
        6: "his",
        7: "later",
    }
    assert {item["id"] for item in task["work_items"] if item["done"]} == {3, 5}


def test_one_id_with_one_title_is_one_task(network, pair):
    alice, bob = pair
    alice.create("N", "Add paging", labels=["a"])
    bob.create("n", "Add paging", labels=["b"], priority=1)
    assert network.converge(alice, bob) == []
    (task,) = [task for task in bob.all("task") if task["task_id"] != "T"]
    assert (task["task_id"], task["labels"], task["priority"]) == ("N", ["a", "b"], 1)


def test_one_id_with_two_titles_renames_ours_and_references_follow(network, pair):
    alice, bob = pair
    bob.go_offline()
    for clone in pair:
        clone.create("N", f"First of {clone.name}")
        clone.create("M", f"Second of {clone.name}", depends_on=["N"], parent="N")
        clone.update("T", depends_on=["M"])
        clone(edit.write_note, content=clone.name, task_id="N")
    bob.claim("N")
    found = network.converge(alice, bob)
    renamed = {each["lost"]: each["kept"] for each in found}
    assert [each["reason"] for each in found] == ["rename", "rename"]
    assert (alice.show("N")["title"], alice.show("M")["depends_on"]) == ("First of alice", ["N"])
    second = alice.show(renamed["M"])
    assert (second["depends_on"], second["parent"]) == ([renamed["N"]], renamed["N"])
    assert alice.show("T")["depends_on"] == ["M", renamed["M"]]
    assert {each["content"]: each["task_id"] for each in alice.all("note")} == {
        "alice": "N",
        "bob": renamed["N"],
    }
    assert bob.show()["task_id"] == renamed["N"]
    assert renamed["N"] in bob.mail()


@pytest.mark.parametrize("field", ["depends_on", "parent"])
def test_the_local_link_of_a_cycle_is_dropped(network, pair, field):
    alice, bob = pair
    alice.create("U")
    network.converge(alice, bob)
    shape = (lambda value: [value]) if field == "depends_on" else str
    alice.update("T", **{field: shape("U")})
    bob.update("U", **{field: shape("T")})
    (conflict,) = network.converge(alice, bob)
    assert (conflict["reason"], conflict["agent_id"], conflict["lost"]) == ("cycle", "bob", "T")
    assert alice.show("T")[field] == shape("U")
    assert not alice.show("U")[field] and alice.show("U")["status"] == "pending"


@pytest.mark.parametrize("order", [1, -1])
def test_blocked_is_brought_up_to_date(network, pair, order):
    alice, bob = pair
    alice(finish.cancel, task_id="T")
    assert bob.create("U", depends_on=["T"])["status"] == "blocked"
    assert network.converge(*pair[::order]) == []
    assert alice.show("U")["status"] == "pending"


def test_settings_merge_by_key_and_keep_comments(network, pair):
    alice, bob = pair
    alice.set("claims.enforce", "warn")
    alice.set("budget.tokens", 3000)
    bob.set("claims.ttl_minutes", 5)
    bob.set("budget.tokens", 4000)
    (conflict,) = network.converge(alice, bob)
    assert (conflict["field"], conflict["lost"], conflict["agent_id"]) == ("budget.tokens", 4000, "bob")
    wanted = {"claims.enforce": "warn", "claims.ttl_minutes": 5, "budget.tokens": 3000}
    assert wanted.items() <= alice(settings.read).items()
    assert alice.project.git("show", f"tur/state:{CONFIG_FILE}").stdout.startswith(settings.HEADER)


@pytest.mark.parametrize("order", [1, -1])
def test_acks_add_up_and_a_retirement_beats_an_ack(network, pair, order):
    alice, bob = pair
    carol = network.clone("carol")
    kept, retired = (carol(messages.send, content=text) for text in ("kept", "retired"))
    network.converge(carol, alice, bob)
    alice(messages.ack, message_ids=[kept["id"]])
    alice.ws.store.write("clean", lambda tx: tx.delete(MESSAGE, retired))
    bob(messages.ack, message_ids=None)
    assert network.converge(*pair[::order]) == []
    assert [(each["content"], sorted(each["acked_by"])) for each in bob.all("message")] == [
        ("kept", ["alice", "bob"])
    ]


def test_the_board_merges_by_its_declaration_alone(network, pair):
    alice, bob = pair
    for clone in pair:
        clone(board.put, key="port", value={clone.name: 1})
        clone(board.put, key=clone.name, value="here")
    (conflict,) = network.converge(alice, bob)
    assert (conflict["agent_id"], conflict["lost"]["value"]) == ("bob", {"bob": 1})
    values = {entry["key"]: entry["value"] for entry in bob.all("board")}
    assert values == {"alice": "here", "bob": "here", "port": {"alice": 1}}


def test_edits_that_are_over_a_limit_together_keep_ours_in_the_record(network, pair):
    alice, bob = pair
    for clone in pair:
        clone.update("T", work_items=[f"{clone.name} {number}" for number in range(600)])
    (conflict,) = network.converge(alice, bob)
    assert len(bob.show("T")["work_items"]) == 602
    assert "bob 599" in json.dumps(conflict["lost"])


def test_unknown_fields_and_kinds_survive_a_merge(network, pair):
    alice, bob = pair
    alice.load(lines({**alice.show("T"), "version": 2, "estimate": {"days": 2}}))
    alice.sync()
    network.plant("gadget/00/g.json", "{}")
    bob.update("T", priority=0)
    assert network.converge(bob, alice) == []
    assert (alice.show("T")["estimate"], alice.show("T")["priority"]) == ({"days": 2}, 0)
    assert alice.project.git("show", "tur/state:gadget/00/g.json").stdout == "{}"


def test_an_item_that_one_side_removed_and_the_other_changed():
    def task(*entries):
        return TASK.fill(
            {"task_id": "T", "title": "T", "version": 1, "next_item_id": 3, "work_items": entries}
        )

    first, second = {"id": 1, "title": "first"}, {"id": 2, "title": "second"}
    merger = Merger(TASK)
    merged = merger.document(task(first, second), task({**first, "done": True}), task(second))
    assert merged["work_items"] == []
    assert [(clash.field, clash.lost["done"]) for clash in merger.clashes] == [("work_items.1", True)]
