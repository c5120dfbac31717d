"""Checks each request's token, host and origin, since any page in the user's browser can reach loopback."""

from __future__ import annotations

from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turgit import log
from turgit.ui.api import AccessError, error_response

_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",  # so the browser itself refuses to parse a string as HTML
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_USE_THE_URL = "open the URL that `tur ui` printed"


class Authorized:
    """Middleware that refuses unauthorized requests, and adds security headers. Public paths need no token."""

    def __init__(self, app: ASGIApp, port: int, token: str, public: set[str]) -> None:
        self._app = app
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        if port == 80:  # browsers leave the default port out
            self._hosts |= {"127.0.0.1", "localhost"}
        self._token = token.encode()
        self._public_paths = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The query is not logged, since it may contain the token.
                log.debug("%s %s: %s", scope["method"], scope["path"], message["status"])
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refusal(scope["path"], Headers(scope=scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        """Return the error response for a request that is not allowed, or None."""
        host = headers.get("host", "").lower()
        if host not in self._hosts:  # another site's name may have been pointed at this address
            return error_response(AccessError("the Host header does not name this panel", _USE_THE_URL), 403)
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return error_response(AccessError("the request comes from another origin", _USE_THE_URL), 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if path in self._public_paths or (
            scheme.lower() == "bearer" and compare_digest(token.strip().encode(), self._token)
        ):
            return None
        hint = "send `Authorization: Bearer TOKEN`, with the token in the URL that `tur ui` printed"
        response = error_response(AccessError("the token is missing or wrong", hint), 401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
