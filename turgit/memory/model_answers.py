"""Extracts JSON from a model's answer, which may be fenced, surrounded by prose, or one value per line."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Sequence

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.model.kind import Doc

_HINT = "answer with JSON that fits the schema in the prompt; nothing was stored"
_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
# A fence that never closes counts too: it holds an answer that was cut off.
_FENCED = re.compile(r"^ *```[\w-]* *\r?\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
# The start of anything meant as JSON, even if invalid, so that a bad entry is refused and not skipped as prose.
_OPENING = re.compile(
    r"""\{\s*+(?:["'\u201c]|//|\w+ *: *["'\[])|\[\s*+(?:\{|//)|^\[(?=\s*+")""", re.MULTILINE
)
# A string, which stays as it is; a comment; or a comma that nothing follows.
_STRING_OR_STRAY = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*+|,(?=(?:\s|//[^\n]*+)*+[\]}])', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


def _json_values(answer: str) -> list[object]:
    """Return every JSON value in the answer. Comments and trailing commas are tolerated."""
    if re.fullmatch(r"[^\s{\[]+\.jsonl?", answer):
        raise ValidationError(f"there is no file {text.one_line(answer)}", "check the path")
    answer = _THINKING.sub("", answer)  # its drafts are not the answer
    if not answer.lstrip().startswith(("{", "[")) and answer.count("```") < 200:
        fenced = [block for block in _FENCED.findall(answer) if _OPENING.search(block)]
        answer = "\n".join(fenced) or answer
    found = []
    position = 0
    is_repaired = False
    while opening := _OPENING.search(answer, position):
        start = opening.start()
        try:
            value, position = _DECODER.raw_decode(answer, start)
            found.append(value)
        except RecursionError:
            raise LimitExceededError("the answer is nested too deeply", _HINT) from None
        except ValueError as error:
            if is_repaired:  # what follows may be half an answer, which must not pass for a whole one
                raise ValidationError(f"the answer is not valid JSON: {error}", _HINT) from None
            answer = answer[:start] + _STRING_OR_STRAY.sub(lambda match: match[1] or "", answer[start:])
            is_repaired = True
    if not found and not re.search(r"(?:^|[:`]|```\w++)\s*+(?:\[\s*+\]|\{\s*+\})", answer):
        raise ValidationError(f"the answer holds no JSON object: {text.one_line(answer, 60)!r}", _HINT)
    return found


def _parse_all(answers: Sequence[object]) -> list[object]:
    """Return the values in all answers, with lists flattened. An answer is text, or a value parsed by MCP."""
    flat: list[object] = []
    for answer in answers:
        parsed = _json_values(answer) if isinstance(answer, str) else [answer]
        for value in parsed:
            flat += value if isinstance(value, list) else [value]
    return flat


def _list_under(value: object, key: str) -> list[object] | None:
    """Return the list under `key` in any letter case, or None if the value has no such key."""
    if not isinstance(value, dict):
        return None
    for name, inner in value.items():
        if name.lower() == key:
            if not isinstance(inner, list | None):
                raise ValidationError(f"the answer's {key} must be a list", _HINT)
            return inner or []
    return None


def _normalize_entry(value: object, where: str) -> Doc:
    """Return the entry with lower-case keys, no nulls, and tags and confidence converted from text."""
    if not isinstance(value, dict):
        raise ValidationError(f"{where} is not an object: {text.one_line(repr(value), 60)}", _HINT)
    entry = {name.lower(): inner for name, inner in value.items() if inner is not None}
    if isinstance(entry.get("tags"), str):
        entry["tags"] = entry["tags"].split(",")
    number = entry.get("confidence")
    if isinstance(number, str) and re.fullmatch(r"[01](\.[0-9]+)?", number):
        entry["confidence"] = float(number)
    return entry


def memories(answers: Sequence[object]) -> list[Doc]:
    """Return the memory entries in a model's answers. They are not validated yet."""
    entries: list[object] = []
    for value in _parse_all(answers):
        batch = _list_under(value, "memories")
        entries += [value] if batch is None else batch
    return [_normalize_entry(value, f"memories[{n}]") for n, value in enumerate(entries)]


def graph(answers: Sequence[object]) -> Doc:
    """Return the nodes and edges in a model's answers. They are not validated yet."""
    parts: dict[str, list[object]] = {"nodes": [], "edges": []}
    for value in _parse_all(answers):
        lists = {name: _list_under(value, name) for name in parts}
        if all(found is None for found in lists.values()):
            is_edge = isinstance(value, dict) and "target" in map(str.lower, value)
            lists = {"edges" if is_edge else "nodes": [value]}
        for name, found in lists.items():
            parts[name] += found or []
    return {
        name: [_normalize_entry(value, f"{name}[{n}]") for n, value in enumerate(found)]
        for name, found in parts.items()
    }


def is_batch(argument: str) -> bool:
    """Return whether the text starts like a JSON list of memories."""
    return (
        re.match(r'\ufeff?\s*(\{\s*"memories"\s*:|\[\s*\{\s*"(type|content|scope|tags)")', argument)
        is not None
    )


def one_memory(argument: str) -> Doc | None:
    """Return a memory's fields if the whole text is one JSON object with `content`, and else None."""
    with contextlib.suppress(ValidationError):
        value = text.parse_json(argument.removeprefix("\ufeff"), "the memory")
        if isinstance(value, dict) and isinstance(
            (entry := _normalize_entry(value, "the memory")).get("content"), str
        ):
            return entry
    return None
