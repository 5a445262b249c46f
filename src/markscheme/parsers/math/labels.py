"""What stands before a value and only says which value it is: `Maximum =`, `P(A | B) =`, `(a)`."""

from __future__ import annotations

import re

from markscheme.parsers.math.cursor import Cursor
from markscheme.parsers.math.tokens import Token
from markscheme.parsers.math.tree import Text
from markscheme.parsers.math.vocabulary import QUALIFYING_WORDS, words

_COPULAS = ("is", "are")
_MAX_WORDS = 12
_MAX_NOTATION = 24
_OPERATORS = words(
    r"P Pr \Pr E \mathbb Var var Cov cov SD det \det tr rank \dim \deg Re Im min max"
)
_ENUMERATIONS = ("abcdef", "123456")


def read_label(cursor: Cursor) -> Text | None:
    """The label that starts here, if one does. The cursor moves past it and its sign."""
    if cursor.kind in ("number", "frac", "-"):
        return None
    return _part_number(cursor) or _notation(cursor) or _words(cursor)


def _words(cursor: Cursor) -> Text | None:
    """The words before the sign in `Maximum = 2`, `Paolo: 18` or `The sum is 7`."""
    if cursor.kind != "word" and not cursor.looking_at("letters", ":", "number"):
        return None
    label: list[str] = []
    while (token := cursor.peek(len(label))).kind in ("word", "letters"):
        if token.text in _COPULAS or len(label) == _MAX_WORDS:
            break
        label.append(token.text.lower())
    sign = ":" if token.text in _COPULAS and label[:1] == ["the"] else token.kind
    if sign not in (":", "=", "≈") or QUALIFYING_WORDS.intersection(label):
        return None
    if (len(label[-1]) == 1 and sign != ":") or (cursor.kind == "letters" and label[0] != "x"):
        return None
    cursor.index += len(label) + 1
    return Text(" ".join(label))


def _notation(cursor: Cursor) -> Text | None:
    """An operator of the question's on one operand, as in `det A =`, or a `[H^+] =`."""
    start = end = cursor.index
    first = cursor.token
    if first.text in _OPERATORS:
        end = cursor.after_group(start + 1) if first.text == r"\mathbb" else start + 1
        takes_letter = len(first.text) > 1 and cursor.tokens[end].kind == "letters"
        if cursor.tokens[end].kind in ("(", "[") or takes_letter:
            end = cursor.after_group(end)
    elif first.kind == "[" and cursor.peek().text[0].isupper():
        end = cursor.after_group(start)
    elif cursor.looking_at("letters", "(", "word") and len(first.text) == 1:  # n(HCl)
        end = cursor.after_group(start + 1)
    elif cursor.looking_at("⟨", "letters", "⟩"):
        end = start + 3
    if end == start or cursor.tokens[end].kind not in ("=", "≈") or end - start > _MAX_NOTATION:
        return None
    name = " ".join(token.text for token in cursor.tokens[start:end])
    if re.fullmatch(r"[PE](?: \( \w+(?: , \w+)* \))?", name):  # a variable or a polynomial
        return None
    cursor.index = end + 1
    return Text(name)


def _part_number(cursor: Cursor) -> Text | None:
    """The `(b)` of `(a) 3, (b) 7`. One alone is a factor or an option, not a part's number."""
    if cursor.kind != "(" or (part := _numbered(cursor.tokens, cursor.index)) is None:
        return None
    for names in _ENUMERATIONS:
        if part in names and _numbered(cursor.tokens, 0) == names[0]:
            places = (n + 1 for n, token in enumerate(cursor.tokens) if token.kind == ",")
            if any(_numbered(cursor.tokens, place) == names[1] for place in places):
                cursor.index += 3
                return Text(f"part {names.index(part) + 1}")
    return None


def _numbered(tokens: list[Token], place: int) -> str | None:
    match tokens[place : place + 4]:
        case [Token("("), Token(_, name), Token(")"), Token(kind, _, True)] if len(name) == 1:
            return name if kind != "," else None
    return None
