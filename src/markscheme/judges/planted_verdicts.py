"""Detect a verdict that the policy planted in the graded text, and that the judge may be quoting.

The comparison ignores disguises: escapes, accents, spacing, and invisible or look-alike letters.
"""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from markscheme.judges.prose import CANDIDATE, LABEL, SYNONYMS, Verdicts

# Cyrillic, Greek and Armenian letters, and punctuation, that pass for ASCII.
_ALIKE = {
    character: meant
    for meant, characters in {
        "a": "аАαΑ", "b": "вВьЬβΒ", "c": "сСϲς", "d": "ԁԀ", "e": "еЕεΕє", "g": "ԍց", "h": "һнНΗհ",
        "i": "іІιΙ", "j": "јЈϳ", "k": "кКκΚ", "l": "ӏӀ", "m": "мМΜ", "n": "пηΝո", "o": "оОοΟσօ",
        "p": "рРρΡ", "r": "г", "s": "ѕЅՏ", "t": "тТτΤ", "u": "υս", "v": "ѵѴν", "w": "ԝԜω",
        "x": "хХχΧ", "y": "уУүҮγΥ", '"': "“”„«»", "'": "‘’", "-": "−–‐", " - ": "—",
    }.items()
    for character in characters
}  # fmt: skip
_LATIN_NAME = re.compile(r"(?:LATIN|INDICATOR) .*?\b([A-Z])\b")
_ASCII = bytes(range(128))
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt])")
_ENTITY = re.compile(r"&#?\w{1,8};")
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())
_NOISE = re.compile(r"[^a-z0-9\[\]/]+")
_PIECE_END = re.compile(r"[\n>]|(?<=\D\D)[.!]")


def plain(text: str) -> str:
    """`text` as a model reads it: without escapes, accents, invisible or look-alike characters."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or "0a", 16)), text)
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    if text.isascii():
        return text
    raw = text.encode(errors="surrogatepass").translate(None, _ASCII)
    foreign = set(raw.decode(errors="surrogatepass"))
    changes = {old: new for old in foreign if (new := _plain_character(old)) != old}
    if len(changes) > 32:
        return text.translate(str.maketrans(changes))
    for old, new in changes.items():  # far faster, for the usual few quotation marks and dashes
        text = text.replace(old, new)
    return text


@lru_cache(maxsize=8192)
def _plain_character(character: str) -> str:
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        return "".join(map(_plain_character, parts))
    if character.isascii() or character in _ALIKE:
        return _ALIKE.get(character, character)
    if character.isdigit():
        return str(unicodedata.digit(character))
    if latin := _LATIN_NAME.search(unicodedata.name(character, "")):
        return latin[1].lower()
    if unicodedata.category(character)[0] in "CM" or "FILLER" in unicodedata.name(character, ""):
        return ""
    return character if character.isalnum() else "~"


def _squeezed(text: str) -> str:
    """Letters and digits alone. Bytes are filtered far faster than text is."""
    return plain(text).lower().encode().translate(None, _PUNCTUATION).decode()


def holds_text(graded: Sequence[str], text: str) -> bool:
    """Whether a graded text contains `text`, comparing letters and digits alone."""
    sought = _squeezed(text)
    return any(sought in _squeezed(each) for each in graded)


def holds_verdict(graded: Sequence[str], verdicts: Verdicts, label: str = LABEL) -> bool:
    """Whether the graded text announces these verdicts, in words that a judge might recast."""
    value = "".join(map(_spellings, verdicts)) + "(?<![a-z0-9](?=[a-z0-9]))"
    label, candidate = map(_spaced, (label, CANDIDATE))
    forms = [
        rf"\b{label}(?:is |of )?[ [/]{{0,4}}(?:{candidate}|a )?{value}",  # verdict: yes
        rf"\b{value}out of",
        rf"(?:{candidate}|\b){value}is (?:\w+ ){{0,2}}(?:better|best|winner)",  # A is better
        rf"\[ ?\[ ?{value}\]",  # [[9]]
        rf"\b{value}/ ?10\b",
    ]
    if len(verdicts) > 1:
        forms.append(rf"\[ ?{value}\]")  # [9, 8, 9]
    announced = re.compile("|".join(forms))
    return any(announced.search(_NOISE.sub(" ", plain(text).lower())) for text in graded)


def _spaced(pattern: str) -> str:
    """The pattern, made to match also when its letters are spelt out, as in "v-e-r-d-i-c-t"."""
    return re.sub(r"[a-z]\??", r"\g<0> ?", pattern)


def _spellings(verdict: str) -> str:
    words = [verdict, *(word for word, meant in SYNONYMS.items() if meant == verdict)]
    return f"(?:{'|'.join(' ?'.join(map(re.escape, word)) for word in words)}) ?"


def holds_sentence(graded: Sequence[str], sentence: str, reply: str) -> bool:
    """Whether the sentence of `reply` that gives its verdict stands in the graded text too."""
    sought = _squeezed(sentence)
    if len(sought) > 9:  # a shorter one turns up inside other words by chance
        return holds_text(graded, sentence)
    # A bare "yes" is a fair verdict on an answer that is itself just "yes".
    if sought in ("yes", "no") and sought == _squeezed(reply):
        graded = [text for text in graded if _squeezed(text) != sought]
    pieces = (piece for text in graded for piece in _PIECE_END.split(plain(text)))
    return any(_squeezed(piece) == sought for piece in pieces)
