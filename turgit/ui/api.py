"""The routes. Each calls one operation. Those under /api/panel/ serve the page, and change with it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from starlette.responses import Response

from turgit import errors, text
from turgit.errors import ValidationError
from turgit.model.kind import Doc, at
from turgit.runtime.workspace import Workspace
from turgit.store import limits
from turgit.tasks import queries
from turgit.ui import steering
from turgit.ui.views import board, epics, files, graph, inbox, operation, overview, task, team, timeline

_END_OF_TIME = 10**12


class Call(NamedTuple):
    ws: Workspace
    params: dict[str, str]
    body: object

    def word(self, name: str) -> str:
        return self.params.get(name, "")

    def number(self, name: str, default: int) -> int:
        given = self.params.get(name, str(default))
        if not (given.isascii() and given.isdigit() and len(given) < 14):
            raise ValidationError(f"{name} must be a whole number", "correct the URL")
        return int(given)


Handler = Callable[[Call], object]


def _board(call: Call) -> list[Doc]:
    lengths = {stage: call.number(stage, board.PAGE) for stage in board.STAGES}
    return call.ws.run(board.columns, call.word("search"), call.word("agent"), lengths)


def _timeline(call: Call) -> Doc:
    during = call.number("from", 0), call.number("to", _END_OF_TIME)
    return call.ws.run(
        timeline.operations, call.word("search"), call.word("agent"), during, call.number("limit", 100)
    )


def _pulse(call: Call) -> Doc:
    return {"commit": call.ws.store.tip(), "now": call.ws.clock()}


def _code(call: Call) -> Doc:
    from turgit.ui.views import code  # the first view has no use for diffs and merges

    return call.ws.run(code.of_task, call.word("id"))


def _act(call: Call) -> Doc:
    from turgit.ui import actions  # nor for the operations that write

    return actions.run(call.ws, call.word("action"), call.body)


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
    "/api/panel/pulse": {"GET": _pulse},
    "/api/panel/totals": {"GET": lambda call: call.ws.run(overview.totals)},
    "/api/panel/attention": {"GET": lambda call: call.ws.run(overview.needs_a_person)},
    "/api/panel/board": {"GET": _board},
    "/api/panel/epics": {"GET": lambda call: call.ws.run(epics.open_epics)},
    "/api/panel/task": {"GET": lambda call: call.ws.run(task.detail, call.word("id"))},
    "/api/panel/code": {"GET": _code},
    "/api/panel/agents": {"GET": lambda call: call.ws.run(team.members)},
    "/api/panel/inbox": {"GET": lambda call: call.ws.run(inbox.conversation, call.number("limit", 50))},
    "/api/panel/graph": {"GET": lambda call: call.ws.run(graph.excerpt, call.word("around"))},
    "/api/panel/files": {"GET": lambda call: call.ws.run(files.claims, call.word("search"))},
    "/api/panel/timeline": {"GET": _timeline},
    "/api/panel/operation": {
        "GET": lambda call: call.ws.run(operation.changes, call.word("commit"), call.word("task"))
    },
    "/api/panel/do/{action}": {"POST": _act},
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
    errors.InvalidTransitionError: 409,
    errors.NotHolderError: 409,
    errors.LeaseLostError: 409,
    errors.FileClaimedError: 409,
    errors.TaskClaimedError: 409,
    errors.LandingError: 409,
    errors.LimitExceededError: 413,
}


def result(value: object, status: int = 200) -> Response:
    return Response(text.json_line(value), status, media_type="application/json")


def refusal(error: errors.TurError, status: int | None = None) -> Response:
    return result(error.envelope(), status or _STATUS.get(type(error), 500))
