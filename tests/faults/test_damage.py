"""Whatever is damaged, `verify` names it and `doctor --fix` recovers the last good state."""

import shutil
import sqlite3

import pytest

from tests.library import REF, Team, assert_sound
from tests.support import Project
from turgit.model.task import TASK

pytestmark = pytest.mark.slow

DOCUMENT = TASK.path("T-1")
FOLDER = DOCUMENT.rpartition("/")[0]


def overwrite(path, data):
    path.chmod(0o644)
    path.write_bytes(data)


def edit_index(team, title="First"):
    with sqlite3.connect(team.local / "index.db") as db:
        db.execute("UPDATE docs SET body = replace(body, ?, 'Forged')", [title])
    db.close()


def spoil_in_pack(team):
    team.out("repack", "-adq", "--window=0")
    (pack,) = (team.project.path / ".git/objects/pack").glob("*.pack")
    blob, listing = team.out("rev-parse", f"{REF}:{DOCUMENT}"), team.out("verify-pack", "-v", pack)
    offset = int(next(line for line in listing.splitlines() if line.startswith(blob)).split()[4])
    data = pack.read_bytes()
    overwrite(pack, data[: offset + 20] + bytes(8) + data[offset + 28 :])


def lose_object_and_spoil_a_row(team):
    team.loose(f"{REF}:{DOCUMENT}").unlink()
    edit_index(team, "Second")


def ref_file(team):
    return team.project.path / ".git" / REF


def lose_every_witness(team):
    ref_file(team).write_text("")
    shutil.rmtree(team.local)
    shutil.rmtree(team.project.path / ".git/logs/refs/tur")


DAMAGE = {
    "index of garbage": (lambda team: overwrite(team.local / "index.db", b"garbage" * 999), "index"),
    "index edited": (edit_index, "index"),
    "ref empty": (lambda team: ref_file(team).write_text(""), REF),
    "ref gone": (lambda team: ref_file(team).unlink(), "has vanished"),
    "ref of zero bytes": (lambda team: ref_file(team).write_bytes(bytes(41)), REF),
    "ref pointing at nothing": (lambda team: ref_file(team).write_text("1234" * 10 + "\n"), "123412341234"),
    "ref pointing at code": (lambda team: team.out("update-ref", REF, "HEAD"), "not turgit state"),
    "ref empty, with no reflog or index": (lose_every_witness, REF),
    "last commit lost": (lambda team: team.loose(REF).unlink(), REF),
    "last tree empty": (lambda team: overwrite(team.loose(f"{REF}^{{tree}}"), b""), "tree"),
    "document not JSON": (lambda team: team.plant(DOCUMENT, "{half"), DOCUMENT),
    "document against its schema": (
        lambda team: team.plant(DOCUMENT, '{"task_id": "T-1", "title": 7}'),
        "title",
    ),
    "document's object corrupt": (lambda team: overwrite(team.loose(f"{REF}:{DOCUMENT}"), b"junk"), DOCUMENT),
    "document corrupt in a pack": (spoil_in_pack, DOCUMENT),
    "format's object lost": (lambda team: team.loose(f"{REF}:format.json").unlink(), "format.json"),
    "an object lost, and another row of the index rotten": (lose_object_and_spoil_a_row, DOCUMENT),
    "settings not YAML": (lambda team: team.plant("config.yaml", "claims: [\n"), "config.yaml"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_and_mended(project, name):
    team = Team(project)
    project.tur("config", "write", "claims.enforce", "strict")
    team.alice.create("T-2", "Second")
    team.alice.start("T-1", "First", work_items=["a"], target_files=["src/"])
    whole = project.tur("export").stdout
    damage, named = DAMAGE[name]
    damage(team)

    error = project.tur("verify", code=1).stderr
    assert named in error and "tur doctor --fix" in error
    assert not next(check for check in project.json("doctor")["checks"] if check["name"] == "state")["ok"]

    assert project.json("doctor", "--fix")["fixed"]
    assert project.tur("export").stdout == whole
    assert project.json("verify", "--strict")["status"] == "ok"
    project.tur("task", "check", "1", agent="alice")
    if name == "document not JSON":  # its bytes are kept too
        assert "{half" in team.out("grep", "half", REF, "--", "damaged")
    if name not in (
        "last tree empty",
        "document corrupt in a pack",
    ):  # those bytes stay, as nothing is discarded
        assert_sound(project)


@pytest.fixture
def shared(project, tmp_path):
    """A claim that the remote has, whose object this clone has lost, and its index too."""
    remote = Project.create(tmp_path / "remote.git", "--bare", commit=False)
    project.git("remote", "add", "origin", remote.path)
    team = Team(project)
    team.alice.create("T-1", "First")
    team.alice.claim("T-1", work_items=["a"], target_files=["src/"])
    project.tur("sync")
    shutil.rmtree(team.local)
    return team


LOSSES = {
    "missing": lambda team: team.loose(f"{REF}:{DOCUMENT}").unlink(),
    "corrupt": lambda team: overwrite(team.loose(f"{REF}:{DOCUMENT}"), b"junk"),
    "a tree missing": lambda team: team.loose(f"{REF}:{FOLDER}").unlink(),
    "a tree corrupt": lambda team: overwrite(team.loose(f"{REF}:{FOLDER}"), b"junk"),
    "missing twice": lambda team: [team.loose(f"{REF}~{n}:{DOCUMENT}").unlink() for n in (0, 1)],
    "missing from history": lambda team: team.loose(f"{REF}~1:{DOCUMENT}").unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_object_comes_back_from_the_remote(shared, loss):
    project, tip = shared.project, shared.project.tip()
    LOSSES[loss](shared)
    assert "tur doctor --fix" in project.tur("verify", code=1).stderr
    assert "fetched the state's objects again from origin" in project.json("doctor", "--fix")["fixed"]
    assert project.tip() == tip
    assert project.json("task", "show", "T-1")["manifestation"]["agent_id"] == "alice"
    assert project.json("verify", "--strict")["status"] == "ok"
    assert_sound(project)


def test_a_corrupt_pack_with_no_index_to_restore_from_calls_for_a_new_clone(shared):
    spoil_in_pack(shared)
    assert "new clone" in shared.project.refused("StoreError", "doctor", "--fix")["hint"]


def test_a_lost_object_is_not_given_up_while_the_remote_may_have_it(shared):
    project = shared.project
    LOSSES["missing"](shared)
    project.git("remote", "set-url", "origin", "../nowhere")
    assert "--unset tur.remote" in project.refused("SyncError", "doctor", "--fix")["hint"]
    project.git("config", "--unset", "tur.remote")
    assert any("is lost" in line for line in project.json("doctor", "--fix")["fixed"])
    assert project.json("task", "show", "T-1")["status"] == "pending"
    assert "git fetch --refetch PATH" in project.tur("verify", code=1).stderr
    project.git("fetch", "-q", "--refetch", "../remote.git", REF)
    assert project.json("verify", "--strict")["status"] == "ok"


def test_a_lost_tree_costs_only_what_was_in_it(project):
    team = Team(project)
    team.alice.create("T-1", "First")
    team.alice.update("T-1", title="Lost")
    team.alice.create("T-2", "Later")
    team.loose(f"{REF}:{FOLDER}").unlink()
    shutil.rmtree(team.local)
    assert any("any others are lost" in line for line in project.json("doctor", "--fix")["fixed"])
    assert [task["title"] for task in project.json("task", "list")] == ["First", "Later"]
    assert project.json("verify", "--strict")["status"] == "ok"


def test_a_server_s_link_to_a_deleted_branch_has_not_vanished(project):
    project.git("symbolic-ref", REF, "refs/heads/tur-state")
    for note in ("One", "Two"):
        project.tur("note", note)
    project.git("branch", "-qD", "tur-state")
    assert project.json("verify")["commit"] is None


def test_a_vanished_ref_stops_commits_and_writes_until_it_is_restored_or_given_up(project):
    team = Team(project)
    project.tur("init")
    team.alice.start("T-1", target_files=["src/"])
    ref_file(team).unlink()
    assert "has vanished" in project.commit({"src/a.py": "2"}, agent="bob", code=1).stderr
    hint = project.refused("StoreError", "note", "Anew")["hint"]
    project.git(*hint.rpartition(": git ")[2].split())
    assert project.json("task", "list") == []
