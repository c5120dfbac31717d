"""Tools for history, checks, settings and sync."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from turgit.kinds import Doc
from turgit.lifecycle import verify as verifying
from turgit.lifecycle.workspace import Workspace
from turgit.mcp.catalogue import Does, tool
from turgit.mcp.results import paged
from turgit.store import diff as diffing
from turgit.store import settings
from turgit.store.log import operations
from turgit.swarm import conflicts
from turgit.sync import manual
from turgit.tasks import guard as guarding


@tool(Does.READ, "diff", default=True)
def diff(
    ws: Workspace,
    base: str | None = None,
    target: str | None = None,
    sessions: int | None = None,
    since: Annotated[str, "e.g. 2h"] | None = None,
    type: Annotated[str, "e.g. task"] | None = None,
    limit: int | None = None,
) -> list[Doc]:
    """What changed in tasks, notes and memory; by default since your previous session began."""
    found = ws.run(diffing.diff, base, target, sessions, since, [type] if type else [])
    return paged(ws, limit, lambda n: found[:n])


@tool(Does.READ, "log")
def log(
    ws: Workspace, task_id: str | None = None, agent: str | None = None, limit: int | None = None
) -> list[Doc]:
    """Operations, newest first."""
    return paged(ws, limit, lambda n: ws.run(operations, task_id, agent, n))


@tool(Does.READ, "verify", "memory verify")
def verify(ws: Workspace, strict: bool = False) -> Doc:
    """Check the stored state for damage."""
    return verifying.verify(ws.store, strict)


@tool(Does.READ, "guard")
def guard(ws: Workspace, paths: Sequence[str] = (), range: Annotated[str, "A..B"] | None = None) -> Doc:
    """Check that no other agent has claimed these files; by default the staged ones."""
    return ws.run(guarding.check, paths, range)


@tool(Does.READ, "config list", "config read")
def read_config(ws: Workspace, key: str | None = None) -> Doc:
    """One of the team's settings, or all of them."""
    return ws.run(settings.list_all) if key is None else ws.run(settings.read, key)


@tool(Does.OVERWRITE | Does.SAME_TWICE | Does.REACH_OUT, "sync")
def sync(ws: Workspace, list_conflicts: bool = False) -> Doc | list[Doc]:
    """Exchange state with the git remote, which publishes it there. Or only list past conflicts."""
    return ws.run(conflicts.list_conflicts) if list_conflicts else manual.sync(ws.store)
