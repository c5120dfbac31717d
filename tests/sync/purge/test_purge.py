"""A purged text leaves every clone for good, and nothing else is lost."""

import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.installs import lower_format
from tests.library import REF, Team, assert_sound, ids
from tests.support import Project
from tests.sync.network import Network, needs_sh, through_ssh
from turgit.errors import SyncError, TaskClaimedError, ValidationError
from turgit.model import FORMAT
from turgit.store import log_files
from turgit.store.local import Record
from turgit.sync.purge.run import purge
from turgit.tasks import edit

pytestmark = pytest.mark.slow

SECRET = "zebra7crossing"


def reachable(project):
    """The bytes of all that refs and reflogs lead to, with the files that handovers carry decoded."""
    starts = ("--all", "--reflog")
    listing = project.git("rev-list", "--objects", "--no-object-names", *starts).stdout
    data = subprocess.check_output(["git", "cat-file", "--batch"], input=listing.encode(), cwd=project.path)
    carried = [line.split(b'"')[3] for line in data.split(b"\n") if line.startswith(b'   "data": ')]
    return b"\n".join([data, *map(base64.b64decode, carried)])


def holds(project, text=SECRET[:6]):
    local = [path.read_bytes() for path in project.path.glob(".git/tur/**/*") if path.is_file()]
    return any(text.encode() in data for data in (reachable(project), *local))


def notes(clone):
    return sorted(each["content"] for each in clone.all("note"))


def run(clone, text=SECRET, dry_run=False):
    return purge(clone.ws.store, text, dry_run)


@pytest.fixture
def leaked(network, pair):
    alice, bob = pair
    alice.update("T", objective=f"Log in with {SECRET}.")
    network.converge(alice, bob)
    return pair


def test_it_leaves_every_place_where_text_is_kept_and_all_still_works(project):
    def tur(*args):
        return project.json(*args, agent="alice")

    project.write({"src/a.py": f"key = '{SECRET}'\n", "src/raw.bin": b"\xff\x00" + SECRET.encode()})
    tur("task", "claim", f"X-{SECRET}", "-t", f"Rotate {SECRET}", "--target", "src/", "--label", SECRET)
    tur("task", "create", "B", "-t", "After", "-d", f"X-{SECRET}")
    for padding in range(40, 100, 9):  # summaries are cut short, some of them within the text
        tur("note", f"{'x' * padding} {SECRET} and so on")
    tur("board", "write", f"key-{SECRET}", json.dumps({SECRET: [SECRET]}))
    tur("message", "send", "bob", SECRET)
    tur("config", "write", "landing.check", f"login {SECRET}")
    kept, gone = (tur("learn", f"The {what} password is {SECRET}.")["id"] for what in ("new", "old"))
    project.run("tur-adm", "memory", "forget", gone)
    tur("task", "handover", "-n", "Yours.", "--to", "bob", "--with-changes")
    project.tur("note", "By an odd agent.", agent=f"agent-{SECRET}")
    project.git("stash", "-uq"), project.git("stash", "drop", "-q")
    assert any(holds(project, f"{SECRET[:length]}…") for length in range(4, len(SECRET)))
    before = project.tip(), project.commits()

    planned = json.loads(project.run("tur-adm", "purge", SECRET, "--dry-run", "--json").stdout)
    assert project.tip() == before[0] and SECRET not in json.dumps(planned)
    done = json.loads(
        project.run("tur-adm", "purge", "-", "--json", stdin=f"{SECRET}\n", agent="alice").stdout
    )
    assert done == planned | {"dry_run": False, "epoch": 1} and project.commits() == before[1] + 1
    assert not holds(project, "zebr") and not holds(project, kept) and not holds(project, gone)

    assert project.json("verify", "--strict")["status"] == "ok"
    assert_sound(project)
    assert tur("task", "show", "B")["depends_on"] == ["X-PURGED"]
    assert [each["content"] for each in tur("recall", "password")] == ["The new password is PURGED."]
    project.tur("task", "accept", "X-PURGED", "--apply", agent="bob")
    assert (project.path / "src/a.py").read_text() == "key = 'PURGED'\n"
    assert (project.path / "src/raw.bin").read_bytes() == b"\xff\x00PURGED"
    assert "doesn't hold" in project.run("tur-adm", "purge", SECRET).stdout
    assert project.commits() == before[1] + 2


@pytest.mark.parametrize("text", ['say "friend"\\now', "deux\n  lines: 'here'", "pässwörd→1", "48151623"])
def test_texts_that_are_encoded_where_they_are_stored(network, text):
    alice = network.clone("alice")
    alice(edit.write_note, content=f"a {text} b")
    alice.project.tur("board", "write", "pin", "48151623")
    alice.set("landing.check", json.dumps(f"echo {text}"))
    run(alice, text)
    assert notes(alice) == ["a PURGED b"] and not holds(alice.project, text[:4].strip())
    alice.assert_sound()


@pytest.mark.parametrize("text", ["abc", "    ", "objective", "pending", "Tur-Agent", "PURGE", "cd-1"])
def test_a_text_whose_purge_would_spoil_the_state_is_refused(network, text):
    alice = network.clone("alice")
    alice.create("abcd-1"), alice.create("abPURGED")
    before = alice.tip()
    with pytest.raises(ValidationError):
        run(alice, text)
    assert alice.tip() == before


@pytest.mark.parametrize(("remote_ref", "object_format"), [(None, "sha1"), ("tur-state", "sha256")])
def test_three_clones_forget_it_and_unsynced_work_survives(tmp_path, remote_ref, object_format):
    network = Network(tmp_path, f"--object-format={object_format}")
    alice, bob, carol = clones = [network.clone(name) for name in ("alice", "bob", "carol")]
    alice.set("sync.auto", False)
    alice.create("T", objective=f"Log in with {SECRET}.")
    bob(edit.write_note, content=f"Bob knows {SECRET} too.")  # in a history of his own
    for clone in (*clones, alice):
        clone.sync(None, remote_ref)
        clone.project.git("fetch", "-q", code=None)
    carol.go_offline()
    carol.claim("T", work_items=["Unsynced."])
    carol(edit.write_note, content=f"Carol tried {SECRET}.")
    bob.start("U")
    assert all(holds(each.project) for each in clones) and run(alice, dry_run=True)["commits"] == 3

    run(alice)
    carol.go_online()
    for clone in (carol, bob, alice, carol):
        assert clone.sync()["conflicts"] == []
    assert not any(holds(each) for each in (network.remote, *(clone.project for clone in clones)))
    assert len({clone.tip() for clone in clones}) == 1 and carol.standing()["unconfirmed"] == []
    assert notes(alice) == ["Bob knows PURGED too.", "Carol tried PURGED."]
    assert (alice.holder("T"), alice.holder("U")) == ("carol", "bob")
    assert alice.project.git("log", "--format=%s", REF).stdout.count("alice creates T") == 1
    carol.assert_sound()


def test_a_claim_follows_the_purge_and_stays_exclusive(network, leaked):
    alice, bob = leaked
    alice.claim("T")
    run(alice)
    with pytest.raises(TaskClaimedError, match="alice"):
        bob.claim("T")
    assert bob.warned("purged") and not holds(bob.project)


def test_a_clone_may_miss_several_purges_or_never_have_had_the_text(network, pair):
    alice, bob = pair
    carol = network.clone("carol")
    carol.init()
    alice(edit.write_note, content=f"{SECRET} and okapi9")
    network.converge(alice, bob)
    run(alice)
    assert run(alice, "okapi9")["epoch"] == 2
    for clone in (bob, carol):
        clone.create(clone.name)
    assert network.converge(bob, carol, alice) == []
    assert not any(holds(each.project, text) for each in (bob, carol) for text in (SECRET, "okapi9"))
    assert notes(bob) == ["PURGED and PURGED"] and ids(alice.all("task")) == ["T", "bob", "carol"]


@pytest.mark.parametrize("how", ["wound back", "purged while unshared"])
def test_a_remote_that_has_the_old_history_is_purged_by_the_next_sync(network, leaked, how):
    alice, bob = leaked
    if how == "purged while unshared":
        alice.project.git("config", "--unset", "tur.remote")
    run(alice)
    bob.create("U")
    bob.project.git("push", "-q", "--force", "origin", REF)
    assert network.converge(alice, bob) == []
    assert not any(map(holds, (network.remote, alice.project, bob.project)))
    assert ids(alice.all("task")) == ["T", "U"]
    assert json.loads(network.remote.git("show", f"{REF}:format.json").stdout)["format"] == FORMAT


@needs_sh
def test_what_is_written_during_the_purge_is_kept_and_purged_too(network, leaked):
    alice, bob = leaked
    bob(edit.write_note, content=f"Late {SECRET}")
    once = network.path / "once"
    meanwhile = f"git -C {bob.project.path} push -q origin {REF}"
    through_ssh(alice, f'case "$2" in *receive*) mkdir {once} 2>/dev/null && {meanwhile};; esac; eval "$2"')
    here = f"tur -C '{alice.project.path}' note 'Local {SECRET}' --agent-id dave"
    network.hook(
        "post-receive", f"unset GIT_DIR; [ -e first ] && {here} && rm hooks/post-receive; touch first"
    )
    run(alice)
    assert network.converge(alice, bob) == [] and notes(bob) == ["Late PURGED", "Local PURGED"]
    assert not any(map(holds, (network.remote, alice.project, bob.project)))


@pytest.mark.parametrize(
    ("trouble", "said"),
    [("offline", "can't reach"), ("protected", "forced push"), ("read-only", "only reads")],
)
def test_if_the_remote_cannot_be_purged_nothing_changes(network, leaked, trouble, said):
    alice, _ = leaked
    before = alice.tip()
    if trouble == "offline":
        alice.go_offline()
    elif trouble == "protected":
        network.hook("update", 'git merge-base --is-ancestor "$2" "$3"')
    else:
        alice.project.git("config", "tur.readOnly", "true")
    with pytest.raises(SyncError) as caught:
        run(alice)
    assert said in caught.value.message + caught.value.hint
    assert alice.tip() == network.remote.tip() == before and alice.claim("T")


def test_a_clone_on_the_released_version_cannot_publish_it_again(network, leaked, release):
    alice, bob = leaked
    old = {"agent": "bob", "env": release.env}
    lower_format(bob.project)
    bob.project.tur("note", "Unsynced.", **old)
    run(alice)
    for command in (["sync"], ["task", "claim", "T"]):
        assert "upgrade" in bob.project.tur(*command, code=1, **old).stderr
    assert network.remote.tip() == alice.tip() and not holds(network.remote)
    assert network.converge(bob, alice) == [] and notes(alice) == ["Unsynced."] and not holds(bob.project)


# It stands in for git, and kills the purge after the Nth command that changes anything.
KILLER = """#!/bin/sh
{git} "$@"; code=$?
case " $* " in *" fetch "*|*" fast-import "*|*" push "*|*" update-ref "*|*" expire "*)
    echo >> {log}; [ $(wc -l < {log}) -eq {number} ] && kill -9 $PPID;;
esac
exit $code
"""


@needs_sh
def test_a_kill_at_any_step_loses_nothing(tmp_path):
    for number in range(1, 30):
        network = Network(tmp_path / str(number))
        alice, bob = network.clone("alice"), network.clone("bob")
        alice(edit.write_note, content=SECRET)
        alice.sync(), bob.sync()
        for clone in (alice, bob):
            clone(edit.write_note, content=f"Unsynced, by {clone.name}.")
        killer = network.path / "git"
        killer.write_text(KILLER.format(git=shutil.which("git"), log=network.path / "log", number=number))
        killer.chmod(0o755)
        env = {"PATH": f"{network.path}{os.pathsep}{os.environ['PATH']}"}
        code = alice.project.run("tur-adm", "purge", SECRET, env=env, code=None).returncode
        assert len(notes(alice)) == 2
        if holds(network.remote):
            run(alice)  # else the syncs must finish it by themselves
        assert network.converge(alice, bob) == []
        assert notes(bob) == ["PURGED", "Unsynced, by alice.", "Unsynced, by bob."]
        assert not any(map(holds, (network.remote, alice.project, bob.project))), number
        if code == 0:
            break
    assert code == 0 and number > 6


def test_a_clone_with_the_old_history_follows_the_purge_in_the_fixture(network):
    """Every later release must find the text by these clues, and rewrite history to these very commits."""
    fixtures = Path(__file__).parents[2] / "fixtures"
    alice = network.clone("alice")
    for project, number in ((alice.project, 1), (network.remote, 2)):
        project.git("fast-import", "--quiet", stdin=(fixtures / f"format-{number}.fast-export").read_bytes())
    purged = network.remote.tip()
    assert alice.sync()["pushed"] == 0 and alice.tip() == purged


def test_it_leaves_local_files_even_if_history_never_held_it(project):
    team = Team(project)
    team.alice.create("T")
    store = team.alice.ws.store
    store.local.write(Record("cache"), {"error": f"wrong password {SECRET}"})
    (team.local / "killed.prompt").write_text(SECRET)
    (team.local / "edit-T-v1.yaml").write_text(f"title: {SECRET}")
    padding = "é" * (4 * 2**20 - 2)  # the text spans two blocks of the scan
    (team.local / "logs").mkdir()
    (team.local / "logs/long.log").write_text(f"{padding}{SECRET} é {SECRET}", encoding="utf-8")
    with log_files.open_log(store.local, f"X-{SECRET}") as running:
        running.write(f"before {SECRET}\n")
        assert len(purge(store, SECRET, dry_run=True)["local_files"]) == 5
        assert holds(team.project)
        assert len(purge(store, SECRET)["local_files"]) == 5
        running.write("after\n")
    assert not holds(team.project)
    assert (team.local / "logs/X-PURGED.log").read_text() == "before PURGED********\nafter\n"
    assert (team.local / "logs/long.log").read_bytes() == f"{padding}PURGED******** é PURGED********".encode()


def test_a_clone_that_follows_a_purge_cleans_its_logs(leaked):
    alice, bob = leaked
    with log_files.open_log(bob.ws.store.local, "agent") as log:
        log.write(SECRET)
    run(alice)
    bob.sync()
    assert not holds(bob.project)


def test_it_leaves_the_users_own_store(project):
    project.tur("learn", f"The staging password is {SECRET}.", "--scope", "user")
    assert "1 commit of your own store" in project.run("tur-adm", "purge", SECRET).stdout
    assert not holds(Project(Path(os.environ["TUR_HOME"], "store.git")))
    assert project.json("recall", "staging")[0]["content"] == "The staging password is PURGED."
    project.tur("memory", "verify")


@needs_sh
def test_the_copies_that_a_mirror_push_left_on_the_remote_go_too(network, leaked, pair):
    _, bob = pair
    bob.project.git("push", "-q", "origin", f"{REF}:refs/tur/fetched", f"{REF}:refs/tur/other-team")
    network.hook("update", 'test "$1" != refs/tur/fetched')
    with pytest.raises(SyncError, match="old history in refs/tur/fetched"):
        run(bob)
    network.hook("update", "true")
    remedy = run(bob)["not_reached"][0].rpartition(": ")[2]
    assert remedy == "git push origin --delete refs/tur/other-team"
    bob.project.run(*remedy.split())
    assert not holds(network.remote)
