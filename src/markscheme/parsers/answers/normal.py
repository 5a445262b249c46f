"""Copies of a text that are easier to search. Each has the same length, so spans carry over."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from markscheme.lazy import regex

_LOOKALIKES = {
    **dict.fromkeys("’‘ʼ", "'"),
    **dict.fromkeys("“”„«»「」『』《》", '"'),
    **dict.fromkeys("−–‐‑‒", "-"),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\ufe0f¡¿✓✔✅∎🎉🎯👉", " "),
    "【": " ",
    "】": ":",
    "、": "，",
    "İ": "I",  # the one letter whose lower case is longer
}
ONLY_LAYOUT = " \n\t$*.\\])}"
_KEPT = "，；！？"  # unlike their narrow forms, these need no space after them
_ASCII = bytes(range(128))
LITERAL_BREAK = regex(r"\\n(?<!\\\\n)(?![a-z])")

_STYLE = r"\\(?:text(?:bf|rm|it)?|math(?:rm|bf)|mbox)\s*\{"
_STYLING = regex(rf"{_STYLE}(?:(?P<styled>[^{{}}]*)\}})?|\\[ ,;]")
_LAYOUT = regex(
    rf"""(?:(?=[\\`$*_~"&<])|^)  # rules out most places at once
    (?: {_STYLE}(?:(?P<styled>[^{{}}]*)\}})?
      | (?P<display>```\w*|\\[][]|\$\$|\\\\|\\(?:begin|end)\{{(?:align|equation|gather)\w*\*?\}})
      | \\[() ,;:!]|\\q?quad|\\(?:displaystyle|(?:black)?square|checkmark|tag\{{\w+\}})
      | (?<!!)\\?\$|\*\*|__|~(?!~)(?<!~~)|[`"&]
      | </?[a-z_]+>|<\|\w+_of_\w+\|>
      | ^[\ \t]*(?:\#+|>(?=\ )|[*•](?=\ )|(?P<bullet>-(?=\ +[@<$\\]))|-(?=\ +[^\s\d])
          |\d\d?[.)](?=\ +\S)|[-*_=]{{3,}}))""",
    re.VERBOSE | re.MULTILINE,
)


def normalised(text: str) -> str:
    r"""With one apostrophe, dash, space and width, ASCII digits, and a literal \n as a break."""
    text = LITERAL_BREAK.sub(" \n", text)
    if text.isascii():
        return text
    # Finding the few characters to replace is far quicker than translating every one.
    others = text.encode(errors="ignore").translate(None, _ASCII).decode()
    changed = {ord(old): new for old in set(others) if (new := _plain(old)) != old}
    if len(changed) > 16:
        return text.translate(changed)
    for old, new in changed.items():
        text = text.replace(chr(old), new)
    return text


@lru_cache(maxsize=8192)
def _plain(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if character.isspace():
        return "\n" if character in "\x85\u2028\u2029" else " "
    if "！" <= character <= "～" and character not in _KEPT:
        return unicodedata.normalize("NFKC", character)
    return _LOOKALIKES.get(character, character)


def without_styling(text: str) -> str:
    r"""With spaces for `\text{}` and the like, and for LaTeX's own spaces."""
    return _STYLING.sub(_blank, text)


def without_layout(text: str) -> str:
    """With spaces for math delimiters, styling, quotation marks, tags and bullets."""
    return _LAYOUT.sub(_blank, text)


def without_inline_layout(text: str) -> str:
    """As `without_layout`, for text from within a line, whose opening `1.` or `-` is no bullet."""
    return without_layout(f" {text}")[1:]


def _blank(match: re.Match[str]) -> str:
    if match["styled"] is not None:
        return without_layout(match["styled"]).rjust(len(match[0]) - 1) + " "
    if match.lastgroup == "bullet":  # before mathematics it might be a sign, so it stays in view
        return "•".rjust(len(match[0]))
    return ("\n" if match.lastgroup == "display" else "").ljust(len(match[0]))
