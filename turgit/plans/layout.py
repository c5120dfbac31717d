"""Decides which headings or checkboxes of a Markdown plan are its tasks.

Headings such as "Task 1" are tasks, and the checkboxes below them their steps. Without those, the outermost checkboxes
are tasks, except the ones that list criteria. Without either, numbered headings such as "Phase 1" are.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange.batch import Batch
from turgit.exchange.markdown_blocks import Block
from turgit.plans import heading_tasks
from turgit.plans.markdown_fields import parse_field
from turgit.plans.outline import draft_hint
from turgit.plans.sections import Section, outermost_checkboxes

_CRITERIA = re.compile(
    r"(?i)[\W\d]*+(?:(?:acceptance|success|exit|completion) criteria|definition of (?:done|ready)|done when|DoD)\b"
)
# In another tool's plan, the tasks are known by their shape, so that a looser name is enough.
_CHECKLIST = re.compile(r"(?i)criteria|definition of done|checklist|validation|verification|\bQA\b")
_STORY_TASKS = re.compile(r"(?i)\W*+Tasks ?/ ?Subtasks")
_SPEC_KIT_ID = re.compile(r"\W*+T\d{3,}")
_FULL_ID = re.compile(r"\W*+(?!(?:AC|SC|FR|NFR)-)(?:[A-Z][A-Z0-9]*-\d+|T\d{3,})\b")
_FOR_LATER = re.compile(r"(?i)[\W\d]*+(?:future\b|out.of.scope|non-goals|post.mvp|nice.to.have|deferred\b)")
_ID_HEADING = re.compile(r"\W*+(?:[A-Z][A-Z0-9]*-|T)\d+(?:\.\d+)*\W*\s")


class Layout:
    """The tasks of a plan: either `headings`, or the `checkboxes` of each section."""

    def __init__(self, headings: list[Section], checkboxes: dict[Section, list[Block]]) -> None:
        self.headings = headings
        self.checkboxes = checkboxes

    @cached_property
    def _task_sections(self) -> set[Section]:
        return {*self.checkboxes, *(inner for each in self.headings for inner in each.subtree())}

    def has_tasks(self, section: Section) -> bool:
        """Return whether a section's text belongs to tasks."""
        return section in self._task_sections


def choose(sections: list[Section], name: str, batch: Batch) -> Layout:
    """Return the plan's tasks. Report the checkboxes and numbered headings that are none, and refuse a mixture."""

    def where(line: int) -> str:
        return f"{name}, line {line + 1}"

    headings = _task_headings(sections)
    is_foreign = bool(headings) or any(map(_has_foreign_tasks, sections))
    checkboxes = {each: _task_checkboxes(each, is_foreign) for each in sections if each.checkboxes}
    if not headings and not any(checkboxes.values()):
        headings = _numbered_headings(sections, name)
    found = Layout(headings, {})
    outside = {section: blocks for section, blocks in checkboxes.items() if not found.has_tasks(section)}
    for section, blocks in outside.items():
        if blocks and headings:
            raise ValidationError(
                f"{where(blocks[0].start)}: the tasks are headings, such as {text.one_line(headings[0].title, 40)!r}, "
                "so this checkbox is neither a task nor a step of one",
                draft_hint("give it a heading like theirs, or remove its box", name),
            )
        if len(blocks) < len(section.checkboxes):
            if not headings and not any(outside.values()):
                raise ValidationError(
                    f"{where(section.start)}: the only checkboxes are criteria, which are no tasks",
                    draft_hint(
                        "write each task as a line such as `- [ ] Parse sizes`, under another heading", name
                    ),
                )
            batch.skip(
                where(section.start), "its checkboxes are criteria: no tasks, but part of the briefing"
            )
        if blocks and not section.is_plan_title and _FOR_LATER.match(section.title):
            batch.warnings.append(
                f"{where(section.start)}: {text.one_line(section.title, 40)!r} sounds like work for later, "
                "but its checkboxes are tasks like the others"
            )
    found = Layout(headings, {section: blocks for section, blocks in outside.items() if blocks})
    for section in _numbered_without_tasks(sections, found):
        batch.skip(
            where(section.start), f"{text.one_line(section.title, 40)!r} holds no task, so it is only text"
        )
    return found


def _task_headings(sections: list[Section]) -> list[Section]:
    """Return the headings that are tasks by their own wording, unless their checkboxes are written as tasks."""
    found = _innermost(
        sections, lambda each: heading_tasks.word_of(each) == "task" or _has_files_and_steps(each)
    )
    found = found or _innermost(sections, heading_tasks.has_checkbox)
    boxes = (block for each in found for inner in each.subtree() for block in inner.checkboxes)
    if any(not heading_tasks.is_step(block) and _is_written_as_task(block) for block in boxes):
        return []
    return found


def _has_files_and_steps(section: Section) -> bool:
    return (
        bool(section.checkboxes)
        and all(map(heading_tasks.is_step, section.checkboxes))
        and any(map(heading_tasks.opens_file_list, section.blocks))
    )


def _numbered_headings(sections: list[Section], name: str) -> list[Section]:
    """Return the headings that have an id, or else those such as "Phase 1" or the "Step 1" inside it, if several."""
    sections = [each for each in sections if not each.is_plan_title and not _is_under_criteria(each)]
    with_id = _innermost(sections, lambda each: _ID_HEADING.match(each.title))
    if len(with_id) > 1:
        return with_id
    series = [
        each for each in sections if sum(bool(heading_tasks.word_of(outer)) for outer in each.lineage()) == 1
    ]
    series = [each for each in series if heading_tasks.word_of(each)]
    labels = set()
    for each in series:
        label = heading_tasks.label_of(each)
        if label in labels or heading_tasks.word_of(each) != heading_tasks.word_of(series[0]):
            raise ValidationError(
                f"{name}, line {each.start + 1}: {text.one_line(each.title, 40)!r} starts a second series of numbered "
                "headings, so it is unclear which are the tasks",
                draft_hint("call each task's heading `Task N: TITLE`", name),
            )
        labels.add(label)
    found = _innermost(sections, heading_tasks.word_of)
    return found if len(found) > 1 else []


def _is_under_criteria(section: Section) -> bool:
    return any(_CRITERIA.match(each.title) for each in section.lineage() if not each.is_plan_title)


def _innermost(sections: list[Section], is_wanted: Callable[[Section], object]) -> list[Section]:
    """Return the wanted sections that have no other wanted section inside them."""
    wanted = [each for each in sections if each.title and is_wanted(each)]
    around = {outer for each in wanted if each.parent for outer in each.parent.lineage()}
    return [each for each in wanted if each not in around]


def _numbered_without_tasks(sections: list[Section], found: Layout) -> list[Section]:
    """Return the headings such as "Phase 2" whose work no task covers."""
    around_tasks = {outer for each in sections if found.has_tasks(each) for outer in each.lineage()}
    covered = {"", *map(heading_tasks.label_of, around_tasks)}
    return [each for each in sections if heading_tasks.label_of(each) not in covered]


def _has_foreign_tasks(section: Section) -> bool:
    """Return whether a section holds the tasks of a BMAD story or of a spec-kit plan."""
    if not section.checkboxes:
        return False
    return bool(_STORY_TASKS.match(section.title) or _SPEC_KIT_ID.match(_text_of(section.checkboxes[0])))


def _task_checkboxes(section: Section, is_foreign: bool) -> list[Block]:
    """Return a section's checkboxes, without those under a heading or a label that calls them criteria."""
    around = [each for each in section.lineage() if not each.is_plan_title]
    is_criteria = _is_under_criteria(section)
    if is_foreign and not any(
        heading_tasks.word_of(each) or _STORY_TASKS.match(each.title) for each in around
    ):
        is_criteria = is_criteria or any(_CHECKLIST.search(each.title) for each in around)
    found = []
    has_label = False
    for block in section.blocks:
        if block.kind != "list_item":
            last_line = block.text.rpartition("\n")[2]
            has_label = last_line.rstrip("*_ ").endswith((":", "riteria")) and bool(
                _CRITERIA.match(last_line)
            )
        for checkbox in outermost_checkboxes([block]):
            if not (is_criteria or has_label) or _is_written_as_task(checkbox):
                found.append(checkbox)
    return found


def _text_of(block: Block) -> str:
    return block.opening_text[block.checkbox.end() :] if block.checkbox else ""


def _is_written_as_task(block: Block) -> bool:
    """Return whether a checkbox has an id or a field of its own."""
    if _FULL_ID.match(_text_of(block)):
        return True
    paragraphs = (each.text for each in block.walk() if each.kind == "paragraph")
    return any(parse_field(line) for paragraph in paragraphs for line in paragraph.split("\n"))
