"""Marks a function as an operation, and says how it must be run. Every front end runs the same ones.

An operation's keyword-only parameters are its one declaration: its MCP tool and its Python method follow from them.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar

if TYPE_CHECKING:
    from turgit.git import Repo
    from turgit.store.store import Store
    from turgit.store.transaction import Transaction
    from turgit.store.view import View

P = ParamSpec("P")
R = TypeVar("R")


class Reach(IntEnum):
    """How soon other clones must hear of a write, once state is shared."""

    LATER = 0
    """With the next sync."""
    SOON = 1
    """With a short sync that may fail."""
    AROUND = 2
    """The same, and with a short pull before it."""
    FIRST = 3
    """Before it counts."""


class WorkspaceProtocol(Protocol):
    """What a procedure works with. The workspace is one."""

    repo: Repo
    store: Store
    env: dict[str, str]
    warnings: list[str]
    clock: Callable[[], float]
    sampler: Callable[[str], str] | None
    """Asks the caller's model, where the front end can."""
    progress: Callable[[str], None]
    """Shows a line at once, where the front end can."""
    show_status: Callable[[str], None]
    """Shows a line that the next one replaces, on a terminal. An empty line clears it."""
    by_tool: bool
    """The caller uses tools or methods, and not the command line."""

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def warn(self, message: str) -> None: ...

    def sync_briefly(self) -> None: ...

    def elsewhere(self, folder: str) -> WorkspaceProtocol:
        """The same caller in another worktree, for a step or two."""

    def move_to(self, folder: str) -> WorkspaceProtocol:
        """The same, and from now on the caller is this agent there too."""


class Operation(Generic[P, R]):
    def __init__(
        self,
        function: Callable[Concatenate[Any, P], R],
        form: Literal["query", "write", "procedure"],
        name: str = "",
        reach: Reach = Reach.LATER,
        work: bool = False,
        begins_work: bool = False,
        history: bool = False,
        reads_worktree: bool = False,
    ) -> None:
        self.function, self.form, self.name, self.reach = function, form, name, reach
        self.work, self.begins_work, self.history = work, begins_work, history
        self.reads_worktree = reads_worktree

    def __call__(self, state: View, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run it as a step of another operation, whose commit then reaches at least as far as its own would."""
        state.reach = max(state.reach, self.reach)
        return self.function(state, *args, **kwargs)


def query(function: Callable[Concatenate[View, P], R]) -> Operation[P, R]:
    """An operation that never commits. If it has a parameter `at`, it sees the state at that revision."""
    return Operation(function, "query")


def history_query(function: Callable[Concatenate[View, P], R]) -> Operation[P, R]:
    """A query that may look past operations up."""
    return Operation(function, "query", history=True)


def write(
    name: str,
    reach: Reach = Reach.LATER,
    work: bool = True,
    begins_work: bool = False,
    reads_worktree: bool = False,
) -> Callable[[Callable[Concatenate[Transaction, P], R]], Operation[P, R]]:
    """An operation that makes one commit, which history knows by this name.

    `work` counts as the caller's heartbeat; administration doesn't. One that `begins_work` warns the caller of
    whatever would leave its claims unguarded. For one that `reads_worktree`, git starts on that before the write.
    """
    return lambda function: Operation(
        function, "write", name, reach, work, begins_work, reads_worktree=reads_worktree
    )


def procedure(function: Callable[Concatenate[WorkspaceProtocol, P], R]) -> Operation[P, R]:
    """An operation that runs others in turn. Between them it holds no lock, and so may wait or run a command."""
    return Operation(function, "procedure")
