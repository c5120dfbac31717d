"""Parses YAML front matter in Markdown files, including the invalid YAML that trackers and people often write."""

from __future__ import annotations

import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.main import CParser  # type: ignore[attr-defined]
from ruamel.yaml.nodes import MappingNode, SequenceNode

from turgit.errors import ValidationError
from turgit.store import limits, yaml_files

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"\n---[ \t]*$", re.MULTILINE)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{0,5}[1-9])?")
_KEYWORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


# Values that need quotes and often lack them: `assignee: @name` and `title: Cart: sizes`, also in a list.
_UNQUOTED = re.compile(
    r"""(?m)^[\w -]+: +(?P<whole>[@`%].*?|[^\s'"\[{|>&*!#].*?:(?: .*?)?)(?<! )(?= ++#| *+$)"""
    r"""|(?:^ *- |[\[,] *)(?P<entry>@[\w.-]+)"""
)
_SHORT_LENGTH = 8192
"""Without aliases, a shorter text has too few values to matter, and can't overflow the C parser's stack."""


class _Composer(CParser or object):  # type: ignore[misc]
    """ruamel's C parser, without the slow step that infers types. The newest Pythons have no C parser."""

    # A built-in that takes any arguments and returns "". It is called thrice for each value.
    resolve = descend_resolver = ascend_resolver = "".format


def split(source: str, name: str) -> tuple[dict[str, object], str] | None:
    """Return the front matter's fields and the text after it, or None if the file has no front matter."""
    opening = _OPENING.match(source)
    if not opening:
        return None
    line = opening[0].count("\n")
    closing = _CLOSING.search(source, opening.end() - 1)
    if not closing:
        raise ValidationError(
            f"{name}, line {line}: the front matter never ends", "close it with a line of ---"
        )
    return parse_lenient(source[opening.end() : closing.start() + 1], name, line + 1), source[
        closing.end() + 1 :
    ]


def parse_lenient(source: str, name: str, first_line: int = 1) -> dict[str, object]:
    """Parse a YAML mapping. If it is invalid, repair tabs and missing quotes, and try again."""
    limits.require_size(f"the YAML of {name}", len(source), limits.DOCUMENT)
    found = _parse_fast(source, name)
    if found is not None:
        return found
    source = re.sub(r"(?m)^\t+|(?<=\w:)\xa0+", "  ", source)
    source = _UNQUOTED.sub(_add_quotes, source)
    return _parse_fast(source, name) or parse_strict(source, name, first_line, limits.YAML_VALUES)


def _add_quotes(match: re.Match[str]) -> str:
    value = match["whole"] or match["entry"]
    return match[0].removesuffix(value) + json.dumps(value)


def _parse_fast(source: str, name: str) -> dict[str, object] | None:
    """Parse a simple YAML mapping quickly. Return None if it has anchors or errors, which need the full loader."""
    if "&" in source and re.search(r"[\s\[,]&\w", source):
        return None
    is_harmless = len(source) < _SHORT_LENGTH and "*" not in source
    if not is_harmless and not yaml_files.check_limits(source, name):
        return None
    try:
        if CParser and len(source) < _SHORT_LENGTH:
            node = _Composer(source).get_single_node()
        else:
            node = YAML(typ="base", pure=True).compose(source)
        return _node_value(node) if isinstance(node, MappingNode) else None
    except (YAMLError, ValueError, RecursionError):
        return None


def _node_value(node: Any) -> Any:
    """Convert a YAML node to a JSON value."""
    if isinstance(node, MappingNode):
        return {str(key.value): _node_value(inner) for key, inner in node.value}
    if isinstance(node, SequenceNode):
        return [_node_value(inner) for inner in node.value]
    if node.style:
        return node.value
    # `1.10` and `007` stay text: they are ids, which a number would change.
    number = _NUMBER.fullmatch(node.value)
    if number:
        return float(node.value) if number[1] else int(node.value)
    return _KEYWORDS.get(node.value.lower(), node.value)


def parse_strict(
    source: str, name: str, first_line: int = 1, max_values: int = limits.YAML_VALUES_OF_IMPORT
) -> dict[str, object]:
    """Parse a YAML mapping with the full loader. An empty text gives an empty mapping."""
    found = yaml_files.parse(source, name, first_line, max_values)
    if not isinstance(found, dict | None):
        raise ValidationError(f"{name}, line {first_line}: expected entries such as `name: value`")
    return found or {}
