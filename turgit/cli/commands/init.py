"""The `tur init` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.setup import init
from turgit.worktrees import detection


@define("init", "tur init")
@click.option("--no-hooks", is_flag=True, help="Do not install the git hooks.")
@params.remote
@click.option("--read-only", is_flag=True, help="Pull the remote's state, and never push to it.")
def command(
    call: Call, no_hooks: bool, remote: str | None, remote_ref: str | None, read_only: bool
) -> Output:
    """Set up turgit in this repository, and install its git hooks.

    turgit keeps its state (tasks, settings and memories) in a hidden git ref. This command creates that state, or
    uses the one that the remote already has. Safe to repeat.
    """
    done = init.init(call.here(), not no_hooks, remote, remote_ref, read_only)

    def plain() -> Iterator[str]:
        yield f"{'Created' if done['created'] else 'Using'} the state at {done['ref']}."
        if done["remote"]:
            yield f"It {'is read from' if read_only else 'is shared through'} {done['remote']}."
        firing = [hook["hook"] for hook in done["hooks"] if hook["fires"]]
        if firing:
            yield f"Hooks: {', '.join(firing)}."
        yield from detection.describe(done["detected"])

    return Output(done, plain)
