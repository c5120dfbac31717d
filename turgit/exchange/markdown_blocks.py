"""Parses Markdown into a tree of blocks, and finds its checkboxes."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from turgit.exchange import import_limits
from turgit.exchange.batch import NewItem

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAX_NESTING = 60
_CHECKBOX = re.compile(r"\[\s*([xX✓✔~/>-]?)\s*\](?![(\[])[ \t]*")
# A code span, or a comment. One that never ends matches too, so that no text is searched twice.
_COMMENT = re.compile(r"(?<!`)(`{1,8}+)(?!`).*?(?<!`)\1(?!`)|(?<![ \t])[ \t]*+<!--(?s:.*?)(?:(-->)|\Z)")
# A blank line, a heading, or words with or without a bullet. The words start with nothing that opens another block.
_PLAIN_LINE = re.compile(r"|(#{1,6}) ([^\s#](?:.*[^\s#])?)|((?:  )*+)([-*+] )?((?:[^\W\d_]|\[|\*\*\w).*)")


@dataclass(slots=True)
class Block:
    """A Markdown block, with its range of lines and the blocks inside it."""

    kind: str
    """markdown-it's name for it, such as `paragraph`, `heading`, `list_item` or `fence`."""
    start: int
    end: int
    """The first line, counted from 0, and the one after the last."""
    text: str = ""
    level: int = 0
    """Of a heading."""
    children: list[Block] = field(default_factory=list)
    opening_text: str = ""
    """The text of the paragraph or heading that a list item starts with."""
    checkbox: re.Match[str] | None = None
    """The match for a list item's checkbox, if it has one. Group 1 is the mark between the brackets."""

    def walk(self) -> Iterator[Block]:
        """Yield every block inside this one, depth first."""
        pending = self.children[::-1]
        while pending:
            block = pending.pop()
            yield block
            if block.children:
                pending += reversed(block.children)


@cache
def _parser() -> MarkdownIt:
    """Return a CommonMark parser that only finds blocks, so that text stays as it was written."""
    from markdown_it import MarkdownIt  # slow to import, and plain text has no need of it

    return MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).disable(
        ["inline", "text_join", "reference"]
    )


def parse(source: str, name: str) -> Block:
    """Return the document's root block. Lists are left out: their items are children of the block around the list."""
    import_limits.check_markdown(source, name)
    document = parse_plain(source) or parse_commonmark(source)
    pending = [document]
    while pending:
        block = pending.pop()
        pending += block.children
        if (
            block.kind == "list_item"
            and block.children
            and block.children[0].kind in ("paragraph", "heading")
        ):
            block.opening_text = block.children[0].text
            block.checkbox = _CHECKBOX.match(block.opening_text)
    return document


def parse_commonmark(source: str) -> Block:
    """Return the blocks of any Markdown text."""
    open_blocks = [Block("document", 0, source.count("\n") + 1)]
    for token in _parser().parse(source):
        if token.type == "inline":
            open_blocks[-1].text = token.content
        elif "_list_" in token.type:
            continue
        elif token.map is None:
            open_blocks.pop()
        else:
            block = Block(token.type.removesuffix("_open"), token.map[0], token.map[1], token.content)
            open_blocks[-1].children.append(block)
            if block.kind == "heading":
                block.level = int(token.tag[1])
            if token.nesting:
                open_blocks.append(block)
    return open_blocks[0]


def parse_plain(source: str) -> Block | None:
    """Return the same blocks much faster, if the text has only headings, words and evenly indented bullets."""
    if "\r" in source or "\0" in source:
        return None
    lines = source.removesuffix("\n").split("\n")
    open_blocks = [Block("document", 0, source.count("\n") + 1)]
    paragraph = None
    for n, line in enumerate(lines):
        plain = _PLAIN_LINE.fullmatch(line)
        if not plain or line[-1:].isspace():
            return None
        hashes, title, indent, bullet, words = plain.groups("")
        depth = len(indent) // 2
        if not line:
            paragraph = None
        elif depth >= min(len(open_blocks), _MAX_NESTING // 4):
            return None
        elif paragraph and words and not bullet:
            paragraph.text += f"\n{words}"
            paragraph.end = n + 1
        else:
            for item in open_blocks[depth + 1 :]:
                item.end = n
            del open_blocks[depth + 1 :]
            if bullet:
                open_blocks.append(Block("list_item", n, len(lines)))
                open_blocks[-2].children.append(open_blocks[-1])
            paragraph = Block("paragraph", n, n + 1, words) if words else None
            open_blocks[-1].children.append(paragraph or Block("heading", n, n + 1, title, len(hashes)))
    return open_blocks[0]


def without_comments(source: str) -> str:
    """Remove HTML comments, except those in code spans."""
    if "<!--" not in source:
        return source
    return _COMMENT.sub(lambda match: "" if match[2] else match[0], source)


def join_lines(lines: Iterable[str]) -> str:
    """Join lines into one text, without comments, common indentation or repeated blank lines."""
    joined = without_comments("\n".join(map(str.rstrip, lines)).strip("\n"))
    if "\n" not in joined:
        return joined.strip()
    return re.sub(r"\n{3,}", "\n\n", textwrap.dedent(joined)).strip()


def split_checkboxes(source: str, name: str) -> tuple[list[NewItem], str]:
    """Return a Markdown text's checkboxes as work items, and the text without them."""
    items: list[NewItem] = []
    taken: set[int] = set()
    for block in parse(source, name).walk():
        checkbox = block.checkbox
        if not checkbox:
            continue
        title = join_lines(map(str.strip, block.opening_text[checkbox.end() :].split("\n")))
        if title:
            items.append({"title": title, "done": checkbox[1] in ("x", "X")})
            taken.update(range(block.start, block.children[0].end))
    rest = (line for n, line in enumerate(re.split(r"\r\n?|\n", source)) if n not in taken)
    return items, "\n".join(rest).strip()
