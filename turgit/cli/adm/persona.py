"""The `tur-adm persona` commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import text
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.memory import persona
from turgit.store import limits

if TYPE_CHECKING:
    from turgit.model.results import ShownPersona

command = Group("persona", help="Manage personas: the standing principles in every agent's briefing.")
_NAME = click.argument("name", required=False, type=params.TEXT)
_GLOBAL = click.option(
    "--global", "for_user", is_flag=True, help="In your personal store, which all your projects share."
)


def _stored(found: ShownPersona) -> Output:
    """Return a persona as a result that says where it is stored."""
    return Output(found, f"Persona {found['name']} is in the {found['store']}'s store.")


@define("init", 'tur-adm persona init reviewer --principle "Read the tests first."', command)
@_NAME
@click.option("--aleph", type=params.TEXT, help="The persona's purpose, in a sentence.")
@click.option("--principle", "principles", type=params.TEXT, multiple=True, help="Repeatable.")
@_GLOBAL
def init(
    call: Call, name: str | None, aleph: str | None, principles: tuple[str, ...], for_user: bool
) -> Output:
    """Start a persona from the built-in one. Without --global it becomes the project's."""
    return _stored(call.run(persona.create, name, aleph, list(principles), for_user))


@define("list", "tur-adm persona list", command)
def list_(call: Call) -> Output:
    """List the personas."""

    def row(each: ShownPersona) -> list[str]:
        return [
            each["name"],
            str(each["version"]),
            each["store"],
            "yes" if each["active"] else "",
            text.one_line(each["aleph"]),
        ]

    return output.tabled(call.run(persona.list_personas), "NAME, VERSION, STORE, ACTIVE, ALEPH", row)


@define("view", "tur-adm persona view", command)
@_NAME
def view(call: Call, name: str | None) -> Output:
    """Show a persona: by default the active one."""
    found = call.run(persona.get, name)

    def plain() -> Iterator[str]:
        yield f"{found['name']} {found['version']} ({found['store']})"
        if found["aleph"].strip():
            yield found["aleph"].strip()
        for part, rules in (("Principles", found["principles"]), ("Protocols", found["protocols"])):
            if rules:
                yield f"{part}:"
            yield from (f"  - {persona.rule_text(rule)}" for rule in rules)

    return Output(found, plain)


@define("set", "tur-adm persona set reviewer", command)
@click.argument("name", type=params.TEXT)
@click.option(
    "--global", "for_user", is_flag=True, help="For each of your projects that has none of its own."
)
def set_(call: Call, name: str, for_user: bool) -> Output:
    """Choose the active persona. A persona from your personal store applies to this clone only."""
    found = call.run(persona.choose, name, for_user)
    where = " in your projects that have no persona" if for_user else ""
    return Output(found, f"Agents now wake as {found['name']}{where}.")


@define("export", "tur-adm persona export > persona.yaml", command)
@_NAME
@click.option("-o", "--output", "path", metavar="FILE", help="Write to this file instead.")
def export(call: Call, name: str | None, path: str | None) -> Output:
    """Print a persona as YAML."""
    found = call.run(persona.get, name)
    source = persona.as_yaml(found)
    if path:
        with open(path, "w", encoding="utf-8") as file:
            file.write(source)
    return Output({**found, "yaml": source}, f"Wrote {path}." if path else source.removesuffix("\n"))


@define("import", "tur-adm persona import persona.yaml", command)
@click.argument("path")
@_GLOBAL
def import_(call: Call, path: str, for_user: bool) -> Output:
    """Store a YAML file: name, version, aleph, principles, protocols. Without --global it becomes the project's."""
    if path == "-":
        source = params.read_stdin()
        path = "stdin"
    else:
        source = limits.read_text(path, limits.DOCUMENT)
    return _stored(call.run(persona.import_yaml, source, path, for_user))
