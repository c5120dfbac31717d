"""`python -m tests.ui.pictures FOLDER` photographs each view of an empty, a busy and a troubled project,
and a run in each of its states. Name scenes after the folder to take only those.

The manual's picture is run-running-run-light.png.
"""

import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.conftest import FOREIGN
from tests.landing.shop import Shop
from tests.ui import runs, scenes
from tests.ui.running import Panel

_VIEWS = {
    name: name for name in ("attention", "board", "agents", "graph", "files", "timeline", "epics", "inbox")
}
_DRAWERS = {
    "task": "board?task=AUTH-12",
    "edit": "board?task=AUTH-12",
    "code": "attention?task=PAY-2&tab=code",
}
_AFTER_A_RUN = {
    "attention": "attention",
    "attempts": "run?task=PAY-2&tab=attempts",
    "code": "run?task=AUTH-12&tab=code",
}
_SCENES = {
    "empty": (lambda shop: None, _VIEWS),
    "busy": (scenes.busy, _VIEWS),
    "troubled": (scenes.troubled, _VIEWS | _DRAWERS),
}
_LOOKS = {"light": ("light", 1280, 860), "dark": ("dark", 1280, 860), "phone": ("light", 390, 844)}


def _isolate(home):
    (home / ".gitconfig").write_text(
        "[user]\nname = You\nemail = you@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    os.environ.update(HOME=str(home), TUR_HOME=str(home / "tur"), GIT_CONFIG_NOSYSTEM="1", PATH=path)


def _photograph(browser, panel, views, prefix):
    for (view, address), (look, (scheme, width, height)) in itertools.product(views.items(), _LOOKS.items()):
        page = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": height})
        page.goto(f"{panel.url}#/{address}")
        page.wait_for_selector("dialog[open]" if "task=" in address else ".view")
        if view == "edit":
            page.get_by_role("button", name="Edit").click()
            page.wait_for_selector("#form[open]")
        page.locator(".transcript:empty, .hunk:text('Loading')").first.wait_for(state="detached")
        page.screenshot(path=f"{prefix}-{view}-{look}.png")
        page.close()


def main(folder, wanted):
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        _isolate(Path(scratch))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for scene in wanted or [*_SCENES, "run"]:
            shop = Shop.create(Path(scratch, scene, "storefront"))
            shop.tur("init", "--no-hooks")
            with Panel(shop) as panel:
                if scene == "run":
                    for state in runs.through_each_state(shop):
                        views = {"run": "run"} | (_AFTER_A_RUN if state == "ended" else {})
                        _photograph(browser, panel, views, folder / f"run-{state}")
                else:
                    build, views = _SCENES[scene]
                    build(shop)
                    _photograph(browser, panel, views, folder / scene)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
