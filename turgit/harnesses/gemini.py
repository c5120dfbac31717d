"""Gemini CLI."""

from __future__ import annotations

from collections.abc import Sequence

from turgit.harnesses import base
from turgit.harnesses.base import Event, Harness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc


class Gemini(Harness):
    name, title = "gemini", "Gemini CLI"

    programs = ("gemini",)
    session_variables = ("GEMINI_SESSION_ID",)  # only its hooks have this, so its shell goes by the process
    other_variables = ("GEMINI_CLI",)

    hooks_file = server_file = ".gemini/settings.json"
    events = (
        Event(base.START, "SessionStart"),
        Event(base.EDIT, "BeforeTool", "^(write_file|replace)$"),
        Event(base.SHELL, "BeforeTool", "^run_shell_command$"),
        Event(base.MCP, "BeforeTool", "^mcp_tur_.*"),
        Event(base.SUBAGENT, "BeforeTool", "^invoke_agent$"),
        Event(base.DELIVER, "AfterTool"),
        Event(base.PROMPT, "BeforeAgent", former_hook=base.REBRIEF),
        Event(base.STOP, "AfterAgent"),
        Event(base.COMPACT, "PreCompress"),
        Event(base.END, "SessionEnd"),
    )

    turns_git_hooks_off = True
    shell_tool, server_prefix = "run_shell_command", "mcp_tur_"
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

    def hook_entry(self, event: Event, command: str, seconds: int) -> Doc:
        name, milliseconds = f"tur-{event.hook}", seconds * 1000
        return {"hooks": [{"name": name, "type": "command", "command": command, "timeout": milliseconds}]}

    def server_entry(self, safe_tools: Sequence[str]) -> Doc:
        return {"command": "tur-mcp", "args": ["--harness", self.name]}

    def advice(self, git_folders: Sequence[str]) -> list[str]:
        return [
            "Its shell turns git's hooks off, so turgit puts an `export` before each git commit or push, to run "
            "its own gates. If you allow shell commands by name, allow run_shell_command(export) too."
        ]

    def shell_folder(self, payload: Doc) -> str:
        return next(iter(base.strings(self.arguments(payload).get("dir_path"))), "")

    def ends_subagent(self, payload: Doc) -> bool:
        return payload.get("tool_name") == "invoke_agent"

    def calls_our_server(self, payload: Doc) -> bool:
        # The matcher also fits the tools of a server that is named tur_something.
        return base.as_object(payload.get("mcp_context")).get("server_name") in ("tur", None)

    def owes_briefing(self, payload: Doc) -> bool:
        # The automatic event fires on every turn, before Gemini decides whether to compress at all.
        return payload.get("trigger") == "manual"

    def tell(self, hook: str, words: str, payload: Doc) -> Doc:
        if hook == base.SUBAGENT:  # it has no event for that, so the words go before the subagent's prompt
            given = self.arguments(payload)
            return self.with_arguments({**given, "prompt": f"{words}\n\n{given.get('prompt', '')}"})
        if hook in (base.EDIT, base.SHELL):  # before a tool, only a denial reaches the model
            return {"systemMessage": words}
        return super().tell(hook, words, payload)

    def deny(self, reason: str, payload: Doc) -> Doc:
        return {"decision": "deny", "reason": reason}

    def with_arguments(self, arguments: Doc) -> Doc:
        return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}}

    def hold_back(self, reason: str) -> Doc:
        return self.deny(reason, {})


HARNESS = Gemini()
