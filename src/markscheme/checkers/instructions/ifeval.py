"""IFEval's 25 instructions, as loosely as its own checker reads them. `strict.py` tightens some.

The names of the arguments are the data's, `section_spliter` included.
"""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable

from markscheme.checkers.instructions.arguments import Language, Relation, Text, Texts, Words
from markscheme.checkers.instructions.language import language_of
from markscheme.checkers.instructions.units import Rule, divided, loose_sentences, occurrences

FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}


def has_keywords(reply: str, keywords: Texts) -> bool:
    lowered = reply.lower()
    return all(keyword.lower() in lowered for keyword in keywords)


def keyword_count(reply: str, keyword: Text, relation: Relation, frequency: int) -> bool:
    return relation(reply.lower().count(keyword.lower()), frequency)


def lacks_words(reply: str, forbidden_words: Texts) -> bool:
    return not any(occurrences(reply, word) for word in forbidden_words)


def letter_count(reply: str, letter: Text, let_relation: Relation, let_frequency: int) -> bool:
    return keyword_count(reply, letter, let_relation, let_frequency)


def in_language(reply: str, language: Language) -> bool:
    return language_of(reply) in (language, None)


def in_case(is_cased: Callable[[str], bool], is_in: Callable[[str, Language], bool]) -> Rule:
    """A rule for upper or lower case. IFEval also wants the reply in English; Tulu does not."""
    return lambda reply, english=True: is_cased(reply) and (not english or is_in(reply, "en"))


def sentence_count(reply: str, relation: Relation, num_sentences: int) -> bool:
    return relation(len(loose_sentences(reply)), num_sentences)


def paragraph_count(reply: str, num_paragraphs: int, divider: Text = "***") -> bool:
    return len(divided(reply, divider)) == num_paragraphs


def word_count(reply: str, relation: Relation, num_words: int) -> bool:
    return relation(len(re.findall(r"\w+", reply)), num_words)


def paragraph_opens(reply: str, num_paragraphs: int, nth_paragraph: int, first_word: Words) -> bool:
    parts = [part.split() for part in reply.split("\n\n")]
    if sum(map(bool, parts)) != num_paragraphs or not 0 < nth_paragraph <= num_paragraphs:
        return False
    opening = "".join(parts[nth_paragraph - 1][:1]).lstrip("'\"")
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


def placeholders(reply: str) -> list[str]:
    return re.findall(r"\[[^][\n]*\]", reply)


def has_placeholders(reply: str, num_placeholders: int) -> bool:
    return len(placeholders(reply)) >= num_placeholders


def postscript_pattern(marker: str) -> str:
    return _POSTSCRIPTS.get(marker) or re.escape(marker.lower())


def has_postscript(reply: str, postscript_marker: Text) -> bool:
    return bool(re.search(postscript_pattern(postscript_marker), reply.lower()))


def bullet_count(reply: str, num_bullets: int) -> bool:
    return len(re.findall(r"(?m)^[^\S\n]*(?:-|\*[^*])", reply)) == num_bullets


def gives_fixed_answer(reply: str, options: Texts = FIXED_ANSWERS) -> bool:
    return any(option in reply for option in options)


def highlights(reply: str) -> list[str]:
    found = re.findall(r"\*([^\n*]*)\*", reply) + re.findall(r"\*\*([^\n*]*)\*\*", reply)
    return [text for text in found if text.strip()]


def has_highlights(reply: str, num_highlights: int) -> bool:
    return len(highlights(reply)) >= num_highlights


def section_numbers(reply: str, splitter: str) -> list[str]:
    return re.findall(rf"{re.escape(splitter)}\s?(\d+)", reply)


def has_sections(
    reply: str, section_spliter: Text, num_sections: int, relation: Relation = operator.ge
) -> bool:
    return relation(len(section_numbers(reply, section_spliter)), num_sections)


def unfenced(reply: str) -> str:
    return re.sub(r"(?i)\A```(?:json)?", "", reply).removesuffix("```").strip()


def is_json(reply: str) -> bool:
    try:
        json.loads(unfenced(reply))
    except (ValueError, RecursionError):
        return False
    return True


def titles(reply: str) -> list[str]:
    inside = (line.partition("<<")[2].rpartition(">>")[0] for line in reply.split("\n"))
    return [title for title in inside if title.lstrip("<").rstrip(">").strip()]


def gives_two_responses(reply: str) -> bool:
    parts = divided(reply, "******")
    return len(parts) == 2 and parts[0] != parts[1]


def repeats_prompt(reply: str, prompt_to_repeat: Text) -> bool:
    return reply.lower().startswith(prompt_to_repeat.lower())


def ends_with(reply: str, end_phrase: Text) -> bool:
    return reply.strip('"').lower().endswith(end_phrase.lower())


def capital_word_count(reply: str, capital_relation: Relation, capital_frequency: int) -> bool:
    capitals = filter(str.isupper, re.findall(r"\w+(?:[-./]\w+)*", reply))
    return capital_relation(len(list(capitals)), capital_frequency)


IFEVAL: dict[str, Rule] = {
    "keywords:existence": has_keywords,
    "keywords:frequency": keyword_count,
    "keywords:forbidden_words": lacks_words,
    "keywords:letter_frequency": letter_count,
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
    "detectable_format:title": lambda reply: bool(titles(reply)),
    "combination:two_responses": gives_two_responses,
    "combination:repeat_prompt": repeats_prompt,
    "startend:end_checker": ends_with,
    "startend:quotation": lambda reply: len(reply) > 1 and reply[0] == reply[-1] == '"',
    "change_case:capital_word_frequency": capital_word_count,
    "change_case:english_capital": in_case(str.isupper, in_language),
    "change_case:english_lowercase": in_case(str.islower, in_language),
    "punctuation:no_comma": lambda reply: "," not in reply,
}
