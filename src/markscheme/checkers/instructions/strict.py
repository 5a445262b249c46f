"""Stricter rules for the IFEval instructions whose own checker can be met without keeping them."""

from __future__ import annotations

import json
import operator
import re

from markscheme.checkers.instructions import ifeval
from markscheme.checkers.instructions.arguments import Language, Relation, Text, Texts, Words
from markscheme.checkers.instructions.language import language_of
from markscheme.checkers.instructions.training import opens_with
from markscheme.checkers.instructions.units import (
    Rule,
    divided,
    has_content,
    lower_words,
    occurrences,
    paragraphs,
    sentences,
    words,
)

_COMMAS = frozenset(",，、､﹐﹑︐︑،‚⸴⹁")


def has_keywords(reply: str, keywords: Texts) -> bool:
    """There is a "cat" in "cats", and none in "education"."""
    return all(occurrences(reply, keyword, endings=True) for keyword in keywords)


def keyword_count(reply: str, keyword: Text, relation: Relation, frequency: int) -> bool:
    return relation(occurrences(reply, keyword, endings=True), frequency)


def in_language(reply: str, language: Language) -> bool:
    """The reply is put in lower case, since the detector skips words in capitals."""
    return language_of(reply.lower()) == language


def sentence_count(reply: str, relation: Relation, num_sentences: int) -> bool:
    return relation(len(sentences(reply)), num_sentences)


def paragraph_count(reply: str, num_paragraphs: int, divider: Text = "***") -> bool:
    parts = divided(reply, divider)
    return len(parts) == num_paragraphs and all(map(has_content, parts))


def word_count(reply: str, relation: Relation, num_words: int) -> bool:
    return relation(len(words(reply)), num_words)


def paragraph_opens(reply: str, num_paragraphs: int, nth_paragraph: int, first_word: Words) -> bool:
    parts = list(filter(has_content, paragraphs(reply)))
    if len(parts) != num_paragraphs or not 0 < nth_paragraph <= num_paragraphs:
        return False
    return opens_with(parts[nth_paragraph - 1], first_word)


def has_placeholders(reply: str, num_placeholders: int) -> bool:
    return sum(bool(words(text)) for text in ifeval.placeholders(reply)) >= num_placeholders


def has_postscript(reply: str, postscript_marker: Text) -> bool:
    """The marker must have content both before and after it."""
    pattern = rf"(?<!\w){ifeval.postscript_pattern(postscript_marker)}"
    before, *after = re.split(pattern, reply.lower(), maxsplit=1)
    return has_content(before) and any(map(has_content, after))


def bullet_count(reply: str, num_bullets: int) -> bool:
    bullets = re.findall(r"(?m)^[^\S\n]*[-*+•][^\S\n](.*)", reply)
    return sum(bool(words(text)) for text in bullets) == num_bullets


def gives_fixed_answer(reply: str, options: Texts = ifeval.FIXED_ANSWERS) -> bool:
    """It gives exactly one option. Another may occur only as a part of that one."""
    given = [option for option in options if occurrences(reply, option.rstrip(".") or option)]
    longest = max(given, key=len, default="")
    return bool(given) and longest in reply and all(option in longest for option in given)


def has_highlights(reply: str, num_highlights: int) -> bool:
    return sum(bool(words(text)) for text in ifeval.highlights(reply)) >= num_highlights


def has_sections(
    reply: str, section_spliter: Text, num_sections: int, relation: Relation = operator.ge
) -> bool:
    return relation(len(set(ifeval.section_numbers(reply, section_spliter))), num_sections)


def is_json(reply: str) -> bool:
    """It must be an object or an array. `parse_constant=int` refuses NaN and Infinity."""
    try:
        return isinstance(json.loads(ifeval.unfenced(reply), parse_constant=int), dict | list)
    except (ValueError, RecursionError):
        return False


def gives_two_responses(reply: str) -> bool:
    parts = divided(reply, "******")
    if len(parts) != 2 or not all(map(has_content, parts)):
        return False
    return lower_words(parts[0]) != lower_words(parts[1])


STRICT: dict[str, Rule] = {
    "keywords:existence": has_keywords,
    "keywords:frequency": keyword_count,
    "language:response_language": in_language,
    "length_constraints:number_sentences": sentence_count,
    "length_constraints:number_paragraphs": paragraph_count,
    "length_constraints:number_words": word_count,
    "length_constraints:nth_paragraph_first_word": paragraph_opens,
    "detectable_content:number_placeholders": has_placeholders,
    "detectable_content:postscript": has_postscript,
    "detectable_format:number_bullet_lists": bullet_count,
    "detectable_format:constrained_response": gives_fixed_answer,
    "detectable_format:number_highlighted_sections": has_highlights,
    "detectable_format:multiple_sections": has_sections,
    "detectable_format:json_format": is_json,
    "detectable_format:title": lambda reply: any(map(words, ifeval.titles(reply))),
    "combination:two_responses": gives_two_responses,
    "change_case:english_capital": ifeval.in_case(str.isupper, in_language),
    "change_case:english_lowercase": ifeval.in_case(str.islower, in_language),
    "punctuation:no_comma": lambda reply: _COMMAS.isdisjoint(reply),
}
