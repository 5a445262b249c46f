"""Find a second column that could be the response or the gold, so that the user must choose."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from markscheme.checkers.math.verify import verify_math
from markscheme.parsers.columns import USUAL, is_filled, plain_name
from markscheme.scoring.reading.records import Row, get, label

# Words within a column's name, for names that `USUAL` does not list, such as `llm_output`.
_RESPONSE_WORDS = {
    *("response", "responses", "output", "outputs", "completion", "completions", "generation"),
    *("generations", "generated", "reply", "prediction", "predictions", "predicted", "predict"),
    "pred",
}
_GOLD_WORDS = {
    *("gold", "golden", "gt", "truth", "true", "correct", "expected", "reference", "ref", "target")
}
_ANSWER_WORDS = {
    *("answer", "answers", "ans", "label", "solution", "value", "output", "result", "option"),
    *("choice", "letter", "final", "ground"),
}
_WEAK_GOLD_WORDS = {"key", "right", "actual"}
"""These name a gold only together with an answer word, as in `answer_key`."""
_VERDICTS = {"true", "false", "0", "1", "y", "yes", "n", "no", "correct", "incorrect"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MAX_ANSWER_WORDS = 3
"""Cells of no more words than this look like extracted answers, not whole responses."""
_COMPARED_ROWS = 20


def could_be_response(rows: Sequence[Row], chosen: str, other: str) -> bool:
    """Whether the column `other` may be the real response, in place of `chosen`.

    A `pred` may be only the answer that was extracted from `llm_output`. An `output` beside a
    long `prediction` may be the reference.
    """
    words = _words_of(other)
    if not words & _RESPONSE_WORDS or words & _GOLD_WORDS:
        return False
    chosen_length, other_length = _mean_words(rows, chosen), _mean_words(rows, other)
    if chosen_length is None or other_length is None or other_length <= _MAX_ANSWER_WORDS:
        return False
    chosen_cells = [str(get(row, chosen)) for row in rows]
    other_cells = [str(get(row, other)) for row in rows]
    likeliest_names, prediction_names, _ = map(str.split, USUAL["response"])
    if plain_name(chosen) in likeliest_names and chosen_length > _MAX_ANSWER_WORDS:
        if plain_name(other) not in prediction_names or other_length <= chosen_length / 2:
            return False
        extracts = sum(part in whole for part, whole in zip(other_cells, chosen_cells, strict=True))
        return extracts < len(rows) / 2
    is_setting = len(set(other_cells)) == 1 and len(set(chosen_cells)) > 1  # `output_format`
    return other_length > chosen_length and not is_setting


def could_be_gold(rows: Sequence[Row], chosen: str, other: str) -> bool:
    """Whether the column `other` may be the real gold, in place of `chosen`.

    Beside a `true_answer` that differs from it, `answer` may be the model's.
    """
    if plain_name(chosen) in USUAL["gold"][0].split():
        return False
    words = _words_of(other)
    says_gold = words & _GOLD_WORDS or (words & _WEAK_GOLD_WORDS and words & _ANSWER_WORDS)
    if not says_gold or words - _GOLD_WORDS - _ANSWER_WORDS - _WEAK_GOLD_WORDS:
        return False
    pairs = [(get(row, chosen), get(row, other)) for row in rows]
    pairs = [(a, b) for a, b in pairs if is_filled(a) and is_filled(b)]
    may_name_verdicts = words <= _GOLD_WORDS or other.lower().endswith("correct")
    if may_name_verdicts and all(_is_verdict(b) for _, b in pairs):
        return False
    return not all(_same_gold(a, b) for a, b in pairs[:_COMPARED_ROWS])


def agree(pairs: Sequence[tuple[Any, Any]], role: str) -> bool:
    """Whether two columns are so alike that either will do, as an answer and its solution are."""
    pairs = pairs[:_COMPARED_ROWS]
    if role != "gold":
        return all(a == b for a, b in pairs)
    return sum(_same_gold(a, b) for a, b in pairs) > len(pairs) / 2


def _same_gold(gold: Any, other: Any) -> bool:
    return gold == other or bool(verify_math(str(other), gold=gold))


def _is_verdict(cell: Any) -> bool:
    verdicts = cell if isinstance(cell, list) else [cell]
    return all(label(each).lower().removesuffix(".0") in _VERDICTS for each in verdicts)


def _words_of(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def _mean_words(rows: Sequence[Row], column: str) -> float | None:
    """None unless the column holds text or numbers, or lists of them."""
    cells = (get(row, column) for row in rows)
    values = (cell[0] if isinstance(cell, list) and cell else cell for cell in cells)
    sizes = [len(str(value).split()) for value in values if isinstance(value, str | int | float)]
    return sum(sizes) / len(sizes) if sizes else None
