"""Operations, newest first, by author, time and text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice

from turgit import times
from turgit.model.results import LogRow
from turgit.store import history
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.ui.views import PageData

_LEASE_ENDED = re.compile(r"^\S+ is open to all: (?!nobody accepted)|^the lease of \S+ on \S+ is overridden")


@history_query
def operations(view: View, search: str, agent_id: str, during: tuple[float, float], limit: int) -> PageData:
    """Return the latest operations that match the search, the agent and the time range."""
    words = search.casefold().split()

    def matches(row: LogRow) -> bool:
        searched = f"{row['summary']} {row['op']} {row['task_id'] or ''} {row['commit']}".casefold()
        return (
            all(word in searched for word in words)
            and during[0] <= times.seconds(row["timestamp"]) < during[1]
        )

    rows = (row for row, _ in history.entries(view.index, None, agent_id or None) if matches(row))
    found = list(islice(rows, limit + 1))
    return {"operations": with_consequences(view, found[:limit]), "more": len(found) > limit}


def with_consequences(view: View, rows: Sequence[LogRow], task_id: str = "") -> list[PageData]:
    """Add to each operation its side effects, such as an ended lease, which only its commit message lists.

    With `task_id`, add only those that name that task.
    """
    if not rows:
        return []
    flags = ("--no-walk", "--stdin", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%b")
    log = view.repo.must("log", *flags, stdin="".join(f"{row['commit']}\n" for row in rows).encode())
    entries = (entry.split("\n") for entry in log.data.decode("utf-8", "replace").split("\0"))
    effects = {commit: [line[2:] for line in body if line.startswith("- ")] for commit, *body in entries}

    def described(row: LogRow) -> PageData:
        lines = effects.get(row["commit"], [])
        own = [line for line in lines if not task_id or task_id in line.split()]
        return {**row, "also": own, "ends_lease": any(_LEASE_ENDED.search(line) for line in own)}

    return [described(row) for row in rows]
