"""The value that a sentence asserts, as against the givens that it repeats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markscheme.lazy import regex
from markscheme.parsers.answers.beside import Beside, retagged, with_words
from markscheme.parsers.answers.found import Found, Wanted
from markscheme.parsers.answers.stance import with_stance
from markscheme.parsers.answers.tokens import PUNCTUATION, Token, seen, shape
from markscheme.parsers.lexicon import is_unspaced
from markscheme.parsers.math import vocabulary
from markscheme.parsers.math.number_words import CARDINALS, read_number_words
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Text
from markscheme.parsers.phrases import leading_verdict, named_in

# How firmly a sentence puts a value forward, by the shape of what leads up to it.
_GIVEN, _INCIDENTAL, _OBJECT, _EQUATED, _PREDICATE = range(5)
_STANDINGS = (
    (regex(r"there link value $"), _EQUATED),  # "there are 9 ways"
    (regex(r"(?:link|colon|option|marker) \w+ $"), _PREDICATE),  # "the area is 12"
    (regex(r"(?:preposition|to|article|if|numbered) \w+ $"), _GIVEN),  # "from 8 options"
    (regex(r"relation $"), _EQUATED),  # "so x = 5"
    (regex(r"\b(?:if|to) (?:\w+ ){2,3}$"), _INCIDENTAL),  # "after giving away 7"
)
_UNWEIGHED = ("filler", "about", "bold", "not", "minus", "hedge", "bound")
_NUMBERED = vocabulary.words("step equation case day week grade page row round figure part")
_VALUES = ("value", "relation", "equation")
_JOINED = regex(r"(?:value|relation) (?:(?:comma )?(?:and|or) |(?P<listed>comma ))$")
_NOT_WORKING = regex(r"[<>≤≥≠]|!=|\\(?:[lgn]eq|[lgn]e\b|not)|[^\\{], | or ")
_CALCULATOR_NOTE = regex(r"<<[^<>]{1,80}>>")  # as GSM8K writes them


class _Rank(NamedTuple):
    """How likely a value is to be the answer. The fields are compared in order."""

    clause: int
    """Each "so" starts a later one. A value within a reason has 0."""
    bold: bool
    more_than_given: bool
    in_digits: bool
    standing: int


def stated(text: str, sentence: list[Token], wanted: Wanted, lead: str = "") -> Found | None:
    """The value that `sentence` asserts, or None if it has none of the wanted kind.

    `lead` is the role of the words that announced the sentence, if any did.
    """
    if wanted.kind == "words":
        return _stated_words(text, sentence)
    opening = [Token(lead, "", sentence[0].start, sentence[0].start)] if lead else []
    tokens = _joined(retagged(opening + _with_spelled(sentence), text, wanted))
    if not (ranks := dict(_ranked(tokens, wanted))):
        return None
    top = max(ranks.values())
    places = [place for place, rank in ranks.items() if rank == top]
    answers = [_answer_at(text, tokens, place, wanted) for place in places[-8:]]
    found, is_firm = answers[-1], top.standing >= _EQUATED
    if wanted.kind == "parts":
        parts = ", ".join(answer.text for answer in answers)
        return found._replace(text=parts, span=(answers[0].span[0], found.span[1]))
    parallel = re.search(r"\b(?:and|or|but) ", shape(tokens[places[0] : places[-1]]))
    if len({answer.text for answer in answers}) > 1 and (parallel or not is_firm):
        return found._replace(stance="not understood", why="the statement gives several values")
    if not is_firm and "not " in shape(tokens[: places[-1]]).rpartition("comma")[2]:
        return found._replace(stance="not understood", why="the statement is a negative one")
    return found


def _answer_at(text: str, tokens: list[Token], place: int, wanted: Wanted) -> Found:
    value = tokens[place]
    before = [token for token in tokens[:place] if token.role != "bold"]
    after = [token for token in tokens[place + 1 :] if token.role != "bold"]
    written = _CALCULATOR_NOTE.sub("", value.text)
    if wanted.kind in ("number", "quantity"):
        written = _result_of(written)
    if len(after) > 1 and after[0].text in ("out of", "in") and after[1].role == "value":
        if re.search("probabilit|chance|fraction", text[tokens[0].start : value.start]):
            written, after = f"({written})/({after[1].text})", after[2:]
    found = Found(written, (value.start, value.end), "statement")
    found, beside = with_words(found, Beside(text, before, after, []), wanted)
    return with_stance(found, beside, wanted)


def _ranked(tokens: list[Token], wanted: Wanted) -> Iterator[tuple[int, _Rank]]:
    """The position and rank of each value, except for those in premises, asides and reasons."""
    premise_ends = _premise_end(tokens)
    clause, bold, in_reason, aside_ends = 1, False, False, ""
    for place, (previous, token) in enumerate(pairwise([tokens[0], *tokens])):
        if token.role == "bold":
            bold = not bold
        elif aside_ends:
            if token.text == aside_ends:
                aside_ends = ""
        elif token.text == "(" or (previous.text, token.text) == (",", "who"):
            aside_ends = ")" if token.text == "(" else ","
        elif token.role == "so" and (previous.role in ("comma", "and") or " " in token.text):
            clause, in_reason = clause + 1, False
        elif token.role == "reason" and place > premise_ends and token.text not in ("that", "who"):
            in_reason = True
        elif token.role in _VALUES and place >= premise_ends:
            standing = _standing(tokens, place, wanted)
            if standing == _PREDICATE or not in_reason:
                in_digits = standing == _PREDICATE or not token.text[:3].isalpha()
                own_clause = 0 if in_reason else clause
                yield place, _Rank(own_clause, bold, standing > _GIVEN, in_digits, standing)


def _premise_end(tokens: list[Token]) -> int:
    """Where "Since x is 3, and with 4 suits," ends."""
    end, is_premise = 0, None
    for place, token in enumerate(tokens[:-1]):
        if is_premise and token.role == "comma" and token.text not in "()":
            end, is_premise = place, None
        elif is_premise is None and token.role not in ("so", "comma", "and", "but", "bold"):
            is_premise = token.role in ("if", "reason", "preposition", "times")
            is_premise = is_premise or token.text.endswith("ing")
    return end


def _standing(tokens: list[Token], place: int, wanted: Wanted) -> int:
    if tokens[place].text[0] in "=≈" or _ends_with_its_verb(tokens):
        return _PREDICATE
    roles = []
    for token in tokens[max(place - 8, 0) : place + 1]:
        if token.text == "there":
            roles.append("there ")
        elif token.text in _NUMBERED:
            roles.append("numbered ")
        elif token.role not in _UNWEIGHED and (token.role != "option" or wanted.kind == "choice"):
            roles.append(f"{token.role} ")
    if tokens[place - 1].text == "in" and "ways" in (t.text for t in tokens[place + 1 : place + 3]):
        return _EQUATED
    if re.match(r"(?:link )?(?:right|answer) ", shape(seen(tokens[place + 1 : place + 5]))):
        return _PREDICATE  # "B is correct"
    if len(roles) == 2 and roles[0] == "answer ":  # the subject of "Answer: 2 tickets cost $12"
        return _INCIDENTAL
    lead = "".join(roles)
    return next((standing for pattern, standing in _STANDINGS if pattern.search(lead)), _OBJECT)


def _ends_with_its_verb(tokens: list[Token]) -> bool:
    """As in Japanese and Korean, where the givens come first and the last value is asserted."""
    last = tokens[-2] if tokens[1:] and tokens[-1].role == "stop" else tokens[-1]
    return last.role in ("link", "verb") and is_unspaced(last.text[:1])


def _with_spelled(tokens: list[Token]) -> list[Token]:
    """The tokens, with each number in words, such as "fifty two", as one value."""
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        token, used = tokens[index], 1
        if token.text.partition("-")[0] in CARDINALS:
            ahead = [re.split("[- ]", each.text) for each in tokens[index : index + 16]]
            words = [word for each in ahead for word in each]
            _, count = read_number_words(words) or (0, 0)
            # The number must end where a token does, and not inside "two-thirds-full".
            used = next((n for n in range(1, 17) if sum(map(len, ahead[:n])) == count), 0)
            if used:
                end = tokens[index + used - 1].end
                token = Token("value", " ".join(words[:count]), token.start, end)
        result.append(token)
        index += used or 1
    return result


def _joined(tokens: list[Token]) -> list[Token]:
    """Values with only a comma, an "and" or an "or" between them are one answer."""
    result: list[Token] = []
    for token in tokens:
        if token.role in _VALUES and (run := _JOINED.search(shape(result[-3:]))):
            size = run[0].count(" ")
            first, lead = result[-size], result[-size - 1 : -size]
            is_given = any(
                t.role in ("preposition", "if", "reason") or t.text in _NUMBERED for t in lead
            )
            if not (run["listed"] and (is_given or result[-1].text in "();，")):
                joiner = " or " if result[-1].role == "or" else ", "
                token = Token(first.role, first.text + joiner + token.text, first.start, token.end)
                del result[-size:]
        result.append(token)
    return result


def _result_of(text: str) -> str:
    """In prose, `a + b = 11` reports 11. A chain that can be read stays whole, to be checked."""
    working, sign, result = text.rpartition("=")
    if not sign or _NOT_WORKING.search(text):
        return text
    named = "=" not in working and re.search(r"(?<![\\a-zA-Z])[a-zA-Z]", working)
    if named or isinstance(read_math(text), Text):
        return re.sub(r"\\end\{\w+\*?\}|\\[)\]]", "", result).strip(" \n$")
    return text


def _stated_words(text: str, sentence: list[Token]) -> Found | None:
    """An opening yes or no, the words in bold, the predicate, or a closing word such as "east"."""
    words = [token for token in sentence if token.role not in PUNCTUATION]
    node = read_math(text[sentence[0].start : sentence[-1].end][:1000])
    if isinstance(node, Text) and (verdict := leading_verdict(node.text)):
        return Found(verdict, (words[0].start, words[0].end), "statement")
    if any(token.role in ("not", "or") or token.text == "whether" for token in sentence):
        return None
    bold = [(a.end, b.start) for a, b in pairwise(t for t in sentence if t.role == "bold")]
    predicates = [(b.start, words[-1].end) for a, b in pairwise(words[-9:]) if a.role == "link"]
    spans = bold if len(bold) == 1 else predicates[-1:]
    if spans:
        span = spans[0]
        said = named_in(text[slice(*span)]) or text[slice(*span)]
    else:
        span = words[-3:][0].start, words[-1].end
        said = named_in(text[slice(*span)]) or ""
    return Found(said, span, "statement") if said else None
