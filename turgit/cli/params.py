"""Arguments and flags that several commands share."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from turgit import text
from turgit.errors import TurError, UsageError
from turgit.model.task import TASK
from turgit.runtime.workspace import Workspace
from turgit.store import limits
from turgit.store.view import View

F = TypeVar("F", bound=Callable[..., Any])
_MOST_COMPLETIONS = 200
_MOST_JSON = 64 * limits.MIB  # a batch holds many documents


def read_stdin(limit: int = 4 * limits.DOCUMENT) -> str:
    state = click.get_current_context().meta
    if state.get("turgit.stdin_used") or sys.stdin is None:
        raise UsageError("only one argument can be read from stdin", "pass the others as text")
    state["turgit.stdin_used"] = True
    return limits.read_stream(sys.stdin.buffer, "stdin", limit)


class _Text(click.ParamType):  # type: ignore[type-arg]
    """Text, or `-` for stdin."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value == "-" and not (ctx and ctx.resilient_parsing):
            return read_stdin().removesuffix("\n")
        limits.check(value, param.human_readable_name if param else "the text", 4 * limits.DOCUMENT)
        return str(value)


class _JsonText(_Text):
    """The text of a JSON value: itself, `-` for stdin, or the path of a file."""

    name = "json"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if len(value) < 4096 and os.path.isfile(value):
            return limits.read_text(value, _MOST_JSON)
        if value == "-" and not (ctx and ctx.resilient_parsing):
            return read_stdin(_MOST_JSON)
        return super().convert(value, param, ctx).removeprefix("\ufeff")


class _Finite(click.FloatRange):
    def __init__(self) -> None:
        super().__init__(min=0, max=10**6)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # NaN compares false with both bounds, and so would pass.
        return super().convert(-1 if str(value).lower().endswith("nan") else value, param, ctx)


TEXT = _Text()
JSON_TEXT = _JsonText()
COUNT = click.IntRange(min=0, max=2**31)

SECONDS = _Finite()


def shared(*names: str, **settings: Any) -> Callable[[F], F]:
    """As `click.option`, but all commands get the same option, since making each its own would slow start-up."""
    option = click.Option(names, **settings)

    def add(function: F) -> F:
        function.__dict__.setdefault("__click_params__", []).append(option)
        return function

    return add


budget = click.option(
    "-b", "--token-budget", type=click.IntRange(1, 10**9), metavar="N", help="At most N tokens."
)


def _answers(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
    def files(each: str) -> list[str]:
        if not re.fullmatch(r"[^\n{\[]*[*?][^\n{]*", each):
            return [each]
        from glob import glob

        return sorted(glob(each, recursive=True)) or [each]

    return [JSON_TEXT.convert(name, param, ctx) for each in given for name in files(each)]


commit = click.option(
    "--commit",
    metavar="JSON",
    multiple=True,
    callback=_answers,
    help="An answer: JSON, a file, a glob of files, or `-`. Repeatable.",
)
force = shared("--force", is_flag=True, help="Override another agent's lease. This is recorded.")
if_version = shared("--if-version", type=int, metavar="N", help="Refuse unless it is still at this version.")
at_revision = shared("--at", metavar="REV", help="Read a past state, such as HEAD~3.")


def complete_task_id(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    def matching(view: View) -> list[CompletionItem]:
        keys = [
            key
            for key in view.index.ids_near(TASK, typed, _MOST_COMPLETIONS)
            if key.startswith(typed.lower())
        ]
        tasks = filter(None, (view.get(TASK, key) for key in keys))
        return [
            CompletionItem(task["task_id"], help=text.printable(text.one_line(task["title"], 60)))
            for task in tasks
        ]

    try:
        return Workspace(os.getcwd()).store.read(matching)
    except TurError:
        return []


def complete_path(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type="file")]


task_flag = shared(
    "--task", "task_id", metavar="ID", shell_complete=complete_task_id, help="Default: your active task."
)


_named_task = shared("--task", "named", metavar="ID", shell_complete=complete_task_id, help="The same as ID.")


def task_id(function: F) -> F:
    """An optional ID, which may also be given as `--task ID`."""

    @click.argument("task_id", metavar="[ID]", required=False, shell_complete=complete_task_id)
    @_named_task
    @functools.wraps(function)
    def either(*args: Any, task_id: str | None, named: str | None, **kwargs: Any) -> Any:
        if task_id and named and task_id.lower() != named.lower():
            raise UsageError(f"two tasks are named: {task_id} and {named}", "name one")
        return function(*args, task_id=named if task_id is None else task_id, **kwargs)

    return either  # type: ignore[return-value]


def remote(function: F) -> F:
    name = click.option("--remote", metavar="NAME", help="A remote or URL. Default: tur.remote, else origin.")
    ref = click.option("--remote-ref", metavar="REF", help="A ref or branch there. Default: refs/tur/state.")
    return name(ref(function))
