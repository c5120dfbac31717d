"""Whatever the remote holds, there is a clear report, and the local state stays whole."""

import pytest

from tests.library import REF
from turgit.errors import SyncError
from turgit.model import CONFIG_FILE, FORMAT_FILE
from turgit.model.task import TASK
from turgit.session import wake
from turgit.store import settings
from turgit.tasks import finish

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (TASK.path("T"), "{ not json"),
        (TASK.path("T"), {"task_id": "T", "title": "T", "status": "asleep"}),
        (TASK.path("new"), {"task_id": "T", "title": "In the wrong place"}),
        (TASK.path("new"), b"\xff\xfe\xfd"),
        (CONFIG_FILE, "sync: [\n"),
    ],
)
def test_a_broken_document_is_set_aside(network, pair, path, content):
    alice, bob = pair
    before = alice.show("T")
    network.plant(path, content)
    (conflict,) = network.converge(alice, bob)
    assert conflict["reason"] == "invalid" and "set aside" in conflict["message"]
    assert bob.all("task") == [before]
    assert bob(settings.read, key="sync.auto")["value"] is False
    assert bob.project.git("ls-tree", "-r", "--name-only", "tur/state", "damaged").stdout.endswith(
        f"{path}\n"
    )


def test_a_broken_document_stops_neither_init_nor_wake_nor_a_claim(network, pair):
    alice, bob = pair
    alice.set("sync.auto", True)
    alice.sync()
    network.plant(TASK.path("bad"), "[]")
    fresh = network.clone("carol")
    assert fresh.init()["remote"] == "origin"
    assert fresh.warned("set aside")
    fresh.assert_sound()
    assert alice(wake.wake)["briefing"] and alice.warned("set aside")
    network.plant(TASK.path("worse"), "")
    assert bob.claim("T")["confirmed"] and bob.warned("set aside")


def test_a_file_in_place_of_a_folder_takes_none_of_our_documents(network, pair):
    alice, _ = pair
    network.plant("session", "not a folder")
    session_id = alice(wake.wake)["session_id"]
    assert [each["reason"] for each in network.converge(alice)] == ["invalid"]
    assert session_id in alice.project.git("ls-tree", "-r", "tur/state", "session").stdout


def code_commit(network):
    tree = network.remote.git("mktree").stdout.strip()
    network.remote.git(
        "update-ref", REF, network.remote.git("commit-tree", "-m", "Code", tree).stdout.strip()
    )


def blob(network):
    network.remote.git("update-ref", REF, network.remote.git("hash-object", "-w", "--stdin").stdout.strip())


@pytest.mark.parametrize(
    ("spoil", "report"),
    [
        (lambda network: network.plant(FORMAT_FILE, {"format": 99}), "format 99"),
        (lambda network: network.plant(FORMAT_FILE, "?"), "not turgit state"),
        (lambda network: network.plant("a/" * 30 + "b", ""), "nested"),
        (code_commit, "not turgit state"),
        (blob, "not turgit state"),
    ],
    ids=["newer", "unreadable format", "endless", "code", "blob"],
)
def test_state_that_we_cannot_read_changes_neither_side(network, pair, spoil, report):
    alice, _ = pair
    good = network.remote.tip()
    alice.set("sync.auto", True)
    spoil(network)
    ours, theirs = alice.tip(), network.remote.tip()
    for attempt in (alice.sync, lambda: alice.claim("T")):
        with pytest.raises(SyncError, match=report):
            attempt()
    assert alice.tip() == ours
    assert report in alice.standing()["last_error"]
    assert alice(wake.wake)["briefing"] and alice.warned(report)
    assert alice(finish.cancel, task_id="T")["status"] == "cancelled"
    fresh = network.clone("carol")
    assert fresh.init()["created"] and fresh.warned(report)
    assert network.remote.tip() == theirs

    network.remote.git("update-ref", REF, good)
    assert network.converge(alice) == []
    assert alice.standing()["last_error"] is None


@pytest.mark.parametrize("name", ["a:b", "refs/heads/*", "a..b", "-x"])
def test_a_bad_ref_name_fails_only_the_sync(network, pair, name):
    alice, _ = pair
    alice.set("sync.auto", True)
    alice.project.git("config", "--", "tur.remoteRef", name)
    with pytest.raises(SyncError, match="not a ref's name"):
        alice.sync()
    assert alice(wake.wake)["briefing"] and alice.warned("not a ref's name")
    assert alice.standing()["unsynced"] == 2
