"""Makes tools of plain functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from enum import Flag, auto
from typing import Any, TypeVar, get_type_hints

from turgit import harnesses, text
from turgit.errors import UsageError
from turgit.kinds import Doc
from turgit.mcp import arguments

F = TypeVar("F", bound=Callable[..., Any])
_PASSED_BY_US = ("ws", "sampler")
_MEANT_FOR_THE_CLIENT = {name for harness in harnesses.load_all() for name in harness.extra_arguments}


class Does(Flag):
    """What a tool does, for its annotations."""

    READ = auto()
    ADD = auto()
    OVERWRITE = auto()
    """It may replace or remove what is there."""
    SAME_TWICE = auto()
    REACH_OUT = auto()
    """It may talk to the git remote, or run a command."""
    RUN = auto()
    """It runs a command that a model may have chosen, so no set-up may approve it in advance."""


class Tool:
    def __init__(
        self, function: Callable[..., Any], commands: Sequence[str], does: Does, is_default: bool
    ) -> None:
        self.name = function.__name__
        self.function = function
        self.commands = commands
        """The commands of `tur` that it stands for."""
        self.does = does
        self.is_default = is_default
        self.description = " ".join((function.__doc__ or "").split())
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        self.samples = "sampler" in parameters
        own = {name: each for name, each in parameters.items() if name not in _PASSED_BY_US}
        self.schema: Doc = {
            "type": "object",
            "properties": {
                **{name: arguments.schema_of(hints[name]) for name in own},
                "cwd": {"type": "string"},
            },
            "additionalProperties": False,
        }
        if required := [name for name, each in own.items() if each.default is each.empty]:
            self.schema["required"] = required

    def checked(self, given: Doc) -> Doc:
        """The arguments, ready to pass."""
        known, required = self.schema["properties"], self.schema.get("required", ())
        takes = f"{self.name} takes: {', '.join(known)}"
        if unknown := [name for name in given if name not in known and name not in _MEANT_FOR_THE_CLIENT]:
            raise UsageError(f"{self.name} has no argument {text.one_line(', '.join(unknown))}", takes)
        meant = {
            name: value
            for name, value in given.items()
            if name in known and not arguments.is_left_out(known[name], value, name in required)
        }
        if missing := [name for name in required if name not in meant]:
            raise UsageError(f"{self.name} needs {' and '.join(missing)}", takes)
        return {name: arguments.read(name, known[name], value) for name, value in meant.items()}


TOOLS: dict[str, Tool] = {}


def tool(does: Does, *commands: str, default: bool = False) -> Callable[[F], F]:
    def register(function: F) -> F:
        TOOLS[function.__name__] = Tool(function, commands, does, default)
        return function

    return register
