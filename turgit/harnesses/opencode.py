"""OpenCode. It has no hooks file, so our plugin, `hooks/opencode.js`, makes the payloads and reads the answers."""

from __future__ import annotations

from turgit.harnesses import base, patch
from turgit.harnesses.base import Event, Harness, strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc


class OpenCode(Harness):
    name, title = "opencode", "OpenCode"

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
    shell_tool, server_prefix = "bash", "tur_"
    reading_tools = ("read", "glob", "grep", "list", "webfetch", "websearch", "todowrite", "task", "skill")

    def edited(self, payload: Doc) -> list[str]:
        given = self.arguments(payload)
        return strings(given.get("filePath")) + patch.files(given.get("patchText"))

    def tell(self, hook: str, words: str, payload: Doc) -> Doc:
        return {"context": words}

    def deny(self, reason: str, payload: Doc) -> Doc:
        return {"deny": reason}


HARNESS = OpenCode()
