"""What every command has in common: its flags, its workspace, and how its result is printed."""

from __future__ import annotations

import keyword
import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import click

from turgit import failure, text
from turgit.cli.style import Styled
from turgit.errors import UsageError
from turgit.runtime.workspace import Workspace
from turgit.store.operation import Operation, P, R

_FLAG = re.compile(r"--?[A-Za-z][\w.-]*|--[A-Za-z][\w-]*=.*", re.DOTALL)


def ignored(*names: str, is_flag: bool = False) -> click.Option:
    """A flag of Tur's that has nothing to do here, and is accepted so that its scripts keep working."""
    return click.Option(names, is_flag=is_flag, hidden=True, expose_value=False)


_COMMON = (
    click.Option(["--json", "-j", "as_json"], is_flag=True, help="Print the result as JSON."),
    click.Option(["--agent-id"], metavar="ID", help="Who is calling. Default: TUR_AGENT_ID, or inferred."),
)
_SESSION_ID = ignored("--session-id")  # Tur keeps its state in sessions, and we don't


class Output(NamedTuple):
    value: Any
    """What `--json` prints."""
    plain: str | Callable[[], Iterable[str]]
    """One line, or a function that makes the lines."""


def _show_status(line: str) -> None:
    """Replace the last line on a terminal's stderr. Elsewhere, show nothing."""
    if sys.stderr and sys.stderr.isatty():
        width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        click.echo(f"\r\x1b[K{text.one_line(text.printable(line), width)}\r", nl=False, err=True, color=True)


class Call:
    def __init__(self, as_json: bool, agent_id: str | None) -> None:
        self.as_json = as_json
        self.agent_id = agent_id

    @cached_property
    def ws(self) -> Workspace:
        ws = Workspace(os.curdir, self.agent_id)
        if not self.as_json:
            ws.progress = failure.say
            ws.show_status = _show_status
        return ws

    def here(self) -> Workspace:
        """For setting up, which in a submodule means the submodule itself."""
        self.ws = Workspace(os.curdir, self.agent_id, exactly_here=True)
        return self.ws

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.ws.run(operation, *args, **kwargs)

    @property
    def now(self) -> float:
        return self.ws.clock()

    def time_of(self, revision: str | None) -> float:
        """The moment by which the leases of a past state are described."""
        if revision is None:
            return self.now
        from turgit.store import revisions

        return revisions.time_of(self.ws.repo, revision)

    def flush_warnings(self) -> None:
        if "ws" in self.__dict__:
            failure.say(*(f"warning: {warning}" for warning in self.ws.warnings))
            self.ws.warnings.clear()


class Command(click.Command):
    def __init__(self, *args: Any, example: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.example = example
        self.short_help = re.split(r"(?<=\.)\s", (self.help or "").strip(), maxsplit=1)[0]  # never cut short
        self.params += _COMMON
        if not any("--session-id" in each.opts for each in self.params):
            self.params.append(_SESSION_ID)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            for line in self.example.split("\n"):
                formatter.write(f"  {line}\n")

    def make_parser(self, ctx: click.Context) -> Any:
        """click reads the line as it was typed. Only text such as `---` or `- first step` is hidden from it."""
        parser = super().make_parser(ctx)
        parse = parser.parse_args
        short = {
            name[1]: each for each in self.params for name in each.opts if len(name) == 2 and name[0] == "-"
        }

        def is_text(arg: str) -> bool:
            if arg in ("-", "--") or not arg.startswith("-") or _FLAG.fullmatch(arg):
                return False
            rest = arg[1:].lstrip(
                "".join(name for name, each in short.items() if getattr(each, "is_flag", False))
            )
            return not (rest[:1] in short and rest[1:2].strip())  # as in -n"two words"

        def revealed(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(revealed, value))
            return value.removeprefix("\0") if isinstance(value, str) else value

        def parse_args(args: list[str]) -> tuple[dict[str, Any], list[str], list[Any]]:
            values, rest, order = parse(["\0" * is_text(arg) + arg for arg in args])
            return {name: revealed(value) for name, value in values.items()}, revealed(rest), order

        parser.parse_args = parse_args  # type: ignore[method-assign]
        return parser

    def invoke(self, ctx: click.Context) -> None:
        params = dict(ctx.params)
        call = Call(params.pop("as_json"), params.pop("agent_id"))
        assert self.callback is not None
        output: Output | None = self.callback(call, **params)
        call.flush_warnings()
        if output is None:
            return
        if call.as_json:
            show_json(text.json_line(output.value))
        else:
            show([output.plain] if isinstance(output.plain, str) else output.plain())


def show(lines: Iterable[str]) -> None:
    _write(line.render() if isinstance(line, Styled) else text.printable(line) for line in lines)


def show_json(line: str) -> None:
    """JSON has escapes of its own, which `text.json_line` has put in."""
    _write([line])


def _write(lines: Iterable[str]) -> None:
    if sys.stdout is None:
        return
    try:
        for line in lines:
            sys.stdout.write(line + "\n")
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all that it wants
        raise click.exceptions.Exit(0) from None


def define(
    name: str, example: str, group: click.Group | None = None, *more: click.Option
) -> Callable[[Callable[..., Output | None]], click.Command]:
    """Make a command of a function that takes a `Call` and its own parameters."""
    return (group.command if group else click.command)(name, cls=Command, example=example, params=list(more))


# Groups of commands.


# A guess at a subcommand must not be stored for ever, as the text of the default one.
_GUESSES = ("list", "ls", "show")
_SYNONYMS = {"done": "complete", "finish": "complete", "close": "complete", "merge": "land", "add": "create"}


class Group(click.Group):
    """With `default`, anything that is not a subcommand's name goes to that subcommand."""

    def __init__(self, *args: Any, default: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.default = default
        self.short_help = (self.help or "").partition("\n")[0]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Its own examples, or else those of its first few commands."""
        commands = (self.get_command(ctx, name) for name in list(self.commands)[:3])
        examples = self.epilog or "\n".join(
            getattr(each, "example", "").partition("\n")[0] for each in commands
        )
        with formatter.section("Example"):
            for line in examples.split("\n"):
                formatter.write(f"  {line}\n")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # The flags of every command may also come before the action: `tur task --json list`.
        lead = 0
        while lead < len(args) and args[lead].partition("=")[0] in ("--json", "-j", "--agent-id"):
            lead += 2 if args[lead] == "--agent-id" else 1
        common, rest = args[:lead], args[lead:]
        if self.default and rest and rest[0] not in (*self.commands, *ctx.help_option_names):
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
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            from difflib import get_close_matches

            near = get_close_matches(_SYNONYMS.get(args[0], args[0][:50]), self.list_commands(ctx), 1)
            hint = (
                f"did you mean: {ctx.command_path} {near[0]}" if near else f"see: {ctx.command_path} --help"
            )
            raise UsageError(f"there is no command `{ctx.command_path} {args[0]}`", hint)
        return super().resolve_command(ctx, args)


class Folder(Group):
    """A group whose commands are the modules of a package. Only the one that runs is imported."""

    def __init__(self, name: str, package: str, **kwargs: Any) -> None:
        super().__init__(name, **kwargs)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(import_module(self.package).__path__[0])
        names = {name.removesuffix(".py") for name in files if not name.startswith(("_", "."))}
        return sorted(name.removesuffix("_") for name in names if name.isidentifier())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name + "_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"{self.package}.{module}").command
        return command
