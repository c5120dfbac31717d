"""Adds and removes turgit's MCP server in a harness's TOML settings.

Whole lines are added and removed where that works, since tomlkit takes the comments after a table for part of
it. tomlkit does the rest, such as servers in an inline table.
"""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from turgit import log
from turgit.errors import ValidationError
from turgit.harnesses.base import JsonObject, as_object
from turgit.model.kind import Doc, at
from turgit.setup.harness.edits import FIX_HINT, newline_of, with_blank_line

_SERVER = "mcp_servers.tur"
_OUR_TABLES = re.compile(
    r"(?:^\r?\n)?^[ \t]*\[mcp_servers\.tur(?:\.[^\]\n]+)?\].*\n?"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*",
    re.MULTILINE,
)
_MARK = "  # for turgit's server"
_OUR_SETTINGS = re.compile(rf"^\w+ = .*{_MARK}\r?\n", re.MULTILINE)


class ServerFile:
    """Edits the text of one TOML file. `on_other_server` is called if another server there is named tur."""

    def __init__(
        self,
        name: str,
        server: JsonObject,
        settings: Mapping[str, int],
        on_other_server: Callable[[str], None],
    ) -> None:
        self._name = name
        self._server = server
        self._settings = settings
        self._on_other_server = on_other_server

    def add(self, text: str) -> str:
        """Return the text with the server, any tool approvals that it lacks, and the top-level settings."""
        config = self._parse(text)
        newline = newline_of(text)
        present = at(config, _SERVER)
        if present is None:
            table = f"[{_SERVER}]\n{''.join(_toml_lines(self._server))}".replace("\n", newline)
            text = self._verified(with_blank_line(text, newline) + table, text, self._server)
        elif at(present, "command") != "tur-mcp":
            self._on_other_server(self._name)
            return text
        else:
            text = self._add_approvals(text, present, newline)
        settings = [
            f"{key} = {value}{_MARK}{newline}" for key, value in self._settings.items() if key not in config
        ]
        # A top-level key must come before every table, but a `#:schema` line must stay the first.
        return re.sub(r"\A(?:#:.*\n)*", lambda schema: schema[0] + "".join(settings), text)

    def _add_approvals(self, text: str, present: JsonObject, newline: str) -> str:
        """Return the text with approvals for the safe tools that the user has made no decision about."""
        decided = present.get("tools", {})
        if "default_tools_approval_mode" in present or not isinstance(decided, dict):
            return text
        missing = {
            name: each for name, each in as_object(self._server["tools"]).items() if name not in decided
        }
        if not missing:
            return text
        # They go at the end of the server's own table, before any table inside it.
        table_end = next((found.end() for found in _OUR_TABLES.finditer(text)), len(text))
        before = text[:table_end]
        if not before.endswith("\n"):
            before += newline
        added = "".join(_toml_lines({"tools": missing})).replace("\n", newline)
        return self._verified(before + added + text[table_end:], text, present | {"tools": decided | missing})

    def remove(self, text: str) -> str:
        """Return the text without turgit's server and its settings."""
        if at(self._parse(text), f"{_SERVER}.command") != "tur-mcp":
            return text
        text = _OUR_SETTINGS.sub("", text)
        return self._verified(_OUR_TABLES.sub("", text), text, None)

    def _verified(self, changed: str, text: str, server: JsonObject | None) -> str:
        """Return `changed` if it parses as `text` with only the server replaced. Otherwise edit with tomlkit."""
        wanted: Doc = {"mcp_servers": {}} | self._parse(text)
        wanted["mcp_servers"].pop("tur", None)
        if server:
            wanted["mcp_servers"]["tur"] = server
        with log.ignoring(ValidationError):
            if {"mcp_servers": {}} | self._parse(changed) == wanted:
                return changed
        with log.ignoring(ValidationError, ValueError):
            changed = _with_tomlkit(text, server)
            if {"mcp_servers": {}} | self._parse(changed) == wanted:
                return changed
        raise ValidationError(
            f"{self._name}: mcp_servers can't be edited as it is written",
            "nothing was changed; give each server a table of its own, [mcp_servers.NAME]",
        )

    def _parse(self, text: str) -> Doc:
        try:
            config = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValidationError(f"{self._name}: not valid TOML: {error}", FIX_HINT) from None
        if not isinstance(config.get("mcp_servers", {}), dict):
            raise ValidationError(f"{self._name}: mcp_servers must be a table", FIX_HINT)
        return config


def _toml_lines(table: JsonObject, prefix: str = "") -> Iterator[str]:
    """Yield a table as lines with dotted keys. Its values are strings and lists, which JSON writes as TOML does."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}\n"


def _with_tomlkit(text: str, server: JsonObject | None) -> str:
    """Return the text with the server set as an inline table, or removed if `server` is None."""
    import tomlkit

    document: Any = tomlkit.parse(text)
    if server is None:
        del document["mcp_servers"]["tur"]
    else:
        entry = tomlkit.inline_table()
        entry.update(server)
        document["mcp_servers"]["tur"] = entry
    return tomlkit.dumps(document)
