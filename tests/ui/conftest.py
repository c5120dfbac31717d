import os
import shutil

import pytest

from tests.landing.conftest import shop
from tests.library import team
from tests.ui.running import Panel

__all__ = ["shop", "team"]


@pytest.fixture
def panel(project):
    """`tur ui`, running in the project."""
    with Panel(project) as running:
        yield running


# Not for the whole run: while Playwright is up, its event loop would be in the way of other tests' own.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=30_000)
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env["HOME"] = str(tmp_path_factory.mktemp("browser"))
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, env=env)


@pytest.fixture
def page(browser, panel):
    """The panel, open in a browser. It must run no foreign script, throw nothing and ask no other server."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, timezone_id="UTC")
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(panel.origin) or faults.append(request.url))
    page.goto(panel.url)
    yield page
    context.close()
    assert faults == []
