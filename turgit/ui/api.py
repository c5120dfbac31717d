"""The HTTP routes, and their results and errors as responses. Routes under /api/panel/ are only for the page."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from starlette.responses import Response

from turgit import errors, text
from turgit.errors import ValidationError
from turgit.runtime.workspace import Workspace
from turgit.store import limits
from turgit.tasks import queries
from turgit.ui import actions, markdown, steering
from turgit.ui.views import (
    board,
    code,
    epics,
    files,
    graph,
    inbox,
    operation,
    overview,
    run,
    task,
    team,
    timeline,
)

_END_OF_TIME = 10**12


class Call(NamedTuple):
    """One request: its workspace, its path and query parameters, and its JSON body."""

    ws: Workspace
    params: dict[str, str]
    body: object

    def string(self, name: str) -> str:
        """Return a parameter, or "" if it is missing."""
        return self.params.get(name, "")

    def number(self, name: str, default: int) -> int:
        """Return a parameter as a whole number, or `default` if it is missing."""
        given = self.params.get(name, str(default))
        if not (given.isascii() and given.isdigit() and len(given) < 14):
            raise ValidationError(f"{name} must be a whole number", "correct the URL")
        return int(given)


Handler = Callable[[Call], object]


def _board(call: Call) -> object:
    lengths = {stage: call.number(stage, board.PAGE) for stage in board.STAGES}
    return call.ws.run(board.columns, call.string("search"), call.string("agent"), lengths)


def _timeline(call: Call) -> object:
    during = call.number("from", 0), call.number("to", _END_OF_TIME)
    return call.ws.run(
        timeline.operations, call.string("search"), call.string("agent"), during, call.number("limit", 100)
    )


def _pulse(call: Call) -> object:
    """Return the state's commit and the time. The page polls this to see when to reload."""
    return {"commit": call.ws.store.tip(), "now": call.ws.clock()}


def _code(call: Call) -> object:
    return call.ws.run(code.of_task, call.string("id"))


def _patch(call: Call) -> object:
    commits = call.string("base"), call.string("head")
    return code.patch(
        call.ws.repo, commits, call.string("names"), call.string("status"), call.number("start", 0)
    )


def _transcript(call: Call) -> object:
    return call.ws.run(run.transcript, call.string("id"), call.number("position", 0), call.number("last", 0))


def _act(call: Call) -> object:
    return actions.run(call.ws, call.string("action"), call.body)


def _markdown(call: Call) -> object:
    source = call.body.get("text") if isinstance(call.body, dict) else None
    if not isinstance(source, str):
        raise ValidationError("text must be a string", 'send {"text": "..."}')
    limits.check(source, "the text", limits.DOCUMENT)
    return markdown.tree(source)


ROUTES: dict[str, dict[str, Handler]] = {
    "/api/tasks": {"GET": lambda call: call.ws.run(queries.list_tasks)},
    "/api/agents/{id}/state": {
        "GET": lambda call: call.ws.run(steering.state, call.string("id")),
        "PUT": lambda call: call.ws.run(steering.steer, call.string("id"), call.body),
    },
    "/api/panel/pulse": {"GET": _pulse},
    "/api/panel/totals": {"GET": lambda call: call.ws.run(overview.totals)},
    "/api/panel/attention": {"GET": lambda call: call.ws.run(overview.needs_a_person)},
    "/api/panel/board": {"GET": _board},
    "/api/panel/epics": {"GET": lambda call: call.ws.run(epics.open_epics)},
    "/api/panel/task": {
        "GET": lambda call: call.ws.run(task.detail, call.string("id"), call.number("limit", task.PAGE))
    },
    "/api/panel/code": {"GET": _code},
    "/api/panel/log": {
        "GET": lambda call: call.ws.run(code.check_log, call.string("id"), call.string("command"))
    },
    "/api/panel/patch": {"GET": _patch},
    "/api/panel/run": {
        "GET": lambda call: call.ws.run(run.overview, call.string("id"), call.number("limit", run.PAGE))
    },
    "/api/panel/transcript": {"GET": _transcript},
    "/api/panel/agents": {"GET": lambda call: call.ws.run(team.members)},
    "/api/panel/inbox": {"GET": lambda call: call.ws.run(inbox.conversation, call.number("limit", 50))},
    "/api/panel/graph": {"GET": lambda call: call.ws.run(graph.excerpt, call.string("around"))},
    "/api/panel/files": {"GET": lambda call: call.ws.run(files.claims, call.string("search"))},
    "/api/panel/timeline": {"GET": _timeline},
    "/api/panel/operation": {
        "GET": lambda call: call.ws.run(operation.changes, call.string("commit"), call.string("task"))
    },
    "/api/panel/do/{action}": {"POST": _act},
    "/api/panel/markdown": {"POST": _markdown},
}


class AccessError(errors.TurError):
    """The request lacks the token, or comes from another site."""


_HTTP_STATUS: dict[type[errors.TurError], int] = {
    errors.UsageError: 400,
    errors.ValidationError: 400,
    errors.KeyNotFoundError: 404,
    errors.TaskNotFoundError: 404,
    errors.VersionConflictError: 409,
    errors.DependencyError: 409,
    errors.InvalidTransitionError: 409,
    errors.NotHolderError: 409,
    errors.LeaseLostError: 409,
    errors.FileClaimedError: 409,
    errors.TaskClaimedError: 409,
    errors.LandingError: 409,
    errors.LimitExceededError: 413,
}


def json_response(value: object, status: int = 200) -> Response:
    """Return a value as a JSON response."""
    return Response(text.json_line(value), status, media_type="application/json")


def error_response(error: errors.TurError, status: int | None = None) -> Response:
    """Return an error as a JSON response, by default with the HTTP status of its type."""
    return json_response(error.envelope(), status or _HTTP_STATUS.get(type(error), 500))
