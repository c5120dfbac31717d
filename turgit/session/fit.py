"""Fits the briefing into a token budget, and counts what it leaves out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from turgit import text, tokens

SHORTENED = "shortened"
_DENSEST = 0.7
"""Tokens for each character of a width. Without this cap, 80 emoji would cost as much as a page."""
# The command that shows what was left out of each group. The others belong to the active task.
_LARGER = "tur wake -b 9000"
_SHOWN_BY = {
    "messages": "tur message read",
    "claims": "tur status",
    "monitors": "tur monitor list",
    "plan_lines": "tur plan show",
    "uncommitted_files": "git status",
    "finished_tasks": "tur task list --status completed",
    "unlanded": "tur task list --unlanded",
    "memories": "tur recall QUERY",
    **dict.fromkeys(("handovers", "other_tasks", "pending_tasks"), "tur task list --status open"),
    **dict.fromkeys(
        (
            SHORTENED,
            "parent",
            "next_steps",
            "warnings",
            "output",
            "epilogue",
            "context_paragraphs",
            "aleph",
            "core_memories",
            "protocols",
        ),
        _LARGER,
    ),
}


class Entry(NamedTuple):
    text: str
    group: str = ""
    """What it is counted as when it is left out. An entry with no group is required."""
    full: str | None = None
    """The whole of it, shown instead where there is room."""
    rank: float = 0
    """Within a section the lowest rank survives longest."""


class Section(NamedTuple):
    title: str
    entries: Sequence[Entry]
    share: int
    """The tokens that it may take before the sections after it have had their turn."""
    unlisted: tuple[str, int] = ("", 0)
    """A group, and how many more of it there are than were even considered."""


class Fitted(NamedTuple):
    text: str
    tokens: int
    omitted: dict[str, int]


def _shortened(body: str, width: int) -> str:
    return tokens.clip(text.printable(text.one_line(body, width)), width * _DENSEST)


def quoted(label: str, body: str, group: str = "", width: int = 240, rank: float = 0) -> Entry:
    """Stored text, marked as a quotation, so that it can't pass for a heading or an instruction of ours."""
    whole = "\n".join(f"> {line}".rstrip() for line in text.printable(body.strip()).split("\n"))
    if len(whole) <= width + 2 and tokens.estimate(whole) <= width * _DENSEST:
        return Entry(f"{label}\n{whole}".lstrip("\n"), group, rank=rank)
    short = f"> {_shortened(body, width)}"
    return Entry(f"{label}\n{short}".lstrip("\n"), group, f"{label}\n{whole}".lstrip("\n"), rank)


def inline(
    prefix: str, body: str, group: str = "", width: int = 160, rank: float = 0, suffix: str = ""
) -> Entry:
    """Stored text on one line of ours."""
    short = prefix + _shortened(body, width) + suffix
    whole = prefix + text.printable(text.one_line(body, 10**6)) + suffix
    return Entry(short, group, None if short == whole else whole, rank)


def _cost(line: str) -> int:
    return tokens.estimate(line) + 1


def _footer(omitted: Counter[str]) -> str:
    cut = [
        f"{count} {group.replace('_', ' ')}"
        for group, count in omitted.items()
        if count and group != SHORTENED
    ]
    parts = [f"Left out: {', '.join(cut)}."] if cut else []
    if omitted[SHORTENED]:
        parts.append(f"Shortened: {text.plural(omitted[SHORTENED], 'text')}.")
    commands = dict.fromkeys(
        _SHOWN_BY.get(group, "tur task show") for group, count in omitted.items() if count
    )
    return " ".join([*parts, f"For more: {', '.join(commands)}."]) if parts else ""


class _Layout:
    def __init__(self, sections: Sequence[Section], room: float) -> None:
        self.sections = sections
        self.room = room
        self.shown: list[dict[int, str]] = [{} for _ in sections]
        self.spent = [0] * len(sections)

    def show(self, s: int, e: int, line: str, cap: float) -> bool:
        shown, title = self.shown[s], self.sections[s].title
        cost = _cost(line) - (_cost(shown[e]) if e in shown else 0)
        cost += 0 if shown else _cost(title) + 1
        if cap != float("inf") and cost > min(self.room, cap - self.spent[s]):
            return False
        shown[e] = line
        self.room -= cost
        self.spent[s] += cost
        return True

    def fill(self, s: int, cap: float, in_full: bool) -> None:
        entries = self.sections[s].entries
        full_groups = set()  # a list is cut at one place, so that what is shown has no gaps
        for e in sorted(range(len(entries)), key=lambda e: entries[e].rank):
            entry = entries[e]
            if in_full and entry.full and entry.group not in full_groups and self.show(s, e, entry.full, cap):
                continue
            if e not in self.shown[s] and (
                entry.group in full_groups or not self.show(s, e, entry.text, cap)
            ):
                full_groups.add(entry.group)

    def result(self, heading: str) -> Fitted:
        omitted: Counter[str] = Counter()
        blocks = [heading]
        for section, shown in zip(self.sections, self.shown, strict=True):
            omitted[section.unlisted[0]] += section.unlisted[1]
            for e, entry in enumerate(section.entries):
                if e not in shown:
                    omitted[entry.group] += 1
                elif entry.full and shown[e] != entry.full:
                    omitted[SHORTENED] += 1
            if shown:
                blocks.append("\n".join(filter(None, [section.title, *(shown[e] for e in sorted(shown))])))
        whole = "\n\n".join(filter(None, [*blocks, _footer(omitted)]))
        return Fitted(whole, tokens.estimate(whole), dict(+omitted))


def fit(heading: str, sections: Sequence[Section], budget: float) -> Fitted:
    """Sections come in the order in which they survive a cut. The result is over budget only if it must be."""
    # Start with room for the footer of a briefing that holds only what is required.
    reserve = _cost(_footer(Counter(_lay_out(heading, sections, 0).omitted))) + 1
    while True:
        fitted = _lay_out(heading, sections, budget - reserve)
        if fitted.tokens <= budget or reserve >= budget:
            return fitted
        reserve += int(fitted.tokens - budget) + 8


def _lay_out(heading: str, sections: Sequence[Section], budget: float) -> Fitted:
    layout = _Layout(sections, budget - _cost(heading))
    for s, section in enumerate(sections):
        for e, entry in enumerate(section.entries):
            if not entry.group:
                layout.show(s, e, entry.text, float("inf"))
    for s, section in enumerate(sections) if budget > 0 else ():
        layout.fill(s, section.share, in_full=False)
    for s in range(len(sections)) if budget > 0 else ():
        layout.fill(s, 10**9, in_full=True)
    return layout.result(heading)
