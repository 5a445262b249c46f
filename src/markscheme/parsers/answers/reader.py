"""Read the final answer of a response, for every checker.

cut to the reply -> normalise -> find the mark -> tag what stands beside it -> decide the stance
"""

from __future__ import annotations

from contextlib import suppress

from markscheme.lazy import regex
from markscheme.limits import MAX_LENGTH, limited
from markscheme.parsers.answers import marks, prose
from markscheme.parsers.answers.beside import sentence_start, surroundings, with_formula, with_words
from markscheme.parsers.answers.content import Content, content_of, is_mathematics
from markscheme.parsers.answers.final import last_mark
from markscheme.parsers.answers.found import Found, Mark, Wanted
from markscheme.parsers.answers.normal import LITERAL_BREAK, ONLY_LAYOUT, normalised
from markscheme.parsers.answers.options import leading_labels, read_options
from markscheme.parsers.answers.run_on import NEW_QUESTION, own_end, with_questions_on_new_lines
from markscheme.parsers.answers.stance import with_stance
from markscheme.parsers.answers.strict import not_allowed
from markscheme.parsers.answers.tokens import first_sentence
from markscheme.parsers.answers.usual import usual_answer
from markscheme.parsers.replies import NoAnswerError, reply_bounds

_OBJECT_ENDS = regex(r"""(?<=["'\d\]el])\s*\}(?:\s*\})*(?:\s*```)?(?=\s|$)""")
_OBJECT_STARTS = regex(r"""(?s).*(\{)\s*["']""")


def read_answer(response: str, wanted: Wanted, thinking: bool = False) -> Found:
    """Raises `NoAnswerError` if there is no answer, and `LimitError` if it is too large."""
    start, end = reply_bounds(response, thinking)
    reply = with_questions_on_new_lines(response[start:end])
    found = usual_answer(reply, wanted)
    if not found or NEW_QUESTION.search(reply) or LITERAL_BREAK.search(reply):
        found = read_fully(reply, wanted)
    return found.moved(start) if start else found


def read_fully(reply: str, wanted: Wanted) -> Found:
    """Read a reply by every rule, without the short cut of `usual_answer`."""
    if "\b" in reply:  # a string literal that was not raw has made \boxed's \b a backspace
        reply = reply.replace("\boxed", "boxed")
    text = normalised(reply)
    if (end := own_end(text, wanted)) < len(text):
        reply, text = reply[:end], text[:end]
    mark = last_mark(reply, text, wanted)
    if wanted.strict and (mark is None or mark.rule == "phrase"):
        raise NoAnswerError("strict marking needs a marked answer, such as a box")
    found = _marked(reply, text, mark, wanted) if mark else _unmarked(reply, text, wanted)
    if found.stance == "not understood":
        return found._replace(context=reply[sentence_start(text, found.span[0]) :].strip())
    return found


def _marked(reply: str, text: str, mark: Mark, wanted: Wanted) -> Found:
    content = content_of(reply, text, mark, wanted)
    if not wanted.strict:
        stated = prose.within(text, mark, content, wanted) if content.form == "prose" else None
        if mark.is_open and prose.is_in_passing(text, mark, content, stated, wanted):
            with suppress(NoAnswerError):
                return _unmarked(reply, text, wanted)
        if stated and mark.is_open and not text[content.edges[1] :].strip(ONLY_LAYOUT):
            return stated.found
        content = stated or content
    elif content.form == "prose" and mark.is_open:
        # In "Answer: 52 cards in all", the value is the answer and the rest stands beside it.
        tokens = first_sentence(text, *content.found.span)
        if tokens and tokens[0].role == "value":
            span = tokens[0].start, tokens[0].end
            content = Content(Found(reply[slice(*span)], span, mark.rule), span)
    return _in_context(text, content, wanted)


def _in_context(text: str, content: Content, wanted: Wanted) -> Found:
    """The answer, with the parts of it that are outside its mark, and with its stance."""
    found, (start, end), form = content
    if found.rule == "field":  # the other fields of the object are not about this one
        closing = _OBJECT_ENDS.search(text, end)
        end = closing.end() if closing else len(text)
        if opening := _OBJECT_STARTS.match(text, 0, start + 1):
            start = opening.start(1)
    beside = surroundings(text, start, end)
    is_option = wanted.kind == "choice" and read_options(found.text, wanted.options)
    if not (is_option or found.rule == "field"):
        found, beside = with_formula(found, beside, (start, end))
        found, beside = with_words(found, beside, wanted)
    if found.stance == "asserted":
        found = with_stance(found, beside, wanted)
    if wanted.strict and not found.why:
        has_wording = form == "option and wording" and not wanted.options
        if what := not_allowed(found, beside, wanted, has_wording):
            why = f"strict marking does not understand {what}"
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
