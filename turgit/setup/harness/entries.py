"""Builds the edits that add turgit's server and hooks to a harness's files. An entry that is there is kept."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from turgit import harnesses, log, resources
from turgit.errors import ValidationError
from turgit.harnesses.base import END, HOOKS, STATUS, Event, Harness, JsonObject, as_object
from turgit.model.kind import at
from turgit.setup.harness.edits import Edit, newline_of
from turgit.setup.harness.json_text import JsonText, Path
from turgit.setup.harness.toml_server import ServerFile

_SERVER = ("mcpServers", "tur")
_TIMEOUT_SECONDS = 30
_END_TIMEOUT_SECONDS = 3  # some harnesses allow no more when a session ends

Warn = Callable[[str], None]
Step = Callable[[JsonText], None]


def edits(harness: Harness, root: str, remove: bool, status_line: bool, warn: Warn) -> list[Edit]:
    """Return an edit for each of the harness's files. With `remove`, a server that another harness uses stays."""
    if harness.plugin:
        return [_plugin_edit(harness)]
    name = harness.server_file
    server = harness.server_entry(_safe_tools())

    def warn_of_other_server(file: str) -> None:
        """Warn that the file's server named tur is not turgit's."""
        warn(f"{file} has another server named tur, which was left as it is")

    add_server = partial(_add_server, server, warn_of_other_server)
    add_hooks: list[Step] = [partial(_add_hooks, harness)]
    if status_line:
        add_hooks.append(partial(_add_status_line, harness, warn))
    remove_hooks = partial(_remove_hooks, harness)
    if name == harness.hooks_file:
        return [_json_edit(name, [add_server, *add_hooks], [remove_hooks, _remove_server])]

    hooks_edit = _json_edit(harness.hooks_file, add_hooks, [remove_hooks])
    if name.endswith(".toml"):
        toml = ServerFile(name, server, harness.server_settings, warn_of_other_server)
        return [Edit(name, toml.add, toml.remove), hooks_edit]
    if remove:
        for other in harnesses.load_all():
            if other is not harness and other.server_file == name and other.is_set_up(root):
                warn(f"the server stays in {name} for {other.title}, until: tur setup {other.name} --remove")
                return [hooks_edit]
    return [_json_edit(name, [add_server], [_remove_server]), hooks_edit]


def _safe_tools() -> list[str]:
    """Return the default MCP tools that change the state, but run no command."""
    from turgit.api import TOOLS, tool  # this loads every operation

    unwanted = tool.Effect.READS | tool.Effect.RUNS
    return [each.name for each in TOOLS.values() if each.is_default and not each.effects & unwanted]


def _plugin_edit(harness: Harness) -> Edit:
    """Return the edit that writes or deletes the harness's plugin, a file that is wholly turgit's."""

    def add(text: str) -> str:
        """Return the plugin's current text. Refuse to replace another plugin."""
        if text.strip() and harness.command() not in text:
            raise ValidationError(
                f"{harness.hooks_file} is there already, and turgit didn't write it",
                "nothing was changed; give that plugin another name",
            )
        return resources.read("hooks", harness.plugin).replace("\n", newline_of(text))

    return Edit(harness.hooks_file, add, lambda text: "" if harness.command() in text else text)


def _json_edit(name: str, add_steps: list[Step], remove_steps: list[Step]) -> Edit:
    """Return the edit that parses a JSON file, and runs one of the lists of steps on it."""

    def run_steps(steps: list[Step], text: str) -> str:
        """Return the text after the steps have edited it."""
        config = JsonText(text, name)
        for step in steps:
            step(config)
        return config.text

    return Edit(name, partial(run_steps, add_steps), partial(run_steps, remove_steps))


def _add_server(server: JsonObject, on_other_server: Warn, config: JsonText) -> None:
    present = config.get(_SERVER, dict)
    if present is None:
        config.put(_SERVER, server)
    elif present.get("command") != "tur-mcp":
        on_other_server(config.name)


def _remove_server(config: JsonText) -> None:
    if at(config.get(_SERVER, dict), "command") == "tur-mcp":
        config.delete(_SERVER)


def _add_hooks(harness: Harness, config: JsonText) -> None:
    """Add each hook that the file lacks. If it calls a hook that doesn't exist, replace all of turgit's."""
    if harness.hooks_format and "version" not in config.get(()):
        config.put(("version",), harness.hooks_format)
    if _calls_unknown_hook(harness, config):
        log.debug("%s calls a hook that doesn't exist, so turgit's entries are out of date", config.name)
        _remove_event_entries(harness, config)
    for event in harness.events:
        if any(_entries_calling(config, event, harness.command(event.hook))):
            continue
        timeout = _END_TIMEOUT_SECONDS if event.hook == END else _TIMEOUT_SECONDS
        entry = harness.hook_entry(event, _never_failing_command(harness, event.hook), timeout)
        if event.matcher:
            entry = {"matcher": event.matcher, **entry}
        config.append(("hooks", event.name), entry)


def _calls_unknown_hook(harness: Harness, config: JsonText) -> bool:
    """Return whether one of the harness's events calls turgit with a hook name that this version lacks."""
    entries = json.dumps([config.get(("hooks", event.name), list) for event in harness.events])
    return any(hook not in HOOKS for hook in re.findall(rf"{harness.command()}(\w+)", entries))


def _add_status_line(harness: Harness, warn: Warn, config: JsonText) -> None:
    if "statusLine" not in config.get(()):
        config.put(("statusLine",), {"type": "command", "command": _never_failing_command(harness, STATUS)})
    elif not _calls(config.get(("statusLine",)), harness.command()):
        warn(f"{config.name} has a status line, which was kept; it can call: {harness.command(STATUS)}")


def _remove_hooks(harness: Harness, config: JsonText) -> None:
    """Remove turgit's hooks and status line, and the file's `version` if nothing else is left."""
    before = config.text
    # A script of the user's own that calls turgit's status line stays.
    if at(config.get(("statusLine",)), "command") == _never_failing_command(harness, STATUS):
        config.delete(("statusLine",))
    _remove_event_entries(harness, config)
    if config.text != before and harness.hooks_format and list(config.get(())) == ["version"]:
        config.delete(("version",))


def _remove_event_entries(harness: Harness, config: JsonText) -> None:
    """Remove every entry that calls turgit from the harness's events."""
    for event in harness.events:
        while path := next(_entries_calling(config, event, harness.command()), None):
            config.delete(path)


def _never_failing_command(harness: Harness, hook: str) -> str:
    """Return a hook's command for sh and PowerShell, which succeeds even if turgit is missing or too old."""
    return f"{harness.command(hook)}; exit 0"


def _entries_calling(config: JsonText, event: Event, command: str) -> Iterator[Path]:
    """Yield the paths of an event's entries that call the command. In a mixed group, yield only that hook."""
    for number, entry in enumerate(config.get(("hooks", event.name), list) or ()):
        group = at(entry, "hooks")
        if not isinstance(group, list):
            group = []
        calling = [index for index, hook in enumerate(group) if _calls(hook, command)]
        if _calls(entry, command) or (calling and len(calling) == len(group)):
            yield "hooks", event.name, number
        elif calling:
            yield "hooks", event.name, number, "hooks", calling[0]


def _calls(entry: object, command: str) -> bool:
    """Return whether any string in the entry contains the command."""
    return any(isinstance(value, str) and command in value for value in as_object(entry).values())
