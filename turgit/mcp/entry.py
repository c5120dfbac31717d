"""The entry point of `tur-mcp`."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from importlib.util import find_spec

from turgit import failure, harnesses
from turgit.errors import NotARepositoryError, TurError
from turgit.version import __version__


def main() -> None:
    """Parse the flags, and serve until the client disconnects."""
    # Exit at once on Ctrl-C, since Python would wait for the thread that reads stdin. Writes are atomic.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parser = argparse.ArgumentParser(
        prog="tur-mcp", description="turgit's MCP server. A client starts it over stdio."
    )
    parser.add_argument(
        "--tools", choices=("default", "all"), default="default", help="all: every agent command"
    )
    parser.add_argument(
        "--harness", choices=harnesses.NAMES, help="the harness that starts it; default: detected"
    )
    parser.add_argument("--agent-id", metavar="ID", help="who is calling; default: TUR_AGENT_ID, or inferred")
    parser.add_argument("-C", dest="folder", metavar="DIR", default=".", help="serve this repository")
    parser.add_argument("--version", action="version", version=f"turgit {__version__}")
    args = parser.parse_args()
    try:
        _serve(args)
    except Exception as error:
        sys.exit(failure.report(failure.as_tur_error(error)))


def _serve(args: argparse.Namespace) -> None:
    if find_spec("mcp") is None:
        hint = 'install turgit with its mcp extra, e.g. in its checkout: pip install ".[mcp]"'
        raise TurError("tur-mcp needs the mcp package, which is not installed", hint)
    if not os.path.isdir(args.folder):
        raise NotARepositoryError(f"there is no folder {args.folder}", "check the path")
    try:
        from turgit.mcp.server import Server
    except ImportError as error:
        raise TurError(f"the mcp package is unusable: {error}", 'pip install "mcp>=2.4,<3"') from None
    server = Server(os.path.abspath(args.folder), args.agent_id, args.harness, args.tools == "all")
    try:
        server.serve()
    except* (BrokenPipeError, ConnectionResetError):
        # The client has gone. Python would try once more to flush, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
