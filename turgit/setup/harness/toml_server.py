"""The server's entry in a harness's TOML settings.

Whole lines are added and removed where that works, since tomlkit takes the comments after a table for part of
it. tomlkit does the rest, such as servers in an inline table.
"""

from __future__ import annotations

import contextlib
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from turgit.errors import ValidationError
from turgit.model.kind import Doc, at
from turgit.setup.harness.files import MEND_HINT, Edit, newline_of

_SERVER = "mcp_servers.tur"
_OUR_TABLES = re.compile(
    r"(?:^\r?\n)?^[ \t]*\[mcp_servers\.tur(?:\.[^\]\n]+)?\].*\n?"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*",
    re.MULTILINE,
)
_MARK = "  # for turgit's server"
_OUR_SETTINGS = re.compile(rf"^\w+ = .*{_MARK}\r?\n", re.MULTILINE)


class ServerFile:
    def __init__(
        self, name: str, server: Doc, settings: Mapping[str, int], found_other: Callable[[str], None]
    ) -> None:
        self._name = name
        self._server = server
        self._settings = settings
        self._found_other = found_other

    def edit(self) -> Edit:
        return Edit(self._name, self._add, self._remove)

    def _add(self, text: str) -> str:
        config, newline = self._parse(text), newline_of(text)
        present = at(config, _SERVER)
        if present is None:
            gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
            table = f"{gap}[{_SERVER}]\n{''.join(_lines(self._server))}".replace("\n", newline)
            text = self._checked(text + table, text, self._server)
        elif at(present, "command") != "tur-mcp":
            self._found_other(self._name)
            return text
        elif missing := self._missing(present):
            # They go at the end of the server's own table, before any table inside it.
            table_end = next((found.end() for found in _OUR_TABLES.finditer(text)), len(text))
            before = text[:table_end] + newline * (not text[:table_end].endswith("\n"))
            added = before + "".join(_lines(missing)).replace("\n", newline) + text[table_end:]
            text = self._checked(
                added, text, present | {"tools": present.get("tools", {}) | missing["tools"]}
            )
        # A top-level key must come before every table. A `#:schema` line must stay the first.
        settings = [
            f"{key} = {value}{_MARK}{newline}" for key, value in self._settings.items() if key not in config
        ]
        top = re.match(r"(?:#:.*\n)*", text)
        return text[: top.end()] + "".join(settings) + text[top.end() :] if top else text

    def _missing(self, present: Doc) -> Doc:
        """The approvals that an entry lacks. What the user has decided about a tool, or about all of them, stands."""
        decided = present.get("tools", {})
        if "default_tools_approval_mode" in present or not isinstance(decided, dict):
            return {}
        tools = {name: each for name, each in self._server["tools"].items() if name not in decided}
        return {"tools": tools} if tools else {}

    def _remove(self, text: str) -> str:
        if at(self._parse(text), f"{_SERVER}.command") != "tur-mcp":
            return text
        text = _OUR_SETTINGS.sub("", text)
        return self._checked(_OUR_TABLES.sub("", text), text, None)

    def _checked(self, changed: str, text: str, server: Doc | None) -> str:
        """`changed`, if it is `text` with this server and no other change. Otherwise tomlkit makes the change."""
        wanted: Doc = {"mcp_servers": {}} | self._parse(text)
        wanted["mcp_servers"].pop("tur", None)
        wanted["mcp_servers"] |= {"tur": server} if server else {}
        with contextlib.suppress(ValidationError):
            if {"mcp_servers": {}} | self._parse(changed) == wanted:
                return changed
        with contextlib.suppress(ValidationError, ValueError):
            if {"mcp_servers": {}} | self._parse(changed := _with_tomlkit(text, server)) == wanted:
                return changed
        raise ValidationError(
            f"{self._name}: mcp_servers can't be edited as it is written",
            "nothing was changed; give each server a table of its own, [mcp_servers.NAME]",
        )

    def _parse(self, text: str) -> Doc:
        try:
            config = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValidationError(f"{self._name}: not valid TOML: {error}", MEND_HINT) from None
        if not isinstance(config.get("mcp_servers", {}), dict):
            raise ValidationError(f"{self._name}: mcp_servers must be a table", MEND_HINT)
        return config


def _lines(table: Doc, prefix: str = "") -> Iterator[str]:
    """Tables inside it become dotted keys. Its values are strings and lists, which JSON writes as TOML does."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}\n"


def _with_tomlkit(text: str, server: Doc | None) -> str:
    import tomlkit

    document: Any = tomlkit.parse(text)
    if server is None:
        del document["mcp_servers"]["tur"]
    else:
        entry = tomlkit.inline_table()
        entry.update(server)
        document["mcp_servers"]["tur"] = entry
    return tomlkit.dumps(document)
