"""`tur ui` opens a browser without showing its token to the machine's other users."""

import stat
import sys

import pytest

from tests.sync.network import eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs sh")]


def test_the_browser_is_given_a_private_page_that_leads_to_the_panel(project, browser, tmp_path):
    project.tur("task", "create", "A", "-t", "Rotate the tokens")
    given, launcher = tmp_path / "given", tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\necho "$@" > {given}.new && mv {given}.new {given}\n')
    launcher.chmod(0o755)
    with project.start("tur", "ui", env={"BROWSER": str(launcher)}) as server:
        try:
            token = server.stdout.readline().decode().strip().rpartition("=")[2]
            eventually(given.exists)
            assert token not in given.read_text()
            redirect = next(project.path.glob(".git/tur/panel-*.html"))
            assert stat.S_IMODE(redirect.stat().st_mode) == 0o600
            with browser.new_page() as page:
                page.goto(given.read_text().strip())
                page.get_by_text("Rotate the tokens").wait_for()
        finally:
            server.terminate()
    assert not redirect.exists()
