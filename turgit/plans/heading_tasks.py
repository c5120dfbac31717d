"""Reads a heading that is a task: its number, its status, its list of files and its steps.

All the text below the heading is the task's objective, since such plans put code and commands between their steps.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import markdown_blocks, statuses, task_aliases
from turgit.exchange.batch import Batch, NewItem
from turgit.exchange.entries import fold_word
from turgit.exchange.markdown_blocks import Block
from turgit.model.task import CANCELLED, COMPLETED
from turgit.plans.markdown_fields import EMPTY_VALUES, FIELD, split_list, unquoted
from turgit.plans.outline import STATUS_BY_MARK, Step, draft_hint
from turgit.plans.sections import Section

_NUMBER = r"[A-Z]?\d+(?:\.\d+)*[a-z]?"
_NUMBERED = re.compile(
    rf"(?:\[[^\]]?\])?\W*+(?P<word>(?i:task|step|story|phase|stage|milestone))"
    rf"\s+#?(?P<number>{_NUMBER}\b|[A-Z](?=[:.]))[\s:.)*_\u2013\u2014-]*+(?P<title>.*)"
)
_CHECKBOX = re.compile(r"\[([ xX✓✔~/>-]?)\]\s+")
_DONE = re.compile(
    r"\s?[✅✓✔☑]\ufe0f?(?:\s*(?i:done|completed?)\b)?"
    r"|\s(?:[(\[](?i:done|completed?)[)\]]|[-\u2013\u2014] (?:DONE|COMPLETED?))$"
)
_STEP = re.compile(r"[*_]*Step \d+")
_TICK = re.compile(r"(?m)^([ \t]*+(?:[-*+]|\d+[.)]) +)\[[ xX✓✔~/>-]?\] ")
_FILE_LIST = re.compile(
    r"(?i)[*_]*+(?:(?:target|new|modified|affected|key) )?(?:file|files|file\(s\))"
    r"(?: (?:to |touched|changed|affected|modified|created)(?!read|ref|check|rev)[\w /]{0,20})?[*_]*+(?::[*_]*+|$)(.*)"
)
_ONLY_READ = re.compile(
    r"(?i)\W*+(?:ref(?:erence)?s?|read(?: only)?|see|check|verify|review|context|run|none|no)\b(?![./_-]\w)"
)
_PATH = re.compile(r"(?=[^\s<>|]++\Z)(?:.*/.*|.*\.[A-Za-z*]\w*+|Makefile|Dockerfile)")
_ORDER_KEYS = ("after", "depends", "dependson", "dependencies", "blockedby", "prerequisites")
_TASK_NAME = re.compile(r"(?i)\b(?:task|step|story|phase|stage|milestone)s? #?[A-Z]?\d")
_REMARK = re.compile(r"(?:[.;] | [-\u2013\u2014] )(?!(?:[A-Za-z]+ )?[\d.]+(?:$|[,;]))")
_NO_LINK = re.compile(r"(?i)\W*+(?:independent|(?:can run |runs )?(?:in )?parallel|blocks)\b")
_STATES_ORDER = re.compile(
    r"(?i)\W*+(?:(?:depends (?:up)?on|blocked by)\b(?!\W*+(?:none|nothing|n/a)\b)"
    rf"|(?:dependencies|prerequisites?|requires|after)\W*+(?:{_TASK_NAME.pattern.removeprefix('(?i)')}|\d))"
)
_OPEN_WORDS = re.compile(r"(?i)not |to.?do|open|pending|in.progress|planned|ready|blocked|started")
_FENCE = re.compile(r"( {0,3})(`{3,})([^`]*)")


def label_of(section: Section) -> str:
    """Return "task 1" for a heading such as "Task 1: Parse", "phase 2" for "Phase 2", and so on, or else ""."""
    found = _NUMBERED.fullmatch(section.title)
    if not found or section.is_plan_title:
        return ""
    return f"{found['word']} {found['number']}".lower()


def word_of(section: Section) -> str:
    """Return a heading's label without its number."""
    return label_of(section).partition(" ")[0]


def has_checkbox(section: Section) -> bool:
    """Return whether a heading starts with a checkbox."""
    return bool(_CHECKBOX.match(section.title))


def is_step(block: Block) -> bool:
    """Return whether a checkbox's text starts as "Step 1" does."""
    return bool(block.checkbox and _STEP.match(block.opening_text, block.checkbox.end()))


def opens_file_list(block: Block) -> bool:
    """Return whether a block starts with `Files:`."""
    return bool(_FILE_LIST.match(block.opening_text or block.text))


def with_nested_fences(source: str) -> str:
    """Lengthen the fence of a Markdown example that has code blocks inside, so that it ends where its author meant.

    CommonMark ends it at the first inner block, and then takes the rest of the example for the plan's own text.
    """
    if "```" not in source or not re.search(r"(?m)^#+ \W*Task \w", source):
        return source
    lines = source.split("\n")
    opened: list[tuple[int, int]] = []  # the line and the length of each fence that is still open
    for n, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if not fence or (opened and len(fence[2]) < opened[0][1]):
            continue
        if not opened or fence[3].strip():
            opened.append((n, len(fence[2])))
            continue
        start, _ = opened.pop()
        if not opened:
            for each in (start, n):
                lines[each] = lines[each].replace("```", "`" * 12, 1)
    return source if opened else "\n".join(lines)


def require_none_hidden(headings: list[Section], document: Block, name: str) -> None:
    """Refuse a plan in which the heading of the next task is inside a code block, which has then lost its end."""
    matches = (_NUMBERED.fullmatch(each.title) for each in headings)
    numbers = {(match["word"], match["number"]) for match in matches if match}
    for block in document.walk():
        if block.kind != "fence":
            continue
        for hidden in re.finditer(r"(?m)^#+ (\w+) (\d{1,6})\b", block.text):
            word, number = hidden.groups()
            if (word, number) not in numbers and (word, str(int(number) - 1)) in numbers:
                raise ValidationError(
                    f"{name}, line {block.start + 1}: this code block hides the heading of {word} {number}",
                    draft_hint(
                        "close the block, or fence one that has others inside with four backticks", name
                    ),
                )


def read(headings: list[Section], lines: list[str], name: str, batch: Batch) -> dict[Section, Step]:
    """Return the step for each heading. Its number is its id, unless the numbers start anew in each part."""
    matches = {each: _NUMBERED.fullmatch(each.title) for each in headings}
    numbers = [match["number"] for match in matches.values() if match]
    known = Counter(numbers)
    steps = {}
    for section, match in matches.items():
        batch.progress(1)
        step = steps[section] = Step(f"{name}, line {section.start + 1}", section.title)
        mark = _CHECKBOX.match(step.title)
        if mark:
            step.title = step.title[mark.end() :]
        if match and len(known) == len(numbers):
            step.written_id = match["number"]
            step.is_id_local = True
            step.title = match["title"].removesuffix("**") or step.title
        step.title = _DONE.sub("", step.title).strip() or step.title
        parts = list(section.subtree())
        body = markdown_blocks.join_lines(lines[section.text_start : parts[-1].end])
        step.fields["objective"] = _TICK.sub(r"\1", body).removesuffix("\n---").strip()
        items = step.fields["work_items"] = _items(parts)
        if mark and mark[1] in STATUS_BY_MARK:
            step.fields["status"] = STATUS_BY_MARK[mark[1]]
        elif _DONE.search(section.title) or (items and all(item["done"] for item in items)):
            step.fields["status"] = COMPLETED
        step.fields["target_files"] = [path for part in parts for path in _files(part)]
        for block in section.blocks:
            _read_fields(block, step, name, batch)
        _read_order(parts, step, known, name, batch)
    return steps


def states_order(line: str) -> bool:
    """Return whether a line starts as "Depends on" or "Prerequisites: Task 2" does."""
    return bool(_STATES_ORDER.match(line))


def _read_order(parts: list[Section], step: Step, numbers: Counter[str], name: str, batch: Batch) -> None:
    """Set a task's prerequisites from its own lines, quoted or not. Report a line on its order that can't be read."""
    for part in parts:
        blocks = (each for block in part.blocks for each in (block, *block.walk()))
        texts = [(each.start, each.text) for each in blocks if each.kind == "paragraph"]
        lines = [(n, line.strip()) for start, body in texts for n, line in enumerate(body.split("\n"), start)]
        if part is not parts[0]:
            lines.insert(0, (part.start, f"{part.title.rstrip(':')}:"))
        for position, (n, line) in enumerate(lines):
            where = f"{name}, line {n + 1}"
            field = FIELD.fullmatch(line)
            if field and fold_word(field[1]) in _ORDER_KEYS:
                if not field[2]:  # a list follows, of which only the start is known
                    line += " ".join(each for _, each in lines[position + 1 : position + 2])
                elif part is parts[0] and _set_prerequisites(step, field[2], numbers, where):
                    continue
            if step.is_open and states_order(line):
                instead = (
                    "those that it names elsewhere" if "depends_on" in step.fields else "the tasks above it"
                )
                batch.warnings.append(
                    f"{where}: the prerequisites can't be read, so the task waits for {instead}; "
                    "write them on one line, as in `Depends on: Task 1, Task 3`"
                )


def _items(parts: list[Section]) -> list[NewItem]:
    """Return a task's checkboxes as items, or if it has none, its headings and paragraphs such as "Step 1"."""
    boxes = []
    steps = [part.title for part in parts[1:] if _STEP.match(part.title)]
    for block in (block for part in parts for block in part.blocks):
        boxes += [(each.opening_text, each.checkbox) for each in (block, *block.walk()) if each.checkbox]
        if block.kind == "paragraph" and _STEP.match(block.text):
            steps.append(block.text)
    found = [(words[box.end() :], box[1] in STATUS_BY_MARK) for words, box in boxes]
    titles = (
        (re.sub(r"\*\*(\S.*?)\*\*", r"\1", words.partition("\n")[0]).strip(), is_done)
        for words, is_done in found or [(each, False) for each in steps]
    )
    return [NewItem(title=title, done=is_done) for title, is_done in titles if title]


def _files(section: Section) -> Iterator[str]:
    """Yield the paths that a section's `Files:` lists say to change, but not those that are only to be read."""
    is_in_list = bool(_FILE_LIST.fullmatch(section.title))
    has_list = False
    for block in section.blocks:
        if has_list and (is_step(block) or _STEP.match(block.text)):
            return  # a later list is something that a step prints or writes
        has_list = has_list or opens_file_list(block)
        if block.kind == "paragraph":
            for line in block.text.split("\n"):
                label = _FILE_LIST.fullmatch(line.strip())
                is_in_list = bool(label) and not line.rstrip("*_ ").partition(":")[2].strip("*_ ")
                if label:
                    yield from _paths(label[1])
        elif block.kind != "list_item" or block.checkbox:
            is_in_list = False
        elif is_in_list:
            yield from _listed_paths(block)
        else:
            label = _FILE_LIST.fullmatch(block.opening_text.partition("\n")[0])
            if label:
                yield from _paths(label[1])
                yield from (path for inner in block.children[1:] for path in _listed_paths(inner))


def _listed_paths(item: Block) -> Iterator[str]:
    """Yield the paths of one entry in a list of files, and of the entries below a bare label such as `Create:`."""
    yield from _paths(item.opening_text)
    if item.opening_text.rstrip("*_").endswith(":") and not _ONLY_READ.match(item.opening_text):
        for inner in item.children[1:]:
            yield from _listed_paths(inner)


def _paths(entry: str) -> list[str]:
    """Return the paths in an entry such as "Modify: `a.py:10-20` (the parser)", without its remarks."""
    if _ONLY_READ.match(entry):
        return []
    entry = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", entry)  # a link's text
    entry = re.sub(r"^[*_]*+[A-Za-z /]{1,20}[*_]*+:[*_]*+\s", "", entry.strip())
    entry = re.split(r"\s[-\u2013\u2014]\s|:\s", entry)[0]
    found = (re.sub(r"(?::|#L)[\dL,~ -]+$", "", each) for each in split_list(entry, are_paths=True))
    return [each for each in found if _PATH.fullmatch(each)]


def _read_fields(block: Block, step: Step, name: str, batch: Batch) -> None:
    """Set the step's status, priority, labels, shared files and baseline from a block's lines."""
    source = block.text if block.kind == "paragraph" else block.opening_text
    for n, line in enumerate(source.split("\n"), block.start):
        field = FIELD.fullmatch(line.strip())
        if not field or not field[2]:
            continue
        key, value, where = fold_word(field[1]), field[2], f"{name}, line {n + 1}"
        if key == "status":
            _set_status(step, value, where, batch)
        elif key == "baseline":
            step.fields["verification_baseline"] = {"command": unquoted(value, where)}
        elif key == "shared":
            step.fields["shared_files"] = split_list(value, are_paths=True)
        elif key == "labels":
            step.fields["labels"] = split_list(value, are_paths=False)
        elif key == "priority":
            priority = task_aliases.parse_priority(value)
            if priority is not None:
                step.fields["priority"] = priority


def _set_status(step: Step, value: str, where: str, batch: Batch) -> None:
    words = " ".join(re.findall(r"[A-Za-z']+", value))
    status = statuses.closed_status(words) or statuses.closed_status(words.partition(" ")[0])
    if status:
        step.fields["status"] = status
    elif words.lower().startswith("skipped"):
        step.fields["status"] = CANCELLED
    elif not words and _DONE.match(value):
        step.fields["status"] = COMPLETED
    elif _OPEN_WORDS.match(words):
        step.fields.pop("status", None)
    elif step.is_open:
        batch.warnings.append(
            f"{where}: the status {text.one_line(value, 40)!r} is not known, so the task is open"
        )


def _set_prerequisites(step: Step, value: str, numbers: Counter[str], where: str) -> bool:
    """Read "Task 1, Task 3", "Tasks 1-3" or "none", which a remark may follow. Return False for any other text."""
    value, *remarks = _REMARK.split(re.sub(r"\([^()]*\)|[*`]", "", value).strip(" ._"))
    if any(_TASK_NAME.search(each) and not _NO_LINK.match(each) for each in remarks):
        return False
    if value.lower().strip() in EMPTY_VALUES:
        step.fields.setdefault("depends_on", [])
        return True
    ranges = rf"({_NUMBER})(?:\s*(?:[\u2013-]|to|through)\s*(?:\w+ )?({_NUMBER}))?"
    if (
        re.sub(rf"{ranges}|(?i:tasks?|steps?|story|phases?|stages?|and)|[\s,;&+#]", "", value)
        or max(numbers.values(), default=2) > 1
    ):
        return False
    names = list(numbers)
    found = step.fields.setdefault("depends_on", [])
    for first, last in re.findall(ranges, value):
        if first in numbers and last in numbers:
            found += names[names.index(first) : names.index(last) + 1]
        else:
            found += filter(None, (first, last))
    step.places["depends_on"] = where
    return True
