"""The `tur status` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.cli.command import Call, Output, define
from turgit.model.task import baseline_of
from turgit.model.team import Agent
from turgit.session import status
from turgit.sync import sync_status
from turgit.tasks import describe
from turgit.team import agents

if TYPE_CHECKING:
    from turgit.model.results import Status


@define("status", "tur status")
def command(call: Call) -> Output:
    """Show your session, the tasks, and who has claimed them."""
    found = call.run(status.status)
    return Output(found, lambda: _plain(found, call.now))


def _plain(found: Status, now: float) -> Iterator[str]:
    session = "no open session"
    if found["session_id"]:
        session = f"session {found['session_id']}, {found['mode']} mode"
    yield f"You are {found['agent_id']} ({session}, persona {found['persona_name']})"
    task = found["active_task"]
    yield f"Active task: {describe.line(task, now) if task else 'none'}"
    if task and baseline_of(task).get("command"):
        yield f"Baseline: {describe.baseline_result(task)}"
    yield f"Tasks: {_counts(found['tasks']) or 'none'}"
    for lease in found["leases"][:50]:
        left = times.span(times.seconds(lease["expires_at"]) - now)
        line = f"  {lease['agent_id']} holds {lease['task_id']} for {left}"
        if lease["target_files"]:
            line += ": " + text.one_line(", ".join(lease["target_files"]))
        yield line
    if found["agents"]:
        yield "Agents: " + text.list_first(
            [_describe_agent(agent, found["coordinator"]) for agent in found["agents"]], 20
        )
    if found["handovers"]:
        yield f"Handovers open to you: {text.list_first(found['handovers'])}"
    if found["unread_messages"]:
        yield f"Unread messages: {found['unread_messages']} (tur message read)"
    if found["board_keys"]:
        yield f"Board: {text.plural(found['board_keys'], 'key')} (tur board list)"
    if found["monitors"]:
        yield "Monitors: " + text.list_first(
            [f"{each['name']} ({each['status']})" for each in found["monitors"]]
        )
    if found["latest_note"]:
        yield f"Notes: {found['note_count']}, the latest: {text.one_line(found['latest_note'])}"
    if any(found["memories"].values()):
        yield f"Memories: {_counts(found['memories'])}"
    yield f"Sync: {sync_status.describe(found['sync'])}"


def _describe_agent(agent: Agent, coordinator: str | None) -> str:
    level = agents.level(agent)
    facts = []
    if agent["id"] == coordinator:
        facts.append("coordinator")
    if agent["status"] != agents.READY:
        facts.append(agent["status"])
    if level != agents.GREEN:
        facts.append(f"context {level}")
    if not facts:
        return agent["id"]
    return f"{agent['id']} ({', '.join(facts)})"


def _counts(counts: dict[str, int]) -> str:
    """Return a text such as "2 pending, 1 blocked", without the counts that are zero."""
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)
