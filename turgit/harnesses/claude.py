"""Claude Code."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from turgit.harnesses import base
from turgit.harnesses.base import Event, Harness, as_object, strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc


_TAIL_BYTES = 200_000


class Claude(Harness):
    name, title = "claude", "Claude Code"

    programs = ("claude",)
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    pid_variable = "CLAUDE_PID"
    other_variables = ("CLAUDE_CODE_CHILD_SESSION",)  # not CLAUDECODE, which a person's IDE terminal has too

    hooks_file = ".claude/settings.json"
    server_file = ".mcp.json"
    has_status_line = True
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

    def server_entry(self, safe_tools: Sequence[str]) -> Doc:
        # Copilot reads this file too, so the server must go by the name that its client gives.
        return super().server_entry(safe_tools) | {"args": []}

    def advice(self, git_folders: Sequence[str]) -> list[str]:
        return ["For `claude -p`, allow the server's tools: --allowedTools mcp__tur"]

    def folders(self, payload: Doc) -> list[str]:
        return super().folders(payload) or strings(as_object(payload.get("workspace")).get("current_dir"))

    def hit_limit(self, payload: Doc) -> bool:
        """`claude -p` ends without a word to `StopFailure`, so at the end the transcript's last reply tells."""
        return (payload.get("error") or _last_reply(payload).get("error")) in ("rate_limit", "billing_error")

    def edited(self, payload: Doc) -> list[str]:
        return strings(*map(self.arguments(payload).get, ("file_path", "notebook_path")))


def _last_reply(payload: Doc) -> Doc:
    try:
        with open(next(iter(strings(payload.get("transcript_path"))), ""), "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            replies = [line for line in file if b'"type":"assistant"' in line]
        return as_object(json.loads(replies[-1]))
    except (OSError, ValueError, IndexError):
        return {}


HARNESS = Claude()
