"""Reads a plan in Markdown: an outermost checkbox is a task, one inside it an item, and a heading their parent."""

from __future__ import annotations

import bisect
import difflib
import re
from collections.abc import Iterator
from typing import cast

from turgit.errors import ValidationError
from turgit.exchange import import_limits, markdown_blocks, task_aliases
from turgit.exchange.batch import FIX_HINT, Batch, NewItem
from turgit.exchange.entries import fold_word
from turgit.exchange.markdown_blocks import Block
from turgit.model.kind import Doc
from turgit.model.task import CANCELLED, COMPLETED
from turgit.plans import spec_kit, title_ids
from turgit.plans.outline import Fields, Step
from turgit.plans.task_builder import Plan

_STATUS_BY_MARK = dict.fromkeys("xX✓✔", COMPLETED) | {"-": CANCELLED}
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_LOOKS_LIKE_CHECKBOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•\u2013\u2014]|\d+[.)]|#+)\s*+)?(?:\[\s*+[xX?!*+ov√✅]?\s*+\](?![(\[:])|[☐☑☒])"
)
_FIELD = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z _-]{0,18}?)[*_]{0,2} ?:(?:[*_]{1,2}(?=\s|$))?\s*(.*)")
# Fewer than YAML has, since a line such as "Notes: …" is part of the objective.
_FIELD_KEYS = {
    *("files", "file", "targets", "targetfiles", "shared", "sharedfiles"),
    *("after", "depends", "dependson", "blockedby", "parent"),
    *("id", "baseline", "expect", "priority", "labels", "label", "tags"),
}
_LIST_FIELDS = ("target_files", "shared_files", "depends_on", "labels")
_EMPTY_VALUES = ("", "none", "nothing", "n/a", "\u2013", "\u2014")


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
    source = _FRONT_MATTER.sub(lambda each: "\n" * each[0].count("\n"), source)
    steps = _Reader(re.sub(r"\r\n?", "\n", source).replace("\xa0", " "), name, batch).steps()
    if not steps:
        hint = "write each task as a line such as `- [ ] Parse sizes`, outside any code block"
        raise ValidationError(f"{name} holds no task", hint)
    import_limits.require(name, len(steps), import_limits.MAX_PLAN_TASKS, "tasks")
    title_ids.extract(steps)
    spec_kit.apply_conventions(steps, import_limits.LinkCounter(name))
    batch.plan = Plan(name, steps)


class _Reader:
    """Turns Markdown blocks into steps. Each line is taken once, as a title, field or item. The rest is the
    objective.
    """

    def __init__(self, source: str, name: str, batch: Batch) -> None:
        self.name = name
        self.batch = batch
        self.document = markdown_blocks.parse(source, name)
        self.lines = source.split("\n")
        self.taken: set[int] = set()

    def where(self, line: int) -> str:
        """Return the file name and line number for a line that is counted from 0."""
        return f"{self.name}, line {line + 1}"

    def steps(self) -> list[Step]:
        """Return the plan's tasks, and the headings that have tasks below them, in the order of the file."""
        sections: list[tuple[Block | None, list[Block]]] = [(None, [])]
        for block in self.document.children:
            if block.kind == "heading" and block.text:
                sections.append((block, []))
            else:
                sections[-1][1].append(block)
        has_title = sum(block.level == 1 for block in self.document.children) == 1
        found: list[Step] = []
        above: list[tuple[int, Step]] = []
        listed: set[Step] = set()
        for heading, blocks in sections:
            self._check_neighbours(blocks)
            tasks = [self._task(block) for block in _outermost_checkboxes(blocks)]
            if heading:
                above = [each for each in above if each[0] < heading.level]
                # The title of the whole plan is a parent only if tasks lie directly below it.
                if tasks or not (has_title and heading.level == 1):
                    above.append((heading.level, self._heading(heading, blocks, above, bool(tasks))))
            if tasks:
                found += [step for _, step in above if step not in listed]
                listed.update(step for _, step in above)
            for task in tasks:
                task.parent = above[-1][1] if above else None
            found += tasks
        self._check_unread_lines()
        return found

    def _heading(
        self, block: Block, below: list[Block], above: list[tuple[int, Step]], has_tasks: bool
    ) -> Step:
        """Return the step for a heading. `below` has the blocks of its section, and `above` the enclosing headings."""
        title = " ".join(markdown_blocks.without_comments(block.text).split()) or block.text
        step = Step(self.where(block.start), title, parent=above[-1][1] if above else None, is_heading=True)
        for each in below:
            field = _parse_field(each.opening_text)
            if has_tasks and field and not each.checkbox:
                self.batch.warnings.append(
                    f"{self.where(each.start)}: `{field[0]}:` is inside no task, so it is only text"
                )
        self.taken.update(each.start for each in below if each.kind == "hr")
        step.fields["objective"] = self._take_remaining_text(block.end, below[-1].end if below else block.end)
        return step

    def _task(self, block: Block) -> Step:
        """Return the step for a list item with a checkbox."""
        self.batch.progress(1)
        step = Step(self.where(block.start), self._take_title(block))
        step.fields["work_items"] = []
        if block.checkbox and block.checkbox[1] in _STATUS_BY_MARK:
            step.fields["status"] = _STATUS_BY_MARK[block.checkbox[1]]
        given: Doc = {}
        self._read_children(block, step, given)
        step.fields["objective"] = self._take_remaining_text(block.start, block.end)
        known, unknown = task_aliases.normalize_task(given)
        if unknown:
            raise ValidationError(f"{step.place_of('expect')}: `expect:` needs a `baseline:`", FIX_HINT)
        step.written_id = known.pop("task_id", "")
        step.fields |= cast(Fields, known)
        return step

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
                item = NewItem(title=self._take_title(block), done=block.checkbox[1] in _STATUS_BY_MARK)
                step.fields["work_items"].append(item)
                self._read_children(block, step, given)
                item["title"] = (
                    f"{item['title']}\n{self._take_remaining_text(block.start, block.end)}".strip()
                )
            elif block.kind == "list_item":
                self._read_children(block, step, given)
            elif block.kind == "paragraph":
                self._read_fields(block, outer, step, given)

    def _read_fields(self, paragraph: Block, outer: Block, step: Step, given: Doc) -> None:
        """Read a paragraph's lines such as `files: a.py` into `given`."""
        lines = paragraph.text.split("\n")
        for n, line in enumerate(lines, paragraph.start):
            if n in self.taken or ":" not in line:
                continue
            field = _parse_field(line)
            if not field:
                self._warn_if_misspelled(line, n)
                continue
            key, value = field
            name = task_aliases.field_of(key) or key
            values = [value]
            end = n + 1
            # A list goes on in the next line after a comma. Any value may also be below its key.
            while end < paragraph.end and not _parse_field(lines[end - paragraph.start]):
                if values[-1] and not (name in _LIST_FIELDS and values[-1].endswith(",")):
                    break
                values.append(lines[end - paragraph.start].strip())
                end += 1
            if values == [""] and end == paragraph.end:
                for block in _value_blocks(outer, paragraph.end, name in _LIST_FIELDS):
                    values.append(block.opening_text or block.text)
                    end = block.end
            self.taken.update(range(n, end))
            self._set_field(step, given, name, key, [each for each in values if each], n)

    def _set_field(self, step: Step, given: Doc, name: str, key: str, values: list[str], line: int) -> None:
        """Put a field's values into `given`, and note its line. `key` is the field's name as the plan writes it."""
        if name in _LIST_FIELDS:
            entries = [entry for value in values for entry in _split_list(value, name.endswith("_files"))]
            given.setdefault(name, []).extend(entries)
        elif name in given:
            raise ValidationError(f"{self.where(line)}: the task has `{key}:` twice", FIX_HINT)
        else:
            value = _unquoted("\n".join(values).strip(), self.where(line))
            if fold_word(value) not in _EMPTY_VALUES:
                given[name] = value
        step.places.setdefault(name, self.where(line))

    def _warn_if_misspelled(self, line: str, n: int) -> None:
        field = _FIELD.fullmatch(line.strip())
        if not field:
            return
        keys = ("files", "shared", "after", "baseline", "priority", "labels")
        for key in difflib.get_close_matches(field[1].lower(), keys, n=1, cutoff=0.8):
            self.batch.warnings.append(
                f"{self.where(n)}: `{field[1]}:` is no field, so it is only text; did you mean `{key}:`?"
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
                and not any(_outermost_checkboxes([block]))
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
        return _parse_field(block.opening_text) is not None

    def _indent(self, block: Block) -> int:
        line = self.lines[block.start].expandtabs(4)
        return len(line) - len(line.lstrip())

    def _check_unread_lines(self) -> None:
        """Refuse or report each line that looks like a task but was not read as one, unless it is clearly an
        example.
        """
        explained: set[int] = set()
        for block in self.document.walk():
            lines = range(block.start, block.end)
            if block.kind == "fence" or (block.kind == "html_block" and "<!--" in block.text):
                self._require_closed(block)
                explained.update(lines)
            elif block.kind == "paragraph" and "<!--" in block.text and "-->" in block.text:
                explained.update(lines)
            elif block.kind in ("code_block", "blockquote"):
                what = "a quotation" if block.kind == "blockquote" else "indented as code"
                for n in lines:
                    if n not in explained and _LOOKS_LIKE_CHECKBOX.match(self.lines[n]):
                        self.batch.skip(self.where(n), f"the checkbox is {what}, so it is no task")
                explained.update(lines)
            elif block.checkbox:
                explained.add(block.children[0].start)
        for n, line in enumerate(self.lines):
            if n not in explained and _LOOKS_LIKE_CHECKBOX.match(line):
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


def _value_blocks(outer: Block, line: int, is_list: bool) -> Iterator[Block]:
    """Yield the bullets or code blocks of `outer`, from `line` on, that hold the value of the field above them."""
    first = bisect.bisect_left(outer.children, line, key=lambda block: block.start)
    for number in range(first, len(outer.children)):
        block = outer.children[number]
        has_value = block.opening_text or block.kind in ("fence", "code_block")
        if block.checkbox or _parse_field(block.opening_text) or not has_value:
            return
        yield block
        if not is_list:
            return


def _outermost_checkboxes(blocks: list[Block]) -> Iterator[Block]:
    """Yield the list items that have a checkbox and are not inside another such item."""
    for block in blocks:
        if block.checkbox:
            yield block
        elif block.kind == "list_item":
            yield from _outermost_checkboxes(block.children)


def _parse_field(source: str) -> tuple[str, str] | None:
    """Return the key and the value if the first line is a field, and otherwise None."""
    found = _FIELD.fullmatch(source.partition("\n")[0].strip())
    if found and fold_word(found[1]) in _FIELD_KEYS:
        return found[1], markdown_blocks.without_comments(found[2]).strip()
    return None


def _unquoted(value: str, where: str) -> str:
    """Return a value without its backticks. A remark may follow them, but not a second value."""
    quoted = re.match(r"(`++)(.+?)(?<!`)\1(?!`)", value)
    if not quoted:
        if value.startswith("`"):
            raise ValidationError(f"{where}: the backtick is never closed", FIX_HINT)
        return value
    if "`" in value[quoted.end() :]:
        raise ValidationError(
            f"{where}: only one value fits here", "join commands with &&; nothing was imported"
        )
    return quoted[2].strip()


def _split_list(value: str, are_paths: bool) -> list[str]:
    """Split a field's value into its entries, without quotes and remarks in parentheses."""
    if "`" in value or are_paths:
        value = re.sub(r"(`[^`]*`)|\s\([^()]*\)(?=[\s,;.]|$)", lambda each: each[1] or "", value)  # a remark
    found = []
    for quoted, plain in re.findall(r"`([^`]+)`|((?:\{[^{}]*\}|[^,;`\n])+)", value):
        words = [word for word in plain.split() if word not in ("and", "&", ".")]
        if quoted:
            found.append(quoted.strip())
        elif are_paths and all(re.search(r"[./]", word) for word in words):
            found += words
        elif words:
            found.append(plain.strip().removeprefix("and "))
    found = [each.strip("\"'\u201c\u201d\u2018\u2019") for each in found]
    return [each for each in found if each.lower().strip("-.") not in _EMPTY_VALUES or each == "."]
