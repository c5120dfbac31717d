"""Before one of turgit's MCP tools. The server stays where it was started, so it is told where the agent is."""

from __future__ import annotations

import os

from turgit import git_folder
from turgit.harnesses.base import strings
from turgit.hooks.harness.firing import Firing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc


def pass_on(firing: Firing) -> Doc | None:
    if not firing.harness.calls_our_server(firing.payload):
        return None
    # A shell may have wandered out of the project, or into a nested repository. The server's folder is better then.
    common = git_folder.common_dir(firing.folder)
    if common is None or not os.path.isdir(os.path.join(common, "tur")):
        return None
    arguments = firing.harness.arguments(firing.payload)
    folder = os.path.join(firing.folder, *strings(arguments.get("cwd")))
    return (
        None
        if folder == arguments.get("cwd")
        else firing.harness.with_arguments({**arguments, "cwd": folder})
    )
