"""What a gold looks like, which tells the checker that suits it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any, Literal, TypeAlias

from markscheme.checkers.choice import gold_options, labelled
from markscheme.lazy import regex
from markscheme.limits import LimitError
from markscheme.parsers.answers.gold import BadGoldError, gold_answer, gold_text
from markscheme.parsers.columns import cells_of, unpacked
from markscheme.parsers.math.vocabulary import FUNCTIONS, SYMBOL_WORDS

Shape: TypeAlias = Literal["math", "number", "letter", "words", "unusable"]

_OPERATOR = regex(r"[\\^=+*<>]")
_WORD = regex(r"[^\W\d_]{3,}")
_QUANTITY = regex(r"[-$\d.,/]+(?: [a-z/]+)*")
_SHORT_NAME = regex(r"[A-Z][a-z]|[A-Z][+#]+|\W*[\u3040-\ud7af].*")
_YEAR = regex(r"(?:1\d|20)\d\d(?:s|[,.]|[-–]\d+)?")
_ANSWER = regex(r"[\w.,'%$/^+*()-]+(?: [\w.,'%$/^+*()-]+){0,5}|[^\n]*\\[a-z]{2}[^\n]*")


def shape_of(gold: Any) -> Shape:
    if isinstance(gold, dict):  # aliases, as in TriviaQA
        return "words"
    return _shape(answer_in(gold))


def answer_in(gold: Any) -> str:
    """Empty if the gold is unusable."""
    try:
        return _answer(gold_text(gold))
    except (BadGoldError, LimitError):
        return ""


def is_text(gold: Any) -> bool:
    """Whether a gold is words or aliases, with no other golds beside it to go by."""
    if isinstance(gold, list) and gold and all(isinstance(item, str) for item in gold):
        return all(map(_YEAR.fullmatch, gold)) or any(map(is_text, gold))
    return shape_of(gold) == "words" or bool(_SHORT_NAME.fullmatch(answer_in(gold)))


def is_short_answer(gold: Any) -> bool:
    """A value or a few words, and so neither a program nor a sample reply."""
    if isinstance(gold, list):
        return bool(gold) and all(map(is_short_answer, gold))
    return bool(_ANSWER.fullmatch(answer_in(gold)[:200]))


def choice_of(gold: Any, columns: Mapping[str, Any], column: str = "choices") -> tuple[Any, Any]:
    """The gold, with an index made a letter as MMLU needs, and the row's options or None."""
    if not (options := _options_in(columns.get(column))):
        options = options_for(gold, cells_of(columns).get("options"))
        if not options or answer_in(gold) in dict(labelled(options)).values():
            return gold, options
    return labelled(options)[int(gold)][0] if _is_index(gold, options) else gold, options


def _options_in(cell: Any) -> Any:
    """A list of options or a dict by letter, or else None."""
    if isinstance(cell, dict) and {"label", "text"} <= cell.keys():  # as in ARC
        return dict(zip(cell["label"], cell["text"], strict=True))
    options = cell.tolist() if hasattr(cell, "tolist") else cell
    return options if isinstance(options, list | tuple | dict) and options else None


def options_for(gold: Any, cell: Any) -> Any:
    """The options in a cell that may hold something else, if the gold is one of them."""
    options = _options_in(unpacked(cell))
    texts = options.values() if isinstance(options, Mapping) else options or ()
    if len(texts) < 2 or not all(isinstance(text, str | int | float) for text in texts):
        return None
    table, answer = dict(labelled(options)), answer_in(gold)
    if any(len(label) != 1 for label in table):
        return None
    letters = gold_options(answer.upper() if len(answer) == 1 else answer)
    is_among = answer in (*table, *table.values()) or (
        letters and table.keys() >= set(letters.labels)
    )
    return options if is_among or _is_index(gold, options) else None


def _is_index(gold: Any, options: Any) -> bool:
    is_whole = isinstance(gold, Integral) and not isinstance(gold, bool)
    return is_whole and 0 <= gold < len(table := labelled(options)) and not table[0][0].isdigit()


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
