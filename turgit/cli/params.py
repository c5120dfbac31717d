"""Arguments and flags that several commands share."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from turgit import log, text
from turgit.errors import TurError, UsageError
from turgit.model.task import TASK
from turgit.runtime.workspace import Workspace
from turgit.store import limits
from turgit.store.view import View

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., Any])
_MAX_COMPLETIONS = 200
_MAX_JSON_BYTES = 64 * limits.MIB  # a batch holds many documents


def read_stdin(limit: int = 4 * limits.DOCUMENT) -> str:
    """Return the text on stdin. Only one argument of a command may read it."""
    state = click.get_current_context().meta
    if state.get("turgit.stdin_used") or sys.stdin is None:
        raise UsageError("only one argument can be read from stdin", "pass the others as text")
    state["turgit.stdin_used"] = True
    return limits.read_stream(sys.stdin.buffer, "stdin", limit)


class _Text(click.ParamType):  # type: ignore[type-arg]
    """Text, or `-` for stdin."""

    name = "text"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        """Return the text, after checking its size."""
        if value == "-" and not (ctx and ctx.resilient_parsing):
            return read_stdin().removesuffix("\n")
        limits.check(value, param.human_readable_name if param else "the text", 4 * limits.DOCUMENT)
        return str(value)


class _JsonText(_Text):
    """The text of a JSON value: itself, `-` for stdin, or the path of a file."""

    name = "json"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        """Return the JSON text, without parsing it."""
        if len(value) < 4096 and os.path.isfile(value):
            return limits.read_text(value, _MAX_JSON_BYTES)
        if value == "-" and not (ctx and ctx.resilient_parsing):
            return read_stdin(_MAX_JSON_BYTES)
        return super().convert(value, param, ctx).removeprefix("\ufeff")


class _Duration(click.FloatRange):
    """A number from 0 to a million."""

    def __init__(self) -> None:
        super().__init__(min=0, max=10**6)

    def convert(self, value: float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Return the number, and refuse NaN."""
        # NaN compares false with both bounds, and so would pass.
        if str(value).lower().endswith("nan"):
            value = -1
        return float(super().convert(value, param, ctx))


TEXT = _Text()
JSON_TEXT = _JsonText()
COUNT = click.IntRange(min=0, max=2**31)

SECONDS = _Duration()


def shared(*names: str, **settings: Any) -> Callable[[F], F]:
    """Like `click.option`, but build the option once for all commands that use it, which speeds up start-up."""
    option = click.Option(names, **settings)

    def add(function: F) -> F:
        function.__dict__.setdefault("__click_params__", []).append(option)
        return function

    return add


budget = click.option(
    "-b", "--token-budget", type=click.IntRange(1, 10**9), metavar="N", help="At most N tokens."
)


force = shared("--force", is_flag=True, help="Override another agent's lease. This is recorded.")
if_version = shared(
    "--if-version", type=int, metavar="N", help="Fail if the stored version is no longer this one."
)
at_revision = shared("--at", metavar="REV", help="Read a past state, such as HEAD~3.")


def complete_task_id(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Return the task ids that start with the typed text, with their titles, for shell completion."""

    from click.shell_completion import CompletionItem  # no other command needs it

    def matching(view: View) -> list[CompletionItem]:
        keys = [
            key for key in view.index.ids_near(TASK, typed, _MAX_COMPLETIONS) if key.startswith(typed.lower())
        ]
        tasks = filter(None, (view.get(TASK, key) for key in keys))
        return [
            CompletionItem(task["task_id"], help=text.printable(text.one_line(task["title"], 60)))
            for task in tasks
        ]

    try:
        return Workspace(os.getcwd()).store.read(matching)
    except TurError as error:
        log.debug("no task ids to complete: %s", error)
        return []


def complete_path(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Tell the shell to complete a file name."""
    return click.Path().shell_complete(ctx, param, typed)


task_flag = shared(
    "--task", "task_id", metavar="ID", shell_complete=complete_task_id, help="Default: your active task."
)


_named_task = shared("--task", "named", metavar="ID", shell_complete=complete_task_id, help="The same as ID.")


def task_id(function: F) -> F:
    """Add an optional ID argument, which may also be given as `--task ID`."""

    @click.argument("task_id", metavar="[ID]", required=False, shell_complete=complete_task_id)
    @_named_task
    @functools.wraps(function)
    def with_task_id(*args: object, task_id: str | None, named: str | None, **kwargs: object) -> object:
        if task_id and named and task_id.lower() != named.lower():
            raise UsageError(f"two tasks are named: {task_id} and {named}", "name one")
        return function(*args, task_id=named if task_id is None else task_id, **kwargs)

    return with_task_id  # type: ignore[return-value]


def remote(function: F) -> F:
    """Add the --remote and --remote-ref options."""
    name = click.option("--remote", metavar="NAME", help="A remote or URL. Default: tur.remote, else origin.")
    ref = click.option(
        "--remote-ref", metavar="REF", help="A ref or branch on the remote. Default: refs/tur/state."
    )
    return name(ref(function))
