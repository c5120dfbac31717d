"""Writes docs/reference/commands.md from the help and the schemas. Run it with `python -m tests.docs.reference`."""

import json
from pathlib import Path

import click

from turgit.cli import root
from turgit.store import settings

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"
COMMON = ("as_json", "agent_id", "help")

OPENING = """\
# Command reference

<!-- Generated from the help: python -m tests.docs.reference -->

This page lists every command, flag, error and setting. Agents and people both use `tur`, which also runs as `git tur`.
`tur-adm` has the administrative commands, which are meant for people.

Every command accepts these flags after its name:

| Flag | Meaning |
|---|---|
| `-j`, `--json` | Print one compact JSON value: the document, or an array for a list. Warnings go to stderr. |
| `--agent-id ID` | The caller's agent id. See [identity](claims.md#who-is-calling). |
| `-h`, `--help` | Show the command's help, with an example. |

`tur -C DIR` runs a command in another folder, as in git. A text argument may be `-` to read stdin, and a JSON argument
may also name a file. An id has 1 to 128 letters, digits and `._-`. Ids keep their case, but match in any case.

To see why a command did something, put `-v` before its name: `tur -v task claim AUTH-12`, or `tur-adm -v clean`. The
command and the hooks that it starts then log git commands and decisions on stderr, with secrets masked. Stdout does not
change. Setting `TUR_DEBUG=1` turns on the same logging for any command, and for hooks, the MCP server and the panel.

## Errors

| Exit code | Meaning |
|---|---|
| 0 | Success. Any change has been written to disk. |
| 1 | A refusal or a failure. |
| 2 | A usage error. |
| 3 | A bug in turgit. The message gives the path of a log. |

With `--json`, an error is `{"status":"error","error_type":…,"message":…,"hint":…,"details":{…}}` on stderr, and stdout
is empty. `details` has the facts that the message gives in prose, where there are any: `task_id`, `holder`, `path`,
`files`, `status`, `version`, `run` and others.

| `error_type` | Cause |
|---|---|
| `NotARepositoryError` | There is no git repository here. |
| `TaskNotFoundError`, `KeyNotFoundError` | No such task; no such key, item, message, memory or revision. |
| `TaskClaimedError`, `FileClaimedError` | Another agent holds the task, or the file. |
| `NotHolderError`, `LeaseLostError` | You don't hold the task; or you did, and another agent has it now. |
| `InvalidTransitionError` | The task's status, or the session's mode, doesn't allow that. |
| `DependencyError` | An unknown or unfinished dependency, or a cycle. |
| `ValidationError`, `LimitExceededError` | A value is wrong, or over a [limit](guarantees.md#limits). |
| `VersionConflictError` | The document is no longer at `--if-version`. |
| `NotAllowedError` | A runner's agent tried something that its role doesn't allow. |
| `CapabilityError` | A handover needs a capability that you have not registered. |
| `EvidenceError` | The baseline is missing, failed or stale, or a command is untrusted. |
| `LandingError` | A task can't be started or [landed](landing.md#when-it-does-not-land). |
| `ContextExhaustedError` | You reported a full context, so you can't claim new tasks. |
| `BudgetExceededError` | The required part of a briefing or prompt doesn't fit. |
| `RunError` | `tur run` could not finish a task, or its command doesn't work. |
| `ForgeError` | The forge refused a request, or did not answer. With `details.retry_seconds`, a retry may work. |
| `SyncError`, `StoreError` | The remote, or the git folder, is unusable. |
| `AccessError` | The [panel](panel.md) refuses a request's token, Host or Origin. |
| `TurError` | Anything else, such as an extra that is not installed. |
| `UsageError`, `InternalError` | Exit codes 2 and 3. |
"""


def walk(command, name, parent=None):
    """The context of a command, and of each one under it."""
    ctx = click.Context(command, parent, name)
    yield ctx
    if isinstance(command, click.Group):
        for inner in command.list_commands(ctx):
            yield from walk(command.get_command(ctx, inner), inner, ctx)


def contexts():
    return [ctx for program in ("tur", "tur-adm") for ctx in walk(root.group(program), program)]


def cell(words):
    return words.replace("|", "\\|").replace("<", "&lt;")


def section(ctx):
    command = ctx.command
    arguments = [piece for piece in command.collect_usage_pieces(ctx) if piece != "[OPTIONS]"]
    yield f"### `{' '.join([ctx.command_path, *arguments])}`\n"
    yield from (" ".join(paragraph.split()) + "\n" for paragraph in command.help.split("\n\n"))
    flags = [
        each
        for each in command.params
        if isinstance(each, click.Option) and each.name not in COMMON and not each.hidden
    ]
    if flags:
        yield "| Flag | Meaning |\n|---|---|"
        for flag in flags:
            names, _ = flag.get_help_record(ctx)
            yield "| `{}` | {} |".format(names.replace("|", "\\|"), cell(flag.help or ""))
        yield ""
    yield f"```text\n{command.example}\n```\n"


def page():
    lines, seen, program = [OPENING], {}, None
    for ctx in contexts():
        if isinstance(ctx.command, click.Group):
            continue
        if program != (program := ctx.find_root().info_name):
            lines.append(f"## {program}\n")
        if ctx.command in seen:
            lines.append(f"### `{ctx.command_path}`\n\nThe same as `{seen[ctx.command]}`.\n")
        else:
            seen[ctx.command] = ctx.command_path
            lines += section(ctx)
    lines.append(
        "## Settings\n\n`tur config write KEY VALUE` changes a setting for everyone who shares the state.\n"
    )
    lines.append("| Key | Default | Meaning |\n|---|---|---|")
    for key, rule in settings.declared().items():
        choices = f" One of: {', '.join(filter(None, rule['enum']))}." if "enum" in rule else ""
        lines.append(
            f"| `{key}` | `{json.dumps(rule['default']).strip(chr(34))}` | {rule['description']}{choices} |"
        )
    lines.append(
        f"| `agents.NAME` | [built in](agents.md) | {settings.rule_of('agents.NAME')['description']} |"
    )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
