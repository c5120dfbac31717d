"""Runs of `tur run`, and the attempts that their agents make. Only that runner and its agent write to one."""

from typing import Literal, NotRequired, TypedDict

from turgit.model.kind import Document, Kind, Merge, Tag, Tags

RUNNER = "runner"
"""The id under which a runner itself writes, such as its question after the last attempt."""

RunState = Literal["running", "waiting", "ended", "died"]
AttemptRole = Literal["worker", "reviewer", "planner"]
AttemptOutcome = Literal[
    "running", "completed", "handed_over", "asked", "waiting", "limited", "failed", "timed_out", "stopped"
]


class RunRecord(Document):
    """One invocation of `tur run`."""

    id: str
    state: RunState
    """As the runner last wrote it. A killed runner can't, so ask `supervise.runs.state_of`."""
    started_at: str
    ended_at: str | None
    alive_until: str
    """The runner writes again before this time. Other clones take it for dead afterwards."""
    reason: str | None
    """Why it waits, or why it ended."""
    hint: str | None
    """What a person must do. Set only if the run ended before its work did."""
    command: str
    """The command line that starts it again, with a placeholder for what followed `--`."""
    label: str | None
    budget_usd: float | None
    has_reviewer: NotRequired[bool]
    """Whether the run has a second agent review each completed task."""


class RunTags(Tags, total=False):
    state: Tag


RUN = Kind(
    "run",
    RunRecord,
    RunTags,
    order=lambda run: run["started_at"],
    tags=lambda run: RunTags(state=run["state"]),
    defaults={"state": "running", **dict.fromkeys(("ended_at", "reason", "hint", "label", "budget_usd"))},
    volatile=("alive_until",),
    merge=Merge(unit=("state", "ended_at", "reason", "hint"), quiet=True, removal_wins=True),
)


class Tokens(TypedDict):
    input: int
    output: int


class PendingVerdict(TypedDict):
    verdict: Literal["approved", "rejected"]
    head: str
    note: str


class Attempt(Document):
    """One agent's turn at one task."""

    id: str
    run_id: str | None
    task_id: str | None
    """None for a planner."""
    role: AttemptRole
    agent: str
    """The name that `--with` gave, or else the command's program."""
    agent_id: str
    started_at: str
    ended_at: str | None
    outcome: AttemptOutcome
    counted: bool
    """Whether it used up one of the task's `--attempts`."""
    summary: str
    """What it did, or why it failed, with the cause first."""
    tokens: Tokens | None
    cost_usd: float | None
    """None unless the harness reported it."""
    verdict: NotRequired[PendingVerdict]
    """What a reviewer that is still at work has decided. The runner moves it to the task, if it counts."""


class AttemptTags(Tags, total=False):
    task: Tag
    run: Tag
    agent: Tag
    outcome: Tag


ATTEMPT = Kind(
    "attempt",
    Attempt,
    AttemptTags,
    order=lambda attempt: attempt["started_at"],
    tags=lambda each: AttemptTags(
        task=each["task_id"], run=each["run_id"], agent=each["agent_id"], outcome=each["outcome"]
    ),
    defaults={
        "role": "worker",
        "outcome": "running",
        "counted": False,
        "summary": "",
        **dict.fromkeys(("run_id", "task_id", "ended_at", "tokens", "cost_usd")),
    },
    references={"task_id": "task"},
    merge=Merge(
        unit=("outcome", "ended_at", "counted", "summary", "tokens", "cost_usd"),
        quiet=True,
        removal_wins=True,
    ),
)
