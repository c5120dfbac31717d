"""The `tur` and `tur-adm` groups, and the one place where errors become output and an exit code."""

from __future__ import annotations

import os
import re
from itertools import takewhile

import click

from turgit import failure, log
from turgit.cli.command import Folder
from turgit.errors import NotARepositoryError, UsageError
from turgit.version import __version__

_PROGRAMS = {
    "tur": (
        "turgit.cli.commands",
        "Tasks, claims, handovers and memory for coding agents, kept in a hidden git ref.\n\n"
        "Start with `tur demo`, or with `tur init` and `tur wake` in your repository.",
        'tur wake\ntur task claim AUTH-12 -t "Rotate refresh tokens" --target src/auth/\ntur sleep',
    ),
    "tur-adm": (
        "turgit.cli.adm",
        "For the people who supervise agents: personas, memories, sessions, cleaning.",
        "tur-adm memory list --status pending\ntur-adm clean --dry-run",
    ),
}
# Commands of Tur that have another name here.
_RENAMED = {
    "whiteboard": "board",
    "signal": "message send",
    "read-signals": "message read",
    "ack-signals": "message ack",
    "read-notes": "note read",
}


# How `tur --help` groups its commands. Any other comes last.
_SECTIONS = {
    "Set up": "demo init setup config doctor hook completion",
    "Plan, run and supervise": "import run attempt report ui undo log diff export",
    "An agent's work": "wake task exec item note snapshot sleep status plan",
    "Between agents": "message board agent monitor guard sync verify",
    "Memory": "learn recall memory introspect",
}


class _Root(Folder):
    """The top-level group of `tur` or `tur-adm`."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands in the help, in sections."""
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        sections = {}
        if self.name == "tur":
            sections = {title: names.split() for title, names in _SECTIONS.items()}
        sections["Commands"] = [
            name for name in commands if all(name not in each for each in sections.values())
        ]
        for title, names in sections.items():
            rows = []
            for name in names:
                command = commands.get(name)
                if command and not command.hidden:
                    rows.append((name, command.short_help or ""))
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return a command. For one of Tur's old names, raise UsageError with the new name."""
        old = "whiteboard" if cmd_name.startswith("whiteboard") else cmd_name
        if old in _RENAMED and not ctx.resilient_parsing:
            action = cmd_name.removeprefix(old).replace("-", " ")
            successor = f"tur {_RENAMED[old]}{action}"
            raise UsageError(f"`{cmd_name}` is now `{successor}`", f"see: {successor} --help")
        return super().get_command(ctx, cmd_name)


def _change_folder(ctx: click.Context, param: click.Parameter, folders: tuple[str, ...]) -> None:
    for folder in filter(None, folders):
        try:
            os.chdir(folder)
        except OSError as error:
            raise NotARepositoryError(
                f"can't change to {folder}: {error.strerror}", "check the path"
            ) from None


def _turn_on_logging(ctx: click.Context, param: click.Parameter, is_given: bool) -> None:
    if is_given and not ctx.resilient_parsing:
        log.turn_on()


def group(program: str) -> click.Group:
    """Return the top-level group of "tur" or "tur-adm"."""
    package, summary, example = _PROGRAMS[program]
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
    root = _Root(program, package, help=summary, epilog=example, context_settings=settings)
    change_folder = click.option(
        "-C",
        metavar="DIR",
        multiple=True,
        expose_value=False,
        callback=_change_folder,
        help="Run as if in DIR.",
    )
    verbose = click.option(
        "-v",
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=_turn_on_logging,
        help="Log git commands and decisions on stderr.",
    )
    version = click.version_option(__version__, message="turgit %(version)s")
    return verbose(change_folder(version(root)))


def run(program: str, args: list[str]) -> int:
    """Run a command line, print any error, and return the exit code."""
    as_json = any(re.fullmatch(r"--json|-j[a-z]*", arg) for arg in takewhile(lambda arg: arg != "--", args))
    try:
        # turgit matches globs in targets itself, so click must not expand them on Windows.
        code = group(program).main(args, program, standalone_mode=False, windows_expand_args=False)
    except SystemExit as stop:  # click leaves this way after a completion
        return int(stop.code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return UsageError.exit_code
    except click.UsageError as error:
        hint = f"see: {error.ctx.command_path if error.ctx else program} --help"
        return failure.report(UsageError(error.format_message(), hint), as_json)
    except click.Abort:
        return 130
    except Exception as error:
        log.debug("failed with %s: %s", type(error).__name__, error)
        return failure.report(failure.as_tur_error(error), as_json)
    return code if isinstance(code, int) else 0
