"""The page, in Chromium."""

import pytest

from tests.ui.browsing import button, expect, go, open_task
from turgit.session import context_report, wake
from turgit.tasks import edit, items, questions
from turgit.team import messages, monitors, sessions

pytestmark = pytest.mark.slow

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def edit_plan(page):
    go(page, "Agents")
    page.get_by_role("button", name="Open plan").click()
    page.get_by_role("tab", name="Edit").click()
    return page.get_by_role("textbox", name="Plan")


def test_a_write_on_the_command_line_shows_without_a_reload(project, panel, page):
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    assert panel.token not in page.url
    loads = []
    page.on("load", loads.append)
    project.tur(
        "task", "create", "T-1", "-t", "Rotate tokens", "-i", "One", "-i", "Two", "--baseline", "exit 0"
    )
    expect(page.get_by_role("region", name="Pending")).to_contain_text("Rotate tokens")

    project.tur("task", "claim", "T-1", "--ttl", 45, agent="alice")
    card = page.get_by_role("region", name="In progress").get_by_role("link")
    for words in ("alice", "min left", "0/2", "Not verified"):
        expect(card).to_contain_text(words)

    card.click()
    project.tur("task", "verify", agent="alice")
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("Passed")
    drawer.get_by_role("tab", name="History").click()
    drawer.get_by_text("alice claims T-1").click()
    expect(drawer.locator("dd", has_text="pending").locator("ins")).to_have_text("in_progress")
    assert loads == []

    panel.process.kill()
    expect(page.locator("#banner")).to_contain_text("does not answer")


def test_an_edited_plan_reaches_the_agent_and_a_stale_one_is_kept(project, team, page):
    team.alice.start("T-1", work_items=["One"])
    team.alice(sessions.write_plan, plan="# First")
    editor = edit_plan(page)
    editor.fill("# Second\n\nStart with the *parser*.")
    page.get_by_role("tab", name="Preview").click()
    expect(page.get_by_role("dialog").locator("em")).to_have_text("parser")
    team.alice(items.edit, action="done", item=1)  # a new version, but no reason to refuse a plan
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the plan of alice")).to_be_visible()
    assert "Start with the *parser*." in project.tur("plan", "show", agent="alice").stdout
    assert "Start with the *parser*." in team.alice(wake.wake)["briefing"]

    edit_plan(page).fill("Mine")
    team.alice(sessions.write_plan, plan="Hers")
    editor.press("Control+Enter")
    expect(page.get_by_text("the plan changed while you were editing")).to_be_visible()
    expect(editor).to_have_value("Mine")
    assert team.alice(sessions.show)["plan"] == "Hers"

    page.reload()
    expect(edit_plan(page)).to_have_value("Mine")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Replace it with mine").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert team.alice(sessions.show)["plan"] == "Mine"


def test_markup_stays_text_in_every_view(team, page):
    team.alice.start(
        "T-1", MARKUP, objective=MARKUP, work_items=[MARKUP], labels=[MARKUP], target_files=["<img src=x>"]
    )
    team.alice.create("T-2", depends_on=["T-1"])
    team.alice.create("T-3", MARKUP)
    team.alice.create("T-4", MARKUP, parent="T-3")
    team.alice(questions.ask, text=MARKUP)
    team.alice(edit.write_note, content=MARKUP)
    team.alice(messages.send, to="panel", content=MARKUP)
    team.alice(monitors.add, name="log", file="absent.log", match=MARKUP)
    team.alice(sessions.write_plan, plan=f"{MARKUP}\n\n[a](javascript:alert(3)) ![b](/icon.svg)")

    def shows_it_as_text(where):
        expect(page.locator(where)).to_contain_text(MARKUP)
        assert page.locator(where).locator("script, img, [href^=javascript]").count() == 0

    go(page, "Needs you")
    shows_it_as_text(".view.attention")
    for view in ("Board", "Epics", "Inbox", "Graph", "Files"):
        go(page, view)
        shows_it_as_text(f".view.{view.lower()}")
    page.get_by_role("link", name="T-1").click()
    shows_it_as_text("#task")
    page.get_by_role("dialog").get_by_role("link", name="Show it in the graph").click()
    expect(page.locator(".node[aria-current]")).to_contain_text("T-1")
    go(page, "Timeline")
    page.locator(".timeline summary").first.click()
    shows_it_as_text("details[open] .diff")
    go(page, "Agents")
    shows_it_as_text(".monitor")
    page.get_by_role("button", name="Open plan").click()
    shows_it_as_text(".markdown")


def test_the_keyboard_reaches_the_board_and_the_agents(team, page):
    team.alice(wake.wake)
    team.alice.start("T-1", "Rotate tokens", work_items=["One", "Two"])
    team.alice.create("T-2", "Rotate logs")
    team.alice.create("T-3", "Paint it")
    team.alice(context_report.report, percent=80)
    cards, press = page.locator(".card"), page.keyboard.press
    expect(cards).to_have_count(3)
    press("/")
    page.keyboard.type("rotate")
    expect(cards).to_have_count(2)
    press("ArrowDown")
    press("ArrowRight")
    team.alice.create("T-4", "Rotate keys", priority=0)
    expect(cards).to_have_count(3)
    press("Enter")  # the focus has stayed on its card
    expect(page.get_by_role("dialog", name="Rotate logs")).to_be_visible()
    press("Escape")
    expect(cards.filter(has_text="T-2")).to_be_focused()
    press("1")
    expect(cards).to_have_count(4)
    expect(page.get_by_role("searchbox")).to_have_value("")

    press("2")
    agent = page.get_by_role("article", name="alice")
    expect(agent).to_contain_text("80% · yellow")
    expect(agent.locator(".mode")).to_have_text("Execute")
    agent.get_by_role("checkbox", name="Two").press("Space")
    expect(agent.locator("li.completed")).to_have_text("Two")
    agent.get_by_role("button", name="Switch to Plan").press("Enter")
    expect(agent.locator(".mode")).to_have_text("Plan")
    assert [item["done"] for item in team.alice.show()["work_items"]] == [False, True]
    assert team.alice(sessions.show)["mode"] == "plan"


def test_it_opens_on_what_needs_the_person_and_else_on_the_board(team, panel, page):
    expect(page).to_have_title("Board · project · turgit")
    team.alice.start("T-1")
    team.alice(questions.ask, text="Which port?")
    expect(page).to_have_title("(1) Board · project · turgit")
    expect(page.get_by_role("navigation").get_by_role("link", name="Needs you")).to_have_text("Needs you1")
    page.goto(panel.url)
    expect(page).to_have_title("(1) Needs you · project · turgit")
    page.get_by_role("textbox", name="Your answer").press_sequentially("1234")  # no shortcuts while typing
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    assert team.alice.show()["questions"][0]["answer"]["text"] == "1234"


def test_an_epic_shows_its_parts_and_gets_a_new_one(project, team, page):
    team.alice.create("E-1", "Safer sign-in")
    team.alice.create("T-1", "Rotate tokens", parent="E-1")
    team.alice.start("T-2", "Store sessions", parent="E-1")
    project.tur("task", "complete", "T-2", agent="alice")
    go(page, "Epics")
    epic = page.get_by_role("article", name="E-1")
    expect(epic.get_by_role("listitem")).to_contain_text(["Rotate tokens", "Store sessions"])
    expect(epic).to_contain_text("1/2 parts")
    button(epic, "Add a part").click()
    page.get_by_label("Title").fill("Sign out")
    page.keyboard.press("Enter")
    expect(epic).to_contain_text("1/3 parts")
    assert project.json("task", "show", "E-1")["parts"] == {"done": 1, "total": 3}
    expect(open_task(page, "E-1")).to_contain_text("Sign out")


def test_the_timeline_is_filtered_by_text_and_time(team, page):
    team.now = 1_700_000_000  # 22:13 on 14 November 2023
    team.alice.create("OLD-1")
    team.wait(120)
    team.bob.create("NEW-1")
    go(page, "Timeline")
    rows = page.locator(".operation .what")
    expect(rows).to_have_text(["bob creates NEW-1", "alice creates OLD-1"])
    page.get_by_role("searchbox").fill("creates old")
    expect(rows).to_have_text(["alice creates OLD-1"])
    page.get_by_role("searchbox").fill("")
    page.get_by_label("From", exact=True).fill("2023-11-14T23:00")
    expect(rows).to_have_text(["bob creates NEW-1"])
    page.get_by_label("From", exact=True).fill("")
    page.get_by_label("To", exact=True).fill("2023-11-14T22:13")
    expect(rows).to_have_text(["alice creates OLD-1"])


def test_files_says_who_holds_a_path(project, team, page):
    project.tur("config", "write", "claims.shared", '["NEWS.md"]')
    team.alice.start("T-1", target_files=["src/"])
    team.bob.start("T-2", target_files=["docs/**/*.rst"])
    go(page, "Files")
    answers = {
        "src/deep/new.py": "alice",
        "docs/a/b.rst": "bob",
        "README.md": "held by nobody",
        "NEWS.md": "is shared",
        "../outside": "not a path in this repository",
    }
    for path, answer in answers.items():
        page.get_by_role("searchbox", name="Who holds this path?").fill(path)
        expect(page.locator(".answer")).to_contain_text(answer)
