"""Read a judge's verdict from JSON or from prose, and never from what it only quotes."""

from __future__ import annotations

import json
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from markscheme.parsers.replies import open_thought, spoken

_SYNONYMS = {"true": "yes", "correct": "yes", "false": "no", "incorrect": "no", "draw": "tie"}
_CODE_FENCE = re.compile(r"```(?:json)?\s*(\{.*\})\s*```", re.DOTALL)
_CANDIDATE = r"(?:a (?=tie|draw))?(?:(?:output|response|assistant|answer|option) )?[(\[]*"
_LABELLED = re.compile(
    r"""\b(?:verdicts?|scores?|rating|winner|judgement|judgment|decision)["'*_]*\s*(?:[:=]|is\b:?)"""
    rf"""[\s"'*_]*(?:\[(?P<list>[^\[\]]*,[^\[\]]*)\]"""
    rf"|{_CANDIDATE}(?!(?-i:a) \w)(?P<one>\w+(?:\.\d+)?)\b(?![/|] ?[a-z]| or |\?))"
    r"|\[\[(?P<bracketed>\w+)\]\]"
    r"|\b(?:output|response|assistant) \(?(?P<better>[ab])\)?\** is (?:the )?(?:slightly )?better",
    re.IGNORECASE,
)
_OPENING = re.compile(
    rf"[\s*_#]*{_CANDIDATE}(\w+)[)\]*_]*(?:/\d+)?(?:[,.:;!]\s|[.!]?\s*$|\n| - )", re.IGNORECASE
)
_QUOTED = re.compile(
    r'"[^"\n]*"|“[^“”\n]*”|`[^`\n]*`|(?<!\w)\'[^\'\n]*\'(?!\w)|^[ \t]*>.*', re.MULTILINE
)
_MAX_PROSE = 20_000


class Reading(NamedTuple):
    verdicts: list[str]
    reason: str


def read_reply(
    reply: str, options: Iterable[str], graded: Sequence[str] = (), count: int = 0
) -> Reading | None:
    """The verdict, or a list of `count` of them. None if the judge gave none of its own."""
    known = {option.lower(): option for option in options}
    if _json_object(reply) is None:  # inside JSON, these tags are only being talked about
        if open_thought(reply):
            return None
        reply = spoken(reply)
    reply = reply.strip()
    copied = [_squeezed(text) for text in graded]
    fenced = _CODE_FENCE.fullmatch(reply)
    whole = _json_object(fenced[1] if fenced else reply)
    if whole is not None:
        words = whole["verdict"] if isinstance(whole["verdict"], list) else [whole["verdict"]]
        said = _squeezed(fenced[1] if fenced else reply)
        own = not any(said in text for text in copied)
        found, reason = words if own else None, str(whole.get("reason", ""))
    else:
        found, reason = _in_prose(reply, known, copied), reply
    verdicts = [known[key] for word in found or () if (key := _key(word)) in known]
    if found is None or not len(found) == len(verdicts) == max(count, 1):
        return None
    return Reading(verdicts, " ".join(reason.split())[:500])


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        parsed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) and "verdict" in parsed else None


def _in_prose(reply: str, known: Mapping[str, str], copied: Sequence[str]) -> list[str] | None:
    """The last labelled verdict outside quotation marks, or else the word that opens the reply."""
    for match in reversed(list(_unquoted(reply[-_MAX_PROSE:]))):
        words = re.findall(r"[\w.]+", match[match.lastindex or 0])
        if all(_key(word) in known for word in words):
            return None if any(_squeezed(match[0]) in text for text in copied) else words
    opening = _OPENING.match(reply[:200])
    return [opening[1]] if opening else None


def _unquoted(reply: str) -> Iterator[re.Match[str]]:
    quoted = [match.span() for match in _QUOTED.finditer(reply)]
    for match in _LABELLED.finditer(reply):
        # In {"verdict": "yes"} the match leaves the quotation marks that it starts in.
        opened = bisect_left(quoted, (match.start(), 0))
        if not opened or match.end() > quoted[opened - 1][1]:
            yield match


def _key(word: object) -> str:
    text = str(word).strip().lower().removesuffix(".0")
    return _SYNONYMS.get(text, text)


def _squeezed(text: str) -> str:
    return re.sub(r"\W+", "", text.lower())


def expected_value(
    tokens: Sequence[Mapping[str, Any]], verdict: str, options: Mapping[str, float]
) -> float | None:
    """The mean of the options' values under the model's probabilities at the verdict's token."""
    values = {option.lower(): value for option, value in options.items()}
    for token in reversed(tokens[-8:]):
        if _squeezed(token["token"]) == verdict.lower():
            weighted = [
                (math.exp(rival["logprob"]), values[key])
                for rival in token.get("top_logprobs") or ()
                if (key := _squeezed(rival["token"])) in values
            ]
            mass = sum(weight for weight, _ in weighted)
            return sum(weight * value for weight, value in weighted) / mass if mass else None
    return None
