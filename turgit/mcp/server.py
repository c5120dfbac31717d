"""The server, on the official SDK."""

from __future__ import annotations

import gc
import threading
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from mcp import types
from mcp.server.mcpserver import Context, MCPServer

from turgit import failure, text
from turgit.api import TOOLS
from turgit.api.tool import Effect, Tool
from turgit.errors import UsageError
from turgit.harnesses.instance import Instance
from turgit.mcp import results, sampling
from turgit.mcp.caller import Caller
from turgit.memory.inference import Sampler
from turgit.model.kind import Doc
from turgit.store import index_file
from turgit.version import __version__

INSTRUCTIONS = """\
turgit keeps your tasks, claims and memory in this git repository, across sessions and between agents.
1. Call wake first, and again after compaction: it says where the work stands.
2. start_task gives you a task and a worktree to work in. To stay in this one: claim_task with target_files.
   Leave files that others have claimed alone.
3. As you go: check_task_item, and note what you find out. Use recall before you guess.
4. Done: commit, verify_task, complete_task, land_task. Not done: handover_task with a note. Then sleep.
With no task_id, a tool means your active task. In another worktree, pass its path as cwd."""

_SAMPLE = "sample"
_ASK_A_MODEL = ("sleep", "introspect")
_MOST_AT_ONCE = 64


def _result(value: Doc, is_error: bool = False) -> types.CallToolResult:
    line = text.json_line(value)
    if "\\ud" in line:  # the SDK's writer would die of a lone surrogate, and the server with it
        value = results.in_utf8(value)
        line = text.json_line(value)
    # Some clients show only the text, and some only the structure, so each holds the whole answer.
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=line)]
    return types.CallToolResult(content=content, structured_content=value, is_error=is_error)


def _listed(tool: Tool[..., Any], in_full: bool) -> types.Tool:
    reads = Effect.READS in tool.effects
    annotations = types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=Effect.OVERWRITES in tool.effects,
        idempotent_hint=reads or Effect.IDEMPOTENT in tool.effects,
        open_world_hint=Effect.REACHES_OUT in tool.effects,
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema(in_full),
        annotations=annotations,
    )


class Server(MCPServer[Any]):
    def __init__(self, caller: Caller, all_tools: bool) -> None:
        super().__init__("turgit", instructions=INSTRUCTIONS, version=__version__, log_level="ERROR")
        self._caller, self._all_tools = caller, all_tools
        self._offered = {name: tool for name, tool in TOOLS.items() if all_tools or tool.is_default}
        self._sampling = sampling.Sampling()
        self.add_tool(sampling.sample, _SAMPLE, structured_output=False)
        # The SDK reads and writes the protocol in anyio's shared threads, which calls that wait would use up.
        self._threads = CapacityLimiter(_MOST_AT_ONCE)
        index_file.keep_open()
        gc.freeze()  # a full collection of the SDK's modules would stall a call

    async def list_tools(self) -> list[types.Tool]:
        return [_listed(tool, self._all_tools) for tool in self._offered.values()]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            tool = self._offered.get(name)
            if tool is None:
                hint = (
                    "start the server with --tools all"
                    if name in TOOLS
                    else f"the tools: {', '.join(self._offered)}"
                )
                raise UsageError(f"there is no tool {text.one_line(name, 60)}", hint)
            given = tool.checked(arguments)
            client = context.session.client_params if context else None
            meta = dict(context.request_context.meta or {}) if context else {}
            call = partial(
                self._call, self._caller.meet(client.client_info.name if client else "", meta), tool
            )
            capabilities = context.client_capabilities if context and name in _ASK_A_MODEL else None
            if not (context and capabilities and capabilities.sampling is not None):
                return _result(await call(given))
            ask = partial(self._ask, context)
            outcome = await self._sampling.call(call, ask, given, context)
            return outcome if isinstance(outcome, types.InputRequiredResult) else _result(outcome)
        except Exception as error:
            return _result(failure.as_tur_error(error).envelope(), is_error=True)

    async def _ask(
        self, context: Context[Any, Any], prompt: str
    ) -> types.CallToolResult | types.InputRequiredResult:
        return await super().call_tool(_SAMPLE, {"prompt": prompt}, context)

    async def _call(
        self, harness: Instance, tool: Tool[..., Any], given: Doc, sampler: Sampler | None = None
    ) -> Doc:
        over = threading.Event()

        def call() -> Doc:
            arguments = dict(given)
            ws = self._caller.workspace(harness, arguments.pop("cwd", None), over)
            ws.sampler, ws.by_tool = sampler, True
            # A model pays for all that it gets, so with no limit given a long list is cut, and says so.
            if is_paged := tool.page and "limit" not in arguments:
                arguments["limit"] = tool.page + 1
            result: Any = (
                tool.for_model(ws, **arguments) if tool.for_model else ws.run(tool.operation, **arguments)
            )
            if is_paged and len(result) > tool.page:
                ws.warn(f"these are the first {tool.page}; for more, give a limit")
                del result[tool.page :]
            return results.with_warnings(result, ws.warnings)

        try:
            return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._threads)
        finally:
            over.set()
