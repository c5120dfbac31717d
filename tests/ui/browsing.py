"""Steps that the browser's tests share."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.locator("nav [aria-current]")).to_contain_text(view)


def open_task(page, task_id, tab="details"):
    """The task's drawer, over the board."""
    page.evaluate("hash => location.hash = hash", f"#/board?task={task_id}&tab={tab}")
    expect(page.locator(f'#task[open] .body[data-key="{task_id} {tab}"]')).to_be_visible()
    return page.locator("#task")


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def card(page, task_id):
    return page.locator(f'.card[data-key="{task_id}"]')


def fill_in(page, **values):
    """Type into the dialog's form, by the names of its fields."""
    for name, value in values.items():
        field = page.locator(f"#form[open] [name={name}]")
        field.select_option(value) if name in ("to", "priority") else field.fill(value)


def submit(page, **values):
    """Send the dialog's form, which must be accepted."""
    fill_in(page, **values)
    page.locator("#form[open] button.primary").click()
    expect(page.locator("#form")).to_be_hidden()
