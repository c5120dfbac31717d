"""The event stream of `claude -p`."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Iterator

from turgit import log
from turgit.harnesses.headless import base
from turgit.harnesses.headless.base import Json, amount, describe, string
from turgit.harnesses.headless.events import (
    Event,
    Message,
    ToolCall,
    ToolResult,
    Trouble,
    TroubleCause,
    Usage,
)

_CAUSES: dict[str, TroubleCause] = {
    "rate_limit": "limit",
    "billing_error": "limit",
    "authentication_failed": "credentials",
    "server_error": "outage",
    "overloaded": "outage",
}
_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_IGNORED = ("system", "stream_event", "tool_progress", "tool_use_summary", "auth_status", "prompt_suggestion")


class ClaudeStream(base.Stream):
    name = "claude"
    cost = "at_end"
    headless_words = ("-p", "--print")
    format_flags = ("--output-format",)
    format = "stream-json"

    _resets_at: float | None = None

    def flags(self) -> list[str]:
        flags = super().flags()
        if "--verbose" not in self.launch.words:
            flags.append("--verbose")
        if self._share_is_the_limit():
            flags += ["--max-budget-usd", f"{max(self.launch.budget_usd or 0, 1e-6):.6f}"]
        return flags

    def _share_is_the_limit(self) -> bool:
        """Return whether the attempt has a share of a budget, and the command line no lower limit of its own."""
        if self.launch.budget_usd is None:
            return False
        with log.ignoring(ValueError):
            return self.launch.budget_usd <= float(
                base.option(self.launch.words, "--max-budget-usd") or "inf"
            )
        return True

    def read(self, record: Json) -> Iterator[Event]:
        kind = record["type"]
        if kind == "assistant" and record.get("error"):
            yield self._error(describe(record["message"]["content"]), record)
        elif kind in ("assistant", "user"):
            yield from _read_blocks(record["message"]["content"], is_reply=kind == "assistant")
        elif kind == "result":
            yield from self._read_result(record)
        elif kind == "rate_limit_event":
            limit = record["rate_limit_info"]
            is_rejected = limit["status"] == "rejected" and limit.get("resetsAt")
            self._resets_at = amount(limit["resetsAt"]) if is_rejected else None
        elif record.get("subtype") == "api_retry":
            status = record.get("error_status")
            words = f"{record['error']} ({status})" if status else "connection error"
            yield base.trouble(words, status, is_retrying=True)
        elif kind not in _IGNORED:
            raise LookupError(kind)

    def _error(self, words: str, record: Json) -> Trouble:
        found = base.trouble(words, record.get("api_error_status"))
        cause = found.cause or _CAUSES.get(record.get("error"))
        resets_at = found.resets_at
        if cause == "limit" and self._resets_at and self._resets_at > time.time():
            resets_at = self._resets_at
        return dataclasses.replace(found, cause=cause, resets_at=resets_at)

    def _read_result(self, record: Json) -> Iterator[Event]:
        # After an error of the API the subtype is `success`, and the last reply has told the cause already.
        if record.get("subtype") == "error_max_budget_usd":
            yield Trouble("budget" if self._share_is_the_limit() else None, "it reached --max-budget-usd")
        elif record.get("is_error") and (self.trouble is None or self.trouble.is_retrying):
            words = record.get("result") or describe(record.get("errors")) or record["subtype"]
            yield self._error(string(words), record)
        # Unlike `usage`, `modelUsage` includes the subagents.
        if "modelUsage" in record:
            tokens = base.add_tokens(list(record["modelUsage"].values()), _INPUTS, ["outputTokens"])
        else:
            inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            tokens = base.add_tokens([record["usage"]], inputs, ["output_tokens"])
        cost = record.get("total_cost_usd")
        yield Usage(tokens, None if cost is None else round(amount(cost), 9))


def _read_blocks(blocks: Json, is_reply: bool) -> Iterator[Event]:
    if isinstance(blocks, str):
        blocks = [{"type": "text", "text": blocks}]
    for block in blocks:
        if block["type"] == "text" and is_reply:
            yield Message(string(block["text"]))
        elif block["type"] == "tool_use":
            yield ToolCall(string(block["name"]), describe(block["input"]))
        elif block["type"] == "tool_result":
            yield ToolResult(describe(block.get("content")), bool(block.get("is_error")))


STREAM = ClaudeStream
