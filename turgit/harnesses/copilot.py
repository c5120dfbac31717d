"""GitHub Copilot CLI. Its own hooks get camelCase payloads, and those that it takes from Claude Code snake_case."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from turgit.harnesses import base, patch
from turgit.harnesses.base import Event, Harness, as_object, strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc

_EDITORS = ("edit", "create", "str_replace_editor", "apply_patch")


class Copilot(Harness):
    name, title = "copilot", "Copilot CLI"

    programs = ("copilot",)
    session_variables = ("COPILOT_AGENT_SESSION_ID",)
    other_variables = ("COPILOT_CLI",)

    hooks_file = ".github/hooks/tur.json"
    hooks_format = 1
    server_file = ".mcp.json"
    events = (
        Event(base.START, "sessionStart"),
        Event(base.EDIT, "preToolUse", "|".join(_EDITORS), former_matcher="edit|create|apply_patch"),
        Event(base.SHELL, "preToolUse", "bash|powershell"),
        Event(base.MCP, "preToolUse", "tur-.*"),
        Event(base.DELIVER, "postToolUse", former_hook=base.REBRIEF),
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

    def hook_entry(self, event: Event, command: str, seconds: int) -> Doc:
        return {"type": "command", "bash": command, "powershell": command, "timeoutSec": seconds}

    def server_entry(self, safe_tools: Sequence[str]) -> Doc:
        # Claude Code reads this file too, so the server must go by the name that its client gives.
        return super().server_entry(safe_tools) | {"args": []}

    def advice(self, git_folders: Sequence[str]) -> list[str]:
        return ["In a folder that it doesn't trust, Copilot skips both without a word."]

    def sent(self, payload: Doc, env: Mapping[str, str]) -> bool:
        return "timestamp" in payload and bool(env.get("COPILOT_CLI") or not env.get("CLAUDE_PID"))

    def arguments(self, payload: Doc) -> Doc:
        """They may come as JSON text, and a patch comes as plain text."""
        given = payload.get("toolArgs", payload.get("tool_input"))
        try:
            return as_object(json.loads(given) if isinstance(given, str) else given)
        except (ValueError, RecursionError):
            return {"patch": given}

    def tool(self, payload: Doc) -> str:
        return (base.first_id(payload.get("toolName"), payload.get("tool_name")) or "").lower()

    def shell_command(self, payload: Doc) -> str:
        command = self.arguments(payload).get("command")
        return command if isinstance(command, str) and self.tool(payload) in ("bash", "powershell") else ""

    def edited(self, payload: Doc) -> list[str]:
        given = self.arguments(payload)
        # Some versions ignore the matcher, and a tool that only reads has a path too.
        if self.tool(payload) not in (*_EDITORS, "write") or given.get("command") == "view":
            return []
        patched = patch.files(given.get("input")) + patch.files(given.get("patch"))
        return strings(given.get("path"), given.get("file_path")) + patched

    def calls_our_server(self, payload: Doc) -> bool:
        server, _, _ = self.tool(payload).rpartition("-")
        return server == "tur"

    def owes_briefing(self, payload: Doc) -> bool:
        return True

    def tell(self, hook: str, words: str, payload: Doc) -> Doc:
        answer: Doc = {"additionalContext": words}
        if isinstance(borrowed := payload.get("hook_event_name"), str):
            answer["hookSpecificOutput"] = {"hookEventName": borrowed, "additionalContext": words}
        return answer

    def deny(self, reason: str, payload: Doc) -> Doc:
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return verdict | (super().deny(reason, payload) if "hook_event_name" in payload else {})

    def with_arguments(self, arguments: Doc) -> Doc:
        return {"modifiedArgs": arguments}


HARNESS = Copilot()
