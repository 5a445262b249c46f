"""The answer in words that follow a marker, or that close a response."""

from __future__ import annotations

import re

from markscheme.limits import MAX_LENGTH, LimitError
from markscheme.parsers.answers.found import Found, Kind
from markscheme.parsers.answers.markers import Marker
from markscheme.parsers.answers.options import options_named, read_options
from markscheme.parsers.answers.sentences import closing_sentences, sentences
from markscheme.parsers.answers.statement import asserted_value
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Text
from markscheme.parsers.phrases import leading_verdict, named_in
from markscheme.parsers.replies import NoAnswerError

PROSE_WORD = re.compile(r"(?<![\\a-z])[a-z]{3,} ")
_SHORT = 80
_MAX_WORDS_IN_MATHEMATICS = 10
_ALTERNATIVE = re.compile(r"\W*(?:or|maybe|alternatively)\b", re.IGNORECASE)
_LONE_NUMBER = re.compile(r"[-$\d.,/]+")
_NOT_ASSERTED = re.compile(r"\b(?:not|never|or|neither|whether)\b|n't")
_BOLD_WORDS = re.compile(r"\*\*([^*:]{1,40})\*\*(?!:)")
_PREDICATE = re.compile(r"\b(?:is|are|be) ([^,;:]{1,40})$")


def is_mathematics(text: str) -> bool:
    if len(text) > _SHORT and len(PROSE_WORD.findall(text)) > _MAX_WORDS_IN_MATHEMATICS:
        return False  # plain at a glance, and slow to read
    return not isinstance(read_math(text), Text)


def marked_value(marker: Marker, kind: Kind, strict: bool) -> tuple[Found, str]:
    """The answer in a marker's content, and the sentences of that content which come after it."""
    content = _without_stray_bold(marker.content)
    if not content:
        raise NoAnswerError(f"{marker.name} is empty")
    if len(content) > MAX_LENGTH and marker.enclosed:
        raise LimitError(f"longer than the limit of {MAX_LENGTH:,} characters")
    if len(content) <= MAX_LENGTH:
        if kind is Kind.CHOICE and read_options(content):
            return Found(content), ""
        if is_mathematics(content):
            return Found(content.rstrip(".")), ""
    parts = sentences(content) or [content]
    if any(map(_ALTERNATIVE.match, parts)):
        return Found(content, "the answer offers alternatives"), ""
    if len(parts) > 1 and all(_LONE_NUMBER.fullmatch(part) for part in parts):
        return Found(", ".join(part.rstrip(".") for part in parts)), ""
    if not marker.enclosed:
        return _sentence_value(parts[0], kind, strict), " ".join(parts[1:])
    if strict:
        return Found(content), ""
    stated = (part for part in (parts[-1], parts[0]) if value_in(part, kind))
    return _sentence_value(next(stated, parts[-1]), kind, strict), ""


def _sentence_value(sentence: str, kind: Kind, strict: bool) -> Found:
    """The answer in a sentence that a marker has announced."""
    sentence = _without_stray_bold(sentence)
    whole = sentence.rstrip(".。")
    if whole.endswith("?"):
        return Found(whole, "the answer is put as a question")
    if is_mathematics(sentence) or strict or read_options(sentence):
        return Found(whole)
    value = value_in(sentence if kind in (Kind.CHOICE, Kind.WORDS) else f"is {sentence}", kind)
    if value is None:
        return Found(whole)
    return Found(whole, value.doubt) if value.doubt else value


def closing_value(reply: str, kind: Kind) -> Found:
    """What the closing statement asserts."""
    for sentence in closing_sentences(reply):
        if value := value_in(sentence, kind):
            return value
        if kind is Kind.WORDS:
            return Found(sentence)
    raise NoAnswerError("no answer is marked, and the closing statement asserts none")


def value_in(sentence: str, kind: Kind) -> Found | None:
    """None if the sentence asserts nothing of this kind."""
    if kind is Kind.WORDS:
        return Found(words) if (words := _words_in(sentence)) else None
    if kind is Kind.CHOICE and (letters := options_named(sentence)):
        return Found(letters)
    return asserted_value(sentence, kind)


def _words_in(sentence: str) -> str | None:
    if isinstance(node := read_math(sentence), Text) and (verdict := leading_verdict(node.text)):
        return verdict
    if _NOT_ASSERTED.search(sentence):
        return None
    if len(bold := _BOLD_WORDS.findall(sentence)) == 1:
        return str(bold[0])
    if predicate := _PREDICATE.search(sentence.rstrip(".*")):
        return named_in(predicate[1]) or predicate[1]
    return named_in(" ".join(sentence.split()[-3:]))


def _without_stray_bold(sentence: str) -> str:
    if sentence.count("**") % 2:  # the closing half of **Answer: 5**
        sentence = re.sub(r"\*\*(?=[.。]?$)", "", sentence)
    return sentence
