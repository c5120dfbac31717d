"""What keeps a task out of the ready work, and how a person changes one."""

import sys

import pytest

from tests.landing.shop import read
from tests.library import ids
from turgit.errors import InvalidTransitionError, KeyNotFoundError, ValidationError
from turgit.session import sleep, wake
from turgit.supervise import report
from turgit.tasks import edit, finish, queries, questions, readiness
from turgit.team import messages, notes


def ready(team):
    return ids(team.bob(queries.list_tasks, ready=True))


def test_parents_govern_what_is_ready(team):
    team.alice.create("FIRST")
    team.alice.create("EPIC", depends_on=["FIRST"])
    team.alice.create("PART", parent="EPIC")
    team.alice.create("STEP", parent="PART")
    assert ready(team) == ["FIRST"]
    assert "STEP is a part of EPIC, which is blocked" in team.bob(readiness.reasons_not_ready)
    team.alice(finish.cancel, task_id="FIRST")
    assert ready(team) == ["STEP"]
    team.alice(questions.defer, task_id="EPIC", until="2h")
    assert ready(team) == []
    team.wait(121)
    team.alice.claim("STEP")
    team.alice(finish.complete)
    assert ready(team) == ["PART"]


def test_an_epic_adds_up_and_does_not_close_in_silence(shop):
    shop.tur("task", "claim", "EPIC", "-t", "Checkout")
    for name in ("A", "B", "C"):
        shop.tur("task", "create", name, "-t", "Part", "--parent", "EPIC")
    shop.tur("task", "complete", "A", "--force")
    shop.tur("task", "cancel", "C")
    assert shop.json("task", "show", "EPIC")["parts"] == {"done": 1, "total": 2}
    assert "Part: B Part (pending)" in shop.tur("task", "show", "EPIC").stdout
    assert "1/2 parts done)\n├─ B" in shop.tur("task", "graph").stdout
    assert ids(shop.json("task", "list", "--parent", "epic", "--status", "open")) == ["B"]
    assert "open parts: B" in shop.tur("task", "complete", "EPIC").stderr


def test_a_part_starts_on_the_work_of_the_epic_that_its_parent_waits_for(shop):
    shop.tur("task", "create", "ONE", "-t", "Phase")
    shop.tur("task", "create", "TWO", "-t", "Phase", "-d", "ONE")
    shop.done("alice", "A", {"first.py": "done\n"}, "--parent", "ONE")
    shop.tur("task", "complete", "ONE", "--force")
    assert read(shop.begin("bob", "B", "--parent", "TWO"), "first.py") == "done\n"


def test_a_part_that_depends_on_its_parent_comes_after_it(shop):
    shop.tur("task", "create", "A", "-t", "First")
    shop.tur("task", "create", "B", "-t", "Next", "--parent", "A", "-d", "A")
    assert shop.json("task", "next")["task_id"] == "A"
    shop.done("alice", "A", {"first.py": "done\n"})
    shop.done("bob", "B", {"next.py": "done\n"})
    shop.tur("task", "land", "A")
    shop.tur("task", "land", "B")
    assert shop.json("task", "show", "B")["landing"]["state"] == "landed"


@pytest.mark.parametrize("prerequisite", ["PART", "MIDDLE", "OUTSIDE"])
def test_a_parent_that_waits_for_its_part_does_not_hold_it_back(team, prerequisite):
    team.alice.create("EPIC")
    team.alice.create("MIDDLE", parent="EPIC")
    team.alice.create("PART", parent="MIDDLE")
    team.alice.create("OUTSIDE", depends_on=["PART"])
    team.alice(edit.update, task_id="EPIC", depends_on=[prerequisite])
    assert ready(team) == ["PART"]


def test_a_question_holds_a_task_back_until_anyone_answers(team):
    team.alice.start("T")
    team.alice(questions.ask, text="Which port?")
    team.alice(finish.release)
    assert ready(team) == []
    team.agent("person")(questions.answer, task_id="T", text="8000.")
    assert ready(team) == ["T"] and "8000." in team.alice(messages.read)[0]["content"]
    team.bob.claim("T")
    assert "> Which port?\n> person answered: 8000." in team.bob(wake.run)["briefing"]
    team.refused(InvalidTransitionError, team.bob, questions.answer, task_id="T", text="Again.")


def test_a_deferral_lasts_until_its_time_or_until_it_is_cleared(team):
    team.alice.create("T")
    for typed in ("soon", "2001-01-01", "99999-01-01", "3"):
        team.refused(ValidationError, team.alice, questions.defer, task_id="T", until=typed)
    assert (
        team.alice(questions.defer, task_id="T", until="2999-01-15T09:00+01:00")["deferred"]["until"]
        == "2999-01-15T08:00:00.000Z"
    )
    team.alice(questions.defer, task_id="T", reason="Not now.")
    team.wait(10**6)
    assert team.bob(readiness.reasons_not_ready) == ["T is deferred: Not now."]
    team.alice(questions.defer, task_id="T", clear=True)
    assert ready(team) == ["T"]


def test_a_retracted_note_leaves_every_briefing_list_and_search(team):
    team.alice.start("T")
    note = team.alice(edit.write_note, content="The password is in the wiki.")
    team.alice(sleep.sleep)
    team.bob(notes.retract, note_id=note["id"])
    for command in (("wake",), ("note", "read"), ("task", "show", "T"), ("recall", "password"), ("status",)):
        assert "wiki" not in team.project.tur(*command, agent="alice").stdout, command
    team.refused(KeyNotFoundError, team.bob, notes.retract, note_id=note["id"])


def test_several_items_are_checked_in_one_commit_or_not_at_all(shop):
    shop.tur("task", "claim", "T", "-t", "Work", "-i", "One", "-i", "Two", "-i", "Three")
    shop.refused("KeyNotFoundError", "task", "check", "1", "7")
    before = shop.commits()
    assert [each["done"] for each in shop.json("task", "check", "1", "three")["work_items"]] == [
        True,
        False,
        True,
    ]
    assert shop.commits() == before + 1


@pytest.fixture
def edited(shop, tmp_path):
    """Runs `task edit` with an editor that replaces some text, and may first run a command."""
    shop.tur("task", "create", "T", "-t", "Old", "-i", "One", "-o", "Line one.\nLine two.")
    (tmp_path / "editor.py").write_text(
        "import os, pathlib, sys\nos.system(os.environ['FIRST'])\npath = pathlib.Path(sys.argv[1])\n"
        "path.write_text(path.read_text().replace(os.environ['OLD'], os.environ['NEW']))\n"
    )

    def edited(old, new, first="true", code=0):
        env = {
            "EDITOR": f"{sys.executable} {tmp_path}/editor.py",
            "VISUAL": "",
            "OLD": old,
            "NEW": new,
            "FIRST": first,
        }
        return shop.tur("task", "edit", "T", env=env, code=code).stderr

    return edited


def test_an_edit_goes_through_the_ordinary_rules(shop, edited):
    edited("title: Old", "title: 404")
    edited("target_files: []", "target_files: ./src")
    edited("baseline: ''", "baseline: make test")
    edited("work_items:", "work_items:\n  - Zero")
    task = shop.json("task", "show", "T")
    assert (task["title"], task["target_files"], task["objective"]) == (
        "404",
        ["src/"],
        "Line one.\nLine two.",
    )
    assert [(each["id"], each["title"]) for each in task["work_items"]] == [(2, "Zero"), (1, "One")]
    assert task["verification_baseline"]["command"] == "make test"
    before = shop.tip()
    edited("nothing", "changes")
    assert shop.tip() == before and not list(shop.path.glob(".git/tur/edit-*"))


@pytest.mark.parametrize(
    ("wrong", "cause"), [("priority: 9", "priority"), ("priorty: 1", "priorty"), ("priority: [", "line")]
)
def test_a_wrong_edit_is_kept_and_opened_again(shop, edited, wrong, cause):
    assert cause in edited("priority: 2", wrong, code=1)
    edited(wrong, "priority: 0")
    assert shop.json("task", "show", "T")["priority"] == 0


def test_a_stale_edit_is_refused_and_kept(shop, edited):
    assert "version 2, not 1" in edited("Old", "Mine", first="tur task update T -p 1", code=1)
    assert (
        "Mine" in read(shop, ".git/tur/edit-T-v1.yaml") and shop.json("task", "show", "T")["title"] == "Old"
    )


def test_the_help_groups_every_command(project):
    said = project.tur("--help").stdout
    assert "Start here:\n  demo" in said and "Commands:" not in said


def test_a_reopened_part_reopens_the_parents_that_only_group_it(team):
    team.alice.create("TOP", target_files=["top.py"])
    team.alice.create("EPIC", parent="TOP")
    team.alice.create("PHASE", parent="EPIC")
    team.alice.create("PART", parent="PHASE")
    team.alice.create("NEXT", depends_on=["EPIC"])
    for task_id in ("PART", "PHASE", "EPIC", "TOP"):
        team.bob.claim(task_id)
        team.bob(finish.complete)
    assert ready(team) == ["NEXT"]
    team.alice(finish.reopen, task_id="PART")
    statuses = [team.status(each) for each in ("PHASE", "EPIC", "TOP", "NEXT")]
    assert (statuses, ready(team)) == (["pending", "pending", "completed", "blocked"], ["PART"])


@pytest.mark.parametrize(
    ("actor", "reader", "name"),
    [
        ("agent-84fb05", "agent-84fb05", "you ask"),
        ("agent-84fb05", "bob", "somebody in a shell (agent-84fb05) asks"),
        ("carol", "bob", "carol asks"),
    ],
)
def test_the_report_tells_the_reader_and_a_plain_shell_from_agents(team, actor, reader, name):
    team.agent(actor).start("A")
    team.agent(actor)(questions.ask, text="Which port?")
    assert team.agent(reader)(report.report)["attention"][0]["summary"] == f"{name}: Which port?"
