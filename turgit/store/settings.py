"""The team's settings. `schemas/config.v1.json` declares them, with their defaults."""

from __future__ import annotations

import json

from turgit import text
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.model import CONFIG_FILE, ROOT_FILES
from turgit.model.kind import Doc
from turgit.store import schema, trust, yaml_files
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View

HEADER = "# turgit's team settings. `tur config list` shows every key, with its default.\n"


_COMMAND_KEYS = ("landing.check", "worktree.setup", "worktree.teardown")


def declared() -> dict[str, Doc]:
    """Return the schema rule of each setting, by its dotted key."""
    groups = schema.load(ROOT_FILES[CONFIG_FILE])["properties"]
    return {f"{group}.{name}": rule for group in groups for name, rule in groups[group]["properties"].items()}


def _declared_key(key: str) -> str:
    """Return a key in its declared spelling, or raise with a suggestion."""
    if key.lower() in declared():
        return key.lower()
    near = text.closest(key.lower()[:100], declared(), 1)
    hint = f"did you mean {near[0]}?" if near else "list the keys: tur config list"
    raise KeyNotFoundError(f"there is no setting {text.one_line(key, 60)}", hint)


@query
def read(view: View, *, key: str | None = None) -> Doc:
    """One of the team's settings, or all of them."""
    if key is None:
        return {key: view.any_setting(key) for key in declared()}
    return {"key": _declared_key(key), "value": view.any_setting(_declared_key(key))}


@write("config.write", work=False)
def change(tx: Transaction, key: str, typed: str) -> Doc:
    """Set one of the team's settings from the text that the user typed."""
    key = _declared_key(key)
    value = _parse_value(declared()[key], typed.strip(), key)
    source, content = tx.file(CONFIG_FILE)
    group, name = key.split(".")
    wanted = {**content, group: {**content.get(group, {}), name: value}}
    schema.validate(ROOT_FILES[CONFIG_FILE], wanted, CONFIG_FILE)
    if key in _COMMAND_KEYS and isinstance(value, str):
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
