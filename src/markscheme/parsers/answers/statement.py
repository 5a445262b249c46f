"""The value that a sentence asserts, as opposed to the givens that it repeats."""

from __future__ import annotations

import re
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from markscheme.parsers.answers.mentions import Mention, mentions
from markscheme.parsers.answers.sentences import MATH_SPAN
from markscheme.parsers.answers.thinking import NoAnswerError
from markscheme.parsers.math.number_words import SCALES
from markscheme.parsers.math.units import POWERS_AFTER, POWERS_BEFORE, unit_name
from markscheme.parsers.math.vocabulary import words


class Kind(Enum):
    """What sort of thing the gold is. Extraction may know this, but never the gold's value."""

    NUMBER = auto()
    QUANTITY = auto()
    FORMULA = auto()
    PARTS = auto()
    CHOICE = auto()
    WORDS = auto()


class _Role(IntEnum):
    """How firmly a sentence puts a value forward."""

    GIVEN = auto()  # "from 8 options"
    OBJECT = auto()  # "she sells 36 loaves"
    EQUATED = auto()  # "so x = 5", "there are 9 ways"
    PREDICATE = auto()  # "the area is 12"


class Asserted(NamedTuple):
    text: str
    doubt: str = ""
    """Why the sentence cannot be reduced to one value, if it cannot."""


_LINKS = words(
    "is are was were be been equals = : ： ⇒ ⟹ → => get gets obtain gives giving yields becomes "
    "remains totals"
)
_LINKING_PAIRS = words("equal equivalent simplifies reduces evaluates rounds comes amounts total")
_FILLERS = words(
    "approximately approx about roughly around exactly just only simply indeed therefore thus "
    "then still now currently also either actually precisely"
)
_PREPOSITIONS = words(
    "of from for in with by than at per on into among after before the each all every to over "
    "across between within during those these its his her their and step equation case when if"
)
_BOUNDS = words("than least most above below over under almost nearly beyond exceeds")
_NEGATIONS = words("not never isn't aren't wasn't cannot can't won't doesn't don't didn't")
_CHANGES_VALUE = {*SCALES, *POWERS_AFTER, "percent", "degrees", "factorial"}
_ARITHMETIC = words("plus minus divided multiplied negative twice half root")
_OPENING = re.compile(
    r"(?:[\W_]*(?:therefore|thus|so|hence|then|finally|now|and|but|yes)\b)*[\s,*]*"
    r"(?:since|because|as|with|if|after|when|for|given|at|in|using|from|out of|[a-z]+ing)\b",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    rf"{MATH_SPAN}|(?P<aside>\s\((?!or\b)(?=[^()]*(?:[a-z]{{2}} |i\.e| [a-z]{{4}}))[^()]*\))"
    r"|(?P<conclusion>[,;] (?:and )?(?:so|thus|hence|therefore)\b|，(?:所以|因此|故)"
    r"|,? which (?=rounds|simplifies|reduces|gives|means))"
    r"|(?P<reason>,? (?:because|since|which|where)\b|, as\b|，因为)|(?P<comma>, )"
)
_NEGATIVE = re.compile(r"\b(?:no|not|never|cannot|impossible)\b|n't", re.IGNORECASE)
_DENIED = re.compile(r"(?:is|was|would be) (?:not|wrong|incorrect|impossible)\b")


def asserted_value(sentence: str, kind: Kind) -> Asserted | None:
    """None if the sentence mentions no value of this kind."""
    for clause in _main_clauses(sentence):
        found = [m for m in mentions(clause) if m.numeric or kind is Kind.FORMULA]
        if found:
            return _choose(found, clause, kind)
    return None


def _main_clauses(sentence: str) -> list[str]:
    """What the sentence concludes, without its premises and reasons; the last conclusion first."""
    clauses, start = [""], 0
    in_premise, in_reason = _OPENING.match(sentence) is not None, False
    for match in _CLAUSE_BREAK.finditer(sentence):
        if match.lastgroup is None or (match.lastgroup == "comma" and not in_premise):
            continue
        if not in_reason:
            clauses[-1] += sentence[start : match.start()]
        start = match.end()
        if match.lastgroup == "comma":
            opening = _OPENING.match(clauses[-1])
            if opening and not _inside_brackets(clauses[-1]):
                clauses[-1], in_premise = "", _OPENING.match(sentence, start) is not None
            else:
                clauses[-1] += ", "
        elif match.lastgroup == "conclusion":
            clauses.append("")
            in_premise = in_reason = False
        elif match.lastgroup == "reason" and not in_premise:
            in_reason = True
        elif match.lastgroup == "reason":
            clauses[-1] += match[0]
    if not in_reason:
        clauses[-1] += sentence[start:]
    return clauses[::-1]


def _inside_brackets(text: str) -> bool:
    return text.count("(") + text.count("[") > text.count(")") + text.count("]")


def _choose(found: list[Mention], clause: str, kind: Kind) -> Asserted:
    partly_bold = not all(mention.bold for mention in found)
    ranks = [(m.bold and partly_bold, *_standing(m)) for m in found]
    top = max(ranks)
    chosen = [mention for mention, rank in zip(found, ranks, strict=True) if rank == top]
    last = chosen[-1]
    lead = [word for word in last.before if word not in _FILLERS][-3:]
    if _NEGATIONS.intersection(lead) or lead[-1:] == ["nor"] or _DENIED.match(" ".join(last.after)):
        raise NoAnswerError(f"the response denies {last.text[:40]}, and gives nothing instead")
    if kind is Kind.PARTS:
        return Asserted(", ".join(_with_unit(mention, kind) for mention in chosen))
    rivals = found[found.index(chosen[0]) + 1 : found.index(last) + 1]
    parallel = any({"and", "but", "while"} & set(m.before) for m in rivals)
    if len({m.text for m in chosen}) > 1 and (parallel or top[-1] < _Role.EQUATED):
        return Asserted(clause.strip(), "the statement gives several values")
    if any({"or", "maybe", "perhaps"} & set(m.before[-3:]) for m in found[1:]):
        return Asserted(clause.strip(), "the statement offers alternatives")
    if top[-1] < _Role.EQUATED and _NEGATIVE.search(clause.partition(last.text)[0]):
        return Asserted(clause.strip(), "the statement is a negative one")
    if _qualified(last, lead):
        return Asserted(clause.strip(), "words in the statement change or bound its value")
    return Asserted(_with_unit(last, kind))


def _standing(mention: Mention) -> tuple[bool, bool, _Role]:
    role = _role(mention)
    plain = not mention.spelled or role is _Role.PREDICATE
    return role > _Role.GIVEN and mention.numeric, plain, role


def _role(mention: Mention) -> _Role:
    before = [word for word in mention.before if word not in _FILLERS | _NEGATIONS]
    last = before[-1] if before else ""
    if last in _LINKS or last[-1:] in ("是", "为") or mention.text[0] in "=≈":
        existential = before[-2:-1] == ["there"] and "=" not in mention.text
        return _Role.EQUATED if existential else _Role.PREDICATE
    if last in ("to", "of") and _LINKING_PAIRS.intersection(before[-3:-1]):
        return _Role.PREDICATE
    if last in _PREPOSITIONS:
        return _Role.OBJECT if last == "and" else _Role.GIVEN
    return _Role.EQUATED if "=" in mention.text else _Role.OBJECT


def _qualified(mention: Mention, lead: list[str]) -> bool:
    following = [word.lower() for word in mention.after[:2]]
    if lead and (lead[-1] in _BOUNDS | _ARITHMETIC or lead[-2:] in (["up", "to"], ["root", "of"])):
        return True
    if following in (["or", "more"], ["or", "less"], ["or", "fewer"], ["or", "so"]):
        return True
    operator = following in (["times"], ["over"], ["to", "the"]) and len(mention.after) > 1
    return operator or bool(_ARITHMETIC.intersection(following[:1]))


def _with_unit(mention: Mention, kind: Kind) -> str:
    """The mention, with the words after it that scale it or give its unit."""
    kept = [_result_of(mention.text) if kind in (Kind.NUMBER, Kind.QUANTITY) else mention.text]
    for word in mention.after:
        lower = word.lower()
        measures = lower != "in" and (unit_name(word) or lower in POWERS_BEFORE or lower == "per")
        if not (
            lower in _CHANGES_VALUE or lower in ("am", "pm") or (measures and kind is Kind.QUANTITY)
        ):
            break
        kept.append(word)
    return " ".join(kept[:-1] if kept[-1] == "per" else kept)


def _result_of(text: str) -> str:
    """In prose, `a + b = 11` reports 11. A longer chain stays whole, to have its links checked."""
    left, sign, right = text.partition("=")
    simple = sign and not re.search(r"[=<>,]| (?:or|and) |\\[lg]e|\\ne", left + right)
    return right.strip(" $") if simple and re.search(r"(?<![\\a-zA-Z])[a-zA-Z]", left) else text
