"""Tools for tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from turgit.kinds import Doc
from turgit.lifecycle import baseline
from turgit.lifecycle.workspace import Workspace
from turgit.mcp.catalogue import Does, tool
from turgit.mcp.results import paged
from turgit.tasks import acceptance, claims, edit, finish, graph, handover, item_list, items, queries
from turgit.tasks.fields import Fields

_PAGE = 20  # a task in full is about 1,000 characters
# A claim is confirmed by the remote, and any write may renew a lapsed one.
_CHANGES = Does.ADD | Does.SAME_TWICE | Does.REACH_OUT
_REPLACES = Does.OVERWRITE | Does.REACH_OUT
Targets = Annotated[Sequence[str], "Files, folders or globs"]
Baseline = Annotated[str, "Test command that must pass"]


class Item(TypedDict, total=False):
    id: int | str
    text: str
    status: str


@tool(Does.READ, "task list", default=True)
def list_tasks(
    ws: Workspace,
    status: Sequence[str] | str = (),
    ready: Annotated[bool, "Only those you could claim now, best first"] = False,
    mine: bool = False,
    label: str | None = None,
    search: str | None = None,
    limit: int | None = None,
) -> list[Doc]:
    """List tasks, open ones first."""
    statuses = [status] if isinstance(status, str) else status
    return paged(
        ws, limit, lambda n: ws.run(queries.list_tasks, statuses, ready, mine, label, search, n), _PAGE
    )


@tool(Does.READ, "task show", default=True)
def show_task(ws: Workspace, task_id: str | None = None, at: str | None = None) -> Doc | None:
    """A task in full; by default your active one, else a handover open to you."""
    return ws.run_at(at, queries.show, task_id)


@tool(Does.ADD, "task create", default=True)
def create_task(
    ws: Workspace,
    title: str,
    task_id: str | None = None,
    objective: str | None = None,
    work_items: Sequence[str] = (),
    depends_on: Sequence[str] = (),
    target_files: Targets = (),
    baseline: Baseline | None = None,
    priority: Annotated[int, "0 (first) to 4"] | None = None,
    labels: Sequence[str] = (),
    parent: str | None = None,
) -> Doc:
    """Add a pending task, without claiming it."""
    fields = Fields(
        title,
        objective,
        work_items,
        depends_on,
        target_files,
        baseline,
        priority=priority,
        labels=labels,
        parent=parent,
    )
    return ws.run(edit.create, task_id, fields)


@tool(_REPLACES | Does.SAME_TWICE, "task claim", default=True)
def claim_task(
    ws: Workspace,
    task_id: str | None = None,
    title: str | None = None,
    objective: str | None = None,
    work_items: Sequence[str] = (),
    depends_on: Sequence[str] = (),
    target_files: Targets = (),
    baseline: Baseline | None = None,
    ttl_minutes: float | None = None,
    force: Annotated[bool, "Take it from its holder"] = False,
) -> Doc:
    """Lease a task and its files before editing. With a title, a new task is created. Call again to add to it."""
    return ws.run(
        claims.claim,
        task_id,
        Fields(title, objective, work_items, depends_on, target_files, baseline),
        ttl_minutes,
        force,
    )


@tool(Does.ADD | Does.REACH_OUT, "task next")
def next_task(
    ws: Workspace, claim: bool = False, label: str | None = None, ttl_minutes: float | None = None
) -> Doc | None:
    """The best ready task, claimed in the same step if you ask."""
    return ws.run(claims.claim_next, ttl_minutes, label) if claim else ws.run(queries.next_task, label)


@tool(_REPLACES | Does.SAME_TWICE, "task update")
def edit_task(
    ws: Workspace,
    task_id: str | None = None,
    title: str | None = None,
    objective: str | None = None,
    work_items: Sequence[str] = (),
    depends_on: Sequence[str] = (),
    target_files: Targets = (),
    baseline: Baseline | None = None,
    expect: str | None = None,
    breadcrumbs: Sequence[str] = (),
    priority: int | None = None,
    labels: Sequence[str] = (),
    parent: str | None = None,
    remove_targets: Sequence[str] = (),
    remove_dependencies: Sequence[str] = (),
    remove_labels: Sequence[str] = (),
    clear: Sequence[Literal["objective", "baseline", "expect", "parent"]] = (),
    force: bool = False,
    if_version: int | None = None,
) -> Doc:
    """Change a task's fields. Lists are added to, and `clear` empties a text."""
    fields = Fields(
        title,
        objective,
        work_items,
        depends_on,
        target_files,
        baseline,
        expect,
        breadcrumbs,
        priority,
        labels,
        parent,
        remove_targets,
        remove_dependencies,
        remove_labels,
    )
    emptied: Doc = dict.fromkeys(clear, "")
    return ws.run(edit.update, task_id, fields._replace(**emptied), force, if_version)


@tool(_CHANGES, "task check", default=True)
def check_task_item(
    ws: Workspace,
    item: Annotated[int | str, "Its number, or part of its title"],
    task_id: str | None = None,
    done: bool = True,
) -> Doc:
    """Check off an item of your task."""
    return ws.run(items.check, item, task_id, done)


@tool(_REPLACES, *(f"item {action}" for action in item_list.ACTIONS), default=True)
def update_tasks(
    ws: Workspace,
    action: Literal["add", "remove", "replace", "done", "start", "set", "update"],
    item: int | str | None = None,
    text: str | None = None,
    items: Annotated[Sequence[Item | str], "For set and update"] | None = None,
    task_id: str | None = None,
    if_version: int | None = None,
) -> Doc:
    """Edit a task's checklist. add takes text; replace item and text; remove, done and start an item number."""
    return ws.run(item_list.edit, action, item, text, items, task_id, False, if_version)


@tool(_REPLACES | Does.RUN, "task verify", default=True)
def verify_task(
    ws: Workspace,
    task_id: str | None = None,
    trust: Annotated[bool, "Allow a command from another clone, once you have read it"] = False,
    timeout: float | None = None,
) -> Doc:
    """Run the task's baseline command, and record the result as evidence."""
    return baseline.verify(ws, task_id, trust, timeout)


@tool(_REPLACES | Does.SAME_TWICE, "task handover", default=True)
def handover_task(
    ws: Workspace,
    task_id: str | None = None,
    note: str | None = None,
    to: str | None = None,
    needs: Sequence[str] = (),
    results: Sequence[str] = (),
    with_changes: Annotated[bool, "Carry uncommitted work"] = False,
) -> Doc:
    """Pass unfinished work on. Say in the note what is done, what is next, and what to beware of."""
    return ws.run(handover.hand_over, task_id, note, to, needs, results, with_changes)


@tool(_REPLACES | Does.SAME_TWICE, "task accept", default=True)
def accept_task(
    ws: Workspace,
    task_id: str | None = None,
    apply: Annotated[bool, "Restore its uncommitted work here"] = False,
) -> Doc:
    """Take a task that was handed over."""
    return ws.run(acceptance.accept, task_id, apply)


@tool(Does.ADD | Does.REACH_OUT, "task reject")
def reject_task(ws: Workspace, reason: str, task_id: str | None = None) -> Doc:
    """Decline a task that was handed to you. It goes back to its author."""
    return ws.run(acceptance.reject, task_id, reason)


@tool(_REPLACES, "task complete", default=True)
def complete_task(ws: Workspace, task_id: str | None = None, force: bool = False) -> Doc:
    """Finish your task. If it has a baseline, verify_task must have passed on the files as they are now."""
    return ws.run(finish.complete, task_id, force)


@tool(_REPLACES, "task release")
def release_task(ws: Workspace, task_id: str | None = None, force: bool = False) -> Doc:
    """Give a task back, so that anyone may claim it."""
    return ws.run(finish.release, task_id, force)


@tool(_REPLACES, "task cancel")
def cancel_task(ws: Workspace, task_id: str | None = None, force: bool = False) -> Doc:
    """Drop a task. It no longer blocks others."""
    return ws.run(finish.cancel, task_id, force)


@tool(_REPLACES, "task reopen")
def reopen_task(ws: Workspace, task_id: str | None = None) -> Doc:
    """Make a completed or cancelled task pending again."""
    return ws.run(finish.reopen, task_id)


@tool(Does.READ, "task graph")
def task_graph(ws: Workspace) -> Doc:
    """The dependencies between tasks, and the critical path."""
    return ws.run(graph.graph)
