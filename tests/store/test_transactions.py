import errno
import hashlib
import itertools
import json
import os
import shutil

import pytest

from tests.library import REF, assert_sound, ids, lines
from turgit.errors import StoreError, ValidationError, VersionConflictError
from turgit.model.task import TASK
from turgit.session import wake
from turgit.store import packing
from turgit.store.operation import write
from turgit.supervise import verify
from turgit.tasks import finish, items, queries
from turgit.tasks.claims import claims
from turgit.tasks.edit import write_note


def test_a_document_is_indented_utf8_in_the_shard_of_its_folded_id(team):
    task = team.alice.create("Ep-7", "Größe")
    stored = team.out("show", f"{REF}:task/{hashlib.sha1(b'ep-7').hexdigest()[:2]}/Ep-7.json")
    assert json.loads(stored) == task
    assert '\n  "title": "Größe"' in stored
    assert (task["$schema"], task["version"]) == ("https://tur.dev/schemas/task.v1.json", 1)


def test_a_commit_names_its_agent_operation_task_and_session(team):
    session = team.alice(wake.wake)["session_id"]
    team.alice.start("EP-7")
    assert team.out("log", "-1", "--format=%an|%s", "tur/state") == "alice|task: alice claims EP-7"
    trailers = team.out("log", "-1", "--format=%(trailers)", "tur/state").splitlines()
    assert {"Tur-Task: EP-7", "Tur-Agent: alice", f"Tur-Session: {session}"} < set(trailers)
    assert any(line.startswith("Tur-Op: ") for line in trailers)


@pytest.mark.parametrize(
    "change",
    [{"priority": True}, {"work_items": [{"id": True, "title": "one", "done": 0, "status": "pending"}]}],
)
def test_a_wrong_value_is_refused_though_python_calls_it_equal_to_the_stored_one(team, change):
    task = team.alice.create("A", priority=1, work_items=["one"])
    assert task | change == task
    with pytest.raises(ValidationError, match=next(iter(change))):
        team.alice(write("test")(lambda tx: tx.put(TASK, task | change)))


def test_a_no_op_makes_no_commit(team):
    team.alice.start("A", work_items=["one"])
    team.alice(items.check, item=1)
    tip = team.project.tip()
    team.alice(items.check, item=1)
    team.alice.update("A", title="A task")
    assert team.project.tip() == tip


def test_the_version_rises_with_a_change_and_not_with_a_renewal(team):
    team.alice.start("A")
    team.wait(5)
    team.alice(claims.heartbeat)
    team.alice.claim("A")
    assert team.alice.update("A", if_version=1, title="New")["version"] == 2
    team.refused(VersionConflictError, team.alice.update, "A", if_version=1, title="Stale")


def test_an_operation_that_fails_halfway_leaves_nothing(team):
    team.alice.create("A")

    def change(tx):
        tx.put(TASK, {"task_id": "B", "title": "Fine"})
        tx.put(TASK, {"task_id": "C", "title": "Bad", "priority": 9})

    team.refused(ValidationError, team.alice.ws.store.write, "test", change)
    assert ids(team.alice(queries.list_tasks)) == ["A"]


def test_a_lost_swap_runs_the_operation_again_on_the_new_state(team):
    team.alice.create("A")
    seen = []

    def change(tx):
        seen.append(tx.count(TASK))
        tx.put(TASK, {"task_id": f"try-{len(seen)}", "title": "Mine"})
        if len(seen) == 1:
            team.plant(TASK.path("B"), json.dumps({"task_id": "B", "title": "Theirs"}))

    team.alice.ws.store.write("test", change)
    assert seen == [1, 2]
    assert sorted(ids(team.alice(queries.list_tasks))) == ["A", "B", "try-2"]
    assert team.project.commits() == 3


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_disk_error_at_any_step_leaves_all_or_nothing(team, monkeypatch, call):
    team.alice.create("A")
    real = getattr(os, call)
    for failing in itertools.count(1):
        calls = itertools.count(1)

        def faulty(*args, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.EIO, "Input/output error")
            return real(*args)

        before, error = team.project.tip(), None
        with monkeypatch.context() as patch:
            patch.setattr(os, call, faulty)
            try:
                team.alice.update("A", title=f"Title {failing}")
            except StoreError as caught:
                error = caught
        shown, moved = team.alice.show("A"), team.project.tip() != before
        assert (shown["title"] == f"Title {failing}") == moved
        assert moved == (error is None or "was stored" in error.message)
        shutil.rmtree(team.local)
        assert team.alice.show("A") == shown
        if next(calls) <= failing:
            break
    assert failing > 3
    assert_sound(team.project)


def test_the_lock_file_of_a_killed_writer_is_cleared(team):
    team.alice.create("A")
    lock = team.project.path / ".git" / f"{REF}.lock"
    lock.write_text("")
    os.utime(lock, (team.now - 600, team.now - 600))
    team.alice.create("B")
    assert not lock.exists()
    assert team.project.commits() == 2


def test_a_newer_format_is_refused_by_reads_and_writes(team):
    team.alice.create("A")
    team.plant("format.json", '{"format": 99}')
    for call in (team.alice.show, team.alice.claim, lambda _: team.alice.ws.run(verify.verify)):
        error = team.refused(StoreError, call, "A")
        assert "upgrade" in error.message + error.hint


def test_a_ref_that_is_not_state_is_never_written_to(team):
    team.out("update-ref", REF, "HEAD")
    team.refused(StoreError, team.alice.create, "A")


def test_unknown_fields_and_files_survive_a_rewrite(team):
    lease = team.alice.start("A")["manifestation"]
    task = {
        "task_id": "A",
        "title": "T",
        "status": "in_progress",
        "x_top": {"deep": [1, None, True]},
        "manifestation": {**lease, "x_lease": 1},
        "work_items": [{"title": "one", "x_item": 2}],
        "verification_baseline": {"x_baseline": 3},
    }
    team.plant(TASK.path("A"), json.dumps(task))
    team.plant("later/ab/thing.json", "{}")
    team.alice(items.check, item=1)
    team.alice.update("A", title="New", work_items=["two"], expect="ok")
    team.alice.claim("A")
    team.alice(finish.complete, force=True)
    stored = json.loads(team.out("show", f"{REF}:{TASK.path('A')}"))
    assert stored["x_top"] == task["x_top"]
    assert stored["manifestation"]["x_lease"] == 1
    assert stored["work_items"][0]["x_item"] == 2
    assert stored["verification_baseline"]["x_baseline"] == 3
    assert team.out("show", f"{REF}:later/ab/thing.json") == "{}"


@pytest.mark.parametrize("name", [".", "..", ".git", "-x", "A" * 128])
def test_awkward_ids_make_sound_objects(team, name):
    team.agent(name).start(name)
    assert team.bob.show(name)["manifestation"]["agent_id"] == name
    assert_sound(team.project)


def test_packing_keeps_every_object_and_leaves_the_users_packs(team):
    team.out("repack", "-adq")
    folder = team.project.path / ".git/objects/pack"
    theirs = set(folder.iterdir())
    for n in range(12):
        team.alice.create(f"T-{n}")
        packing.pack(team.alice.ws.repo)
    assert team.out("count-objects").startswith("0 objects")
    assert theirs < set(folder.iterdir())
    assert len(list(folder.glob("*.pack"))) < 12
    shutil.rmtree(team.local)
    assert len(team.alice(queries.list_tasks)) == 12
    assert_sound(team.project)


def test_the_state_survives_git_gc(team):
    team.alice.load(lines(*({"task_id": f"T-{n}", "title": "T"} for n in range(60))))
    team.out("gc", "-q", "--prune=now")
    shutil.rmtree(team.local)
    team.alice(write_note, content="after the gc")
    assert len(team.alice(queries.list_tasks)) == 60
    assert team.alice.ws.run(verify.verify, strict=True)["status"] == "ok"
    assert_sound(team.project)
