"""Groups of commands."""

from __future__ import annotations

import keyword
import os
from importlib import import_module
from typing import Any

import click

from turgit.errors import UsageError

# A guess at a subcommand must not be stored for ever, as the text of the default one.
_GUESSES = ("list", "ls", "show")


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

            near = get_close_matches(args[0][:50], self.list_commands(ctx), 1)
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
