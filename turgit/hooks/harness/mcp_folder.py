"""The hook before one of turgit's MCP tools. The server stays where it started, so it is told where the agent is."""

from __future__ import annotations

import os

from turgit import git_folder
from turgit.harnesses.base import JsonObject, strings
from turgit.hooks.harness.call import HookCall


def add_cwd_argument(call: HookCall) -> JsonObject | None:
    """Return the answer that passes the agent's current folder to the tool as `cwd`."""
    if not call.harness.calls_our_server(call.payload):
        return None
    # The shell may have left the project, or entered a nested repository. The server's folder is better then.
    common_dir = git_folder.common_dir(call.folder)
    if common_dir is None or not os.path.isdir(os.path.join(common_dir, "tur")):
        return None
    arguments = call.harness.arguments(call.payload)
    folder = os.path.join(call.folder, *strings(arguments.get("cwd")))
    if folder == arguments.get("cwd"):
        return None
    return call.harness.replace_arguments({**arguments, "cwd": folder})
