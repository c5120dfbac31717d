"""The keys of the settings, grouped by the type of their value. Only type checkers import this."""

from typing import Literal

LandingMethod = Literal["merge", "squash", "rebase"]
ForgeType = Literal["github", "gitea"]

TextKey = Literal["claims.enforce", "worktree.branch", "budget.mode"]
NumberKey = Literal[
    "claims.ttl_minutes",
    "forge.poll_seconds",
    "landing.silence_minutes",
    "run.stall_minutes",
    "sync.timeout",
    "verify.timeout",
]
FlagKey = Literal[
    "claims.edits",
    "landing.review",
    "landing.wait",
    "secrets.mask",
    "sync.auto",
    "plan.classifier",
    "plan.enforce",
]
ListKey = Literal["claims.shared", "landing.protected", "worktree.copy", "worktree.keep"]
OptionalTextKey = Literal[
    "landing.trunk", "landing.check", "worktree.root", "worktree.teardown", "worktree.setup", "run.notify"
]
ForgeKey = Literal["forge.type"]
MethodKey = Literal["landing.method"]
IntegerKey = Literal[
    "landing.batch", "budget.tokens", "budget.prompt_tokens", "budget.safety_margin", "messages.per_minute"
]
DurationKey = Literal["janitor.interval", "janitor.retention"]
