"""Another agent carries on where one died, and the briefing says where that is."""

import shutil
import time

import pytest

from tests.landing.shop import Workplace, read
from tests.tasks.snapshots.conftest import DATABASE, files


def expire(agent):
    agent.tur("task", "claim", "T", "--ttl", "0.0001")
    time.sleep(0.01)


@pytest.fixture
def dead(shop, hooked):
    """She made a commit and further edits in the worktree of her task."""
    alice = hooked("alice", shop.begin("alice", "T", "--target", "src/"))
    alice.place.commit({"src/a.py": "committed\n"}, message="The first half")
    alice.shell("echo more >> src/a.py; rm src/b.py; echo note > outside.txt")
    expire(alice)
    return alice


def start(shop, agent):
    return Workplace(shop.json("task", "start", "T", agent=agent)["worktree"], agent, "T")


@pytest.mark.parametrize("loss", ["nothing", "worktree", "edits", "branch"])
@pytest.mark.parametrize("agent", ["bob", "alice"])
def test_start_continues_her_commits_and_edits(shop, dead, loss, agent):
    before = files(dead.place)
    if loss == "edits":
        dead.place.run("sh", "-c", "git reset -q --hard; git clean -qfd")
    elif loss != "nothing":
        shutil.rmtree(dead.place.path)
    if loss == "branch":
        shop.run("sh", "-c", "git worktree prune; git branch -qD task/T; git gc -q --prune=now")
    place = start(shop, agent)
    if (agent, loss) == ("alice", "edits"):  # she may have meant to discard them
        place.tur("snapshot", "restore")
    assert files(place) == before and "The first half" in place.git("log").stdout


def test_a_repeated_start_brings_nothing_back(shop, dead):
    place = start(shop, "bob")
    place.git("checkout", "src")
    start(shop, "bob")
    assert read(place, "src/a.py") == "committed\n"


def test_what_she_committed_or_discarded_after_her_last_edit_stays_so(shop, dead):
    dead.tur("task", "claim", "T")
    dead.shell("git checkout src/b.py")
    dead.place.commit({"src/a.py": "final\n"})  # no hook follows this
    expire(dead)
    before = files(dead.place)
    shutil.rmtree(dead.place.path)
    assert files(start(shop, "bob")) == before


def test_claim_show_and_the_briefing_name_her_work_also_from_another_branch(shop, dead):
    assert "alice worked on task/T" in shop.tur("task", "show", "T").stdout
    shop.git("switch", "-qc", "elsewhere")
    said = [
        shop.tur("task", "claim", "T", agent="bob").stderr,
        shop.tur("task", "show", "T").stdout,
        shop.tur("wake", agent="bob").stdout,
    ]
    for words in ("alice worked on task/T", "The first half", "outside.txt, src/a.py, src/b.py"):
        assert all(words in each for each in said), said
    assert "tur task start T" in said[0] and "tur task start T" in said[2]
    assert start(shop, "bob").path == dead.place.path


def test_claim_apply_restores_only_her_files_or_refuses_whole(shop, alice):
    alice.tur("task", "claim", "T", "-t", "Hers", "--target", "src/")
    shop.write({"README.md": "a person's\n"})
    alice.edit("src/a.py")
    alice.edit("notes.txt")
    expire(alice)
    other = shop.worktree("his")
    shop.run("sh", "-c", "git reset -q --hard; git clean -qfd")
    other.write({"src/a.py": "his\n"})
    assert other.refused("ValidationError", "task", "claim", "T", "--apply", agent="bob")["details"][
        "files"
    ] == ["src/a.py"]
    other.git("checkout", ".")
    assert "tur task claim T --apply" in other.tur("task", "claim", "T", agent="bob").stderr
    other.tur("task", "claim", "T", "--apply", agent="bob")
    assert other.git("status", "--porcelain").stdout == " M src/a.py\n?? notes.txt\n"
    assert "--apply" not in other.tur("wake", agent="bob").stdout


def test_a_released_task_keeps_where_its_work_is(shop, dead):
    dead.tur("task", "release", "T")
    before = files(dead.place)
    shutil.rmtree(dead.place.path)
    assert files(start(shop, "bob")) == before


@pytest.mark.parametrize(("error", "status"), [("rate_limit", "handover"), ("server_error", "in_progress")])
def test_a_usage_limit_offers_the_task_at_once(shop, alice, error, status):
    alice.tur("task", "claim", "T", "-t", "Hers", "--target", "src/")
    shop.write({"src/a.py": "half\n"})
    alice.fire("limit", error=error)
    assert shop.json("task", "show", "T")["status"] == status
    if status == "handover":
        assert "usage limit" in alice.fire("prompt")[1]
        assert read(start(shop, "bob"), "src/a.py") == "half\n"


@pytest.mark.slow
def test_the_briefing_states_the_facts_and_show_and_status_agree(shop):
    test = "def test_size():\n    assert 1 + 1 == 3\n"
    place = shop.begin("alice", "T", "--target", "src/", "--baseline", "pytest -q -p no:cacheprovider src")
    place.commit({"src/test_it.py": test}, message="Add the test")
    place.tur("task", "verify", code=1, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""})
    assert "stale" not in place.tur("wake").stdout
    place.write({"src/a.py": "half\n", "src/c.py": "new\n"})
    briefing = place.tur("wake").stdout
    for fact in (
        "Add the test",
        "src/a.py, src/c.py (new)",
        "src/test_it.py::test_size",
        "assert (1 + 1) == 3",
        "stale",
    ):
        assert fact in briefing, briefing
    expire(place)
    for where in (place, Workplace(shop.path, "alice", "T")):
        assert "lease ran out" in where.tur("wake").stdout
        for said in (where.tur("task", "show").stdout, where.tur("status").stdout):
            assert "stale" in said and "lease ended" in said


def test_the_briefing_names_what_the_agent_and_the_tasks_parts_have_finished(shop):
    for agent, *fields in (("lead", "OWN"), ("lead", "EPIC"), ("bob", "KID", "--parent", "EPIC")):
        shop.tur("task", "claim", *fields, "-t", "Work", agent=agent)
    shop.tur("task", "complete", "OWN", agent="lead")
    shop.tur("task", "complete", "KID", agent="bob")
    briefing = shop.tur("wake", agent="lead").stdout
    assert "FINISHED\n- OWN Work" in briefing and "KID Work (completed, bob)" in briefing


def test_a_handover_names_no_files_that_are_no_longer_left(shop, alice):
    alice.tur("task", "claim", "T", "-t", "Hers", "--target", "src/")
    alice.edit("src/a.py")
    assert shop.json("task", "handover", agent="alice")["earlier_work"][0]["uncommitted"] == ["src/a.py"]
    shop.git("commit", "-qam", "With no trailer")
    (shop.path / DATABASE).unlink()
    assert "src/a.py" not in shop.tur("task", "claim", "T", agent="bob").stderr
    assert shop.json("task", "show", "T")["earlier_work"] == []


def test_commits_and_edits_survive_a_deleted_and_pruned_branch(shop, hooked, tmp_path):
    place = type(shop)(tmp_path / "place")
    shop.tur("task", "start", "T", "-t", "Hers", "--path", place.path, agent="alice")
    alice = hooked("alice", place)
    for name in ("first", "second"):
        alice.shell(f"echo {name} > {name}; git add {name}; git commit -qm {name}; echo {name} > src/a.py")
    before = files(place)
    shop.git("worktree", "remove", "--force", place.path)
    shop.git("branch", "-D", "task/T")
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("gc", "-q", "--prune=now")
    shop.tur("task", "claim", "T", "--force", agent="bob")
    shop.tur("task", "start", "T", "--path", place.path, agent="bob")
    assert files(place) == before
