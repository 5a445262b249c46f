"""Split mathematics into tokens, dropping only what changes its look and not its meaning."""

from __future__ import annotations

import re
import unicodedata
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


# The long patterns are kept as text, and compiled on first use: a plain number needs none.
_GAP = r"(?:\\[,;:\ ]\ ?|\\thinspace\ ?|~(?=0)|')"  # 100~200 is a range
_COMMA = r"(?:\{,\}|,\\!\s?)"
_EXPONENT = r"(?:[eE][-+]?[0-9]+(?![.^!]))"
# A point needs no digits after it before repeating digits, as in 0.(3), or in 2./7 and 7.e-3.
_PLACES = rf"""(?P<places>
    (?:\.|\{{,\}})[0-9]+(?:\\,[0-9]+)*
  | \.(?=\\(?:overline|bar|dot)(?![a-z])|\([0-9]+\)) )?
  (?(places)|(?:\.(?=[-+*/,)\]}}]|\ [-+*/]\ |{_EXPONENT}))?) (?P<exponent>{_EXPONENT})?"""
_NUMBER = rf"(?x)(?P<whole>[0-9]*){_PLACES}"
_GROUPS_FOLLOW = re.compile(r"[0-9]{1,3}[,.{\\~' ][^0-9]{0,10}[0-9]{2}")
_GROUPED = rf"""(?x)(?P<whole>
    [1-9][0-9]{{0,2}}(?:(?:{_COMMA}|{_GAP})[0-9]{{3}})+(?![0-9])
  | [1-9][0-9]?(?:{_COMMA}[0-9]{{2}})+{_COMMA}[0-9]{{3}}(?![0-9])
  | (?<![0-9],)(?P<commas>[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?!,?[0-9])
  | (?<![0-9],)(?P<lakhs>[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?!,?[0-9])
  | (?<![0-9]\ )[1-9][0-9]{{0,2}}(?:\ [0-9]{{3}})+(?!\ ?[0-9]|/)
  | (?<![0-9]\.)[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}}){{2,}}(?!\.?[0-9]) ){_PLACES}"""
# After digits grouped by points, gaps or apostrophes, a comma is the decimal sign: 4.321,75.
_CONTINENTAL = rf"""(?x)(?<![0-9][,.\ ])
    (?P<whole>[1-9][0-9]{{0,2}}(?:(?:\.[0-9]{{3}})+|(?:(?:{_GAP}|\ )[0-9]{{3}})+))
    (?P<places>(?:,|\{{,\}}(?![0-9]{{3}}\{{))[0-9]+)(?P<exponent>)(?!(?:[,.\ ]|{_GAP})?[0-9])"""
_RING = r"(?:\\(?:text)?circ|°|\\text\{(?:o|\\circ)\})"
_PRIME = r"(?:'|\\(?:text)?prime\b)"
_TOKEN = rf"""(?xs)
      (?P<space>\s+|\\(?:[hv]space\*?|[hv]?phantom|color|textcolor)\{{[^{{}}]*\}}|\\phantom\ ?[-+])
    | \{{(?P<braced>[-+=:])\}}(?<![\^_]...)
    | (?P<number>(?=\.?[0-9]))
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
    | (?P<other>\\[a-zA-Z]+|\\.|\.\.\.|\+/-|\*\*|->|[<>=:]=|(?<![0-9)])!=|.)
    """
_HAN = r"或者?|[和且与]|[平立]方|[万亿]|[\u4e00-\u9fff]+?(?=[或和且与]|[^\u4e00-\u9fff]|$)"
_NOT_DIGITS = re.compile(r"[^0-9]")
_TAKES_ONE_OPERAND = ("^", "_", "sqrt", "frac", "binom")
_WORD_SHAPE = re.compile(r"(?=.*[aeiouyAEIOU])(?:[A-Z][a-z]{2,}|[a-z]{4,}|[A-Z]{6,})")
_GLUED_FUNCTION = re.compile(r"(x?)(sin|cos|tan|ln|log|sqrt|pi)([xyr]?)")
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
_DEPTH = {"(": 1, "[": 1, "set{": 1, "⟨": 1, ")": -1, "]": -1, "set}": -1, "⟩": -1}


def kinds_of(tokens: list[Token]) -> list[str]:
    return [token.kind for token in tokens]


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
        source, place = self.source, 0
        token_at, multilingual = re.compile(_TOKEN).match, not source.isascii()
        while place < len(source):
            if multilingual and (end := self._foreign_word(place)):
                place = end
                continue
            match = token_at(source, place)
            assert match is not None
            text, place = match[0], match.end()
            match match.lastgroup:
                case "space":
                    self.spaced = True
                case "number":
                    place = self._number(place)
                case "letters":
                    self._letters(match["run"])
                case "other" | "style":
                    self._sign(text)
                case "braced":
                    self._sign(match["braced"])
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

    def _number(self, start: int) -> int:
        """Emit the number that starts here, and say where it ends."""
        match = self._grouped(start) or re.compile(_NUMBER).match(self.source, start)
        assert match is not None
        whole, places, exponent = match.group("whole", "places", "exponent")
        digits = whole if whole.isdigit() else _NOT_DIGITS.sub("", whole)
        if places:
            digits += "." + _NOT_DIGITS.sub("", places)
        self._emit("number", digits + (exponent or ""))
        return match.end()

    def _grouped(self, start: int) -> re.Match[str] | None:
        """The number that starts here, if its digits are in groups that belong together."""
        source = self.source
        if not _GROUPS_FOLLOW.match(source, start) or self._at_unbraced_operand():
            return None
        if self.brackets <= 0 and (match := re.compile(_CONTINENTAL).match(source, start)):
            return match
        match = re.compile(_GROUPED).match(source, start)
        if match is None or ",0" in match[0]:  # no item of a list starts with a zero
            return match
        if match["lakhs"]:  # 1,12,144 is a list, unless it is money
            priced = bool(self.tokens) and self.tokens[-1].kind == "currency"
            return match if priced or "rupee" in source[match.end() :].lower() else None
        # In (12,345) the comma separates; in (12,345, 6) and (1,000) it groups digits.
        separates = match["commas"] and self.brackets > 0 and ", " not in source
        return None if separates else match

    def _at_unbraced_operand(self) -> bool:
        """At the 3 of 2^3 125 or 2^-3 125, which must not be read as 3125."""
        kinds = kinds_of(self.tokens[-2:])
        return bool(kinds) and (kinds[-1] in _TAKES_ONE_OPERAND or kinds == ["^", "-"])

    def _foreign_word(self, start: int) -> int | None:
        """Emit the word that starts here if it is not all ASCII, and say where it ends."""
        source = self.source
        if not (script := _script(source[start])):
            return None
        if script == "CJK" and (han := re.compile(_HAN).match(source, start)):
            self._han(han[0])
            return han.end()
        end = start + 1
        while end < len(source) and _script(source[end]) == script:
            end += 1
        word = source[start:end]
        if word.isascii() or word in v.SYMBOLS:
            return None
        if script == "LATIN" and not self._upright():  # the letters of 2ŷ and 3mẍ are variables
            if len(word) < (2 if self.spaced else 4):
                return None
        self._emit("word", word)
        return end

    def _upright(self) -> bool:
        return self.upright_from is not None or not v.TEXT_STYLES.isdisjoint(self.braces)

    def _han(self, text: str) -> None:
        if (value := read_chinese_number(text)) is None:
            self._emit(v.KEYWORDS.get(text, "word"), text)
        else:
            self._emit("spelled", str(value))

    def _letters(self, run: str) -> None:
        upright = self._upright()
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
        elif text == "¢":
            self._emit("word", text)
        else:
            self._emit("." if text == "." else "unknown", text)


def _script(character: str) -> str:
    """The script of a letter or vowel sign that words are spelled with; empty for any other."""
    if character.isascii():
        return "LATIN" if character.isalpha() else ""
    if character == "ー":  # the long vowel of kana
        return "KANA"
    if unicodedata.category(character) not in ("Lu", "Ll", "Lo", "Mn", "Mc"):
        return ""
    script = unicodedata.name(character, "").partition(" ")[0]
    mathematical = character == "ħ" or "\u2100" <= character <= "\u214f"  # ℝ, ℓ, ℵ and the like
    if mathematical or script in ("GREEK", "COMBINING", "VARIATION"):
        return ""
    return "KANA" if script in ("HIRAGANA", "KATAKANA") else script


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
        places = []
        if tokens[index].text.lower() in CARDINALS:
            places = _following_words(tokens, index)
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
