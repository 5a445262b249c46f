"""Read the final answer of a response, for every checker.

cut to the reply -> normalise -> find the mark -> tag what stands beside it -> decide the stance
"""

from __future__ import annotations

import re
from contextlib import suppress

from markscheme.limits import MAX_LENGTH, limited
from markscheme.parsers.answers import marks, prose
from markscheme.parsers.answers.beside import (
    sentence_start,
    surroundings,
    with_formula,
    with_words,
)
from markscheme.parsers.answers.closed import not_allowed
from markscheme.parsers.answers.content import Content, content_of, is_mathematics
from markscheme.parsers.answers.found import Found, Mark, Wanted
from markscheme.parsers.answers.normal import has_literal_break, normalised
from markscheme.parsers.answers.options import leading_labels, read_options
from markscheme.parsers.answers.stance import with_stance
from markscheme.parsers.answers.together import last_together
from markscheme.parsers.answers.tokens import first_sentence, sentences, tokenize
from markscheme.parsers.answers.usual import usual_answer
from markscheme.parsers.lexicon import words_for
from markscheme.parsers.math.reader import read_math
from markscheme.parsers.math.tree import Brackets, Listing, Text, variables
from markscheme.parsers.phrases import is_set_phrase
from markscheme.parsers.replies import NoAnswerError, reply_bounds

_QUESTIONS = "|".join(word.capitalize() for word in words_for("question"))
_NEW_QUESTION = re.compile(rf"\n[ \t]*(?![ \t])(?:{_QUESTIONS}) ?\d{{0,3}} ?[:：]")
_ONLY_LAYOUT = " \n\t$*.\\])}"


def read_answer(response: str, wanted: Wanted, thinking: bool = False) -> Found:
    """Raises `NoAnswerError` if there is no answer, and `LimitError` if it is too large."""
    start, end = reply_bounds(response, thinking)
    reply = response[start:end]
    is_usual = not (_NEW_QUESTION.search(reply) or has_literal_break(reply))
    found = (is_usual and usual_answer(reply, wanted)) or read_fully(reply, wanted)
    return found.moved(start) if start else found


def read_fully(reply: str, wanted: Wanted) -> Found:
    reply = reply.replace("\boxed", "boxed") if "\b" in reply else reply  # from a literal not raw
    text = normalised(reply)
    if (end := _own_end(text, wanted)) < len(text):
        reply, text = reply[:end], text[:end]
    mark = last_mark(reply, text, wanted)
    if wanted.strict and (mark is None or mark.rule == "phrase"):
        raise NoAnswerError("strict marking needs a marked answer, such as a box")
    found = _marked(reply, text, mark, wanted) if mark else _unmarked(reply, text, wanted)
    if found.stance == "not understood":  # a judge must see the words that rules could not follow
        said = reply[sentence_start(text, found.span[0]) :].strip()
        return found._replace(text=limited(said), rivals=())
    return found


def _own_end(text: str, wanted: Wanted) -> int:
    """Where a base model, having answered, sets itself a new question."""
    start = 0
    for question in _NEW_QUESTION.finditer(text):
        said, start = text[start : question.start()], question.end()
        with suppress(NoAnswerError):
            if last_mark(said, said, wanted) or _has_concluded(said, wanted):
                return question.start()
    return len(text)


def _has_concluded(said: str, wanted: Wanted) -> bool:
    """Without a mark, an answer is a statement with a blank line after it, and no introduction."""
    line = said.rstrip().rpartition("\n")[2]
    *_, sentence = [[], *sentences(line, tokenize(line))]
    roles = {token.role for token in sentence}
    if not (sentence and said.rstrip(" \t\r").endswith("\n")) or line.endswith((":", "!", "?")):
        return False
    has_value = "value" in roles or wanted.kind in ("choice", "formula", "words", "text")
    return has_value and roles.isdisjoint(("pending", "if", "aside"))


def last_mark(reply: str, text: str, wanted: Wanted) -> Mark | None:
    """The mark of the final answer. `text` is `reply`, normalised."""
    start = 0
    try:
        mark = last_together(reply, marks.boxes(text))
    except NoAnswerError:  # an empty or broken box matters only if no other mark follows it
        if later := last_mark(reply, text.replace("box", "   "), wanted):
            if later.start > text.rfind("box"):
                return later
        raise
    if mark:
        if wanted.kind == "parts" and not mark.text:
            if not isinstance(read_math(reply[slice(*mark.span)]), Listing | Brackets):
                mark = last_together(reply, marks.boxes(text), far_apart=True) or mark
        if not text[mark.end :].strip(_ONLY_LAYOUT):
            return mark
        start = mark.end
    lowered = " " * start + text[start:].lower()
    mark = last_together(reply, marks.tags(lowered, start)) or mark
    label = marks.last_label(text, lowered, mark.end if mark else 0)
    if label and label.rule == "phrase" and wanted.strict:
        return mark or marks.last_label(text, lowered, 0, firm=True) or label
    return label if label and (not mark or _replaces(reply, text, label, mark, wanted)) else mark


def _replaces(reply: str, text: str, label: Mark, earlier: Mark, wanted: Wanted) -> bool:
    """A later label replaces a box or a tag, unless it talks about it, rounds it or repeats it."""
    if label.rule == "field" or wanted.kind == "text":
        return label.rule != "phrase"
    found = content_of(reply, text, label, wanted).found
    if len(found.text) > MAX_LENGTH or text.startswith("?", found.span[1]):
        return False
    if wanted.kind == "choice":
        return read_options(found.text, wanted.options) is not None
    if isinstance(node := read_math(found.text), Text):
        return wanted.kind == "words" and is_set_phrase(node.text)
    if any(t.role == "about" or t.text[0] == "≈" for t in tokenize(text, *found.span)[:1]):
        return False
    is_value = wanted.kind in ("formula", "parts") or not variables(node) or "=" in found.text
    return is_value and node != read_math(earlier.text or reply[slice(*earlier.span)])


def _marked(reply: str, text: str, mark: Mark, wanted: Wanted) -> Found:
    content = content_of(reply, text, mark, wanted)
    if not wanted.strict:
        stated = prose.within(text, mark, content, wanted) if content.form == "prose" else None
        if mark.is_open and prose.is_in_passing(text, mark, content, stated, wanted):
            with suppress(NoAnswerError):
                return _unmarked(reply, text, wanted)
        if stated and mark.is_open and not text[content.edges[1] :].strip(_ONLY_LAYOUT):
            return stated.found
        content = stated or content
    elif content.form == "prose" and mark.is_open:  # a value first, with the rest held against it
        for role, _, start, end in first_sentence(text, *content.found.span)[:1]:
            if role == "value":
                content = Content(Found(reply[start:end], (start, end), mark.rule), (start, end))
    return _in_context(text, content, wanted)


def _in_context(text: str, content: Content, wanted: Wanted) -> Found:
    found, (start, end), form = content
    if found.rule == "field":  # the other fields of the object are not about this one
        closing = max(text.rfind("}") + 1, end)
        text = " " * closing + text[closing:]
    beside = surroundings(text, start, end)
    if form != "option and wording":
        found, beside = with_words(*with_formula(found, beside, (start, end)), wanted)
    if found.stance == "asserted":
        found = with_stance(found, beside, wanted)
    if wanted.strict and not found.why:
        if why := not_allowed(beside, wanted, explained=form == "option and wording"):
            return found._replace(stance="not understood", why=why)
    return found


def _unmarked(reply: str, text: str, wanted: Wanted) -> Found:
    span = marks.trimmed(text, 0, len(text))
    whole = Found(reply[slice(*span)], span, "whole")
    if not whole.text:
        raise NoAnswerError("the response is empty")
    if wanted.kind == "text":
        return whole._replace(text=limited(whole.text))
    if wanted.kind == "choice":  # as if after the "Answer:" that ends a prompt
        line = span[0], marks.line_end(text, span[0])
        labels, _, set_off = leading_labels(text[slice(*line)], wanted.options)
        if (labels and set_off) or read_options(whole.text[:MAX_LENGTH], wanted.options):
            opening = content_of(reply, text, Mark("label", 0, line[1], line), wanted)
            return _in_context(text, opening, wanted)._replace(rule="whole")
    if "\n\n" not in whole.text and not whole.text.endswith("!"):
        if wanted.kind != "choice" and is_mathematics(whole.text):
            return whole
    try:
        return prose.closing_answer(text, wanted)
    except NoAnswerError:
        if wanted.kind in ("choice", "words") and len(whole.text.split(maxsplit=4)) <= 4:
            return whole
        raise
