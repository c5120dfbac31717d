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
        "Give a goal or a plan to coding agents of any vendor, and get tested work on your trunk.\n\n"
        "Each agent works in its own git worktree, and only work that passes your project's tests is merged. "
        "Afterwards, `tur report` tells you what landed and what needs you. To see it happen, run `tur demo`.",
        "tur init\n"
        "tur setup claude    # then commit the files that it writes\n"
        'tur draft "Let a customer pay with a coupon" --with claude\n'
        "tur import plan.md --trust    # after you have read the plan\n"
        "tur run --with claude --agents 3 --land\n"
        "tur report",
    ),
    "tur-adm": (
        "turgit.cli.adm",
        "Administer turgit: manage personas, memories and sessions, clean up, and purge secrets.",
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
    "Start here": {
        "demo": "Watch three scripted agents take a plan to the trunk.",
        "init": "Set up turgit in this repository, and install its git hooks.",
        "setup": "Connect a coding agent, such as claude or codex, to turgit.",
        "draft": "Have an agent read the repository and write a plan for a goal.",
        "import": "Create tasks from a plan, an export or another tracker.",
        "run": "Have agents work through the tasks, each in its own worktree.",
        "report": "Show what needs you, what has landed, and what is in progress.",
    },
    "Follow and steer the work": {
        "task": "Create, start, hand over, finish and land tasks.",
        "attempt": "Show what the agents of `tur run` did, and what it cost.",
        "ui": "Open a live web panel of the tasks and agents.",
        "why": "Show which tasks changed a file or a line.",
        "log": "List the changes to turgit's state, newest first.",
        "diff": "Show what changed in turgit's state, field by field.",
        "undo": "Undo a change to turgit's state, by default your last one.",
    },
    "Configure and maintain": {
        "config": "Read and change the project's settings.",
        "doctor": "Check the hooks, your identity, the sync and the stored state.",
        "hook": "Install, remove and inspect the git hooks.",
        "sync": "Share the state with other clones through a git remote.",
        "verify": "Check the stored state for damage.",
        "export": "Print the current state as JSON Lines, one document per line.",
        "completion": "Print a shell completion script for commands, flags and task ids.",
    },
    "For agents: doing a task": {
        "wake": "Start or resume your session, and print a briefing on your work.",
        "status": "Show your session, the tasks, and who has claimed them.",
        "item": "Edit a task's checklist. An item's number never changes.",
        "note": "Write a note (`tur note TEXT`), or read and retract notes.",
        "exec": "Run a command with this worktree's dependencies and ports.",
        "snapshot": "Find and restore uncommitted work that was lost.",
        "plan": "Keep an agent's own working plan for its session.",
        "sleep": "End your session, and save a summary for the next one.",
    },
    "For agents: working together": {
        "message": "Send, read and acknowledge messages between agents.",
        "board": "Share values between agents in a key-value store.",
        "agent": "Show your agent id, and list the other agents.",
        "monitor": "Get a message when a process ends, a file appears or a command succeeds.",
        "guard": "Check that no other agent has claimed the given or staged files.",
    },
    "For agents: memory": {
        "learn": "Save a memory for later sessions.",
        "recall": "Search memories, notes, handovers and closed tasks.",
        "memory": "Save and search memories, and show how they have changed.",
        "introspect": "Link memories into a concept graph, with your model's help.",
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
