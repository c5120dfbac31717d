"""Who works here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from turgit import times
from turgit.errors import ContextExhaustedError
from turgit.kinds import AGENT, TASK, Doc, at
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View

READY, IDLE, HANDING_OFF, RECEIVING = "ready", "idle", "handing_off", "receiving_handoff"
GREEN, YELLOW, RED = "green", "yellow", "red"
# A heartbeat with every write would add three objects to every commit.
_HEARTBEAT_EVERY = times.MINUTE


def current(view: View) -> Doc:
    """The caller's document, also before it is stored."""
    return view.get(AGENT, view.me) or AGENT.fill(
        {"id": view.me, "harness": view.caller.harness, "last_heartbeat": None}
    )


def change(tx: Transaction, **fields: Any) -> Doc:
    """Change the caller's document, registering it if it is new."""
    agent = current(tx)
    changed = {"registered_at": tx.stamp, **agent, **fields}
    changed["harness"] = changed["harness"] or tx.caller.harness
    if changed != agent or tx.now - times.seconds(agent.get("last_heartbeat")) >= _HEARTBEAT_EVERY:
        return tx.put(AGENT, {**changed, "last_heartbeat": tx.stamp})
    return agent


def heard_from(tx: Transaction) -> None:
    asleep = current(tx)["status"] == IDLE and not tx.ended_session_id
    change(tx, **({"status": READY} if asleep else {}))


def with_status(view: View, found: list[Doc]) -> list[Doc]:
    """Agents, with the status that waiting handovers give them. It is derived, so that a timeout ends it too."""
    giving, getting = set(), set()
    for task in view.scan(TASK, offered="yes"):
        packet = task["handover"] or {}
        giving.add(packet.get("from", "").lower())
        if packet.get("to") and kept_until(packet) > view.now:
            getting.add(packet["to"].lower())

    def status(agent: Doc) -> str:
        key, stored = agent["id"].lower(), str(agent["status"])
        return RECEIVING if key in getting else HANDING_OFF if key in giving and stored != IDLE else stored

    return [{**agent, "status": status(agent)} for agent in found]


def kept_until(packet: Doc) -> float:
    """Until when a handover is kept for its recipient."""
    return times.seconds(packet["created_at"]) + float(packet.get("reserved_minutes", 60)) * times.MINUTE


def level(agent: Doc) -> str:
    """How full its context was at the last reading."""
    return str(at(agent, "context.level") or GREEN)


def is_exhausted(view: View) -> bool:
    context = current(view).get("context") or {}
    return context.get("level") == RED and not context.get("automatic")


def require_context(view: View) -> None:
    if is_exhausted(view):
        context = current(view)["context"]
        raise ContextExhaustedError(
            f"{view.me} reported {context['percent']:g}% of its context used, so it takes no new claims",
            "end the session with `tur sleep`; or, after compaction, report again: tur agent context PERCENT",
        )


def is_active(view: View, agent: Doc) -> bool:
    silent = view.now - times.seconds(agent.get("last_heartbeat"))
    return bool(agent["status"] != IDLE and silent < view.setting("claims.ttl_minutes") * times.MINUTE)


@write("agent.register")
def register(tx: Transaction, harness: str | None = None, capabilities: Sequence[str] = ()) -> Doc:
    """Record the caller's harness, and add to its capabilities."""
    agent = current(tx)
    tx.say(f"{tx.me} registers")
    known = list(dict.fromkeys([*agent["capabilities"], *capabilities]))
    return change(tx, harness=harness or agent["harness"], capabilities=known)


@query("agent.whoami")
def whoami(view: View) -> Doc:
    (agent,) = with_status(view, [current(view)])
    session_id = at(agent, "session_id")
    return {
        **agent,
        "agent_id": agent["id"],
        "session_id": session_id,
        "resolved_by": view.caller.resolved_by,
    }


@query("agent.list")
def list_agents(view: View, active_only: bool = False) -> list[Doc]:
    """The agents, latest heartbeat first."""
    if not active_only:
        return with_status(view, view.find(AGENT, reverse=True))
    since = times.stamp(max(view.now - view.setting("claims.ttl_minutes") * times.MINUTE, 0))
    return with_status(
        view, [each for each in view.scan(AGENT, reverse=True, since=since) if is_active(view, each)]
    )
