"""Importing an edited plan updates its tasks, and undoes no progress."""

import random

import pytest

from tests.exchange.sources import PLAN, YAML_PLAN, column, plan, ready, said, stored
from turgit.errors import ValidationError
from turgit.model.team import MESSAGE
from turgit.supervise import verify
from turgit.tasks import finish, items
from turgit.worktrees import baseline as verify_baseline


def checklist(team, task_id):
    return [(item["id"], item["title"], item["done"]) for item in team.alice.show(task_id)["work_items"]]


def test_the_same_plan_changes_nothing_even_after_work(team):
    plan(team, PLAN)
    team.bob.claim("SIZE-1", priority=0, target_files=["more.py"])
    team.bob(items.check, item=1)
    team.bob(items.check, item=2, done=False)
    before = team.project.tip()
    assert (plan(team, PLAN)["unchanged"], team.project.tip()) == (3, before)


def test_an_edit_reaches_a_held_task_and_keeps_what_its_holder_did(team):
    plan(team, PLAN)
    held = team.bob.claim("SIZE-1", priority=0, target_files=["more.py"], work_items=["Own idea"])
    team.bob(items.check, item=1)
    edited = PLAN.replace("Parse Größe", "Read sizes").replace("src/size.py", "src/units.py")
    report = plan(team, edited.replace("- [ ] Decimal suffixes", "- [ ] Signs\n  - [ ] All decimal suffixes"))
    task = team.alice.show("SIZE-1")
    assert (report["updated"], task["title"], task["priority"]) == (1, "Read sizes", 0)
    assert task["target_files"] == ["tests/test_size.py", "more.py", "src/units.py"]
    assert list(task["target_since"]) == ["src/units.py"]
    assert (task["status"], task["manifestation"]["claimed_at"]) == (
        "in_progress",
        held["manifestation"]["claimed_at"],
    )
    assert checklist(team, "SIZE-1") == [
        (4, "Signs", False),
        (1, "All decimal suffixes", True),
        (2, "Plain bytes", True),
        (3, "Own idea", False),
    ]
    assert ["SIZE-1" in each["content"] for each in stored(team, MESSAGE).values()] == [True]


def test_an_item_that_left_the_plan_stays_only_if_it_was_done(team):
    plan(team, PLAN)
    plan(team, PLAN.replace("  - [ ] Decimal suffixes\n  - [x] Plain bytes\n", ""))
    assert checklist(team, "SIZE-1") == [(2, "Plain bytes", True)]


def test_a_finished_task_stays_finished_with_its_evidence(team):
    source = "- [ ] A-1 One\n  - files: src/\n  - baseline: exit 0\n"
    plan(team, source, trust=True)
    team.bob.claim("A-1")
    team.bob(verify_baseline.verify)
    plan(team, source + "  - expect: nothing wrong\n")
    done = team.bob(finish.complete)
    plan(team, source.replace("One", "First").replace("exit 0", "exit 1"))
    task = team.alice.show("A-1")
    assert (task["title"], task["status"]) == ("First", "completed")
    assert task["verification_baseline"]["last_run"] == done["verification_baseline"]["last_run"]


def test_a_tick_completes_and_unblocks_and_taking_it_back_does_not_reopen(team):
    plan(team, PLAN)
    plan(team, PLAN.replace("[ ] SIZE-1", "[x] SIZE-1"))
    assert [team.status(name) for name in ("SIZE-1", "SIZE-2")] == ["completed", "pending"]
    assert said(plan(team, PLAN), "tur task reopen SIZE-1") and team.status("SIZE-1") == "completed"


def test_a_tick_takes_no_task_from_its_holder(team):
    plan(team, PLAN)
    team.bob.claim("SIZE-1")
    ticked = PLAN.replace("[ ] SIZE-1", "[x] SIZE-1")
    assert said(plan(team, ticked), "bob holds it") and team.status("SIZE-1") == "in_progress"
    team.bob(finish.release)
    plan(team, ticked)
    assert team.status("SIZE-1") == "completed"


def test_a_new_file_costs_nobody_a_lease(team):
    plan(team, PLAN)
    team.bob.claim("SIZE-1")
    team.alice.start("OTHER", target_files=["docs/"])
    edited = PLAN.replace("src/size.py", "docs/size.md")
    assert said(plan(team, edited), "SIZE-1 keeps its files", "docs/size.md")
    assert [team.status(name) for name in ("SIZE-1", "OTHER")] == ["in_progress"] * 2
    team.alice(finish.release)
    plan(team, edited)
    assert team.alice.show("SIZE-1")["target_files"] == ["tests/test_size.py", "docs/size.md"]


def test_progress_follows_the_title_when_the_numbers_shift(team):
    plan(team, "- [ ] 1.1 Parse\n- [ ] 1.2 Print\n")
    team.bob.claim("plan-1.1")
    team.bob(finish.complete)
    shifted = "- [ ] 1.1 Design\n- [ ] 1.2 Parse\n- [ ] 1.3 Print\n  - after: 1.1\n"
    assert said(plan(team, shifted), "1.2 is plan-1.1 here")
    tasks = {task["title"]: task for task in stored(team).values()}
    assert column(tasks, "status") == {"Design": "pending", "Parse": "completed", "Print": "blocked"}
    assert tasks["Print"]["depends_on"] == [tasks["Design"]["task_id"]]
    again = plan(team, shifted)
    assert (again["unchanged"], again["warnings"]) == (3, [])


def test_a_task_without_an_id_is_known_when_it_is_moved_or_reworded(team):
    plan(team, "## Cart\n- [ ] Test it\n- [ ] Parse sizs\n- [ ] Step 1\n## Mail\n- [ ] Test it\n")
    report = plan(team, "## Mail\n- [ ] Test it\n## Cart\n- [ ] Parse sizes\n- [ ] Step 2\n- [ ] Test it\n")
    assert {
        each["task_id"]: (each["title"], each["outcome"]) for each in report["tasks"] if each["parent"]
    } == {
        "plan-test-it-2": ("Test it", "unchanged"),
        "plan-parse-sizs": ("Parse sizes", "updated"),
        "plan-step-2": ("Step 2", "created"),
        "plan-test-it": ("Test it", "unchanged"),
    }
    assert said(report, "tur task cancel plan-step-1") and team.status("plan-step-1") == "pending"


def test_a_new_plan_in_the_old_file_inherits_nothing(team):
    plan(team, "- [x] 1.1 Parse\n- [x] 1.2 Print\n")
    other = "- [ ] 1.1 Take cards\n- [ ] 1.2 Refund\n"
    assert "--prefix" in team.refused(ValidationError, plan, team, other).hint
    assert plan(team, other, prefix="pay")["created"] == 2
    assert plan(team, other)["unchanged"] == 2


def test_a_new_plan_does_its_own_work_though_a_title_recurs(team):
    plan(team, "## Cart\n- [x] Parse\n- [x] Write tests\n")
    report = plan(team, "## Pay\n- [ ] Take cards\n- [ ] Refund\n- [ ] Write tests\n")
    assert [(each["outcome"], each["status"]) for each in report["tasks"]] == [("created", "pending")] * 4


def test_a_task_that_gets_an_id_later_keeps_its_progress(team):
    plan(team, "- [ ] Parse\n- [ ] Print\n")
    team.bob.claim("plan-parse")
    team.bob(finish.complete)
    edited = "- [ ] SIZE-1 Parse\n- [ ] Print\n  - after: SIZE-1\n"
    assert said(plan(team, edited), "SIZE-1 is plan-parse here")
    assert column(stored(team), "status") == {"plan-print": "pending", "plan-parse": "completed"}
    assert plan(team, edited)["unchanged"] == 2


def test_a_plan_may_change_its_format(team):
    plan(team, PLAN)
    (team.project.path / "plan.md").unlink()
    assert plan(team, YAML_PLAN, "plan.yaml")["unchanged"] == 3


def test_a_task_that_is_not_the_plans_is_left_alone(team):
    own = team.alice.create("SIZE-1")
    assert said(plan(team, PLAN), "SIZE-1", "another task here") and team.alice.show("SIZE-1") == own
    assert "plan.md" in team.refused(ValidationError, plan, team, "- [ ] SIZE-2 Other\n", "b.md").message


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_and_work_lose_no_progress(team, seed):
    chance = random.Random(seed)
    titles, finished = [f"Job {n}" for n in range(4)], set()
    for round_ in range(6):
        titles.insert(chance.randrange(len(titles)), f"Job {round_ + 4}")
        titles.insert(chance.randrange(len(titles)), titles.pop())
        source = "".join(f"- [ ] {f'1.{n} ' * seed}{title}\n" for n, title in enumerate(titles))
        plan(team, source)
        tasks = list(stored(team).values())
        assert sorted(task["title"] for task in tasks) == sorted(titles)
        assert {task["title"] for task in tasks if task["status"] == "completed"} == finished
        task = team.bob.claim(
            chance.choice([task["task_id"] for task in tasks if task["status"] == "pending"])
        )
        finished.add(team.bob(finish.complete, task_id=task["task_id"])["title"])
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []


def test_a_renamed_plan_is_not_imported_twice(team):
    source = "- [ ] 1.1 Parse\n- [ ] 1.2 Print\n- [ ] Tidy up\n"
    plan(team, source, "sizes.md")
    (team.project.path / "sizes.md").unlink()
    error = team.refused(ValidationError, plan, team, source, "units.md")
    assert "sizes.md" in error.message and "--prefix sizes" in error.hint and "--prefix units" in error.hint
    assert plan(team, source, "units.md", prefix="sizes")["created"] == 0
    assert plan(team, source, "units.md")["unchanged"] == 3

    (team.project.path / "units.md").unlink()
    assert plan(team, "- [ ] 1.1 Take cards\n- [ ] 1.2 Refund\n- [ ] Tidy up\n", "pay.md")["created"] == 3


@pytest.mark.parametrize(
    ("old", "new", "created"),
    [
        ("1.1 Add login", "1.1 Limit password resets", 1),
        ("Add tests for the login endpoint", "Add tests for the logout endpoint", 1),
        ("1.1 Add the lgoin form", "1.1 Add the login form.", 0),
    ],
)
def test_an_open_box_with_another_title_takes_over_no_finished_task(team, old, new, created):
    plan(team, f"## API\n- [x] {old}\n- [ ] Write the docs\n")
    edited = f"## API\n- [ ] {new}\n- [ ] Write the docs\n"
    report = plan(team, edited)
    assert (report["created"], said(report, "new work")) == (created, bool(created))
    assert len(ready(team)) == 1 + created and plan(team, edited)["unchanged"] == 3


def test_a_finished_heading_opens_again_for_a_new_task(team):
    plan(team, "## API\n- [x] Add login\n")
    edited = "## API\n- [x] Add login\n- [ ] Add logout\n"
    assert plan(team, edited)["warnings"] == [] and team.status("plan-api") != "completed"
    team.bob.claim("plan-add-logout")
    team.bob(finish.complete)
    team.bob.claim("plan-api")
    team.bob(finish.complete)
    assert (plan(team, edited)["unchanged"], team.status("plan-api")) == (3, "completed")
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []
