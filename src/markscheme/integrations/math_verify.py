"""math-verify's `parse` and `verify` on our checker. An option that we cannot honour raises."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markscheme.checkers.math.gold import read_gold
from markscheme.checkers.math.verify import verify_math
from markscheme.lazy import sealed
from markscheme.limits import MAX_WORKER_TASKS, WORKER_SECONDS, LimitError
from markscheme.parsers.answers.final import last_mark
from markscheme.parsers.answers.found import Kind, Wanted
from markscheme.parsers.answers.marks import boxes
from markscheme.parsers.answers.normal import normalised
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.answers.reader import read_answer
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Listing, Relation, Text, variables
from markscheme.parsers.replies import NoAnswerError, after_thinking
from markscheme.types import Verdict

__all__ = [
    "ExprExtractionConfig",
    "LatexExtractionConfig",
    "LatexNormalizationConfig",
    "StringExtractionConfig",
    "parse",
    "verify",
]

_UNEQUAL = set("<≤>≥≠")
_LATEX = re.compile(r"[$\\]")
_MALFORMED = re.compile(r"\\[dt]?frac\s*(?:\{[^{}]*\}\s*)?[^{\s]|sqrt\s*[^{\[\s]|\^\s*\(")
"""An operator whose arguments lack their braces."""


def _require(name: str, value: object, *honoured: object) -> None:
    if value not in honoured:
        raise ValueError(
            f"{name}={value!r} cannot be honoured; use {' or '.join(map(repr, honoured))}"
        )


@dataclass(frozen=True)
class LatexNormalizationConfig:
    """latex2sympy2_extended's `NormalizationConfig`, which may be passed in its place."""

    basic_latex: bool = True
    units: bool = False
    malformed_operators: bool = False
    nits: bool = False
    """Either value gives what math-verify gives: it reads `.5` with or without this."""
    boxed: str = "all"
    equations: bool = False
    """Deprecated in math-verify, whose parser, like ours, reads a chain of equations anyway."""


@dataclass(frozen=True)
class LatexExtractionConfig:
    try_extract_without_anchor: bool = True
    boxed_match_priority: int = 50
    normalization_config: LatexNormalizationConfig = LatexNormalizationConfig(
        units=True, malformed_operators=True, nits=True
    )

    def __post_init__(self) -> None:
        _require("boxed_match_priority", self.boxed_match_priority, 0, 50)
        for name, honoured in (("basic_latex", True), ("units", True), ("boxed", "all")):
            given = getattr(self.normalization_config, name, None)
            _require(f"normalization_config.{name}", given, honoured)


@dataclass(frozen=True)
class ExprExtractionConfig:
    try_extract_without_anchor: bool = True


@dataclass(frozen=True)
class StringExtractionConfig:
    strings: tuple[str, ...] = ("A", "B", "C", "D")
    try_extract_without_anchor: bool = True
    lowercase: bool = True


Config = LatexExtractionConfig | ExprExtractionConfig | StringExtractionConfig


class Parsed(str):
    """An answer's text, with the response in which `verify` looks again once it has the gold."""

    response: str


@sealed
def parse(
    pred: str | float | None,
    extraction_config: Sequence[Config] = (LatexExtractionConfig(), ExprExtractionConfig()),
    fallback_mode: str = "first_match",
    extraction_mode: str = "any_match",
    parsing_timeout: int | None = 5,
    raise_on_error: bool = False,
) -> list[Parsed]:
    """The final answer in a list, or an empty list. It is text; `to_sympy` makes SymPy of it.

    Only the final answer is ever a match. If it is not readable, "any_match" goes on to the next
    config, and `fallback_mode` says whether its text is returned when none can read it.
    """
    _require("fallback_mode", fallback_mode, "first_match", "no_fallback")
    _require("extraction_mode", extraction_mode, "first_match", "any_match")
    _check_timeout("parsing_timeout", parsing_timeout)
    for config in extraction_config:
        if not isinstance(config, Config):
            raise TypeError(f"import {type(config).__name__} from {__name__}")
    unreadable = []
    for config in extraction_config:
        try:
            found = _extract(after_thinking("" if pred is None else str(pred)), config)
            if not found:
                continue
            if isinstance(config, StringExtractionConfig) or _is_readable(found):
                return [found]
        except NoAnswerError:
            continue
        except LimitError:
            if raise_on_error:
                raise
            continue
        unreadable.append(found)
        if extraction_mode == "first_match":
            break
    return unreadable[:1] if fallback_mode == "first_match" else []


def _is_readable(text: str) -> bool:
    return not isinstance(read_math(text), Text)


def _extract(reply: str, config: Config) -> Parsed | None:
    if not config.try_extract_without_anchor:
        if not last_mark(reply, normalised(reply), Wanted("formula")):
            return None
    if isinstance(config, StringExtractionConfig):
        return _extract_string(reply, config)
    if isinstance(config, LatexExtractionConfig):
        return _extract_latex(reply, config)
    text = _answer(reply, "formula")
    return None if "\\" in text else _parsed(text, reply)


def _answer(reply: str, kind: Kind) -> str:
    found = read_answer(reply, Wanted(kind))
    if found.why:
        raise NoAnswerError(found.why)
    return found.offered


def _extract_latex(reply: str, config: LatexExtractionConfig) -> Parsed | None:
    if not _LATEX.search(reply):
        return None
    if config.boxed_match_priority == 0 and (box := next(boxes(reply), None)):
        reply = reply[: box.end]
    text = _answer(reply, "formula")
    if not config.normalization_config.malformed_operators and _MALFORMED.search(text):
        return None
    return _parsed(text, reply)


def _extract_string(reply: str, config: StringExtractionConfig) -> Parsed | None:
    is_choice = all(read_options(string) for string in config.strings)
    text = _answer(reply, "choice" if is_choice else "words")
    if is_choice and (options := read_options(text)):
        text = "".join(options.labels)
    fold = str.lower if config.lowercase else str
    return _parsed(fold(text), fold(text)) if fold(text) in map(fold, config.strings) else None


def _parsed(text: str, response: str) -> Parsed:
    parsed = Parsed(text)
    parsed.response = response
    return parsed


def verify(
    gold: Any,
    target: Any,
    float_rounding: int = 6,
    numeric_precision: int = 15,
    strict: bool = True,
    allow_set_relation_comp: bool = False,
    timeout_seconds: int | None = 5,
    raise_on_error: bool = False,
) -> bool:
    """Whether any target equals any gold. Each is a result of `parse`, text, or a SymPy object."""
    _require("float_rounding", float_rounding, 6)
    _require("numeric_precision", numeric_precision, 15)
    _require("strict", strict, True)
    _check_timeout("timeout_seconds", timeout_seconds)
    golds, targets = (side if isinstance(side, list) else [side] for side in (gold, target))
    for expected in map(_latex, golds):
        for given in targets:
            response = getattr(given, "response", None) or f"<answer>{_latex(given)}</answer>"
            verdict = verify_math(response, gold=expected)
            if verdict.past_limit and raise_on_error:
                raise LimitError(verdict.reason)
            if verdict and (allow_set_relation_comp or not _relation_for_set(expected, verdict)):
                return True
    return False


def _relation_for_set(gold: str, verdict: Verdict) -> bool:
    """Whether an inequality, such as `1 < x < 2`, was accepted for a set, such as `(1, 2)`."""
    expected = read_gold(gold).tree
    if variables(expected) or verdict.answer == gold:
        return False
    answer = read_math(verdict.answer or "")
    parts = answer.args if isinstance(answer, Listing) else [answer]
    return any(isinstance(part, Relation) and set(part.signs) & _UNEQUAL for part in parts)


def _latex(value: Any) -> str:
    if isinstance(value, str | int | float):
        return str(value)
    import sympy

    return str(sympy.latex(value))


def _check_timeout(name: str, seconds: float | None) -> None:
    if seconds is not None and 0 < seconds < MAX_WORKER_TASKS * WORKER_SECONDS:
        raise ValueError(
            f"{name}={seconds} cannot be honoured; fixed limits bound each check instead"
        )
