"""Remotes that refuse, lose the ref, hang, or can only be reached through the user's git config."""

import os
import socket
import subprocess

import pytest

from tests.library import REF, ids
from tests.support import Project
from tests.sync.network import Clone, Network, needs_sh, through_ssh
from turgit.errors import SyncError, TaskClaimedError
from turgit.session import wake
from turgit.tasks import edit, finish
from turgit.tasks.claims import claims
from turgit.tasks.handover import handover

pytestmark = pytest.mark.slow


def subjects(project):
    return project.git("log", "--format=%s", REF).stdout.splitlines()


def test_the_second_claim_names_the_first_and_leaves_no_trace(network, pair):
    alice, bob = pair
    assert alice.claim("T")["confirmed"] is True
    with pytest.raises(TaskClaimedError, match="alice"):
        bob.claim("T")
    assert bob.tip() == alice.tip() == network.remote.tip()


def test_a_claim_sees_tasks_and_releases_that_it_has_not_fetched(pair):
    alice, bob = pair
    alice.claim("T")
    assert bob(claims.claim_next) is None
    alice(finish.release)
    alice.create("U")
    alice.sync()
    assert bob(claims.claim_next)["task_id"] == "T"
    alice.create("V")
    alice.sync()
    assert bob.claim("V")["confirmed"]


def test_a_claim_that_races_a_local_write_keeps_both(network, pair):
    alice, _ = pair
    network.hook(
        "post-receive", f"unset GIT_DIR; tur -C '{alice.project.path}' note meanwhile --agent-id dave"
    )
    assert alice.claim("T")["confirmed"]
    network.hook("post-receive", None)
    assert (alice.holder("T"), [each["content"] for each in alice.all("note")]) == ("alice", ["meanwhile"])
    assert network.converge(alice) == []


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_clones_that_each_ran_init_get_the_union(tmp_path, object_format):
    network = Network(tmp_path, f"--object-format={object_format}")
    clones = [network.clone(name) for name in ("alice", "bob")]
    for clone in clones:
        assert clone.init()["created"]
        assert "confirmed" not in clone.start(clone.name)
    assert network.remote.tip() is None
    assert network.converge(*clones) == []
    assert sorted(ids(clones[0].all("task"))) == ["alice", "bob"]


def test_offline_work_all_survives(network, pair):
    for clone in pair:
        clone.go_offline()
        made = clone.create(None, clone.name)["task_id"]
        clone.update("T", work_items=[clone.name], depends_on=[made])
        clone(edit.write_note, content=clone.name, task_id=made)
    assert network.converge(*pair) == []
    for clone in pair:
        task = clone.show("T")
        assert [item["title"] for item in task["work_items"]] == ["first", "second", "alice", "bob"]
        assert [clone.show(other)["title"] for other in task["depends_on"]] == ["alice", "bob"]
        assert [clone.show(each["task_id"])["title"] for each in clone.all("note")] == ["alice", "bob"]


def test_a_remote_that_rejects_every_push(network, pair):
    alice, _ = pair
    network.hook("pre-receive", "echo >>tries; echo closed for today >&2; exit 1")
    alice(edit.write_note, content="once")
    before = alice.tip()
    for attempt in (alice.sync, lambda: alice.claim("T")):
        with pytest.raises(SyncError, match="closed for today"):
            attempt()
    assert (network.remote.path / "tries").read_text().count("\n") <= 8
    assert alice.tip() == before
    assert alice.standing()["unsynced"] == 1 and "closed" in alice.standing()["last_error"]

    network.hook("pre-receive", "[ -e flaked ] || { echo >flaked; exit 1; }")
    assert alice.claim("T")["confirmed"]
    assert subjects(network.remote)[:3] == [
        "task: alice claims T",
        "note: alice notes: once",
        "task: alice creates T",
    ]
    assert (alice.standing()["unsynced"], alice.standing()["last_error"]) == (0, None)


def test_a_ref_that_a_mirror_push_deleted_is_restored(network, pair):
    alice, _ = pair
    Project.create(network.path / "mirror").git("push", "-q", "--mirror", network.remote.path)
    assert network.remote.tip() is None
    assert alice.sync()["pushed"] == 2
    assert network.remote.tip() == alice.tip() and ids(alice.all("task")) == ["T"]


def test_a_ref_that_was_wound_back_loses_nothing(network, pair):
    alice, bob = pair
    alice.create("U")
    alice.sync()
    bob.create("V")
    bob.project.git("push", "-q", "--mirror", "origin")
    assert network.converge(alice, bob) == []
    assert ids(bob.all("task")) == ["T", "U", "V"]


@pytest.mark.parametrize("named_at", ["sync", "init"])
def test_state_for_a_private_remote_never_reaches_origin(network, named_at):
    alice = network.clone("alice")
    private = Project.create(network.path / "private.git", "--bare", commit=False)
    alice.project.git("remote", "add", "private", private.path)
    alice.project.commit({"a.py": ""})
    alice.init("private" if named_at == "init" else None)
    assert private.tip() is None
    alice.sync("private" if named_at == "sync" else None)
    alice.start("T")
    alice.project.git("push", "-q", "--all", "origin")
    assert network.remote.git("for-each-ref", "--format=%(refname)").stdout.split() == ["refs/heads/main"]
    assert private.tip() == alice.tip()


def test_a_relative_path_works_from_every_worktree(network):
    alice = network.clone("alice")
    alice.project.commit({"a.py": ""})
    alice.sync("../remote.git")
    alice.project.git("worktree", "add", "-q", "deep/er")
    assert Clone(network, "bob", Project(alice.project.path / "deep/er")).start("T")["confirmed"]


def test_the_users_refs_hooks_and_refspecs_stay_out_of_it(network, pair):
    alice, bob = pair
    alice.project.commit({"a.py": ""})
    alice.project.git("tag", "-a", "-m", "v1", "v1")
    for name in ("pre-push", "reference-transaction"):
        alice.project.write({f".git/hooks/{name}": "#!/bin/sh\nexit 1\n"})
        (alice.project.path / ".git/hooks" / name).chmod(0o755)
    for setting in (
        "remote.origin.fetch=+refs/tur/*:refs/tur/*",
        "remote.origin.mirror=true",
        "push.followTags=true",
        "push.gpgSign=true",
        "fetch.prune=true",
    ):
        alice.project.git("config", *setting.split("="))
    alice.create("U")
    bob.create("V")
    assert network.converge(bob, alice) == []
    assert ids(alice.all("task")) == ["T", "U", "V"]
    assert network.remote.git("for-each-ref", "--format=%(refname)").stdout.split() == [REF]
    assert not (alice.project.path / ".git/FETCH_HEAD").exists()


def test_an_insteadof_alias(network, pair):
    alice, _ = pair
    alice.project.git("config", f"url.{network.path.as_posix()}/.insteadOf", "team:")
    alice.point_at("team:remote.git")
    assert alice.claim("T")["confirmed"] and network.remote.tip() == alice.tip()


@needs_sh
def test_a_remote_that_needs_ssh_config(network, pair):
    alice, _ = pair
    through_ssh(alice, '[ "$GIT_TERMINAL_PROMPT" = 0 ] && eval "$2"')
    assert alice.claim("T")["confirmed"] and network.remote.tip() == alice.tip()


@needs_sh
@pytest.mark.parametrize("trouble", ["gone", "hangs"])
def test_without_an_answer_reads_work_and_a_claim_is_unconfirmed(network, pair, trouble):
    alice, _ = pair
    alice.set("sync.timeout", 0.4)
    through_ssh(alice, "exit 255" if trouble == "gone" else "exec sleep 600")
    assert alice.claim("T")["confirmed"] is False
    assert alice.warned("unconfirmed")
    assert (alice.holder("T"), alice.standing()["unconfirmed"]) == ("alice", ["T"])
    with pytest.raises(SyncError, match="can't reach"):
        alice.sync()
    alice.set("sync.auto", True)
    assert alice(finish.complete)["status"] == "completed" and alice.warned("not synced")
    alice.set("sync.timeout", 15)
    assert network.converge(alice) == []
    assert alice.standing()["unconfirmed"] == []


@needs_sh
def test_a_push_whose_answer_never_came_is_found_to_have_arrived(network, pair):
    alice, _ = pair
    alice.set("sync.timeout", 4)
    network.hook("post-receive", "exec sleep 600")
    assert alice.claim("T")["confirmed"] is True
    assert alice.tip() == network.remote.tip()
    assert subjects(alice.project).count("task: alice claims T") == 1


@pytest.mark.parametrize("operation", [finish.release, finish.complete, handover.hand_over, wake.wake])
def test_the_moments_that_sync_by_themselves(network, pair, operation):
    alice, bob = pair
    alice.set("sync.auto", True)
    alice.claim("T")
    bob.create("U")
    bob.sync()
    alice(operation)
    assert alice.tip() == network.remote.tip()
    assert alice.show("U") and alice.standing()["unsynced"] == 0


def test_with_auto_off_only_claims_go_out(network, pair):
    alice, _ = pair
    alice.claim("T")
    claimed = network.remote.tip()
    network.wait(30)
    alice(wake.wake)
    alice(finish.complete)
    assert network.remote.tip() == claimed and alice.standing()["unsynced"] == 2


def test_a_wake_that_gets_through_clears_the_last_error(pair):
    alice, _ = pair
    alice.set("sync.auto", True)
    alice(wake.wake)
    alice.go_offline()
    alice(wake.wake)
    assert alice.standing()["last_error"]
    alice.go_online()
    alice(wake.wake)
    assert alice.standing()["last_error"] is None


@pytest.mark.parametrize(
    "flags", [(), ("--filter=blob:none",), ("--filter=tree:0",), ("--depth=1",)], ids=str
)
@pytest.mark.parametrize("remote_ref", [None, "tur-state"])
def test_partial_and_shallow_clones_with_state_on_a_ref_or_a_branch(network, flags, remote_ref):
    network.remote.git("config", "uploadpack.allowFilter", "true")
    alice = network.clone("alice")
    alice.project.commit({"a.py": ""})
    alice.project.git("push", "-q", "origin", "main")
    alice.create("T")
    alice.create("U")
    alice.sync(None, remote_ref)
    project = Project(network.path / "bob")
    network.remote.git(
        "clone", "-q", "--no-single-branch", *flags, network.remote.path.as_uri(), project.path
    )
    bob = Clone(network, "bob", project)
    assert bob.init(None, remote_ref)["remote"] == "origin"
    alice.claim("T")
    project.git("fetch", "-q")  # brings a branch's commits without their contents
    bob.create("V")
    assert bob(claims.claim_next)["task_id"] == "U"
    assert bob.conflicts() == []
    bob.assert_sound()
    assert network.remote.git("rev-parse", remote_ref or REF).stdout.strip() == bob.tip()
    assert (network.remote.tip() is None) == bool(remote_ref)


def test_one_round_over_git_daemon(network, pair):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Not `git daemon`, whose child would outlive it.
    program = os.path.join(network.remote.git("--exec-path").stdout.strip(), "git-daemon")
    flags = ("--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack", "--verbose")
    with subprocess.Popen([program, *flags, f"--base-path={network.path}"], stderr=subprocess.PIPE) as daemon:
        try:
            assert b"Ready to rumble" in daemon.stderr.readline()
            alice, bob = pair
            for clone in pair:
                clone.point_at(f"git://127.0.0.1:{port}/remote.git")
                clone.create(clone.name)
            assert alice.claim("T")["confirmed"]
            with pytest.raises(TaskClaimedError, match="alice"):
                bob.claim("T")
            bob.sync()
            alice.sync()
            assert alice.tip() == bob.tip() and ids(alice.all("task")) == ["T", "alice", "bob"]
        finally:
            daemon.kill()
    assert bob.claim("bob")["confirmed"] is False
