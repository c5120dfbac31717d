"""The `tur recall` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit.cli import output, params
from turgit.cli.command import Call, Output, define
from turgit.memory import recall

if TYPE_CHECKING:
    from turgit.model.results import Recalled


@define("recall", 'tur recall "why do the token tests freeze the clock?"')
@click.argument("query", metavar="QUERY", type=params.TEXT, nargs=-1, required=True)
@click.option("-k", "--limit", "--top-k", type=params.COUNT, default=5, metavar="N", help="Default: 5.")
@click.option(
    "-e", "--effort", type=int, default=0, metavar="0-10", help="How far to follow the concept graph."
)
@click.option("--deep", is_flag=True, help=f"An effort of {recall.DEEP_EFFORT}.")
@click.option("--mermaid", is_flag=True, help="Print the result as a Mermaid diagram.")
@click.option("--all", is_flag=True, help="With --json: notes, handovers and closed tasks too.")
def command(
    call: Call, query: tuple[str, ...], limit: int, effort: int, deep: bool, mermaid: bool, all: bool
) -> Output:
    """Search memories, notes, handovers and closed tasks."""
    question = " ".join(query)
    if deep and not effort:
        effort = recall.DEEP_EFFORT
    if mermaid:
        drawn = call.run(recall.recall_with_diagram, question, limit, effort)
        return Output(drawn, drawn["mermaid"])
    found = call.run(recall.recall, query=question, limit=limit, effort=effort, all=all or not call.as_json)
    return Output(found, lambda: _plain(*recall.split_past_work(found)))


def _plain(memories: list[Recalled], past_work: list[Recalled]) -> Iterator[str]:
    yield from map(_memory_line, memories) if memories else ["Nothing is remembered about that."]
    if past_work:
        yield "\nIn notes, handovers and closed tasks:"
    for each in past_work:
        about = f"note on {each['task_id']}" if each["kind"] == "note" and each["task_id"] else each["kind"]
        yield output.labelled(f"{each['id']} ({about})", each["content"])


def _memory_line(result: Recalled) -> str:
    facts = [result["type"]]
    if result["stale"]:
        facts.append(f"stale: {result['stale_because']}")
    if "via" in result:
        facts.append(f"via {result['via']}")
    return output.labelled(f"{result['id']} ({', '.join(facts)})", result["content"])
