"""The value that a sentence asserts, as opposed to the givens that it repeats."""

from __future__ import annotations

import re
from enum import IntEnum, auto

from markscheme.parsers.answers.found import Found, Kind
from markscheme.parsers.answers.mentions import Mention, mentions
from markscheme.parsers.answers.sentences import MATH_SPAN
from markscheme.parsers.math.number_words import SCALES
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Text
from markscheme.parsers.math.units import POWERS_AFTER, POWERS_BEFORE, unit_name
from markscheme.parsers.math.vocabulary import words
from markscheme.parsers.replies import NoAnswerError


class _Role(IntEnum):
    """How firmly a sentence puts a value forward."""

    GIVEN = auto()  # "from 8 options"
    INCIDENTAL = auto()  # "after giving away 7"
    OBJECT = auto()  # "she sells 36 loaves"
    EQUATED = auto()  # "so x = 5", "there are 9 ways"
    PREDICATE = auto()  # "the area is 12"


_LINKS = words(
    "is are was were be been equals = : ： ⇒ ⟹ → => get gets obtain gives giving yields becomes "
    "remains totals"
)
_LINKING_PAIRS = words("equal equivalent simplifies reduces evaluates rounds comes amounts total")
_FILLERS = words(
    "approximately approx about roughly around exactly just only simply indeed therefore thus "
    "then still now currently also either actually precisely us"
)
_PREPOSITIONS = words(
    "of from for in with by than at per on into among after before the each all every to over "
    "across between within during those these its his her their and when if"
)
_NUMBERED = words("step equation case day week grade page row round figure question problem part")
_SUBORDINATING = words("after before when if to until once")
_BOUNDS = words("than least most above below over under almost nearly near beyond exceeds except")
_OPERATIONS = re.compile(
    r"(?:(?:root|half|third|quarter|square|cube|multiple|factor|divisor|reciprocal|power) of"
    r"|(?:divisible|divided|multiplied) by|(?:far|different) from|(?:up|close) to|anything but"
    r"|double|triple|twice|half|plus|minus)$"
)
_TAIL_OPERATIONS = re.compile(
    r"or (?:more|less|fewer|so)\b|and (?:a half|also$)|(?:times|over|to the(?: power(?: of)?)?)$"
    r"|(?:plus|minus|divided|multiplied|root)\b"
)
_CHANCE = re.compile(r"probabilit|chance|fraction")
_NEGATIONS = words("not never isn't aren't wasn't cannot can't won't doesn't don't didn't")
_SKIPPED = _FILLERS | _NEGATIONS | {"negative"}
_CHANGES_VALUE = {*SCALES, *POWERS_AFTER, "percent", "degrees", "factorial"}
_OPENING = re.compile(
    r"(?:[\W_]*(?:therefore|thus|so|hence|then|finally|now|and|but|yes)\b)*[\s,*]*"
    r"(?:since|because|as|with|if|after|when|for|given|at|in|using|from|out of|[a-z]+ing)\b",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    rf"(?=[$\\\s,;，])(?:{MATH_SPAN}"
    r"|(?P<aside>\s\((?!or\b)(?=[^()]*(?:[a-z]{2} |i\.e| [a-z]{4}))[^()]*\)"
    r"|, who [^,]{1,60},)"
    r"|(?P<conclusion>[,;] (?:and )?(?:so|thus|hence|therefore)\b|，(?:所以|因此|故)"
    r"|,? which (?=rounds|simplifies|reduces|gives|means))"
    r"|(?P<reason>,? (?:because|since|which|where)\b|, as\b|，因为)|(?P<comma>, ))"
)
_NEGATIVE = re.compile(r"\b(?:no|not|never|cannot|impossible)\b|n't", re.IGNORECASE)
_NOT_WORKING = re.compile(r"[<>≤≥≠]|\b(?:or|and)\b|!=|\\(?:[lgn]eq|[lgn]e\b|not)|[^\\{], ")
_ENVIRONMENT_END = re.compile(r"\\end\{\w+\*?\}|\\[)\]]")
_CALCULATOR_NOTE = re.compile(r"<<[^<>]{1,80}>>")  # as GSM8K writes them
_DENIED = re.compile(
    r"(?:is|was|would be) (?:not|wrong|incorrect|impossible|extraneous|invalid|rejected|too)\b"
    r"|(?:does not|doesn't) (?:work|satisfy|fit)|fails"
)


def asserted_value(sentence: str, kind: Kind) -> Found | None:
    """None if the sentence mentions no value of this kind."""
    sentence = _CALCULATOR_NOTE.sub("", sentence)
    _, which_is, apposition = sentence.partition(", which is ")
    for clause in [*_main_clauses(sentence), which_is + apposition]:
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


def _choose(found: list[Mention], clause: str, kind: Kind) -> Found:
    partly_bold = not all(mention.bold for mention in found)
    ranks = [(m.bold and partly_bold, *_standing(m, m is found[0])) for m in found]
    top = max(ranks)
    chosen = [mention for mention, rank in zip(found, ranks, strict=True) if rank == top]
    last = chosen[-1]
    lead = [word for word in last.before if word not in _FILLERS][-3:]
    if _NEGATIONS.intersection(lead) or lead[-1:] == ["nor"] or _DENIED.match(" ".join(last.after)):
        raise NoAnswerError(f"the response denies {last.text[:40]}, and gives nothing instead")
    if kind is Kind.PARTS:
        return Found(", ".join(_with_unit(mention, kind) for mention in chosen))
    rivals = found[found.index(chosen[0]) + 1 : found.index(last) + 1]
    parallel = any({"and", "or", "but", "while"} & set(m.before) for m in rivals)
    if len({m.text for m in chosen}) > 1 and (parallel or top[-1] < _Role.EQUATED):
        return Found(clause.strip(), "the statement gives several values")
    if any({"or", "maybe", "perhaps"} & set(m.before[-3:]) for m in found[1:]):
        return Found(clause.strip(), "the statement offers alternatives")
    if top[-1] < _Role.EQUATED and _NEGATIVE.search(clause.partition(last.text)[0]):
        return Found(clause.strip(), "the statement is a negative one")
    following = found[found.index(last) + 1 :]
    if _qualified(last, lead, continues=bool(following)):
        return Found(clause.strip(), "words in the statement change or bound its value")
    if following and last.after in (("out", "of"), ("in",)) and _CHANCE.search(clause):
        return Found(f"({last.text})/({following[0].text})")
    return Found(_with_unit(last, kind))


def _standing(mention: Mention, first: bool) -> tuple[bool, bool, _Role]:
    role = _role(mention)
    if role is _Role.OBJECT and not first and _SUBORDINATING.intersection(mention.before[-3:]):
        role = _Role.INCIDENTAL
    plain = not mention.spelled or role is _Role.PREDICATE
    return role > _Role.GIVEN and mention.numeric, plain, role


def _role(mention: Mention) -> _Role:
    before = [word for word in mention.before if word not in _SKIPPED]
    last = before[-1] if before else ""
    if last in _LINKS or last[-1:] in ("是", "为") or mention.text[0] in "=≈":
        existential = before[-2:-1] == ["there"] and "=" not in mention.text
        return _Role.EQUATED if existential else _Role.PREDICATE
    if last in ("to", "of") and _LINKING_PAIRS.intersection(before[-3:-1]):
        return _Role.PREDICATE
    if last == "in" and "ways" in mention.after[:2]:
        return _Role.EQUATED
    if last in _PREPOSITIONS or (last in _NUMBERED and mention.text.isdigit()):
        return _Role.OBJECT if last == "and" else _Role.GIVEN
    return _Role.EQUATED if "=" in mention.text else _Role.OBJECT


def _qualified(mention: Mention, lead: list[str], continues: bool) -> bool:
    """Whether the words beside a value bound it, or do arithmetic on it."""
    if _BOUNDS.intersection(lead[-1:]) or _OPERATIONS.search(" ".join(lead)):
        return True
    operation = _TAIL_OPERATIONS.match(" ".join(mention.after).lower())
    return operation is not None and (continues or operation[0] not in ("times", "over"))


def _with_unit(mention: Mention, kind: Kind) -> str:
    """The mention, with the words after it that scale it or give its unit."""
    kept = [_result_of(mention.text) if kind in (Kind.NUMBER, Kind.QUANTITY) else mention.text]
    if mention.before[-1:] == ("negative",):
        kept.insert(0, "negative")
    for word in mention.after:
        lower = word.lower()
        measures = lower != "in" and (
            unit_name(word.partition("/")[0]) or lower in POWERS_BEFORE or lower == "per"
        )
        if not (
            lower in _CHANGES_VALUE or lower in ("am", "pm") or (measures and kind is Kind.QUANTITY)
        ):
            break
        kept.append(word)
    return " ".join(kept[:-1] if kept[-1] == "per" else kept)


def _result_of(text: str) -> str:
    """In prose, `a + b = 11` reports 11. A chain that can be read stays whole, to be checked."""
    working, sign, result = text.rpartition("=")
    if not sign or _NOT_WORKING.search(text):
        return text
    stated = "=" not in working and re.search(r"(?<![\\a-zA-Z])[a-zA-Z]", working)
    if stated or isinstance(read_math(text), Text):
        return _ENVIRONMENT_END.sub("", result).strip(" $")
    return text
