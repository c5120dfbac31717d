"""The `tur-adm memory` commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import text
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.style import table
from turgit.memory import memories

if TYPE_CHECKING:
    from turgit.model.results import ShownMemory

command = Group("memory", help="Review memories: approve core memories, and forget wrong ones.")
_ID = click.argument("memory_id", metavar="ID", type=params.TEXT)


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


@define("list", "tur-adm memory list --status pending", command)
@click.option(
    "--type",
    "kind",
    type=_choice("fact", "preference", "event", "axiom", "insight", "core"),
    metavar="T",
    help="Only this type.",
)
@click.option(
    "--status",
    "state",
    type=_choice("active", "pending", "superseded"),
    help="Only memories with this status.",
)
@click.option(
    "--scope",
    type=_choice("incarnation", "universal", "user", "persona"),
    metavar="S",
    help="Only this scope.",
)
@output.limit_flag()
def list_(call: Call, kind: str | None, state: str | None, scope: str | None, limit: int | None) -> Output:
    """List memories, the newest first."""
    return output.paged(
        call,
        limit,
        lambda n: call.run(memories.list_memories, kind, state, scope, n),
        _table,
        "No memories.",
    )


def _table(found: list[ShownMemory]) -> Iterator[str]:
    rows = [
        [each["id"], each["type"], each["scope"], _state(each), text.one_line(each["content"])]
        for each in found
    ]
    return table(["ID", "TYPE", "SCOPE", "STATUS", "CONTENT"], rows)


def _state(memory: ShownMemory) -> str:
    """Return the status of a memory, or "stale" for an active one whose file has changed."""
    return "stale" if memory["stale"] and memory["status"] == "active" else memory["status"]


@define("view", "tur-adm memory view 3f9a1c0b2d4e5f60", command)
@_ID
def view(call: Call, memory_id: str) -> Output:
    """Show one memory, and where it came from."""
    memory = call.run(memories.get, memory_id)
    names = ("confidence", "created_at", "supersedes", "superseded_by", "refuted_by", "approved_by")
    facts = {
        "tags": ", ".join(memory["tags"]),
        **{name: value for name, value in memory.items() if name in names},
        **memory["provenance"],
    }
    lines = [
        output.labelled(
            f"{memory['id']} ({memory['type']}, {memory['scope']}, {_state(memory)})", memory["content"]
        )
    ]
    lines += [output.labelled(name, str(value)) for name, value in facts.items() if value]
    return Output(memory, lines)


@define("approve", "tur-adm memory approve 3f9a1c0b2d4e5f60", command)
@_ID
def approve(call: Call, memory_id: str) -> Output:
    """Approve a core memory, so that it joins the persona in agents' briefings."""
    memory = call.run(memories.approve, memory_id)
    return Output(memory, f"{memory['id']} is {memory['status']}.")


@define("forget", 'tur-adm memory forget 3f9a1c0b2d4e5f60 -n "never was true"', command)
@_ID
@click.option("-n", "--reason", type=params.TEXT, default="", help="Why.")
def forget(call: Call, memory_id: str, reason: str) -> Output:
    """Forget a memory. A record of its removal stays, and the text stays in the state's history."""
    tombstone = call.run(memories.forget, memory_id, reason)
    return Output(tombstone, f"Forgot {tombstone['id']}.")
