"""`TUR_TEST_KILLS=500 pytest tests/faults/test_kills.py` is the full run."""

import contextlib
import os
import random
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.library import assert_sound
from tests.support import Project

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("TUR_TEST_KILLS", "32"))
ACTIVITIES = ("claim", "sync", "pack", "rebuild")


def kill_with_children(process, spared=()):
    """Stopped first, so that it starts no child that we miss."""
    victim = psutil.Process(process.pid)
    victim.suspend()
    for each in (victim, *victim.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            if each.cwd() not in spared:
                each.kill()


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_no_acknowledged_write_is_lost_to_a_kill(project, tmp_path, activity):
    chance, acknowledged, other = random.Random(activity), [], None
    if activity == "sync":
        remote = Project.create(tmp_path / "remote", "--bare", commit=False)
        other = Project.create(tmp_path / "other")
        for clone in (project, other):
            clone.git("remote", "add", "origin", remote.path)
    for n in range(KILLS // len(ACTIVITIES)):
        if other:  # so that there is something to merge
            other.tur("note", f"elsewhere {n}", agent="bob")
            other.tur("sync")
        writer = project.start(
            sys.executable, Path(__file__).with_name("doomed_writer.py"), f"w{n}", activity
        )
        # That its first write succeeds shows that the last kill needed no clean-up.
        first = writer.stdout.readline()
        assert first, writer.stderr.read().decode()
        time.sleep(chance.uniform(0, 0.25))
        assert writer.poll() is None, writer.stderr.read().decode()
        if chance.random() < 0.25:
            writer.kill()  # its git runs on
        else:
            # A real remote's git is on another machine, and outlives the client.
            kill_with_children(writer, [str(remote.path)] if other else [])
        acknowledged += [line.split() for line in (first + writer.communicate()[0]).decode().splitlines()]

    if other:
        project.tur("sync")
        other.tur("sync")
        assert other.tip() == project.tip()
    notes = [note["content"] for note in project.json("note", "read", "-l", 10**6, agent="nobody")]
    assert len(notes) == len(set(notes))
    statuses = {task["task_id"]: task["status"] for task in project.json("task", "list")}
    for what, mark in acknowledged:
        assert mark in (notes if what == "note" else statuses)
        assert what != "complete" or statuses[mark] == "completed"
    assert project.json("verify", "--strict")["status"] == "ok"
    assert_sound(project)
