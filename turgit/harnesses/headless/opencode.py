"""The event stream of `opencode run`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from turgit import log
from turgit.harnesses.headless import base
from turgit.harnesses.headless.base import Json, amount, describe, string
from turgit.harnesses.headless.events import Event, Message, Tokens, ToolCall, ToolResult, Trouble, Usage

_FAILED_REQUEST = r'level=ERROR .*message="stream error" .*small=false .*error\.error="(?:AI_\w+: )?(.*)"'


class OpenCodeStream(base.Stream):
    name = "opencode"
    cost = "live"
    headless_words = ("run",)
    format_flags = ("--format",)
    format = "json"

    def __init__(self, launch: base.Launch) -> None:
        super().__init__(launch)
        self._tokens = Tokens(0, 0)
        self._cost_usd: float | None = 0.0
        self._used_subagent = False

    def flags(self) -> list[str]:
        """Return the flags for the stream, and for the log of errors, which alone shows a retry."""
        flags = super().flags()
        if "--print-logs" not in self.launch.words:
            flags.append("--print-logs")
        if not base.option(self.launch.words, "--log-level"):
            flags += ["--log-level", "ERROR"]
        return flags

    def variables(self) -> dict[str, str]:
        """Return the setting that turns subagents off under a budget."""
        if self.launch.budget_usd is not None:
            with log.ignoring(*base.UNEXPECTED):
                permissions = json.loads(self.launch.env.get("OPENCODE_PERMISSION") or "{}")
                return {"OPENCODE_PERMISSION": json.dumps(permissions | {"task": "deny"})}
        return {}

    def read(self, record: Json) -> Iterator[Event]:
        kind = record["type"]
        if kind == "step_start":
            self.trouble = None
        elif kind == "text":
            yield Message(string(record["part"]["text"]))
        elif kind == "tool_use":
            tool = string(record["part"]["tool"])
            state = record["part"]["state"]
            self._used_subagent |= tool == "task"
            failed = state["status"] == "error" or bool((state.get("metadata") or {}).get("exit"))
            yield ToolCall(tool, describe(state["input"]))
            yield ToolResult(describe(state.get("output") or state.get("error")), failed)
        elif kind == "step_finish":
            yield self._add_step(record["part"])
        elif kind == "error":
            data = record["error"].get("data") or {}
            status = 401 if record["error"].get("name") == "ProviderAuthError" else data.get("statusCode")
            yield base.trouble(data.get("message") or record["error"]["name"], status)
        elif kind != "reasoning":
            raise LookupError(kind)

    def _add_step(self, step: Json) -> Usage:
        counts = step["tokens"] | (step["tokens"].get("cache") or {})
        used = base.add_tokens([counts], ("input", "read", "write"), ("output", "reasoning"))
        cost = amount(step.get("cost") or 0)
        self._tokens = Tokens(self._tokens.input + used.input, self._tokens.output + used.output)
        if self._used_subagent:
            return Usage(None, None)
        if self._cost_usd is None or (any(used) and not cost):  # it says 0 for a model whose price it lacks
            self._cost_usd = None
        else:
            self._cost_usd = round(self._cost_usd + cost, 9)
        return Usage(self._tokens, self._cost_usd)

    def read_log(self, line: str) -> Trouble | None:
        if self.trouble and not self.trouble.is_retrying:  # stdout was quicker, and has the final error
            return None
        failed = re.search(_FAILED_REQUEST, line[:4000])
        return base.retry_or_give_up(failed[1]) if failed else None


STREAM = OpenCodeStream
