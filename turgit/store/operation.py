"""Marks a function as an operation, and says how it must be run. Every front end runs the same ones."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction
    from turgit.store.view import View

P = ParamSpec("P")
R = TypeVar("R")


class Reach(Enum):
    """How soon other clones must hear of a write, once state is shared."""

    LATER = "with the next sync"
    SOON = "with a short sync that may fail"
    AROUND = "the same, and a short pull before it"
    FIRST = "before it counts"


class Operation(Generic[P, R]):
    def __init__(
        self,
        name: str,
        function: Callable[Concatenate[Any, P], R],
        *,
        writes: bool,
        reach: Reach = Reach.LATER,
        work: bool = False,
        begins_work: bool = False,
        history: bool = False,
    ) -> None:
        self.name = name
        self.function = function
        self.writes = writes
        self.reach = reach
        self.work = work
        self.begins_work = begins_work
        self.history = history
        self.__doc__ = function.__doc__

    def __call__(self, state: View, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run it as a step of another operation."""
        return self.function(state, *args, **kwargs)


def query(name: str, history: bool = False) -> Callable[[Callable[Concatenate[View, P], R]], Operation[P, R]]:
    """An operation that never commits. With `history` it may look operations up."""
    return lambda function: Operation(name, function, writes=False, history=history)


def write(
    name: str, reach: Reach = Reach.LATER, work: bool = True, begins_work: bool = False
) -> Callable[[Callable[Concatenate[Transaction, P], R]], Operation[P, R]]:
    """An operation that makes one commit.

    `work` counts as the caller's heartbeat; administration doesn't. One that `begins_work` warns the caller of
    whatever would leave its claims unguarded.
    """
    return lambda function: Operation(
        name, function, writes=True, reach=reach, work=work, begins_work=begins_work
    )
