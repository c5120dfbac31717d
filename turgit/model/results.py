"""What operations return, where that is no stored document. Only type checkers and the API load this."""

from typing import Any, NotRequired, TypedDict

from turgit.model.kind import Doc
from turgit.model.memory import Concept, Link, Memory
from turgit.model.review import CheckResult, Concern
from turgit.model.task import Parts, Task
from turgit.model.team import Agent, Conflict, Monitor, Note


class Woken(TypedDict):
    agent_id: str
    session_id: str
    mode: str
    active_task: Task | None
    briefing: str
    tokens: int
    omitted: dict[str, int]
    budget: Doc


class Delegation(TypedDict):
    """A question that only the caller's model can answer."""

    prompt: str
    schema: Doc
    command: str


class ShownMemory(Memory):
    status: str
    stale: bool


class Slept(TypedDict):
    session_id: str
    epilogue: str
    delegation: Delegation | None
    memories: list[ShownMemory]
    budget: NotRequired[Doc]


class Introspected(TypedDict):
    nodes: list[Concept]
    edges: list[Link]
    refuted: list[str]
    contradictions: list[list[str]]
    delegation: Delegation | None
    budget: NotRequired[Doc]


class Recalled(TypedDict):
    id: str
    type: str
    content: str
    score: float
    stale: bool
    kind: str
    scope: NotRequired[str]
    tags: NotRequired[list[str]]
    sources: NotRequired[list[str]]
    stale_because: NotRequired[str]
    via: NotRequired[str]
    task_id: NotRequired[str | None]
    """Only a note, a handover or a task has this."""


class ShownPersona(TypedDict):
    name: str
    version: str | float
    aleph: str
    principles: list[Any]
    protocols: list[Any]
    store: str
    yaml: str | None
    active: NotRequired[bool]


class Plan(TypedDict):
    mode: str
    plan: str
    session_id: str | None
    version: int


class Complexity(TypedDict):
    complexity: str
    reasons: list[str]


class Whoami(Agent):
    agent_id: str
    resolved_by: str


class Heartbeat(Agent):
    renewed: list[str]


class ContextReport(TypedDict):
    level: str
    percent: float
    handed_over: list[str]


class BoardEntry(TypedDict):
    key: str
    value: Any
    version: int
    updated_by: str | None
    updated_at: str | None


class Holder(TypedDict):
    agent_id: str
    how: str
    until: NotRequired[float]


class Node(TypedDict):
    task_id: str
    title: str
    status: str
    critical: bool
    parent: str | None
    parts: NotRequired[Parts]


class Edge(TypedDict):
    source: str
    target: str


class Graph(TypedDict):
    nodes: list[Node]
    edges: list[Edge]
    critical_path: list[str]


class LogRow(TypedDict):
    commit: str
    timestamp: str
    agent_id: str
    op: str
    task_id: str | None
    session_id: str | None
    summary: str


class Origin(TypedDict):
    """A task behind a file or a line."""

    task_id: str
    title: str
    commit: str
    """The task's latest commit that changed the file or the line."""
    agent_id: str | None
    summary: str | None
    notes: list[Note]
    checks: list[CheckResult]
    objective: str
    state: str
    """The state of its landing, or its status if it has none."""


class FieldChange(TypedDict):
    field: str
    before: Any
    after: Any
    because: NotRequired[str]


class Change(TypedDict):
    kind: str
    id: str
    status: str
    changes: list[FieldChange]


class MemoryChange(Change):
    type: str | None
    content: str


class Verdict(TypedDict):
    status: str
    mode: str
    conflicts: list[str]


class Soundness(TypedDict):
    status: str
    commit: str | None
    documents: int
    problems: list[Doc]


class SyncStatus(TypedDict):
    remote: str | None
    ref: str | None
    unsynced: int
    unconfirmed: list[str]
    last_sync: str | None
    last_error: str | None
    read_only: bool
    conflicts: int


class Synced(TypedDict):
    remote: str
    pulled: int
    pushed: int
    conflicts: list[Conflict]


class LiveLease(TypedDict):
    task_id: str
    agent_id: str
    status: str
    target_files: list[str]
    expires_at: str


class Status(TypedDict):
    agent_id: str
    persona_name: str
    session_id: str | None
    mode: str | None
    active_task: Task | None
    tasks: dict[str, int]
    leases: list[LiveLease]
    agents: list[Agent]
    coordinator: str | None
    context_level: str
    handovers: list[str]
    unread_messages: int
    board_keys: int
    monitors: list[Monitor]
    note_count: int
    latest_note: str | None
    sync: SyncStatus
    memory_count: int
    memories: dict[str, int]


class Started(Task):
    worktree: str


class Failure(TypedDict):
    task_id: str
    message: str


class Landed(TypedDict):
    landed: list[str]
    failed: list[Failure]


class Forecast(TypedDict):
    task_id: str
    other: str | None
    files: list[str]
    conflicts: list[str]


class CodeDiff(TypedDict):
    task_id: str
    files: list[str]
    diff: str
    concerns: list[Concern]


class Snapshot(TypedDict):
    id: str
    timestamp: str
    agent_id: str
    task_id: str | None
    files: list[str]
    left_out: list[str]
    worktree: str


class SnapshotPatch(Snapshot):
    diff: str


class Attention(TypedDict):
    kind: str
    task_id: str | None
    agent_id: str | None
    summary: str
    hint: str


class Headline(TypedDict):
    task_id: str
    title: str
    agent_id: str | None
    at: str | None


class Completed(Headline):
    """A completed task in the report."""

    unlanded: bool
    """Whether its work, or that of one of its parts, is not on the trunk."""


class Size(TypedDict):
    """How many files and lines a task changed."""

    files: int
    added: int | None
    removed: int | None


class Account(Headline):
    """A landed task, with what a runner's agents took for it."""

    summary: str
    size: Size
    attempts: int
    counted_attempts: int
    rejections: int
    open_items: int
    """How many of its items nobody has checked off."""
    seconds: float | None
    cost_usd: float | None
    attempts_without_cost: int
    pushed: bool | None
    """Whether the remote's trunk had it when this clone last looked. None if this clone lacks its commit."""


class RunSummary(TypedDict):
    id: str
    state: str
    started_at: str
    ended_at: str | None
    reason: str | None
    cost_usd: float | None
    attempts: int
    attempts_without_cost: int
    command: str


class WaitingTask(TypedDict):
    task_id: str
    title: str
    waits_for: list[str]


class Unchecked(TypedDict):
    """Tasks that landed with some or all of their checks missing, for one reason."""

    task_ids: list[str]
    reason: str
    hint: str


class KeptFiles(TypedDict):
    """Files that were rescued when a worktree was removed or cleaned."""

    name: str
    """The task's id, or `_landing`."""
    path: str
    files: list[str]
    at: str


class Detected(TypedDict):
    """The toolchains on the trunk, and the commands in force, whether they were detected or set."""

    toolchains: list[str]
    setup: list[str]
    checks: list[str]


class LandedConcern(Concern):
    task_id: str


class Report(TypedDict):
    attention: list[Attention]
    runs: list[RunSummary]
    waiting: list[WaitingTask]
    landed: list[Account]
    completed: list[Completed]
    in_progress: list[Headline]
    unchecked: list[Unchecked]
    concerns: list[LandedConcern]
    kept: list[KeptFiles]


class Undone(TypedDict):
    commit: str
    op: str
    summary: str
    dry_run: bool
    changes: list[Change]


class RunOutcome(TypedDict):
    completed: list[str]
    landed: list[str]
    failed: list[str]
    waiting: list[str]
