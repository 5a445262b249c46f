"""What a gold looks like, which tells the checker that suits it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any, Literal, TypeAlias

from markscheme.checkers.choice import gold_options, labelled, offered_marker
from markscheme.checkers.text.aliases import aliases_of, listed_aliases
from markscheme.lazy import regex
from markscheme.limits import LimitError
from markscheme.parsers.answers.gold import BadGoldError, gold_answer, gold_text
from markscheme.parsers.columns import cells_of, unpacked
from markscheme.parsers.literals import printed_strings
from markscheme.parsers.math.vocabulary import FUNCTIONS, SYMBOL_WORDS
from markscheme.parsers.phrases import names_a_value
from markscheme.parsers.plain import plain_items

Shape: TypeAlias = Literal["math", "number", "letter", "words", "unusable"]

_OPERATOR = regex(r"[\\^=+*<>]")
_WORD = regex(r"[^\W\d_]{3,}")
_QUANTITY = regex(r"[-$\d.,/]+(?: [a-z/]+)*")
_NAME = regex(r"[A-Z][a-z]|[A-Z][+#]+|[A-Z](?:\*[A-Z]){2,}|[A-Z][a-z]{3,}\+|\W*[\u3040-\ud7af].*")
_INITIAL = regex(r"[A-Z]\. ?[^\W\d]")
_YEAR = regex(r"(?:1\d|20)\d\d(?:s|[,.]|[-–]\d+)?")
_MATHEMATICS = regex(r"[\d$\\=]")
_NUMBER = regex(r"\d+")
_INDEX = regex(r"(\d\d?)(?:\.0)?")
_NOT_SHORT = regex(r"\n|\b(?:return|lambda|print|import)\b.|(?:\S+ ){2}\S+[.!?]$")
"""Several lines, a line of code, or a sentence."""
_LONGEST_ANSWER = 6
"""In words, unless it is LaTeX."""


def shape_of(gold: Any) -> Shape:
    if isinstance(gold, dict):  # aliases, as in TriviaQA
        return "words"
    return _shape(answer_in(gold))


def answer_in(gold: Any) -> str:
    """The answer that a gold holds. Empty if the gold is unusable."""
    try:
        return _answer(gold_text(gold))
    except (BadGoldError, LimitError):
        return ""


def is_text(gold: Any, prompt: str = "") -> bool:
    """Whether a gold is words or aliases, judged with no other golds to compare it with.

    Trivia and math both ship numbers as lists of strings, so the prompt decides: only math has
    digits or formulas in it.
    """
    if aliases := listed_aliases(gold):
        is_trivia = len(aliases) == 1 and prompt and not _MATHEMATICS.search(prompt)
        are_years = len(aliases) > 1 and all(map(_YEAR.fullmatch, aliases))
        return are_years or (is_trivia and aliases[0].isdigit()) or any(map(is_text, aliases))
    answer = answer_in(gold)
    if shape_of(gold) == "words":
        return not names_a_value(answer.lower().rstrip("."))
    if _INITIAL.match(answer):  # C. S. Lewis, unless the prompt lists "C. Paris" as an option
        return answer not in prompt
    return bool(_NAME.fullmatch(answer))


def is_short_answer(gold: Any) -> bool:
    """A value or a few words, and so neither a program nor a sample reply."""
    try:
        answers = list(map(answer_in, aliases_of(unpacked(gold))))
    except (BadGoldError, LimitError):
        return False
    return any(
        text and not _NOT_SHORT.search(text[:200])
        for text in answers
        if "\\" in text or len(text.split()) <= _LONGEST_ANSWER
    )


def choice_of(gold: Any, columns: Mapping[str, Any], column: str = "choices") -> tuple[Any, Any]:
    """The gold, with an index made a letter as MMLU needs, and the row's options or None."""
    options = _options_in(columns.get(column))
    is_sure = bool(options) and isinstance(gold, Integral)
    options = options or options_for(gold, cells_of(columns).get("options"))
    return _indexed(gold, options, is_sure) or gold, options


def _options_in(cell: Any) -> Any:
    """A list of options or a dict by letter, or else None."""
    if isinstance(cell := unpacked(plain_items(cell)), str):
        cell = printed_strings(cell)
    if isinstance(cell, dict) and {"label", "text"} <= cell.keys():  # as in ARC
        return dict(zip(cell["label"], cell["text"], strict=True))
    return cell if isinstance(cell, list | dict) and cell else None


def options_for(gold: Any, cell: Any, is_sure: bool = False) -> Any:
    """The options in a cell that may hold something else, or None unless the gold is one of them.

    With `is_sure`, a gold that is a number is known to be an index.
    """
    options = _options_in(cell)
    texts = options.values() if isinstance(options, Mapping) else options or ()
    if len(texts) < 2 or not all(isinstance(text, str | int | float | None) for text in texts):
        return None
    labels = labelled(options)
    table, answer = dict(labels), answer_in(offered_marker(gold, labels))
    if any(len(label) != 1 for label in table):
        return None
    letters = gold_options(answer.upper() if len(answer) == 1 else answer)
    if answer in (*table, *table.values()) or (letters and table.keys() >= set(letters.labels)):
        return options
    return options if _indexed(gold, options, is_sure) else None


def _indexed(gold: Any, options: Any, is_sure: bool) -> str:
    """The label of the option that the gold is the index of. Empty if it is no index.

    Unless `is_sure`, a number that appears in an option's text is not taken for an index.
    """
    table, index = labelled(options), _INDEX.fullmatch(answer_in(gold))
    if not index or int(index[1]) >= len(table) or table[0][0].isdigit():
        return ""
    if not is_sure and any(index[1] in _NUMBER.findall(text) for _, text in table):
        return ""
    return table[int(index[1])][0]


_answer = lru_cache(maxsize=4096)(gold_answer)


@lru_cache(maxsize=4096)
def _shape(text: str) -> Shape:
    if not text:
        return "unusable"
    if gold_options(text):
        return "letter"
    if _OPERATOR.search(text):
        return "math"
    spelled = set(_WORD.findall(text)) - FUNCTIONS.keys() - SYMBOL_WORDS.keys()
    is_words = (spelled and not _QUANTITY.fullmatch(text)) or text.lower() == "no"
    return "words" if is_words else "number"
