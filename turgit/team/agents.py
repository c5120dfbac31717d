"""Who works here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from turgit import times
from turgit.errors import ContextExhaustedError
from turgit.model.task import TASK, Handover, recipient
from turgit.model.team import AGENT, Agent
from turgit.store.operation import query, write
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Whoami
    from turgit.store.transaction import Transaction

READY, IDLE, HANDING_OFF, RECEIVING = "ready", "idle", "handing_off", "receiving_handoff"
GREEN, YELLOW, RED = "green", "yellow", "red"
# A heartbeat with every write would add three objects to every commit.
_HEARTBEAT_EVERY = times.MINUTE


def current(view: View) -> Agent:
    """The caller's document, also before it is stored."""
    return view.get(AGENT, view.me) or AGENT.fill(
        {"id": view.me, "harness": view.caller.harness, "last_heartbeat": None}
    )


def known_id(view: View, name: str) -> str | None:
    """An agent's id as it is stored, if there is such an agent."""
    agent = view.get(AGENT, name)
    return agent and agent["id"]


def save(tx: Transaction, changed: Agent) -> Agent:
    """Store the caller's document, registering it if it is new."""
    agent = current(tx)
    changed = changed | {
        "registered_at": changed.get("registered_at", tx.stamp),
        "harness": changed["harness"] or tx.caller.harness,
    }
    if changed != agent or tx.now - times.seconds(agent.get("last_heartbeat")) >= _HEARTBEAT_EVERY:
        return tx.put(AGENT, changed | {"last_heartbeat": tx.stamp})
    return agent


def _only_plans(tx: Transaction) -> bool:
    """Whether the caller is a person at a terminal, who has written tasks for others and works on none."""
    if tx.caller.is_named or tx.caller.harness or tx.get(AGENT, tx.me) or tx.last(TASK, holder=tx.me):
        return False
    return bool(tx.changes) and all(path.startswith(f"{TASK.name}/") for path in tx.changes)


def heard_from(tx: Transaction) -> None:
    if _only_plans(tx):
        return
    agent = current(tx)
    save(tx, {**agent, "status": READY} if agent["status"] == IDLE and not tx.ended_session_id else agent)


def with_status(view: View, found: list[Agent]) -> list[Agent]:
    """Agents, with the status that waiting handovers give them. It is derived, so that a timeout ends it too."""
    giving, getting = set(), set()
    for task in view.scan(TASK, offered="yes"):
        if packet := task["handover"]:
            giving.add(packet["from"].lower())
            if (kept_for := recipient(task)) and kept_until(packet) > view.now:
                getting.add(kept_for.lower())

    def status(agent: Agent) -> str:
        key, stored = agent["id"].lower(), agent["status"]
        return RECEIVING if key in getting else HANDING_OFF if key in giving and stored != IDLE else stored

    return [{**agent, "status": status(agent)} for agent in found]


def kept_until(packet: Handover) -> float:
    """Until when a handover is kept for its recipient."""
    return times.seconds(packet["created_at"]) + float(packet.get("reserved_minutes", 60)) * times.MINUTE


def level(agent: Agent) -> str:
    """How full its context was at the last reading."""
    return reading["level"] if (reading := agent.get("context")) else GREEN


def is_exhausted(view: View) -> bool:
    reading = current(view).get("context")
    return bool(reading and reading["level"] == RED and not reading.get("automatic"))


def require_context(view: View) -> None:
    if is_exhausted(view) and (context := current(view)["context"]):
        raise ContextExhaustedError(
            f"{view.me} reported {context['percent']:g}% of its context used, so it takes no new claims",
            "end the session with `tur sleep`; or, after compaction, report again: tur agent context PERCENT",
        )


def is_active(view: View, agent: Agent) -> bool:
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
