"""The web application: the page's files, and the API behind the checks of `auth`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from turgit import failure, log, text
from turgit.errors import KeyNotFoundError, UsageError
from turgit.runtime.workspace import Workspace
from turgit.store import limits
from turgit.ui import api
from turgit.ui.auth import Authorized

_STATIC = Path(__file__).parent / "static"
# Named here because Windows' registry may call a script plain text, which a browser then refuses to run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_MAX_BODY_BYTES = 8 * limits.MIB  # room for the longest plan and list of items, escaped


def build(workspace: Callable[[], Workspace], port: int, token: str) -> ASGIApp:
    """Return the web application. `workspace` opens a new workspace for each request."""
    files = {
        f"/{file.relative_to(_STATIC).as_posix()}": file
        for file in _STATIC.rglob("*")
        if file.suffix in _MEDIA_TYPES
    }
    files["/"] = files.pop("/index.html")
    routes = [
        *(_file_route(path, file) for path, file in files.items()),
        *(_api_route(path, handlers, workspace) for path, handlers in api.ROUTES.items()),
    ]
    return Authorized(
        Starlette(routes=routes, exception_handlers={HTTPException: _no_route}), port, token, {*files}
    )


def _file_route(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return Route(path, endpoint)


def _api_route(path: str, handlers: dict[str, api.Handler], workspace: Callable[[], Workspace]) -> Route:
    """Return a route that parses the JSON body, and runs the handler for the request's method in a thread."""

    def answer(request: Request, data: bytes) -> Response:
        method = "GET" if request.method == "HEAD" else request.method
        body = None if method == "GET" else text.parse_json(text.decode(data, "the body"), "the body")
        # A workspace is for one thread, so each request has its own.
        call = api.Call(workspace(), {**request.query_params, **request.path_params}, body)
        response = api.json_response(handlers[method](call))
        for warning in call.ws.warnings:
            response.headers.append(
                "Tur-Warning", text.one_line(warning, 300).encode("unicode_escape").decode()
            )
        return response

    async def endpoint(request: Request) -> Response:
        try:
            data = bytearray()
            async for chunk in request.stream():
                data += chunk
                limits.require_size("the body", len(data), _MAX_BODY_BYTES)
            return await run_in_threadpool(answer, request, bytes(data))
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            log.debug("%s %s failed with %s: %s", request.method, path, type(error).__name__, error)
            return api.error_response(failure.as_tur_error(error))

    return Route(path, endpoint, methods=list(handlers))


async def _no_route(request: Request, error: Exception) -> Response:
    """Answer a request for an unknown path or method with a JSON error."""
    assert isinstance(error, HTTPException)
    kind = KeyNotFoundError if error.status_code == 404 else UsageError
    problem = kind(
        f"there is no route {request.method} {text.one_line(request.url.path)}",
        "the routes: GET /api/tasks, and GET and PUT /api/agents/ID/state",
    )
    response = api.error_response(problem, error.status_code)
    response.headers.update(error.headers or {})
    return response
