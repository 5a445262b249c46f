"""Notes on golds that the rubric would read otherwise than their author meant."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markscheme.checkers.golds import is_text
from markscheme.rewards.answers import MathAnswer
from markscheme.rewards.rubric import Rubric

_JOINED_ALIASES = re.compile(r"[^\W\d] ?[|;] ?[^\W\d]")


def notes_on_golds(golds: Sequence[Any], rubric: Rubric) -> Iterator[str]:
    """`golds` are a sample of one file's."""
    checkers = [reward for reward in rubric.walk() if reward.checks_answer]
    if not checkers:
        return
    is_math = all(isinstance(reward, MathAnswer) for reward in checkers)
    if is_math and sum(map(is_text, golds)) > len(golds) / 2:
        yield "most golds look like words, for which text_answer is better than math_answer"
    if all(reward.gold_is_aliases for reward in checkers):
        joined = [gold for gold in golds if isinstance(gold, str) and _JOINED_ALIASES.search(gold)]
        if len(joined) > len(golds) / 5:
            yield f'{joined[0]!r:.60} is read as one gold; write aliases as a list: ["a", "b"]'
