"""Claude Code."""

from __future__ import annotations

import json
import os

from turgit.harnesses import base, provider_errors
from turgit.harnesses.base import Event, Harness, JsonObject, as_object, first_string, strings

_TRANSCRIPT_TAIL_BYTES = 200_000


class Claude(Harness):
    name = "claude"
    title = "Claude Code"
    headless_line = "claude -p --permission-mode acceptEdits --allowedTools Bash,mcp__tur"

    programs = ("claude",)
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    pid_variable = "CLAUDE_PID"
    other_variables = ("CLAUDE_CODE_CHILD_SESSION",)  # not CLAUDECODE, which a person's IDE terminal has too

    hooks_file = ".claude/settings.json"
    server_file = ".mcp.json"
    shares_server_file = True
    has_status_line = True
    advice = (
        "`tur run --with claude` allows the server's tools for you. "
        "If you run `claude -p` yourself, add: --allowedTools mcp__tur"
    )
    events = (
        Event(base.START, "SessionStart"),  # it fires after a compaction too
        Event(base.EDIT, "PreToolUse", "Edit|Write|MultiEdit|NotebookEdit"),
        Event(base.SHELL, "PreToolUse", "Bash"),
        Event(base.MCP, "PreToolUse", "mcp__tur__.*"),
        Event(base.DELIVER, "PostToolUse"),
        Event(base.DELIVER, "PostToolUseFailure"),
        Event(base.PROMPT, "UserPromptSubmit"),
        Event(base.SUBAGENT, "SubagentStart"),
        Event(base.STOP, "Stop"),
        Event(base.LIMIT, "StopFailure"),
        Event(base.COMPACT, "PreCompact"),
        Event(base.END, "SessionEnd"),
    )

    borrowed_by = ("cursor", "copilot")
    subagent_field = "agent_id"
    path_arguments = ("file_path", "notebook_path")
    reading_tools = (
        "Read",
        "Glob",
        "Grep",
        "WebFetch",
        "WebSearch",
        "TodoWrite",
        "ToolSearch",
        "Agent",
        "Task",
    )

    def folders(self, payload: JsonObject) -> list[str]:
        """Return the agent's folder, which the status line's payload gives under `workspace`."""
        return super().folders(payload) or strings(as_object(payload.get("workspace")).get("current_dir"))

    def hit_usage_limit(self, payload: JsonObject) -> bool:
        """Return whether the agent stopped on a usage limit, by the payload or by the transcript."""
        # `claude -p` ends without firing `StopFailure`, so only the transcript shows the error.
        reply = payload if payload.get("error") else _last_reply(payload)
        if reply.get("error") in ("unknown", "invalid_request"):  # a spend limit is known only by its words
            words = [reply.get(name) for name in ("message", "error_details", "last_assistant_message")]
            return provider_errors.classify(json.dumps(words), 400) == "limit"
        return reply.get("error") in ("rate_limit", "billing_error")


def _last_reply(payload: JsonObject) -> JsonObject:
    """Return the model's last reply in the session's transcript, or an empty object."""
    try:
        with open(first_string(payload.get("transcript_path")), "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TRANSCRIPT_TAIL_BYTES, 0))
            replies = [line for line in file if b'"type":"assistant"' in line]
        return as_object(json.loads(replies[-1]))
    except (OSError, ValueError, IndexError):
        return {}


HARNESS = Claude()
