"""The values that a sentence mentions, each with the words around it."""

from __future__ import annotations

import re
from typing import NamedTuple

from markscheme.parsers.answers.sentences import MATH_SPAN
from markscheme.parsers.math.number_words import CARDINALS, read_number_words
from markscheme.parsers.math.vocabulary import FUNCTIONS, SYMBOL_WORDS, words

_PIECE = re.compile(
    rf"""(?P<math>{MATH_SPAN.replace(" ", "[ ]")}|\\[a-zA-Z]+(?:\{{[^{{}}]*\}})?)
      | (?P<bold>(?<![\w)])\*\*|\*\*(?![\w(]))
      | (?P<word>\d+(?:(?:st|nd|rd|th)\b|-[a-z]{{3,}})
          | (?<=\d\ )[A-Za-z]{{2,}}/[A-Za-z]+(?![\w^(/])
          | (?<![\w^+*/{{(])[A-Za-z][A-Za-z'’à-öø-ÿ]+(?![\w^+{{]|\([^\s()]*\))
          | (?<=[(*/])[A-Za-z]{{3,}}(?![\w(])
          | \b[aAI](?=\ (?:[a-z]{{3}}|\d))
          | [\u4e00-\u9fff]+ | [:：](?=[\s*]|$) | ， | [⇒⟹→] | =>)""",
    re.VERBOSE,
)
_HAS_VALUE = re.compile(r"[\dπ∞√¼-¾⅐-⅞]|\\(?:pi|infty|emptyset|varnothing|mathbb)\b|\binfinity\b")
_HAS_LETTER = re.compile(r"[^\W\d_]")
_FACTORIAL = re.compile(r"[\d)]!\W*$")
_EDGES = " \t\n,;.!?*•`\"'“”。"
_JOINERS = ("and", "or", "to", "或", "和")
_HEDGES = words("maybe perhaps possibly else either approximately about roughly equivalently")
_IN_FORMULAS = FUNCTIONS.keys() - {"floor", "ceiling", "factorial", "binomial", "min", "sec"}
_IN_FORMULAS |= SYMBOL_WORDS.keys() | {"mod"}


class Mention(NamedTuple):
    text: str
    before: tuple[str, ...]
    """The lower-case words since the previous mention."""
    after: tuple[str, ...]
    """The words up to the next mention, as written."""
    bold: bool
    numeric: bool
    """False for a letter or a formula with no number in it."""
    spelled: bool


class _Piece(NamedTuple):
    text: str
    is_word: bool
    bold: bool
    spelled: bool = False


def mentions(clause: str) -> list[Mention]:
    """Values joined by "and", "or" or "to" are one mention."""
    pieces = _with_spelled_numbers(_pieces(clause))
    found: list[Mention] = []
    gap: list[str] = []
    for text, is_word, bold, spelled in pieces:
        if is_word:
            gap.append(text)
            continue
        numeric = spelled or _HAS_VALUE.search(text) is not None
        link = [word for word in gap if word not in _HEDGES]
        if found and len(link) == 1 and link[0] in _JOINERS and numeric == found[-1].numeric:
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {link[0]} {text}")
        else:
            if found:
                found[-1] = found[-1]._replace(after=tuple(gap))
            before = tuple(word.lower() for word in gap)
            found.append(Mention(text, before, (), bold, numeric, spelled))
        gap = []
    if found:
        found[-1] = found[-1]._replace(after=tuple(gap))
    return found


def _pieces(clause: str) -> list[_Piece]:
    """Words, and the runs of mathematics between them."""
    pieces: list[_Piece] = []
    start, bold = 0, False

    def end_run(end: int) -> None:
        if clause[start:end] in ("", " "):
            return
        run = _unbracketed(clause[start:end])
        if _HAS_VALUE.search(run) or _HAS_LETTER.search(run):
            pieces.append(_Piece(run, False, bold))
        elif run in ("=", "≈"):
            pieces.append(_Piece("=", True, bold))

    for match in _PIECE.finditer(clause):
        if match.lastgroup == "math" or match[0] in _IN_FORMULAS:
            continue
        end_run(match.start())
        start = match.end()
        if match.lastgroup == "bold":
            bold = not bold
        else:
            pieces.append(_Piece(match[0], True, bold))
    end_run(len(clause))
    return pieces


def _unbracketed(run: str) -> str:
    """Without the sentence's punctuation, or half a pair of brackets around words."""
    factorial = "!" in run and _FACTORIAL.search(run)
    run = run.strip(_EDGES.replace("!", "") if factorial else _EDGES.replace(".", ""))
    run = run.rstrip(_EDGES.replace("!", "")).removesuffix(" (")
    if run.endswith(")") and "(" not in run and "[" not in run:
        return run[:-1]
    return run.removeprefix(") ").removeprefix("), ")


def _with_spelled_numbers(pieces: list[_Piece]) -> list[_Piece]:
    result: list[_Piece] = []
    index = 0
    while index < len(pieces):
        piece, used = pieces[index], 1
        if piece.is_word and piece.text.lower() in CARDINALS:
            ahead = [other.text.lower() for other in pieces[index : index + 16]]
            _, used = read_number_words(ahead) or (0, 1)
            piece = _Piece(" ".join(ahead[:used]), False, piece.bold, spelled=True)
        result.append(piece)
        index += used
    return result
