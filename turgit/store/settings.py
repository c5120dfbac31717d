"""The team's settings. `schemas/config.v1.json` declares them, with their defaults."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from turgit import harnesses, text
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.model import CONFIG_FILE, ROOT_FILES
from turgit.model.kind import Doc
from turgit.store import schema, trust, yaml_files
from turgit.store.operation import query, write
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

HEADER = "# turgit's team settings. `tur config list` shows every key, with its default.\n"


_COMMAND_KEYS = ("landing.check", "worktree.setup", "worktree.teardown", "run.notify")


_AGENTS = "agents."


def _groups() -> Doc:
    groups: Doc = schema.load(ROOT_FILES[CONFIG_FILE])["properties"]
    return groups


def declared() -> dict[str, Doc]:
    """Return the schema rule of each setting, by its dotted key."""
    groups = _groups()
    return {f"{group}.{name}": rule for group in groups for name, rule in groups[group]["properties"].items()}


def rule_of(key: str) -> Doc:
    """Return a setting's schema rule. All keys `agents.NAME` share one."""
    rule: Doc = _groups()["agents"]["additionalProperties"] if key.startswith(_AGENTS) else declared()[key]
    return rule


def agent_lines(view: View) -> dict[str, str]:
    """Return the command line of each agent that the settings define, by its name."""
    lines = view.file(CONFIG_FILE)[1].get("agents") or {}
    return {name.lower(): line.strip() for name, line in lines.items() if line and line.strip()}


def built_in_agent_lines() -> dict[str, str]:
    """Return the command line of each agent that needs no setting, by its name."""
    return {each.name: each.headless_line for each in harnesses.load_all() if each.headless_line}


def _declared_key(key: str) -> str:
    """Return a key in its declared spelling, or raise with a suggestion."""
    if key.lower() in declared():
        return key.lower()
    if key.lower().startswith(_AGENTS):
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", key.lower().removeprefix(_AGENTS)):
            raise ValidationError(
                f"{text.one_line(key, 60)} does not name an agent",
                "use up to 40 letters, digits, dashes and underscores, as in agents.my-agent",
            )
        return key.lower()
    near = text.closest(key.lower()[:100], declared(), 1)
    hint = f"did you mean {near[0]}?" if near else "list the keys: tur config list"
    raise KeyNotFoundError(f"there is no setting {text.one_line(key, 60)}", hint)


@query
def read(view: View, *, key: str | None = None) -> Doc:
    """One of the team's settings, or all of them."""
    key = key if key is None else _declared_key(key)
    if key in declared():
        return {"key": key, "value": view.any_setting(key)}
    lines = built_in_agent_lines() | agent_lines(view)
    if key:
        return {"key": key, "value": lines.get(key.removeprefix(_AGENTS))}
    agents = {_AGENTS + name: line for name, line in sorted(lines.items())}
    return {key: view.any_setting(key) for key in declared()} | agents


@write("config.write", work=False)
def change(tx: Transaction, key: str, typed: str) -> Doc:
    """Set one of the team's settings from the text that the user typed."""
    key = _declared_key(key)
    value = _parse_value(rule_of(key), typed.strip(), key)
    source, content = tx.file(CONFIG_FILE)
    group, name = key.split(".")
    wanted = {**content, group: {**content.get(group, {}), name: value}}
    schema.validate(ROOT_FILES[CONFIG_FILE], wanted, CONFIG_FILE)
    if (key in _COMMAND_KEYS or key.startswith(_AGENTS)) and isinstance(value, str):
        tx.refuse_secrets(value, key)
        trust.grant(tx, value)
    if not text.json_equal(wanted, content):
        tx.put_file(CONFIG_FILE, yaml_files.edited(source or HEADER, CONFIG_FILE, wanted))
        tx.did(f"sets {key} to {json.dumps(value)}")
    return {"key": key, "value": value}


def _parse_value(rule: Doc, typed: str, key: str) -> object:
    """Convert typed text to the type that a setting's rule expects."""
    if rule.get("type") == "array":
        if typed.startswith("["):
            return text.parse_json(typed, key)
        return [each.strip() for each in typed.split(",") if each.strip()]
    if "null" in rule.get("type", ()):
        return typed or None
    if rule.get("type") == "boolean":
        return schema.BOOLEANS.get(typed.lower(), typed)
    if rule.get("type") in ("integer", "number"):
        try:
            return text.parse_json(typed, key)
        except ValidationError:
            raise ValidationError(f"{key} takes a number, not {text.one_line(typed, 40)!r}") from None
    if "number" in rule.get("type", ()) and typed.isascii() and typed.isdigit() and len(typed) < 10:
        return int(typed)
    return typed if rule.get("type") == "string" else typed.lower()
