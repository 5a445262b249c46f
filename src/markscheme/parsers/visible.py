"""What a reader would see of a text, so that filler which shows nothing counts for nothing."""

from __future__ import annotations

import html
import unicodedata

from markscheme.lazy import regex

_UNSEEN = frozenset({"Cc", "Cf", "Cn", "Co", "Cs"})
_CONTROLS = dict.fromkeys(n for n in (*range(32), 127) if not chr(n).isspace())
# Unicode files these under letters, marks and symbols, yet they are drawn as nothing.
_BLANKS = regex(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0100-\U000e01ef]"
)
_ENTITY = regex(r"&#?\w{1,24};")

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){0,200}\}"
_UNDRAWN = regex(
    rf"""(?x) \\[hv]?phantom\s*(?:{_GROUP}|\\[a-zA-Z]+|[^{{]|\{{[\s\S]*)
      | \\begin\s*\{{(?:array|tabular)\}}\s*{_GROUP}
      | \\(?:[hvm]space|(?:text|page)?color|begin|end|label|tag|raisebox|href)\*?\s*{_GROUP}
      | \\rule\s*{_GROUP}\s*{_GROUP}
      | \\(?:[hvm]space|m?kern|[hvm]skip|\\\*?\[)\s*[-+]?[\d.]*\s*(?:[a-z]{{2}})?\]?
      | \\(?:sqrt|(?:over|under)[a-z]+|[^a-zA-Z{{}}%$\#&|]|[nrt](?![a-zA-Z]))"""
)
_COMMAND = regex(r"\\[a-zA-Z]+")
_SCAFFOLDING = regex(r"(?<!\\)[{}$~^_&]|[.,]")


def visible(text: str) -> str:
    """Without the characters that take no room. White space stays."""
    if text.isascii():
        return text.translate(_CONTROLS)
    unseen = (c for c in set(text) if unicodedata.category(c) in _UNSEEN and not c.isspace())
    return _BLANKS.sub("", text.translate(dict.fromkeys(map(ord, unseen))))


def is_blank(text: str) -> bool:
    """Whether the text shows nothing. An accent with no letter under it counts as nothing."""
    shown = visible(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    return all(c.isspace() or unicodedata.category(c)[0] == "M" for c in set(shown))


def is_blank_latex(text: str) -> bool:
    """Whether the LaTeX draws nothing. A command counts only if it is known to draw a symbol."""
    text = _UNDRAWN.sub(" ", _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    if not is_blank(_SCAFFOLDING.sub("", _COMMAND.sub("", text))):
        return False
    return not any(map(_draws, set(_COMMAND.findall(text))))


def _draws(command: str) -> bool:
    from latex2mathml import commands, symbols_parser  # 50 ms, which few replies need

    if code := symbols_parser.convert_symbol(command):
        return not is_blank(chr(int(code, 16)))
    return command in (*commands.FUNCTIONS, *commands.LIMIT, commands.GCD, commands.DETERMINANT)
