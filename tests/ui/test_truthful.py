"""The page says what is so: of leases, handovers, evidence and agents, and just as the commands do."""

import re

import pytest

from tests.ui import scenes
from tests.ui.browsing import card, expect, go, open_task
from turgit.session import wake
from turgit.tasks import items
from turgit.tasks.handover import handover

pytestmark = pytest.mark.slow

# What the drawer says exactly when `task show` says the other.
SAID_BY_BOTH = {
    "Lease lost": "lease expired|lease ended",
    "Stale": "that is stale",
    "✕ Failed": "last run failed",
    "Forced": "Forced: ",
    "Deferred": "Set aside: ",
    "Question": "Question from",
    "Landed": "Landing: landed",
}


def test_the_page_agrees_with_the_report_and_with_task_show_for_a_task_in_each_state(shop, page):
    scenes.troubled(shop)
    page.reload()
    go(page, "Needs you")
    report = shop.json("report")
    rows = page.locator(".matter")
    expect(rows).to_have_count(len(report["attention"]))
    assert page.title().startswith(f"({len(report['attention'])}) ")
    assert len({each["kind"] for each in report["attention"]}) == 7
    for row, wanted in zip(rows.all(), report["attention"], strict=True):
        assert row.get_attribute("data-key") == f"{wanted['kind']} {wanted['task_id']}"
        for words in re.split(r" \d+ \w+ ago", wanted["summary"])[0].split(" asks: "):
            expect(row).to_contain_text(words)
        assert row.locator(".remedies > :is(button, a), textarea").count() > 0
    for title, key in (("Under way", "in_progress"), ("Landed in", "landed")):
        expect(page.get_by_role("region", name=title).locator(".id")).to_have_text(
            [each["task_id"] for each in report[key]]
        )

    seen = set()
    for task_id in [each["task_id"] for each in shop.json("task", "list")]:
        task, plain = shop.json("task", "show", task_id), shop.tur("task", "show", task_id).stdout
        stage = "unlanded" if "Landing: unlanded" in plain else task["status"]
        drawer = open_task(page, task_id)
        expect(drawer.locator(".stage")).to_have_text(stage.replace("_", " ").capitalize())
        expect(page.locator(f'.column[data-key={stage}] .card[data-key="{task_id}"]')).to_contain_text(
            task["title"]
        )
        expect(drawer.locator("[aria-pressed=true]")).to_have_text(f"P{task['priority']}")
        ticks = [box.is_checked() for box in drawer.get_by_role("checkbox").all()]
        assert ticks == [each["done"] for each in task["work_items"]]
        for holder in card(page, task_id).locator(".who > :last-child").all_inner_texts():
            assert holder in plain.split("\n")[1]
        said = {badge for badge, words in SAID_BY_BOTH.items() if re.search(words, plain)}
        for badges in (card(page, task_id).locator(".badge"), drawer.locator(".facts .badge")):
            shown = set(badges.all_inner_texts())
            assert shown & SAID_BY_BOTH.keys() == said, task_id
            assert not ("✓ Passed" in shown and said & {"Stale", "Forced"})
        seen |= {stage, *said}
    stages = {"in_progress", "handover", "pending", "blocked", "unlanded", "completed", "cancelled"}
    assert seen == {*stages, *SAID_BY_BOTH}


@pytest.mark.parametrize("anyone_wakes", [False, True])
def test_a_lost_lease_is_marked_in_every_view_and_in_its_history(team, page, anyone_wakes):
    team.wait(-10)
    team.alice.create("E-1")
    team.alice.start("T-1", target_files=["src/a.py"], parent="E-1", ttl=5)
    team.alice.create("T-2", depends_on=["T-1"])
    team.wait(10)
    if anyone_wakes:
        team.bob(wake.wake)
    for view in ("Needs you", "Board", "Graph", "Files", "Epics", *["Timeline"] * anyone_wakes, "Agents"):
        go(page, view)
        expect(page.locator("main .badge", has_text="Lease lost")).to_have_count(1)
    alice = page.get_by_role("article", name="alice")
    expect(alice).to_contain_text("Lost its lease")
    expect(alice).to_contain_text("Holds no task")
    expect(alice).not_to_contain_text("At work")
    history = open_task(page, "T-1", "history")
    expect(history).to_contain_text("Lease lost")
    expect(history).to_contain_text("ran out")


def test_both_agents_of_a_waiting_handover_name_its_task(shop, team, page):
    team.bob(wake.wake)
    shop.begin("alice", "T-1")
    team.alice(handover.hand_over, task_id="T-1", to="bob")
    go(page, "Agents")
    for agent, title in (("alice", "Hands over"), ("bob", "Is offered")):
        expect(page.get_by_role("article", name=agent).locator("section", has_text=title)).to_contain_text(
            "T-1"
        )


def test_the_agents_own_worktree_decides_among_its_tasks(shop, page):
    place = shop.begin("alice", "T-1", "-i", "In the worktree")
    shop.tur("task", "claim", "T-2", "-t", "On the panel's branch", agent="alice")
    place.tur("note", "Back at it")
    assert place.json("task", "show")["task_id"] == "T-1"
    go(page, "Agents")
    expect(page.locator(".agent [data-key=Task]")).to_contain_text("In the worktree")
    expect(page.locator('.agent [data-key="Also holds"]')).to_contain_text("T-2")


def test_a_person_who_creates_a_task_is_no_agent_at_work(project, page):
    project.tur("task", "create", "T-1", "-t", "Unnamed")
    project.tur("task", "create", "T-2", "-t", "Named", agent="pat")
    expect(page.locator(".card")).to_have_count(2)
    go(page, "Agents")
    expect(page.get_by_role("heading", name="No agents yet")).to_be_visible()


def test_a_diff_names_the_item_and_the_lease(team, page):
    team.alice.create("T-1", work_items=["Add the reuse check"])
    team.alice.claim("T-1")
    team.alice(items.check, item=1)
    history = open_task(page, "T-1", "history")
    for summary, field in (("checks item 1", "item “Add the reuse check”"), ("claims T-1", "lease")):
        history.get_by_text(summary).click()
        expect(history.locator("dt").get_by_text(field, exact=True)).to_be_visible()
    expect(history).not_to_contain_text(re.compile("work_items|manifestation"))
