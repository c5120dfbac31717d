"""Reads a plan in Markdown: an outermost checkbox is a task, one inside it an item, and a heading their parent."""

from __future__ import annotations

import bisect
import difflib
import re
from collections.abc import Iterator
from typing import cast

from turgit.errors import ValidationError
from turgit.exchange import bounds, checkboxes, spelling
from turgit.exchange.batch import MEND_HINT, Batch, loosely
from turgit.exchange.checkboxes import Block
from turgit.exchange.plans import spec_kit, written_ids
from turgit.exchange.plans.outline import Fields, Plan, Step, WrittenItem
from turgit.model.kind import Doc
from turgit.model.task import CANCELLED, COMPLETED

_MARKS = dict.fromkeys("xX✓✔", COMPLETED) | {"-": CANCELLED}
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_LIKE_A_BOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•\u2013\u2014]|\d+[.)]|#+)\s*+)?(?:\[\s*+[xX?!*+ov√✅]?\s*+\](?![(\[:])|[☐☑☒])"
)
_FIELD = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z _-]{0,18}?)[*_]{0,2} ?:(?:[*_]{1,2}(?=\s|$))?\s*(.*)")
# Fewer than YAML has, since a line such as "Notes: …" is part of the objective.
_KEYS = {
    *("files", "file", "targets", "targetfiles", "shared", "sharedfiles"),
    *("after", "depends", "dependson", "blockedby", "parent"),
    *("id", "baseline", "expect", "priority", "labels", "label", "tags"),
}
_LISTS = ("target_files", "shared_files", "depends_on", "labels")
_NOTHING = ("", "none", "nothing", "n/a", "\u2013", "\u2014")


def read(source: str, name: str, batch: Batch) -> None:
    conflict = re.search(r"(?m)^<{7} ", source)
    if conflict and source.find("\n>>>>>>> ", conflict.end()) >= 0:
        line = source.count("\n", 0, conflict.start()) + 1
        raise ValidationError(f"{name}, line {line}: an unresolved merge conflict", MEND_HINT)
    # Counting the unindented checkboxes refuses most plans that are too long before they are parsed.
    bounds.require(name, sum(source.count(f"\n{bullet} [ ]") for bullet in "-*+"), bounds.PLAN_TASKS, "tasks")
    source = _FRONT_MATTER.sub(lambda each: "\n" * each[0].count("\n"), source)
    steps = _Reader(re.sub(r"\r\n?", "\n", source).replace("\xa0", " "), name, batch).steps()
    if not steps:
        hint = "write each task as a line such as `- [ ] Parse sizes`, outside any code block"
        raise ValidationError(f"{name} holds no task", hint)
    bounds.require(name, len(steps), bounds.PLAN_TASKS, "tasks")
    written_ids.take(steps)
    spec_kit.apply(steps, bounds.LinkCounter(name))
    batch.plan = Plan(name, steps)


class _Reader:
    """Each line is taken once, as a title, a field or an item. What is left is the objective."""

    def __init__(self, source: str, name: str, batch: Batch) -> None:
        self.name, self.batch = name, batch
        self.document = checkboxes.parse(source, name)
        self.lines = source.split("\n")
        self.taken: set[int] = set()

    def where(self, line: int) -> str:
        return f"{self.name}, line {line + 1}"

    def steps(self) -> list[Step]:
        sections: list[tuple[Block | None, list[Block]]] = [(None, [])]
        for block in self.document.inside:
            if block.kind == "heading" and block.text:
                sections.append((block, []))
            else:
                sections[-1][1].append(block)
        has_title = sum(block.level == 1 for block in self.document.inside) == 1
        found: list[Step] = []
        above: list[tuple[int, Step]] = []
        listed: set[Step] = set()
        for heading, blocks in sections:
            self._check_neighbours(blocks)
            tasks = [self._task(block) for block in _outermost(blocks)]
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
        self._account_for_the_rest()
        return found

    def _heading(
        self, block: Block, below: list[Block], above: list[tuple[int, Step]], has_tasks: bool
    ) -> Step:
        title = " ".join(checkboxes.without_comments(block.text).split()) or block.text
        step = Step(self.where(block.start), title, parent=above[-1][1] if above else None, is_heading=True)
        for each in below if has_tasks else ():
            if not each.box and (field := _field(each.lead)):
                self.batch.warnings.append(
                    f"{self.where(each.start)}: `{field[0]}:` is inside no task, so it is only text"
                )
        self.taken.update(each.start for each in below if each.kind == "hr")
        step.fields["objective"] = self._rest(block.end, below[-1].end if below else block.end)
        return step

    def _task(self, block: Block) -> Step:
        self.batch.progress(1)
        step = Step(self.where(block.start), self._title(block))
        step.fields["work_items"] = []
        if block.box and block.box[1] in _MARKS:
            step.fields["status"] = _MARKS[block.box[1]]
        given: Doc = {}
        self._read_inside(block, step, given)
        step.fields["objective"] = self._rest(block.start, block.end)
        known, unknown = spelling.task(given)
        if unknown:
            raise ValidationError(f"{step.place_of('expect')}: `expect:` needs a `baseline:`", MEND_HINT)
        step.name = known.pop("task_id", "")
        step.fields |= cast(Fields, known)
        return step

    def _title(self, block: Block) -> str:
        assert block.box
        title = checkboxes.without_comments(block.lead[block.box.end() :].partition("\n")[0]).strip()
        if not title:
            raise ValidationError(f"{self.where(block.start)}: the checkbox has no text", MEND_HINT)
        self.taken.add(block.inside[0].start)
        return title

    def _read_inside(self, outer: Block, step: Step, given: Doc) -> None:
        for block in outer.inside:
            if block.box:
                item = WrittenItem(title=self._title(block), done=block.box[1] in _MARKS)
                step.fields["work_items"].append(item)
                self._read_inside(block, step, given)
                item["title"] = f"{item['title']}\n{self._rest(block.start, block.end)}".strip()
            elif block.kind == "list_item":
                self._read_inside(block, step, given)
            elif block.kind == "paragraph":
                self._read_fields(block, outer, step, given)

    def _read_fields(self, paragraph: Block, outer: Block, step: Step, given: Doc) -> None:
        """A field is a line such as `files: a.py`, with or without a bullet."""
        lines = paragraph.text.split("\n")
        for n, line in enumerate(lines, paragraph.start):
            if n in self.taken or ":" not in line:
                continue
            if not (field := _field(line)):
                self._warn_if_misspelled(line, n)
                continue
            key, values, end = field[0], [field[1]], n + 1
            name = spelling.field_of(key) or key
            # A list goes on in the next line after a comma. Any value may also lie below its key.
            while end < paragraph.end and not _field(more := lines[end - paragraph.start]):
                if values[-1] and not (name in _LISTS and values[-1].endswith(",")):
                    break
                values.append(more.strip())
                end += 1
            if values == [""] and end == paragraph.end:
                first = bisect.bisect_left(outer.inside, end, key=lambda block: block.start)
                later = range(first, len(outer.inside))
                for number in later if name in _LISTS else later[:1]:
                    each = outer.inside[number]
                    if (
                        each.box
                        or _field(each.lead)
                        or not (each.lead or each.kind in ("fence", "code_block"))
                    ):
                        break
                    values.append(each.lead or each.text)
                    end = each.end
            self.taken.update(range(n, end))
            self._set(step, given, name, key, [each for each in values if each], n)

    def _set(self, step: Step, given: Doc, name: str, key: str, values: list[str], line: int) -> None:
        if name in _LISTS:
            entries = [entry for value in values for entry in _entries(value, name.endswith("_files"))]
            given.setdefault(name, []).extend(entries)
        elif name in given:
            raise ValidationError(f"{self.where(line)}: the task has `{key}:` twice", MEND_HINT)
        elif loosely(value := _unquoted("\n".join(values).strip(), self.where(line))) not in _NOTHING:
            given[name] = value
        step.places.setdefault(name, self.where(line))

    def _warn_if_misspelled(self, line: str, n: int) -> None:
        keys = ("files", "shared", "after", "baseline", "priority", "labels")
        if (field := _FIELD.fullmatch(line.strip())) and (
            close := difflib.get_close_matches(field[1].lower(), keys, 1, 0.8)
        ):
            self.batch.warnings.append(
                f"{self.where(n)}: `{field[1]}:` is no field, so it is only text; did you mean `{close[0]}:`?"
            )

    def _rest(self, start: int, end: int) -> str:
        left = [n for n in range(start, end) if n not in self.taken]
        self.taken.update(left)
        return checkboxes.as_text(self.lines[n] for n in left)

    def _check_neighbours(self, blocks: list[Block]) -> None:
        """A line that is indented too little falls out of its task, and one without a checkbox is none."""
        task = None
        for block in blocks:
            if task and (self._indent(block) > self._indent(task) if block.box else _field(block.lead)):
                column = len(self.lines[task.start].expandtabs(4).partition("[")[0])
                raise ValidationError(
                    f"{self.where(block.start)}: it is neither inside the task above it, nor a task beside it",
                    f"indent it by {column} spaces to put it inside; nothing was imported",
                )
            if task and task.end == block.start and block.lead and not any(_outermost([block])):
                self.batch.skip(self.where(block.start), "the line has no checkbox, so it is no task")
            task = block if block.box else task if block.kind == "list_item" else None

    def _indent(self, block: Block) -> int:
        line = self.lines[block.start].expandtabs(4)
        return len(line) - len(line.lstrip())

    def _account_for_the_rest(self) -> None:
        """No line that looks like a task is passed over in silence, unless it is plainly an example."""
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
                    if n not in explained and _LIKE_A_BOX.match(self.lines[n]):
                        self.batch.skip(self.where(n), f"the checkbox is {what}, so it is no task")
                explained.update(lines)
            elif block.box:
                explained.add(block.inside[0].start)
        for n, line in enumerate(self.lines):
            if n not in explained and _LIKE_A_BOX.match(line):
                raise ValidationError(
                    f"{self.where(n)}: it looks like a checkbox, but Markdown reads it as plain text",
                    "start it with `- [ ] `, in line with its list, and after a blank line if HTML is above it",
                )
            if line[:1] == "#" and n not in explained and re.match(r"##+[^\s#]", line):
                raise ValidationError(f"{self.where(n)}: a heading needs a space after its #", MEND_HINT)

    def _require_closed(self, block: Block) -> None:
        if block.kind == "fence":
            is_closed = block.end - block.start > len(block.text.splitlines()) + 1
        else:
            is_closed = "-->" in block.text or not block.text.lstrip().startswith("<!--")
        if not is_closed and any(map(_LIKE_A_BOX.match, self.lines[block.start : block.end])):
            what = "code block" if block.kind == "fence" else "comment"
            raise ValidationError(
                f"{self.where(block.start)}: the {what} never ends, and hides the tasks below it", MEND_HINT
            )


def _outermost(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.box:
            yield block
        elif block.kind == "list_item":
            yield from _outermost(block.inside)


def _field(words: str) -> tuple[str, str] | None:
    """The key and the value, if the first line is a field."""
    found = _FIELD.fullmatch(words.partition("\n")[0].strip())
    if found and loosely(found[1]) in _KEYS:
        return found[1], checkboxes.without_comments(found[2]).strip()
    return None


def _unquoted(value: str, where: str) -> str:
    """A value in backticks may have a remark after it, but no second value."""
    if not (quoted := re.match(r"(`++)(.+?)(?<!`)\1(?!`)", value)):
        if value.startswith("`"):
            raise ValidationError(f"{where}: the backtick is never closed", MEND_HINT)
        return value
    if "`" in value[quoted.end() :]:
        raise ValidationError(
            f"{where}: only one value fits here", "join commands with &&; nothing was imported"
        )
    return quoted[2].strip()


def _entries(value: str, are_paths: bool) -> list[str]:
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
    return [each for each in found if each.lower().strip("-.") not in _NOTHING or each == "."]
