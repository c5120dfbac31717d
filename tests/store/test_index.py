import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.library import REF, ids
from turgit.errors import TurError
from turgit.store import index_file, index_pool
from turgit.supervise import operation_log
from turgit.tasks import queries
from turgit.tasks.edit import write_note
from turgit.team import notes


def sql(statement):
    def run(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return run


def become_folder(path):
    path.unlink()
    path.mkdir()


def folder_becomes_file(path):
    shutil.rmtree(path.parent)
    path.parent.write_text("")


DAMAGE = {
    "missing": lambda path: shutil.rmtree(path.parent),
    "empty": lambda path: path.write_bytes(b""),
    "garbage": lambda path: path.write_bytes(b"no database " * 999),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "pages zeroed": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0")),
    "table dropped": sql("DROP TABLE tags"),
    "rows not JSON": sql("UPDATE docs SET body = '{'"),
    "unknown commit": sql(f"UPDATE meta SET value = '{'1' * 40}' WHERE name IN ('commit', 'history')"),
    "a folder": become_folder,
    "its folder is a file": folder_becomes_file,
}


@pytest.fixture
def pool():
    with index_pool.enabled():
        yield


@pytest.mark.parametrize("first", ["read", "write", "write in a server"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_nothing_is_lost_with_the_index(team, request, damage, first):
    if "server" in first:
        request.getfixturevalue("pool")
    task = team.alice.start("A", target_files=["src/"])
    team.alice(write_note, content="kept")
    team.alice(operation_log.operations)
    DAMAGE[damage](team.local / index_file.NAME)
    if first == "read":
        assert team.alice.show()["title"] == task["title"]
    team.bob.create("B")
    assert ids(team.alice(queries.list_tasks)) == ["A", "B"]
    assert [note["content"] for note in team.bob(notes.read)] == ["kept"]
    assert len(team.alice(operation_log.operations)) == 3


@pytest.mark.skipif(os.name == "nt", reason="connections are not reused on Windows")
def test_a_reused_connection_sees_other_processes_and_no_refused_write(team, pool, monkeypatch):
    team.alice.create("A")
    team.alice.show("A")
    with monkeypatch.context() as patch:
        patch.delattr(sqlite3, "connect")
        team.alice.create("B")
    with pytest.raises(TurError):
        team.alice.update("B", title="Refused", depends_on=["B"])
    team.project.start("tur", "task", "create", "C", "-t", "From another process").communicate()
    assert ids(team.alice(queries.list_tasks)) == ["A", "B", "C"]
    assert team.alice.show("B")["title"] != "Refused"


def test_the_index_follows_a_ref_that_moves_back_or_goes(team):
    team.alice.create("A")
    team.alice.create("B")
    assert len(team.alice(operation_log.operations)) == 2
    team.out("update-ref", REF, f"{REF}~1")
    team.out("reflog", "expire", "--expire=now", "--all")
    team.out("gc", "-q", "--prune=now")
    assert ids(team.alice(queries.list_tasks)) == ["A"]
    assert len(team.alice(operation_log.operations)) == 1
    team.out("update-ref", "-d", REF)
    assert (team.alice(queries.list_tasks), team.alice(operation_log.operations)) == ([], [])
    team.alice.create("C")
    assert ids(team.alice(queries.list_tasks)) == ["C"]
    assert len(team.alice(operation_log.operations)) == 1
