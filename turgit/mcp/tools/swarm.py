"""Tools for working with other agents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from turgit.errors import UsageError
from turgit.kinds import Doc
from turgit.lifecycle import board, context_level, watching
from turgit.lifecycle.workspace import Workspace
from turgit.mcp.catalogue import Does, tool
from turgit.mcp.results import paged
from turgit.swarm import agents, coordinator, messages, monitors
from turgit.tasks import claims


@tool(Does.ADD | Does.REACH_OUT, "message send", default=True)
def send_message(
    ws: Workspace,
    content: str,
    to: Annotated[str, "An agent's id; default: all"] = "all",
    type: Literal["inform", "query", "delegate", "ack", "warn"] = "inform",
) -> Doc:
    """Send a message to another agent, or to all."""
    return ws.run(messages.send, content, to, type)


# A wait syncs, to hear from other clones.
@tool(Does.READ | Does.REACH_OUT, "message read", default=True)
def read_messages(
    ws: Workspace,
    all: bool = False,
    wait: Annotated[float, "Seconds to wait for one"] = 0,
    limit: int | None = None,
) -> list[Doc]:
    """Your unread messages, in causal order. They stay unread until you ack them."""
    if wait:
        watching.wait_for_message(ws, wait)
    return paged(ws, limit, lambda n: ws.run(messages.read, all, n))


@tool(Does.ADD | Does.SAME_TWICE, "message ack", default=True)
def ack_messages(ws: Workspace, message_ids: Sequence[str] | None = None) -> list[Doc]:
    """Mark messages as read; with no ids, all of them."""
    return ws.run(messages.ack, message_ids)


# Writing a task may claim it, which the remote confirms.
@tool(Does.OVERWRITE | Does.SAME_TWICE | Does.REACH_OUT, "board write", default=True)
def write_board(ws: Workspace, key: str, value: Any, if_version: int | None = None) -> Doc:
    """Share text or JSON under a key. Keys task and task:<id> are the tasks themselves."""
    return ws.run(board.put, key, value, if_version)


@tool(Does.READ, "board read", default=True)
def read_board(ws: Workspace, key: str) -> Doc:
    """Read a shared value, and its version."""
    return ws.run(board.reader(key), key)


@tool(Does.READ, "board list")
def list_board(ws: Workspace) -> list[Doc]:
    """Every value on the board."""
    return ws.run(board.list_entries)


@tool(Does.OVERWRITE, "board clear")
def clear_board(
    ws: Workspace, key: str | None = None, all: bool = False, if_version: int | None = None
) -> list[Doc]:
    """Remove one value, or all of them. Tasks stay."""
    if all == (key is not None):
        raise UsageError("name a key, or set all", "see the keys: list_board")
    return ws.run(board.clear, key, if_version)


@tool(Does.ADD | Does.SAME_TWICE, "agent register")
def register_agent(ws: Workspace, harness: str | None = None, capabilities: Sequence[str] = ()) -> Doc:
    """Record what you can do, which a handover may ask for."""
    return ws.run(agents.register, harness, capabilities)


@tool(Does.READ, "agent whoami")
def whoami(ws: Workspace) -> Doc:
    """Who you are taken to be, and why."""
    return ws.run(agents.whoami)


@tool(Does.READ, "agent list")
def list_agents(ws: Workspace, active_only: bool = False) -> list[Doc]:
    """The agents that work here."""
    return ws.run(agents.list_agents, active_only)


@tool(Does.ADD, "agent heartbeat")
def heartbeat(ws: Workspace) -> Doc:
    """Renew your leases. Every other write does that too."""
    return ws.run(claims.heartbeat)


@tool(Does.OVERWRITE | Does.REACH_OUT, "agent coordinate")
def coordinate(ws: Workspace, release: bool = False, force: bool = False) -> Doc | None:
    """Take the coordinator's role, or give it up. The coordinator gets alerts, and may hand over any task."""
    return ws.run(coordinator.release) if release else ws.run(coordinator.take, force)


@tool(Does.OVERWRITE | Does.REACH_OUT, "agent context")
def report_context(ws: Workspace, percent: float) -> Doc:
    """Report how full your context is. From 75 a handover is drafted; above 90 your tasks are handed over."""
    return ws.run(context_level.report, percent)


@tool(Does.OVERWRITE | Does.RUN, "monitor add")
def add_monitor(
    ws: Workspace,
    name: str,
    pid: int | None = None,
    file: str | None = None,
    match: str | None = None,
    shell: str | None = None,
    ttl_minutes: float | None = None,
) -> Doc:
    """Wait for a process to end, a file to match, or a command to succeed. A match sends you one message."""
    if pid == 0:
        raise UsageError("0 is no process's pid", "give the pid of the process to wait for")
    return ws.run(monitors.add, name, pid, file, match, shell, ttl_minutes)


@tool(Does.READ, "monitor list")
def list_monitors(ws: Workspace) -> list[Doc]:
    """The monitors, without evaluating them."""
    return ws.run(monitors.list_monitors)


@tool(Does.OVERWRITE | Does.REACH_OUT | Does.RUN, "monitor check")
def check_monitors(ws: Workspace, name: str | None = None, trust: bool = False) -> list[Doc]:
    """Evaluate this clone's monitors once, which runs their commands."""
    return watching.check(ws, name, trust)


@tool(Does.OVERWRITE | Does.REACH_OUT | Does.RUN, "monitor wait")
def wait_monitor(ws: Workspace, name: str, timeout: float = 50, trust: bool = False) -> Doc:
    """Wait until a monitor matches, for `timeout` seconds at most."""
    return watching.wait_for(ws, name, timeout, trust)


@tool(Does.OVERWRITE, "monitor remove")
def remove_monitor(ws: Workspace, name: str, force: bool = False) -> Doc:
    """Remove a monitor."""
    return ws.run(monitors.remove, name, force)
