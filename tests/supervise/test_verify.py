import json
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from tests.library import REF, ids
from turgit.errors import StoreError
from turgit.memory import learning
from turgit.model.task import TASK
from turgit.session import wake
from turgit.setup import doctor
from turgit.store import index_file, integrity, settings
from turgit.supervise import verify
from turgit.tasks import queries

PATH = TASK.path("B")


def edit_index(team):
    with closing(sqlite3.connect(team.local / index_file.NAME)) as db, db:
        db.execute("UPDATE docs SET body = replace(body, 'Second', 'Forged')")


def write_ref(content):
    return lambda team: (team.project.path / ".git" / REF).write_text(content)


def corrupt_blob(team):
    path = team.loose(f"{REF}:{PATH}")
    path.unlink()
    path.write_bytes(b"not zlib")


DAMAGE = {
    "not JSON": lambda team: team.plant(PATH, "{"),
    "against the schema": lambda team: team.plant(PATH, '{"task_id": "B", "title": 1}'),
    "another id inside": lambda team: team.plant(PATH, '{"task_id": "Z", "title": "T"}'),
    "broken settings": lambda team: team.plant("config.yaml", "claims: [oops"),
    "no format file": lambda team: team.plant("format.json", None),
    "blob missing": lambda team: team.loose(f"{REF}:{PATH}").unlink(),
    "blob corrupt": corrupt_blob,
    "tree missing": lambda team: team.loose(f"{REF}:task").unlink(),
    "commit missing": lambda team: team.loose(REF).unlink(),
    "ref empty": write_ref(""),
    "ref garbage": write_ref("garbage\n"),
    "ref dangling": write_ref("1" * 40 + "\n"),
    "index edited": edit_index,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_verify_finds_damage_and_doctor_mends_it_without_loss(team, damage):
    team.alice.create("A", "First")
    team.alice.create("B", "Second")
    damage(team)
    assert "doctor --fix" in team.refused(StoreError, team.alice, verify.verify).hint
    assert doctor.doctor(team.alice.ws, fix=True)["fixed"]
    assert team.alice(verify.verify, strict=True)["status"] == "ok"
    shutil.rmtree(team.local)
    assert [task["title"] for task in team.alice(queries.list_tasks)] == ["First", "Second"]
    assert team.bob.claim("B")["status"] == "in_progress"


INDEX_EDITS = {
    "a body": "UPDATE docs SET body = replace(body, 'Second', 'Sec ond')",
    "a body that is no document": "UPDATE docs SET body = '[]' WHERE key = 'b'",
    "another's body": "UPDATE docs SET (body, seal) = (SELECT body, seal FROM docs WHERE kind = 'memory')",
    "a row gone": "DELETE FROM docs WHERE key = 'b'",
    "a row too many": "INSERT INTO docs SELECT NULL, kind, 'z', 'z', body, seal FROM docs WHERE key = 'b'",
    "an order": "UPDATE docs SET sort = '0' WHERE key = 'b'",
    "a tag gone": "DELETE FROM tags WHERE tag = 'task claimed yes'",
    "a tag too many": "INSERT INTO tags SELECT 'task label x', sort, n FROM docs WHERE key = 'b'",
    "a memory's words": "UPDATE words SET terms = 'other'",
    "a setting": "UPDATE files SET body = replace(body, 'strict', 'off')",
    "a file gone": "DELETE FROM files WHERE path = 'config.yaml'",
}


@pytest.mark.parametrize("edit", INDEX_EDITS.values(), ids=INDEX_EDITS)
def test_the_cross_check_passes_no_index_that_differs_from_the_objects(team, edit):
    team.alice(settings.change, "claims.enforce", "strict")
    team.alice(learning.learn, content='Ünïcode and "quotes": both stay.')
    team.alice.start("B", "Second")
    store = team.alice.ws.store
    integrity.sound_index(store.repo, store.tip()).close()
    with closing(sqlite3.connect(team.local / index_file.NAME)) as db, db:
        assert db.execute(edit).rowcount
    assert integrity.sound_index(store.repo, store.tip()) is None
    assert "the index is damaged" in team.refused(StoreError, team.alice, verify.verify).message


def test_a_rotten_row_of_the_index_is_never_written_back_to_the_state(team):
    team.alice.create("B", "Second")
    edit_index(team)
    assert team.alice.claim("B")["title"] == "Second"
    assert "Forged" not in team.out("log", "-p", REF)


def test_a_blob_with_another_s_content_is_found_though_the_index_is_sound(team):
    team.alice.create("B", "Second")
    path = team.loose(f"{REF}:{PATH}")
    # The same JSON, so that only its hash gives it away.
    forged = zlib.decompress(path.read_bytes()).replace(b'"title": ', b'"title" :')
    path.unlink()
    path.write_bytes(zlib.compress(forged))
    assert "doesn't match its hash" in team.refused(StoreError, team.alice.ws.run, verify.verify).message


def test_a_damaged_task_is_named_and_the_others_still_work(team):
    team.alice.create("A")
    team.alice.create("B")
    team.plant(PATH, "{")
    assert ids(team.alice(queries.list_tasks)) == ["A"]
    assert team.alice.warned("doctor --fix")
    team.refused(StoreError, team.alice.start, "B")
    assert team.alice.claim("A")["status"] == "in_progress"
    assert team.alice.warned(PATH, "may hold a claim")
    team.bob.ws.run(wake.run)
    assert team.bob.warned(PATH, "doctor --fix")


@pytest.mark.parametrize("links", [{"depends_on": ["A"]}, {"status": "blocked"}], ids=["cycle", "status"])
def test_strict_verify_fails_on_a_broken_rule_and_its_hint_mends_it(team, links):
    team.alice.create("B")
    team.alice.create("A", depends_on=["B"])
    team.plant(PATH, json.dumps({"task_id": "B", "title": "T", **links}))
    assert team.alice(verify.verify)["problems"]
    error = team.refused(StoreError, team.alice, verify.verify, strict=True)
    if "doctor --fix" in error.hint:
        doctor.doctor(team.alice.ws, fix=True)
        assert team.alice(verify.verify, strict=True)["problems"] == []


def test_doctor_changes_nothing_in_a_sound_state(team):
    assert doctor.doctor(team.alice.ws, fix=True)["fixed"] == []
    assert team.project.tip() is None
    team.alice.start("A")
    doctor.doctor(team.alice.ws, fix=True)
    assert team.project.commits() == 1
