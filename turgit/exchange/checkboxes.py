"""Markdown's blocks and checkboxes, as a CommonMark parser finds them."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from markdown_it import MarkdownIt

from turgit.exchange import bounds
from turgit.model.kind import Doc

DEEPEST = 60
_BOX = re.compile(r"\[\s*([xX✓✔~/>-]?)\s*\](?![(\[])[ \t]*")
# A code span, or a comment. One that never ends matches too, so that no text is searched twice.
_COMMENT = re.compile(r"(?<!`)(`{1,8}+)(?!`).*?(?<!`)\1(?!`)|(?<![ \t])[ \t]*+<!--(?s:.*?)(?:(-->)|\Z)")


@dataclass(slots=True)
class Block:
    kind: str
    """markdown-it's name for it, such as `paragraph`, `heading`, `list_item` or `fence`."""
    start: int
    end: int
    """The first line, counted from 0, and the one after the last."""
    text: str = ""
    level: int = 0
    """Of a heading."""
    inside: list[Block] = field(default_factory=list)

    @property
    def lead(self) -> str:
        """The paragraph that a list item opens with."""
        opens = self.kind == "list_item" and self.inside and self.inside[0].kind in ("paragraph", "heading")
        return self.inside[0].text if opens else ""

    @property
    def box(self) -> re.Match[str] | None:
        """The checkbox of a list item. Its first group is the mark."""
        return _BOX.match(self.lead)

    def walk(self) -> Iterator[Block]:
        for each in self.inside:
            yield each
            yield from each.walk()


@cache
def _parser() -> MarkdownIt:
    """Text stays as it was written, so only blocks are parsed."""
    return MarkdownIt("commonmark", {"maxNesting": DEEPEST}).disable(["inline", "text_join", "reference"])


def parse(source: str, name: str) -> Block:
    """The items of a list lie directly inside whatever holds the list."""
    bounds.check_markdown(source, name)
    path = [Block("document", 0, source.count("\n") + 1)]
    for token in _parser().parse(source):
        if token.type == "inline":
            path[-1].text = token.content
        elif "_list_" in token.type:
            continue
        elif token.map is None:
            path.pop()
        else:
            block = Block(token.type.removesuffix("_open"), token.map[0], token.map[1], token.content)
            path[-1].inside.append(block)
            if block.kind == "heading":
                block.level = int(token.tag[1])
            if token.nesting:
                path.append(block)
    return path[0]


def without_comments(words: str) -> str:
    return _COMMENT.sub(lambda each: "" if each[2] else each[0], words) if "<!--" in words else words


def as_text(lines: Iterable[str]) -> str:
    """Lines that were left over between others, as one text."""
    joined = "\n".join(line.rstrip() for line in lines).strip("\n")
    return joined and re.sub(r"\n{3,}", "\n\n", textwrap.dedent(without_comments(joined))).strip()


def split(source: str, name: str) -> tuple[list[Doc], str]:
    """A text's checkboxes as work items, and the rest of it."""
    items: list[Doc] = []
    taken: set[int] = set()
    for block in parse(source, name).walk():
        if (box := block.box) and (title := as_text(map(str.strip, block.lead[box.end() :].split("\n")))):
            items.append({"title": title, "done": box[1] in ("x", "X")})
            taken.update(range(block.start, block.inside[0].end))
    rest = (line for n, line in enumerate(re.split(r"\r\n?|\n", source)) if n not in taken)
    return items, "\n".join(rest).strip()
