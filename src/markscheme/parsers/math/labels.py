"""Labels that name the value after them: `Maximum =`, `P(A | B) =`, `(a)`."""

from __future__ import annotations

import re

from markscheme.parsers.lexicon import qualifies
from markscheme.parsers.math.cursor import Cursor
from markscheme.parsers.math.tokens import Token, kinds_of
from markscheme.parsers.math.tree import Node, Text
from markscheme.parsers.math.vocabulary import words

_COPULAS = ("is", "are")
_MAX_WORDS = 12
_MAX_NOTATION = 24
_OPERATORS = words(
    r"P Pr \Pr E \mathbb Var var Cov cov SD det \det tr rank \dim \deg Re Im min max"
)
_ENUMERATIONS = (tuple("abcdef"), ("i", "ii", "iii", "iv", "v", "vi"), tuple("123456"))
_MARKS_A_NAME = words(r"⟨ \nabla ∇ \partial ∂ \| \lVert ‖ \ddot \tilde \widetilde")
_ENDS_A_NAME = words("stop = ≈ + - pm mp , : < > ≤ ≥ ≠ and or word")
_CONTINUES_A_FACTOR = words("stop , + * times / div ^ _ ! = ≈ < > ≤ ≥ ≠ and or )")


def is_part_number(node: Node) -> bool:
    return isinstance(node, Text) and re.fullmatch(r"part \d", node.text) is not None


def read_label(cursor: Cursor) -> Text | None:
    """The label that starts here, if one does. The cursor moves past it and its sign."""
    if cursor.kind in ("number", "-"):
        return None
    return _notation(cursor) or _words(cursor)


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
    if sign not in (":", "=", "≈"):
        return None
    if any(qualifies(word) or word in ("for", "with", "least", "most") for word in label):
        return None
    if (len(label[-1]) == 1 and sign != ":") or (cursor.kind == "letters" and label[0] != "x"):
        return None
    cursor.index += len(label) + 1
    return Text(" ".join(label))


def _notation(cursor: Cursor) -> Text | None:
    """A label in notation that only the question can give a value: `det A =`, `[H^+] =`."""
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
    else:
        end = _marked_name_end(cursor)
    if end == start or cursor.tokens[end].kind not in ("=", "≈") or end - start > _MAX_NOTATION:
        return None
    name = " ".join(token.text for token in cursor.tokens[start:end])
    if re.fullmatch(r"[PE](?: \( \w+(?: , \w+)* \))?", name):  # a variable or a polynomial
        return None
    cursor.index = end + 1
    return Text(name)


def _marked_name_end(cursor: Cursor) -> int:
    """The end of one term in notation that has no value of its own: ⟨x^2⟩, ∂f/∂x or ‖v‖."""
    marked = False
    for place in range(cursor.index, cursor.index + _MAX_NOTATION):
        kind, text, _ = cursor.tokens[place]
        if kind in _ENDS_A_NAME and not (kind == "word" and marked):
            return place if marked else cursor.index
        marked |= text in _MARKS_A_NAME
    return cursor.index


def read_part_number(cursor: Cursor) -> Text | None:
    """The `(b)` of `(b) 7` or `(a) 3, (b) 7`, as "part 2". The cursor moves past it."""
    if (found := _numbered(cursor.tokens, cursor.index)) is None:
        return None
    part, end = found
    for names in _ENUMERATIONS:
        if part not in names:
            continue
        if _enumerates(cursor.tokens, names) or _is_lone_part_number(cursor, part, end):
            cursor.index = end
            return Text(f"part {names.index(part) + 1}")
    return None


def _enumerates(tokens: list[Token], names: tuple[str, ...]) -> bool:
    """Whether the text opens with the first of these names, and a later item with the second."""
    if (first := _numbered(tokens, 0)) is None or first[0] != names[0]:
        return False
    later = (_numbered(tokens, n + 1) for n, token in enumerate(tokens) if token.kind == ",")
    return any(found and found[0] == names[1] for found in later)


def _is_lone_part_number(cursor: Cursor, part: str, end: int) -> bool:
    """Whether a lone `(a)` numbers a part. In (2) 3, (a) (b + c) and (a) - b it is an operand."""
    if cursor.index:
        return False
    label, rest = cursor.tokens[:end], cursor.tokens[end:]
    if all(token.kind in ("word", "stop") for token in rest):  # an option and its wording
        return False
    if any(token.kind in ("word", ":") for token in label) or label[0].kind != "(":
        return True
    if part.isdigit() or part in "ei" or (rest[0].kind == "-" and rest[1].spaced):
        return "=" in kinds_of(rest[1:2])
    return rest[0].kind != "(" or "," in kinds_of(rest)


def _numbered(tokens: list[Token], place: int) -> tuple[str, int] | None:
    """The name in `(b)`, `b)` or `Part (b):`, and the place of the value after it."""
    if tokens[place].text in ("Part", "part"):
        place += 1
    if tokens[place].kind == "(":
        place += 1
    if place + 2 >= len(tokens) or tokens[place + 1].kind != ")":
        return None
    name, end = tokens[place], place + 2
    if tokens[end].kind == ":":
        end += 1
    apart = tokens[end].spaced or name.kind == "word" or tokens[end - 1].kind == ":"
    return (name.text, end) if apart and tokens[end].kind not in _CONTINUES_A_FACTOR else None
