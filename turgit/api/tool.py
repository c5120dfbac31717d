"""Derives an MCP tool and a Python method from an operation's declaration."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from enum import Flag, auto
from functools import cached_property
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, Generic, Protocol, Self, get_args, get_type_hints, overload

from turgit import harnesses, text
from turgit.api import arguments
from turgit.api.arguments import Schema
from turgit.errors import UsageError
from turgit.model.kind import Doc
from turgit.store.operation import Operation, P, R

# Arguments that a harness adds to every call for its own use. They are ignored.
_HARNESS_ARGUMENTS = {name for harness in harnesses.load_all() for name in harness.extra_arguments}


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


class _Owner(Protocol):
    """An object that has tools as its methods."""

    def _call(self, tool: Tool[..., R], given: Mapping[str, object]) -> R: ...


class Tool(Generic[P, R]):
    """An operation as an MCP tool. As a class attribute of `Turgit`, it is also a method."""

    def __init__(
        self,
        operation: Operation[P, R],
        commands: str,
        effects: Effect,
        *,
        default: bool = False,
        unlisted: str = "",
        page: int = 0,
        for_model: Callable[..., object] | None = None,
    ) -> None:
        self.operation = operation
        self.effects = effects
        self.is_default = default
        self.commands = commands.split(", ")
        """The commands of `tur` that it stands for."""
        self.unlisted = unlisted.split()
        """Parameters that the default tool list leaves out to save tokens. They are still accepted."""
        self.page = page
        """How many results a model gets when it gives no limit."""
        self.for_model = for_model
        """A function that the MCP server runs instead of the operation, to shape the result for a model."""
        self.description = " ".join(
            inspect.cleandoc(operation.function.__doc__ or "").partition("\n\n")[0].split()
        )

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The operation's parameters by name, with their types resolved and `**fields` expanded."""
        function = self.operation.function
        _, *declared = inspect.signature(function).parameters.values()
        annotated: Any = SimpleNamespace(__annotations__={each.name: each.annotation for each in declared})
        hints = get_type_hints(annotated, function.__globals__, include_extras=True)
        found = {}
        for each in declared:
            if each.kind is Parameter.VAR_KEYWORD:
                for name, hint in get_type_hints(get_args(hints[each.name])[0], include_extras=True).items():
                    found[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            else:
                found[each.name] = each.replace(annotation=hints[each.name])
        return found

    @cached_property
    def _schemas(self) -> dict[str, Schema]:
        return {name: arguments.schema_of(each.annotation) for name, each in self.parameters.items()} | {
            "cwd": {"type": "string"}
        }

    @cached_property
    def _required(self) -> list[str]:
        return [name for name, each in self.parameters.items() if each.default is each.empty]

    def schema(self, in_full: bool) -> Schema:
        """Return the JSON schema of the arguments. Unlisted parameters are included only `in_full`."""
        listed = {name: each for name, each in self._schemas.items() if in_full or name not in self.unlisted}
        required = {"required": self._required} if self._required else {}
        return {"type": "object", "properties": listed, "additionalProperties": False, **required}

    def checked(self, given: Mapping[str, object]) -> Doc:
        """Return the arguments converted to their declared types, or raise an error. They may include `cwd`."""
        known = self._schemas
        hint = f"{self.name} takes: {', '.join(self._schemas)}"
        given = arguments.translate_tur_names(self.name, given)
        unknown = [name for name in given if name not in known and name not in _HARNESS_ARGUMENTS]
        if unknown:
            raise UsageError(f"{self.name} has no argument {text.one_line(', '.join(unknown))}", hint)
        present = {
            name: value
            for name, value in given.items()
            if name in known and not arguments.is_left_out(known[name], value, name in self._required)
        }
        missing = [name for name in self._required if name not in present]
        if missing:
            raise UsageError(f"{self.name} needs {' and '.join(missing)}", hint)
        return {name: arguments.read(name, known[name], value) for name, value in present.items()}

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...

    @overload
    def __get__(self, instance: _Owner, owner: type) -> Callable[P, R]: ...

    def __get__(self, instance: _Owner | None, owner: type) -> Self | Callable[P, R]:
        if instance is None:
            return self

        def method(*args: P.args, **given: P.kwargs) -> R:
            if args:
                raise UsageError(
                    f"{self.name} takes only keyword arguments", f"they are: {', '.join(self.parameters)}"
                )
            return instance._call(self, given)

        method.__name__ = self.name
        method.__doc__ = self.operation.function.__doc__
        method.__dict__["__signature__"] = inspect.Signature(list(self.parameters.values()))
        return method
