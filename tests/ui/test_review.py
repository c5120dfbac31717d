"""Reviewing a task's code in the page: the diff, comments on lines, and verdicts that last."""

import sys

import pytest

from tests.ui.browsing import button, card, expect, go, open_task, submit

pytestmark = pytest.mark.slow

LONG = "".join(f"line {number}\n" for number in range(1, 41))


def patch(drawer, path):
    return drawer.locator(f'.patch[data-key="{path}"]')


def test_a_long_lock_file_hides_nothing_and_names_are_readable(shop, page):
    shop.commit({"src/old name.py": LONG})
    place = shop.begin("alice", "T-1")
    place.git("mv", "src/old name.py", "src/größe.py")
    place.finish(
        {
            "a.lock": "".join(f"package {number}\n" for number in range(4000)),
            "logo.png": "\0binary",
            "src/größe.py": LONG.replace("line 30\n", "-- changed\n"),
            "tests/test_size.py": "def test_size(): ...\n",
        }
    )
    drawer = open_task(page, "T-1", "code")
    listed = drawer.get_by_role("list", name="Changed files")
    names = ["tests/test_size.py", "a.lock", "logo.png", "src/old name.py → src/größe.py"]
    expect(listed.locator(".path")).to_have_text(names)
    expect(listed.locator(".left")).to_have_text(["+1 \u22120", "+4,000 \u22120", "binary", "+1 \u22121"])
    expect(listed.locator("li").first).to_contain_text("Check file")
    changed = patch(drawer, "src/größe.py").locator(".line", has=page.locator("ins"))
    expect(changed.locator("ins")).to_have_text("-- changed")
    expect(changed.locator(".numbers span")).to_have_text(["", "30"])
    expect(drawer).not_to_contain_text("\\303")

    lock = patch(drawer, "a.lock")
    expect(lock.locator("ins")).to_have_count(0)
    listed.get_by_role("button", name="a.lock").click()
    for last in ("package 1498", "package 2998"):
        expect(lock.locator("ins").last).to_have_text(last)
        lock.locator("button.more").click()
    expect(lock.locator("ins")).to_have_count(4000)
    lock.locator("h4 button").press("Enter")
    expect(lock.locator("ins")).to_have_count(0)


def test_comments_on_lines_reach_the_next_agent_and_outlast_the_reopening(shop, page):
    shop.done("alice", "T-1", {"src/a.py": "a = 1\nretries = 900\n"})
    drawer = open_task(page, "T-1", "code")
    button(drawer, "Comment on line 2").click()
    page.keyboard.type("Three is enough.")
    page.reload()
    expect(drawer.locator(".comment textarea")).to_have_value("Three is enough.")
    drawer.get_by_role("textbox", name="A note for the next agent").fill("Too eager.")
    button(drawer, "Reject").click()
    expect(drawer.locator("[data-key=Reviews]")).to_contain_text("Three is enough.")
    expect(drawer.locator(".comment")).to_have_count(0)
    note = "Too eager.\n\nsrc/a.py:2: retries = 900\nThree is enough."
    assert shop.landing("T-1")["review"]["note"] == note

    button(drawer, "Close").click()
    go(page, "Needs you")
    button(page.locator(".matter[data-kind=review]"), "Reopen").click()
    submit(page, note="Keep the name.")
    expect(open_task(page, "T-1", "code").locator("[data-key=Reviews]")).to_contain_text("Too eager.")
    shop.tur("task", "start", "T-1", agent="bob")
    briefing = shop.json("wake", agent="bob")["briefing"]
    assert all(words in briefing for words in ("src/a.py:2", "Three is enough.", "Keep the name."))


def test_an_approval_after_a_refused_landing_says_approved(shop, page):
    shop.tur("config", "write", "landing.review", "true")
    shop.done("alice", "T-1", {"src/a.py": "a = 2\n"})
    shop.fails_to_land("T-1")
    drawer = open_task(page, "T-1", "code")
    button(drawer, "Approve").click()
    expect(card(page, "T-1").locator(".badge")).to_have_text(["Approved"])
    expect(drawer).not_to_contain_text("needs an approval")
    (row,) = shop.json("report")["attention"]
    assert "approval" not in row["summary"] and row["hint"] == "tur task land T-1"


def test_a_concern_comes_first_and_an_approval_lets_the_task_land(shop, page):
    shop.tur("task", "create", "T-1", "-t", "Job", "--target", "src/a.py")
    shop.done("alice", "T-1", {"src/a.py": "a = 2\n", ".github/workflows/ci.yml": "on: push\n", ".a": "x\n"})
    shop.fails_to_land("T-1")
    go(page, "Needs you")
    page.locator(".matter[data-kind=review]").get_by_role("link", name="Review the code").click()
    drawer = page.locator("#task")
    expect(drawer.locator("[data-key=Concerns]")).to_contain_text("Needs an approval")
    expect(drawer.locator(".file-list li").first).to_contain_text(".github/workflows/ci.yml")
    button(drawer, "Approve").click()
    expect(drawer.locator("[data-key=Concerns]")).to_contain_text("Approved")
    assert shop.json("task", "land", "T-1")["landing"]["state"] == "landed"


def test_work_that_is_redone_meanwhile_is_not_approved_unseen(shop, page):
    place = shop.done("alice", "T-1", {"src/a.py": "a = 2\n"})
    drawer = open_task(page, "T-1", "code")
    expect(drawer.locator("ins")).to_have_text("a = 2")
    shop.tur("task", "reopen", "T-1")
    expect(drawer).to_contain_text("It was reopened since you opened this diff")
    shop.tur("task", "start", "T-1", agent="alice"), place.finish({"src/a.py": "a = 3\n"})
    expect(drawer).to_contain_text("It has new commits since you opened this diff")
    button(drawer, "Approve").click()
    expect(drawer.locator(".refusal")).to_contain_text("new commits")
    assert shop.landing("T-1")["review"] is None


@pytest.mark.skipif(sys.platform != "linux", reason="it needs symbolic links, and names that are not UTF-8")
def test_odd_changes_show_as_what_they_are(shop, page):
    place = shop.begin("alice", "T-1")
    script = r"rm src/b.py; mkdir src/b.py; echo in > src/b.py/in; ln -s README.md link; echo x > $(printf 'n\351')"
    place.run("sh", "-c", script + r"; printf 'a = 1\r\n' > src/a.py; git add -A; git commit -qm Odd")
    drawer = open_task(page, "T-1", "code")
    expect(drawer.locator("ins")).to_have_text(["README.md", "x", "a = 1\u240d", "in"])
    expect(patch(drawer, "link")).to_contain_text("symbolic link")
