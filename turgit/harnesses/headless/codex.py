"""The event stream of `codex exec`."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Iterator

from turgit import log
from turgit.harnesses.headless import base
from turgit.harnesses.headless.base import Json, describe, string
from turgit.harnesses.headless.events import Event, Message, Output, ToolCall, ToolResult, Usage

_SESSION_TAIL_BYTES = 1_000_000
_ITEM_FIELDS = ("id", "type", "status")


class CodexStream(base.Stream):
    name = "codex"
    headless_words = ("exec", "e")
    format_flags = ()
    format = ""

    def __init__(self, launch: base.Launch) -> None:
        super().__init__(launch)
        self._threads: set[str] = set()
        self._running_items: set[str] = set()
        self._has_usage = False

    def flags(self) -> list[str]:
        return [] if "--json" in self.launch.words else ["--json"]

    def read(self, record: Json) -> Iterator[Event]:
        kind = record["type"]
        if kind in ("item.started", "item.completed"):
            yield from self._read_item(record["item"], is_done=kind == "item.completed")
        elif kind == "thread.started":
            self._threads.add(string(record["thread_id"]))
        elif kind == "turn.completed":
            self.trouble = None
            yield Usage(base.add_tokens([record["usage"]], ["input_tokens"], ["output_tokens"]))
            self._has_usage = True
        elif kind == "error":
            yield base.trouble(record["message"], is_retrying=record["message"].startswith("Reconnecting"))
        elif kind == "turn.failed":
            if not self.trouble or self.trouble.text != record["error"]["message"]:
                yield base.trouble(record["error"]["message"])
        elif kind not in ("turn.started", "item.updated"):
            raise LookupError(kind)

    def _read_item(self, item: Json, is_done: bool) -> Iterator[Event]:
        kind = item["type"]
        if kind == "error":  # only a warning
            yield Output(string(item["message"]) + "\n")
        elif kind == "agent_message":
            if is_done:
                yield Message(string(item["text"]))
        elif kind not in ("reasoning", "todo_list"):
            self._threads.update(map(string, item.get("receiver_thread_ids") or ()))
            if item["id"] not in self._running_items:
                self._running_items.add(item["id"])
                yield _tool_call(item)
            if is_done:
                self._running_items.remove(item["id"])
                result = item.get("aggregated_output") or item.get("error") or item.get("result")
                yield ToolResult(describe(result), item.get("status") in ("failed", "declined"))

    def finish(self, exit_code: int | None) -> Iterator[Event]:
        """Yield the tokens from the session files, since the stream omits those of a failed turn and of subagents."""
        if not self._threads or (self._has_usage and len(self._threads) == 1):
            return
        with log.ignoring(OSError, *base.UNEXPECTED):
            usages = [self._saved_usage(thread) for thread in self._threads]
            yield Usage(base.add_tokens(usages, ["input_tokens"], ["output_tokens"]))

    def _saved_usage(self, thread: str) -> Json:
        env = self.launch.env
        home = env.get("CODEX_HOME") or os.path.join(env.get("HOME") or os.path.expanduser("~"), ".codex")
        pattern = os.path.join(glob.escape(home), "sessions/*/*/*", f"*-{glob.escape(thread)}.jsonl")
        with open(glob.glob(pattern)[0], "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _SESSION_TAIL_BYTES, 0))
            counts = [line for line in file if b'"total_token_usage":{' in line]
        return json.loads(counts[-1])["payload"]["info"]["total_token_usage"]


def _tool_call(item: Json) -> ToolCall:
    if item["type"] == "command_execution":
        return ToolCall("shell", string(item["command"]))
    if item["type"] == "file_change":
        return ToolCall("apply_patch", describe([change["path"] for change in item["changes"]]))
    if "tool" in item:
        return ToolCall(string(item["tool"]), describe(item.get("arguments") or item.get("prompt")))
    return ToolCall(
        string(item["type"]), describe({name: item[name] for name in item if name not in _ITEM_FIELDS})
    )


STREAM = CodexStream
