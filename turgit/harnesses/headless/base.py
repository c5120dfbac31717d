"""The interface of a harness's event stream, and helpers that read its unchecked JSON."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from turgit.harnesses import provider_errors
from turgit.harnesses.headless import reset_times
from turgit.harnesses.headless.events import Event, Tokens, Trouble

Cost = Literal["live", "at_end", "unknown"]
"""When a harness reports what it has spent."""
Json = Any
"""A value from a stream. A reader raises one of `UNEXPECTED` if its shape is not the known one."""
UNEXPECTED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)

_MAIN_ARGUMENTS = ("command", "file_path", "filePath", "path")


class Launch(NamedTuple):
    """What a stream knows about its attempt."""

    words: Sequence[str]
    """The harness's arguments, as the user gave them."""
    env: Mapping[str, str]
    scratch_folder: str
    """A private folder, which is deleted after the attempt."""
    budget_usd: float | None = None


class Stream:
    """Reads one attempt's output."""

    name: ClassVar[str]
    cost: ClassVar[Cost] = "unknown"
    headless_words: ClassVar[tuple[str, ...]] = ()
    """One of these arguments makes the harness run without a terminal. Empty if a piped prompt is enough."""
    format_flags: ClassVar[tuple[str, ...]]
    """The spellings of the flag that selects the output's format."""
    format: ClassVar[str]

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.trouble: Trouble | None = None
        """The latest error, until the model answers again."""

    @classmethod
    def can_stream(cls, words: Sequence[str]) -> bool:
        """Return whether flags can be appended to these arguments to get the event stream."""
        is_headless = not cls.headless_words or any(word in words for word in cls.headless_words)
        return is_headless and "--" not in words and option(words, *cls.format_flags) in (None, cls.format)

    def flags(self) -> list[str]:
        """Return the flags to append, for machine-readable output and a budget. None grants a permission."""
        if option(self.launch.words, *self.format_flags):
            return []
        return [self.format_flags[0], self.format]

    def variables(self) -> dict[str, str]:
        """Return the environment variables to add."""
        return {}

    def read(self, record: Json) -> Iterator[Event]:
        """Yield the events in one line of stdout. Raise one of `UNEXPECTED` for a line that is not understood."""
        raise NotImplementedError

    def read_log(self, line: str) -> Trouble | None:
        """Return the error that a line of stderr reports, if any."""
        return None

    def finish(self, exit_code: int | None) -> Iterator[Event]:
        """Yield the events that are known only once the harness has ended."""
        yield from ()


def option(words: Sequence[str], *spellings: str) -> str | None:
    """Return the last value that the arguments give a flag."""
    value = None
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, attached = word.partition("=")
        if flag in spellings:
            value = attached if equals else following
    return value


def string(value: Json) -> str:
    if not isinstance(value, str):
        raise TypeError("not a string")
    return value


def amount(value: Json) -> float:
    """Return a count or a price."""
    if isinstance(value, bool) or not math.isfinite(value) or not 0 <= value < 10**15:
        raise ValueError("not an amount")
    return float(value)


def add_tokens(usages: Sequence[Json], inputs: Sequence[str], outputs: Sequence[str]) -> Tokens:
    """Add up these fields of each usage. Only the first field of each kind is required."""

    def total(names: Sequence[str]) -> int:
        required = [usage[names[0]] for usage in usages]
        optional = [usage.get(name) or 0 for usage in usages for name in names[1:]]
        return int(sum(map(amount, required + optional)))

    return Tokens(total(inputs), total(outputs))


def describe(value: Json) -> str:
    """Return a tool's arguments or result as text, without the escapes that would hide a secret's shape."""
    if isinstance(value, list):
        return "\n".join(map(describe, value))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if "type" in value:  # a block of content
        if value["type"] == "text":
            return string(value["text"])
        if value["type"] in ("image", "document"):
            return f"[{value['type']}]"
    main = [describe(value[name]) for name in _MAIN_ARGUMENTS if name in value]
    rest = [
        f"{name}: {describe(inner)}"
        for name, inner in value.items()
        if name not in _MAIN_ARGUMENTS and not (main and name == "description")
    ]
    return "\n".join(main + rest)


def trouble(words: Json, status: Json = None, is_retrying: bool = False) -> Trouble:
    """Return the event for an error of the provider, with its cause and the time at which a limit ends."""
    cause = provider_errors.classify(string(words), status)
    resets_at = reset_times.find(words, time.time()) if cause == "limit" else None
    return Trouble(cause, words, resets_at, is_retrying)


def retry_or_give_up(words: Json, status: Json = None) -> Trouble:
    """Return the event for a failed request of a harness that retries everything, even with no credit left."""
    found = trouble(words, status)
    ends_soon = found.resets_at is not None and found.resets_at < time.time() + 120
    is_hopeless = found.cause == "limit" and provider_errors.is_used_up(words) and not ends_soon
    return Trouble(found.cause, found.text, found.resets_at, not is_hopeless, is_hopeless)
