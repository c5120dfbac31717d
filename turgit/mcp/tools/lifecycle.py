"""Tools for sessions, notes and plans."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

from turgit.kinds import Doc
from turgit.lifecycle import sleep as sleeping
from turgit.lifecycle import status as standing
from turgit.lifecycle import wake as waking
from turgit.lifecycle.note import write_note
from turgit.lifecycle.workspace import Workspace
from turgit.mcp.catalogue import Does, tool
from turgit.memory.inference import Sampler
from turgit.swarm import complexity, notes, plans


class Memory(TypedDict, total=False):
    content: str
    type: str
    scope: str
    tags: list[str]
    file: str
    supersedes: str


@tool(Does.ADD | Does.SAME_TWICE | Does.REACH_OUT, "wake", default=True)
def wake(ws: Workspace, persona: str | None = None, token_budget: int | None = None) -> Doc:
    """Call first, and after compaction. Opens or resumes your session; the briefing says where work stands."""
    return waking.run(ws, token_budget, persona)


@tool(Does.ADD | Does.SAME_TWICE | Does.REACH_OUT, "sleep", default=True)
def sleep(
    ws: Workspace,
    sampler: Sampler | None,
    note: str | None = None,
    memories: Sequence[Memory] | str | None = None,
    transcript: str = "",
    session_id: str | None = None,
) -> Doc:
    """End your session with a last note and any lasting lessons. If `delegation` comes back, follow its prompt."""
    return sleeping.run(
        ws, note, transcript, () if memories is None else [memories], session_id, None, sampler, True
    )


@tool(Does.READ, "status", default=True)
def status(ws: Workspace) -> Doc:
    """Your session and task, who holds what, and what is unread or unsynced."""
    return ws.run(standing.status)


@tool(Does.ADD, "note write", default=True)
def note(ws: Workspace, content: str, task_id: str | None = None) -> Doc:
    """Write down a finding or decision, for whoever continues the task."""
    return ws.run(write_note, content, task_id)


@tool(Does.READ, "note read")
def read_notes(ws: Workspace, limit: int = 50, include_previous: bool = False) -> list[Doc]:
    """Every agent's notes since your session began, oldest first."""
    return ws.run(notes.read, limit, include_previous)


@tool(Does.READ, "plan show")
def show_plan(ws: Workspace) -> Doc:
    """Your session's mode and plan."""
    return ws.run(plans.show)


@tool(Does.OVERWRITE | Does.SAME_TWICE, "plan write")
def write_plan(ws: Workspace, plan: str, if_version: int | None = None) -> Doc:
    """Replace your session's plan, in Markdown."""
    return ws.run(plans.change, plan, None, if_version)


@tool(Does.ADD | Does.SAME_TWICE, "plan mode")
def set_mode(ws: Workspace, mode: Literal["plan", "execute"], if_version: int | None = None) -> Doc:
    """Move your session to plan or execute mode."""
    return ws.run(plans.change, None, mode, if_version)


@tool(Does.READ, "plan classify")
def classify(ws: Workspace, text: str) -> Doc:
    """Judge whether a piece of work is trivial, simple or complex."""
    return complexity.classify(text)
