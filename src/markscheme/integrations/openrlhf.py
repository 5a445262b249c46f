"""OpenRLHF: give it this file's path, or your own with `reward_func = RewardFunction(...)`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from typing import Any

from markscheme.integrations.host import Host
from markscheme.rewards.loading import RubricSource
from markscheme.types import Episode, Marks

__all__ = ["RewardFunction", "reward_func"]

# What a trip through a tokenizer may add or drop: special tokens, spaces and half a character.
_MARKUP = re.compile(r"<[|｜][^<>]{1,40}[|｜]>|</?s>|<bos>|[\s\ufffd]")
_SHORTEST_END = 24
"""Characters of a truncated prompt that must be left. Fewer could match by chance."""
_MOST_TRIES = 256


class RewardFunction:
    """Turn rewards are merged. An abstention scores 0, and is logged under `abstained`."""

    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric, abstains=False)

    def __call__(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any], **_: Any
    ) -> dict[str, Any]:
        rows = zip(queries, prompts, labels, strict=True)
        return as_reply(self.host, self.host.score([episode_of(self.host, *row) for row in rows]))


def episode_of(host: Host, query: str, prompt: str, label: Any) -> Episode:
    return host.read(_response(query, prompt), prompt, gold=label)


def as_reply(host: Host, marks: Sequence[Marks]) -> dict[str, Any]:
    """Bare numbers for one query, and lists for several.

    OpenRLHF asks about one query at a time and wraps each value in a batch of one. A list there
    would give its rewards a dimension too many.
    """

    def column(values: list[float]) -> float | list[float]:
        return values[0] if len(values) == 1 else values

    logs = list(map(host.logged, marks))
    extra = {key: column([log[key] for log in logs]) for key in (logs[0] if logs else ())}
    rewards = column([each.reward or 0.0 for each in marks])
    return {"rewards": rewards, "scores": extra.get("acc", rewards), "extra_logs": extra}


def _response(query: str, prompt: str) -> str:
    """Cut the prompt off the start of the query, so that no answer is taken from the prompt."""
    if not prompt:
        return query
    before, found, response = query.partition(prompt)
    if found and not _MARKUP.sub("", before):
        return response
    bare_query = _MARKUP.sub("", query)
    for spelling in (prompt, *(unicodedata.normalize(form, prompt) for form in ("NFC", "NFKC"))):
        if (count := _overlap(_MARKUP.sub("", spelling), bare_query)) is not None:
            return query[_place_after(query, count) :]
    raise ValueError("the query does not start with its prompt")


def _overlap(prompt: str, query: str) -> int | None:
    """How many characters of the prompt start the query. OpenRLHF may cut the prompt's start."""
    if query.startswith(prompt):
        return len(prompt)
    if len(query) >= _SHORTEST_END:
        for match in islice(re.finditer(re.escape(query[:_SHORTEST_END]), prompt), _MOST_TRIES):
            if query.startswith(prompt[match.start() :]):
                return len(prompt) - match.start()
    return None


def _place_after(query: str, count: int) -> int:
    """The place in the query after `count` characters that are not markup."""
    place = count
    for markup in _MARKUP.finditer(query):
        if markup.start() >= place:
            break
        place += len(markup[0])
    return place


reward_func = RewardFunction("math")
