"""The panel's first view of 10,000 tasks and 2,000 attempts

The clock starts before `tur ui` does, and stops when Chromium has painted the board: the first cards of each
column, and the counts of all. In a project with troubles, the first view is the list of those instead.
The browser is already running, with an empty tab and an empty cache, and the index
is built, as an import leaves it. The memory is the server's.
"""

import atexit
import contextlib
import shutil
import socket
import sys
import threading
from functools import partial

from tests.bench import backlog
from tests.bench.measure import Case
from tests.bench.scratch import BrokenRun
from turgit.model.run import ATTEMPT, RUN

_TIMED = """
import socket, subprocess, sys
server = subprocess.Popen(["tur", "ui", "--no-open"], stdout=subprocess.PIPE)
try:
    url = server.stdout.readline().decode()
    address, _, token = url.strip().removeprefix("http://").partition("/?token=")
    if sys.argv[1].startswith("/"):
        port = address.partition(":")[2]
        ask = f"GET {sys.argv[1]} HTTP/1.0\\r\\nHost: {address}\\r\\nAuthorization: Bearer {token}\\r\\n\\r\\n"
    else:
        port, ask = sys.argv[1], url.strip() + "".join(sys.argv[2:]) + "\\n"
    with socket.create_connection(("127.0.0.1", int(port)), 120) as connection:
        connection.sendall(ask.encode())
        answer = connection.makefile("rb").read()
    print(answer[:200], answer.count(b'"next_item_id"'), "whole tasks")
finally:
    server.kill()
    server.wait()
"""
_PAINTED = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const isDrawn = () => document.querySelector(".card, .matter, .stretch");
    for (const end = Date.now() + 60000; !isDrawn() && Date.now() < end; ) await frame();
    await frame();
    await frame();
    const attempts = document.querySelector("[aria-label=Attempts] strong");
    if (attempts) return `a run of ${attempts.textContent} attempts`;
    if (document.querySelector(".matter")) return `a list of ${document.querySelectorAll(".matter").length} troubles`;
    const counts = [...document.querySelectorAll(".column .count")].map((node) => node.textContent.replace(",", ""));
    return `a board of ${counts.reduce((sum, count) => sum + Number(count), 0)} tasks`;
}"""


class Browser(threading.Thread):
    """Opens each URL that is sent to its port, and answers once the first view is painted."""

    def __init__(self, chromium, env):
        super().__init__(daemon=True)
        self.options = {"executable_path": chromium, "env": env}
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = self.listener.getsockname()
        self.ready = threading.Event()
        self.start()
        atexit.register(self.stop)

    def run(self):
        from playwright.sync_api import sync_playwright

        with sync_playwright() as driver:
            browser = driver.chromium.launch(**self.options)
            while self._show_one(browser.new_page(viewport={"width": 1440, "height": 900})):
                pass

    def _show_one(self, page):
        page.evaluate("new Promise(requestAnimationFrame)")
        self.ready.set()
        with self.listener.accept()[0] as connection:
            self.ready.clear()
            if url := connection.makefile().readline().strip():
                page.goto(url, wait_until="commit")
                connection.sendall(page.evaluate(_PAINTED).encode())
        page.close()
        return bool(url)

    def wait(self, number):
        """Its work between two runs must not slow another case, or the floor."""
        if not self.ready.wait(120):
            raise BrokenRun("Chromium did not open a tab")

    def stop(self):
        with contextlib.suppress(OSError):
            socket.create_connection(self.address).close()
        self.join(30)


def _troubled(count, troubles):
    """The backlog, in which the first tasks under way have lost their leases."""
    tasks = list(backlog.tasks(count))
    for task in [each for each in tasks if each["status"] == "in_progress"][:troubles]:
        task["manifestation"] |= {"claimed_at": task["created_at"], "lease_ttl_minutes": 1}
    return tasks


def _long_run(attempts):
    """A run that has ended, with an attempt at each of the first tasks."""
    start, end = "2026-01-01T00:00:00Z", "2026-01-01T09:00:00Z"
    times = {"started_at": start, "ended_at": end}
    yield {
        "$schema": RUN.schema_url,
        "id": "r-1",
        "state": "ended",
        "alive_until": end,
        "command": "x",
        **times,
    }
    for number, task in enumerate(backlog.tasks(attempts)):
        names = {
            "id": f"a-{number}",
            "run_id": "r-1",
            "task_id": task["task_id"],
            "agent_id": f"run-{number}",
        }
        result = {"agent": "claude", "outcome": "completed", "summary": "Done. " * 30, "cost_usd": 0.5}
        yield {"$schema": ATTEMPT.schema_url, **names, **times, **result}


def cases(scratch):
    chromium = shutil.which("chromium")
    browser = chromium and Browser(chromium, scratch.env)
    if not browser:
        print("panel: chromium is not on the PATH, so the painted view is not measured", file=sys.stderr)
    timed = [sys.executable, "-S", "-c", _TIMED]
    for count in (10_000, 1_000):  # the smaller shows how the cost grows
        repo = scratch.repo(f"project-{count}")
        repo.seed([*backlog.tasks(count), *_long_run(count // 5)])
        case = partial(Case, where=repo, target=5, commits=0)
        if browser:
            yield case(
                f"start `tur ui`, and paint the board of {count:,} in an open Chromium",
                command=[*timed, str(browser.address[1])],
                before=browser.wait,
                after=browser.wait,
                prints=f"a board of {count} tasks",
            )
            yield case(
                f"start `tur ui`, and paint a run of {count // 5:,} attempts among {count:,} tasks",
                command=[*timed, str(browser.address[1]), "#/run"],
                before=browser.wait,
                after=browser.wait,
                prints=f"a run of {count // 5:,} attempts",
            )
        yield case(
            f"start `tur ui`, and get all {count:,} from `/api/tasks`",
            command=[*timed, "/api/tasks"],
            prints=f" {count} whole tasks",
        )
    if browser:
        repo = scratch.repo("troubled")
        repo.seed([*_troubled(10_000, 10), *_long_run(2000)])
        yield Case(
            "start `tur ui`, and paint the 10 of 10,000 that need a person",
            where=repo,
            command=[*timed, str(browser.address[1])],
            target=5,
            commits=0,
            before=browser.wait,
            after=browser.wait,
            prints="a list of 10 troubles",
        )
