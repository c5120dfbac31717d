"""Gemini CLI."""

from __future__ import annotations

from collections.abc import Sequence

from turgit.harnesses import base
from turgit.harnesses.base import Event, Harness, JsonObject


class Gemini(Harness):
    name = "gemini"
    title = "Gemini CLI"
    # With `--skip-trust` in place of the variable, it would not start turgit's server.
    headless_line = (
        "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode auto_edit"
        " --allowed-tools 'run_shell_command,mcp_tur_*'"
    )

    programs = ("gemini",)
    session_variables = (
        "GEMINI_SESSION_ID",
    )  # only its hooks have this, so its shell is known by the process
    other_variables = ("GEMINI_CLI",)

    hooks_file = server_file = ".gemini/settings.json"
    advice = (
        "Its shell turns git's hooks off, so turgit puts an `export` before each git commit or push, to run "
        "its own gates. If you allow shell commands by name, allow run_shell_command(export) too."
    )
    events = (
        Event(base.START, "SessionStart"),
        Event(base.EDIT, "BeforeTool", "^(write_file|replace)$"),
        Event(base.SHELL, "BeforeTool", "^run_shell_command$"),
        Event(base.MCP, "BeforeTool", "^mcp_tur_.*"),
        Event(base.SUBAGENT, "BeforeTool", "^invoke_agent$"),
        Event(base.DELIVER, "AfterTool"),
        Event(base.PROMPT, "BeforeAgent"),
        Event(base.STOP, "AfterAgent"),
        Event(base.COMPACT, "PreCompress"),
        Event(base.END, "SessionEnd"),
    )

    turns_git_hooks_off = True
    shell_tools = ("run_shell_command", "")
    shell_folder_argument = "dir_path"
    server_prefix = "mcp_tur_"
    reading_tools = (
        "read_file",
        "read_many_files",
        "list_directory",
        "glob",
        "grep_search",
        "web_fetch",
        "write_todos",
    )
    extra_arguments = ("wait_for_previous",)

    def hook_entry(self, event: Event, command: str, timeout_seconds: int) -> JsonObject:
        """Return a named entry for one event, with the timeout in milliseconds."""
        hook = {"name": f"tur-{event.hook}", "type": "command", "command": command}
        return {"hooks": [{**hook, "timeout": timeout_seconds * 1000}]}

    def server_entry(self, safe_tools: Sequence[str]) -> JsonObject:
        """Return the entry for turgit's MCP server."""
        return {"command": "tur-mcp", "args": ["--harness", self.name]}

    def ends_subagent(self, payload: JsonObject) -> bool:
        """Return whether the tool that just ran was a subagent."""
        return payload.get("tool_name") == "invoke_agent"

    def calls_our_server(self, payload: JsonObject) -> bool:
        """Return whether the tool is turgit's. The matcher also fits a server named `tur_something`."""
        return base.as_object(payload.get("mcp_context")).get("server_name") in ("tur", None)

    def needs_deferred_briefing(self, payload: JsonObject) -> bool:
        """Return whether the user asked to compress. The automatic event fires on every turn, in any case."""
        return payload.get("trigger") == "manual"

    def add_context(self, hook: str, text: str, payload: JsonObject) -> JsonObject:
        """Return the answer that shows text: in a subagent's prompt, to the user, or in the context."""
        if (
            hook == base.SUBAGENT
        ):  # Gemini has no event for this, so the text goes before the subagent's prompt
            arguments = self.arguments(payload)
            return self.replace_arguments({**arguments, "prompt": f"{text}\n\n{arguments.get('prompt', '')}"})
        if hook in (base.EDIT, base.SHELL):  # before a tool, only a denial reaches the model
            return {"systemMessage": text}
        return super().add_context(hook, text, payload)

    def deny(self, reason: str, payload: JsonObject) -> JsonObject:
        """Return the answer that keeps the tool from running."""
        return {"decision": "deny", "reason": reason}

    def replace_arguments(self, arguments: JsonObject) -> JsonObject:
        """Return the answer that runs the tool with these arguments instead."""
        return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}}

    def block_stop(self, reason: str) -> JsonObject:
        """Return the answer that keeps the agent from stopping, which has the form of a denial."""
        return self.deny(reason, {})


HARNESS = Gemini()
