"""Has the client's model answer a tool's delegation, where the client offers that."""

# No postponed annotations here: the SDK reads those of `sample`.

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

from mcp import MCPError, types
from mcp.server.mcpserver import Context, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError

from turgit import text
from turgit.errors import TurError
from turgit.mcp.results import with_warnings
from turgit.memory.inference import Sampler
from turgit.model.kind import Doc

Run = Callable[[Doc, Sampler | None], Awaitable[Doc]]
Ask = Callable[[str], Awaitable[types.CallToolResult | types.InputRequiredResult]]
_MOST_OPEN = 32  # a client that refuses never comes back


def _request(prompt: str) -> Sample:
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=prompt))
    return Sample([message], max_tokens=4000)


def sample(prompt: str, reply: Annotated[types.CreateMessageResult, Resolve(_request)]) -> str:
    """A tool that is never listed. Through it the SDK asks in the way that each protocol revision wants."""
    return reply.content.text if isinstance(reply.content, types.TextContent) else ""


class _Asked(Exception):
    """Carries a prompt out of an operation's thread, to where the client can be asked."""


def _carry_out(prompt: str) -> str:
    raise _Asked(prompt)


class _Question(NamedTuple):
    prompt: str
    delegated: Doc
    """The result without sampling. It stands if sampling fails."""
    arguments: Doc
    """Those to store the answer with."""


class Sampling:
    def __init__(self) -> None:
        # From 2026-07-28 the client repeats the call, with the answer. Starting over then would end a second
        # session, or word the prompt anew and so void the answer.
        self._open: dict[tuple[str | None, str], _Question] = {}

    async def call(
        self, run: Run, ask: Ask, given: Doc, context: Context[Any, Any]
    ) -> Doc | types.InputRequiredResult:
        question = self._open.pop((context.request_state, text.compact(given)), None)
        if question is None:
            first = await run(given, None)
            if not first["delegation"]:
                return first
            # The agent may wake again before the answer comes, and that new session must stay open.
            pinned = given | ({"session_id": first["session_id"]} if "session_id" in first else {})
            try:
                return await run(pinned, _carry_out)
            except _Asked as asked:
                question = _Question(asked.args[0], first, pinned)
        try:
            reply = await ask(question.prompt)
            if isinstance(reply, types.InputRequiredResult):
                self._open[reply.request_state, text.compact(given)] = question
                if len(self._open) > _MOST_OPEN:
                    del self._open[next(iter(self._open))]
                return reply
            answer = "".join(block.text for block in reply.content if isinstance(block, types.TextContent))
            stored = await run(question.arguments, lambda prompt: answer)
        except (MCPError, ToolError, TurError) as error:
            return with_warnings(question.delegated, [f"sampling failed ({error}), so the prompt is yours"])
        return with_warnings(stored, question.delegated.get("warnings", []))
