"""The briefing's sections from memory: the constitution, and the few lessons that matter most."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.memory import memories, persona, recall, stores
from turgit.model.memory import MEMORY, Memory
from turgit.model.task import (
    Task,
)
from turgit.session.briefing.layout import Entry, Section, inline, quoted
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Recalled, ShownMemory, ShownPersona

_MAX_LESSONS = 6
_MAX_CORE_MEMORIES = 20


def _newest(view: View, persona_name: str, limit: int, kind: str | None = None) -> list[Memory]:
    """Return the newest unrefuted memories that the persona may see: of one type, or of all but core."""

    def newest(each: View) -> list[Memory]:
        if kind:
            return each.find(MEMORY, limit=3 * limit, reverse=True, type=kind, status="active")
        return each.find(MEMORY, limit=3 * limit, reverse=True, status="active", not_type="core")

    found = (memory for each in stores.in_both(view, newest) for memory in each)
    own = (each for each in found if persona.can_see_memory(persona_name, each) and not each["refuted_by"])
    return sorted(own, key=MEMORY.order, reverse=True)[:limit]


def _count_core(view: View) -> int:
    return view.count(MEMORY, type="core", status="active")


def constitution(view: View, active_persona: ShownPersona, works_for_runner: bool) -> Section:
    """Return the section with the persona's principles and protocols, and the core memories."""
    entries = [inline("", active_persona["aleph"], "aleph", 300)] if active_persona["aleph"].strip() else []
    entries += [
        Entry("- " + text.printable(text.one_line(persona.rule_text(each), 10**5)))
        for each in active_persona["principles"]
        if not (works_for_runner and each in persona.DONE_BY_A_RUNNER)
    ]
    core = _newest(view, active_persona["name"], _MAX_CORE_MEMORIES, "core")
    entries += [inline("- ", each["content"], "core_memories", 240, 1) for each in core]
    more = (
        sum(stores.in_both(view, _count_core)) - _MAX_CORE_MEMORIES if len(core) == _MAX_CORE_MEMORIES else 0
    )
    entries += [
        inline("- ", persona.rule_text(each), "protocols", 200, 2) for each in active_persona["protocols"]
    ]
    title = f"## CONSTITUTION ({text.printable(text.one_line(active_persona['name'], 40))})"
    return Section(title, entries, 300, ("core_memories", more))


def _search_query(task: Task) -> str:
    """Return the text by which to search for memories about a task."""
    steps = [item["title"] for item in task["work_items"] if not item["done"]][:3]
    parts = [task["title"], *task["labels"], *task["target_files"][:5], task["objective"], *steps]
    return " ".join(part[:300] for part in parts)


def lessons(view: View, task: Task | None, active_persona: ShownPersona) -> Section:
    """Return the section with the memories that match the task (or the newest), axioms and preferences."""
    total = sum(stores.in_both(view, lambda each: each.count(MEMORY, status="active") - _count_core(each)))
    found: list[Recalled | ShownMemory] = []
    if total and task:
        matching = [
            each
            for each in recall.matches(view, _search_query(task), _MAX_LESSONS)
            if each.memory and each.memory["type"] != "core" and not each.memory["refuted_by"]
        ]
        best = recall.best(view, matching, _MAX_LESSONS)
        found = [each for each in best if each["score"] >= best[0]["score"] / 4]
    if total:
        latest = [
            each
            for kind in ("axiom", "preference")
            for each in _newest(view, active_persona["name"], 2, kind)
        ]
        if not found:
            latest += _newest(view, active_persona["name"], _MAX_LESSONS)
        found += [memories.shown(view, each) for each in latest]
    entries = []
    for memory in {each["id"]: each for each in found}.values():
        mark = " (stale)" if memory["stale"] else ""
        entries.append(quoted(f"{memory['type']} {memory['id']}{mark}:", memory["content"], "memories"))
    title = '## MEMORIES (for more: tur recall "question")'
    return Section(title, entries, 400, ("memories", total - len(entries)))
