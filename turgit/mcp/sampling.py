"""Asks the client's model to answer the prompt of `sleep` or `introspect`, if the client supports sampling."""

# No postponed annotations here: the SDK reads those of `sample`.

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

from mcp import MCPError, types
from mcp.server.mcpserver import Context, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError

from turgit import log, text
from turgit.errors import TurError
from turgit.mcp.results import with_warnings
from turgit.memory.prompts import Sampler
from turgit.model.kind import Doc

CallContext = Context[Any, Any]
Run = Callable[[Doc, Sampler | None], Awaitable[Doc]]
Ask = Callable[[str], Awaitable[types.CallToolResult | types.InputRequiredResult]]
_MAX_PENDING = 32  # a client that refuses to sample never repeats its call


def _request(prompt: str) -> Sample:
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=prompt))
    return Sample([message], max_tokens=4000)


def sample(prompt: str, reply: Annotated[types.CreateMessageResult, Resolve(_request)]) -> str:
    """Return the model's reply. This is an unlisted tool, so that the SDK asks as each protocol revision requires."""
    return reply.content.text if isinstance(reply.content, types.TextContent) else ""


class _PromptReady(Exception):
    """Raised in an operation's thread to pass its prompt to the event loop, which can ask the client."""


def _raise_prompt(prompt: str) -> str:
    raise _PromptReady(prompt)


class _Question(NamedTuple):
    """A prompt that waits for the client's answer."""

    prompt: str
    delegated: Doc
    """The result without sampling. It is returned if sampling fails."""
    arguments: Doc
    """The arguments of the call that stores the answer."""


class Sampling:
    """Runs tool calls that need a model, and remembers those that wait for an answer."""

    def __init__(self) -> None:
        # From protocol revision 2026-07-28, the client repeats the call with the answer. Running the tool from
        # the start would then end a second session, or build a new prompt that the answer doesn't match.
        self._pending: dict[tuple[str | None, str], _Question] = {}

    async def call(
        self, run: Run, ask: Ask, given: Doc, context: CallContext
    ) -> Doc | types.InputRequiredResult:
        """Run a tool, have the client's model answer its prompt, and run the tool again to store the answer."""
        question = self._pending.pop((context.request_state, text.compact(given)), None)
        if question is None:
            first = await run(given, None)
            if not first["delegation"]:
                return first
            # The agent may wake again before the answer comes, and that new session must stay open.
            pinned = dict(given)
            if "session_id" in first:
                pinned["session_id"] = first["session_id"]
            try:
                return await run(pinned, _raise_prompt)
            except _PromptReady as ready:
                question = _Question(ready.args[0], first, pinned)
        try:
            reply = await ask(question.prompt)
            if isinstance(reply, types.InputRequiredResult):
                self._pending[reply.request_state, text.compact(given)] = question
                if len(self._pending) > _MAX_PENDING:
                    del self._pending[next(iter(self._pending))]
                return reply
            answer = "".join(block.text for block in reply.content if isinstance(block, types.TextContent))
            stored = await run(question.arguments, lambda prompt: answer)
        except (MCPError, ToolError, TurError) as error:
            log.debug("sampling failed: %s", error)
            return with_warnings(question.delegated, [f"sampling failed ({error}), so the prompt is yours"])
        return with_warnings(stored, question.delegated.get("warnings", []))
