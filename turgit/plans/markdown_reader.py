"""Reads a plan in Markdown into steps.

`sections` splits the file at its headings, and `layout` decides which headings or checkboxes are the tasks. The
headings above tasks become their parents, and the remaining text becomes the plan's `context`.
"""

from __future__ import annotations

import difflib
import re
from typing import cast

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import import_limits, markdown_blocks, task_aliases
from turgit.exchange.batch import FIX_HINT, Batch, NewItem
from turgit.exchange.entries import fold_word
from turgit.exchange.markdown_blocks import Block
from turgit.model.kind import Doc
from turgit.plans import (
    context,
    heading_tasks,
    kiro,
    layout,
    order,
    sections,
    spec_kit,
    title_ids,
    todo_lists,
)
from turgit.plans.markdown_fields import (
    EMPTY_VALUES,
    FIELD,
    LIST_FIELDS,
    parse_field,
    split_list,
    unquoted,
    value_blocks,
)
from turgit.plans.outline import STATUS_BY_MARK, Fields, Step, draft_hint
from turgit.plans.sections import Section, outermost_checkboxes
from turgit.plans.task_builder import Plan

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n\s*[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_LOOKS_LIKE_CHECKBOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•\u2013\u2014]|\d+[.)]|#+)\s*+)?(?:\[\s*+[xX?!*+ov√✅]?\s*+\](?![(\[:])|[☐☑☒])"
)
_UNKNOWN_MARK = re.compile(r"\s*+(?:[-*+]|\d+[.)])\s++(\[\s*+[^\sxX\]]\s*+\])")


def read(source: str, name: str, batch: Batch) -> None:
    """Parse a Markdown plan, and set `batch.plan`. `name` is the file's path."""
    conflict = re.search(r"(?m)^<{7} ", source)
    if conflict and source.find("\n>>>>>>> ", conflict.end()) >= 0:
        line = source.count("\n", 0, conflict.start()) + 1
        raise ValidationError(f"{name}, line {line}: an unresolved merge conflict", FIX_HINT)
    # Counting the unindented checkboxes refuses most plans that are too long before they are parsed.
    import_limits.require(
        name, sum(source.count(f"\n{bullet} [ ]") for bullet in "-*+"), import_limits.MAX_PLAN_TASKS, "tasks"
    )
    source = re.sub(r"\r\n?", "\n", text.without_colours(source)).replace("\xa0", " ")
    todos = todo_lists.from_front_matter(source, name, batch)
    reader = _Reader(_FRONT_MATTER.sub(lambda each: "\n" * each[0].count("\n"), source), name, batch)
    if todos:
        todos.context += context.of_sections(reader.sections, reader.lines)
        todos.context = context.with_plan_title(todos.context, reader.sections)
        reader.warn_if_left_out(reader.sections)
    elif _FRONT_MATTER.match(source):
        batch.warnings.append(f"{name}: its front matter is not read, so no agent gets it")
    batch.plan = todos or reader.plan()


class _Reader:
    """Turns Markdown blocks into steps. Each line is taken once, as a title, field or item. The rest is the
    objective.
    """

    def __init__(self, source: str, name: str, batch: Batch) -> None:
        self.name = name
        self.batch = batch
        self.lines = source.split("\n")
        self.is_kiro = kiro.recognises(source, name)
        self.document = markdown_blocks.parse(heading_tasks.with_nested_fences(source), name)
        self.sections = sections.split(self.document)
        self.taken: set[int] = set()
        self.steps: list[Step] = []
        self.parents: dict[Section, Step] = {}
        self.opening: list[str] = []
        """The text around the tasks that have no heading above them, or only the plan's title."""

    def where(self, line: int) -> str:
        """Return the file name and line number for a line that is counted from 0."""
        return f"{self.name}, line {line + 1}"

    def plan(self) -> Plan:
        """Return the plan: its tasks and the headings above them in the order of the file, and its context."""
        found = layout.choose(self.sections, self.name, self.batch)
        if found.headings:
            self._read_headings(found.headings)
        else:
            self._read_checkboxes(found.checkboxes)
        self._check_unread_lines(found.headings)
        if not self.steps:
            hint = "write each task as a line such as `- [ ] Parse sizes`, outside any code block"
            raise ValidationError(f"{self.name} holds no task", draft_hint(hint, self.name))
        import_limits.require(self.name, len(self.steps), import_limits.MAX_PLAN_TASKS, "tasks")
        rest = [each for each in self.sections if each not in self.parents and not found.has_tasks(each)]
        counter = import_limits.LinkCounter(self.name)
        if self.is_kiro and not found.headings:
            kiro.apply_conventions(self.steps, counter, self.batch)
        else:
            title_ids.extract(self.steps)
            if found.headings:
                order.chain(self.steps)
            elif spec_kit.apply_conventions(self.steps, counter):
                stated = order.StatedOrder(self.steps, counter, self.batch)
                stated.read(rest, self.parents, self.lines, self.name)
        context.cite_criteria(self.steps, rest, self.lines)
        self.warn_if_left_out(rest)
        texts = [*filter(None, self.opening), *context.distribute(rest, self.parents, self.lines)]
        return Plan(self.name, self.steps, context.with_plan_title(texts, rest))

    def warn_if_left_out(self, without_tasks: list[Section]) -> None:
        """Name the sections whose text is given to no agent."""
        left_out = [each for each in without_tasks if each.blocks and context.is_bookkeeping(each)]
        if left_out:
            titles = text.list_first([repr(text.one_line(each.title, 40)) for each in left_out])
            self.batch.warnings.append(
                f"{self.where(left_out[0].start)}: no agent gets the text under {titles}; "
                'move any rules from there to a heading such as "Rules"'
            )

    def _read_headings(self, headings: list[Section]) -> None:
        """Add a step for each heading that is a task, after those of the headings above it."""
        heading_tasks.require_none_hidden(headings, self.document, self.name)
        for section, step in heading_tasks.read(headings, self.lines, self.name, self.batch).items():
            step.parent = self._parent(section.parent, has_tasks=False)
            self.steps.append(step)

    def _read_checkboxes(self, checkboxes: dict[Section, list[Block]]) -> None:
        """Add a step for each checkbox that is a task, after those of the headings above it."""
        for section, blocks in checkboxes.items():
            self._check_neighbours(section.blocks)
            tasks = [self._task(block) for block in blocks]
            self._warn_of_loose_fields(section)
            if section.is_plan_title or not section.title:
                self.opening.append(self._take_section_text(section))
            parent = self._parent(section, has_tasks=True)
            for task in tasks:
                task.parent = parent
            self.steps += tasks

    def _parent(self, section: Section | None, has_tasks: bool) -> Step | None:
        """Return the step for a heading above tasks, adding it once. `has_tasks` means directly below it."""
        if section is None or not section.title:
            return None
        if section in self.parents:
            return self.parents[section]
        if section.is_plan_title and not has_tasks:
            return None
        if not has_tasks and context.is_preamble(section):
            return self._parent(section.parent, has_tasks=False)
        parent = self._parent(section.parent, has_tasks=False)
        step = Step(self.where(section.start), section.title, parent=parent, is_heading=True)
        step.fields["objective"] = self._take_section_text(section)
        self.parents[section] = step
        self.steps.append(step)
        return step

    def _warn_of_loose_fields(self, section: Section) -> None:
        for each in section.blocks:
            field = None if each.checkbox else parse_field(each.opening_text)
            if field:
                self.batch.warnings.append(
                    f"{self.where(each.start)}: `{field[0]}:` is inside no task, so it is only text"
                )

    def _take_section_text(self, section: Section) -> str:
        """Return the text of a section that belongs to none of its tasks, and mark it as taken."""
        self.taken.update(each.start for each in section.blocks if each.kind == "hr")
        return self._take_remaining_text(section.text_start, section.end)

    def _task(self, block: Block) -> Step:
        """Return the step for a list item with a checkbox."""
        self.batch.progress(1)
        step = Step(self.where(block.start), self._take_title(block))
        step.fields["work_items"] = []
        status = self._status(block)
        if status:
            step.fields["status"] = status
        given: Doc = {}
        self._read_children(block, step, given)
        step.fields["objective"] = self._take_remaining_text(block.start, block.end)
        known, unknown = task_aliases.normalize_task(given)
        if unknown:
            raise ValidationError(f"{step.place_of('expect')}: `expect:` needs a `baseline:`", FIX_HINT)
        step.written_id = known.pop("task_id", "")
        step.fields |= cast(Fields, known)
        return step

    def _status(self, block: Block) -> str | None:
        """Return the closed status that a checkbox's mark means, or None if it is open."""
        assert block.checkbox
        mark = block.checkbox[1]
        return None if self.is_kiro and mark == kiro.UNDER_WAY else STATUS_BY_MARK.get(mark)

    def _take_title(self, block: Block) -> str:
        """Return the text after a checkbox, and mark its line as taken."""
        assert block.checkbox
        title = markdown_blocks.without_comments(
            block.opening_text[block.checkbox.end() :].partition("\n")[0]
        ).strip()
        if not title:
            raise ValidationError(f"{self.where(block.start)}: the checkbox has no text", FIX_HINT)
        self.taken.add(block.children[0].start)
        return title

    def _read_children(self, outer: Block, step: Step, given: Doc) -> None:
        """Add the nested checkboxes of a block to the step as items, and its fields to `given`."""
        for block in outer.children:
            if block.checkbox:
                item: NewItem = {"title": self._take_title(block), "done": bool(self._status(block))}
                step.fields["work_items"].append(item)
                if block.end > block.start + 1:
                    self._read_children(block, step, given)
                    below = self._take_remaining_text(block.start, block.end)
                    item["title"] = f"{item['title']}\n{below}".strip()
            elif block.kind == "list_item":
                self._read_children(block, step, given)
            elif block.kind == "paragraph":
                self._read_fields(block, outer, step, given)
            elif block.kind == "blockquote":
                for n in range(block.start, block.end):
                    self._warn_if_unread_order(self.lines[n], n)

    def _read_fields(self, paragraph: Block, outer: Block, step: Step, given: Doc) -> None:
        """Read a paragraph's lines such as `files: a.py` into `given`."""
        if ":" not in paragraph.text:
            return
        lines = paragraph.text.split("\n")
        for n, line in enumerate(lines, paragraph.start):
            if n in self.taken or ":" not in line:
                continue
            field = parse_field(line)
            if not field:
                self._warn_if_misspelled(line, n)
                self._warn_if_unread_order(line, n)
                continue
            key, value = field
            name = task_aliases.field_of(key) or key
            values = [value]
            end = n + 1
            # A list goes on in the next line after a comma. Any value may also be below its key.
            while end < paragraph.end and not parse_field(lines[end - paragraph.start]):
                if values[-1] and not (name in LIST_FIELDS and values[-1].endswith(",")):
                    break
                values.append(lines[end - paragraph.start].strip())
                end += 1
            if values == [""] and end == paragraph.end:
                for block in value_blocks(outer, paragraph.end, name in LIST_FIELDS):
                    values.append(block.opening_text or block.text)
                    end = block.end
            self.taken.update(range(n, end))
            self._set_field(step, given, name, key, [each for each in values if each], n)

    def _set_field(self, step: Step, given: Doc, name: str, key: str, values: list[str], line: int) -> None:
        """Put a field's values into `given`, and note its line. `key` is the field's name as the plan writes it."""
        if name in LIST_FIELDS:
            entries = [entry for value in values for entry in split_list(value, name.endswith("_files"))]
            given.setdefault(name, []).extend(entries)
        elif name in given:
            raise ValidationError(f"{self.where(line)}: the task has `{key}:` twice", FIX_HINT)
        else:
            value = unquoted("\n".join(values).strip(), self.where(line))
            if fold_word(value) not in EMPTY_VALUES:
                given[name] = value
        step.places.setdefault(name, self.where(line))

    def _warn_if_misspelled(self, line: str, n: int) -> None:
        field = FIELD.fullmatch(line.strip())
        if not field:
            return
        keys = ("files", "shared", "after", "baseline", "priority", "labels")
        for key in difflib.get_close_matches(field[1].lower(), keys, n=1, cutoff=0.8):
            self.batch.warnings.append(
                f"{self.where(n)}: `{field[1]}:` is no field, so it is only text; did you mean `{key}:`?"
            )

    def _warn_if_unread_order(self, line: str, n: int) -> None:
        if heading_tasks.states_order(line):
            self.batch.warnings.append(
                f"{self.where(n)}: the line is only text, and gives no order; write it as `- after: ID`"
            )

    def _take_remaining_text(self, start: int, end: int) -> str:
        """Return the text of the lines in the range that are not taken yet, and mark them as taken."""
        left = [n for n in range(start, end) if n not in self.taken]
        self.taken.update(left)
        return markdown_blocks.join_lines(self.lines[n] for n in left)

    def _check_neighbours(self, blocks: list[Block]) -> None:
        """Refuse a line that is indented too little for its task, and report a bullet without a checkbox as skipped."""
        task = None
        for block in blocks:
            if task and self._is_misindented(block, task):
                column = len(self.lines[task.start].expandtabs(4).partition("[")[0])
                raise ValidationError(
                    f"{self.where(block.start)}: it is neither inside the task above it, nor a task beside it",
                    f"indent it by {column} spaces to put it inside; nothing was imported",
                )
            if (
                task
                and task.end == block.start
                and block.opening_text
                and not any(outermost_checkboxes([block]))
            ):
                self.batch.skip(self.where(block.start), "the line has no checkbox, so it is no task")
            if block.checkbox:
                task = block
            elif block.kind != "list_item":
                task = None

    def _is_misindented(self, block: Block, task: Block) -> bool:
        """Return whether a block after a task seems meant to be inside it: a deeper checkbox, or a field."""
        if block.checkbox:
            return self._indent(block) > self._indent(task)
        return parse_field(block.opening_text) is not None

    def _indent(self, block: Block) -> int:
        line = self.lines[block.start].expandtabs(4)
        return len(line) - len(line.lstrip())

    def _check_unread_lines(self, headings: list[Section]) -> None:
        """Refuse or report each line that looks like a task but was not read as one, unless it is clearly an
        example.
        """
        explained = {each.start for each in headings}
        for block in self.document.walk():
            if block.checkbox:
                explained.add(block.children[0].start)
                continue
            if block.kind == "paragraph" and "<!--" not in block.text:
                continue
            lines = range(block.start, block.end)
            if block.kind == "fence" or (block.kind == "html_block" and "<!--" in block.text):
                self._require_closed(block)
                explained.update(lines)
            elif block.kind == "paragraph" and "-->" in block.text:
                explained.update(lines)
            elif block.kind in ("code_block", "blockquote"):
                what = "a quotation" if block.kind == "blockquote" else "indented as code"
                for n in lines:
                    if n not in explained and _LOOKS_LIKE_CHECKBOX.match(self.lines[n]):
                        self.batch.skip(self.where(n), f"the checkbox is {what}, so it is no task")
                explained.update(lines)
        for n, line in enumerate(self.lines):
            if n not in explained and _LOOKS_LIKE_CHECKBOX.match(line):
                mark = _UNKNOWN_MARK.match(line)
                if mark:
                    raise ValidationError(
                        f"{self.where(n)}: it looks like a checkbox, but the mark {mark[1]} has no known meaning",
                        "write [x] if it is completed, [ ] if it is open, or [-] if it is cancelled",
                    )
                raise ValidationError(
                    f"{self.where(n)}: it looks like a checkbox, but Markdown reads it as plain text",
                    "start it with `- [ ] `, in line with its list, and after a blank line if HTML is above it",
                )
            if line[:1] == "#" and n not in explained and re.match(r"##+[^\s#]", line):
                raise ValidationError(f"{self.where(n)}: a heading needs a space after its #", FIX_HINT)

    def _require_closed(self, block: Block) -> None:
        """Refuse a code block or comment that is never closed and hides checkboxes."""
        if block.kind == "fence":
            is_closed = block.end - block.start > len(block.text.splitlines()) + 1
        else:
            is_closed = "-->" in block.text or not block.text.lstrip().startswith("<!--")
        if not is_closed and any(map(_LOOKS_LIKE_CHECKBOX.match, self.lines[block.start : block.end])):
            what = "code block" if block.kind == "fence" else "comment"
            raise ValidationError(
                f"{self.where(block.start)}: the {what} never ends, and hides the tasks below it", FIX_HINT
            )
