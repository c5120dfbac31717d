from __future__ import annotations

from typing import Any, cast

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.memory import answers, concepts
from turgit.memory.concepts import GivenGraph


@define("introspect", "tur memory introspect\ntur memory introspect --commit graph.json")
@click.option("--all", "--bootstrap", is_flag=True, help="Ask about every memory, not only new ones.")
@params.commit
@params.budget
def command(call: Call, commit: list[str], **given: Any) -> Output:
    """Build the concept graph: get a prompt, and commit the answer to it."""
    done = call.run(
        concepts.introspect, graph=cast(GivenGraph, answers.graph(commit)) if commit else None, **given
    )
    if not commit:
        return Output(
            done, done["delegation"]["prompt"] if done["delegation"] else "There are no memories yet."
        )
    refuted = f" Refuted: {text.some(done['refuted'])}." if done["refuted"] else ""
    return Output(
        done,
        f"Stored {text.plural(len(done['nodes']), 'node')} and {text.plural(len(done['edges']), 'edge')}.{refuted}",
    )
