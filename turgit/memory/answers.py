"""Finds the JSON in what a model wrote: fenced or not, amid prose, whole or a line at a time."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.model.kind import Doc

_HINT = "answer with JSON that fits the schema in the prompt; nothing was stored"
_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
# A fence that never closes counts too: it holds an answer that was cut off.
_FENCED = re.compile(r"^ *```[\w-]* *\r?\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
# What is meant as JSON, though it may be none, so that a bad entry is refused and not skipped as prose.
_OPENING = re.compile(
    r"""\{\s*+(?:["'\u201c]|//|\w+ *: *["'\[])|\[\s*+(?:\{|//)|^\[(?=\s*+")""", re.MULTILINE
)
# A string, which stays as it is; a comment; or a comma that nothing follows.
_STRING_OR_STRAY = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*+|,(?=(?:\s|//[^\n]*+)*+[\]}])', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


def values(answer: str) -> list[Any]:
    if re.fullmatch(r"[^\s{\[]+\.jsonl?", answer):
        raise ValidationError(f"there is no file {text.one_line(answer)}", "check the path")
    answer = _THINKING.sub("", answer)  # its drafts are not the answer
    if not answer.lstrip().startswith(("{", "[")) and answer.count("```") < 200:
        fenced = [block for block in _FENCED.findall(answer) if _OPENING.search(block)]
        answer = "\n".join(fenced) or answer
    found, position, is_mended = [], 0, False
    while opening := _OPENING.search(answer, position):
        start = opening.start()
        try:
            value, position = _DECODER.raw_decode(answer, start)
            found.append(value)
        except RecursionError:
            raise LimitExceededError("the answer is nested too deeply", _HINT) from None
        except ValueError as error:
            if is_mended:  # what follows may be half an answer, which must not pass for a whole one
                raise ValidationError(f"the answer is not valid JSON: {error}", _HINT) from None
            answer = answer[:start] + _STRING_OR_STRAY.sub(lambda match: match[1] or "", answer[start:])
            is_mended = True
    if not found and not re.search(r"(?:^|[:`]|```\w++)\s*+(?:\[\s*+\]|\{\s*+\})", answer):
        raise ValidationError(f"the answer holds no JSON object: {text.one_line(answer, 60)!r}", _HINT)
    return found


def _listed(answers: Sequence[Any]) -> list[Any]:
    """Each answer is text, or over MCP a value that was parsed already."""
    parsed = [
        value for answer in answers for value in (values(answer) if isinstance(answer, str) else [answer])
    ]
    return [inner for value in parsed for inner in (value if isinstance(value, list) else [value])]


def _under(value: Any, key: str) -> list[Any] | None:
    name = next((name for name in value if name.lower() == key), None) if isinstance(value, dict) else None
    if name is not None and not isinstance(value[name], list | None):
        raise ValidationError(f"the answer's {key} must be a list", _HINT)
    return None if name is None else value[name] or []


def _entry(value: Any, where: str) -> Doc:
    if not isinstance(value, dict):
        raise ValidationError(f"{where} is not an object: {text.one_line(repr(value), 60)}", _HINT)
    entry = {name.lower(): inner for name, inner in value.items() if inner is not None}
    if isinstance(entry.get("tags"), str):
        entry["tags"] = entry["tags"].split(",")
    if isinstance(number := entry.get("confidence"), str) and re.fullmatch(r"[01](\.[0-9]+)?", number):
        entry["confidence"] = float(number)
    return entry


def memories(answers: Sequence[Any]) -> list[Doc]:
    entries: list[Any] = []
    for value in _listed(answers):
        batch = _under(value, "memories")
        entries += [value] if batch is None else batch
    return [_entry(value, f"memories[{n}]") for n, value in enumerate(entries)]


def graph(answers: Sequence[Any]) -> Doc:
    parts: dict[str, list[Any]] = {"nodes": [], "edges": []}
    for value in _listed(answers):
        lists = {name: _under(value, name) for name in parts}
        if all(found is None for found in lists.values()):
            is_edge = isinstance(value, dict) and "target" in map(str.lower, value)
            lists = {"edges" if is_edge else "nodes": [value]}
        for name, found in lists.items():
            parts[name] += found or []
    return {
        name: [_entry(value, f"{name}[{n}]") for n, value in enumerate(found)]
        for name, found in parts.items()
    }


def is_batch(typed: str) -> bool:
    return (
        re.match(r'\ufeff?\s*(\{\s*"memories"\s*:|\[\s*\{\s*"(type|content|scope|tags)")', typed) is not None
    )


def one_memory(typed: str) -> Doc | None:
    """The fields of a memory, if the text is just that JSON object, and no sentence that opens with a brace."""
    with contextlib.suppress(ValidationError):
        value = text.parse_json(typed.removeprefix("\ufeff"), "the memory")
        if isinstance(value, dict) and isinstance((entry := _entry(value, "the memory")).get("content"), str):
            return entry
    return None
