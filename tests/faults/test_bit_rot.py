"""Random bytes go bad in a random file. No command takes that for a bug, and a sound verdict is a true one."""

import json
import os
import random
import shutil

import pytest

from tests.library import Team
from tests.support import Project
from turgit.errors import TurError
from turgit.exchange import export
from turgit.memory import learning, recall
from turgit.session import wake
from turgit.setup import doctor
from turgit.store import diff, packing, settings
from turgit.supervise import operation_log, verify
from turgit.tasks import queries
from turgit.tasks.claims import guard

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("TUR_TEST_ROT", "12"))
PLACES = {
    "loose": "objects/??/*",
    "pack": "objects/pack/*.pack",
    "pack index": "objects/pack/*.idx",
    "index": "tur/index.db",
    "records": "tur/*.json",
}


def spoil(path, chance):
    data = bytearray(path.read_bytes())
    if chance.random() < 0.2:
        del data[chance.randrange(len(data)) :]
    else:
        used = [n for n, byte in enumerate(data) if byte]  # most of a database's page is empty
        for n in chance.sample(used, min(len(used), chance.choice((1, 1, 3, 20)))):
            data[n] ^= 1 << chance.randrange(8)
    path.chmod(0o644)
    path.write_bytes(data)


def outcome(call, *args, **kwargs):
    """Its result, or None for a typed error. Any other exception fails the test."""
    try:
        return call(*args, **kwargs)
    except TurError:
        return None


@pytest.mark.parametrize("place", PLACES)
def test_rot_is_never_a_bug_and_never_passes_for_sound(tmp_path, place):
    team = Team(Project.create(tmp_path / "whole", "--template=", commit=False))
    team.alice(settings.change, "claims.enforce", "strict")
    team.alice.create("A", "First", work_items=["one"])
    team.alice(learning.learn, content="The clock fixture hides expiry.")
    packing.pack(team.alice.ws.repo)
    team.alice.ws.run(wake.run)
    team.alice.start("B", "Second", depends_on=["A"], target_files=["src/"])
    whole = json.dumps(team.alice(export.export_state))

    for seed in range(ROUNDS):
        chance = random.Random(f"{place} {seed}")
        copy = shutil.copytree(team.project.path, tmp_path / str(seed))
        spoil(chance.choice(sorted((copy / ".git").glob(PLACES[place]))), chance)
        alice = Team(Project(copy)).alice
        if outcome(alice.ws.run, verify.verify):
            assert json.dumps(alice(export.export_state)) == whole, seed
        for query in (queries.list_tasks, operation_log.operations, diff.diff):
            outcome(alice, query)
        outcome(alice, recall.recall, query="clock")
        outcome(alice, guard.check_paths, ["src/a.py"])
        outcome(alice.ws.run, wake.run)
        outcome(doctor.doctor, alice.ws, fix=True)
        outcome(alice.claim, "A")
        if place in ("index", "records"):
            assert alice.ws.run(verify.verify, strict=True)["problems"] == [], seed
