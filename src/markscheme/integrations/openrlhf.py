"""OpenRLHF: give it this file's path, or your own file with `reward_func = RewardFunc(...)`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from markscheme.integrations.host import Host, logged
from markscheme.rewards.loading import RubricSource
from markscheme.types import Episode, Marks

__all__ = ["RewardFunc", "reward_func"]

_MARKUP = re.compile(r"<[|｜][^<>]{1,40}[|｜]>|</?s>|<bos>|\s")


class RewardFunc:
    """Turn rewards are merged. An abstention scores 0, and is logged under `abstained`."""

    def __init__(self, rubric: RubricSource) -> None:
        self.host = Host(rubric)

    def __call__(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any], **_: Any
    ) -> dict[str, Any]:
        return as_reply(self.host.score(episodes_of(self.host, queries, prompts, labels)))


def episodes_of(
    host: Host, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any]
) -> list[Episode]:
    rows = zip(queries, prompts, labels, strict=True)
    return [
        host.rubric.read(_response(query, prompt), prompt=prompt, gold=gold)
        for query, prompt, gold in rows
    ]


def as_reply(marks: Sequence[Marks]) -> dict[str, Any]:
    logs = list(map(logged, marks))
    extra = {key: [log[key] for log in logs] for key in (logs[0] if logs else ())}
    return {
        "rewards": [each.reward or 0.0 for each in marks],
        "scores": extra.get("acc", []),
        "extra_logs": extra,
    }


def _response(query: str, prompt: str) -> str:
    """A query is its prompt and then the response, and only the response may be searched."""
    if 0 <= (start := query.find(prompt)) <= 40:
        return query[start + len(prompt) :]
    # Decoding may have changed spaces and special tokens, so count off the other characters.
    wanted, position = _MARKUP.sub("", prompt), 0
    if not _MARKUP.sub("", query).startswith(wanted):
        raise ValueError("the query does not start with its prompt")
    for _ in wanted:
        while markup := _MARKUP.match(query, position):
            position = markup.end()
        position += 1
    return query[position:]


reward_func = RewardFunc("math")
