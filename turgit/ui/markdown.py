"""Markdown as a tree of elements and text. The page builds its nodes from that, and never parses HTML."""

from __future__ import annotations

from markdown_it import MarkdownIt
from markdown_it.token import Token

from turgit.model.kind import Doc

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SCHEMES = ("http://", "https://", "mailto:")
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_DEEPEST = 40

Node = Doc | str


def tree(source: str) -> list[Node]:
    """Each node is text, or `{tag, attributes, children}`."""
    return _nodes(_PARSER.parse(source))


def _element(tag: str, *children: Node, **attributes: object) -> Doc:
    return {"tag": tag, "attributes": attributes, "children": list(children)}


def _nodes(tokens: list[Token]) -> list[Node]:
    stack = [_element("root")]
    for token in tokens:
        parent = stack[-1]
        if token.nesting < 0:
            stack.pop()
        elif token.nesting == 0:
            parent["children"] += _leaves(token)
            if parent["tag"] == "li":
                _mark_step(parent)
        elif token.hidden or len(stack) > _DEEPEST:  # its content goes straight into the parent
            stack.append(parent)
        else:
            stack.append(_opened(token))
            parent["children"].append(stack[-1])
    nodes: list[Node] = stack[0]["children"]
    return nodes


def _opened(token: Token) -> Doc:
    if token.tag == "a":
        return _link(str(token.attrs["href"]))
    return _element("ol", start=token.attrs.get("start", 1)) if token.tag == "ol" else _element(token.tag)


def _link(target: str, *children: Node) -> Doc:
    """A relative link would lead into the panel, and other schemes may run things."""
    if target.lower().startswith(_SCHEMES):
        return _element("a", *children, href=target, title=target, target="_blank", rel="noopener noreferrer")
    return _element("span", *children, title=target)


def _mark_step(item: Doc) -> None:
    first = next(iter(item["children"]), None)
    if isinstance(first, str) and first[:4] in _BOXES:
        item["children"][0] = _BOXES[first[:4]] + first[4:]
        item["attributes"]["class"] = "step"


def _leaves(token: Token) -> list[Node]:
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
