"""Messages between agents, in causal order."""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from turgit import text, times
from turgit.errors import InvalidTransitionError, KeyNotFoundError, LimitExceededError
from turgit.model.task import CLOSED, TASK, Task, holder_id
from turgit.model.team import AGENT, EVERYONE, MESSAGE, Message, MessageTags
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.view import View
from turgit.team import agents

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

Type = Literal["inform", "query", "delegate", "ack", "warn"]
TYPES = get_args(Type)
_SYNC_INTERVAL_SECONDS = 3.0
_CLOCK_ENTRIES = 64
_MESSAGES_PER_PIECE = 100


def _vector_clock(tx: Transaction, latest: Message | None) -> dict[str, int]:
    """Return how many messages of each current agent the sender could have seen."""
    clock = {}
    for agent_id in dict.fromkeys(
        [tx.me, *(agent["id"] for agent in tx.find(AGENT, limit=_CLOCK_ENTRIES, reverse=True))]
    ):
        # The latest message remembers an agent's count when that agent's own have been retired.
        counts = [
            each["vector_clock"].get(agent_id, 0) if each else 0
            for each in (tx.last(MESSAGE, sender=agent_id), latest)
        ]
        if count := max(counts) + (agent_id == tx.me):
            clock[agent_id] = count
    return dict(sorted(clock.items()))


def _post(
    tx: Transaction, recipient: str, content: str, kind: str, task_id: str | None, automatic: bool = False
) -> Message:
    """Store a message."""
    # The order rests on this number, not on any machine's time. Unlike a vector clock it needs no pruning.
    latest = tx.last(MESSAGE)
    message = MESSAGE.blank | {
        "id": tx.new_id(MESSAGE, "m-"),
        "timestamp": tx.stamp,
        "sender": tx.me,
        "recipient": recipient,
        "type": kind,
        "content": content,
        "task_id": task_id,
        "sequence": latest["sequence"] + 1 if latest else 1,
        "vector_clock": _vector_clock(tx, latest),
    }
    return tx.put(MESSAGE, message | {"automatic": True} if automatic else message)


def notify(
    tx: Transaction, recipient: str, content: str, task_id: str | None = None, kind: str = "inform"
) -> Message:
    """Send an automatic message to an agent. The rate limit does not apply."""
    return _post(tx, recipient, content, kind, task_id, automatic=True)


@write("message.send", Reach.SOON)
def send(
    tx: Transaction,
    *,
    content: str,
    to: Annotated[str, "An agent's or task's id; default: all"] = "all",
    type: Type = "inform",
) -> Message:
    """Send a message to another agent, or to all."""
    _check_rate_limit(tx)
    recipient = EVERYONE if to.lower() in ("all", EVERYONE) else agents.known_id(tx, to)
    task = None if recipient else tx.get(TASK, agents.retired_from(tx, to) or to)
    if task:
        recipient = _recipient_for(tx, task)
    elif recipient is None and not tx.last(MESSAGE, sender=to):  # a person writes without being an agent
        near = tx.similar_ids(AGENT, to)
        suggestion = f"; did you mean {near[0]}?" if near else ""
        tx.warn(f"no agent {to} is known yet, so the message waits for one{suggestion}")
    message = _post(tx, recipient or to, content, type.lower(), task and task["task_id"])
    whom = "everyone" if recipient == EVERYONE else message["recipient"]
    tx.did(f"tells {whom}: {text.one_line(message['content'], 60)}")
    return message


def _recipient_for(tx: Transaction, task: Task) -> str:
    """Return a task's holder, or else the task's own id, under which a message waits for its next holder."""
    task_id = task["task_id"]
    if task["status"] in CLOSED:
        raise InvalidTransitionError(
            f"no agent is left to read that, since {task_id} is {task['status']}",
            f"to have it worked on again: tur task reopen {task_id} -n WHY",
            task_id=task_id,
        )
    holder = holder_id(task)
    if holder is None:
        tx.warn(f"nobody holds {task_id}, so the message waits for its next agent")
    return holder or task_id


def readdress(tx: Transaction, old: str, new: str) -> None:
    """Pass the unread messages for one agent or task on to another. Automatic ones are dropped."""
    for message in tx.find(MESSAGE, waits_for=old):
        if message.get("automatic"):
            tx.delete(MESSAGE, message)
        else:
            tx.put(MESSAGE, message | {"recipient": new})


def _check_rate_limit(tx: Transaction) -> None:
    """Raise if the caller has reached `messages.per_minute`."""
    limit = int(tx.setting("messages.per_minute"))
    own = (each for each in tx.scan(MESSAGE, reverse=True, sender=tx.me) if not each.get("automatic"))
    recent = takewhile(
        lambda age: age < times.MINUTE, (tx.now - times.seconds(each["timestamp"]) for each in own)
    )
    age = next(islice(recent, limit - 1, None), -1)
    # A message from the future came from a clone whose clock is ahead, and must not silence its sender here.
    if age >= 0:
        raise LimitExceededError(
            f"{tx.me} has sent {text.plural(limit, 'message')} within a minute, which is the limit",
            f"wait {times.span(times.MINUTE - age)}, or: tur config write messages.per_minute N",
        )


def unread(view: View, reverse: bool = False) -> Iterator[Message]:
    """Yield the caller's unread direct and broadcast messages, in causal order."""
    direct = view.scan(MESSAGE, reverse=reverse, waits_for=view.me)
    broadcast = view.scan(MESSAGE, reverse=reverse, to=EVERYONE, not_seen_by=view.me)
    return heapq.merge(direct, broadcast, key=MESSAGE.order, reverse=reverse)


def unread_count(view: View) -> int:
    """Return how many unread messages the caller has."""
    return view.count(MESSAGE, waits_for=view.me) + view.count(MESSAGE, to=EVERYONE, not_seen_by=view.me)


@query
def read(view: View, include_acked: bool = False, limit: int | None = None) -> list[Message]:
    """Return the caller's unread messages in causal order, or all of its messages with `include_acked`."""
    if not include_acked:
        return list(islice(unread(view), limit))
    found = view.scan(MESSAGE, to=view.me), view.scan(MESSAGE, to=EVERYONE, not_sender=view.me)
    return list(islice(heapq.merge(*found, key=MESSAGE.order), limit))


@query
def unread_as_json(view: View) -> list[str]:
    """Return the unread messages as one JSON array, cut into pieces.

    A backlog may have megabytes. So the JSON comes from the index without parsing, and is never copied as a whole.
    """
    direct = view.index.texts(MESSAGE, MessageTags(waits_for=view.me))
    broadcast = view.index.texts(MESSAGE, MessageTags(to=EVERYONE, not_seen_by=view.me))
    rows = heapq.merge(direct, broadcast)
    pieces = []
    while bodies := [body for _, body in islice(rows, _MESSAGES_PER_PIECE)]:
        pieces += [",", text.printable_json(b",".join(bodies).decode())]
    return ["[", *pieces[1:], "]"]


@write("message.ack")
def ack(tx: Transaction, *, message_ids: Sequence[str] | None = None) -> list[Message]:
    """Mark messages as read; with no ids, all of them."""
    if message_ids is None:
        found = list(unread(tx))
    else:
        unique = {each.lower(): each for each in message_ids}
        found = [_get_own_message(tx, each) for each in unique.values()]
    acked = []
    for message in found:
        if not any(map(tx.is_me, message["acked_by"])):
            message = tx.put(MESSAGE, message | {"acked_by": [*message["acked_by"], tx.me]})
        acked.append(message)
    tx.did(f"acknowledges {text.plural(len(acked), 'message')}")
    return acked


def _get_own_message(view: View, message_id: str) -> Message:
    message = view.get(MESSAGE, message_id)
    if message is None or not (message["recipient"] == EVERYONE or view.is_me(message["recipient"])):
        raise KeyNotFoundError(
            f"there is no message {text.one_line(message_id, 60)} for {view.me}",
            "list them: tur message read",
        )
    return message


@query
def inspect(view: View, name: str | None = None) -> list[Message]:
    """Return all messages in causal order, or the one with this id, or those from and to this agent."""
    if name is None:
        return view.find(MESSAGE)
    if message := view.get(MESSAGE, name):
        return [message]
    found = {each["id"]: each for each in (*view.scan(MESSAGE, sender=name), *view.scan(MESSAGE, to=name))}
    if not found and view.get(AGENT, name) is None:
        raise KeyNotFoundError(f"{name} is no message and no agent", "list them all: tur-adm message inspect")
    return sorted(found.values(), key=MESSAGE.order)


def wait_for_message(ws: WorkspaceProtocol, seconds: float) -> None:
    """Return as soon as the caller has an unread message, from this clone or another, or the time is up."""
    synced = None
    for _ in times.poll(seconds, 0.2):
        if ws.run(read, limit=1):
            return
        if synced is None or time.monotonic() - synced >= _SYNC_INTERVAL_SECONDS:
            ws.sync_briefly()
            synced = time.monotonic()


@procedure
def receive(
    ws: WorkspaceProtocol,
    *,
    all: bool = False,
    wait: Annotated[float, "Seconds to wait for one"] = 0,
    limit: int | None = None,
) -> list[Message]:
    """Your unread messages, in causal order. They stay unread until you ack them."""
    if wait:
        wait_for_message(ws, wait)
    return ws.run(read, all, limit)
