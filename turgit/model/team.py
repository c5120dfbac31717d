"""Agents, their sessions and what they write to each other."""

from typing import Any, NotRequired, TypedDict

from turgit.model.kind import DELIBERATE, Document, Kind, Merge, Tag, Tags
from turgit.model.task import Lease

EVERYONE = "*"


class Reading(TypedDict):
    """How full an agent's context is."""

    percent: float
    level: str
    automatic: NotRequired[bool]


class Agent(Document):
    """A registered agent."""

    id: str
    harness: str | None
    status: str
    capabilities: list[str]
    session_id: str | None
    context: NotRequired[Reading | None]
    registered_at: NotRequired[str]
    last_heartbeat: NotRequired[str]


AGENT = Kind(
    "agent",
    Agent,
    Tags,
    order=lambda agent: agent.get("last_heartbeat", ""),
    defaults={"harness": None, "status": "ready", "capabilities": [], "session_id": None},
    volatile=("last_heartbeat",),
    merge=Merge(quiet=True),
)


class Session(Document):
    """The time from an agent's `wake` to its `sleep`."""

    id: str
    agent_id: str
    status: str
    started_at: str
    ended_at: NotRequired[str]
    persona: NotRequired[str | None]
    mode: str
    mode_set_by: NotRequired[str | None]
    plan: str
    carry_plan: NotRequired[bool]
    """A person wrote the plan, and it was too long to quote in a message, so the next session gets it too."""
    epilogue: str | None
    task_ids: NotRequired[list[str]]
    learned: NotRequired[bool]


class SessionTags(Tags, total=False):
    agent: Tag
    status: Tag
    epilogue: Tag


def _session_weight(base: Session, side: Session) -> int:
    """Rank a side for the merge. An agent's own epilogue outranks the janitor's ending of its session."""
    return DELIBERATE if side["epilogue"] else 1


SESSION = Kind(
    "session",
    Session,
    SessionTags,
    order=lambda session: session.get("ended_at") or session["started_at"],
    tags=lambda session: SessionTags(
        agent=session["agent_id"], status=session["status"], epilogue="yes" if session["epilogue"] else None
    ),
    defaults={"status": "open", "mode": "plan", "plan": "", "epilogue": None},
    long=("plan", "epilogue"),
    merge=Merge(unit=("status", "ended_at", "epilogue"), weight=_session_weight),
)


class Note(Document):
    id: str
    timestamp: str
    sender: str
    content: str
    task_id: str | None
    session_id: str | None


class NoteTags(Tags, total=False):
    task: Tag
    session: Tag
    sender: Tag


NOTE = Kind(
    "note",
    Note,
    NoteTags,
    order=lambda note: note["timestamp"],
    tags=lambda note: NoteTags(task=note["task_id"], session=note["session_id"], sender=note["sender"]),
    defaults={"task_id": None, "session_id": None},
    prose=lambda note: note["content"],
    references={"task_id": "task"},
)


class Message(Document):
    id: str
    timestamp: str
    sender: str
    recipient: str
    type: str
    content: str
    task_id: str | None
    automatic: NotRequired[bool]
    sequence: int
    vector_clock: dict[str, int]
    acked_by: list[str]


class MessageTags(Tags, total=False):
    sender: Tag
    not_sender: Tag
    to: Tag
    seen_by: Tag
    not_seen_by: Tag
    waits_for: Tag


def _message_tags(message: Message) -> MessageTags:
    recipient, acked = message["recipient"], [agent.lower() for agent in message["acked_by"]]
    return MessageTags(
        sender=message["sender"],
        to=recipient,
        seen_by=[message["sender"], *acked] if recipient == EVERYONE else None,
        waits_for=recipient if recipient != EVERYONE and recipient.lower() not in acked else None,
    )


MESSAGE = Kind(
    "message",
    Message,
    MessageTags,
    order=lambda message: f"{int(message['sequence']):012}{message['timestamp']}",
    tags=_message_tags,
    defaults={"type": "inform", "task_id": None, "sequence": 0, "vector_clock": {}, "acked_by": []},
    references={"task_id": "task"},
    merge=Merge(removal_wins=True),
)


class Conflict(Document):
    """A change that lost when two clones' edits were merged."""

    id: str
    timestamp: str
    reason: str
    kind: str
    document: str
    task_id: str | None
    field: str | None
    agent_id: str | None
    message: str
    lost: NotRequired[Any]
    kept: NotRequired[Any]
    told: bool


class ConflictTags(Tags, total=False):
    untold: Tag


CONFLICT = Kind(
    "conflict",
    Conflict,
    ConflictTags,
    order=lambda conflict: conflict["timestamp"],
    tags=lambda each: ConflictTags(untold=each["agent_id"] if each["task_id"] and not each["told"] else None),
    defaults={"task_id": None, "field": None, "agent_id": None, "told": False},
    long=("lost", "kept"),
    references={"task_id": "task"},
    merge=Merge(atomic=("lost", "kept"), quiet=True),
)


class BoardValue(Document):
    """One entry of the shared key-value board."""

    id: str
    key: str
    value: Any
    updated_by: NotRequired[str]
    updated_at: NotRequired[str]


BOARD = Kind(
    "board",
    BoardValue,
    Tags,
    order=lambda entry: entry["key"].casefold(),
    merge=Merge(unit=("value", "updated_by", "updated_at")),
)


class Role(Document, Lease):
    """A lease on a role, such as the coordinator's."""

    id: str


def _role_weight(base: Role, side: Role) -> int:
    """Rank a side for the merge. A new claim of the role outranks a renewal."""
    return DELIBERATE if not base or base["claimed_at"] != side["claimed_at"] else 1


ROLE = Kind(
    "role",
    Role,
    Tags,
    order=lambda role: "",
    volatile=("renewed_at",),
    merge=Merge(unit=("agent_id", "claimed_at", "renewed_at", "lease_ttl_minutes"), weight=_role_weight),
)


class Monitor(Document):
    """A condition on a file or a command that an agent waits for."""

    id: str
    name: str
    agent_id: str
    type: str
    file: str | None
    match: str | None
    shell: str | None
    status: str
    created_at: str
    expires_at: str
    matched_at: NotRequired[str]
    detail: str | None


class MonitorTags(Tags, total=False):
    name: Tag
    agent: Tag
    status: Tag


MONITOR = Kind(
    "monitor",
    Monitor,
    MonitorTags,
    order=lambda monitor: monitor["expires_at"],
    tags=lambda each: MonitorTags(name=each["name"], agent=each["agent_id"], status=each["status"]),
    defaults={"file": None, "match": None, "shell": None, "status": "waiting", "detail": None},
    verbatim=("shell", "match"),
    merge=Merge(quiet=True, removal_wins=True),
)
