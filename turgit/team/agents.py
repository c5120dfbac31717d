"""Agents: their registration, heartbeat, status and how full their context is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from turgit import times
from turgit.errors import ContextExhaustedError, ValidationError
from turgit.model import run
from turgit.model.task import RUNNER_AGENT_PREFIX, TASK, Handover, recipient
from turgit.model.team import AGENT, Agent
from turgit.store.operation import query, write
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Whoami
    from turgit.store.transaction import Transaction

READY, IDLE, HANDING_OFF, RECEIVING = "ready", "idle", "handing_off", "receiving_handoff"
GREEN, YELLOW, RED = "green", "yellow", "red"
# A heartbeat with every write would add three objects to every commit.
_HEARTBEAT_INTERVAL_SECONDS = times.MINUTE


def current(view: View) -> Agent:
    """Return the caller's agent document, or a new one if it is not registered yet."""
    return view.get(AGENT, view.me) or AGENT.fill(
        {"id": view.me, "harness": view.caller.harness, "last_heartbeat": None}
    )


def known_id(view: View, name: str) -> str | None:
    """Return an agent's id in its stored spelling, or None if there is no such agent."""
    agent = view.get(AGENT, name)
    return agent and agent["id"]


def retired_from(view: View, agent_id: str) -> str | None:
    """If this is a runner's agent whose attempt has ended, return the task that it had. Such an agent never returns."""
    attempt = (
        view.last(run.ATTEMPT, agent=agent_id) if agent_id.lower().startswith(RUNNER_AGENT_PREFIX) else None
    )
    return attempt["task_id"] if attempt and attempt["outcome"] != "running" else None


def save(tx: Transaction, changed: Agent) -> Agent:
    """Store the caller's document, registering it if it is new."""
    agent = current(tx)
    changed = changed | {
        "registered_at": changed.get("registered_at", tx.stamp),
        "harness": changed["harness"] or tx.caller.harness,
    }
    if changed != agent or tx.now - times.seconds(agent.get("last_heartbeat")) >= _HEARTBEAT_INTERVAL_SECONDS:
        return tx.put(AGENT, changed | {"last_heartbeat": tx.stamp})
    return agent


def _is_person_planning(tx: Transaction) -> bool:
    """Return whether the caller is a person at a terminal who only writes tasks for others."""
    if tx.caller.is_named or tx.caller.harness or tx.get(AGENT, tx.me) or tx.last(TASK, holder=tx.me):
        return False
    return bool(tx.changes) and all(path.startswith(f"{TASK.name}/") for path in tx.changes)


def record_heartbeat(tx: Transaction) -> None:
    """Register the caller or update its heartbeat, and mark it as ready if it was idle."""
    if _is_person_planning(tx):
        return
    agent = current(tx)
    save(tx, {**agent, "status": READY} if agent["status"] == IDLE and not tx.ended_session_id else agent)


def with_status(view: View, found: list[Agent]) -> list[Agent]:
    """Return the agents with the status that open handovers give them. It is computed, so that it can expire."""
    giving, getting = set(), set()
    for task in view.scan(TASK, offered="yes"):
        if packet := task["handover"]:
            giving.add(packet["from"].lower())
            if (kept_for := recipient(task)) and reserved_until(packet) > view.now:
                getting.add(kept_for.lower())

    def status(agent: Agent) -> str:
        if agent["id"].lower() in getting:
            return RECEIVING
        if agent["id"].lower() in giving and agent["status"] != IDLE:
            return HANDING_OFF
        return agent["status"]

    return [{**agent, "status": status(agent)} for agent in found]


def reserved_until(packet: Handover) -> float:
    """Return the time until which a handover is reserved for its recipient."""
    return times.seconds(packet["created_at"]) + float(packet.get("reserved_minutes", 60)) * times.MINUTE


def level_of(percent: float) -> str:
    """Return the level for a percentage: green below 75, yellow up to 90, and red above that."""
    if not 0 <= percent <= 100:
        raise ValidationError(f"a context reading lies between 0 and 100, and {percent:g} does not")
    if percent < 75:
        return GREEN
    return YELLOW if percent <= 90 else RED


def level(agent: Agent) -> str:
    """Return how full the agent's context was at the last reading: green, yellow or red."""
    reading = agent.get("context")
    return reading["level"] if reading else GREEN


def is_exhausted(view: View) -> bool:
    """Return whether the caller itself has reported that its context is nearly full."""
    reading = current(view).get("context")
    return bool(reading and reading["level"] == RED and not reading.get("automatic"))


def require_context(view: View) -> None:
    """Raise if the caller's context is too full to take a new claim."""
    if is_exhausted(view) and (context := current(view)["context"]):
        raise ContextExhaustedError(
            f"{view.me} reported {context['percent']:g}% of its context used, so it takes no new claims",
            "end the session with `tur sleep`; or, after compaction, report again: tur agent context PERCENT",
        )


def is_active(view: View, agent: Agent) -> bool:
    """Return whether an agent is awake, and has had a heartbeat within `claims.ttl_minutes`."""
    silent = view.now - times.seconds(agent.get("last_heartbeat"))
    return bool(agent["status"] != IDLE and silent < view.setting("claims.ttl_minutes") * times.MINUTE)


@write("agent.register")
def register(tx: Transaction, *, harness: str | None = None, capabilities: Sequence[str] = ()) -> Agent:
    """Record what you can do, which a handover may ask for."""
    agent = current(tx)
    tx.did("registers")
    known = list(dict.fromkeys([*agent["capabilities"], *capabilities]))
    return save(tx, {**agent, "harness": harness or agent["harness"], "capabilities": known})


@query
def whoami(view: View) -> Whoami:
    """Who you are taken to be, and why."""
    (agent,) = with_status(view, [current(view)])
    return {**agent, "agent_id": agent["id"], "resolved_by": view.caller.resolved_by}


@query
def list_agents(view: View, *, active_only: bool = False) -> list[Agent]:
    """The agents that work here, the latest heartbeat first."""
    if not active_only:
        return with_status(view, view.find(AGENT, reverse=True))
    since = times.stamp(max(view.now - view.setting("claims.ttl_minutes") * times.MINUTE, 0))
    return with_status(
        view, [each for each in view.scan(AGENT, reverse=True, since=since) if is_active(view, each)]
    )
