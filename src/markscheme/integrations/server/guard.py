"""Turn away what should not be read at all: no token, too large, or one request too many."""

from __future__ import annotations

import asyncio
import hmac

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_UPLOAD_SECONDS = 60


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_bytes: int, max_requests: int) -> None:
        self.app, self.token, self.max_bytes, self.room = app, token, max_bytes, max_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"], scope["path"]) == ("GET", "/health"):
            await self.app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        if self.token and not hmac.compare_digest(
            headers.get(b"authorization", b""), f"Bearer {self.token}".encode()
        ):
            reply: ASGIApp = _refusal(
                401, "Authorization: a valid bearer token is needed", {"WWW-Authenticate": "Bearer"}
            )
        elif not self.room:
            reply = _refusal(429, "the server is full; try again shortly", {"Retry-After": "1"})
        else:
            self.room -= 1
            try:
                await self._serve(scope, receive, send, int(headers.get(b"content-length", 0)))
            finally:
                self.room += 1
            return
        await reply(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send, declared: int) -> None:
        try:
            body = (
                None
                if declared > self.max_bytes
                else await asyncio.wait_for(self._body(receive), _UPLOAD_SECONDS)
            )
        except asyncio.TimeoutError:
            await _refusal(408, f"body: not received within {_UPLOAD_SECONDS} s")(
                scope, receive, send
            )
            return
        if body is None:
            await _refusal(413, f"body: larger than {self.max_bytes:,} bytes")(scope, receive, send)
            return
        pending: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        await self.app(scope, replay, send)

    async def _body(self, receive: Receive) -> bytes | None:
        """Counted as it comes, since a chunked body declares no length."""
        body = bytearray()
        while len(body) <= self.max_bytes:
            message = await receive()
            body += message.get("body", b"")
            if not message.get("more_body"):
                break
        return bytes(body) if len(body) <= self.max_bytes else None


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
