"""The instructions in a row, in the shapes in which data sets ship them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from markscheme.checkers.instructions.units import RELATIONS, Relation, Rule, known_languages, words
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import cells_of, is_blank, unpacked
from markscheme.parsers.plain import plain
from markscheme.settings import check_known

_NESTS = ("verifier_metadata", "reward_model", "ground_truth")
_IDS = ("instruction_id_list", "instruction_id")
COLUMNS = (*_IDS, "kwargs", "grading_mode", *_NESTS)

# Tulu 3's functions: the instruction, and Tulu's name for each argument that it calls otherwise.
_TULU: dict[str, tuple[str, dict[str, str]]] = {
    "verify_keywords": ("keywords:existence", {"keywords": "keyword_list"}),
    "verify_keyword_frequency": ("keywords:word_count_different_numbers", {"keyword": "word"}),
    "validate_forbidden_words": ("keywords:forbidden_words", {}),
    "verify_letter_frequency": ("keywords:letter_frequency", {}),
    "validate_response_language": ("language:response_language", {}),
    "verify_paragraph_count": ("length_constraints:number_paragraphs", {}),
    "validate_word_constraint": ("length_constraints:number_words", {}),
    "verify_sentence_constraint": ("length_constraints:number_sentences", {}),
    "validate_paragraphs": ("length_constraints:nth_paragraph_first_word", {"nth_paragraph": "i"}),
    "verify_postscript": ("detectable_content:postscript", {}),
    "validate_placeholders": ("detectable_content:number_placeholders", {}),
    "verify_bullet_points": ("detectable_format:number_bullet_lists", {}),
    "validate_title": ("detectable_format:title", {}),
    "validate_choice": ("detectable_format:constrained_response", {}),
    "validate_highlighted_sections": ("detectable_format:number_highlighted_sections", {}),
    "validate_sections": (
        "detectable_format:multiple_sections",
        {"section_spliter": "section_splitter"},
    ),
    "validate_json_format": ("detectable_format:json_format", {}),
    "validate_repeat_prompt": (
        "combination:repeat_prompt",
        {"prompt_to_repeat": "original_prompt"},
    ),
    "validate_two_responses": ("combination:two_responses", {}),
    "validate_uppercase": ("change_case:english_capital", {}),
    "validate_lowercase": ("change_case:english_lowercase", {}),
    "validate_frequency_capital_words": ("change_case:capital_word_frequency", {}),
    "validate_end": ("startend:end_checker", {}),
    "validate_quotation": ("startend:quotation", {}),
    "validate_no_commas": ("punctuation:no_comma", {}),
}
_TULU_BY_TYPE = {"int": "N", "Relation": "quantifier"}
_TULU_DEFAULTS = {"quantifier": "exactly", "divider": "* * *", "english": False}


class Instruction(NamedTuple):
    id: str
    rule: Rule
    arguments: dict[str, Any]


def holds_instructions(columns: Mapping[str, Any], gold: Any) -> bool:
    """In a table of several kinds, the other rows may have an empty list."""
    cells = cells_of(_listing(columns, gold) or {})
    return any(unpacked(cells.get(name)) for name in (*_IDS, "func_name"))


def read_instructions(
    columns: Mapping[str, Any], gold: Any, rules: Mapping[str, Rule]
) -> tuple[list[Instruction], bool]:
    """The instructions, and whether the row asks for the share of them that is kept.

    Raises:
        SetupError: An id is unknown.
        BadGoldError: There are none, or an argument is unusable.
    """
    if (listing := _listing(columns, gold)) is None:
        raise BadGoldError("the row has no instructions: no instruction_id_list, and no such gold")
    cells = cells_of(listing)
    if not (key := next((name for name in _IDS if name in cells), "")):
        return [_tulus(listing, rules)], False
    ids = unpacked(cells[key])
    if not isinstance(ids, list) or not ids:
        raise BadGoldError(f"{key} must be a list of one id or more, not {ids!r:.60}")
    for name in ids:
        if not isinstance(name, str) or name not in rules:
            check_known(name, rules, "there is no rule for the instruction")
    listed = unpacked(cells.get("kwargs", [None] * len(ids)))
    if not isinstance(listed, list) or len(listed) != len(ids):
        raise BadGoldError(f"kwargs must be a list with an entry for each of the {len(ids)} ids")
    if (mode := cells.get("grading_mode", "binary")) not in ("binary", "fraction"):
        raise BadGoldError(f"grading_mode must be binary or fraction, not {mode!r:.40}")
    pairs = zip(ids, listed, strict=True)
    return [_instruction(name, rules[name], own) for name, own in pairs], mode == "fraction"


def _listing(columns: Mapping[str, Any], gold: Any) -> Mapping[str, Any] | None:
    """The mapping that holds them. It may be the gold, which is all that some hosts pass on."""
    cells = cells_of(columns)
    if "instruction_id_list" in cells or isinstance(unpacked(cells.get("instruction_id")), list):
        return columns
    for nest in (gold, *map(cells.get, _NESTS)):
        while isinstance(nest := unpacked(nest), list) and len(nest) == 1:  # as in open-instruct
            nest = nest[0]
        if not isinstance(nest, Mapping):
            continue
        if any(not is_blank(nest.get(name)) for name in _IDS):
            return nest
        if str(nest.get("func_name")).startswith(("verify_", "validate_")):
            return nest
        if "ground_truth" in nest and (inner := _listing({}, nest["ground_truth"])):
            return inner
    return None


def _tulus(row: Mapping[str, Any], rules: Mapping[str, Rule]) -> Instruction:
    """Its rows have every function's arguments, so only those that the rule takes are read."""
    check_known(row["func_name"], _TULU, "there is no rule for the func_name")
    name, renamed = _TULU[row["func_name"]]
    given = _TULU_DEFAULTS | _filled(row)
    arguments = {
        key: given.get(renamed.get(key) or _TULU_BY_TYPE.get(_type_of(parameter), key))
        for key, parameter in _parameters(rules[name]).items()
    }
    return _instruction(name, rules[name], arguments)


def _instruction(name: str, rule: Rule, given: Any) -> Instruction:
    if not isinstance(given := {} if is_blank(given) else unpacked(given), Mapping):
        raise BadGoldError(f"the kwargs of {name} must be an object, not {given!r:.60}")
    parameters, arguments = _parameters(rule), _filled(given)
    for key, parameter in parameters.items():
        if key not in arguments:
            if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
                raise BadGoldError(f"{name} needs the argument {key}")
        elif read := _READERS.get(_type_of(parameter)):
            try:
                arguments[key] = read(arguments[key])
            except ValueError as error:
                raise BadGoldError(
                    f"{name}: {key} must be {error}, not {given[key]!r:.60}"
                ) from None
    takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())
    if not takes_any and (extra := sorted(arguments.keys() - parameters.keys())):
        raise BadGoldError(f"{name} takes no argument {extra[0]}")
    return Instruction(name, rule, arguments)


def _filled(given: Mapping[str, Any]) -> dict[str, Any]:
    """A table gives each instruction every argument, as null, and so makes floats of counts."""
    filled = {}
    for key, value in given.items():
        if not is_blank(value := plain(value)):
            filled[key] = int(value) if isinstance(value, float) and value.is_integer() else value
    return filled


@cache
def _parameters(rule: Rule) -> dict[str, inspect.Parameter]:
    """Those after the reply."""
    return dict(list(inspect.signature(rule).parameters.items())[1:])


def _type_of(parameter: inspect.Parameter) -> str:
    return str(getattr(parameter.annotation, "__name__", parameter.annotation))


def _count(value: Any) -> int:
    if isinstance(value, bool) or not str(value).strip().isdecimal():
        raise ValueError("a whole number")
    return int(value)


def _text(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if type(value) not in (str, int) or is_blank(value):
        raise ValueError("text")
    return str(value).strip()


def _verbatim(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list | tuple) or not value:
        raise ValueError("a list of texts")
    return list(map(_text, value))


def _words(value: Any) -> str:
    if not words(text := _text(value)):
        raise ValueError("a word or more")
    return text


def _relation(value: Any) -> Relation:
    if (name := _text(value).lower()) not in RELATIONS:
        raise ValueError(f"one of {', '.join(RELATIONS)}")
    return RELATIONS[name]


def _language(value: Any) -> str:
    if (code := _text(value).lower().partition("-")[0]) not in known_languages():
        raise ValueError("the code of a language that can be detected")
    return code


_READERS: dict[str, Callable[[Any], Any]] = {
    "int": _count,
    "Text": _text,
    "Verbatim": _verbatim,
    "Texts": _texts,
    "Words": _words,
    "Relation": _relation,
    "Language": _language,
}
"""By the annotation of a rule's parameter. Any other argument is passed as it is."""
