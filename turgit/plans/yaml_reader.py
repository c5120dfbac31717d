"""Reads a plan in YAML: a list of tasks, each of which may have `tasks` of its own."""

from __future__ import annotations

import re

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import import_limits, task_aliases
from turgit.exchange.batch import FIX_HINT, Batch
from turgit.exchange.entries import as_list, as_text, fold_word
from turgit.model.task import TASK
from turgit.plans import yaml_lines
from turgit.plans.outline import Fields, Step
from turgit.plans.task_builder import Plan
from turgit.plans.yaml_lines import YamlList, YamlMapping
from turgit.store import schema, yaml_files

_CHILD_KEYS = ("tasks", "children", "subtasks")
_RULE_KEYS = ("rules", "constraints", "conventions", "guidelines")
_OPENING_KEYS = ("description", "objective", "goal", "overview", "context", "notes")
_PLAN_FIELDS = (
    *("task_id", "title", "objective", "status", "priority", "labels", "parent", "depends_on", "work_items"),
    *("target_files", "shared_files", "verification_baseline", "context_breadcrumbs"),
)


def read(source: str, name: str, batch: Batch) -> None:
    """Parse a YAML plan, and set `batch.plan`. `name` is the file's path."""
    steps: list[Step] = []
    rules: list[str] = []
    unknown: dict[str, list[str]] = {}

    def add(entries: object, line: int, parent: Step | None) -> None:
        """Add a step for each entry, and then for its nested tasks."""
        lines = entries.lines if isinstance(entries, YamlList) else [getattr(entries, "line", line)]
        for entry, entry_line in zip(as_list(entries), lines, strict=False):
            batch.progress(1)
            child_keys = (
                [key for key in entry if fold_word(key) in _CHILD_KEYS] if isinstance(entry, dict) else []
            )
            step = parent
            # A mapping with tasks and no title only holds the list.
            if (
                child_keys
                and parent is None
                and not any(task_aliases.field_of(key) == "title" for key in entry)
            ):
                text_keys = [key for key in entry if fold_word(key) in (*_RULE_KEYS, *_OPENING_KEYS)]
                rules.extend(_texts(entry, text_keys))
                for key in entry.keys() - child_keys - set(text_keys):
                    batch.skip(
                        f"{name}, line {entry.lines[key]}", f"the key {text.one_line(key, 40)!r} is not read"
                    )
            elif entry is not None:
                text_keys = [key for key in entry if fold_word(key) in _RULE_KEYS] if child_keys else []
                step = _step(entry, child_keys + text_keys, name, entry_line, unknown)
                if text_keys:
                    step.context = _texts(entry, text_keys)
                step.parent = parent
                steps.append(step)
                import_limits.require(name, len(steps), import_limits.MAX_PLAN_TASKS, "tasks")
            for key in child_keys:
                add(entry[key], entry.lines[key], step)

    for document in yaml_lines.parse_documents(_without_fence(source), name):
        if isinstance(document, str):
            raise ValidationError(f"{name}, line 1: expected a list of tasks", "start each with `- title:`")
        add(document, 1, None)
    if not steps:
        raise ValidationError(f"{name} holds no task", "start each with `- title:`")
    batch.warnings += task_aliases.unknown_key_warnings(unknown, "stays under `source`")
    batch.plan = Plan(name, steps, rules)


def _texts(entry: YamlMapping, keys: list[str]) -> list[str]:
    """Return the text under each of the keys. A list becomes one line for each of its values."""
    texts = ("\n".join(map(as_text, as_list(yaml_files.plain(entry[key])))) for key in keys)
    return list(filter(None, texts))


def _without_fence(source: str) -> str:
    """Remove the code fence around a plan that was copied from a chat or a page. Line numbers stay the same."""
    opening = re.match(r"(\s*+)```(?i:ya?ml)? *\n", source)
    if opening is None:
        return source
    return opening[1] + "\n" + source[opening.end() :].rstrip().removesuffix("```")


def _step(entry: object, other_keys: list[str], name: str, line: int, unknown: dict[str, list[str]]) -> Step:
    """Return the step for one entry of the list, and note in `unknown` where each unread key was seen."""
    where = f"{name}, line {line}"
    if isinstance(entry, str) and entry.strip():
        return Step(where, entry.strip())
    if not isinstance(entry, YamlMapping):
        raise ValidationError(f"{where}: a task is a title, or entries such as `title: …`", FIX_HINT)
    own = {key: value for key, value in entry.items() if key not in other_keys} if other_keys else entry
    known, rest = task_aliases.normalize_task(own)
    rest |= {key: known.pop(key) for key in list(known) if key not in _PLAN_FIELDS}
    places = {
        task_aliases.field_of(key) or key: f"{name}, line {entry_line}"
        for key, entry_line in entry.lines.items()
    }
    for key in rest:
        unknown.setdefault(key, []).append(places.get(key, where))
    title = known.pop("title", None)
    if not isinstance(title, str) or not title.strip():
        hint = "add `title:`, or put quotes around a title that has a colon; nothing was imported"
        raise ValidationError(f"{where}: a task needs a title", hint)
    task_id = known.pop("task_id", "")
    fields: Fields = schema.normalize_spelling(TASK.schema_file, yaml_files.plain(known))
    if not isinstance(task_id, str):
        raise ValidationError(f"{places['task_id']}: an id is one word", FIX_HINT)
    if rest:
        fields["source"] = {"unread": yaml_files.plain(rest)}
    return Step(where, title.strip(), task_id.strip(), fields=fields, places=places)
