"""GitHub Copilot CLI. Its own hooks get camelCase payloads, and those that it takes from Claude Code snake_case."""

from __future__ import annotations

import json
from collections.abc import Mapping

from turgit.harnesses import base, patch
from turgit.harnesses.base import Event, Harness, JsonObject, as_object, strings

_EDIT_TOOLS = ("edit", "create", "str_replace_editor", "apply_patch")


class Copilot(Harness):
    name = "copilot"
    title = "Copilot CLI"
    headless_line = "copilot --trust-folder --no-ask-user --allow-tool shell write tur"

    programs = ("copilot",)
    session_variables = ("COPILOT_AGENT_SESSION_ID",)
    other_variables = ("COPILOT_CLI",)

    hooks_file = ".github/hooks/tur.json"
    hooks_format = 1
    server_file = ".mcp.json"
    shares_server_file = True
    advice = "In a folder that it doesn't trust, Copilot skips both without a word."
    events = (
        Event(base.START, "sessionStart"),
        Event(base.EDIT, "preToolUse", "|".join(_EDIT_TOOLS)),
        Event(base.SHELL, "preToolUse", "bash|powershell"),
        Event(base.MCP, "preToolUse", "tur-.*"),
        Event(base.DELIVER, "postToolUse"),
        Event(base.DELIVER, "postToolUseFailure"),
        Event(base.PROMPT, "userPromptSubmitted"),
        Event(base.SUBAGENT, "subagentStart"),
        Event(base.STOP, "agentStop"),
        Event(base.COMPACT, "preCompact"),
        Event(base.END, "sessionEnd"),
    )

    session_fields = ("parentAgentId", "sessionId", "session_id")
    subagent_field = "agentId"
    prompts_first = True
    shell_tools = ("bash", "powershell")
    server_prefix = "tur-"
    reading_tools = (
        "view",
        "read",
        "glob",
        "grep",
        "rg",
        "web_fetch",
        "report_intent",
        "update_todo",
        "task",
    )

    def hook_entry(self, event: Event, command: str, timeout_seconds: int) -> JsonObject:
        """Return an entry that gives the command for both bash and PowerShell."""
        return {"type": "command", "bash": command, "powershell": command, "timeoutSec": timeout_seconds}

    def is_sender(self, payload: JsonObject, env: Mapping[str, str]) -> bool:
        """Return whether Copilot, and not Claude Code, sent the payload."""
        return "timestamp" in payload and bool(env.get("COPILOT_CLI") or not env.get("CLAUDE_PID"))

    def arguments(self, payload: JsonObject) -> JsonObject:
        """Return the tool's arguments. They may arrive as JSON text, and a patch arrives as plain text."""
        arguments = payload.get("toolArgs", payload.get("tool_input"))
        try:
            return as_object(json.loads(arguments) if isinstance(arguments, str) else arguments)
        except (ValueError, RecursionError):
            return {"patch": arguments}

    def tool_name(self, payload: JsonObject) -> str:
        """Return the tool's name in lower case, from either style of payload."""
        return (base.first_id(payload.get("toolName"), payload.get("tool_name")) or "").lower()

    def edited_files(self, payload: JsonObject) -> list[str]:
        """Return the files that an edit tool names, directly or in a patch."""
        arguments = self.arguments(payload)
        # Some versions ignore the matcher, and a tool that only reads has a path too.
        if self.tool_name(payload) not in (*_EDIT_TOOLS, "write") or arguments.get("command") == "view":
            return []
        patched = patch.files(arguments.get("input")) + patch.files(arguments.get("patch"))
        return strings(arguments.get("path"), arguments.get("file_path")) + patched

    def calls_our_server(self, payload: JsonObject) -> bool:
        """Return whether the tool's name has turgit's server as its prefix."""
        server, _, _ = self.tool_name(payload).rpartition("-")
        return server == "tur"

    def needs_deferred_briefing(self, payload: JsonObject) -> bool:
        """Return True, because no event follows a compaction."""
        return True

    def add_context(self, hook: str, text: str, payload: JsonObject) -> JsonObject:
        """Return the answer that adds context, also in Claude Code's format for a hook from that file."""
        answer: JsonObject = {"additionalContext": text}
        claude_event = payload.get("hook_event_name")
        if isinstance(claude_event, str):
            answer["hookSpecificOutput"] = {"hookEventName": claude_event, "additionalContext": text}
        return answer

    def deny(self, reason: str, payload: JsonObject) -> JsonObject:
        """Return the answer that denies the tool, also in Claude Code's format for a hook from that file."""
        answer: JsonObject = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        if "hook_event_name" in payload:
            answer |= super().deny(reason, payload)
        return answer

    def replace_arguments(self, arguments: JsonObject) -> JsonObject:
        """Return the answer that runs the tool with these arguments instead."""
        return {"modifiedArgs": arguments}


HARNESS = Copilot()
