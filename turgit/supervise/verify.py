"""`tur verify`: checks the stored state for damage and for broken rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit.errors import StoreError
from turgit.model import KINDS
from turgit.store import integrity
from turgit.store.integrity import Problem
from turgit.store.operation import WorkspaceProtocol, procedure
from turgit.store.store import Store
from turgit.store.view import View
from turgit.tasks.dependencies import dependencies

if TYPE_CHECKING:
    from turgit.model.results import Soundness


_MAX_SHOWN = 20


def find_problems(store: Store, thorough: bool = False) -> tuple[list[Problem], list[Problem], int]:
    """Return the damage in the project's and the user's store, the broken task rules, and the number of documents."""
    with integrity.checked(store, thorough) as (damage, index):
        view = View(store.repo, index, index.meta("commit"), store.context, store.objects)
        broken = (
            [] if damage else [Problem("rule", message) for message in dependencies.rule_violations(view)]
        )
        documents = sum(view.count(kind) for kind in KINDS.values())
    user = store.context.user_store(False)
    if user:
        with integrity.checked(user, thorough) as (user_damage, _):
            damage += [each._replace(message=f"the user's store: {each.message}") for each in user_damage]
    return damage, broken, documents


@procedure
def verify(ws: WorkspaceProtocol, *, strict: bool = False) -> Soundness:
    """Check the stored state for damage. A broken rule is a warning, or with `strict` counts as damage."""
    store = ws.store
    damage, broken, documents = find_problems(store, thorough=strict)
    problems = damage + broken if strict else damage
    if problems:
        message = "\n".join(each.message for each in problems[:_MAX_SHOWN])
        if len(problems) > _MAX_SHOWN:
            message += f"\nand {len(problems) - _MAX_SHOWN} more"
        raise StoreError(
            message, f"mend it: {problems[0].remedy}", problems=[each._asdict() for each in problems]
        )
    for each in broken[:_MAX_SHOWN]:
        store.context.warn(each.message)
    return {
        "status": "ok",
        "commit": store.tip(),
        "documents": documents,
        "problems": [each._asdict() for each in broken],
    }
