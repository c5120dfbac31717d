"""Each kind of steering, done in Chromium and checked with the command line."""

import pytest

from tests.ui.browsing import button, card, expect, fill_in, go, open_task, submit
from turgit.tasks import finish, items, questions

pytestmark = pytest.mark.slow


def show(project, task_id="T-1"):
    return project.json("task", "show", task_id)


def inbox(project, agent):
    return "\n".join(each["content"] for each in project.json("message", "read", agent=agent))


def assert_the_persons(project, *operations):
    """These are the latest operations, the person made them, and that has made no agent of the person."""
    rows = project.json("log")[: len(operations)][::-1]
    assert [(row["agent_id"], row["op"]) for row in rows] == [("panel", each) for each in operations]
    assert "panel" not in [each["id"] for each in project.json("agent", "list")]


def test_an_answer_reaches_the_asker_and_a_stale_one_keeps_its_text(project, team, page):
    team.alice.start("T-1", work_items=["One"])
    team.alice(questions.ask, text="Which port?")
    go(page, "Needs you")
    row, field = (
        page.get_by_role("article", name="Question T-1"),
        page.get_by_role("textbox", name="Your answer"),
    )
    field.fill("8080")
    team.alice(questions.ask, text="And which host?")
    expect(row).to_contain_text("And which host?")
    button(row, "Answer").click()
    expect(row.get_by_role("alert")).to_contain_text("questions of T-1 have changed")
    expect(field).to_have_value("8080")
    assert [each["answer"] for each in show(project)["questions"]] == [None, None]

    field.fill("8080, on localhost")
    team.alice(items.check, item=1)  # a new version, but no reason to refuse an answer
    button(row, "Answer").click()
    expect(row).to_be_hidden()
    assert "8080, on localhost" in inbox(project, "alice")
    assert_the_persons(project, "task.answer")

    team.alice(questions.ask, text="With TLS?")
    field.fill("Yes")
    team.bob(questions.answer, task_id="T-1", text="No")
    expect(row).to_contain_text("no longer open")
    expect(field).to_have_value("Yes")
    button(row, "Discard").click()
    expect(row).to_be_hidden()


def test_a_message_reaches_the_agent_and_its_reply_the_inbox(project, team, page):
    team.alice.start("T-1")
    go(page, "Agents")
    button(page, "Message").click()
    submit(page, content="How far are you?")
    assert inbox(project, "alice") == "How far are you?"
    assert_the_persons(project, "message.send")

    assert "no agent" not in project.tur("message", "send", "panel", "Half way", agent="alice").stderr
    link = page.get_by_role("navigation").get_by_role("link", name="Inbox")
    expect(link).to_have_text("Inbox1")
    page.get_by_role("link", name="1 unread message").click()
    expect(page.locator(".message .prose")).to_have_text(["Half way", "How far are you?"])
    button(page, "Mark all as read").click()
    expect(link).to_have_text("Inbox")
    assert inbox(project, "panel") == ""

    page.get_by_role("textbox", name="Message").fill("Lunch")
    button(page, "Send").click()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")
    assert inbox(project, "bob") == "Lunch"


def test_a_live_or_a_lost_task_is_released_or_reassigned(project, team, page):
    team.bob.start("T-0")
    team.alice.start("T-1", target_files=["src/a.py"])
    team.alice.start("T-2")
    team.alice.start("T-3", ttl=0.0001)
    team.alice.start("T-4", ttl=0.0001)
    go(page, "Needs you")
    button(page.get_by_role("article", name="Lease lost T-3"), "Release").click()
    submit(page)
    button(page.get_by_role("article", name="Lease lost T-4"), "Reassign").click()
    submit(page, to="bob")
    button(open_task(page, "T-2"), "Release").click()
    submit(page)
    button(open_task(page, "T-1"), "Reassign").click()
    submit(page, to="bob", note="Alice is needed elsewhere")
    assert_the_persons(project, "task.release", "task.handover", "task.release", "task.handover")

    assert [show(project, each)["status"] for each in ("T-2", "T-3")] == ["pending", "pending"]
    assert all(each in inbox(project, "alice") for each in ("T-1", "T-2"))
    for task_id in ("T-1", "T-4"):
        assert f"{task_id} is handed over to you" in inbox(project, "bob")
        project.tur("task", "accept", task_id, agent="bob")
    assert show(project)["handover"]["note"] == "Note from panel: Alice is needed elsewhere"
    assert project.json("report")["attention"] == []


def test_a_task_is_created_edited_reprioritised_deferred_cancelled_and_reopened(project, page):
    button(page, "New task").click()
    submit(
        page,
        title="Rotate",
        task_id="T-1",
        work_items="One\nTwo",
        target_files="src/",
        labels="a, b",
        priority="1",
    )
    task = show(project)
    assert (task["title"], task["priority"], task["labels"], task["target_files"]) == (
        "Rotate",
        1,
        ["a", "b"],
        ["src/"],
    )

    drawer = open_task(page, "T-1")
    drawer.get_by_role("checkbox", name="Two").check()
    expect(drawer.locator("li.completed")).to_have_text("Two")
    button(drawer, "Edit").click()
    submit(page, title="Rotate tokens", work_items="Two\nThree", labels="", baseline="exit 0")
    expect(drawer.get_by_role("heading", level=2)).to_have_text("Rotate tokens")
    button(drawer, "P0").click()
    expect(button(drawer, "P0")).to_have_attribute("aria-pressed", "true")
    task = show(project)
    assert [(each["title"], each["done"]) for each in task["work_items"]] == [("Two", True), ("Three", False)]
    assert (task["priority"], task["labels"], task["verification_baseline"]["command"]) == (0, [], "exit 0")

    button(drawer, "Defer").click()
    fill_in(page, until="some day", reason="After the release")
    page.keyboard.press("Enter")
    expect(page.locator("#form")).to_contain_text("is not a time")
    submit(page, until="3d")
    assert show(project)["deferred"]["reason"] == "After the release" and project.json("task", "next") is None
    button(drawer, "Resume").click()
    expect(button(drawer, "Defer")).to_be_visible()
    assert project.json("task", "next")["task_id"] == "T-1"

    for label, status in (("Cancel task", "cancelled"), ("Reopen", "pending")):
        button(drawer, label).click()
        submit(page)
        assert show(project)["status"] == status
    steps = ("create", "check", "update", "update", "defer", "defer", "cancel", "reopen")
    assert_the_persons(project, *(f"task.{each}" for each in steps))


def test_a_stale_edit_or_release_is_refused_and_nothing_typed_is_lost(project, team, page):
    team.alice.start("T-1", "First")
    drawer, form = open_task(page, "T-1"), page.locator("#form")
    button(drawer, "Edit").click()
    fill_in(page, title="Mine")
    team.alice.update(title="Hers", objective="Her objective")
    button(form, "Save").click()
    expect(form).to_contain_text("T-1 has changed since you opened this")
    expect(form).to_contain_text("Meanwhile it became: Hers")
    expect(form.get_by_label("Title")).to_have_value("Mine")
    assert show(project)["title"] == "Hers"
    submit(page)
    task = show(project)
    assert (task["title"], task["objective"], task["manifestation"]["agent_id"]) == (
        "Mine",
        "Her objective",
        "alice",
    )

    expect(drawer.get_by_role("heading", level=2)).to_have_text("Mine")
    button(drawer, "Release").click()
    team.alice(finish.release)
    team.bob.claim("T-1")
    button(form, "Release").click()
    expect(form).to_contain_text("T-1 has changed")
    assert show(project)["manifestation"]["agent_id"] == "bob"


def test_a_tick_and_a_note_on_an_agents_task_leave_it_with_that_agent_and_can_be_undone(project, team, page):
    lease = team.alice.start("T-1", work_items=["One", "Two"])["manifestation"]
    project.write({"src/a.py": "uncommitted\n"})
    drawer = open_task(page, "T-1")
    drawer.get_by_role("checkbox", name="One").check()
    drawer.get_by_role("checkbox", name="Two").check()
    expect(drawer.locator("li.completed")).to_have_count(2)
    drawer.get_by_role("textbox").fill("Mind the clock")
    button(drawer, "Add note").click()
    expect(drawer.locator(".note")).to_contain_text("Mind the clock")
    assert "Mind the clock" in project.tur("task", "show", "T-1").stdout
    assert project.json("snapshot", "list") == []

    drawer.get_by_role("tab", name="History").click()
    drawer.get_by_text("checks item 1").click()
    button(drawer, "Undo this").click()
    expect(page.locator("#toast")).to_contain_text("Undone")
    task = show(project)
    assert ([each["done"] for each in task["work_items"]], task["manifestation"]) == ([False, True], lease)
    assert_the_persons(project, "task.check", "task.check", "note.write", "undo")

    drawer.get_by_text("alice claims T-1").click()
    button(drawer.locator("details", has_text="alice claims T-1"), "Undo this").click()
    expect(page.locator("#toast.bad")).to_be_visible()
    assert show(project) == task


def test_a_verdict_is_on_the_diff_that_was_read(shop, page):
    markup = "<img src=x onerror=alert(1)>"
    place = shop.done("alice", "T-1", {"src/a.py": f"{markup}\n"})
    shop.done("bob", "T-2", {"src/a.py": "a = 2\n"})
    expect(page.get_by_role("region", name="Unlanded").get_by_role("link")).to_have_count(2)
    drawer, trunk = open_task(page, "T-1", "code"), shop.git("rev-parse", "main").stdout
    expect(drawer.locator(".patch ins")).to_have_text(markup)
    assert drawer.locator("img").count() == 0
    for words in ("Conflict with T-2 in src/a.py", "tur task land T-1"):
        expect(drawer).to_contain_text(words)

    drawer.get_by_role("textbox").fill("No markup, please")
    button(drawer, "Reject").click()
    expect(drawer).to_contain_text("Rejected by panel")
    assert "No markup, please" in inbox(shop, "alice")

    drawer.get_by_role("textbox").fill("Fine now")
    place.commit({"src/a.py": "a = 3\n"})
    button(drawer, "Approve").click()
    expect(drawer.get_by_role("alert").first).to_contain_text("new commits")
    assert shop.landing("T-1")["review"]["verdict"] == "rejected"
    button(drawer, "Show the new diff").click()
    expect(drawer.locator(".patch ins")).to_have_text("a = 3")
    button(drawer, "Approve").click()
    expect(card(page, "T-1")).to_contain_text("Approved")
    review = shop.landing("T-1")["review"]
    assert (review["verdict"], review["by"], review["note"]) == ("approved", "panel", "Fine now")
    assert shop.git("rev-parse", "main").stdout == trunk


def test_an_open_tasks_code_has_its_uncommitted_work_and_its_snapshots(shop, page):
    place = shop.begin("alice", "T-1")
    place.write({"src/b.py": "b = 2\n"})
    snapshot = place.json("snapshot", "take")
    drawer = open_task(page, "T-1", "code")
    expect(drawer.locator(".patch ins")).to_have_text("b = 2")
    expect(drawer).to_contain_text(f"tur snapshot restore {snapshot['id']}")


def test_a_failed_sync_is_tried_again(shop, page):
    remote = shop.publish()
    shop.git("remote", "set-url", "origin", "../nowhere")
    shop.tur("sync", code=1)
    shop.git("remote", "set-url", "origin", remote.path)
    go(page, "Needs you")
    button(page, "Sync now").click()
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    assert shop.json("report")["attention"] == []
