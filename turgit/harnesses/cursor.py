"""Cursor, as its docs describe it. They don't give the input of its edit tools, so it has no edit gate."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence

from turgit.harnesses import base
from turgit.harnesses.base import Event, Harness, strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc


class Cursor(Harness):
    name, title = "cursor", "Cursor"

    programs = ("cursor-agent", "cursor")
    session_variables = ("CURSOR_CONVERSATION_ID",)
    other_variables = ("CURSOR_AGENT",)

    hooks_file = ".cursor/hooks.json"
    hooks_format = 1
    server_file = ".cursor/mcp.json"
    events = (
        Event(base.START, "sessionStart"),
        Event(base.SHELL, "beforeShellExecution"),
        Event(base.DELIVER, "postToolUse", former_hook=base.REBRIEF),
        Event(base.DELIVER, "postToolUseFailure"),
        Event(base.STOP, "stop"),
        Event(base.COMPACT, "preCompact"),
        Event(base.END, "sessionEnd"),
    )

    session_fields = ("conversation_id", "session_id")
    shell_tool = "Shell"
    reading_tools = ("Read", "Grep", "Task")
    # Before a tool, `agent_message` is for denials, and an answer without `permission` blocks the tool.
    warns_before_tool = False

    def hook_entry(self, event: Event, command: str, seconds: int) -> Doc:
        return {"command": command, "timeout": seconds}

    def advice(self, git_folders: Sequence[str]) -> list[str]:
        return ["Cursor has no edit gate: the commit gate enforces claims."]

    def sent(self, payload: Doc, env: Mapping[str, str]) -> bool:
        return "cursor_version" in payload or "conversation_id" in payload

    def folders(self, payload: Doc) -> list[str]:
        roots = payload.get("workspace_roots")
        folders = strings(payload.get("cwd"), *(roots if isinstance(roots, list) else ()))
        if sys.platform == "win32":  # it sends the path of a URL, such as /c:/Users/ann
            return [each[1:] if each[:1] == "/" and each[2:3] == ":" else each for each in folders]
        return folders

    def arguments(self, payload: Doc) -> Doc:
        """`beforeShellExecution` has the command at the payload's top level, and the tool events in `tool_input`."""
        return super().arguments(payload) if "tool_input" in payload else {"command": payload.get("command")}

    def shell_folder(self, payload: Doc) -> str:
        return next(iter(strings(self.arguments(payload).get("working_directory"))), "")

    def owes_briefing(self, payload: Doc) -> bool:
        return True

    def may_hold_back(self, payload: Doc) -> bool:
        # The event also fires when the user aborts the agent.
        return payload.get("status") == "completed" and not payload.get("loop_count")

    def tell(self, hook: str, words: str, payload: Doc) -> Doc:
        return {"additional_context": words}

    def deny(self, reason: str, payload: Doc) -> Doc:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def hold_back(self, reason: str) -> Doc:
        return {"followup_message": reason}


HARNESS = Cursor()
