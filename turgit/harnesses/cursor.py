"""Cursor, as its docs describe it. They don't give the input of its edit tools, so it has no edit gate."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping

from turgit.harnesses import base
from turgit.harnesses.base import Event, Harness, JsonObject, strings


class Cursor(Harness):
    name = "cursor"
    title = "Cursor"

    programs = ("cursor-agent", "cursor")
    session_variables = ("CURSOR_CONVERSATION_ID",)
    other_variables = ("CURSOR_AGENT",)

    hooks_file = ".cursor/hooks.json"
    hooks_format = 1
    server_file = ".cursor/mcp.json"
    advice = "Cursor has no edit gate: the commit gate enforces claims."
    events = (
        Event(base.START, "sessionStart"),
        Event(base.SHELL, "beforeShellExecution"),
        Event(base.DELIVER, "postToolUse"),
        Event(base.DELIVER, "postToolUseFailure"),
        Event(base.STOP, "stop"),
        Event(base.COMPACT, "preCompact"),
        Event(base.END, "sessionEnd"),
    )

    session_fields = ("conversation_id", "session_id")
    shell_tools = ("Shell", "")
    shell_folder_argument = "working_directory"
    reading_tools = ("Read", "Grep", "Task")
    # Before a tool, `agent_message` is for denials, and an answer without `permission` blocks the tool.
    warns_before_tool = False

    def hook_entry(self, event: Event, command: str, timeout_seconds: int) -> JsonObject:
        """Return the hooks file's entry for one event."""
        return {"command": command, "timeout": timeout_seconds}

    def is_sender(self, payload: JsonObject, env: Mapping[str, str]) -> bool:
        """Return whether the payload has a field that only Cursor sends."""
        return "cursor_version" in payload or "conversation_id" in payload

    def folders(self, payload: JsonObject) -> list[str]:
        """Return the agent's folder, followed by the roots of its workspace."""
        roots = payload.get("workspace_roots")
        folders = strings(payload.get("cwd"), *(roots if isinstance(roots, list) else ()))
        if sys.platform == "win32":  # it sends the path of a URL, such as /c:/Users/ann
            return [re.sub(r"^/(?=.:)", "", each) for each in folders]
        return folders

    def arguments(self, payload: JsonObject) -> JsonObject:
        """Return the tool's arguments. `beforeShellExecution` has its command at the payload's top level."""
        if "tool_input" in payload:
            return super().arguments(payload)
        return {"command": payload.get("command")}

    def needs_deferred_briefing(self, payload: JsonObject) -> bool:
        """Return True, because no event follows a compaction."""
        return True

    def may_block_stop(self, payload: JsonObject) -> bool:
        """Return whether this is the agent's first stop, and not an abort by the user."""
        return payload.get("status") == "completed" and not payload.get("loop_count")

    def add_context(self, hook: str, text: str, payload: JsonObject) -> JsonObject:
        """Return the answer that adds text to the model's context."""
        return {"additional_context": text}

    def deny(self, reason: str, payload: JsonObject) -> JsonObject:
        """Return the answer that denies the tool, and tells both the agent and the user why."""
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def block_stop(self, reason: str) -> JsonObject:
        """Return the answer that gives the agent another turn, with the reason as its prompt."""
        return {"followup_message": reason}


HARNESS = Cursor()
