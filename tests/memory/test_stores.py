"""The project's store and the user's: what crosses between them, sync, and damage."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.library import REF, Team
from tests.memory.steps import briefing, draw, learn, node, recalled, stored
from tests.support import Project
from turgit.errors import StoreError
from turgit.exchange import export
from turgit.memory import concepts, memories, persona
from turgit.model.memory import MEMORY
from turgit.session import sleep
from turgit.setup import doctor
from turgit.supervise import verify


def user_store():
    return Path(os.environ["TUR_HOME"]) / "store.git"


def test_a_projects_memory_never_shows_in_another_but_the_users_do(team, tmp_path):
    other = Team(Project.create(tmp_path / "other", commit=False)).alice
    for scope in ("incarnation", "persona", "universal", "user"):
        learn(team.alice, f"lore {scope}", scope=scope)
    spanning = ["lore persona", "lore universal", "lore user"]
    assert sorted(recalled(other, "lore")) == stored(other) == spanning
    assert "incarnation" not in briefing(other) and "lore user" in briefing(other)


def test_reading_makes_no_user_store(team):
    learn(team.alice, "lore")
    assert recalled(team.alice, "lore") and briefing(team.alice)
    assert not user_store().exists()


def test_the_users_memories_never_reach_a_projects_remote(pair, network):
    alice, _ = pair
    public = learn(alice, "The port is 8000")
    private = learn(alice, "The port is hush", scope="user", supersedes=public)
    alice(memories.approve, learn(alice, "hush core", type="core", scope="universal"))
    alice(memories.forget, learn(alice, "hush wrong", scope="persona"), "hush reason")
    assert "hush" in briefing(alice)
    assert "hush" not in alice.ws.run(sleep.run, note="bye")["delegation"]["prompt"]
    alice.ws.run(sleep.run, memories=[{"content": "hush more", "scope": "user"}, {"content": "for all"}])
    assert "hush" not in alice.ws.run(concepts.introspect, all=True)["delegation"]["prompt"]
    assert draw(alice, [node("a", private)])["nodes"][0]["sources"] == []
    alice.sync()
    for repo in (network.remote, alice.project):
        objects = repo.git("cat-file", "--batch-all-objects", "--batch").stdout
        assert "for all" in objects and "hush" not in objects
    assert "hush" not in json.dumps(alice(export.export_state))


def test_a_damaged_user_store_stops_no_project(team):
    learn(team.alice, "lore of mine", scope="user")
    learn(team.alice, "lore of ours")
    (user_store() / "HEAD").unlink()
    alice = team.agent("alice")
    assert recalled(alice, "lore") == ["lore of ours"] and alice.warned("user's store")
    assert "lore of ours" in briefing(alice)


def test_the_ref_is_the_whole_truth(team):
    learn(team.alice, "lore of mine", scope="user")
    draw(team.alice, [node("lore", learn(team.alice, "lore of ours"))])
    before = recalled(team.alice, "lore")
    shutil.rmtree(team.local)
    shutil.rmtree(user_store() / "tur")
    assert recalled(team.alice, "lore") == before and len(before) == 3


@pytest.mark.parametrize("scope", ["incarnation", "user"])
@pytest.mark.parametrize(
    "edit", [None, {"content": "forged"}, {"confidence": 0.1}], ids=["deleted", "text", "field"]
)
def test_verify_reports_a_plumbing_edit_and_doctor_undoes_it(team, monkeypatch, scope, edit):
    memory = learn(team.alice, "true lore", scope=scope)
    home = team if scope == "incarnation" else Team(Project(user_store()))
    path = MEMORY.path(memory)
    with monkeypatch.context() as patch:  # git edits no index without a worktree
        patch.setenv("GIT_DIR", home.out("rev-parse", "--absolute-git-dir"))
        patch.setenv("GIT_WORK_TREE", str(home.project.path))
        home.plant(path, edit and json.dumps(json.loads(home.out("show", f"{REF}:{path}")) | edit))
    learn(team.alice, "a later write", scope=scope)
    assert recalled(team.alice, "forged lore") == []
    assert memory in team.refused(StoreError, team.alice.ws.run, verify.verify).message
    assert doctor.doctor(team.alice.ws, fix=True)["fixed"]
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []
    assert recalled(team.alice, "lore") == ["true lore"]


def test_clones_that_learn_apart_end_with_the_union(pair, network):
    alice, bob = pair
    for clone in pair:
        learn(clone, "both know", tags=[clone.name])
        learn(clone, f"{clone.name} knows")
    assert network.converge(alice, bob) == []
    assert sorted(recalled(alice, "know")) == ["alice knows", "bob knows", "both know"]


def test_superseding_approving_and_forgetting_survive_a_merge(pair, network):
    alice, bob = pair
    old, wrong, core = learn(alice, "old"), learn(alice, "wrong"), learn(alice, "rule", type="core")
    network.converge(alice, bob)
    learn(alice, "alice's new", supersedes=old)
    alice(memories.forget, wrong)
    learn(bob, "bob's new", supersedes=old)
    learn(bob, "right", supersedes=wrong)
    bob(memories.approve, core)
    assert network.converge(alice, bob) == []
    assert stored(alice, state="active") == ["alice's new", "bob's new", "right", "rule"]
    assert stored(alice, state="superseded") == ["old"]


def test_graphs_merge_and_a_refutation_stands(pair, network):
    alice, bob = pair
    draw(alice, [node("a"), node("b")], ["a refines b"])
    network.converge(alice, bob)
    sources = [learn(clone, f"lore of {clone.name}") for clone in pair]
    draw(alice, [node("a", sources[0]), node("both")], ["both refines b"])
    draw(bob, [node("a", sources[1]), node("both"), node("proof")], ["a refuted_by proof", "both refines b"])
    for clone in pair:
        clone(sleep.sleep, "bye")
    assert network.converge(alice, bob) == []
    merged = {each["id"]: each for each in alice.all("concept")}
    assert (merged["a"]["status"], sorted(merged["a"]["sources"])) == ("refuted", sorted(sources))
    assert len(merged) == 4 and len(alice.all("link")) == 3


def test_a_projects_persona_syncs(pair, network):
    alice, bob = pair
    alice(persona.create, "first", None, ["Be early."], False)
    alice(persona.create, "second", None, ["Be late."], False)
    network.converge(alice, bob)
    assert "Be late." in briefing(bob)
    assert bob(persona.get, "first")["principles"] == ["Be early."]
