"""Split mathematics into tokens, dropping only what changes its look and not its meaning."""

from __future__ import annotations

import re
from typing import NamedTuple

from markscheme.parsers.math import vocabulary as v
from markscheme.parsers.math.number_words import CARDINALS, read_chinese_number, read_number_words
from markscheme.parsers.math.units import unit_name


class Token(NamedTuple):
    kind: str
    """A sign, or number, spelled, letters, symbol, word, function, currency, begin, end, unknown"""
    text: str
    spaced: bool = False
    """Whether a space stands before it."""


_THIN_COMMA = r"(?:\{,\}|,\\!\s?|\\,|\\ )"
_RING = r"(?:\\(?:text)?circ|°|\\text\{(?:o|\\circ)\})"
_PRIME = r"(?:'|\\(?:text)?prime\b)"
_TOKEN = re.compile(
    rf"""
      (?P<space>\s+|\\(?:[hv]space\*?|[hv]?phantom|color|textcolor)\{{[^{{}}]*\}}|\\phantom\ ?[-+])
    | \{{(?P<braced>[-+=:])\}}(?<![\^_]...)
    | (?P<number>
        (?: [1-9][0-9]{{0,2}}(?:{_THIN_COMMA}[0-9]{{3}})+(?![0-9])
          | (?<![0-9],)(?P<grouped>[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?!,?[0-9])
          | (?<![0-9]\ )[1-9][0-9]{{0,2}}(?:\ [0-9]{{3}})+(?!\ ?[0-9]|/)
          | [0-9]+ | (?=\.[0-9]) )
        (?: (?:\.|\{{,\}})[0-9]+(?:\\,[0-9]+)* | \.(?=\\(?:overline|bar|dot)(?![a-z])|\([0-9]+\)) )?
        (?: [eE][-+]?[0-9]+(?![.^!]) )? )
    | (?P<rupees>\bRs\.?(?=\ ?[0-9]))
    | (?P<meridiem>(?<![a-zA-Z])(?:[ap]\.\ ?m\b\.?|[AP]\.?M\b\.?))
    | (?P<letters>(?:(?:math|np|numpy|sympy|sp)\.(?=[a-z]))?(?P<run>[a-zA-Z]+))
    | (?P<degree>\^\s*(?:\{{\s*{_RING}\s*\}}|{_RING}))
    | (?P<prime>\^(?:{_PRIME}|\{{{_PRIME}\}}))
    | (?P<environment>\\(?P<edge>begin|end)\s*\{{(?P<name>[a-zA-Z]+)\*?\}}
        (?:(?<=array\}})\s*\{{[lcr|\ ]*\}})?)
    | (?P<blackboard>\\(?:mathbb|Bbb)\s*(?:\{{\s*[RZNQC]\s*\}}|[RZNQC]))
    | (?P<invisible>\\(?:left|right)\.)
    | (?P<style>\\[a-zA-Z]+(?=\s*\{{))
    | (?P<han>或者?|[和且与]|[平立]方|[万亿]|[\u4e00-\u9fff]+?(?=[或和且与]|[^\u4e00-\u9fff]|$))
    | (?P<other>\\[a-zA-Z]+|\\.|\.\.\.|\+/-|\*\*|->|[<>=:]=|(?<![0-9)])!=|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_NOT_DIGITS = re.compile(r"\{,\}(?=[0-9]{3}(?![0-9]))|,\\!|\\,|[\\\s]|(?<!\{),")
_WORD_SHAPE = re.compile(r"(?=.*[aeiouyAEIOU])(?:[A-Z][a-z]{2,}|[a-z]{4,}|[A-Z]{6,})")
_GLUED_FUNCTION = re.compile(r"(x?)(sin|cos|tan|ln|log|sqrt|pi)([xyr]?)")
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
_DEPTH = {"(": 1, "[": 1, "set{": 1, "⟨": 1, ")": -1, "]": -1, "set}": -1, "⟩": -1}


def tokenize(text: str) -> list[Token]:
    """Tokens for any text: what has no meaning here is of kind "unknown"."""
    return _spell_numbers(_Scanner(text).scan())


class _Scanner:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens: list[Token] = []
        self.spaced = False
        self.brackets = 0
        self.braces: list[str] = []
        """For each open brace, the style command that it belongs to, or an empty string."""
        self.style = ""
        self.upright_from: int | None = None
        r"""The depth of braces at which \rm took effect."""

    def scan(self) -> list[Token]:
        for match in _TOKEN.finditer(self.source):
            text = match[0]
            match match.lastgroup:
                case "space":
                    self.spaced = True
                case "number":
                    self._number(text, grouped=match["grouped"] is not None)
                case "letters":
                    self._letters(match["run"])
                case "other" | "style":
                    self._sign(text)
                case "braced":
                    self._sign(match["braced"])
                case "han":
                    self._han(text)
                case "meridiem":
                    self._emit("word", text[0].lower() + "m")
                case "prime":
                    self._emit("'", "'")
                case "rupees":
                    self._emit("currency", "rupee")
                case "degree":
                    self._emit("°", "°")
                case "environment":
                    self._emit(match["edge"], match["name"])
                case "blackboard":
                    self._emit("symbol", v.NUMBER_SETS[text.rstrip("} \t\n")[-1]])
        return self.tokens

    def _emit(self, kind: str, text: str) -> None:
        self.tokens.append(Token(kind, text, self.spaced))
        self.spaced = False

    def _number(self, text: str, grouped: bool) -> None:
        # In (12,345) the comma separates; in (12,345, 6) and (1,000) it groups digits.
        if grouped and self.brackets > 0 and ",0" not in text and ", " not in self.source:
            for part in re.split("(,)", text):
                self._emit("," if part == "," else "number", part)
        elif text.isdigit():
            self._emit("number", text)
        else:
            self._emit("number", _NOT_DIGITS.sub("", text).replace("{,}", "."))

    def _han(self, text: str) -> None:
        if (value := read_chinese_number(text)) is None:
            self._emit(v.KEYWORDS.get(text, "word"), text)
        else:
            self._emit("spelled", str(value))

    def _letters(self, run: str) -> None:
        upright = self.upright_from is not None or not v.TEXT_STYLES.isdisjoint(self.braces)
        lower = run.lower()
        if len(run) == 1:
            if self.braces and self.braces[-1] in v.BOLD_STYLES and self._alone_in_braces(run):
                self._emit("vec", "vec")
            self._emit("word" if upright and run not in "eid" else "letters", run)
        elif run in v.FUNCTIONS:
            self._emit("function", v.FUNCTIONS[run])
        elif lower in v.KEYWORDS:
            self._emit(v.KEYWORDS[lower], lower)
        elif run in v.SYMBOL_WORDS:
            self._emit("symbol", v.SYMBOL_WORDS[run])
        elif glued := _GLUED_FUNCTION.fullmatch(run):
            for part in filter(None, glued.groups()):
                self._letters(part)
        else:
            self._emit("word" if upright or _is_word(run) else "letters", run)

    def _alone_in_braces(self, letter: str) -> bool:
        """A bold lower-case letter by itself is a vector; a bold formula is only emphasis."""
        return letter.islower() and f"{self.braces[-1]}{{{letter}}}" in self.source

    def _sign(self, text: str) -> None:
        if text == "{":
            self.braces.append(self.style)
            if not self.style:
                self._emit("{", text)
            self.style = ""
        elif text == "}":
            if self.upright_from == len(self.braces):
                self.upright_from = None
            if not (self.braces and self.braces.pop()):
                self._emit("}", text)
        elif kind := v.SIGNS.get(text):
            self.brackets += _DEPTH.get(kind, 0)
            self._emit(kind, kind)
        elif text == r"\rm":
            self.upright_from = len(self.braces)
        elif text in v.IGNORED:
            pass
        elif text in v.SPACES:
            self.spaced = True
        elif text in v.SYMBOLS:
            self._emit("symbol", v.SYMBOLS[text])
        elif text in v.TEXT_STYLES or text in v.BOLD_STYLES or text in v.PLAIN_STYLES:
            self.style = text
        elif text in v.CURRENCIES:
            self._emit("currency", v.CURRENCIES[text])
        elif text[1:] in v.FUNCTIONS:
            self._emit("function", v.FUNCTIONS[text[1:]])
        else:
            self._emit("word" if text == "¢" else "." if text == "." else "unknown", text)


def _is_word(run: str) -> bool:
    """Whether letters outside \\text spell a word, rather than multiply."""
    if run in v.SHORT_WORDS or (run.lower() in v.SHORT_WORDS and run.istitle()):
        return True
    if len(run) > 3 and unit_name(run):
        return True
    return _WORD_SHAPE.fullmatch(run) is not None and run not in _ALPHABET


def _spell_numbers(tokens: list[Token]) -> list[Token]:
    """Replace each number written in words by one token, whose text is a fraction."""
    if CARDINALS.keys().isdisjoint([text.lower() for kind, text, _ in tokens if kind == "word"]):
        return tokens
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        places = _following_words(tokens, index) if tokens[index].text.lower() in CARDINALS else []
        found = read_number_words([tokens[place].text.lower() for place in places])
        if found:
            result.append(Token("spelled", str(found[0]), tokens[index].spaced))
            index = places[found[1] - 1] + 1
        else:
            result.append(tokens[index])
            index += 1
    return result


def _following_words(tokens: list[Token], start: int) -> list[int]:
    """The places of the words that run on from `start`, across hyphens."""
    places: list[int] = []
    for place in range(start, min(start + 32, len(tokens))):
        token = tokens[place]
        if token.kind in ("word", "and") or (places and token.text == "a"):
            places.append(place)
        elif not (places and token.kind == "-" and not token.spaced):
            break
    return places
