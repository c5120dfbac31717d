"""Puts into a harness's files what its module asks for. An entry of ours that the user has changed stays so."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from turgit import harnesses, resources
from turgit.errors import ValidationError
from turgit.harnesses.base import END, STATUS, Event, Harness
from turgit.model.kind import Doc, at
from turgit.setup.harness import toml_server
from turgit.setup.harness.files import Edit, newline_of
from turgit.setup.harness.json_text import JsonText, Path

_SERVER = ("mcpServers", "tur")
_SECONDS, _SECONDS_AT_END = 30, 3  # some harnesses allow no more at the end

Warn = Callable[[str], None]
Step = Callable[[JsonText], None]


def edits(harness: Harness, root: str, remove: bool, status_line: bool, warn: Warn) -> list[Edit]:
    if harness.plugin:
        return [_plugin(harness)]
    name, server = harness.server_file, harness.server_entry(_safe_tools())

    def found_other(name: str) -> None:
        warn(f"{name} has another server named tur, which was left as it is")

    def add_server(config: JsonText) -> None:
        if (present := config.get(_SERVER, dict)) is None:
            config.put(_SERVER, server)
        elif present.get("command") != "tur-mcp":
            found_other(config.name)

    def add_hooks(config: JsonText) -> None:
        _add_hooks(config, harness)
        if status_line:
            _add_status_line(config, harness, warn)

    def remove_hooks(config: JsonText) -> None:
        _remove_hooks(config, harness)

    hooks = _json_edit(harness.hooks_file, [add_hooks], [remove_hooks])
    if name.endswith(".toml"):
        return [toml_server.ServerFile(name, server, harness.server_settings, found_other).edit(), hooks]
    if name == harness.hooks_file:
        return [_json_edit(name, [add_server, add_hooks], [remove_hooks, _remove_server])]
    for other in harnesses.load_all() if remove else ():
        if other is not harness and other.server_file == name and other.is_set_up(root):
            warn(f"the server stays in {name} for {other.title}, until: tur setup {other.name} --remove")
            return [hooks]
    return [_json_edit(name, [add_server], [_remove_server]), hooks]


def _safe_tools() -> list[str]:
    """The default tools that change the state, and run no command."""
    from turgit.api import TOOLS
    from turgit.api.tool import Effect

    return [
        tool.name
        for tool in TOOLS.values()
        if tool.is_default and not tool.effects & (Effect.READS | Effect.RUNS)
    ]


def _plugin(harness: Harness) -> Edit:
    """The whole file is ours."""

    def is_ours(text: str) -> bool:
        return harness.command() in text

    def add(text: str) -> str:
        if text.strip() and not is_ours(text):
            raise ValidationError(
                f"{harness.hooks_file} is there already, and turgit didn't write it",
                "nothing was changed; give that plugin another name",
            )
        return resources.read("hooks", harness.plugin).replace("\n", newline_of(text))

    return Edit(harness.hooks_file, add, lambda text: "" if is_ours(text) else text)


def _json_edit(name: str, adding: list[Step], removing: list[Step]) -> Edit:
    def through(steps: list[Step], text: str) -> str:
        config = JsonText(text, name)
        for step in steps:
            step(config)
        return config.text

    return Edit(name, lambda text: through(adding, text), lambda text: through(removing, text))


def _remove_server(config: JsonText) -> None:
    if at(config.get(_SERVER, dict), "command") == "tur-mcp":
        config.delete(_SERVER)


def _command(harness: Harness, hook: str) -> str:
    """It succeeds even where turgit is missing or too old, and sh and PowerShell both read it."""
    return f"{harness.command(hook)}; exit 0"


def _entry(harness: Harness, event: Event) -> Doc:
    seconds = _SECONDS_AT_END if event.hook == END else _SECONDS
    matcher = {"matcher": event.matcher} if event.matcher else {}
    return matcher | harness.hook_entry(event, _command(harness, event.hook), seconds)


def _calls(handler: Any, command: str) -> bool:
    texts = handler.values() if isinstance(handler, dict) else ()
    return any(isinstance(each, str) and command in each for each in texts)


def _ours(config: JsonText, event: Event, command: str) -> Iterator[Path]:
    """Where the entries are that call this command. In a group that holds other hooks too, only the hook is ours."""
    for number, entry in enumerate(config.get(("hooks", event.name), list) or ()):
        group = at(entry, "hooks")
        inside = (
            [n for n, each in enumerate(group) if _calls(each, command)] if isinstance(group, list) else []
        )
        if _calls(entry, command) or (inside and len(inside) == len(group)):
            yield "hooks", event.name, number
        elif inside:
            yield "hooks", event.name, number, "hooks", inside[0]


def _add_hooks(config: JsonText, harness: Harness) -> None:
    if harness.hooks_format and "version" not in config.get(()):
        config.put(("version",), harness.hooks_format)
    for event in harness.events:
        command = harness.command(event.hook)
        if event.former_hook:
            for path in list(_ours(config, event, former := harness.command(event.former_hook))):
                config.reword(path, former, command)
                config.reword(path, f'"tur-{event.former_hook}"', f'"tur-{event.hook}"')
        found = list(_ours(config, event, command))
        if not found:
            config.append(("hooks", event.name), _entry(harness, event))
        for path in found if event.former_matcher else ():
            config.reword(path, f'"{event.former_matcher}"', f'"{event.matcher}"')


def _add_status_line(config: JsonText, harness: Harness, warn: Warn) -> None:
    if "statusLine" not in config.get(()):
        config.put(("statusLine",), {"type": "command", "command": _command(harness, STATUS)})
    elif not _calls(config.get(("statusLine",)), harness.command()):
        warn(f"{config.name} has a status line, which was kept; it can call: {harness.command(STATUS)}")


def _remove_hooks(config: JsonText, harness: Harness) -> None:
    before = config.text
    # A script of the user's own that calls ours is still theirs.
    if at(config.get(("statusLine",)), "command") == _command(harness, STATUS):
        config.delete(("statusLine",))
    for event in harness.events:
        while path := next(_ours(config, event, harness.command()), None):
            config.delete(path)
    if config.text != before and harness.hooks_format and list(config.get(())) == ["version"]:
        config.delete(("version",))
