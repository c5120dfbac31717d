"""Reads and writes across the two memory stores: the project's, and the user's for what spans projects."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from turgit.errors import TurError
from turgit.store.transaction import Transaction
from turgit.store.view import View

R = TypeVar("R")


def in_user_store(view: View, query: Callable[[View], R]) -> R | None:
    """Run a query on the user's store. Return None if that is missing or damaged, so that work can go on."""
    try:
        store = view.context.user_store(False)
        return store.read(query) if store else None
    except TurError as error:
        view.warn(f"the user's store can't be read ({error.message}); see: tur doctor")
        return None


def in_both(view: View, query: Callable[[View], R]) -> list[R]:
    """Run a query on the project's store and then the user's, if there is one. Return the results."""
    theirs = in_user_store(view, query)
    return [query(view), *([] if theirs is None else [theirs])]


def change_user_store(tx: Transaction, op: str, change: Callable[[Transaction], R]) -> R:
    """Write to the user's store. It commits before `tx` does, so `change` must be safe to repeat."""
    tx.caller  # noqa: B018 - resolved here, where the project's leases can be seen
    result: R = tx.context.user_store(True).write(op, change)
    return result
