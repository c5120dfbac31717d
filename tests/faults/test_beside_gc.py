import sys

import pytest

from tests.library import assert_sound

pytestmark = pytest.mark.slow

WRITER = """
import sys
from turgit.tasks.edit import write_note
from turgit.runtime.workspace import Workspace
ws = Workspace(".", sys.argv[1])
for n in range(12):
    ws.run(write_note, content=f"{sys.argv[1]} {n}")
"""


def test_sixteen_writers_beside_gc_and_pack_refs(project):
    project.tur("init", "--no-hooks")
    writers = [project.start(sys.executable, "-c", WRITER, f"w{n}") for n in range(16)]
    rounds = 0
    while any(writer.poll() is None for writer in writers):
        # Housekeeping may lose a lock to a writer. It is the writers that must not fail.
        project.git("gc", "--quiet", code=None)
        project.git("pack-refs", "--all", code=None)
        rounds += 1
    assert [writer.communicate()[1].decode() for writer in writers] == [""] * 16
    assert rounds > 1
    notes = {note["content"] for note in project.json("note", "read", "-l", 1000)}
    assert notes == {f"w{writer} {n}" for writer in range(16) for n in range(12)}
    assert project.commits() == 1 + 16 * 12
    assert project.json("verify")["status"] == "ok"
    assert_sound(project)


def test_pruning_between_commands_loses_nothing(project):
    def tur(*args, where=project, agent):
        where.tur(*args, agent=agent)
        project.git("reflog", "expire", "--expire=now", "--all")
        project.git("gc", "--quiet", "--prune=now")

    edits = {"src/a.py": b"a = 2\r\n", "src/new.bin": bytes(range(256))}
    tur("task", "claim", "T", "-t", "Carry", "--target", "src/", agent="alice")
    project.write(edits)
    tur("task", "handover", "--with-changes", "-n", "half done", agent="alice")
    tur("learn", "Pruning spares the state.", agent="alice")
    elsewhere = project.worktree("bob")
    tur("task", "accept", "T", "--apply", where=elsewhere, agent="bob")
    assert {name: (elsewhere.path / name).read_bytes() for name in edits} == edits
    assert len(project.json("recall", "pruning")) == 1
    assert project.json("verify")["status"] == "ok"
