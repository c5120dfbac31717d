"""Fits the briefing into a token budget, and counts what it leaves out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from turgit import text, tokens

# The most entries that a section offers for a list.
LONG_LIST = 20
SHORT_LIST = 5
SHORTENED = "shortened"
_MAX_TOKENS_PER_CHAR = 0.7
"""Caps the tokens of shortened text. Without it, 80 emoji would cost as much as a page."""
_MIN_GAIN = 100
"""A shortened text is lengthened only if at least this many tokens are free."""
_LARGER_BRIEFING = "tur wake -b 9000"
# The command that shows what was left out of each group. Any other group belongs to the active task.
_COMMAND_FOR_GROUP = {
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
            "criteria",
            "plan_rules",
            "plan_sections",
            "earlier_tasks",
            "next_steps",
            "warnings",
            "output",
            "epilogue",
            "context_paragraphs",
            "aleph",
            "core_memories",
            "protocols",
        ),
        _LARGER_BRIEFING,
    ),
}


class Entry(NamedTuple):
    """One item of a section, of one or more lines."""

    text: str
    group: str = ""
    """What it is counted as when it is left out. An entry with no group is required."""
    full: str | None = None
    """The unshortened text, shown instead if there is room."""
    rank: float = 0
    """Within a section the lowest rank survives longest."""
    is_quotation: bool = False
    """Whether `full` may be cut anywhere, to use up the room that is left."""
    is_instruction: bool = False
    """Whether it says what to build, so that a worker's prompt must have it whole."""


class Section(NamedTuple):
    """A titled part of the briefing."""

    title: str
    entries: Sequence[Entry]
    share: int
    """The tokens that it may take before the sections after it have had their turn."""
    unlisted: tuple[str, int] = ("", 0)
    """A group, and the number of its items that the caller left out of `entries`."""
    is_essential: bool = False
    """Whether more of its long texts is worth more than further entries of the sections after it."""
    protected_group: str = ""
    """A group that gets up to half of the free room before any other long text is shown in full."""


class Fitted(NamedTuple):
    """The final text, its size in tokens, and the number of omitted entries in each group."""

    text: str
    tokens: int
    omitted: dict[str, int]


def _shortened(body: str, width: int) -> str:
    return tokens.clip(text.printable(text.one_line(body, width)), width * _MAX_TOKENS_PER_CHAR)


def quoted(label: str, body: str, group: str = "", width: int = 240, rank: float = 0) -> Entry:
    """Return an entry that quotes stored text, so that it can't pass for our own heading or instruction."""
    whole = "\n".join(f"> {line}".rstrip() for line in text.printable(body.strip()).split("\n"))
    if len(whole) <= width + 2 and tokens.estimate(whole) <= width * _MAX_TOKENS_PER_CHAR:
        return Entry(f"{label}\n{whole}".lstrip("\n"), group, rank=rank)
    short = f"> {_shortened(body, width)}"
    return Entry(f"{label}\n{short}".lstrip("\n"), group, f"{label}\n{whole}".lstrip("\n"), rank, True)


def inline(
    prefix: str, body: str, group: str = "", width: int = 160, rank: float = 0, suffix: str = ""
) -> Entry:
    """Return a one-line entry with stored text between `prefix` and `suffix`, shortened to `width`."""
    short = prefix + _shortened(body, width) + suffix
    whole = prefix + text.printable(text.one_line(body, 10**6)) + suffix
    return Entry(short, group, None if short == whole else whole, rank)


def _cost(line: str) -> int:
    return tokens.estimate(line) + 1


def as_instruction(entry: Entry) -> Entry:
    """Return the entry, marked as one that says what to build."""
    return entry._replace(is_instruction=True)


def with_whole_instructions(section: Section, limit: int) -> tuple[Section, int]:
    """Return the section with up to `limit` tokens of its instructions whole and required, and the tokens they take."""
    entries = list(section.entries)
    spent = 0
    for position, entry in sorted(enumerate(entries), key=lambda pair: pair[1].rank):
        if entry.is_instruction and limit - spent > _MIN_GAIN:
            shown = tokens.clip(entry.full or entry.text, limit - spent)
            entries[position] = entry._replace(text=shown, group="")
            spent += _cost(shown)
    return section._replace(entries=entries, share=section.share + spent), spent


def _footer(omitted: Counter[str]) -> str:
    """Return the last line, which says what was left out and which commands show it."""
    cut = [
        f"{count} {group.replace('_', ' ')}"
        for group, count in omitted.items()
        if count and group != SHORTENED
    ]
    parts = [f"Left out: {', '.join(cut)}."] if cut else []
    if omitted[SHORTENED]:
        parts.append(f"Shortened: {text.plural(omitted[SHORTENED], 'text')}.")
    commands = dict.fromkeys(
        _COMMAND_FOR_GROUP.get(group, "tur task show") for group, count in omitted.items() if count
    )
    return " ".join([*parts, f"For more: {', '.join(commands)}."]) if parts else ""


class _SectionLayout:
    """The entries chosen so far for one section."""

    def __init__(self, section: Section) -> None:
        self.section = section
        self.shown: dict[int, str] = {}  # by the entry's position
        self.spent = 0

    def show(self, position: int, line: str, cap: float = float("inf")) -> bool:
        """Show `line` for an entry if the section stays within `cap` tokens, and return whether it does."""
        cost = _cost(line)
        if position in self.shown:
            cost -= _cost(self.shown[position])
        if not self.shown:
            cost += _cost(self.section.title) + 1
        if self.spent + cost > cap:
            return False
        self.shown[position] = line
        self.spent += cost
        return True

    def _by_rank(self, group: str | None) -> list[tuple[int, Entry]]:
        """Return the entries of one group, or else all, with their positions. The most important come first."""
        entries = (pair for pair in enumerate(self.section.entries) if group in (None, pair[1].group))
        return sorted(entries, key=lambda pair: pair[1].rank)

    def fill(self, cap: float, in_full: bool, group: str | None = None) -> None:
        """Add entries by rank, up to `cap` tokens. With `in_full`, prefer their unshortened text."""
        cut_groups = set()  # a list is cut at one place, so that what is shown has no gaps
        for position, entry in self._by_rank(group):
            if entry.group in cut_groups:
                continue
            if in_full and entry.full and self.show(position, entry.full, cap):
                continue
            if position not in self.shown and not self.show(position, entry.text, cap):
                cut_groups.add(entry.group)

    def lengthen(self, cap: float, group: str | None = None) -> None:
        """Give the room that is left to the most important quotation that is still shortened."""
        for position, entry in self._by_rank(group):
            shown = self.shown.get(position)
            is_shortened = entry.is_quotation and shown != entry.full
            if is_shortened and entry.full and shown and cap - self.spent > _MIN_GAIN:
                self.show(position, tokens.clip(entry.full, cap - self.spent + _cost(shown) - 2), cap)
                return


def _render(heading: str, layouts: Sequence[_SectionLayout]) -> Fitted:
    omitted: Counter[str] = Counter()
    blocks = [heading]
    for layout in layouts:
        group, count = layout.section.unlisted
        omitted[group] += count
        lines = [layout.section.title]
        for position, entry in enumerate(layout.section.entries):
            if position not in layout.shown:
                omitted[entry.group] += 1
                continue
            lines.append(layout.shown[position])
            if entry.full and layout.shown[position] != entry.full:
                omitted[SHORTENED] += 1
        if layout.shown:
            blocks.append("\n".join(filter(None, lines)))
    whole = "\n\n".join(filter(None, [*blocks, _footer(omitted)]))
    return Fitted(whole, tokens.estimate(whole), dict(+omitted))


def fit(heading: str, sections: Sequence[Section], budget: float) -> Fitted:
    """Render the sections within `budget` tokens, cutting later ones first. Only required entries can exceed it."""
    # Start with room for the footer of a briefing that holds only what is required.
    reserve = _cost(_footer(Counter(_lay_out(heading, sections, 0).omitted))) + 1
    while True:
        fitted = _lay_out(heading, sections, budget - reserve)
        if fitted.tokens <= budget or reserve >= budget:
            return fitted
        reserve += int(fitted.tokens - budget) + 8


def _lay_out(heading: str, sections: Sequence[Section], budget: float) -> Fitted:
    """Place the required entries, then fill each section up to its share, and then use what is left."""
    layouts = [_SectionLayout(section) for section in sections]

    def cap_for(layout: _SectionLayout) -> float:
        return budget - _cost(heading) - sum(other.spent for other in layouts if other is not layout)

    for layout in layouts:
        for position, entry in enumerate(layout.section.entries):
            if not entry.group:
                layout.show(position, entry.text)
    if budget > 0:
        for layout in layouts:
            layout.fill(min(cap_for(layout), layout.section.share), in_full=False)
        for layout in layouts:
            if layout.section.protected_group:
                cap = (layout.spent + cap_for(layout)) / 2
                layout.fill(cap, in_full=True, group=layout.section.protected_group)
                layout.lengthen(cap, layout.section.protected_group)
        for layout in layouts:
            layout.fill(cap_for(layout), in_full=True)
            if layout.section.is_essential:
                layout.lengthen(cap_for(layout))
    return _render(heading, layouts)
