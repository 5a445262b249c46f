"""Turn away what should not be read at all: no token, too large, or one request too many."""

from __future__ import annotations

import asyncio
import base64
import hmac
import os

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_UPLOAD_SECONDS = 60
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class _RefusedError(Exception):
    """A status, and what to tell the client."""


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_bytes: int, max_requests: int) -> None:
        self.app, self.max_bytes, self.free_slots = app, max_bytes, max_requests
        self.token = os.fsencode((token or "").strip())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"], scope["path"]) == ("GET", "/health"):
            await self.app(scope, receive, send)
            return
        try:
            self._admit(dict(scope["headers"]))
            self.free_slots -= 1
            try:
                await self.app(scope, await self._buffered(receive), send)
            finally:
                self.free_slots += 1
        except _RefusedError as refusal:
            status, detail = refusal.args
            response = JSONResponse({"detail": detail}, status, _HEADERS.get(status))
            await response(scope, receive, send)

    def _admit(self, headers: dict[bytes, bytes]) -> None:
        offered = _offered_token(headers.get(b"authorization", b""))
        if self.token and not hmac.compare_digest(offered, self.token):
            raise _RefusedError(401, "Authorization: a valid bearer token is needed")
        if not self.free_slots:
            raise _RefusedError(429, "the server is full; try again shortly")
        self._check_size(int(headers.get(b"content-length", 0)))

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise _RefusedError(413, f"body: larger than {self.max_bytes:,} bytes")

    async def _buffered(self, receive: Receive) -> Receive:
        """Take in the whole body now, and give the app a channel that replays it."""
        try:
            body = await asyncio.wait_for(self._body(receive), _UPLOAD_SECONDS)
        except asyncio.TimeoutError:
            raise _RefusedError(408, f"body: not received within {_UPLOAD_SECONDS} s") from None
        pending: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return replay

    async def _body(self, receive: Receive) -> bytes:
        """Counted as it comes, since a chunked body declares no length."""
        body = bytearray()
        while True:
            message = await receive()
            body += message.get("body", b"")
            self._check_size(len(body))
            if not message.get("more_body"):
                return bytes(body)


def _offered_token(authorization: bytes) -> bytes:
    """A bearer token, or the password in a URL, for trainers that cannot set a header."""
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return credentials if scheme.lower() == b"bearer" else b""
