"""Markdown as a tree of elements and text. The page builds its nodes from that, and never parses HTML."""

from __future__ import annotations

from typing import TypedDict

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SCHEMES = ("http://", "https://", "mailto:")
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_MAX_DEPTH = 40


class Element(TypedDict):
    """An HTML element."""

    tag: str
    attributes: dict[str, object]
    children: list[Element | str]


Node = Element | str


def tree(source: str) -> list[Node]:
    """Parse Markdown into a list of elements and strings."""
    return _nodes(_PARSER.parse(source))


def _element(tag: str, *children: Node, **attributes: object) -> Element:
    return {"tag": tag, "attributes": attributes, "children": list(children)}


def _nodes(tokens: list[Token]) -> list[Node]:
    stack = [_element("root")]
    for token in tokens:
        parent = stack[-1]
        if token.nesting < 0:
            if stack.pop()["tag"] == "li":
                _draw_checkbox(parent)
        elif token.nesting == 0:
            parent["children"] += _leaves(token)
        elif token.hidden or len(stack) > _MAX_DEPTH:  # its content goes straight into the parent
            stack.append(parent)
        else:
            stack.append(_opened(token))
            parent["children"].append(stack[-1])
    return stack[0]["children"]


def _opened(token: Token) -> Element:
    """Return the empty element for an opening token."""
    if token.tag == "a":
        return _link(str(token.attrs["href"]))
    return _element("ol", start=token.attrs.get("start", 1)) if token.tag == "ol" else _element(token.tag)


def _link(target: str, *children: Node) -> Element:
    """Return a link for a web or mail address, and plain text for others, which could run code or lead into the
    panel.
    """
    if target.lower().startswith(_SCHEMES):
        return _element("a", *children, href=target, title=target, target="_blank", rel="noopener noreferrer")
    return _element("span", *children, title=target)


def _draw_checkbox(item: Element) -> None:
    """Replace "[ ]" or "[x]" at the start of a list item with a checkbox character."""
    line = item["children"]
    if line and isinstance(line[0], dict) and line[0]["tag"] == "p":  # in a list with blank lines
        line = line[0]["children"]
    first = next(iter(line), None)
    if isinstance(first, str) and first[:4] in _CHECKBOXES:
        line[0] = _CHECKBOXES[first[:4]] + first[4:]
        item["attributes"]["class"] = "step"


def _leaves(token: Token) -> list[Node]:
    """Return the nodes for a token that neither opens nor closes an element."""
    match token.type:
        case "inline":
            return _nodes(token.children or [])
        case "image":  # loading one would tell its host that the plan was read
            return [_link(str(token.attrs["src"]), f"[image: {token.content or 'untitled'}]")]
        case "fence" | "code_block":
            return [_element("pre", _element("code", token.content))]
        case "code_inline":
            return [_element("code", token.content)]
        case "hardbreak" | "hr":
            return [_element(token.tag)]
        case "softbreak":
            return ["\n"]
    return [token.content]
