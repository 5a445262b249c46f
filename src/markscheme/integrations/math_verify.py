"""math-verify's `parse` and `verify` on our checker. An option that we cannot honour raises."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markscheme.checkers.math.verify import verify_math
from markscheme.limits import LimitError
from markscheme.parsers.answers.boxes import last_boxes
from markscheme.parsers.answers.final import final_answer
from markscheme.parsers.answers.found import Kind
from markscheme.parsers.answers.markers import last_marker
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.answers.thinking import NoAnswerError, after_thinking
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Text

__all__ = [
    "ExprExtractionConfig",
    "LatexExtractionConfig",
    "StringExtractionConfig",
    "parse",
    "verify",
]

_SLOWEST_SECONDS = 2
_LATEX = re.compile(r"[$\\]")


def _only(name: str, value: object, *honoured: object) -> None:
    if value not in honoured:
        raise ValueError(
            f"{name}={value!r} cannot be honoured; use {' or '.join(map(repr, honoured))}"
        )


@dataclass(frozen=True)
class LatexExtractionConfig:
    try_extract_without_anchor: bool = True
    boxed_match_priority: int = 50
    normalization_config: None = None

    def __post_init__(self) -> None:
        _only("boxed_match_priority", self.boxed_match_priority, 0, 50)
        _only("normalization_config", self.normalization_config, None)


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
    """The answer. It keeps its response, where `verify` looks again knowing the gold's kind."""

    response: str


def parse(
    pred: str,
    extraction_config: Sequence[Config] = (LatexExtractionConfig(), ExprExtractionConfig()),
    fallback_mode: str = "first_match",
    extraction_mode: str = "any_match",
    parsing_timeout: int | None = 5,
    raise_on_error: bool = False,
) -> list[Parsed]:
    """The final answer in a list, or an empty list. It is text; `to_sympy` makes SymPy of it."""
    _only("fallback_mode", fallback_mode, "first_match", "no_fallback")
    _only("extraction_mode", extraction_mode, "first_match", "any_match")
    _check_timeout("parsing_timeout", parsing_timeout)
    for config in extraction_config:
        if not isinstance(config, Config):
            raise TypeError(f"import {type(config).__name__} from {__name__}")
        try:
            found = _extract(after_thinking(pred), config)
            if (
                found
                and fallback_mode == "no_fallback"
                and not isinstance(config, StringExtractionConfig)
            ):
                found = None if isinstance(read_math(found), Text) else found
        except NoAnswerError:
            continue
        except LimitError:
            if raise_on_error:
                raise
            continue
        if found:
            return [found]
    return []


def _extract(reply: str, config: Config) -> Parsed | None:
    box = last_boxes(reply)
    if not (config.try_extract_without_anchor or box or last_marker(reply)):
        return None
    if box and getattr(config, "boxed_match_priority", None) == 0:
        reply = reply[: box.end]
    if isinstance(config, StringExtractionConfig):
        is_choice = all(read_options(string) for string in config.strings)
        text = final_answer(reply, Kind.CHOICE if is_choice else Kind.WORDS).text
        text = options.letters if is_choice and (options := read_options(text)) else text
        fold = str.lower if config.lowercase else str
        if fold(text) not in map(fold, config.strings):
            return None
        text = reply = fold(text)
    else:
        text = final_answer(reply, Kind.FORMULA).text
        if not _LATEX.search(reply) if isinstance(config, LatexExtractionConfig) else "\\" in text:
            return None
    parsed = Parsed(text)
    parsed.response = reply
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
    _only("float_rounding", float_rounding, 6)
    _only("numeric_precision", numeric_precision, 15)
    _only("strict", strict, True)
    _check_timeout("timeout_seconds", timeout_seconds)
    golds, targets = (side if isinstance(side, list) else [side] for side in (gold, target))
    for expected in golds:
        for given in targets:
            response = (
                given.response if isinstance(given, Parsed) else f"<answer>{_latex(given)}</answer>"
            )
            verdict = verify_math(response, gold=_latex(expected))
            if verdict.past_limit and raise_on_error:
                raise LimitError(verdict.reason)
            if verdict:
                return True
    return False


def _latex(value: Any) -> str:
    if isinstance(value, str | int | float):
        return str(value)
    import sympy

    return str(sympy.latex(value))


def _check_timeout(name: str, seconds: float | None) -> None:
    if seconds is not None and 0 < seconds < _SLOWEST_SECONDS:
        raise ValueError(
            f"{name}={seconds} cannot be honoured; fixed limits bound each check instead"
        )
