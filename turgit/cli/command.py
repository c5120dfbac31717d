"""What all commands share: the common flags, the workspace, printing the result, and groups of subcommands."""

from __future__ import annotations

import contextlib
import keyword
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import click

from turgit import failure, lazy_imports, log, text
from turgit.cli.style import Styled
from turgit.errors import NotARepositoryError, UsageError
from turgit.runtime import roles
from turgit.runtime.workspace import Workspace
from turgit.store.operation import Operation, P, R

Decorator = Callable[[Any], Any]
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*|--[A-Za-z][\w-]*=.*", re.DOTALL)
_ESCAPE = "\0"  # no real argument can contain it
_LONG_RUNNING = ("run", "land", "ui")


def ignored(*names: str, is_flag: bool = False) -> click.Option:
    """Return a hidden option that is accepted and ignored, so that scripts written for Tur keep working."""
    return click.Option(names, is_flag=is_flag, hidden=True, expose_value=False)


_COMMON_FLAGS = (
    click.Option(["--json", "-j", "as_json"], is_flag=True, help="Print the result as JSON."),
    click.Option(["--agent-id"], metavar="ID", help="Who is calling. Default: TUR_AGENT_ID, or inferred."),
)
_SESSION_ID = ignored("--session-id")  # Tur needs it to find its state, but turgit does not


class Output(NamedTuple):
    """A command's result, for both JSON and plain output."""

    value: object
    """What `--json` prints."""
    plain: str | list[str] | Callable[[], Iterable[str]]
    """One line, several, or a function that makes them and is not called with `--json`."""


def _show_status(line: str) -> None:
    """Replace the last line on stderr, if that is a terminal."""
    if sys.stderr and sys.stderr.isatty():
        width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        click.echo(f"\r\x1b[K{text.one_line(text.printable(line), width)}\r", nl=False, err=True, color=True)


class Call:
    """One run of a command: its common flags, and its workspace."""

    def __init__(self, as_json: bool, agent_id: str | None) -> None:
        self.as_json = as_json
        self.agent_id = agent_id

    @cached_property
    def ws(self) -> Workspace:
        """The workspace for the current folder, opened on first use."""
        ws = Workspace(os.curdir, self.agent_id)
        if not self.as_json:
            ws.progress = failure.say
            ws.show_status = _show_status
        return ws

    def here(self) -> Workspace:
        """Open the innermost repository, even if it is a submodule. The set-up commands use this."""
        self.ws = Workspace(os.curdir, self.agent_id, exactly_here=True)
        return self.ws

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run an operation in the workspace, and return its result."""
        return self.ws.run(operation, *args, **kwargs)

    @property
    def now(self) -> float:
        """The current time, in seconds since the epoch."""
        return self.ws.clock()

    def flush_warnings(self) -> None:
        """Print the workspace's warnings on stderr, and clear them."""
        if "ws" in self.__dict__:
            failure.say(*(f"warning: {warning}" for warning in self.ws.warnings))
            self.ws.warnings.clear()


def _write_example(formatter: click.HelpFormatter, example: str) -> None:
    with formatter.section("Example"):
        for line in example.split("\n"):
            formatter.write(f"  {line}\n")


class Command(click.Command):
    """A click command with the common flags and an example. Its function takes a `Call` and returns an `Output`."""

    def __init__(self, *args: Any, example: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.example = example
        self.short_help = re.split(r"(?<=\.)\s", (self.help or "").strip(), maxsplit=1)[0]  # never cut short
        self.params += _COMMON_FLAGS
        if not any("--session-id" in each.opts for each in self.params):
            self.params.append(_SESSION_ID)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """End the help with the example."""
        _write_example(formatter, self.example)

    def make_parser(self, ctx: click.Context) -> Any:
        """Return click's parser, changed to accept text that starts with a dash, such as `- first step`."""
        parser = super().make_parser(ctx)
        parse = parser.parse_args

        def parse_args(args: list[str]) -> tuple[dict[str, object], object, list[click.Parameter]]:
            escaped = [_ESCAPE + arg if self._is_dashed_text(arg) else arg for arg in args]
            values, rest, order = parse(escaped)
            return {name: _unescape(value) for name, value in values.items()}, _unescape(rest), order

        parser.parse_args = parse_args  # type: ignore[method-assign, assignment]
        return parser

    def _is_dashed_text(self, arg: str) -> bool:
        """Return whether an argument starts with a dash, but is text and not a flag."""
        if arg in ("-", "--") or not arg.startswith("-") or _FLAG.fullmatch(arg):
            return False
        short = {
            name[1]: each for each in self.params for name in each.opts if len(name) == 2 and name[0] == "-"
        }
        switches = "".join(letter for letter, each in short.items() if getattr(each, "is_flag", False))
        rest = arg[1:].lstrip(switches)
        has_attached_value = rest[:1] in short and rest[1:2].strip()  # as in -n"two words"
        return not has_attached_value

    def invoke(self, ctx: click.Context) -> None:
        """Call the command's function, and print its warnings and its result."""
        log.debug("running %s", ctx.command_path)
        if self.name in _LONG_RUNNING:
            lazy_imports.load_all()
        params = dict(ctx.params)
        call = Call(params.pop("as_json"), params.pop("agent_id"))
        _require_allowed(call, ctx, params)
        assert self.callback is not None
        output: Output | None = self.callback(call, **params)
        call.flush_warnings()
        if output is None:
            return
        if call.as_json:
            show_json(text.json_line(output.value))
        elif callable(output.plain):
            show(output.plain())
        elif isinstance(output.plain, str):
            show([output.plain])
        else:
            show(output.plain)


def _require_allowed(call: Call, ctx: click.Context, params: dict[str, Any]) -> None:
    """Raise if the caller is a runner's agent whose role doesn't allow the command."""
    program = ctx.find_root()
    command = ctx.command_path.removeprefix(f"{program.command_path} ")
    if program.command.name == "tur-adm":
        command = f"tur-adm {command}"
    if command not in roles.READING.commands.split(", "):
        with contextlib.suppress(NotARepositoryError):  # the command says so itself, if it needs one
            roles.require_command(call.ws.identity.assignment, command, params)


def _unescape(value: object) -> object:
    """Remove the `_ESCAPE` prefix from a parsed value, or from each of several."""
    if isinstance(value, list | tuple):
        return type(value)(map(_unescape, value))
    if isinstance(value, str):
        return value.removeprefix(_ESCAPE)
    return value


def show(lines: Iterable[str]) -> None:
    """Print lines on stdout, with control characters escaped."""
    _write((line.render() if isinstance(line, Styled) else text.printable(line)) + "\n" for line in lines)


def show_json(*pieces: str) -> None:
    """Print the pieces of a line of JSON as they are. `text.json_line` has escaped them already."""
    _write([*pieces, "\n"])


def _write(pieces: Iterable[str]) -> None:
    if sys.stdout is None:
        return
    try:
        for piece in pieces:
            sys.stdout.write(piece)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has closed the pipe, as `head` does
        raise click.exceptions.Exit(0) from None


def define(
    name: str, example: str, group: click.Group | None = None, *more: click.Option
) -> Callable[[Callable[..., Output | None]], click.Command]:
    """Return a decorator that makes a function a `Command`, and adds it to `group` if one is given."""
    return (group.command if group else click.command)(name, cls=Command, example=example, params=list(more))


def add_parameters(parameters: Sequence[Decorator], function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function with click arguments and options, which its help then lists in this order."""
    for parameter in reversed(parameters):
        function = parameter(function)
    return function


def declare(
    name: str,
    handler: str,
    help: str,
    example: str,
    parameters: list[Decorator],
) -> click.Command:
    """Return a command that imports its function only when it runs, so that its help and completion stay quick.

    `handler` is the function's full dotted name.
    """
    module_name, _, function_name = handler.rpartition(".")

    def run(call: Call, **options: object) -> Output | None:
        output: Output | None = getattr(import_module(module_name), function_name)(call, **options)
        return output

    run.__doc__ = help
    return define(name, example)(add_parameters(parameters, run))


# Groups of commands.


# Likely guesses at a subcommand. They are refused, so that `tur note list` does not store the note "list".
_GUESSES = ("list", "ls", "show")
_SYNONYMS = {"done": "complete", "finish": "complete", "close": "complete", "merge": "land", "add": "create"}


class Group(click.Group):
    """A command with subcommands. With `default`, any other first argument goes to that subcommand."""

    def __init__(self, *args: Any, default: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.default = default
        self.short_help = (self.help or "").partition("\n")[0]
        self.builders: dict[str, Callable[[], click.Command]] = {}
        """Subcommands that are built on first use, so that a run pays only for its own."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the subcommands, built or not."""
        return sorted({*self.commands, *self.builders})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return a subcommand, after building it if need be."""
        if cmd_name in self.builders and cmd_name not in self.commands:
            self.add_command(self.builders[cmd_name]())
        return super().get_command(ctx, cmd_name)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """End the help with the group's examples, or else with those of its first three commands."""
        commands = (self.get_command(ctx, name) for name in list(self.commands)[:3])
        first_lines = (getattr(each, "example", "").partition("\n")[0] for each in commands)
        _write_example(formatter, self.epilog or "\n".join(first_lines))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Insert the default subcommand, and accept common flags before the subcommand: `tur task --json list`."""
        common_count = 0
        while common_count < len(args) and args[common_count].partition("=")[0] in (
            "--json",
            "-j",
            "--agent-id",
        ):
            common_count += 2 if args[common_count] == "--agent-id" else 1
        common, rest = args[:common_count], args[common_count:]
        if self.default and rest and rest[0] not in (*self.list_commands(ctx), *ctx.help_option_names):
            if rest[0] in _GUESSES:
                raise UsageError(
                    f"there is no command `{ctx.command_path} {rest[0]}`",
                    f"see: {ctx.command_path} --help; or, if that is your text: "
                    f"{ctx.command_path} {self.default} {rest[0]}",
                )
            rest = [self.default, *rest]
        if rest and not rest[0].startswith("-"):
            args = [rest[0], *common, *rest[1:]]
        elif common and not rest:
            raise click.UsageError("Missing command.", ctx)
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the subcommand. For an unknown name, raise UsageError and suggest the closest one."""
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            matches = text.closest(_SYNONYMS.get(args[0], args[0][:50]), self.list_commands(ctx), 1)
            hint = f"see: {ctx.command_path} --help"
            if matches:
                hint = f"did you mean: {ctx.command_path} {matches[0]}"
            raise UsageError(f"there is no command `{ctx.command_path} {args[0]}`", hint)
        return super().resolve_command(ctx, args)


class Folder(Group):
    """A group whose commands are the modules of a package. Only the one that runs is imported."""

    def __init__(self, name: str, package: str, **kwargs: Any) -> None:
        super().__init__(name, **kwargs)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the command names, from the package's file names."""
        files = os.listdir(import_module(self.package).__path__[0])
        names = {name.removesuffix(".py") for name in files if not name.startswith(("_", "."))}
        return sorted(name.removesuffix("_") for name in names if name.isidentifier())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import a command's module, and return its `command`."""
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name + "_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"{self.package}.{module}").command
        return command
