"""The preflight: plans a briefing or a prompt against its budget, in one of four modes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeVar

from turgit.errors import BudgetExceededError, ValidationError
from turgit.model.kind import Doc
from turgit.store.view import View

ENFORCED, CANARY, OFF = "enforced", "canary", "off"
MODES = (ENFORCED, CANARY, "shadow", OFF)


class Sized(Protocol):
    @property
    def tokens(self) -> int: ...


T = TypeVar("T", bound=Sized)


def mode(view: View) -> str:
    chosen = view.repo.env.get("TUR_BUDGET_MODE", "").strip().lower() or view.setting("budget.mode")
    if chosen not in MODES:
        raise ValidationError(f"TUR_BUDGET_MODE: {chosen!r} is no mode", f"one of: {', '.join(MODES)}")
    return str(chosen)


def plan(
    view: View, what: str, budget: int, build: Callable[[float], T], margin: int = 0, ceiling: float = 10**9
) -> tuple[T, Doc]:
    """Build a text within the room that the mode allows, and report. Unenforced, the room is `ceiling`."""
    chosen, room = mode(view), budget - margin
    built = build(room if chosen == ENFORCED else ceiling)
    over = built.tokens > room
    if over and chosen == ENFORCED:
        needs = f"the part of {what} that can't be cut takes {built.tokens} tokens"
        less = f", less a margin of {margin}" if margin else ""
        raise BudgetExceededError(
            f"{needs}, and the budget is {budget}{less}", f"allow more: -b {built.tokens + margin + 20}"
        )
    if over and chosen == CANARY:
        view.warn(f"{what} takes {built.tokens} tokens, which is over its budget of {room}")
    return built, {"mode": chosen} | (
        {} if chosen == OFF else {"limit": room, "tokens": built.tokens, "over": over}
    )
