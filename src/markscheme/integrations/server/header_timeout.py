"""Close connections that never finish sending their headers."""

from __future__ import annotations

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 75.0


class TimedHeaders(H11Protocol):
    """uvicorn waits for a request's headers without end, so idle connections could pile up."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_later()

    def _check_later(self) -> None:
        is_idle = self.cycle is None or self.cycle.response_complete
        self._timer = self.loop.call_later(HEADER_SECONDS, self._check, self.cycle, is_idle)

    def _check(self, cycle: object, was_idle: bool) -> None:
        """Close the connection if no request has begun since the last check found it idle."""
        if was_idle and self.cycle is cycle:
            self.transport.close()
        else:
            self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)
