"""OpenCode. It has no hooks file, so our plugin, `hooks/opencode.js`, makes the payloads and reads the answers."""

from __future__ import annotations

from turgit.harnesses import base, patch
from turgit.harnesses.base import Event, Harness, JsonObject, strings


class OpenCode(Harness):
    name = "opencode"
    title = "OpenCode"
    # The stream omits what subagents use, and the request that makes up a title.
    headless_line = """OPENCODE_PERMISSION='{"task":"deny"}' opencode run --title turgit"""

    programs = ("opencode",)
    pid_variable = "OPENCODE_PID"

    hooks_file = ".opencode/plugins/tur.js"
    plugin = "opencode.js"
    events = (
        Event(base.START, "experimental.chat.system.transform"),
        Event(base.SUBAGENT, "experimental.chat.system.transform"),
        Event(base.EDIT, "tool.execute.before"),
        Event(base.SHELL, "tool.execute.before"),
        Event(base.DELIVER, "tool.execute.after"),
        Event(base.PROMPT, "chat.message"),
        Event(base.COMPACT, "experimental.session.compacting"),
        Event(base.END, "dispose"),
    )

    subagent_field = "agent_id"
    shell_tools = ("bash", "")
    server_prefix = "tur_"
    reading_tools = ("read", "glob", "grep", "list", "webfetch", "websearch", "todowrite", "task", "skill")

    def edited_files(self, payload: JsonObject) -> list[str]:
        """Return the files that an edit tool names, directly or in a patch."""
        arguments = self.arguments(payload)
        return strings(arguments.get("filePath")) + patch.files(arguments.get("patchText"))

    def add_context(self, hook: str, text: str, payload: JsonObject) -> JsonObject:
        """Return the answer that makes the plugin add text to the model's context."""
        return {"context": text}

    def deny(self, reason: str, payload: JsonObject) -> JsonObject:
        """Return the answer that makes the plugin stop the tool."""
        return {"deny": reason}


HARNESS = OpenCode()
