"""Reads a plan in YAML: a list of tasks, each of which may have `tasks` of its own."""

from __future__ import annotations

import re
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.error import YAMLError

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import bounds, spelling
from turgit.exchange.batch import MEND_HINT, Batch, as_list, loosely
from turgit.exchange.plans.outline import Fields, Plan, Step
from turgit.model.task import TASK
from turgit.store import limits, schema, yaml_files

_CHILDREN = ("tasks", "children", "subtasks")
_READ = (
    *("task_id", "title", "objective", "status", "priority", "labels", "parent", "depends_on", "work_items"),
    *("target_files", "shared_files", "verification_baseline", "context_breadcrumbs"),
)


class _Mapping(dict[str, Any]):
    line: int
    lines: dict[str, int]
    """The line of each key."""


class _Sequence(list[Any]):
    lines: list[int]


def read(source: str, name: str, batch: Batch) -> None:
    steps: list[Step] = []
    unknown: dict[str, list[str]] = {}

    def add(entries: Any, line: int, parent: Step | None) -> None:
        lines = entries.lines if isinstance(entries, _Sequence) else [getattr(entries, "line", line)]
        for entry, at in zip(as_list(entries), lines, strict=False):
            batch.progress(1)
            below = [key for key in entry if loosely(key) in _CHILDREN] if isinstance(entry, dict) else []
            step = parent
            # A mapping with tasks and no title only holds the list.
            if below and parent is None and not any(spelling.field_of(key) == "title" for key in entry):
                for key in entry.keys() - below:
                    batch.skip(
                        f"{name}, line {entry.lines[key]}", f"the key {text.one_line(key, 40)!r} is not read"
                    )
            elif entry is not None:
                step = _step(entry, below, name, at, unknown)
                step.parent = parent
                steps.append(step)
                bounds.require(name, len(steps), bounds.PLAN_TASKS, "tasks")
            for key in below:
                add(entry[key], entry.lines[key], step)

    for document in _documents(_without_fence(source), name):
        if isinstance(document, str):
            raise ValidationError(f"{name}, line 1: expected a list of tasks", "start each with `- title:`")
        add(document, 1, None)
    if not steps:
        raise ValidationError(f"{name} holds no task", "start each with `- title:`")
    batch.warnings += spelling.unknown_keys(unknown, "stays under `source`")
    batch.plan = Plan(name, steps)


def _without_fence(source: str) -> str:
    """Remove the code fence around a plan that was copied from a chat or a page. Line numbers stay the same."""
    opening = re.match(r"(\s*+)```(?i:ya?ml)? *\n", source)
    if opening is None:
        return source
    return opening[1] + "\n" + source[opening.end() :].rstrip().removesuffix("```")


def _step(entry: Any, below: list[str], name: str, line: int, unknown: dict[str, list[str]]) -> Step:
    where = f"{name}, line {line}"
    if isinstance(entry, str) and entry.strip():
        return Step(where, entry.strip())
    if not isinstance(entry, _Mapping):
        raise ValidationError(f"{where}: a task is a title, or entries such as `title: …`", MEND_HINT)
    known, rest = spelling.task({key: value for key, value in entry.items() if key not in below})
    rest |= {key: known.pop(key) for key in list(known) if key not in _READ}
    places = {spelling.field_of(key) or key: f"{name}, line {at}" for key, at in entry.lines.items()}
    for key in rest:
        unknown.setdefault(key, []).append(places.get(key, where))
    if not isinstance(title := known.pop("title", None), str) or not title.strip():
        hint = "add `title:`, or put quotes around a title that has a colon; nothing was imported"
        raise ValidationError(f"{where}: a task needs a title", hint)
    task_id = known.pop("task_id", "")
    fields: Fields = schema.as_spelled(TASK.schema_file, yaml_files.plain(known))
    if not isinstance(task_id, str):
        raise ValidationError(f"{places['task_id']}: an id is one word", MEND_HINT)
    if rest:
        fields["source"] = {"unread": yaml_files.plain(rest)}
    return Step(where, title.strip(), task_id.strip(), fields=fields, places=places)


# ruamel's loaders either forget the lines or are many times slower, and they turn the id `1.10` into a number.


def _documents(source: str, name: str) -> list[Any]:
    stream = yaml_files.bounded_events(source, name, limits.YAML_VALUES_OF_IMPORT)
    anchors: dict[str, Any] = {}

    def refuse(event: Any, problem: str) -> ValidationError:
        return ValidationError(f"{name}, line {event.start_mark.line + 1}: {problem}", MEND_HINT)

    def value(event: Any, depth: int) -> Any:
        found: Any
        if isinstance(event, events.ScalarEvent):
            found = (
                None if not event.style and event.value in ("", "~", "null", "Null", "NULL") else event.value
            )
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise refuse(event, "a value that starts with * needs quotes")
            return anchors[event.anchor]
        elif depth > limits.NESTING // 2:
            raise refuse(event, "it is nested too deeply")
        elif isinstance(event, events.SequenceStartEvent):
            found = _Sequence()
            found.lines = []
            while not isinstance(inner := next(stream), events.SequenceEndEvent):
                found.lines.append(inner.start_mark.line + 1)
                found.append(value(inner, depth + 1))
        else:
            found = mapping(event.start_mark.line + 1, depth)
        if event.anchor:
            anchors[event.anchor] = found
        return found

    def mapping(line: int, depth: int) -> _Mapping:
        found = _Mapping()
        found.line, found.lines = line, {}
        while not isinstance(key := next(stream), events.MappingEndEvent):
            if not isinstance(key, events.ScalarEvent):
                raise refuse(key, "a key is one word")
            if key.value in found:
                raise refuse(key, f"the key {text.one_line(key.value, 40)!r} is there twice")
            found[key.value], found.lines[key.value] = value(next(stream), depth + 1), key.start_mark.line + 1
        for merged in as_list(found.pop("<<", None)):
            for each in merged if isinstance(merged, _Mapping) else ():
                found.setdefault(each, merged[each])
                found.lines.setdefault(each, merged.lines[each])
        return found

    try:
        return [value(next(stream), 0) for event in stream if isinstance(event, events.DocumentStartEvent)]
    except YAMLError as error:
        if len(source) <= limits.TEXT:
            yaml_files.load(
                source, name, most_values=limits.YAML_VALUES_OF_IMPORT
            )  # slower, with clearer errors
        raise yaml_files.syntax_error(error, source, name) from None
