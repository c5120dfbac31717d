"""Checks a briefing or a prompt against its token budget. The mode says whether to trim, warn, report or ignore."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeVar

from turgit import log
from turgit.errors import BudgetExceededError, ValidationError
from turgit.model.kind import Doc
from turgit.store.view import View

ENFORCED, CANARY, OFF = "enforced", "canary", "off"
MODES = (ENFORCED, CANARY, "shadow", OFF)


class _HasTokens(Protocol):
    @property
    def tokens(self) -> int: ...


T = TypeVar("T", bound=_HasTokens)


def _mode(view: View) -> str:
    chosen = view.repo.env.get("TUR_BUDGET_MODE", "").strip().lower() or view.setting("budget.mode")
    if chosen not in MODES:
        raise ValidationError(f"TUR_BUDGET_MODE: {chosen!r} is no mode", f"one of: {', '.join(MODES)}")
    return str(chosen)


def build_within(
    view: View, what: str, budget: int, build: Callable[[float], T], margin: int = 0, ceiling: float = 10**9
) -> tuple[T, Doc]:
    """Call `build` with the tokens that it may use, and return its result and a budget report.

    The enforced mode allows `budget - margin` tokens, and raises if the result is larger. Others allow `ceiling`.
    """
    mode = _mode(view)
    room = budget - margin
    built = build(room if mode == ENFORCED else ceiling)
    is_over = built.tokens > room
    log.debug("%s takes %s of %s tokens, in the mode %s", what, built.tokens, room, mode)
    if is_over and mode == ENFORCED:
        needs = f"the part of {what} that can't be cut takes {built.tokens} tokens"
        less = f", less a margin of {margin}" if margin else ""
        raise BudgetExceededError(
            f"{needs}, and the budget is {budget}{less}", f"allow more: -b {built.tokens + margin + 20}"
        )
    if is_over and mode == CANARY:
        view.warn(f"{what} takes {built.tokens} tokens, which is over its budget of {room}")
    if mode == OFF:
        return built, {"mode": mode}
    return built, {"mode": mode, "limit": room, "tokens": built.tokens, "over": is_over}
