"""Bring the many ways to type mathematics down to ASCII LaTeX, before tokenizing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from markscheme.parsers.math.number_words import NUMBER_WORDS
from markscheme.parsers.math.units import unit_name
from markscheme.parsers.math.vocabulary import words

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿˣ", "0123456789+-()nx")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉₊₋ₙₖ", "0123456789+-nk")
_CHARACTERS = str.maketrans(
    {
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
        **dict.fromkeys("−–—‐‑‒", "-"),
        **dict.fromkeys("\u00a0\u2002\u2003\u2007\u3000", " "),
        **dict.fromkeys("\u2009\u200a\u202f", r"\,"),
        **dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\u2061\u2062\ufeff", ""),
        **dict.fromkeys("·⋅∙•∗", "*"),
        **dict.fromkeys("⁄∕", "/"),
        **dict.fromkeys("′’ʼ", "'"),
        **dict.fromkeys("º˚", "°"),
        **dict.fromkeys("、،٬", ","),
        **dict.fromkeys("。।٫", "."),
        "٪": "%",
        "∶": ":",
        "″": "''",
        "∣": "|",
        "µ": "μ",
        "ℏ": "ħ",
        "℃": "°C",
        "℉": "°F",
        "∛": r"\sqrt[3]",
        "∜": r"\sqrt[4]",
    }
)


def _vulgar_fraction(match: re.Match[str]) -> str:
    top, bottom = unicodedata.normalize("NFKD", match[0]).split("⁄")
    return rf"\frac{{{top}}}{{{bottom}}}"


# The patterns of rare forms are kept as text, so that each is compiled only if it is needed.
_UNICODE_FORMS: tuple[tuple[str, Callable[[re.Match[str]], str]], ...] = (
    ("[⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿˣ]+", lambda m: "^{" + m[0].translate(_SUPERSCRIPTS) + "}"),
    ("[₀-₉₊₋ₙₖ]+", lambda m: "_{" + m[0].translate(_SUBSCRIPTS) + "}"),
    ("[①-⑳]+", lambda m: ", ".join(str(int(unicodedata.numeric(c))) for c in m[0])),
    ("[¼-¾⅐-⅞]", _vulgar_fraction),
    ("[✓✔✅∎🎉👍😊🙂]", lambda m: ""),
    ("[\U0001d400-\U0001d7ff]", lambda m: unicodedata.normalize("NFKC", m[0])),
    (r"[^\D0-9]", lambda m: str(int(m[0]))),  # a decimal digit of another script
)

# A string literal that was not raw turns the \f of \frac into a form feed, and so on.
_LOST_ESCAPE = (
    r"\f|\x08|\x07|\v|\t(?=ext|imes|an\b|heta|frac|riangle|o\b)|\r(?=ight|angle|floor|ceil|ho\b)"
    r"|\n(?=eq\b|otin\b)"
)
_ESCAPE_LETTERS = dict(zip("\f\b\a\v\t\r\n", "fbavtrn", strict=True))
_DOUBLED = r"(?<!\\)\\\\(?=[a-zA-Z]{2}|[{}()\[\]%$,])"
_CODE_POINT = r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})"
# A pair of ** is Markdown when it stands outside its operands, and Python's power between them.
_BOLD = r"(?<![\w)}])\*\*(?=\S)([^*]+)\*\*(?![\w(])"
_DECIMAL_COMMA = r"([^\d,]*(?:0|\d+(?!,\d{3}(?!\d)))),(\d[^,]*)"
_OPEN_BRACKET = r"(?:(?<!\\)[(\[⟨（]|\\\{|\\langle)[^)\]]*$"
_PRECISION = (
    r"(?<=[\s{(])(?:approx(?:\.|imately)|rounded|(?:correct |rounded )?to (?:the nearest (\w+)"
    r"|(\w+) (?:d\.? ?p\.?|s\.? ?f\.?|decimal places?|significant (?:figures|digits))))"
    r"(?=\)?[\s}.$]{0,8}$)"
)
_PLACES = words("integer whole unit tenth hundredth thousandth degree percent penny")

# Each row is a cue that is quick to look for, a pattern, and what to write in its place.
_IDIOMS = (
    ("<sup", r"<sup>([^<]*)</sup>", r"^{\1}"),
    ("<sub", r"<sub>([^<]*)</sub>", r"_{\1}"),
    ("</", r"</?(?:b|i|u|em|strong)>", ""),
    ("__", r"^__([^_]+)__", r"\1"),
    ("<", r"^<([^<>=,]+,[^<>=]+)>$", r"⟨\1⟩"),
    ("^", r"(?<=\d) ?[xX] ?(?=10 ?\^)", r" \\times "),
    ("^", r"(?<=\d)\^(?:o\b|\{o\})", "°"),
    ("{}", r"\{\}(?=\^\{?\\circ)", ""),
    ("{}", r"\{\}[_^](\w|\{[^{}]+\}) ?C_(\w|\{[^{}]+\})", r"\\binom{\1}{\2}"),
    ("}{", r"\\(?:SI|qty)\{([^{}]*)\}\{", r"\1 \\text{"),
    ("ms", r"\bms(?=\}?\^\{?-[12])", "m s"),
    ("ring", r"\\mathring ?(?:A|\{A\}|\{\\(?:text|mathrm)\{A\}\})", "Å"),
    ("circ}", r"\\(?:overset|stackrel)\{\\circ\} ?(?:A|\{A\}|\{\\\w+\{A\}\})", "Å"),
    ("{o}", r"\\(?:overset|stackrel)\{o\} ?(?:A|\{A\}|\{\\\w+\{A\}\})", "Å"),
    ("a.u", r"\ba\.u\.?", "arbitrary units"),
    ("to the", r"\bto the (?=(?:left|right|north|south|east|west)\b)", ""),
    (".f", r"\((?=\d s\.f)", "(to "),
    ("US", r"\bUSD?(?: ?\\?\$|(?=[ }]+\d))", r"\\$"),
    ("per cent", r"\bper cent\b", "%"),
    ("clock", r"(?<=\d)[ \\a-z{]{1,9}o'clock\}?", ":00"),
    ("noon", r"(?:\b12(?::00)?[ \\a-z{]{1,9})?\bnoon\b\}?", "12:00 pm"),
    ("half", r"^(\\text\{)?(?:a )?half\b", r"\1one half"),
    ("_", r"(?<=\d)_(?=\d{3}(?!\d))", ","),
    ("}_", r"(?<![\w}^])\{([a-zA-Z])\}(?=_)", r"\1"),
    ("k_BT", r"k_BT", "k_B T"),
    ("0b", r"^0b([01]+)$", r"\1_2"),
    # Equations set apart by a wide space are two, not the chain x = 3y = 7.
    ("=", r"(?<=\d)(\}?) ?(?:\\q?quad|\n) ?(?=\\?[a-zA-Z]+(?:_\{?\w+\}?)? ?=)", r"\1, "),
)


def repair_escapes(text: str) -> str:
    """Undo the damage of too little or too much backslash escaping."""
    if not text.isprintable():
        text = re.sub(_LOST_ESCAPE, lambda m: "\\" + _ESCAPE_LETTERS[m[0]], text)
    if "\\u" in text:
        text = re.sub(_CODE_POINT, lambda m: chr(int(m[1], 16)), text)
    if "\\\\" in text:
        if "\\\\begin" in text and "\\" * 4 in text:
            return text.replace("\\\\", "\\")
        # In an environment, a pair of backslashes ends a row.
        if "\\\\begin" in text or "\\begin" not in text:
            return re.sub(_DOUBLED, r"\\", text)
    return text


def with_decimal_point(text: str) -> str | None:
    """2,5 as 2.5. None unless there is one comma, between digits, that can be nothing else.

    It may group thousands in 2,500, and it separates in (2,5].
    """
    match = re.fullmatch(_DECIMAL_COMMA, text) if "," in text else None
    if match is None or re.search(_OPEN_BRACKET, match[1]):
        return None
    return f"{match[1]}.{match[2]}"


def respell(text: str) -> str:
    """Rewrite Unicode, HTML, Markdown and typing habits as the LaTeX that the tokenizer knows."""
    text = repair_escapes(text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        for pattern, rewrite in _UNICODE_FORMS:
            text = re.sub(pattern, rewrite, text)
        text = text.translate(_CHARACTERS).replace("根号", "√")
    for cue, pattern, replacement in _IDIOMS:
        if cue in text:
            text = re.sub(pattern, replacement, text)
    if "to " in text or "approx" in text or "rounded" in text:
        text = re.sub(_PRECISION, _without_precision, text).replace("()", "")
    if "**" in text:
        text = re.sub(_BOLD, r"\1", text)
    return text.strip()


def _without_precision(remark: re.Match[str]) -> str:
    """A remark such as "to 2 d.p." changes no value, if every word of it is understood."""
    word = (remark[1] or remark[2] or "").lower()
    known = not word or word.isdigit() or word in NUMBER_WORDS or word in _PLACES
    return "" if known or unit_name(word) else remark[0]
