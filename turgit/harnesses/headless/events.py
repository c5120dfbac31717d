"""What an agent says and does, in the same terms for every harness."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from turgit import text as plain_text

TroubleCause = Literal["limit", "outage", "credentials", "budget"]


class Tokens(NamedTuple):
    input: int
    """Includes the tokens that were read from a cache, or written to one."""
    output: int
    """Includes reasoning."""


@dataclass(frozen=True)
class Message:
    """Words from the model."""

    text: str


@dataclass(frozen=True)
class ToolCall:
    tool: str
    text: str
    """The command, the file, or else all arguments."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Usage:
    """The attempt's totals so far. None means that the harness has not reported it."""

    tokens: Tokens | None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Trouble:
    """An error of the harness or its model's provider, and not of a tool."""

    cause: TroubleCause | None
    text: str
    resets_at: float | None = None
    is_retrying: bool = False
    is_hopeless: bool = False
    """The harness would go on retrying in vain, so it should be ended."""


@dataclass(frozen=True)
class Output:
    """Whole lines that are not part of an event stream."""

    text: str


Event = Message | ToolCall | ToolResult | Usage | Trouble | Output


def headline(event: Event, width: int = 100) -> str:
    """Return one line that shows an event as the agent's last action, or "" if it is no action."""
    match event:
        case ToolCall(tool, text):
            line = f"{tool}: {text}"
        case Trouble(text=text, is_retrying=True):
            line = f"retrying: {text}"
        case Message(text) | Trouble(text=text):
            line = text
        case Output(text):
            line = text.rstrip().rpartition("\n")[2]
        case _:
            return ""
    return plain_text.printable(plain_text.one_line(line, width))
