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


# How `tur --help` lists its commands, without importing them all. Any other comes last.
_SECTIONS = {
    "Set up": {
        "demo": "Watch three agents take a plan to the trunk, in a temporary repository.",
        "init": "Create or adopt the state, and install the git hooks.",
        "setup": "Give a harness the MCP server and the hooks, or AGENTS.md its section.",
        "config": "The team's settings, kept with the state.",
        "doctor": "Say whether the hooks fire, who you are, and what is unsynced or damaged.",
        "hook": "Install, remove and inspect the git hooks.",
        "completion": "Print the script that completes commands, flags and task ids in a shell.",
    },
    "Plan, run and supervise": {
        "draft": "Have an agent read the repository and write a plan for a goal.",
        "import": "Import a plan, an export, or another tracker's tasks, in one commit.",
        "run": "Give each ready task to an agent, in its worktree, until none is left.",
        "attempt": "See what the agents of `tur run` did, and what that cost.",
        "report": "Show what needs you, what has landed, and what is under way.",
        "why": "Show the tasks behind a file, newest first, or the one behind a line.",
        "ui": "Serve the live panel on this machine, until Ctrl-C.",
        "undo": "Reverse an operation, by default your last, as a new commit.",
        "log": "List operations, newest first.",
        "diff": "Show what changed, field by field.",
        "export": "Print the present state as JSON Lines, a document a line.",
    },
    "An agent's work": {
        "wake": "Open or resume your session, and print where the work stands.",
        "task": "Create, start, hand over, finish and land tasks.",
        "exec": "Run a command in this worktree's environment.",
        "item": "Edit a task's checklist. An item keeps its number for good.",
        "note": "Write a note (`tur note TEXT`), read them, or take one back.",
        "snapshot": "Find and restore uncommitted work that was lost.",
        "sleep": "End your session, leave an epilogue, and be asked for memories.",
        "status": "Show your session, the tasks, and who holds what.",
        "plan": "Your session's plan, and whether it is planning or executing.",
    },
    "Between agents": {
        "message": "Send, read and acknowledge messages between agents.",
        "board": "Share values under keys. `task` and `task:ID` are the tasks themselves.",
        "agent": "Who you are, and who else works here.",
        "monitor": "Wait for a process, a file or a command. A match sends you one message.",
        "guard": "Check that no other agent has claimed these files: by default, the staged ones.",
        "sync": "Exchange state with a git remote.",
        "verify": "Check the state's objects, documents and index.",
    },
    "Memory": {
        "learn": "Keep something for later sessions.",
        "recall": "Find memories, notes, handovers and closed tasks by a question in plain words.",
        "memory": "Learn, recall, and see how what is known has changed.",
        "introspect": "Build the concept graph: get a prompt, and commit the answer to it.",
    },
}


class _Root(Folder):
    """The top-level group of `tur` or `tur-adm`."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands in the help, in sections."""
        sections = _SECTIONS if self.name == "tur" else {}
        listed = {name for summaries in sections.values() for name in summaries}
        others = {}
        for name in self.list_commands(ctx):
            command = None if name in listed else self.get_command(ctx, name)
            if command and not command.hidden:
                others[name] = command.short_help or ""
        for title, summaries in {**sections, "Commands": others}.items():
            if summaries:
                with formatter.section(title):
                    formatter.write_dl(list(summaries.items()))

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
