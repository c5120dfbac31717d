"""Reads GitHub's issues, as `gh issue list --json` prints them."""

from __future__ import annotations

import re
from typing import Any

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import drafts, sources
from turgit.exchange.batch import Batch, Entry, as_list, as_text, loosely
from turgit.exchange.drafts import Draft
from turgit.model.kind import Doc
from turgit.model.task import CANCELLED, COMPLETED

_FIELDS = (
    "number url title body state stateReason closed labels assignees comments createdAt updatedAt closedAt "
    "parent subIssues blockedBy blocking pull_request"
)
_URL = re.compile(r"(.*)/issues/(\d+)")
_IN_BODY = re.compile(r"(?im)^[-*_ ]*(?:depends on|blocked by)[:*_ ]*((?:#\d+(?:[, ]|and)*)+)")
_PRIORITY_LABEL = re.compile(r"(?i)(?:priority\W*(\w+)|(p\d))")


def recognises(keys: set[str], first: Doc) -> bool:
    return "status" not in keys and ("number" in keys or bool(_URL.fullmatch(str(first.get("url")))))


def read(source: str, name: str, batch: Batch) -> None:
    prefix = batch.prefix or "gh"
    found: list[Draft] = []
    for fields, where in sources.objects(source, name):
        batch.progress(1)
        entry = Entry(fields, _FIELDS, where)
        if not (number := _number(entry.rest)).isdecimal():
            raise ValidationError(
                f"{where}: an issue needs its number", "add `number` to the fields of --json"
            )
        if "pull_request" in entry.rest:
            batch.skip(f"#{number}", "it is a pull request")
        else:
            found.append(_draft(f"{prefix}-{number}", entry))
    _link({each.name: each for each in reversed(found)}, prefix)
    drafts.add(batch, found)


def _number(issue: Doc) -> str:
    url = _URL.fullmatch(as_text(issue.get("url")))
    return as_text(issue.get("number")).removeprefix("#").removesuffix(".0") or (url[2] if url else "")


def _objects(value: Any, key: str, where: str) -> list[Entry]:
    """A list, which GitHub may wrap in `nodes`. An entry that is no object stands for its `key`."""
    if isinstance(value, dict):
        value = next((inner for name, inner in value.items() if loosely(name) == "nodes"), value)
    names = "number url state name login body author"
    return [Entry(each if isinstance(each, dict) else {key: each}, names, where) for each in as_list(value)]


def _names(value: Any, key: str, where: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (each.peek(key) for each in _objects(value, key, where)))))


def _draft(name: str, entry: Entry) -> Draft:
    where = entry.where
    is_closed = entry.peek("closed").lower() == "true" or bool(entry.peek("closedAt"))
    state = entry.choice("state", "OPEN,CLOSED") or ("CLOSED" if is_closed else "OPEN")
    reason = entry.choice("stateReason", "COMPLETED,NOT_PLANNED,DUPLICATE,REOPENED")
    status = None if state != "CLOSED" else CANCELLED if reason in ("NOT_PLANNED", "DUPLICATE") else COMPLETED
    draft = Draft(name, entry, entry.text("title"), state)
    labels = _names(entry.rest.pop("labels", None), "name", where)
    for match in filter(None, map(_PRIORITY_LABEL.fullmatch, labels)):
        if (priority := drafts.priority_of(match[1] or match[2])) is not None:
            entry.rest.setdefault("priority", priority)
    body = entry.text("body")
    items: list[Doc] = []
    if re.search(r"\[[ xX]\]", body):
        from turgit.exchange import checkboxes  # loads the Markdown parser

        items, body = checkboxes.split(body, where)
    comments = entry.rest.pop("comments") if isinstance(entry.rest.get("comments"), list) else None
    entry.time("updatedAt", keep=True)
    closed_at = entry.time("closedAt", keep=True)
    draft.fields = {
        "status": status,
        "objective": body,
        "labels": labels,
        "work_items": items,
        "context_breadcrumbs": [
            f"Comment by {''.join(_names(each.rest.get('author'), 'login', where)) or 'someone'}: {each.peek('body')}"
            for each in _objects(comments, "body", where)
        ],
        "created_at": entry.time("createdAt"),
        "completion": {"at": closed_at} if status == COMPLETED and closed_at else None,
    }
    if state not in ("OPEN", "CLOSED"):
        draft.defer(f"its state in the source is {text.one_line(state, 40)}")
    return draft


def _link(issues: dict[str, Draft], prefix: str) -> None:
    def linked(draft: Draft, field: str) -> list[tuple[str, Entry]]:
        """An issue of another repository is named by its address, which is no task here."""
        own = _URL.fullmatch(draft.entry.peek("url"))
        found = []
        for other in _objects(draft.entry.rest.get(field), "number", draft.entry.where):
            url = _URL.fullmatch(other.peek("url"))
            if number := _number(other.rest):
                found.append((url[0] if own and url and url[1] != own[1] else f"{prefix}-{number}", other))
        return found

    for draft in issues.values():
        for name, other in linked(draft, "blockedBy"):
            draft.depends_on.append(name)
            if name not in issues and other.peek("state").upper() == "OPEN":
                draft.defer(f"on GitHub it is blocked by {name}, which was not in the list")
        for numbers in _IN_BODY.findall(draft.fields["objective"]):
            draft.depends_on += [f"{prefix}-{number}" for number in re.findall(r"\d+", numbers)]
        for name, _ in linked(draft, "parent"):
            draft.parent = name
        for name, _ in linked(draft, "subIssues"):
            if name in issues:
                issues[name].parent = draft.name
        for name, _ in linked(draft, "blocking"):
            if name in issues:
                issues[name].depends_on.append(draft.name)
