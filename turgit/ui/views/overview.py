"""What needs a person, and the counts in the page's frame."""

from __future__ import annotations

import os

from turgit import times
from turgit.git import working_tree
from turgit.model.task import OPEN, TASK, open_questions
from turgit.model.team import MESSAGE
from turgit.store.operation import history_query, query
from turgit.store.view import View
from turgit.supervise import report
from turgit.sync import sync_status
from turgit.tasks import questions
from turgit.tasks.claims import leases
from turgit.ui.views import PageData, cards, remedies, run, team

_SINCE = "12h"
_MAX_ROWS = 200


@history_query
def totals(view: View) -> PageData:
    """Return the names and counts that the page's frame shows on every view."""
    agents, others = team.names(view)
    alive = run.current(view)
    return {
        "run": alive and alive["state"],
        "project": os.path.basename(view.repo.worktree or view.repo.common_dir),
        "clone": view.repo.common_dir,
        "me": view.me,
        "attention": len(report.attention(view, view.now - times.duration(_SINCE))),
        "unread": view.count(MESSAGE, waits_for=view.me),
        "tasks": view.count(TASK),
        "open": sum(view.count(TASK, status=status) for status in OPEN),
        "agents": agents,
        "authors": [*agents, *others, view.me],
        "claimed": sum(len(each.task["target_files"]) for each in leases.guards(view)),
        "damaged": len(view.damage()),
        "sync": sync_status.describe(sync_status.status(view)),
    }


@query
@working_tree.caching()
def needs_a_person(view: View) -> PageData:
    """Return `tur report`, and add to each row its remedies, its task's card and its open questions."""
    found = report.report(view, since=_SINCE)
    rows = []
    for row in found["attention"][:_MAX_ROWS]:
        task = view.get(TASK, row["task_id"]) if row["task_id"] else None
        asked = open_questions(task) if task and row["kind"] == "question" else []
        card = task and cards.card(view, task)
        rows.append({**row, **remedies.for_row(row, task), "card": card, "questions": asked})
    given_up = [task["task_id"] for task in questions.given_up(view)]
    return {**found, "attention": rows, "total": len(found["attention"]), "given_up": given_up}
