"""The page follows a real `tur run`, says what `tur report` says of it, and steers it."""

import re

import pytest

from tests.runner.runs import attention, plan
from tests.ui import runs
from tests.ui.browsing import button, expect, go, open_task, submit

pytestmark = pytest.mark.slow

WORKFLOWS = ".github/workflows"


def test_the_page_agrees_with_the_report_on_a_run_that_works_waits_dies_and_ends(shop, page):
    seen = []
    for state in runs.through_each_state(shop):
        report = shop.json("report")
        latest = report["runs"][0]
        seen.append(latest["state"])
        page.evaluate("location.hash = '#/run'"), page.reload()
        expect(page.locator("h1 .badge")).to_have_text(state.capitalize())
        expect(page.get_by_role("group", name="Cost")).to_contain_text(f"${latest['cost_usd']:.2f}")
        expect(page.get_by_role("group", name="Attempts").locator("strong")).to_have_text(
            str(latest["attempts"])
        )
        expect(page.locator("a.stretch")).to_have_count(latest["attempts"])
        if latest["reason"]:
            expect(page.locator(".run .notice[role=status]")).to_contain_text(
                latest["reason"], ignore_case=True
            )
        expect(page.locator(".run .agent")).to_have_count(
            len(report["in_progress"]) if state == "running" else 0
        )
        again = [row["hint"] for row in report["attention"] if row["kind"] == "run"]
        expect(page.locator(".notice .command code")).to_have_text(again)
        assert bool(again) == (state == "died")
        if state == "running":
            expect(page.get_by_role("group", name="Plan")).to_contain_text("2 of 4 tasks")
            expect(page.get_by_role("group", name="Cost")).to_contain_text("$0.84 of $20.00")
            expect(page.locator(".lane[data-key=landing] .stretch").first).to_be_visible()
        if state == "waiting":
            expect(page.locator(".lane[data-key=limit] .stretch").first).to_be_visible()
        go(page, "Needs you")
        expect(page.locator(".matter")).to_have_count(len(report["attention"]))
        for row, wanted in zip(page.locator(".matter").all(), report["attention"], strict=True):
            assert row.get_attribute("data-kind") == wanted["kind"]
            assert row.locator(".remedies > :is(button, a), textarea").count() > 0
        landed = page.get_by_role("region", name="Landed in").locator(".id")
        expect(landed).to_have_text([each["task_id"] for each in report["landed"]])
    assert seen == ["running", "waiting", "died", "ended"]

    go(page, "Run")
    page.get_by_role("combobox", name="Run").select_option(index=1)
    expect(page.locator("h1 .badge")).to_have_text("Died")

    # A task's story: its attempts, their prompts and transcripts, and its checks with their logs.
    drawer = open_task(page, "PAY-2", "attempts")
    expect(drawer.locator(".attempt .badge")).to_have_text(["Failed", "Failed", "Hit a limit"])
    expect(drawer.locator(".attempt").last).to_contain_text("not counted")
    button(drawer, "Prompt and transcript").first.click()
    expect(drawer.locator(".transcript")).to_contain_text("> Bash: pytest -q tests/")
    assert drawer.locator(".prompt .entry").text_content() == shop.json("attempt", "show", "PAY-2")["prompt"]
    open_task(page, "AUTH-12", "code").locator(".check summary").click()
    expect(drawer.locator(".check pre")).to_have_text("It printed nothing.")

    # An answer after the end makes no handover for a person to pass on. The next run takes the task.
    button(drawer, "Close").click(), go(page, "Needs you")
    page.get_by_role("textbox", name="Your answer").fill("Try the other queue.")
    button(page, "Answer").click()
    expect(page.locator(".matter")).to_have_attribute("data-kind", "run")
    expect(page.locator(".matter .command code")).to_have_text(re.compile("^tur run "))
    expect(page.locator(".matter .remedies > :is(a, button)")).to_have_text(["Open the run"])
    assert shop.json("task", "next")["task_id"] == "PAY-2"


def test_a_person_steers_a_live_run(shop, page):
    plan(shop, "SLOW", "BAD-1", "BAD-2", "GOOD")
    run = runs.Run(shop, "--watch", "--attempts", "1")
    try:
        run.fail("BAD-1"), run.fail("BAD-2")
        run.order(
            "GOOD",
            "tur task create IDEA -t 'An idea'; "
            + f"mkdir -p {WORKFLOWS}; echo x > {WORKFLOWS}/a.yml; {runs.FINISH}",
        )
        go(page, "Run")
        slow = page.get_by_role("article", name="claude on SLOW")
        expect(slow.get_by_role("log")).to_contain_text("I will read the tests first.", timeout=120_000)

        # A busy transcript keeps only its end on the page.
        run.order(
            "SLOW",
            'echo half > half; for n in $(seq 150); do echo "<img src=x> $n"; sleep 0.01; done; sleep 600',
        )
        expect(slow.get_by_role("log")).to_contain_text("<img src=x> 150")
        assert slow.locator(".entry").count() <= 60 and page.locator("main img").count() == 0
        button(slow, "Stop").click()
        submit(page, reason="It has the wrong idea.")
        runs.wait_for(lambda: run.attempts("stopped") == ["SLOW"])
        assert shop.json("task", "show", "SLOW")["deferred"]["reason"] == "It has the wrong idea."
        assert (shop.path.parent / f"{shop.path.name}.worktrees/SLOW/half").exists()

        wanted = [("question", "BAD-1"), ("question", "BAD-2"), ("proposed", "IDEA"), ("review", "GOOD")]
        runs.wait_for(lambda: sorted(attention(shop)) == sorted(wanted))
        run.finish("BAD-1"), run.finish("BAD-2"), run.finish("IDEA")
        go(page, "Needs you")
        button(page.locator(".matter[data-kind=proposed]"), "Accept").click()
        page.get_by_role("textbox", name="One answer for all").fill("The database is back.")
        button(page, "Answer all").click()
        button(open_task(page, "GOOD", "code"), "Approve").click()
        runs.wait_for(lambda: len(shop.json("report")["landed"]) == 4)
        assert "The database is back." in shop.json("attempt", "show", "BAD-2")["prompt"]
        assert len(shop.json("attempt", "list", "--task", "SLOW")) == 1
    finally:
        run.kill()
