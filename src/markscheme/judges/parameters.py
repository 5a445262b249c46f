"""Fit a request to a server that turns down some of its parameters."""

from __future__ import annotations

import re
from collections.abc import Set
from typing import Any

from markscheme.judges.assistant_messages import REASONING
from markscheme.judges.failures import Failure

# What a request can do without, by each name that an error may give it.
_OPTIONAL = {
    "response_format": "response_format|json_schema",
    "temperature": "temperature",
    "logprobs": r"\w*logprobs",
    "stop": "stop(?:_?sequences)?",
    "reasoning_effort": "reasoning[_. ]?effort",
    "reasoning": "|".join(REASONING),
}
_NAMED = re.compile(
    "|".join(rf"\b(?P<{name}>{spellings})\b" for name, spellings in _OPTIONAL.items()),
    re.IGNORECASE,
)
_NO_SUCH_PARAMETER = re.compile(
    r"(?:unsupported|unknown|unrecognized|not support)[ _](?:param|request arg|name|field)"
    r"|effort\W* is (?:not |un)supported|extra inputs are not permitted",
    re.IGNORECASE,
)
_LONGEST_MESSAGE = 1500
"""Characters. A longer message echoes the request, and so names every parameter."""

WARNINGS = {
    "reasoning_effort": "has no reasoning_effort, so it is asked without",
    "effort_with_tools": "takes tools only with reasoning_effort 'none', so that is sent",
}
"""What to tell the user after a refusal that changes how the model thinks."""


def adapted(request: dict[str, Any], refused: Set[str]) -> dict[str, Any]:
    """The request as it is sent to a server that has refused these parameters."""
    sent = {name: v for name, v in request.items() if v is not None and name not in refused}
    if "logprobs" in refused:
        sent.pop("top_logprobs", None)
    if "max_tokens" in refused:
        sent["max_completion_tokens"] = request["max_tokens"]
    if "effort_with_tools" in refused and "tools" in sent:
        sent["reasoning_effort"] = "none"
    if "reasoning" in refused:
        sent["messages"] = [
            {field: value for field, value in message.items() if field not in REASONING}
            for message in sent["messages"]
        ]
    return sent


def refusal_in(failure: Failure, request: dict[str, Any], refused: Set[str]) -> str | None:
    """A parameter that the error refuses, if adapting to that would change the request."""
    sent = adapted(request, refused)
    changes = (name for name in _candidates(failure) if adapted(request, {*refused, name}) != sent)
    return next(changes, None)


def is_about_budget(failure: Failure) -> bool:
    return bool(re.search(r"max_?(?:\w+_|output)?tokens", _subject(failure), re.IGNORECASE))


def is_about_effort(failure: Failure) -> bool:
    return "effort" in _subject(failure).lower()


def _candidates(failure: Failure) -> list[str]:
    if failure.message.startswith("Function tools with reasoning_effort"):
        return ["effort_with_tools"]
    names = [str(match.lastgroup) for match in _NAMED.finditer(_subject(failure))]
    unknown = _NO_SUCH_PARAMETER.search(" ".join([*failure.codes, failure.message]))
    if is_about_budget(failure) and "max_completion_tokens" in failure.message:
        if unknown or "instead" in failure.message:
            names.insert(0, "max_tokens")
    # A wrong value of the effort is the user's to put right.
    return [name for name in names if unknown or name != "reasoning_effort"]


def _subject(failure: Failure) -> str:
    """The text in which to look for a parameter's name."""
    if failure.param:
        return failure.param
    return failure.message if len(failure.message) <= _LONGEST_MESSAGE else ""
