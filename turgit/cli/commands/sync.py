"""The `tur sync` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit import text, times
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.model.team import Conflict
from turgit.sync import sync_and_join
from turgit.team import conflicts


@define("sync", "tur sync\ntur sync --remote private --remote-ref tur-state")
@params.remote
@click.option("--conflicts", "list_conflicts", is_flag=True, help="List past conflicts instead.")
@click.option("--read-only", is_flag=True, help="Pull, and from now on never push.")
@click.option("--force", is_flag=True, help="Merge a state that seems to be another project's.")
def command(
    call: Call, remote: str | None, remote_ref: str | None, list_conflicts: bool, read_only: bool, force: bool
) -> Output:
    """Share the state with other clones through a git remote. Afterwards, each claim is confirmed with the remote."""
    if list_conflicts:
        found = call.run(conflicts.list_conflicts)
        return Output(found, lambda: _conflict_lines(found) if found else ["No conflicts."])
    done = sync_and_join.sync(call.ws.store, remote, remote_ref, read_only=read_only, force=force)
    summary = f"Synced with {done['remote']}: pulled {done['pulled']}, pushed {done['pushed']}."
    return Output(done, [summary, *_conflict_lines(done["conflicts"])])


def _conflict_lines(found: list[Conflict]) -> Iterator[str]:
    for conflict in found[:50]:
        yield f"{times.short(conflict['timestamp'])} conflict: {conflict['message']}"
        if conflict["reason"] == "edit":
            lost = text.one_line(text.compact(conflict.get("lost")), 200)
            yield f"  {conflict['agent_id'] or 'a clone'} had: {lost}"
    if len(found) > 50:
        yield f"And {len(found) - 50} more, which --json lists."
