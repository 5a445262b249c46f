"""Decide who is to blame when a server rejects a request without a reason that we know.

If the graded text caused it, the episode gets the lowest score. If the account or the settings did,
the run must stop. To tell which, a harmless request is sent with the same parameters.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from markscheme.judges.failures import RejectedError, UnjudgeableError
from markscheme.judges.parameters import is_about_effort
from markscheme.judges.scheduler import Scheduler
from markscheme.judges.transport import RERUN
from markscheme.types import SetupError

_LONGEST_STREAK = 32
_PROBE = [
    {"role": "system", "content": "You are a careful grader."},
    {"role": "user", "content": "Is 2 more than 1? Reply briefly, in JSON."},
]


class Rejections:
    def __init__(
        self, scheduler: Scheduler, send: Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]
    ) -> None:
        self._scheduler, self._send = scheduler, send
        self._probing = asyncio.Lock()
        self._has_worked = False
        self._doubted: set[int] = set()
        """Hashes of rejected requests, each kept until a request sent after it succeeds."""
        self._streak: set[int] = set()
        """Hashes of the graded texts that have been rejected since the last verdict."""

    async def send(self, request: dict[str, Any]) -> dict[str, Any]:
        # A slow reply to an earlier request does not show that the account still works.
        earlier = set(self._doubted)
        body = await self._send(request)
        self._doubted -= earlier
        self._has_worked = True
        return body

    def note_judgment(self) -> None:
        self._streak.clear()

    async def blame(self, request: dict[str, Any], error: RejectedError) -> Exception:
        """Return the exception that fails this episode alone, or raise one that stops the run."""
        key = hash(repr(request["messages"]))
        self._doubted.add(key)
        self._streak.add(_graded_text_hash(request))
        await self._scheduler.wait_for_posts()
        async with self._probing:
            is_lone = len(self._doubted) == 1 and self._scheduler.callers == 1
            if key in self._doubted and (not is_lone or self._points_to_setup(error)):
                await self._probe(request)
        if len(self._streak) >= _LONGEST_STREAK:
            raise SetupError(
                f"{error}\n{len(self._streak)} texts were rejected with no verdict between them, "
                f"so they are not taken for the cause. {RERUN}"
            )
        # Until a request has worked it counts as an exception, so a run of only these is stopped.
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


def _graded_text_hash(request: dict[str, Any]) -> int:
    """Hash the prompt without its task, so that one response under many criteria counts once."""
    asked = next((own["content"] for own in request["messages"] if own["role"] == "user"), "")
    return hash(str(asked).rpartition(">\n\n")[0] or repr(request["messages"]))
