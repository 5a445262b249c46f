"""Send one chat request, retrying after an outage and dropping parameters that are refused."""

from __future__ import annotations

import random
import warnings
from typing import Any

import tenacity

from markscheme.judges.connection import Connection
from markscheme.judges.failures import (
    Failure,
    Meaning,
    RejectedError,
    TooLongError,
    UnjudgeableError,
    meaning_of,
    read_completion,
    read_exception,
)
from markscheme.judges.model import Model
from markscheme.judges.parameters import WARNINGS, adapted, refusal_in
from markscheme.judges.scheduler import Scheduler
from markscheme.types import OutageError, SetupError

RERUN = "A rerun goes on from the verdicts in the cache."
_CHECK = "Check the model's name, its url and its key."
_ADVICE: dict[Meaning, str] = {
    "unpaid": "The account is out of credit, or over its spending limit.",
    "key": f"The key was not accepted. {_CHECK}",
    "address": f"The model was not found. {_CHECK}",
}
_NO_KEY = "No key is sent to this url unless api_key_env names the variable that holds it."
_ERRORS: dict[Meaning, type[Exception]] = {
    "too_long": TooLongError,
    "filtered": UnjudgeableError,
    "outage": OutageError,
}
_LONGEST_WAIT = 120
"""Seconds of Retry-After that are honoured."""


class Transport:
    def __init__(self, model: Model, scheduler: Scheduler) -> None:
        self.model, self._scheduler = model, scheduler
        self._connection = Connection(model)
        # OpenAI's reasoning models refuse max_tokens, and some servers ignore its successor.
        self._refused = {"max_tokens"} if self._connection.to_openai else set()
        self._warned: set[str] = set()

    async def send(self, request: dict[str, Any]) -> dict[str, Any]:
        """The body of a chat completion that has at least one choice."""
        refused = set(self._refused)
        while isinstance(result := await self._with_retries(adapted(request, refused)), Failure):
            meaning = meaning_of(result, request["messages"])
            if meaning != "unexplained" or not (refusal := refusal_in(result, request, refused)):
                raise self._error(result, meaning)
            refused.add(refusal)
        # Remember them only after a success: an error may name one just by quoting the graded text.
        self._refused |= refused
        for refusal in refused & WARNINGS.keys():
            self.warn(WARNINGS[refusal])
        return result

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            warnings.warn(f"{self.model.name} {text}", stacklevel=1)

    async def _with_retries(self, sent: dict[str, Any]) -> dict[str, Any] | Failure:
        def should_retry(result: dict[str, Any] | Failure) -> bool:
            if not isinstance(result, Failure) or (result.retry_after or 0) > _LONGEST_WAIT:
                return False
            return meaning_of(result, sent["messages"]) == "outage"

        # tenacity adds a tenth to a call's processor time, so it is used only after a failure,
        # which it is then given as its own first attempt.
        first = [await self._attempt(sent)]
        if not should_retry(first[0]):
            return first[0]

        async def attempt() -> dict[str, Any] | Failure:
            return first.pop() if first else await self._attempt(sent)

        # A new one for each call, since it keeps its state by thread and not by task.
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(should_retry),
            stop=tenacity.stop_after_attempt(self.model.retries + 1),
            wait=_delay,
            sleep=self._scheduler.pause,
            retry_error_callback=_last_result,
        )
        return await retrying(attempt)

    async def _attempt(self, sent: dict[str, Any]) -> dict[str, Any] | Failure:
        self._scheduler.raise_if_stopping()
        try:
            # The SDK's timeout is for each read, so a server that drips could outlast it.
            return await self._scheduler.post(self._post_and_read(sent), 2 * self.model.timeout)
        except TimeoutError as error:
            return Failure(200, str(error))

    async def _post_and_read(self, sent: dict[str, Any]) -> dict[str, Any] | Failure:
        """Read an error in the request's own task, since re-raising it could lose its causes."""
        try:
            text = await self._connection.post(sent)
        except Exception as error:
            return read_exception(error)
        return read_completion(self._connection.redacted(text))

    def _error(self, failure: Failure, meaning: Meaning) -> Exception:
        said = self._connection.redacted_error(failure.message)[:300]
        message = f"{self.model.name}: {said}"
        if failure.status >= 300:
            message += f" (status {failure.status})"
        if self._connection.keyless and (meaning == "key" or failure.status == 403):
            message += f"\n{_NO_KEY}"
        if meaning in _ADVICE:
            return SetupError(f"{message}\n{_ADVICE[meaning]} {RERUN}")
        if meaning in _ERRORS:
            return _ERRORS[meaning](message)
        return RejectedError(message, failure)


def _delay(state: tenacity.RetryCallState) -> float:
    backoff = 0.5 * 2.0 ** min(state.attempt_number - 1, 4) * random.uniform(0.75, 1)
    return _last_result(state).retry_after or backoff


def _last_result(state: tenacity.RetryCallState) -> Failure:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    return failure
