from __future__ import annotations

import click

from turgit.cli import paging, params, task_output
from turgit.cli.command import Call, Output, define
from turgit.tasks import queries


@define("list", "tur task list --status pending --label backend")
@click.option("--status", "statuses", metavar="S", multiple=True, help="A status, or `open`. Repeatable.")
@click.option("--ready", is_flag=True, help="Only tasks that you could claim now, the best first.")
@click.option("--mine", is_flag=True, help="Only your own.")
@click.option("--label", help="Only tasks with this label.")
@click.option("--search", type=params.TEXT, help="Only tasks that hold all of these words.")
@paging.limit_flag()
@params.at_revision
def command(
    call: Call,
    statuses: tuple[str, ...],
    ready: bool,
    mine: bool,
    label: str | None,
    search: str | None,
    limit: int | None,
    revision: str | None,
) -> Output:
    """List tasks, open ones first."""
    return paging.paged(
        call,
        limit,
        lambda n: call.ws.run_at(revision, queries.list_tasks, statuses, ready, mine, label, search, n),
        lambda tasks: task_output.listing(tasks, call.time_of(revision)),
        "No tasks.",
        "For more, use --limit N, a filter, or --json.",
    )
