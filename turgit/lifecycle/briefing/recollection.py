"""The briefing's sections from memory: the constitution, and the few lessons that matter."""

from __future__ import annotations

from turgit import text
from turgit.kinds import MEMORY, Doc
from turgit.lifecycle.briefing.fit import Entry, Section, inline, quoted
from turgit.memory import freshness, persona, stores
from turgit.store.view import View

_LESSONS = 6
_CORE = 20


def _newest(view: View, persona_name: str, limit: int, kind: str | None = None) -> list[Doc]:
    def newest(each: View) -> list[Doc]:
        if kind:
            return each.find(MEMORY, limit=3 * limit, reverse=True, type=kind, status="active")
        return each.find(MEMORY, limit=3 * limit, reverse=True, status="active", not_type="core")

    found = (memory for each in stores.in_both(view, newest) for memory in each)
    own = (each for each in found if persona.may_see(persona_name, each) and not each["refuted_by"])
    return sorted(own, key=MEMORY.order, reverse=True)[:limit]


def _count_core(view: View) -> int:
    return view.count(MEMORY, type="core", status="active")


def constitution(view: View, chosen: Doc) -> Section:
    entries = [inline("", chosen["aleph"], "aleph", 300)] if chosen["aleph"].strip() else []
    entries += [
        Entry("- " + text.printable(text.one_line(persona.rule_text(each), 10**5)))
        for each in chosen["principles"]
    ]
    core = _newest(view, chosen["name"], _CORE, "core")
    entries += [inline("- ", each["content"], "core_memories", 240, 1) for each in core]
    more = sum(stores.in_both(view, _count_core)) - _CORE if len(core) == _CORE else 0
    entries += [inline("- ", persona.rule_text(each), "protocols", 200, 2) for each in chosen["protocols"]]
    title = f"## CONSTITUTION ({text.printable(text.one_line(chosen['name'], 40))})"
    return Section(title, entries, 300, ("core_memories", more))


def _about(task: Doc) -> str:
    steps = [item["title"] for item in task["work_items"] if not item["done"]][:3]
    parts = [task["title"], *task["labels"], *task["target_files"][:5], task["objective"], *steps]
    return " ".join(part[:300] for part in parts)


def lessons(view: View, task: Doc | None, chosen: Doc) -> Section:
    """Those that bear on the task, then standing preferences, and the newest where that leaves too few."""
    total = sum(stores.in_both(view, lambda each: each.count(MEMORY, status="active") - _count_core(each)))
    found: list[Doc] = []
    if total and task:
        from turgit.memory import recall

        matching = [each for each in recall.matches(view, _about(task), _LESSONS) if each.kind is MEMORY]
        matching = [each for each in matching if each.doc["type"] != "core" and not each.doc["refuted_by"]]
        best = recall.best(view, matching, _LESSONS)
        found = [each for each in best if each["score"] >= best[0]["score"] / 4]
    if total:
        latest = [each for kind in ("axiom", "preference") for each in _newest(view, chosen["name"], 2, kind)]
        latest += _newest(view, chosen["name"], _LESSONS) if not found else []
        found += [{**each, "stale": bool(freshness.why_stale(view.repo, each, view.now))} for each in latest]
    shown = list({each["id"]: each for each in found}.values())
    entries = [
        quoted(f"{each['type']} {each['id']}{' (stale)' * each['stale']}:", each["content"], "memories")
        for each in shown
    ]
    return Section(
        '## MEMORIES (for more: tur recall "question")', entries, 400, ("memories", total - len(shown))
    )
