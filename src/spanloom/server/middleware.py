"""What applies to every request: the API key, the size limit, the latency metric and error logging."""

import base64
import hmac
import time
import traceback
from collections.abc import Container
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spanloom.server.monitoring import Metrics, log
from spanloom.server.settings import Settings

PUBLIC_PATHS = frozenset(("/", "/health", "/ready", "/docs", "/openapi.json"))
DOCS_FILES = "/docs/files"  # public too
_CLIENT_CLOSED = 499  # nginx's status for a client that left


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics, routes: Container[str]) -> None:
        self._app, self._max_bytes, self._metrics, self._routes = app, settings.max_bytes, metrics, routes
        self._key = settings.api_key and settings.api_key.encode("utf-8", "surrogateescape")
        self._too_large = (
            f"the body is over the limit of {self._max_bytes:,} bytes. Send fewer or shorter texts."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, size = time.perf_counter(), 500, 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self._max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        async def send_and_note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, receive_within_limit, send_and_note_status)
        except ClientDisconnect:
            status = _CLIENT_CLOSED
        except Exception as error:  # its message may quote a user's text, so only its place is logged
            place = traceback.extract_tb(error.__traceback__)[-1]
            log.error("%s at %s, line %s", type(error).__name__, place.filename, place.lineno)
            response = JSONResponse({"detail": "the service failed. Its log has the place."}, 500)
            await response(scope, receive, send)
        route = scope["path"] if scope["path"] in self._routes else "other"
        self._metrics.latency.labels(route, status).observe(time.perf_counter() - started)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        is_public = scope["path"] in PUBLIC_PATHS or scope["path"].startswith(f"{DOCS_FILES}/")
        if self._key and not is_public and not hmac.compare_digest(request_key(headers), self._key):
            cause = "the API key is missing or wrong. Send it as Authorization: Bearer KEY."
            return JSONResponse({"detail": cause}, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > self._max_bytes:
            return JSONResponse({"detail": self._too_large}, 413)
        return None


def request_key(headers: Headers) -> bytes:
    """From a bearer token, X-API-Key, or a basic-auth password, which is all that Label Studio can send."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    offered = value if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    return offered.encode("latin-1").strip()  # str.strip would take 加's last byte, 0xA0, for a space
