"""Collects the text of a plan that is no task but that its agents need: rules, background and criteria."""

from __future__ import annotations

import re

from turgit.exchange import markdown_blocks
from turgit.plans import origin
from turgit.plans.outline import Step
from turgit.plans.sections import Section

_MAX_CHARACTERS = 8_000
_MAX_CHARACTERS_OF_RULES = 32_000
_MAX_CHARACTERS_OF_ALL_COPIES = 4_000_000
_RULES = re.compile(origin.RULE_WORDS)
# These are about other tasks, about the file's own notation, or about what has happened.
_BOOKKEEPING = re.compile(
    r"(?i)(?!.*(?:rule|constraint|convention))\W*+(?:format:|dependenc.*(?:order|graph)|implementation strategy"
    r"|parallel (?:example|execution|opportunit)|dev agent record|table of contents|status:"
    r"|(?:change ?log|progress(?: tracking)?|status|timeline)\W*+$)"
)
_PREAMBLE = re.compile(
    r"(?i)\W*+(?:files? (?:structure|map|layout|overview)|(?:global )?(?:constraints|conventions|rules))\W*+"
)
_CITATION = re.compile(r"\bACs?:? ?(#?\d+(?:(?:[ ,&#\u2013-]|and|AC)+\d+)*)")
_CRITERION_NUMBER = re.compile(r"\W*+(?:[xX]\]\W*+)?(?:AC\W?)?(\d+)[.):*\s]")


def is_preamble(section: Section) -> bool:
    """Return whether a heading such as "File Structure" only comes before the tasks, and does not group them."""
    return bool(_PREAMBLE.fullmatch(section.title))


def is_bookkeeping(section: Section) -> bool:
    """Return whether a section, or one around it, has a heading such as "Progress" that agents don't need."""
    return any(_BOOKKEEPING.match(each.title) for each in section.lineage() if not each.is_plan_title)


def of_sections(sections: list[Section], lines: list[str]) -> list[str]:
    """Return the text of each section: the plan's opening first, then rules and criteria, then the others."""
    ranked = []
    without_text = {each for each in sections if not each.blocks and not each.is_plan_title}
    for section in sections:
        titles = [each.title for each in section.lineage() if each.title and not each.is_plan_title]
        body = markdown_blocks.join_lines(lines[section.text_start : section.end]).removesuffix("---").strip()
        if not body or is_bookkeeping(section):
            continue
        if not titles:
            ranked.append((0, body))
        else:
            rules = next(filter(_RULES.search, titles), None)
            # A heading without text of its own, such as "Rejected ideas", says how to read those below it.
            shown = [
                each.title
                for each in section.lineage()
                if each is section or each in without_text or each.title == rules
            ]
            title = ", ".join(dict.fromkeys(reversed(shown)))
            ranked.append((1 if rules else 2, f"{title.rstrip(':')}:\n{body}"))
    return [body for _, body in sorted(ranked, key=lambda pair: pair[0])]


def with_plan_title(texts: list[str], sections: list[Section]) -> list[str]:
    """Return a plan's texts with its title as their first line, if the title is among these sections."""
    title = next((each.title for each in sections if each.is_plan_title), None)
    if title is None:
        return texts
    return ["\n".join([f"Plan: {title}", *texts[:1]]), *texts[1:]]


def distribute(sections: list[Section], parents: dict[Section, Step], lines: list[str]) -> list[str]:
    """Give each section's text to the nearest heading above it that has tasks. Return the texts that have none."""
    by_owner: dict[Step | None, list[Section]] = {}
    for section in sections:
        owner = next((parents[each] for each in section.lineage() if each in parents), None)
        by_owner.setdefault(owner, []).append(section)
    for owner, own in by_owner.items():
        if owner:
            owner.context = of_sections(own, lines)
    return of_sections(by_owner.get(None, []), lines)


def combined(outer: list[str], inner: list[str]) -> list[str]:
    """Return the texts of the plan and of one heading as one list, with the rules of both first."""
    outer_rules, outer_others = origin.split_rules(outer)
    inner_rules, inner_others = origin.split_rules(inner)
    return [*outer_rules, *inner_rules, *inner_others, *outer_others]


def cut(texts: list[str], copies: int = 1) -> list[str]:
    """Return as much of the texts as may be stored in each of `copies` tasks. The plan's file has the rest."""
    if not texts:
        return []
    rules = min(sum(map(len, origin.split_rules(texts)[0])), _MAX_CHARACTERS_OF_RULES)
    room = min(max(rules, _MAX_CHARACTERS), _MAX_CHARACTERS_OF_ALL_COPIES // max(copies, 1))
    kept: list[str] = []
    for body in texts:
        if len(body) > room:
            # Cut between words, where no secret can be cut in half and so escape masking.
            return [*kept, f"{body[:room].rpartition(' ')[0]} … (the plan's file has the rest)".strip()]
        kept.append(body)
        room -= len(body)
    return kept


def cite_criteria(steps: list[Step], sections: list[Section], lines: list[str]) -> None:
    """Give each task the acceptance criteria that its title cites, as in "(AC: 1, 3-4)"."""
    criteria = _numbered_criteria(sections, lines)
    if not criteria:
        return
    for step in steps:
        cited = " ".join(_CITATION.findall(f"{step.title} {step.fields['objective'][:200]}"))
        spans = [(int(a), int(b or a)) for a, b in re.findall(r"(\d{1,6})(?: ?[\u2013-] ?(\d{1,6}))?", cited)]
        step.criteria = cut([body for n, body in criteria.items() if any(a <= n <= b for a, b in spans)])


def _numbered_criteria(sections: list[Section], lines: list[str]) -> dict[int, str]:
    """Return the entries of the plan's first list of acceptance criteria by number, or {} if a number is ambiguous."""
    lists = [each for each in sections if "acceptance criteria" in each.title.lower()]
    if not lists:
        return {}
    spans = [(block.start, block.end) for block in lists[0].blocks if block.kind == "list_item"]
    spans = spans or [(each.start, each.end) for each in lists[0].children]
    found = {}
    for position, (start, end) in enumerate(spans[:200], 1):
        body = markdown_blocks.join_lines(lines[start:end])
        number = _CRITERION_NUMBER.match(body)
        if number:
            found[int(number[1][:6])] = body.lstrip("# ")
        else:
            found[position] = f"{position}. {re.sub(r'^[-*+] +(?:.[ xX]. )?', '', body)}"
    return found if len(found) == len(spans) else {}
