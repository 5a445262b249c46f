"""The expected value of a verdict, from the log-probabilities at the token where it was written."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from markscheme.judges.prose import LABEL, canonical
from markscheme.parsers.replies import thoughts

Token = Mapping[str, Any]

_WORD = r"(\w+(?:\.\d+)?)"
# In order of trust. Inside a JSON string the key's quotation marks are escaped, and do not match.
_PLACES = [
    re.compile(place, re.IGNORECASE)
    for place in (
        rf'"verdict"\s*:[\s"\[]*{_WORD}',
        rf"\b{LABEL}\**\s*:[\s*\"'(\[]*{_WORD}",
        rf"\A[\s*\"(\[]*{_WORD}",
    )
]
_AROUND = " \t\r\n\"'*:,.()[]{}"
_NEGLIGIBLE = 0.005


def expected_value(
    tokens: Sequence[Token], verdict: str, options: Mapping[str, float]
) -> float | None:
    """The mean of the options' values under the model's probabilities, or None if unclear."""
    values = {option.lower(): value for option, value in options.items()}
    at = _verdict_token(tokens, verdict.lower())
    if at is None or not tokens[at].get("top_logprobs"):
        return None
    sampled = _word(tokens[at])
    if sampled != verdict.lower() and (sampled, verdict) != ("1", "10"):
        return None
    rivals = _chances(tokens[at])
    likely = [word for word, p in rivals.items() if word and p > _NEGLIGIBLE]
    unseen = values.keys() - rivals.keys() - {"10"}
    if any(option.startswith(word) for option in unseen for word in likely):
        return None  # an option in several tokens, of which only the first is known
    chances = {word: p for word, p in rivals.items() if word in values}
    if "10" in values and "1" in chances and "10" not in chances:
        if (share := _share_of_ten(tokens, at, chances)) is None:
            return None
        chances["10"], chances["1"] = chances["1"] * share, chances["1"] * (1 - share)
    mass = sum(chances.values())
    return sum(p * values[word] for word, p in chances.items()) / mass if mass else None


def _verdict_token(tokens: Sequence[Token], verdict: str) -> int | None:
    """Where the verdict starts, if it is given once."""
    pieces = [token["token"] for token in tokens]
    text = "".join(pieces)
    thinking = [] if text.lstrip().startswith(("{", "```")) else thoughts(text)
    start = thinking[-1].end if thinking else 0
    for place in _PLACES:
        if found := list(place.finditer(text[start:])):
            if len(found) > 1 or canonical(found[0][1]) != verdict:
                return None
            return bisect_right(list(accumulate(map(len, pieces))), start + found[0].start(1))
    return None


def _word(token: Token) -> str:
    return canonical(token["token"].strip(_AROUND))


def _chances(token: Token) -> dict[str, float]:
    """The probability of each word at this token. `top_logprobs` may lack the sampled one."""
    rivals = {rival["token"]: rival for rival in (token, *token.get("top_logprobs", ()))}
    chances: dict[str, float] = defaultdict(float)
    for rival in rivals.values():
        chances[_word(rival)] += math.exp(rival["logprob"])
    return chances


def _share_of_ten(tokens: Sequence[Token], at: int, chances: Mapping[str, float]) -> float | None:
    """How much of a "1" is the start of "10", which many tokenizers write as two digits."""
    if any(re.search("[0-9]{2}", token["token"]) for token in tokens):
        return 0.0
    if _word(tokens[at]) == "1":
        if at + 1 == len(tokens) or not tokens[at + 1].get("top_logprobs"):
            return None
        return _chances(tokens[at + 1]).get("0", 0.0)
    # What follows a "1" that was not sampled is not reported. A judge wavers between marks
    # that are near each other, so the other marks show which is meant, if they lie at one end.
    others = {int(word): p for word, p in chances.items() if word != "1"}
    mass = sum(others.values())
    total = sum(mark * p for mark, p in others.items())
    if total >= 8 * mass and others.get(9, 0.0) > 0.1 * mass:
        return 1.0
    if total <= 3 * mass or chances["1"] < _NEGLIGIBLE * mass:
        return 0.0
    return None
