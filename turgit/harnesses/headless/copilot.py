"""The event stream of Copilot CLI."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterator

from turgit import log
from turgit.harnesses.headless import base
from turgit.harnesses.headless.base import Json, describe, string
from turgit.harnesses.headless.events import Event, Message, ToolCall, ToolResult, TroubleCause, Usage

_CAUSES: dict[str, TroubleCause] = {"rate_limit": "limit", "quota": "limit", "authentication": "credentials"}
_IGNORED = (
    "session.",
    "user.",
    "system.",
    "model.",
    "subagent.",
    "hook.",
    "permission.",
    "skill.",
    "result",
    "abort",
)
_IGNORED_STEPS = ("assistant.turn_", "assistant.reasoning")


class CopilotStream(base.Stream):
    name = "copilot"
    format_flags = ("--output-format",)
    format = "json"

    def flags(self) -> list[str]:
        if base.option(self.launch.words, "--usage-output-file"):
            return super().flags()
        return [*super().flags(), "--usage-output-file", self._usage_file]

    @property
    def _usage_file(self) -> str:
        return os.path.join(self.launch.scratch_folder, "usage.json")

    def read(self, record: Json) -> Iterator[Event]:
        kind = record["type"]
        data = record.get("data")
        if kind == "assistant.message":
            self.trouble = None
            if data["content"]:
                yield Message(string(data["content"]))
        elif kind == "tool.execution_start":
            yield ToolCall(string(data["toolName"]), describe(data.get("arguments")))
        elif kind == "tool.execution_complete":
            result = data["result"]["content"] if data["success"] else data.get("error")
            exit_code = (data.get("shellExecution") or {}).get("exitCode")
            yield ToolResult(describe(result), not data["success"] or bool(exit_code))
        elif kind == "model.call_failure" and data.get("source", "top_level") == "top_level":
            yield base.retry_or_give_up(
                data.get("errorMessage") or "connection error", data.get("statusCode")
            )
        elif kind == "session.error":
            found = base.trouble(data["message"], data.get("statusCode"))
            yield dataclasses.replace(found, cause=found.cause or _CAUSES.get(data.get("errorType")))
        elif not record.get("ephemeral") and not kind.startswith((*_IGNORED, *_IGNORED_STEPS)):
            raise LookupError(kind)

    def finish(self, exit_code: int | None) -> Iterator[Event]:
        with log.ignoring(OSError, *base.UNEXPECTED), open(self._usage_file, "rb") as file:
            usages = [model["usage"] for model in json.load(file)["modelMetrics"].values()]
            yield Usage(base.add_tokens(usages, ["inputTokens"], ["outputTokens"]))


STREAM = CopilotStream
