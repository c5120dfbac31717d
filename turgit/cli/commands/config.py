"""The `tur config` commands."""

from __future__ import annotations

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.style import table
from turgit.store import settings

command = Group("config", help="Read and change the project's settings.")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else text.compact(value)


@define("list", "tur config list", command)
def list_(call: Call) -> Output:
    """Show every setting."""
    values = call.run(settings.read)
    rows = [[key, _as_text(value), settings.rule_of(key)["description"]] for key, value in values.items()]
    return Output(values, lambda: table(["KEY", "VALUE", "MEANING"], rows))


@define("read", "tur config read claims.enforce", command)
@click.argument("key")
def read(call: Call, key: str) -> Output:
    """Print one setting."""
    setting = call.run(settings.read, key=key)
    return Output(setting, _as_text(setting["value"]))


@define("write", "tur config write claims.enforce strict", command)
@click.argument("key")
@click.argument("value", type=params.TEXT)
def write(call: Call, key: str, value: str) -> Output:
    """Change one setting, for everyone who shares the state."""
    setting = call.run(settings.change, key, value)
    return Output(setting, f"{setting['key']} = {_as_text(setting['value'])}")
