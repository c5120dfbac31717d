"""How the page handles: with its server gone, by keyboard, in a large project and on a small screen."""

import psutil
import pytest

from tests.library import lines
from tests.ui import scenes
from tests.ui.browsing import button, card, expect, fill_in, go, open_task
from tests.ui.running import Panel
from turgit.session import wake

pytestmark = pytest.mark.slow

PHONE = {"width": 360, "height": 740}


def many(count):
    return lines(*({"task_id": f"G-{n}", "title": f"Part {n}"} for n in range(count, 0, -1)))


def test_a_suspended_server_is_offline_at_any_scroll_position(team, panel, page):
    team.alice.load(many(30))
    team.alice.create("T-1", work_items=["One"])
    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="Show more").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > PHONE["height"]
    server, banner = psutil.Process(panel.process.pid), page.locator("#banner")
    server.suspend()
    expect(banner).to_contain_text("Offline")
    expect(banner).to_be_in_viewport(ratio=1)
    expect(page.locator("#live")).to_have_text("Offline")
    server.resume()
    expect(page.locator("#live")).to_have_text("Live")
    expect(banner).to_be_hidden()

    box = open_task(page, "T-1").get_by_role("checkbox")
    server.suspend()
    box.click()
    expect(page.locator("#task #banner")).to_be_in_viewport(ratio=1)
    expect(box).not_to_be_checked()


def test_a_tick_goes_back_while_the_server_is_down(team, panel, page):
    team.alice.start("T-1", work_items=["One"])
    go(page, "Agents")
    box = page.get_by_role("checkbox", name="One")
    expect(box).to_be_visible()
    panel.interrupt()
    box.click()
    expect(page.locator("#toast")).to_contain_text("does not answer")
    expect(box).not_to_be_checked()


def test_drafts_outlast_a_restart_of_the_panel(project, team, panel, page):
    team.alice(wake.wake)
    go(page, "Agents")
    button(page, "Write a plan").click()
    page.get_by_role("textbox", name="Plan").fill("Half a plan")
    page.keyboard.press("Escape")
    button(page, "Message").click()
    fill_in(page, content="Half a thought")
    panel.interrupt()
    with Panel(project) as again:
        tab = page.context.new_page()
        page.close()
        tab.goto(again.url)
        go(tab, "Agents")
        button(tab, "Write a plan").click()
        expect(tab.get_by_role("textbox", name="Plan")).to_have_value("Half a plan")
        tab.keyboard.press("Escape")
        button(tab, "Message").click()
        expect(tab.get_by_role("textbox", name="Message")).to_have_value("Half a thought")


def test_an_id_in_the_filter_gives_the_first_card_and_esc_leaves_the_filter(team, page):
    team.alice.load(many(3000))
    team.alice.claim("G-120")  # in an earlier column
    expect(page.locator(".card").first).to_contain_text("G-120")
    page.keyboard.press("/")
    page.keyboard.type("g-12")
    expect(page.locator(".card .id").first).to_have_text("G-12")
    page.keyboard.press("Escape")
    expect(page.get_by_text("3,000 open")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    expect(page.get_by_role("article", name="alice")).to_be_visible()


def test_back_closes_the_drawer_and_after_the_drawer_leaves_the_view(team, page):
    team.alice.start("T-1")
    team.alice.create("T-2", "Second", depends_on=["T-1"])
    go(page, "Agents")
    go(page, "Board")
    drawer = page.locator("#task")
    card(page, "T-1").click()
    expect(drawer).to_be_visible()
    page.go_back()
    expect(drawer).to_be_hidden()

    card(page, "T-1").click()
    drawer.get_by_role("link", name="T-2").click()
    expect(drawer.get_by_role("heading", name="Second")).to_be_visible()
    page.keyboard.press("Escape")
    page.wait_for_url("**/#/board")
    expect(drawer).to_be_hidden()
    page.go_back()
    expect(page.locator("nav [aria-current]")).to_contain_text("Agents")


def test_a_card_keeps_the_focus_as_it_moves(team, page):
    team.alice.create("T-1")
    team.alice.create("T-2")
    card(page, "T-2").focus()
    team.alice.update("T-2", priority=0)
    expect(page.locator(".card").first).to_contain_text("T-2")
    expect(card(page, "T-2")).to_be_focused()
    team.alice.claim("T-2")
    expect(page.get_by_role("region", name="In progress").get_by_role("link")).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.locator("#task")).to_be_visible()
    team.project.tur("task", "complete", "T-2", agent="alice")
    expect(page.locator("#task .stage")).to_have_text("Completed")
    page.keyboard.press("Escape")
    expect(card(page, "T-2")).to_be_focused()


def test_nothing_is_cut_off_at_1280_pixels_or_on_a_phone(shop, page):
    scenes.troubled(shop)
    go(page, "Board")
    expect(page.locator(".column")).to_have_count(7)
    expect(page.locator(".column h2").last).to_be_in_viewport(ratio=1)
    for size in (page.viewport_size, PHONE):
        page.set_viewport_size(size)
        for view in ("Needs you", "Board", "Agents", "Graph", "Files", "Timeline", "Epics", "Inbox"):
            go(page, view)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], view
