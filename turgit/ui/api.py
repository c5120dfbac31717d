"""The routes. Each calls one operation. Those under /api/panel/ serve the page, and change with it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from starlette.responses import Response

from turgit import errors, text
from turgit.errors import ValidationError
from turgit.model.kind import Doc, at
from turgit.model.task import CLOSED, OPEN
from turgit.runtime.workspace import Workspace
from turgit.store import limits
from turgit.tasks import queries
from turgit.ui import steering, views


class Call(NamedTuple):
    ws: Workspace
    params: dict[str, str]
    body: object

    def word(self, name: str) -> str:
        return self.params.get(name, "")

    def number(self, name: str, default: int) -> int:
        given = self.params.get(name, str(default))
        if not (given.isascii() and given.isdigit() and len(given) < 10):
            raise ValidationError(f"{name} must be a whole number", "correct the URL")
        return int(given)


Handler = Callable[[Call], object]


def _board(call: Call) -> list[Doc]:
    lengths = {status: call.number(status, views.PAGE) for status in (*OPEN, *CLOSED)}
    return call.ws.run(views.columns, call.word("search"), call.word("agent"), lengths)


def _timeline(call: Call) -> Doc:
    limit = call.number("limit", 100)
    rows = call.ws.run(queries.operations, task_id=None, agent=call.word("agent") or None, limit=limit + 1)
    return {"operations": rows[:limit], "more": len(rows) > limit}


def _markdown(call: Call) -> object:
    from turgit.ui import markdown  # the first view has no use for the parser

    source = at(call.body, "text") if isinstance(call.body, dict) else None
    if not isinstance(source, str):
        raise ValidationError("text must be a string", 'send {"text": "..."}')
    limits.check(source, "the text", limits.DOCUMENT)
    return markdown.tree(source)


ROUTES: dict[str, dict[str, Handler]] = {
    "/api/tasks": {"GET": lambda call: call.ws.run(queries.list_tasks)},
    "/api/agents/{id}/state": {
        "GET": lambda call: call.ws.run(steering.state, call.word("id")),
        "PUT": lambda call: call.ws.run(steering.steer, call.word("id"), call.body),
    },
    "/api/panel/pulse": {"GET": lambda call: {"commit": call.ws.store.tip(), "now": call.ws.clock()}},
    "/api/panel/totals": {"GET": lambda call: call.ws.run(views.totals)},
    "/api/panel/board": {"GET": _board},
    "/api/panel/task": {"GET": lambda call: call.ws.run(views.detail, call.word("id"))},
    "/api/panel/agents": {"GET": lambda call: call.ws.run(views.team)},
    "/api/panel/graph": {"GET": lambda call: call.ws.run(views.excerpt, call.word("around"))},
    "/api/panel/files": {"GET": lambda call: call.ws.run(views.claimed_files)},
    "/api/panel/timeline": {"GET": _timeline},
    "/api/panel/operation": {
        "GET": lambda call: call.ws.run(views.changes, call.word("commit"), call.word("task"))
    },
    "/api/panel/markdown": {"POST": _markdown},
}


# Results and errors as HTTP responses.


class AccessError(errors.TurError):
    """The request lacks the token, or comes from another site."""


_STATUS: dict[type[errors.TurError], int] = {
    errors.UsageError: 400,
    errors.ValidationError: 400,
    errors.KeyNotFoundError: 404,
    errors.TaskNotFoundError: 404,
    errors.VersionConflictError: 409,
    errors.DependencyError: 409,
    errors.LimitExceededError: 413,
}


def result(value: object, status: int = 200) -> Response:
    return Response(text.json_line(value), status, media_type="application/json")


def refusal(error: errors.TurError, status: int | None = None) -> Response:
    return result(error.envelope(), status or _STATUS.get(type(error), 500))
