"""Read any provider's error into a `Failure`, and classify it."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, NamedTuple

Meaning = Literal["unpaid", "key", "address", "too_long", "filtered", "outage", "unexplained"]

UNREADABLE = "the judge's reply was unreadable twice"


class UnjudgeableError(Exception):
    """The graded text may be why there is no verdict, so it gets the lowest score."""


class TooLongError(UnjudgeableError):
    """The request does not fit the model's window."""


class RejectedError(UnjudgeableError):
    """The server turned the request down, for no reason that we know."""

    def __init__(self, message: str, failure: Failure) -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True)
class Failure:
    status: int
    """200 if neither the response nor its body gives the status of an error, or if none came."""
    message: str
    """The body's own message, without what an SDK puts before it."""
    codes: frozenset[str] = frozenset()
    """Every name that the body gives the error, in lower case."""
    param: str = ""
    retry_after: float | None = None


class _Sentence(NamedTuple):
    meaning: Meaning
    statuses: Collection[int]
    opening: str


_CODES: dict[Meaning, str] = {
    "unpaid": "insufficient_quota billing_error billing_hard_limit_reached billing_not_active "
    "billing_disabled budget_exceeded exceeded_current_quota_error arrearage 1113",
    "key": "invalid_api_key authentication_error account_deactivated api_key_invalid "
    "api_key_expired unauthenticated permission_error permission_denied",
    "address": "model_not_found model_decommissioned deploymentnotfound not_found_error",
    "too_long": "context_length_exceeded string_above_max_length exceed_context_size_error "
    "request_too_large",
    "filtered": "content_filter content_policy_violation invalid_prompt flagged_input "
    "data_inspection_failed",
}
# For errors that have no code of their own. Each must match at the start of the message, because
# the rest may quote the graded text.
_SENTENCES = (
    _Sentence("unpaid", {400}, "Your credit balance is too low"),  # Anthropic
    _Sentence("unpaid", {400}, r"You have reached your specified (\w+ )?API usage limits"),
    _Sentence("unpaid", {403}, "Key limit exceeded"),  # OpenRouter
    _Sentence("unpaid", {429}, "Your prepayment credits are depleted"),  # Gemini
    _Sentence("key", {400}, "API key (expired|not valid)"),  # Gemini
    _Sentence("key", {200, 500}, "Missing credentials|The api_key client option"),  # litellm
    _Sentence("address", {400}, r"\S+ is not a valid model ID"),  # OpenRouter
    _Sentence("address", {400}, "LLM Provider NOT provided"),  # litellm
    _Sentence("too_long", {400}, r"This (model|endpoint)'s maximum context length"),  # vLLM
    _Sentence("too_long", {400}, "'max_tokens' or 'max_completion_tokens' is too large"),
    _Sentence("too_long", {400}, r"The (\w+ )?prompt \(.{0,30}\) is longer than the maximum"),
    _Sentence("too_long", {400}, r"The input \(\d+ tokens\) is longer|Requested token count"),
    _Sentence("too_long", {400}, "prompt is too long|input length and `max_tokens` exceed"),
    _Sentence("too_long", {400}, r"The input token count .{0,20}exceeds"),  # Gemini
    _Sentence("too_long", {400, 500}, "Context size has been exceeded"),  # llama.cpp
    _Sentence("too_long", {429}, "Request too large for"),  # OpenAI, over a minute's tokens
)
_STATUSES: dict[int, Meaning] = {
    401: "key",
    402: "unpaid",
    413: "too_long",
    **dict.fromkeys((404, 405, 407, 410), "address"),
    **dict.fromkeys((408, 409, 424, 429, 498, 499), "outage"),
}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_LITELLM_PREFIX = re.compile(r"^(?:litellm\.\w+: )+")


def meaning_of(failure: Failure, messages: object) -> Meaning:
    """Classify a failure by its codes, else by the opening of its message, else by its status."""
    if failure.status == 402 and failure.retry_after is not None:
        return "outage"  # OpenRouter, while requests under way hold the rest of the credit
    for meaning, codes in _CODES.items():
        if not failure.codes.isdisjoint(codes.split()):
            return meaning
    for meaning, statuses, opening in _SENTENCES:
        found = failure.status in statuses and re.match(opening, failure.message, re.IGNORECASE)
        # A message could be nothing but an echo of the graded text, which must not stop a run.
        if found and (meaning == "too_long" or found[0] not in str(messages)):
            return meaning
    if failure.status in _STATUSES:
        return _STATUSES[failure.status]
    return "unexplained" if 400 <= failure.status < 500 else "outage"


def read_exception(error: BaseException) -> Failure:
    """Read an SDK's exception. litellm rewrites what the server said, so look in its causes."""
    chain: list[Any] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for each in chain:
        if type(each).__name__ == "HTTPStatusError":  # of whichever HTTP library is in use
            response = each.response
            with suppress(RuntimeError):  # the body was never read
                failure = _read_error(response.status_code, _decoded(response.text))
                return replace(failure, retry_after=_retry_after(response.headers))
    if isinstance(chain[-1], UnicodeEncodeError):
        return Failure(400, "the text is not valid Unicode")
    source = next((each for each in reversed(chain) if hasattr(each, "status_code")), error)
    said = str(getattr(source, "message", None) or source) or type(source).__name__
    # For an error inside a 200, litellm puts its code here. 422 means that it found none.
    code = getattr(source, "status_code", None)
    body = {"code": None if code == 422 else code, "message": _LITELLM_PREFIX.sub("", said)}
    return _read_error(200, body)


def read_completion(text: str) -> dict[str, Any] | Failure:
    """The body of a 200 if it holds a finished choice, or else what went wrong."""
    body = _decoded(text)
    outer = body[0] if isinstance(body, list) and body else body
    if isinstance(outer, dict) and (outer.get("error") or outer.get("object") == "error"):
        return _read_error(200, outer)
    choices = _table(body).get("choices")
    choice = _table(choices[0] if isinstance(choices, list) and choices else None)
    # litellm reports any ending that it does not know as "stop".
    native = _table(choice.get("provider_specific_fields")).get("native_finish_reason")
    for ending in (choice.get("finish_reason"), native):
        if ending in _BROKEN_OFF:
            codes = _read_error(200, choice).codes
            return Failure(200, f"the server broke off its reply ({ending})", codes)
    if choice.get("finish_reason") == "content_filter" and not choice.get("message"):
        return Failure(200, "a content filter withheld the reply", frozenset(["content_filter"]))
    if not isinstance(choice.get("message"), dict):
        return Failure(200, "the server sent no chat completion")
    return dict(body)


def _read_error(status: int, body: Any) -> Failure:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    error = _table(body).get("error") or body
    if not isinstance(error, dict):
        return Failure(status, str(error))
    if status == 200 and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
        status = int(error["code"])
    metadata, details = _table(error.get("metadata")), error.get("details")
    names = [error.get("code"), error.get("type"), error.get("status"), metadata.get("error_type")]
    if isinstance(details, list):  # Gemini
        names += [_table(detail).get("reason") for detail in details]
    if "flagged_input" in metadata:  # OpenRouter's moderation
        names.append("flagged_input")
    codes = frozenset(name.lower() for name in names if isinstance(name, str))
    # OpenRouter passes on the error of the provider behind it, whose quota is not the user's.
    if (raw := metadata.get("raw")) and status < 500 and status != 429:
        inner = _read_error(status, _decoded(raw) if isinstance(raw, str) else raw)
        return replace(inner, codes=inner.codes | codes)
    message = error.get("message") or error.get("detail") or json.dumps(error)
    return Failure(status, str(message), codes, str(error.get("param") or "").lower())


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(?:\.\d+)?", asked := headers.get(name, "").strip()):
            return float(asked) * unit
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0)
    return None


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
