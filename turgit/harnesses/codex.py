"""Codex."""

from __future__ import annotations

import json
from collections.abc import Sequence

from turgit.harnesses import base, patch
from turgit.harnesses.base import Event, Harness, JsonObject, first_id


class Codex(Harness):
    name = "codex"
    title = "Codex"
    # The sandbox keeps git's folders read-only unless each is named.
    headless_line = (
        'codex exec --sandbox workspace-write --add-dir "$(git rev-parse --git-dir)"'
        ' --add-dir "$(git rev-parse --git-common-dir)" -'
    )

    programs = ("codex",)
    # A subagent has a thread of its own, and its parent's session. Older versions give only the thread.
    session_variables = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")

    hooks_file = ".codex/hooks.json"
    server_file = ".codex/config.toml"
    # Without this, `codex exec` starts before the server is up. Marking the server as `required` would do too,
    # but then Codex would refuse to start for a teammate who doesn't have turgit.
    server_settings = {"mcp_optional_startup_grace_ms": 10_000}  # noqa: RUF012
    # There is no `mcp` hook: Codex lets a hook change a tool's arguments only if it also allows the call.
    events = (
        Event(base.START, "SessionStart"),  # it fires after a compaction too
        Event(base.EDIT, "PreToolUse", "apply_patch"),
        Event(base.SHELL, "PreToolUse", "Bash"),
        Event(base.DELIVER, "PostToolUse"),
        Event(base.PROMPT, "UserPromptSubmit"),
        Event(base.SUBAGENT, "SubagentStart"),
        Event(base.STOP, "Stop"),
        Event(base.COMPACT, "PreCompact"),
        Event(base.END, "SessionEnd"),
    )

    subagent_field = "agent_id"
    reading_tools = ("update_plan", "view_image", "web_search", "tool_search")

    def server_entry(self, safe_tools: Sequence[str]) -> JsonObject:
        """Return the server's entry with the safe tools approved, since `codex exec` refuses any other.

        The tools are named one by one. The server runs outside the sandbox, so a tool that runs a command must
        never be approved by default, not even one that a later release adds.
        """
        return {
            "command": "tur-mcp",
            "args": ["--harness", self.name],
            "env_vars": ["TUR_AGENT_ID", "TUR_HOME"],  # a server gets only the variables that are listed
            "tools": {name: {"approval_mode": "approve"} for name in safe_tools},
        }

    def setup_notes(self, git_folders: Sequence[str]) -> list[str]:
        """Return how to approve the hooks, and how to make the git folders writable in the sandbox."""
        return [
            "Codex skips a hook until you have approved it under /hooks.",
            "Its sandbox makes the git folder read-only, so neither `git commit` nor `tur` can write from its "
            "shell; the MCP tools can. To allow it in this worktree, add to ~/.codex/config.toml:\n"
            f"  [sandbox_workspace_write]\n  writable_roots = {json.dumps(git_folders, ensure_ascii=False)}",
        ]

    def session_of_call(self, meta: JsonObject) -> str | None:
        """Return the session, or else the thread, that an MCP call comes from."""
        return first_id(meta.get("sessionId"), meta.get("threadId"))

    def edited_files(self, payload: JsonObject) -> list[str]:
        """Return the files that a patch changes, whether it goes to `apply_patch` or to the shell."""
        return patch.files(self.arguments(payload).get("command"))


HARNESS = Codex()
