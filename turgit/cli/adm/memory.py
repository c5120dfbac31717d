from __future__ import annotations

from collections.abc import Iterator

import click

from turgit import text
from turgit.cli import paging, params, task_output
from turgit.cli.command import Call, Output, define
from turgit.cli.groups import Group
from turgit.cli.style import table
from turgit.kinds import Doc
from turgit.memory import ledger

command = Group("memory", help="Review the ledger: approve core memories, and forget wrong ones.")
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
@click.option("--status", "state", type=_choice("active", "pending", "superseded"), help="Only these.")
@click.option(
    "--scope",
    type=_choice("incarnation", "universal", "user", "persona"),
    metavar="S",
    help="Only this scope.",
)
@paging.limit_flag()
def list_(call: Call, kind: str | None, state: str | None, scope: str | None, limit: int | None) -> Output:
    """List memories, the newest first."""
    return paging.paged(
        call,
        limit,
        lambda n: call.ws.run(ledger.list_memories, kind, state, scope, n),
        _table,
        "No memories.",
    )


def _table(found: list[Doc]) -> Iterator[str]:
    rows = [
        [each["id"], each["type"], each["scope"], _state(each), text.one_line(each["content"])]
        for each in found
    ]
    return table(["ID", "TYPE", "SCOPE", "STATUS", "CONTENT"], rows)


def _state(memory: Doc) -> str:
    return "stale" if memory["stale"] and memory["status"] == "active" else str(memory["status"])


@define("view", "tur-adm memory view 3f9a1c0b2d4e5f60", command)
@_ID
def view(call: Call, memory_id: str) -> Output:
    """Show one memory, and where it came from."""
    memory = call.ws.run(ledger.get, memory_id)
    names = ("confidence", "created_at", "supersedes", "superseded_by", "refuted_by", "approved_by")
    facts = {
        "tags": ", ".join(memory["tags"]),
        **{name: memory[name] for name in names},
        **memory["provenance"],
    }
    lines = [
        task_output.labelled(
            f"{memory['id']} ({memory['type']}, {memory['scope']}, {_state(memory)})", memory["content"]
        )
    ]
    return Output(
        memory,
        lambda: lines + [task_output.labelled(name, str(value)) for name, value in facts.items() if value],
    )


@define("approve", "tur-adm memory approve 3f9a1c0b2d4e5f60", command)
@_ID
def approve(call: Call, memory_id: str) -> Output:
    """Let a core memory into the constitution."""
    memory = call.ws.run(ledger.approve, memory_id)
    return Output(memory, f"{memory['id']} is {memory['status']}.")


@define("forget", 'tur-adm memory forget 3f9a1c0b2d4e5f60 -n "never was true"', command)
@_ID
@click.option("-n", "--reason", type=params.TEXT, default="", help="Why.")
def forget(call: Call, memory_id: str, reason: str) -> Output:
    """Forget a memory. A tombstone stays, and history still holds the text."""
    tombstone = call.ws.run(ledger.forget, memory_id, reason)
    return Output(tombstone, f"Forgot {tombstone['id']}.")
