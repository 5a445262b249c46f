"""Prose as words, values and punctuation, each tagged with its role.

Rules are written as patterns over a sentence's *shape*, the names of its roles in order, so that
they hold in every language and no amount of white space can change what they see.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from markscheme.lazy import regex
from markscheme.parsers.languages.english import MAGNITUDES
from markscheme.parsers.lexicon import ROLES, segments
from markscheme.parsers.math.number_words import CARDINALS
from markscheme.parsers.math.units import unit_name
from markscheme.parsers.math.vocabulary import FUNCTIONS, SYMBOL_WORDS, spellings, words


@dataclass(slots=True, unsafe_hash=True)
class Token:
    """A word, a run of mathematics or a punctuation mark.

    It is never changed once made. It is not frozen only because frozen ones are slow to make.
    """

    role: str
    """A `Role` of the lexicon; "unit" or any other "word"; a "value" with a number in it, a "name"
    with only letters, or a "sign" with neither; "comma", "colon", "stop", "ask" or "break"."""
    text: str
    """In lower case, if it is a word."""
    start: int
    end: int

    def with_role(self, role: str) -> Token:
        return self if role == self.role else Token(role, self.text, self.start, self.end)


IN_FORMULAS = FUNCTIONS.keys() - {"floor", "ceiling", "factorial", "binomial", "min", "sec"}
IN_FORMULAS |= SYMBOL_WORDS.keys() | {"mod"}
_LETTER = "[a-zA-ZÀ-ÖØ-öø-ɏЀ-ԯ]"  # Greek letters are symbols
_PIECE = regex(
    rf"""(?![-+=/^_{{}}\ ])  # rules out most of a formula at once
    (?: (?P<words>(?<!\S)(?:[A-Za-z][a-z]+\ )*[A-Za-z][a-z]+(?=[ ,]))  # several at once
      | (?P<word>and/or | (?:i\.e|e\.g|Mrs?|Ms|Dr|St|vs|approx|sq)\.
          | (?![ap]\.m\.){_LETTER}+(?:(?:'|(?<=[a-z]{{3}})-){_LETTER}+)*
          | (?<!\d)\d+(?:(?:st|nd|rd|th)\b|-[a-z]{{3,}}))
      | (?P<math>\$\$[^$]{{1,600}}\$\$ | \\\[(?:[^\\]|\\[^][]){{1,600}}\\\]
          | \\\((?:[^\\]|\\[^()]){{1,600}}\\\)
          # Two prices in a sentence are not a formula between dollar signs.
          | \$(?!\d[\d,.]*\**\ [a-z]{{2,}}\b)(?:\\.|[^$\\\n]){{1,400}}\$(?!\d)
          | \\(?:text|begin|end)\{{[^{{}}]*\}} | \\[a-zA-Z]+ | \\. | \.\.+ | [ap]\.m\.)
      | (?P<colon>:(?!\d) | (?<!\d): | (?<=\n[A-J])\.(?=\ ))
      | (?P<stop>\.(?=[*_"')}}]{{0,4}}(?:\s|$)|[A-Z][a-z]) | [。！]
          | (?<![)!])(?<!\b[a-z])!+(?=[*_"]{{0,4}}(?:\s|$))(?!\ [-+*/=×\\]))
      | (?P<ask>[?？]) | (?P<break>\n\s*)
      | (?P<comma>[,;](?!\S) | [,;](?=[^\W\d]{{2}}) | [，；—] | (?<=[a-z]{{3}})\)
          | \((?=[^\W\d]{{2,}}[ ).,]|(?![\x00-\u052f])\w))
      | (?P<bold>(?<![0-9a-zA-Z)])\*\*|\*\*(?![0-9a-zA-Z(]))
      | (?P<script>[^\W\x00-\u052f\u2000-\u2190]+))""",
    re.VERBOSE,
)
_NUMERIC = regex(r"[\dπ∞√¼-¾⅐-⅞]|\\(?:pi|infty|emptyset|varnothing|mathbb)\b|\binfinity\b")
_NAMES = regex(r"(?<![\\a-zA-Z])[^\W\d_]|\\[a-zA-Z]{6}")
_SIGNS = spellings(
    {"link": r"= ≈ => -> ⇒ ⟹ → \approx \implies \Rightarrow", "not": r"≠ \neq != ¬ ~~"}
)
_OPERAND = regex(r"(?<=[\d^_+*/{])[a-zA-Z]{1,3}\b|[a-zA-Z]+(?:[\d^_+{]|\([^\s()]*\))")
_MAGNITUDE = regex(MAGNITUDES)
_NEXT_WORD = regex(r"\s+([a-z]+)")
_BETWEEN_WORDS = regex(r"(?<![-+*/=<>^] )(?<![^\s(])\w\s+[^-+*/=<>^\s]")
_BEFORE_LAST: dict[str, tuple[str, ...]] = {}
"""For the last word of each phrase in the lexicon, the words that may come just before it."""
for *_, _previous, _last in (phrase.split() for phrase in ROLES if " " in phrase):
    _BEFORE_LAST[_last] = (*_BEFORE_LAST.get(_last, ()), _previous)
_CARRIES_ON = words("scale change open minus times sign comma ask stop link denial")
_OPERATORS = ("=", "+", "/", "^", "×", "≈", "<", ">", r"\times", r"\cdot", r"\approx", r"\pi")
_UNSEEN = ("filler", "about", "article", "break", "bold")

PUNCTUATION = ("comma", "colon", "stop", "ask", "break", "bold")
MATHEMATICS = ("value", "name", "sign")


def tokenize(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    """The tokens of normalised text. Whatever lies between words and punctuation is mathematics."""
    tokens: list[Token] = []
    end = len(text) if end is None else end
    for match in _PIECE.finditer(text, start, end):
        role, (at, after) = match.lastgroup, match.span()
        if role == "math" or (role in ("word", "words") and _is_operand(match)):
            continue
        if at - start > 1 or (at > start and text[start] != " "):
            if role == "comma" and _is_in_brackets(text[max(start, at - 200) : at]):
                continue
            tokens += _mathematics(text, start, at)
        start = after
        if role in ("word", "words"):
            _add_words(tokens, match[0].lower().removesuffix("."), at)
        elif role == "script":
            for word in segments(match[0]):
                tokens.append(Token(ROLES.get(word, "word"), word, at, at + len(word)))
                at += len(word)
        else:
            tokens.append(Token(role or "", text[at], at, after))
    return tokens + _mathematics(text, start, end)


def _is_operand(match: re.Match[str]) -> bool:
    """Whether a word is part of a formula. A lone letter is, unless used as a word: "a dog"."""
    word, text, at = match[0], match.string, match.start()
    if " " in word:
        return False
    if len(word) == 1 and word.isascii():
        if word in "AI":
            return not opens_sentence(text, at + 1)
        return word not in ROLES or not _BETWEEN_WORDS.match(text, at)
    return word in IN_FORMULAS or (word.lower() not in ROLES and bool(_OPERAND.match(text, at)))


def opens_sentence(text: str, end: int) -> bool:
    """Whether the letter before `end` is the A of "A dog" or the I of "I think"."""
    word = _NEXT_WORD.match(text, end)
    if not word or word[1] == "is":
        return False
    return ROLES.get(word[1]) not in ("or", "and", "reason", "if")


def _is_in_brackets(run: str) -> bool:
    return sum(map(run.count, "([{")) > sum(map(run.count, ")]}"))


def _add_words(tokens: list[Token], run: str, start: int) -> None:
    """Append a token for each word. A phrase of the lexicon, such as "at least", becomes one."""
    for word in run.split(" "):
        end = start + len(word)
        if word in _BEFORE_LAST and tokens and (phrase := _phrase_ending(tokens, word)):
            first, word = phrase
            start = tokens[first].start
            del tokens[first:]
        tokens.append(Token(role_of(word), word, start, end))
        start = end + 1


def _phrase_ending(tokens: list[Token], word: str) -> tuple[int, str] | None:
    """The longest phrase that `word` completes: the index of its first token, and its text."""
    last = tokens[-1]
    if last.role == "break" and len(tokens) > 1:
        last = tokens[-2]
    if last.text.endswith(_BEFORE_LAST[word]):
        for first in range(max(len(tokens) - 5, 0), len(tokens)):
            said = [token.text for token in tokens[first:] if token.role != "break"]
            phrase = " ".join([*said, word])
            if tokens[first].role != "break" and phrase in ROLES:
                return first, phrase
    return None


@lru_cache(maxsize=1 << 14)
def role_of(word: str) -> str:
    if word.partition("-")[0] in CARDINALS and set(word.split("-")) <= CARDINALS.keys():
        return ROLES[word] if word == "one" else "value"
    if word in ROLES:
        return ROLES[word]
    if _MAGNITUDE.fullmatch(word):
        return "change"
    return "unit" if unit_name(word) else "word"


def _mathematics(text: str, start: int, end: int) -> list[Token]:
    """The token for a run of mathematics, if it holds any, without emphasis or quotation marks.

    A bracket that closes words in brackets is no part of it, and becomes a comma.
    """
    run = text[start:end].rstrip(" \t\r*_`\"'").removesuffix(" (")
    after = []
    if run.endswith(")") and "(" not in run and "[" not in run:
        run = run[:-1].rstrip()
        after.append(Token("comma", ")", start + len(run), end))
    core = run.lstrip()
    if not core.startswith("* "):  # which is a product, and not emphasis
        core = run.lstrip(" \t\r*_`\"'")
    if not core.strip("{}"):
        return after
    if _NUMERIC.search(core):
        role = "value"
    else:
        role = _SIGNS.get(core) or ("name" if _NAMES.search(core) else "sign")
    return [Token(role, core, start + len(run) - len(core), start + len(run)), *after]


def sentences(text: str, tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """A line break ends a sentence too, unless the next line plainly carries it on."""
    sentence: list[Token] = []
    for token, following in pairwise([*tokens, None]):
        if token and token.role != "break":
            sentence.append(token)
            if following and token.role not in ("stop", "ask"):
                continue
        elif sentence and following and _carries_on(text, sentence[-1], following):
            continue
        if any(each.role not in PUNCTUATION for each in sentence):
            yield sentence
        sentence = []


def first_sentence(text: str, start: int, end: int | None = None) -> list[Token]:
    return next(sentences(text, tokenize(text, start, end)), [])


def _carries_on(text: str, last: Token, following: Token) -> bool:
    in_lower_case = text[following.start].islower() and following.role not in MATHEMATICS
    is_open = last.role in ("link", "or", "comma", "sign") or following.text.startswith(_OPERATORS)
    return in_lower_case or is_open or following.role in _CARRIES_ON


def seen(tokens: Iterable[Token]) -> list[Token]:
    """The tokens that rules look at: no fillers, articles, line breaks or emphasis."""
    return [token for token in tokens if token.role not in _UNSEEN]


def words_in(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.text[0].isalpha() and token.role not in MATHEMATICS]


def shape(tokens: Iterable[Token]) -> str:
    """Each role with a space after it: "plain link value stop "."""
    return "".join([token.role + " " for token in tokens])
