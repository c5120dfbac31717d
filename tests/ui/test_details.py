"""Small things that a person relies on: notes keep their authors, lists have an end, and nothing typed is lost."""

import psutil
import pytest

from tests.library import lines
from tests.ui.browsing import button, expect, fill_in, go, open_task, submit
from turgit.session import sleep, wake
from turgit.tasks import edit, questions
from turgit.tasks.handover import handover
from turgit.team import messages, sessions

pytestmark = pytest.mark.slow


def edit_plan(page, text):
    go(page, "Agents")
    page.get_by_role("article", name="alice").get_by_role("button", name="plan", exact=False).first.click()
    dialog = page.locator("#plan")
    dialog.get_by_role("tab", name="Edit").click()
    dialog.get_by_role("textbox").fill(text)
    return dialog


def save_plan(page, text):
    dialog = edit_plan(page, text)
    button(dialog, "Save").click()
    expect(dialog).to_be_hidden()


def test_a_reassignment_keeps_the_agents_note_and_signs_the_persons(team, page):
    team.bob(wake.wake)
    team.alice.start("T-1")
    team.alice(handover.hand_over, task_id="T-1", note="The parser is half done.")
    go(page, "Needs you")
    button(page.locator(".matter"), "Reassign").click()
    submit(page, to="bob", note="Do this first.")
    packet = team.bob.show("T-1")["handover"]
    assert (packet["from"], packet["to"]) == ("alice", "bob")
    assert packet["note"] == "The parser is half done.\n\nNote from panel: Do this first."


@pytest.mark.parametrize("is_enforced", [False, True])
def test_saving_the_plan_of_an_agent_that_never_woke_changes_only_the_plan(project, team, page, is_enforced):
    project.tur("config", "write", "plan.enforce", str(is_enforced).lower())
    team.alice.start("T-1", target_files=["src/"])
    go(page, "Agents")
    mode = "Execute" if is_enforced else "Plan"
    expect(page.locator(".mode")).to_have_text(mode)
    save_plan(page, "Start with the parser")
    shown = team.alice(sessions.show)
    assert (shown["plan"], shown["mode"]) == ("Start with the parser", mode.lower())
    assert project.json("log", "-n", 1)[0]["summary"].endswith("changes the plan of alice")
    project.tur("guard", "src/a.py", agent="alice")


def test_a_long_plan_can_be_read_whole_by_an_agent_that_slept_before_it_looked(team, page):
    team.alice(wake.wake)
    plan = "".join(f"{number}. One more step of the work\n" for number in range(450))
    assert len(plan) > 13_000
    save_plan(page, plan)
    team.alice(sleep.sleep), team.alice(wake.wake)
    assert team.alice(sessions.show)["plan"] == plan
    team.alice(sleep.sleep), team.alice(wake.wake)
    assert team.alice(sessions.show)["plan"] == ""


def test_offline_a_plan_is_refused_at_once_and_a_tap_on_the_bar_reaches_nothing(team, panel, page):
    team.alice(wake.wake)
    page.set_viewport_size({"width": 360, "height": 740})
    dialog = edit_plan(page, "A first thought")
    server = psutil.Process(panel.process.pid)
    server.suspend()
    expect(page.locator("#banner")).to_contain_text("Offline")
    bar = page.locator("#banner").bounding_box()
    for x in range(10, 360, 30):
        page.mouse.click(x, bar["y"] + bar["height"] / 2)
    expect(dialog.get_by_role("textbox")).to_have_value("A first thought")
    dialog.get_by_role("textbox").press("Control+Enter")
    expect(dialog.locator(".notice")).to_contain_text("does not answer")
    button(dialog, "Discard").press("Enter")
    server.resume()
    expect(page.locator("#live")).to_have_text("Live")
    assert team.alice(sessions.show)["plan"] == ""


def test_a_save_in_a_second_tab_leaves_the_first_tabs_draft(team, panel, page):
    team.alice(wake.wake)
    dialog = edit_plan(page, "The first tab's text")
    second = page.context.new_page()
    second.goto(panel.url)
    save_plan(second, "The second tab's text")
    second.close()
    page.reload()
    button(page, "Open plan").click()
    expect(dialog.get_by_role("textbox")).to_have_value("The first tab's text")
    assert team.alice(sessions.show)["plan"] == "The second tab's text"


def test_a_cancellation_is_undone_after_its_holder_has_read_of_it(team, page):
    team.alice.start("T-1")
    drawer = open_task(page, "T-1", "history")
    button(drawer, "Cancel task").click()
    submit(page)
    team.alice(messages.ack, message_ids=[each["id"] for each in team.alice(messages.read)])
    drawer.get_by_text("cancels T-1").click()
    button(drawer, "Undo this").click()
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert team.alice.show("T-1")["manifestation"]["agent_id"] == "alice"
    assert "T-1 is yours again" in team.alice(messages.read)[0]["content"]


def test_a_second_message_goes_to_the_same_agent(team, page):
    team.alice(wake.wake), team.bob(wake.wake)
    go(page, "Inbox")
    page.get_by_role("combobox", name="To").select_option("alice")
    for count, content in enumerate(("One", "Two"), 1):
        page.get_by_role("textbox", name="Message").fill(content)
        button(page, "Send").click()
        expect(page.locator("article.message")).to_have_count(count)
    assert [each["content"] for each in team.alice(messages.read)] == ["One", "Two"]
    assert team.bob(messages.read) == []


def test_the_rest_of_each_long_list_can_be_reached_and_a_missing_dependency_shows(team, page):
    others = [{"task_id": f"P-{n}", "title": "Part", "parent": "T-1"} for n in range(101)]
    others += [{"task_id": f"D-{n}", "title": "Later", "depends_on": ["T-1"]} for n in range(101)]
    team.alice.load(lines({"task_id": "T-1", "title": "Whole", "depends_on": ["GONE-1"]}, *others))
    for number in range(101):
        team.alice(edit.write_note, content=f"Finding {number}", task_id="T-1")
    drawer = open_task(page, "T-1")
    expect(drawer.locator('[data-key="Depends on"]')).to_contain_text("GONE-1No such task")
    expect(button(drawer, "Show more")).to_have_count(3)
    button(drawer, "Show more").first.click()
    for title, entry in (("Parts", ".task-link"), ("Needed by", ".task-link"), ("Notes", ".note")):
        expect(drawer.locator(f'[data-key="{title}"] {entry}')).to_have_count(101)
    open_task(page, "T-1", "history")
    expect(drawer.locator(".operation")).to_have_count(100)
    button(drawer, "Show more").click()
    expect(drawer.locator(".operation")).to_have_count(102)


def test_a_folder_shows_the_claims_inside_it(team, page):
    team.alice.start("T-1", target_files=["src/auth/"]), team.bob.start("T-2", target_files=["docs/"])
    go(page, "Files")
    for typed in ("src/", "./src", "src/**"):
        page.get_by_role("searchbox").fill(typed)
        expect(page.locator(".answer")).to_have_text(
            f"{typed if '*' in typed else 'src/'} overlaps 1 claim, listed below."
        )
        expect(page.locator(".claims .path")).to_have_text(["src/auth/"])


def test_a_change_at_the_end_of_a_long_text_is_in_sight(team, page):
    start = "The same words. " * 400
    team.alice.create("T-1", objective=f"{start}Use Redis.")
    team.alice.update("T-1", objective=f"{start}Use SQLite.")
    drawer = open_task(page, "T-1", "history")
    drawer.locator("summary").first.click()
    expect(drawer.locator("del")).to_contain_text("Use Redis.")
    expect(drawer.locator("ins")).to_contain_text("Use SQLite.")


def test_each_question_stands_under_its_asker_and_a_blank_answer_is_refused_in_the_pages_words(team, page):
    team.alice.create("T-1")
    team.alice(questions.ask, task_id="T-1", text="Which port?")
    team.bob(questions.ask, task_id="T-1", text="Which host?")
    go(page, "Needs you")
    expect(page.locator(".matter .note .who > :last-child")).to_have_text(["alice", "bob"])
    expect(page.locator(".matter .note .prose")).to_have_text(["Which port?", "Which host?"])
    page.get_by_role("textbox").fill("  ")
    button(page, "Answer").click()
    expect(page.locator(".refusal")).to_have_text("“Your answer” is empty. Type something first.")


def test_a_double_click_is_one_change_and_a_stale_token_gets_the_pages_words(project, team, page):
    team.alice(wake.wake), team.alice.create("T-1")
    go(page, "Agents")
    commits = project.commits()
    button(page, "Switch to Execute").dblclick()
    expect(page.locator(".mode")).to_have_text("Execute")
    drawer = open_task(page, "T-1")
    button(drawer, "P0").dblclick()
    expect(drawer.locator("[aria-pressed=true]")).to_have_text("P0")
    expect(page.locator("#toast")).to_be_hidden()
    assert project.commits() == commits + 2

    page.evaluate("localStorage.setItem('token', 'stale')")
    button(drawer, "P1").click()
    expect(page.locator("#toast")).to_contain_text("This page lacks the token")
    expect(page.locator("body")).not_to_contain_text("Bearer")


def test_an_epic_is_created_given_a_part_and_cancelled_and_then_its_part_waits(project, page):
    go(page, "Epics")
    button(page, "New epic").click()
    submit(page, task_id="E-1", title="Checkout")
    epic = page.get_by_role("article", name="E-1")
    button(epic, "Add a part").click()
    submit(page, task_id="T-1", title="Cart")
    assert project.json("task", "next")["task_id"] == "T-1"
    button(epic, "Cancel task").click()
    submit(page)
    assert project.json("task", "next") is None
    button(epic, "Reopen").click()
    submit(page)
    assert project.json("task", "next")["task_id"] == "T-1"


def test_a_plans_preview_keeps_words_whole_and_draws_its_boxes(team, page):
    team.alice(wake.wake)
    page.set_viewport_size({"width": 360, "height": 740})
    table = "| Step | Why |\n|---|---|\n| Authentication | " + "many more words " * 20 + "|"
    dialog = edit_plan(page, f"- [ ] First\n\n- [x] Second\n\n{table}")
    dialog.get_by_role("tab", name="Preview").click()
    expect(dialog.locator("li")).to_have_text(["☐ First", "☑ Second"])
    pieces = "cell => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects().length }"
    assert dialog.locator("td").first.evaluate(pieces) == 1


def test_back_closes_a_dialog_and_keeps_its_draft(team, page):
    team.alice.create("T-1")
    go(page, "Files"), go(page, "Board")
    button(page, "New task").click()
    fill_in(page, title="Half a thought")
    page.go_back()
    expect(page.locator("#form")).to_be_hidden()
    go(page, "Board")
    button(page, "New task").click()
    expect(page.locator("#form [name=title]")).to_have_value("Half a thought")
