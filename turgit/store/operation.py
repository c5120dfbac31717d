"""Decorators that declare a function as an operation: a query, a write or a procedure.

Every front end runs the same operations. An operation's keyword-only parameters are its one declaration: its MCP
tool and its Python method are derived from them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar

from turgit.git import Repo
from turgit.store.view import Reach as Reach
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.store.store import Store
    from turgit.store.transaction import Transaction

P = ParamSpec("P")
R = TypeVar("R")


class WorkspaceProtocol(Protocol):
    """The part of `runtime.workspace.Workspace` that a procedure may use."""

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

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run an operation as this caller, and return its result."""

    def warn(self, message: str) -> None:
        """Add a warning for the front end to show with the result."""

    def sync_briefly(self) -> None:
        """Pull and push the state with a short timeout, if it is shared."""

    def elsewhere(self, folder: str) -> WorkspaceProtocol:
        """Return a workspace for the same caller in another worktree."""

    def move_to(self, folder: str) -> WorkspaceProtocol:
        """Return a workspace in another worktree, and bind the caller to the same agent id there."""


class Operation(Generic[P, R]):
    """A function, with what the workspace must know to run it. The decorators below create these."""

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
        self.function = function
        self.form = form
        self.name = name
        self.reach = reach
        self.work = work
        self.begins_work = begins_work
        self.history = history
        self.reads_worktree = reads_worktree

    def __call__(self, state: View, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run as a step of another operation, and raise that operation's reach to at least this one's."""
        state.reach = max(state.reach, self.reach)
        return self.function(state, *args, **kwargs)


def query(function: Callable[Concatenate[View, P], R]) -> Operation[P, R]:
    """Declare an operation that only reads. If it has a parameter `at`, it sees the state at that revision."""
    return Operation(function, "query")


def history_query(function: Callable[Concatenate[View, P], R]) -> Operation[P, R]:
    """Declare a query that needs the index's history tables to be up to date."""
    return Operation(function, "query", history=True)


def write(
    name: str,
    reach: Reach = Reach.LATER,
    work: bool = True,
    begins_work: bool = False,
    reads_worktree: bool = False,
) -> Callable[[Callable[Concatenate[Transaction, P], R]], Operation[P, R]]:
    """Declare an operation that makes one commit, recorded in history under `name`.

    With `work`, it counts as the caller's heartbeat. With `begins_work`, the caller is warned of anything that
    leaves its claims unguarded. With `reads_worktree`, it runs inside `working_tree.caching`, and a process
    that has yet to import the libraries for writing runs `git status` meanwhile.
    """
    return lambda function: Operation(
        function, "write", name, reach, work, begins_work, reads_worktree=reads_worktree
    )


def procedure(function: Callable[Concatenate[WorkspaceProtocol, P], R]) -> Operation[P, R]:
    """Declare an operation that runs other operations. It holds no lock between them, so it may wait or run
    commands.
    """
    return Operation(function, "procedure")
