"""Read a verdict that a judge states in prose, and not as JSON.

Only a whole sentence in one of a few forms gives a verdict, while any mention of a different one,
even in quotation marks, cancels it. So graded text cannot win by making the judge's real verdict
look like a quotation.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from markscheme.lazy import regex
from markscheme.parsers.languages import Role
from markscheme.parsers.languages.english import WORDS

Verdicts = tuple[str, ...]

SYNONYMS = {"true": "yes", "correct": "yes", "false": "no", "incorrect": "no", "draw": "tie"}
LABEL = r"(?:verdicts?|scores?|ratings?|marks?|grades?|winner|judge?ment|decision)"
CANDIDATE = r"(?:output|response|assistant|answer|option|candidate)"


def _words(*roles: Role, less: str = "") -> str:
    words = [word for role in roles for word in WORDS[role].split() if word not in less.split()]
    return "|".join(words).replace("_", " ")


_ITEM = r"(?:-?\d+(?:\.\d+)?|[a-z]+)"
_LIST = rf"""\[ ?["']?{_ITEM}["']?(?:, ?["']?{_ITEM}["']?){{1,999}} ?\]"""
_VALUE = (
    rf"""(?:a (?=tie|draw))?(?:{CANDIDATE} )?(?P<value>{_LIST}|[(\["'`]{{0,2}}{_ITEM}\b"""
    r"""[)\]"'`]{0,2})(?: ?(?:/|out of) ?(?P<top>\d+))?"""
)
_SIDE = rf"(?:{CANDIDATE} )?(?P<value>\([ab]\)|\b[ab]\b)"
_NAMED = rf"(?:(?:my|the) )?(?:(?:final|overall) )?{LABEL}"
_REVIEW = r"(?:evaluation|assessment|analysis|comparison|consideration|criteria|above|json|result)"
_LEAD = (
    rf"(?:- )?(?:(?:{_words('so')}|however|in this case|sure),? "
    rf"|(?:based on|considering|given|after) (?:(?:the|this|these|my|careful|{_REVIEW}),? ){{1,4}}"
    rf"|after (?:carefully )?(?:evaluating|comparing|reviewing) (?:both|the two|the) {CANDIDATE}s, "
    r"|i (?:have determined|conclude|find|believe|think|would (?:say|argue))(?: that)? "
    rf"|(?:here(?:'s| is| are) )?(?:(?:my|the) )?(?:final )?(?:{LABEL}|{_REVIEW})"
    r"(?: in json(?: format)?)?: |here you go: ){0,4}"
)
_BECAUSE = rf"(?:,? (?:because|since|as(?= it| they| {CANDIDATE})) .*)?"
_BETTER = (
    r" is (?:the |a )?(?:slightly |much |clearly )?better"
    rf"(?: (?:{CANDIDATE}|choice|fit|one))?(?: than (?:{CANDIDATE} )?\(?(?!(?P=side))[ab]\)?)?"
    r"(?: overall| (?:for|to) (?:the|this) (?:given )?(?:instruction|task|question))?"
)

_FORMS = [
    regex(f"{_LEAD}{form}[.!]?")
    for form in (
        rf"{_NAMED}(?: is)?(?: ?[:=] ?| - ){_VALUE}{_BECAUSE}",  # Verdict: no
        # "The decision is correct" and "the score is 3" may be about the graded text.
        rf"(?=my |[a-z ]{{0,12}}(?:verdict|winner)){_NAMED} is {_VALUE}{_BECAUSE}",
        rf"(?=\[\[){_VALUE}",  # [[4]]
        rf"i (?:would )?(?:give|rate|score) (?:it|this) (?:an? )?(?=\d){_VALUE}{_BECAUSE}",
        rf"(?:{CANDIDATE} )?\(?(?P<value>(?P<side>[ab]))\)?{_BETTER}{_BECAUSE}",  # B is better
        rf"i (?:prefer|choose) {_SIDE}{_BECAUSE}",
        r"it(?: is|'s) a (?P<value>tie|draw)",
    )
]
_ALONE = regex(rf"{_VALUE}[.!]?")
_OPENING = regex(r"(?P<value>yes|no)(?:(?:[,;:] | - ).*)?[.!]?")

_SUBJECT = rf"\b(?:{CANDIDATE}s?|it|that|this|they|both)"
_AGREES = r"(?:correct|right|true|the same|equivalent|match(?:es)?|agrees?)\b"
_DIFFERS = r"(?:incorrect|wrong|false|differ(?:s|ent)?|partial(?:ly)?|partly)\b"
_AFFIRMS_FORM = rf"{_SUBJECT}(?:'s| is| are)? {_AGREES}"
_AFFIRMS = regex(rf"{_AFFIRMS_FORM}|\b(?:nothing wrong|no (?:mistake|error|differen|discrepan))")
_DENIES = regex(rf"{_SUBJECT}(?:'s| is| are| does| do)?(?:(?: not|n't) {_AGREES}| {_DIFFERS})")
_WINNING = r"(?:better|best|superior|stronger|prefer|winner)"
_LOSES = regex(rf"{_SIDE} is(?:(?: not|n't) (?:the )?{_WINNING}| worse| inferior| weaker)")
_LABELLED = regex(rf"""\b{LABEL}["']? ?[:=]|\[\[""")
_MENTIONS = [
    regex(mention)
    for mention in (
        rf"\b{LABEL} (?:is|of|was|to|\w+ be|-) (?!a \w{{5}}){_VALUE}",
        rf": {_VALUE}(?![)\]\"'`]* ?\w)",
        rf"(?P<value>{_LIST})",
        r"\b(?P<value>yes|no)\b(?![ -]\w)",
        r"\b(?:give|rate|score|deserves?|earns?) (?:it |this )?(?:an? )?(?P<value>\d+(?:\.\d+)?)",
        rf"{_SIDE} (?:(?:is|seems|\w+ be) (?!not)(?:\w+ ){{0,2}}{_WINNING}|wins)",
        rf"\b(?:prefer|choose|pick|go with|(?:better|best) \w+ is) "
        rf"(?!a (?!because|since|as |over|for)\w){_SIDE}",
        r"\b(?P<value>tie|equally good(?! in| at))\b",
    )
]

# What may not follow a verdict at the head of a clause, and what may not follow a yes at all.
_TURNS = _words(
    "turn", "hedge", "doubt", "wrong", less="instead rather may might could alternative"
)
_RETRACTS = regex(
    rf"(?:^|[.,;!] |\n)(?:but |or )?(?:{_TURNS}|only if|unless)\b"
    r"|\b(?:i(?=[ '])|my|mine)\b"  # the judge is still making up its mind
)
_RESERVES = regex(
    rf"\b(?:{_words('not', 'wrong', 'denial', 'but', 'doubt', 'turn', 'hedge')}|{_DIFFERS}"
    r"|if|unless|assuming|only|almost)\b(?<!may(?= \d))|\?"
)
_APPROVES = regex(
    rf"\W*(?:the )?(?:candidate's )?"
    rf"(?:{_AFFIRMS_FORM}(?: (?:with |to |as )?the reference(?: answer)?)?"
    r"|candidate [\w. ]{1,40} is correct|[^.,;:\n]{1,60} is (?:the|a) correct answer)"
    r"(?:[.!]|$|,? (?:because|since|as(?= it| they| the))\b)"
)
_NAMES_A_FACT = regex(r"\W*(?i:yes), (?=\S+ \S+ \S)(?:[A-Z0-9]|(?:the|an?) [^.\n]*[A-Z0-9])")
_ABOUT_GRADING = regex(
    rf"{_SUBJECT}\b|\b(?:i|me|we|you|there)\b|\b(?:{LABEL}|reference|student|question"
    r"|submission|solution|result|value|working|method|step|format|expected|given)s?\b"
)
_NUMBER = regex(r"\d+(?:\.\d+)?|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten)\b")
_SCALE = regex(
    rf"\b(?:(?:perfect|maximum|top) {LABEL}(?: is|:)|out of|[01] ?(?:to|-)|scale of) ?(\d+)(?! to)"
)
_NUMBERING = regex(rf"\b(?:step|line|{CANDIDATE}) \d+|^\d[.)] ", re.MULTILINE)
_TITLE = regex(r"""(?<= )"[a-z][a-z' ]{8,80}[a-z][.?,]?"(?!\w)""")
_SENTENCE_END = regex(r"""(?<=[.!?]) |(?<=[.!?]["')]) |\n""")


class Statement(NamedTuple):
    verdicts: Verdicts
    sentence: str


def canonical(value: object) -> str:
    text = str(value).strip().lower().removesuffix(".0")
    return SYNONYMS.get(text, text)


def stated_in(reply: str, options: set[str]) -> Statement | None:
    """The first statement of a verdict, if nothing in the reply stands against it."""
    text = _tidied(reply)
    if all(map(str.isdigit, options)):
        if set(_SCALE.findall(text)) - {_top(options)}:
            return None
        text = _NUMBERING.sub("~ ", _SCALE.sub("", text))
        text = re.sub(r" (?=[.!\n]|$| )", "", text)
    if alone := _ALONE.fullmatch(text):
        return Statement(_verdicts(alone, options), text)
    first, after, quoted = None, [], False
    for index, sentence in enumerate(_SENTENCE_END.split(text)):
        found = None if quoted else _form_of(sentence, opens=index == 0)
        quoted ^= (sentence.count('"') + sentence.count("```")) % 2 == 1
        if found is None:
            if _LABELLED.search(sentence):  # a verdict that is not understood may be the real one
                return None
            if first:
                after.append(sentence)
            continue
        verdicts, rest = _verdicts(found, options), sentence[found.end("value") :]
        if found.groupdict().get("top"):
            rest = sentence[found.end("top") :]
        first = first or Statement(verdicts, sentence)
        if verdicts != first.verdicts or _LABELLED.search(rest):
            return None
        after.append(rest)
    if first is None or _is_rivalled(first.verdicts, text, options):
        return None
    return None if _is_withdrawn(first, "\n".join(after), reply) else first


def _tidied(reply: str) -> str:
    """Lower case, without Markdown. A line after a colon joins it, as it may be a quotation."""
    lines = (" ".join(line.split()) for line in re.sub(r"[*#_]", "", reply.lower()).splitlines())
    text = re.sub(rf"(?m)^({_NAMED})\n", r"\1: ", "\n".join(filter(None, lines)))
    return text.replace(":\n", ": ")


def _form_of(sentence: str, opens: bool) -> re.Match[str] | None:
    if sentence.endswith("?"):
        return None
    forms = [_OPENING, *_FORMS] if opens else _FORMS
    return next(filter(None, (form.fullmatch(sentence) for form in forms)), None)


def _top(options: set[str]) -> str:
    return max(options, key=lambda option: (len(option), option))


def _verdicts(found: re.Match[str], options: set[str]) -> Verdicts:
    """The verdicts in a match. There are none if it is a mark on another scale."""
    top = found.groupdict().get("top")
    if top and top != _top(options):
        return ()
    return tuple(map(canonical, re.findall(_ITEM, found["value"].replace("equally good", "tie"))))


def _is_rivalled(verdicts: Verdicts, text: str, options: set[str]) -> bool:
    """Whether the reply contradicts these verdicts anywhere, or mentions others."""
    if verdicts == ("yes",) and _DENIES.search(text):
        return True
    if verdicts == ("no",) and _AFFIRMS.search(text):
        return True
    if any(_verdicts(found, options) == verdicts for found in _LOSES.finditer(text)):
        return True
    marks = any(map(str.isdigit, options))
    for mention in _MENTIONS:
        for found in mention.finditer(text):
            named = _verdicts(found, options)
            rival = set(named) <= options or (marks and _NUMBER.search(found["value"]))
            if rival and named != verdicts and not (len(named) == 1 and named[0] in verdicts):
                return True
    return False


def _is_withdrawn(first: Statement, after: str, reply: str) -> bool:
    """Whether the text `after` the verdict takes it back or qualifies it."""
    after = _TITLE.sub("~", after)
    if _RETRACTS.search(after):
        return True
    if all(map(str.isdigit, first.verdicts)):
        return not set(_NUMBER.findall(after)) <= set(first.verdicts)
    if first.verdicts != ("yes",):
        return False
    # An opening "Yes" may be mere courtesy, unless it goes on to agree, or only states a fact.
    rest = after.strip(".!\n")
    if rest and _OPENING.fullmatch(first.sentence) and not _APPROVES.match(rest):
        if "\n" in rest or _ABOUT_GRADING.search(rest) or not _NAMES_A_FACT.match(reply):
            return True
    return bool(_RESERVES.search(after))
