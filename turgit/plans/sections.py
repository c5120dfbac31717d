"""Splits a Markdown plan at its headings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from turgit.exchange import markdown_blocks
from turgit.exchange.markdown_blocks import Block


@dataclass(eq=False)
class Section:
    """A heading and the blocks up to the next heading. The text before the first heading has no title."""

    title: str = ""
    level: int = 0
    start: int = 0
    text_start: int = 0
    """The line after the heading."""
    parent: Section | None = None
    is_plan_title: bool = False
    """Whether this is the file's only `#` heading."""
    blocks: list[Block] = field(default_factory=list)
    children: list[Section] = field(default_factory=list)

    @property
    def end(self) -> int:
        """Return the line after the section's own text."""
        return self.blocks[-1].end if self.blocks else self.text_start

    @cached_property
    def checkboxes(self) -> list[Block]:
        """Return the outermost checkboxes of the section's own text."""
        return list(outermost_checkboxes(self.blocks))

    def lineage(self) -> Iterator[Section]:
        """Yield this section, and then each one around it."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def subtree(self) -> Iterator[Section]:
        """Yield this section, and then all that are inside it, in the order of the file."""
        yield self
        for child in self.children:
            yield from child.subtree()


def split(document: Block) -> list[Section]:
    """Return a document's sections, in the order of the file."""
    has_title = sum(block.level == 1 for block in document.children) == 1
    found = [Section()]
    for block in document.children:
        if block.kind != "heading" or not block.text:
            found[-1].blocks.append(block)
            continue
        title = " ".join(markdown_blocks.without_comments(block.text).split()) or block.text
        parent = next((each for each in found[-1].lineage() if 0 < each.level < block.level), None)
        section = Section(title, block.level, block.start, block.end, parent, has_title and block.level == 1)
        if parent:
            parent.children.append(section)
        found.append(section)
    return found


def outermost_checkboxes(blocks: list[Block]) -> Iterator[Block]:
    """Yield the list items that have a checkbox and are not inside another such item."""
    for block in blocks:
        if block.checkbox:
            yield block
        elif block.kind == "list_item":
            yield from outermost_checkboxes(block.children)
