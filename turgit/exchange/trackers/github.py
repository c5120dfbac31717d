"""Reads GitHub's issues, as `gh issue list --json` prints them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from turgit.errors import ValidationError
from turgit.exchange import json_objects, markdown_blocks, task_aliases
from turgit.exchange.batch import Batch, NewItem
from turgit.exchange.entries import Entry, as_list, fold_word
from turgit.exchange.trackers import drafts
from turgit.exchange.trackers.drafts import Draft
from turgit.model.task import CANCELLED, COMPLETED

_FIELDS = (
    "number url title body state stateReason closed labels assignees comments createdAt updatedAt closedAt "
    "parent subIssues blockedBy blocking pull_request"
)
_ISSUE_URL = re.compile(r"(.*)/issues/(\d+)")
_REFERENCE = (
    r"(?:<?https?://[^\s,<>()]+?/([\w.-]+/[\w.-]+)/issues/|([\w.-]+/[\w.-]+)?#)(\d+)(?:[#?][^\s,>]*)?/?>?"
)
_DEPENDENCY_LINE = re.compile(
    rf"(?im)^[-*_ ]*(?:depends on|blocked by)[:*_ ]*((?:{_REFERENCE}(?:[, ]|and)*)+)"
)
_PRIORITY_LABEL = re.compile(r"(?i)(?:priority\W*(\w+)|(p\d))")


def read(source: str, name: str, batch: Batch) -> None:
    """Add a task to the batch for each issue in the JSON text. Pull requests are skipped."""
    prefix = batch.prefix or "gh"
    found: list[Draft] = []
    for fields, where in json_objects.parse(source, name):
        batch.progress(1)
        entry = Entry(fields, _FIELDS, where)
        number = _number(entry)
        if not number.isdecimal():
            raise ValidationError(
                f"{where}: an issue needs its number", "add `number` to the fields of --json"
            )
        if "pull_request" in entry.rest:
            batch.skip(f"#{number}", "it is a pull request")
        else:
            found.append(_draft(f"{prefix}-{number}", entry))
    _add_links({each.name: each for each in reversed(found)}, prefix)
    drafts.add_to_batch(batch, found)


def _number(issue: Entry) -> str:
    """Return an issue's number, from its `number` field or else from its URL."""
    number = issue.peek("number").removeprefix("#").removesuffix(".0")
    url = _ISSUE_URL.fullmatch(issue.peek("url"))
    if url and not number:
        return url[2]
    return number


def _entries(value: object, key: str, where: str) -> list[Entry]:
    """Return the entries of a list, which GitHub may wrap in `nodes`. A plain value becomes the field `key`."""
    if isinstance(value, dict):
        value = next((inner for name, inner in value.items() if fold_word(name) == "nodes"), value)
    names = "number url state name login body author"
    return [Entry(each if isinstance(each, dict) else {key: each}, names, where) for each in as_list(value)]


def _names(value: object, key: str, where: str) -> list[str]:
    """Return the distinct values of the field `key` in a list of objects."""
    return list(dict.fromkeys(filter(None, (each.peek(key) for each in _entries(value, key, where)))))


def _state(issue: Entry) -> tuple[str, str | None]:
    """Return an issue's state on GitHub, and for a closed issue the task status that follows from it."""
    is_closed = issue.peek("closed").lower() == "true" or bool(issue.peek("closedAt"))
    state = issue.normalize("state", "OPEN,CLOSED") or ("CLOSED" if is_closed else "OPEN")
    reason = issue.normalize("stateReason", "COMPLETED,NOT_PLANNED,DUPLICATE,REOPENED")
    if state != "CLOSED":
        return state, None
    return state, CANCELLED if reason in ("NOT_PLANNED", "DUPLICATE") else COMPLETED


def _take_comments(issue: Entry) -> Iterator[str]:
    """Remove an issue's comments, and yield each as a breadcrumb. A mere count of comments stays."""
    if isinstance(issue.rest.get("comments"), list):
        for comment in _entries(issue.rest.pop("comments"), "body", issue.where):
            author = "".join(_names(comment.rest.get("author"), "login", issue.where))
            yield f"Comment by {author or 'someone'}: {comment.peek('body')}"


def _draft(name: str, entry: Entry) -> Draft:
    state, status = _state(entry)
    draft = Draft(name, entry, entry.take_text("title"), state)
    labels = _names(entry.rest.pop("labels", None), "name", entry.where)
    for match in filter(None, map(_PRIORITY_LABEL.fullmatch, labels)):
        priority = task_aliases.parse_priority(match[1] or match[2])
        if priority is not None:
            entry.rest.setdefault("priority", priority)
    body = entry.take_text("body")
    items: list[NewItem] = []
    if re.search(r"\[[ xX]\]", body):
        items, body = markdown_blocks.split_checkboxes(body, entry.where)
    entry.take_time("updatedAt", keep=True)
    closed_at = entry.take_time("closedAt", keep=True)
    draft.fields = {
        "status": status,
        "objective": body,
        "labels": labels,
        "work_items": items,
        "context_breadcrumbs": list(_take_comments(entry)),
        "created_at": entry.take_time("createdAt"),
        "completion": {"at": closed_at} if status == COMPLETED and closed_at else None,
    }
    if entry.rest.pop("proposed", None):
        draft.fields["proposed"] = True
    if state not in ("OPEN", "CLOSED"):
        draft.defer_for_status("state")
    return draft


def _add_links(issues: dict[str, Draft], prefix: str) -> None:
    """Set each issue's parent and prerequisites, from GitHub's link fields and from lines such as `Depends on #3`."""

    def linked(draft: Draft, field: str) -> list[tuple[str, Entry]]:
        """Return the id and entry of each issue in a link field. An issue of another repository has its URL as id."""
        own = _ISSUE_URL.fullmatch(draft.entry.peek("url"))
        found = []
        for other in _entries(draft.entry.rest.get(field), "number", draft.entry.where):
            url = _ISSUE_URL.fullmatch(other.peek("url"))
            number = _number(other)
            if number and own and url and url[1] != own[1]:
                found.append((url[0], other))
            elif number:
                found.append((f"{prefix}-{number}", other))
        return found

    for draft in issues.values():
        for name, other in linked(draft, "blockedBy"):
            draft.depends_on.append(name)
            if name not in issues and other.peek("state").upper() == "OPEN":
                draft.defer(f"on GitHub it is blocked by {name}, which was not in the list")
        draft.depends_on += _written_dependencies(draft, prefix)
        for name, _ in linked(draft, "parent"):
            draft.parent = name
        for name, _ in linked(draft, "subIssues"):
            if name in issues:
                issues[name].parent = draft.name
        for name, _ in linked(draft, "blocking"):
            if name in issues:
                issues[name].depends_on.append(draft.name)


def _written_dependencies(draft: Draft, prefix: str) -> Iterator[str]:
    """Yield the issues in lines such as `Depends on #3`, also where they are given as a URL or as OWNER/NAME#3."""
    own = _ISSUE_URL.fullmatch(draft.entry.peek("url"))
    for line in _DEPENDENCY_LINE.finditer(str(draft.fields["objective"])):
        for in_url, in_short_form, number in re.findall(_REFERENCE, line[1]):
            repository = in_url or in_short_form
            is_elsewhere = repository and own and not own[1].lower().endswith(f"/{repository.lower()}")
            yield f"{repository}#{number}" if is_elsewhere else f"{prefix}-{number}"
