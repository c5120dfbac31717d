"""The MCP server, built on the official SDK: it lists the tools and runs their calls."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from mcp import types
from mcp.server.mcpserver import MCPServer

from turgit import failure, git_folder, log, text
from turgit.api import TOOLS
from turgit.api.tool import Effect, Tool
from turgit.errors import UsageError
from turgit.harnesses.instance import Instance
from turgit.mcp import results, sampling
from turgit.mcp.caller import Caller
from turgit.mcp.results import ToolResult
from turgit.mcp.sampling import CallContext
from turgit.memory.prompts import Sampler
from turgit.model.kind import Doc
from turgit.runtime import assignments, roles
from turgit.store import index_pool
from turgit.store.local import Local
from turgit.store.view import Assignment
from turgit.version import __version__

INSTRUCTIONS = """\
turgit keeps your tasks, claims and memory in this git repository, across sessions and between agents.
1. Call wake first, and again after compaction: it says where the work stands.
2. start_task gives you a task and a worktree to work in. To stay in this one: claim_task with target_files.
   Leave files that others have claimed alone.
3. As you go: check_task_item, and note what you find out. Use recall before you guess.
4. Done: commit, verify_task, complete_task, land_task. Not done: handover_task with a note. Then sleep.
With no task_id, a tool means your active task. In another worktree, pass its path as cwd."""
_ROLE_INSTRUCTIONS = {
    "worker": """\
A runner gave you one task, and its worktree. wake says where the work stands.
As you go: check_task_item, and note what you find out. Use recall before you guess.
Done: commit, verify_task, complete_task, and stop. Not done: handover_task with a note.
If a person must decide: ask.""",
    "reviewer": "You review one task. Read it with show_task and task_diff, and give your verdict with review_task.",
    "planner": "You write a plan. These tools only read the project's tasks and memory.",
}

_SAMPLE = "sample"
_SAMPLING_TOOLS = ("sleep", "introspect")
_MAX_THREADS = 64


def _result(value: ToolResult, is_error: bool = False) -> types.CallToolResult:
    """Return a JSON object as an MCP result, both as text and as structured content."""
    line = text.json_line(value)
    if "\\ud" in line:  # a lone surrogate would crash the SDK's writer, and so the server
        value = results.in_utf8(value)
        line = text.json_line(value)
    # Some clients show only the text, and some only the structure, so each holds the whole answer.
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=line)]
    return types.CallToolResult(content=content, structured_content=value, is_error=is_error)


def _definition(tool: Tool[..., object], in_full: bool) -> types.Tool:
    """Return a tool's entry in the tool list: its name, description, schema and annotations."""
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


def _assignment_in(folder: str) -> Assignment | None:
    """Return the role of the client that started this server, if it is a runner's agent."""
    common_dir = git_folder.common_dir(folder)
    return (
        assignments.of_this_process(Local(os.path.join(common_dir, "tur")), os.environ)
        if common_dir
        else None
    )


def _can_sample(context: CallContext) -> bool:
    capabilities = context.client_capabilities
    return capabilities is not None and capabilities.sampling is not None


class Server(MCPServer[Any]):
    """Serves turgit's tools to one client."""

    def __init__(self, folder: str, agent_id: str | None, harness_name: str | None, all_tools: bool) -> None:
        assignment = _assignment_in(folder)
        instructions = _ROLE_INSTRUCTIONS[assignment.role] if assignment else INSTRUCTIONS
        super().__init__("turgit", instructions=instructions, version=__version__, log_level="ERROR")
        self._caller = Caller(folder, agent_id, harness_name)
        self._all_tools = all_tools
        self._offered = {name: tool for name, tool in TOOLS.items() if all_tools or tool.is_default}
        if assignment:
            # A reviewer needs two tools that are not among the default ones.
            extra = ("task_diff", "review_task") if assignment.role == "reviewer" else ()
            tools = self._offered | {name: TOOLS[name] for name in extra}
            self._offered = {
                name: tool for name, tool in tools.items() if roles.may_run(assignment, tool.commands[0])
            }
        self._assignment = assignment
        self._sampling = sampling.Sampling()
        self.add_tool(sampling.sample, _SAMPLE, structured_output=False)
        # The SDK reads and writes the protocol in anyio's shared threads, which calls that wait would use up.
        self._threads = CapacityLimiter(_MAX_THREADS)
        gc.freeze()  # a full collection of the SDK's modules would stall a call

    def serve(self) -> None:
        """Answer the client on stdio until it disconnects."""
        with index_pool.enabled():
            self.run()

    async def list_tools(self) -> list[types.Tool]:
        """Return the definitions of the tools that are offered."""
        return [_definition(tool, self._all_tools) for tool in self._offered.values()]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: CallContext | None = None
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Run a tool, and return its result or the JSON of its error."""
        try:
            tool = self._find_tool(name)
            log.debug("calling %s with %s", name, ", ".join(arguments) or "no arguments")
            given = tool.checked(arguments)
            call = partial(self._call, self._identify(context), tool)
            if context is None or name not in _SAMPLING_TOOLS or not _can_sample(context):
                return _result(await call(given))
            outcome = await self._sampling.call(call, partial(self._ask, context), given, context)
            return outcome if isinstance(outcome, types.InputRequiredResult) else _result(outcome)
        except Exception as error:
            log.debug("%s failed with %s: %s", name, type(error).__name__, error)
            return _result(failure.as_tur_error(error).envelope(), is_error=True)

    def _find_tool(self, name: str) -> Tool[..., object]:
        if name in self._offered:
            return self._offered[name]
        hint = f"the tools: {', '.join(self._offered)}"
        if name in TOOLS:
            roles.require_command(self._assignment, TOOLS[name].commands[0], {})
            hint = "start the server with --tools all"
        raise UsageError(f"there is no tool {text.one_line(name, 60)}", hint)

    def _identify(self, context: CallContext | None) -> Instance:
        """Return the harness that a call comes from."""
        if context is None:
            return self._caller.identify("", {})
        client = context.session.client_params
        client_name = client.client_info.name if client else ""
        return self._caller.identify(client_name, dict(context.request_context.meta or {}))

    async def _ask(
        self, context: CallContext, prompt: str
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Send a prompt to the client's model."""
        return await super().call_tool(_SAMPLE, {"prompt": prompt}, context)

    async def _call(
        self, harness: Instance, tool: Tool[..., object], given: Doc, sampler: Sampler | None = None
    ) -> ToolResult:
        """Run a tool's operation in a thread, and return its result with any warnings."""
        cancelled = threading.Event()

        def call() -> ToolResult:
            arguments = dict(given)
            ws = self._caller.workspace(harness, arguments.pop("cwd", None), cancelled)
            roles.require_command(ws.identity.assignment, tool.commands[0], arguments)
            ws.sampler = sampler
            ws.by_tool = True
            # A model pays for all that it gets, so with no limit given a long list is cut, and says so.
            is_paged = tool.page > 0 and "limit" not in arguments
            if is_paged:
                arguments["limit"] = tool.page + 1
            run: Callable[..., Any] = partial(ws.run, tool.operation)
            if tool.for_model:
                run = partial(tool.for_model, ws)
            result = run(**arguments)
            if is_paged and len(result) > tool.page:
                ws.warn(f"these are the first {tool.page}; for more, give a limit")
                del result[tool.page :]
            return results.with_warnings(result, ws.warnings)

        try:
            return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._threads)
        finally:
            cancelled.set()
