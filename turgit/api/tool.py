"""Derives an MCP tool and a Python method from an operation's declaration."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from enum import Flag, auto
from functools import cached_property
from inspect import Parameter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, Self, get_args, get_type_hints, overload

from turgit import harnesses, text
from turgit.api import arguments
from turgit.errors import UsageError
from turgit.model.kind import Doc
from turgit.store.operation import Operation, P, R

if TYPE_CHECKING:
    from turgit.api import Turgit

_MEANT_FOR_THE_CLIENT = {name for harness in harnesses.load_all() for name in harness.extra_arguments}


class Effect(Flag):
    """What a tool does, for its annotations."""

    READS = auto()
    ADDS = auto()
    OVERWRITES = auto()
    """It may replace or remove what is there."""
    IDEMPOTENT = auto()
    REACHES_OUT = auto()
    """It may talk to the git remote, or run a command."""
    RUNS = auto()
    """It runs a command that a model may have chosen, so no set-up may approve it in advance."""


class Tool(Generic[P, R]):
    def __init__(
        self,
        operation: Operation[P, R],
        commands: str,
        effects: Effect,
        *,
        default: bool = False,
        unlisted: str = "",
        page: int = 0,
        for_model: Callable[..., Doc] | None = None,
    ) -> None:
        self.operation, self.effects, self.is_default = operation, effects, default
        self.commands = commands.split(", ")
        """The commands of `tur` that it stands for."""
        self.unlisted = unlisted.split()
        """Parameters that the default list of tools leaves out, since a model pays for it. They work all the same."""
        self.page = page
        """How many results a model gets when it gives no limit."""
        self.for_model = for_model
        """Runs in its place over MCP, where the result has sections."""
        self.description = " ".join(
            inspect.cleandoc(operation.function.__doc__ or "").partition("\n\n")[0].split()
        )

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those that the operation declares, with `**fields` spelled out."""
        function = self.operation.function
        _, *declared = inspect.signature(function).parameters.values()
        written: Any = SimpleNamespace(__annotations__={each.name: each.annotation for each in declared})
        hints = get_type_hints(written, function.__globals__, include_extras=True)
        found = {}
        for each in declared:
            if each.kind is Parameter.VAR_KEYWORD:
                for name, hint in get_type_hints(get_args(hints[each.name])[0], include_extras=True).items():
                    found[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            else:
                found[each.name] = each.replace(annotation=hints[each.name])
        return found

    @cached_property
    def _schemas(self) -> dict[str, Doc]:
        return {name: arguments.schema_of(each.annotation) for name, each in self.parameters.items()} | {
            "cwd": {"type": "string"}
        }

    @cached_property
    def _required(self) -> list[str]:
        return [name for name, each in self.parameters.items() if each.default is each.empty]

    def schema(self, in_full: bool) -> Doc:
        listed = {name: each for name, each in self._schemas.items() if in_full or name not in self.unlisted}
        required = {"required": self._required} if self._required else {}
        return {"type": "object", "properties": listed, "additionalProperties": False, **required}

    def checked(self, given: Doc) -> Doc:
        """The arguments, ready to pass, and perhaps `cwd`."""
        known, takes = self._schemas, f"{self.name} takes: {', '.join(self._schemas)}"
        given = arguments.in_our_names(self.name, given)
        if unknown := [name for name in given if name not in known and name not in _MEANT_FOR_THE_CLIENT]:
            raise UsageError(f"{self.name} has no argument {text.one_line(', '.join(unknown))}", takes)
        meant = {
            name: value
            for name, value in given.items()
            if name in known and not arguments.is_left_out(known[name], value, name in self._required)
        }
        if missing := [name for name in self._required if name not in meant]:
            raise UsageError(f"{self.name} needs {' and '.join(missing)}", takes)
        return {name: arguments.read(name, known[name], value) for name, value in meant.items()}

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...

    @overload
    def __get__(self, instance: Turgit, owner: type) -> Callable[P, R]: ...

    def __get__(self, instance: Turgit | None, owner: type) -> Self | Callable[P, R]:
        if instance is None:
            return self

        def method(*args: P.args, **given: P.kwargs) -> R:
            if args:
                raise UsageError(
                    f"{self.name} takes only keyword arguments", f"they are: {', '.join(self.parameters)}"
                )
            return instance._call(self, given)

        method.__name__, method.__doc__ = self.name, self.operation.function.__doc__
        method.__dict__["__signature__"] = inspect.Signature(list(self.parameters.values()))
        return method
