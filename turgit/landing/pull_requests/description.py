"""Writes a pull request's description, and updates it without losing a person's edits."""

from __future__ import annotations

import re

from turgit import text
from turgit.forges.base import Forge
from turgit.model.task import Task, completion_of, landing_of
from turgit.privacy import outgoing
from turgit.tasks import describe

_MAX_PART_CHARACTERS = 10_000
_GENERATED = re.compile(r"(?s)<!-- turgit (\w+) -->(.*)<!-- /turgit -->")


def title(task: Task) -> str:
    return outgoing.one_line(task["title"], 200)


def generate(task: Task, forge: Forge) -> str:
    """Return the description. Its opening marker has a digest of the text, by which an edit is noticed."""
    work = landing_of(task)
    checks = []
    concerns = []
    if work:
        checks = describe.landing_checks(work) + [
            f"unchecked: {gap['reason']}" for gap in work.get("unchecked", [])
        ]
        concerns = describe.concerns(work)
    baseline = task["verification_baseline"]
    if baseline and baseline.get("command") and not checks:
        checks = [f"{baseline['command']}: {describe.baseline_result(task)}"]
    sections = {
        "Objective": task["objective"] or task["title"],
        "Summary": completion_of(task).get("summary"),
        "Checks": _as_list(checks) or "None ran before it was published.",
        "Concerns": _as_list(concerns),
    }
    parts = [
        f"## {name}\n\n{outgoing.mask(body)[:_MAX_PART_CHARACTERS].strip()}"
        for name, body in sections.items()
        if body
    ]
    parts.append(f"Task `{task['task_id']}`")
    issue = _issue_number(task, forge)
    if issue:
        parts.insert(0, f"Closes #{issue}")
    body = "\n\n".join(parts)
    return f"<!-- turgit {_digest(body)} -->\n\n{body}\n\n<!-- /turgit -->"


def updated(current: str, generated: str) -> str | None:
    """Return the description with its generated part replaced. None if that is up to date, edited or gone."""
    old = _GENERATED.search(current)
    if old is None or old[1] != _digest(old[2]) or generated.startswith(f"<!-- turgit {old[1]} "):
        return None
    return current[: old.start()] + generated + current[old.end() :]


def _digest(body: str) -> str:
    """Return a hash that ignores white space, since a forge's editor changes the ends of lines."""
    return text.hex_digest("".join(body.split()).encode(errors="replace"))[:12]


def _as_list(lines: list[str]) -> str:
    return "\n".join(f"  - {line.strip()}" if line.startswith(" ") else f"- {line}" for line in lines)


def _issue_number(task: Task, forge: Forge) -> str | None:
    """Return the number of the issue that the task was imported from, if it is one of this repository's."""
    url = str(task.get("source", {}).get("url", ""))
    match = re.search(rf"(?i)/{re.escape(forge.repository)}/issues/(\d+)$", url)
    return match[1] if match else None
