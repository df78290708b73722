"""Who may use the page: whoever has the API key, or with no key this machine alone. Never another site."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spanloom.server.middleware import request_key

API = "/api/"
MAX_BYTES = 2_000_000
# A site can point its own name at this machine, but it cannot be served under one of these.
_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Access:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key and key.encode("utf-8", "surrogateescape")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._key and not _LOOPBACK.fullmatch(host):
            return 403, "without an API key, the page answers only at 127.0.0.1 or localhost."
        if not scope["path"].startswith(API):  # the page's own files, which hold no data
            return None
        if site := headers.get("sec-fetch-site"):
            foreign = site != "same-origin"
        else:  # over plain HTTP to another machine, a browser gives only the origin
            foreign = headers.get("origin", f"://{host}").partition("://")[2] != host
        if foreign:
            return 403, "another site may not use this page."
        if self._key and not hmac.compare_digest(request_key(headers), self._key):
            return 401, "the API key is missing or wrong."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BYTES:
            return 413, f"a body must state its length, and may have {MAX_BYTES:,} bytes."
        return None
