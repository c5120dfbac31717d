"""The `tur ui` command."""

from __future__ import annotations

from contextlib import ExitStack
from importlib.util import find_spec

import click

from turgit import failure, text
from turgit.cli.command import Call, define, show
from turgit.errors import TurError

_PACKAGES = ("starlette", "uvicorn", "markdown_it")


@define("ui", "tur ui\ntur ui --port 8400 --no-open")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="Default: the port that was used last, or else any free port.",
)
@click.option("--no-open", is_flag=True, help="Only print the URL; don't open a browser.")
def command(call: Call, port: int, no_open: bool) -> None:
    """Open a live web panel of the tasks and agents. It runs on this machine until Ctrl-C."""
    missing = [name for name in _PACKAGES if find_spec(name) is None]
    if missing:
        raise TurError(
            f"the panel needs packages that are not installed: {', '.join(missing)}",
            'install turgit with its ui extra, e.g. in its checkout: pip install ".[ui]"',
        )
    from turgit.ui import server

    def announce(url: str) -> None:
        show([text.json_line({"url": url}) if call.as_json else url])
        if not call.as_json:
            failure.say("The panel is running. Ctrl-C stops it.")
        if not no_open:
            server.open_browser(url, call.ws.store.local, cleanup)

    with ExitStack() as cleanup:
        server.serve(call.ws.repo, call.agent_id or "panel", port, announce)
