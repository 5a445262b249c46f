"""Columns that could have the role that another was found for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markscheme.checkers.math.verify import verify_math
from markscheme.parsers.columns import USUAL, is_filled, plain_name
from markscheme.scoring.reading.records import Row, get, label

# The words in the names of columns that no table lists.
_RESPONSE = "response responses output outputs completion completions generation generations "
_RESPONSE += "generated reply prediction predictions predicted predict pred"
_GOLD = "gold golden gt truth true correct expected reference ref target"
_ANSWER = "answer answers ans label solution value output result option choice letter final ground"
_RESPONSE_WORDS, _GOLD_WORDS, _ANSWER_WORDS = (set(x.split()) for x in (_RESPONSE, _GOLD, _ANSWER))
_HINTS = {"key", "right", "actual"}
"""They name a gold only beside a word such as `answer`."""
_VERDICTS = {"true", "false", "0", "1", "y", "yes", "n", "no", "correct", "incorrect"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHORT = 3
"""In words: an answer that someone has extracted, and no response."""
_COMPARED = 20


def fuller_responses(rows: Sequence[Row], chosen: str, names: Sequence[str]) -> Iterator[str]:
    """`chosen` may be only an extract of `llm_output`, or the reference for a `prediction`."""
    if (own := _mean_words(rows, chosen)) is None:
        return
    likeliest, predictions, _ = map(str.split, USUAL["response"])
    is_whole = plain_name(chosen) in likeliest and own > _SHORT
    for name in names:
        words = _words_of(name)
        if not words & _RESPONSE_WORDS or words & _GOLD_WORDS:
            continue
        size, cells = _mean_words(rows, name) or 0, [str(get(row, name)) for row in rows]
        if not is_whole:
            is_setting = len({str(get(row, chosen)) for row in rows}) > len(set(cells)) == 1
            if size > max(own, _SHORT) and not is_setting:
                yield name
        elif plain_name(name) in predictions and size > max(own / 2, _SHORT):
            pairs = zip(cells, rows, strict=True)
            if 2 * sum(cell in str(get(row, chosen)) for cell, row in pairs) < len(rows):
                yield name


def truer_golds(rows: Sequence[Row], chosen: str, names: Sequence[str]) -> Iterator[str]:
    """Such as `true_answer`, beside which `answer` may be the model's."""
    if plain_name(chosen) in USUAL["gold"][0].split():
        return
    for name in names:
        words = _words_of(name)
        says_gold = words & _GOLD_WORDS or (words & _HINTS and words & _ANSWER_WORDS)
        if says_gold and words <= _GOLD_WORDS | _ANSWER_WORDS | _HINTS:
            pairs = [(get(row, chosen), get(row, name)) for row in rows]
            pairs = [pair for pair in pairs if all(map(is_filled, pair))]
            may_judge = words <= _GOLD_WORDS or name.lower().endswith("correct")
            is_verdict = may_judge and all(_is_verdict(b) for _, b in pairs)
            if not is_verdict and not all(agree([pair], "gold") for pair in pairs[:_COMPARED]):
                yield name


def _is_verdict(cell: Any) -> bool:
    verdicts = cell if isinstance(cell, list) else [cell]
    return all(label(own).lower().removesuffix(".0") in _VERDICTS for own in verdicts)


def _words_of(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def _mean_words(rows: Sequence[Row], column: str) -> float | None:
    """None unless it holds text, or lists of text."""
    cells = (get(row, column) for row in rows)
    values = (cell[0] if isinstance(cell, list) and cell else cell for cell in cells)
    sizes = [len(str(value).split()) for value in values if isinstance(value, str | int | float)]
    return sum(sizes) / len(sizes) if sizes else None


def agree(pairs: Sequence[tuple[Any, Any]], role: str) -> bool:
    """Whether the choice makes no difference, as between an answer and its worked solution."""
    pairs = pairs[:_COMPARED]
    if role != "gold":
        return all(a == b for a, b in pairs)
    return sum(a == b or bool(verify_math(str(b), gold=a)) for a, b in pairs) > len(pairs) / 2
