"""The instructions in a row, in the shapes in which data sets ship them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from markscheme.checkers.instructions.arguments import filled, read_arguments, types_of
from markscheme.checkers.instructions.units import Rule
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import cells_of, is_blank, unpacked
from markscheme.settings import check_known

_NESTS = ("verifier_metadata", "reward_model", "ground_truth")
_IDS = ("instruction_id_list", "instruction_id")
COLUMNS = (*_IDS, "kwargs", "grading_mode", *_NESTS)

# For each of Tulu 3's functions: our instruction, and Tulu's names for arguments where they differ.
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
    """Whether the row has any. In a table of several kinds, other rows may have an empty list."""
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
        return [_tulu_instruction(listing, rules)], False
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
    instructions = [
        Instruction(name, rules[name], read_arguments(name, rules[name], given))
        for name, given in zip(ids, listed, strict=True)
    ]
    return instructions, mode == "fraction"


def _listing(columns: Mapping[str, Any], gold: Any) -> Mapping[str, Any] | None:
    """The mapping that lists the instructions. It may be the gold, as some hosts pass no more."""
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


def _tulu_instruction(row: Mapping[str, Any], rules: Mapping[str, Rule]) -> Instruction:
    """Tulu's rows have every function's arguments, so only those that the rule takes are read."""
    check_known(row["func_name"], _TULU, "there is no rule for the func_name")
    name, renamed = _TULU[row["func_name"]]
    given = _TULU_DEFAULTS | filled(row)
    arguments = {
        key: given.get(renamed.get(key) or _TULU_BY_TYPE.get(kind, key))
        for key, kind in types_of(rules[name]).items()
    }
    return Instruction(name, rules[name], read_arguments(name, rules[name], arguments))
