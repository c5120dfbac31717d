"""Parses the `key: value` lines of a Markdown plan."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator

from turgit.errors import ValidationError
from turgit.exchange import markdown_blocks
from turgit.exchange.batch import FIX_HINT
from turgit.exchange.entries import fold_word
from turgit.exchange.markdown_blocks import Block

FIELD = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z _-]{0,18}?)[*_]{0,2} ?:(?:[*_]{1,2}(?=\s|$))?\s*(.*)")
# Fewer than YAML has, since a line such as "Notes: …" is part of the objective.
_FIELD_KEYS = {
    *("files", "file", "targets", "targetfiles", "shared", "sharedfiles"),
    *("after", "depends", "dependson", "blockedby", "parent"),
    *("id", "baseline", "expect", "priority", "labels", "label", "tags"),
}
LIST_FIELDS = ("target_files", "shared_files", "depends_on", "labels")
EMPTY_VALUES = ("", "none", "nothing", "n/a", "\u2013", "\u2014")
# Entries of one word each, none of which is a filler or an empty value. Most lists are like that.
_SIMPLE_ENTRY = r"(?!(?i:and|none|nothing|n/a)\b)\w[\w./*-]*+"
_SIMPLE_LIST = re.compile(rf"{_SIMPLE_ENTRY}(?:, {_SIMPLE_ENTRY})*+")


def value_blocks(outer: Block, line: int, is_list: bool) -> Iterator[Block]:
    """Yield the bullets or code blocks of `outer`, from `line` on, that hold the value of the field above them."""
    first = bisect.bisect_left(outer.children, line, key=lambda block: block.start)
    for number in range(first, len(outer.children)):
        block = outer.children[number]
        has_value = block.opening_text or block.kind in ("fence", "code_block")
        if block.checkbox or parse_field(block.opening_text) or not has_value:
            return
        yield block
        if not is_list:
            return


def parse_field(source: str) -> tuple[str, str] | None:
    """Return the key and the value if the first line is a field, and otherwise None."""
    found = FIELD.fullmatch(source.partition("\n")[0].strip())
    if found and fold_word(found[1]) in _FIELD_KEYS:
        return found[1], markdown_blocks.without_comments(found[2]).strip()
    return None


def unquoted(value: str, where: str) -> str:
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


def split_list(value: str, are_paths: bool) -> list[str]:
    """Split a field's value into its entries, without quotes and remarks in parentheses."""
    if _SIMPLE_LIST.fullmatch(value):
        return value.split(", ")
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
    return [each for each in found if each.lower().strip("-.") not in EMPTY_VALUES or each == "."]
