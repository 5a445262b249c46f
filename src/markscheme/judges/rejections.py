"""Decide whether a rejection that the server does not explain is the graded text's fault."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from markscheme.judges.failures import RejectedError, UnjudgeableError
from markscheme.judges.parameters import is_about_effort
from markscheme.judges.scheduler import Traffic
from markscheme.judges.transport import RERUN
from markscheme.types import SetupError

_LONGEST_RUN = 32
_PROBE = [
    {"role": "system", "content": "You are a careful grader."},
    {"role": "user", "content": "Is 2 more than 1? Reply briefly, in JSON."},
]


class Rejections:
    def __init__(
        self, traffic: Traffic, send: Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]
    ) -> None:
        self._traffic, self._send = traffic, send
        self._probing = asyncio.Lock()
        self._has_worked = False
        self._doubted: set[int] = set()
        """Rejected requests, until one that is sent after them succeeds."""
        self._run: set[int] = set()
        """Rejected texts, until a judgment is finished."""

    async def send(self, request: dict[str, Any]) -> dict[str, Any]:
        # A slow reply to an earlier request does not show that the account still works.
        earlier = set(self._doubted)
        body = await self._send(request)
        self._doubted -= earlier
        self._has_worked = True
        return body

    def note_judgment(self) -> None:
        self._run.clear()

    async def blame(self, request: dict[str, Any], error: RejectedError) -> Exception:
        """What to raise for a rejected request, if the run is not to stop."""
        key = hash(repr(request["messages"]))
        self._doubted.add(key)
        self._run.add(_material(request))
        await self._traffic.settle()
        async with self._probing:
            is_lone = len(self._doubted) == 1 and self._traffic.callers == 1
            if key in self._doubted and (not is_lone or self._points_to_setup(error)):
                await self._probe(request)
        if len(self._run) >= _LONGEST_RUN:
            raise SetupError(
                f"{error}\n{len(self._run)} texts were rejected with no verdict between them, "
                f"so they are not taken for the cause. {RERUN}"
            )
        # As an error in the reward, it stops a run in which no row fares better.
        return error if self._has_worked else ValueError(str(error))

    def _points_to_setup(self, error: RejectedError) -> bool:
        is_barred = error.failure.status == 403 and not self._has_worked
        return is_barred or is_about_effort(error.failure)

    async def _probe(self, request: dict[str, Any]) -> None:
        try:
            await self.send({**request, "messages": _PROBE})
        except UnjudgeableError as error:
            raise SetupError(
                f"{error}\nA harmless request is rejected too, so no graded text is the cause. "
                f"Check the account, the key and the model's settings. {RERUN}"
            ) from None


def _material(request: dict[str, Any]) -> int:
    """What stands before the task, so that one response under many criteria counts once."""
    asked = next((own["content"] for own in request["messages"] if own["role"] == "user"), "")
    return hash(str(asked).rpartition(">\n\n")[0] or repr(request["messages"]))
