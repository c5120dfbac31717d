"""The `tur introspect` command."""

from __future__ import annotations

from typing import cast

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.cli.commit_flag import commit_flag
from turgit.memory import concepts, model_answers
from turgit.memory.concepts import GivenGraph


@define("introspect", "tur memory introspect\ntur memory introspect --commit graph.json")
@click.option("--all", "--bootstrap", is_flag=True, help="Ask about every memory, not only new ones.")
@commit_flag
@params.budget
def command(call: Call, commit: list[str], all: bool, token_budget: int | None) -> Output:
    """Link memories into a concept graph, with your model's help.

    The command prints a prompt. Pass your model's answer back with --commit.
    """
    graph = cast(GivenGraph, model_answers.graph(commit)) if commit else None
    done = call.run(concepts.introspect, graph=graph, all=all, token_budget=token_budget)
    if commit:
        line = (
            f"Stored {text.plural(len(done['nodes']), 'node')} and {text.plural(len(done['edges']), 'edge')}."
        )
        if done["refuted"]:
            line += f" Refuted: {text.list_first(done['refuted'])}."
        return Output(done, line)
    if done["delegation"]:
        return Output(done, done["delegation"]["prompt"])
    return Output(done, "There are no memories yet.")
