"""Rewards for the shape of a response."""

from __future__ import annotations

import json
from typing import Annotated, Any

from pydantic import Field

from markscheme.lazy import regex
from markscheme.limits import LimitError
from markscheme.parsers.answers.final import last_together
from markscheme.parsers.answers.marks import boxes
from markscheme.parsers.replies import NoAnswerError, after_thinking
from markscheme.parsers.visible import is_blank, is_blank_latex
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score

_EMPTY_HTML = regex(r"(?i)<br ?/?>|<!--[^<>]*-->|<(\w+)>\s*</\1>")
_TYPESET = regex(r"[{$][^{$]*[}$]|\\[,;:! ]|\\q?quad")
"""Signs that text is LaTeX: a group, a formula or a space. Otherwise a backslash is content."""


@settings
class TagFormat(Reward):
    """1 if the reply is just these `tags`, each used once, filled and in order.

    Otherwise, with n tags, each one that is used once and filled earns 1 / (n + 1). With
    `partial_credit=False`, anything short of the whole format gets 0.

    >>> Rubric(TagFormat()).score("<think>Silk.</think><answer>Lyon</answer>").reward
    1.0
    """

    tags: Annotated[tuple[str, ...], Field(min_length=1)] = ("think", "answer")
    partial_credit: bool = True

    def score(self, episode: Episode) -> Score:
        text = episode.reply.strip()
        if episode.thinking and not text.startswith("<think>"):
            text = "<think>" + text
        spans = {tag: _only_pair(text, tag) for tag in self.tags}
        found = [span for span in spans.values() if span]
        edges = [0, *(edge for span in found for edge in span), len(text)]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        tidy = len(found) == len(spans) and all(a <= b and not text[a:b].strip() for a, b in gaps)
        if tidy:
            return Score(1.0, "every tag is used once, in order")
        reason = "text or tags are out of place"
        if missing := ", ".join(f"<{tag}>" for tag, span in spans.items() if not span):
            reason = f"no single filled pair of {missing}"
        return Score(len(found) / (len(spans) + 1) if self.partial_credit else 0.0, reason)


def _only_pair(text: str, tag: str) -> tuple[int, int] | None:
    opener, closer = f"<{tag}>", f"</{tag}>"
    if text.count(opener) != 1 or text.count(closer) != 1:
        return None
    start, end = text.index(opener), text.index(closer)
    inside = _EMPTY_HTML.sub("", text[start + len(opener) : end])
    if is_blank(inside) or (_TYPESET.search(inside) and is_blank_latex(inside)):
        return None
    return start, end + len(closer)


@settings
class OneBox(Reward):
    r"""1 if, after its thinking, the reply has exactly one \boxed, closed and not empty; else 0."""

    def score(self, episode: Episode) -> Score:
        try:
            reply = after_thinking(episode.reply, episode.thinking)
            if (count := reply.count("\\boxed")) != 1:
                return Score(0.0, f"{count} boxes")
            box = last_together(reply, boxes(reply))
            if not box or is_blank_latex(reply[slice(*box.span)]):
                return Score(0.0, "the box holds nothing")
        except (NoAnswerError, LimitError) as error:
            return Score(0.0, str(error))
        return Score(1.0, "one box")


@settings
class JsonSchema(Reward):
    """1 if, after its thinking, the reply is JSON that fits `schema`, and otherwise 0.

    The JSON may be bare or in one code fence.

    >>> Rubric(JsonSchema(schema={"required": ["city"]})).score('{"city": "Oslo"}').reward
    1.0
    """

    schema: dict[str, Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        from jsonschema import SchemaError, validators

        try:
            validators.validator_for(self.schema).check_schema(self.schema)
        except SchemaError as error:
            raise ValueError(f"the schema is not valid: {error.message}") from None

    def score(self, episode: Episode) -> Score:
        from jsonschema import validators
        from referencing import Registry

        try:
            reply = after_thinking(episode.reply, episode.thinking).strip()
            if reply.startswith("```") and reply.endswith("```"):
                reply = reply[3:-3].removeprefix("json")
            value = json.loads(reply, parse_constant=_refuse)
        except (NoAnswerError, ValueError, RecursionError) as error:
            return Score(0.0, f"not JSON: {error}")
        # With an empty registry, a remote $ref is never fetched.
        validator = validators.validator_for(self.schema)(self.schema, registry=Registry())
        if problem := next(validator.iter_errors(value), None):
            return Score(0.0, f"{problem.json_path}: {problem.message}"[:300])
        return Score(1.0, "fits the schema")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
