"""Runs the panel in the foreground."""

from __future__ import annotations

import contextlib
import copy
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from turgit import failure, log
from turgit.errors import InternalError, ValidationError
from turgit.git import Repo
from turgit.runtime.workspace import Workspace
from turgit.store import files, log_files
from turgit.store.local import Local, Record
from turgit.team import monitor_checks
from turgit.ui import app

_HOST = "127.0.0.1"
_MONITOR_INTERVAL_SECONDS = 2.0
_SHUTDOWN_SECONDS = 5
_PORTS: Record[dict[str, list[int]]] = Record("panel")
_MAX_PORTS = 5


def serve(repo: Repo, author: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the URL as soon as it can be opened."""
    repo = copy.copy(repo)
    repo.cwd = repo.worktree or repo.cwd  # a path that is typed in the page starts from the root

    def workspace() -> Workspace:
        return Workspace(copy.copy(repo), author)  # a copy, since it caches the branch for one operation

    workspace().store.read(lambda view: view.me)  # fail now for a bad id or an unreadable state
    with _listen(port) if port else _listen_on_earlier_port(Local(repo.local_dir)) as listener:
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(32)
        config = uvicorn.Config(
            app.build(workspace, port, token),
            log_config=None,
            log_level="critical",
            access_log=False,  # it would hold the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        server = uvicorn.Server(config)
        # Monitors get the main thread, so that Ctrl-C also ends a command that one of them is running.
        serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        serving.start()
        try:
            announce(f"http://{_HOST}:{port}/?token={token}")
            _watch_monitors(workspace, serving)
        except KeyboardInterrupt:
            return
        finally:
            server.should_exit = True
            with contextlib.suppress(KeyboardInterrupt):
                serving.join(_SHUTDOWN_SECONDS)
    raise InternalError("the panel's server stopped by itself", "start it again: tur ui")


def _listen(port: int) -> socket.socket:
    """Return a socket that listens on a loopback port, or on any free one for 0."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise ValidationError(
            f"can't listen on port {port}: {os.strerror(error.errno or 0).lower()}",
            "choose another with --port, or leave that out for any free port",
        ) from None
    # Connections inherit this. Without it a small answer waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _listen_on_earlier_port(local: Local) -> socket.socket:
    """Listen on a port of an earlier run if one is free, since the browser stores unsent drafts by port."""
    saved = local.read(_PORTS).get("ports")
    earlier = []
    if isinstance(saved, list):
        earlier = [each for each in saved if type(each) is int and 0 < each < 2**16]
    for port in earlier:
        with log.ignoring(ValidationError):
            return _listen(port)
    listener = _listen(0)
    local.write(_PORTS, {"ports": [*earlier, listener.getsockname()[1]][-_MAX_PORTS:]})
    return listener


def _watch_monitors(workspace: Callable[[], Workspace], serving: threading.Thread) -> None:
    """Evaluate the monitors at intervals, for as long as the server's thread runs."""
    last_failure = None
    while serving.is_alive():
        serving.join(_MONITOR_INTERVAL_SECONDS)
        try:
            workspace().run(monitor_checks.check)
        except Exception as error:  # the page is worth serving without them
            if repr(error) != last_failure:
                failure.say(f"warning: can't check the monitors: {failure.as_tur_error(error).message}")
            last_failure = repr(error)


def open_browser(url: str, local: Local, cleanup: contextlib.ExitStack) -> None:
    """Open the URL through a private page that redirects to it, since all users can read a command line."""
    # With no display, `webbrowser` would start a text browser over our terminal.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        return
    with log.ignoring(OSError):  # where `.git` is read-only, the printed URL still works
        page = Path(local.path(f"panel-{os.getpid()}.html"))
        files.make_folder(local.folder)
        with log_files.create_private(str(page)) as file:
            file.write(f'<meta http-equiv="refresh" content="0; url={url}">'.encode())
        cleanup.callback(page.unlink, missing_ok=True)
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
