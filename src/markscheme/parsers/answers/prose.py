"""Which sentence of unmarked prose gives the answer. Strict marking never comes here."""

from __future__ import annotations

from collections.abc import Iterator

from markscheme.lazy import regex
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.beside import sentence_start
from markscheme.parsers.answers.content import Content
from markscheme.parsers.answers.found import Found, Mark, Wanted
from markscheme.parsers.answers.marks import line_end
from markscheme.parsers.answers.options import read_options
from markscheme.parsers.answers.statement import stated
from markscheme.parsers.answers.tokens import (
    Token,
    first_sentence,
    seen,
    sentences,
    shape,
    tokenize,
)
from markscheme.parsers.math.vocabulary import words
from markscheme.parsers.replies import NoAnswerError

_MAX_SENTENCES = 6
_READ_AT_ONCE = 400
_IN_PASSING = 80
"""A loose "the answer is" with more words than this after it was not the conclusion."""
_CONCLUSION = regex(r"(?:\n|\. )\**(?:Thus|Therefore|So|Hence|Finally)\b|\n(?:\\\[|\$\$)")
_ASIDE = regex(r"(?:(?:plain|to|comma) ){0,2}aside ")
_UNSETTLED = regex(
    r"^(?:so |comma |plain )*(?:pending|turn (?!comma|colon)|hedge) |ask $|(?:plain|link) pending "
    r"|(?:link|verb) wrong |not (?:belief|right) |doubt |^(?:plain link if|if reason) (?!.*comma)"
)
_UNFINISHED = words("article to preposition and or but link so reason if comma colon sign")


def closing_answer(reply: str, wanted: Wanted) -> Found:
    """What the closing statement asserts, or else an opening one that has its value in bold."""
    for sentence in _closing_sentences(reply):
        if found := stated(reply, sentence, wanted):
            concludes = any(token.role in ("so", "bold", "answer") for token in sentence)
            return found if concludes else _opening_answer(reply, wanted) or found
        if wanted.kind == "words":
            span = sentence[0].start, sentence[-1].end
            return Found(reply[slice(*span)], span, "statement")
    raise NoAnswerError("no answer is marked, and the closing statement asserts none")


def _opening_answer(reply: str, wanted: Wanted) -> Found | None:
    if reply.count("**") != 2 or not (first := first_sentence(reply, 0, line_end(reply, 1))):
        return None
    found = stated(reply, first, wanted)
    return found if found and reply.find("**") < found.span[0] < reply.rfind("**") else None


def _closing_sentences(reply: str) -> Iterator[list[Token]]:
    """The last few sentences, last first, without sign-offs and notes.

    Raises `NoAnswerError` if the reply ends with the work unfinished.
    """
    end, count = len(reply.rstrip()), 0
    for _ in range(4 * _MAX_SENTENCES):
        start = max(reply.rfind("\n\n", 0, end), 0)
        if end - start > _READ_AT_ONCE:
            start = max(start, sentence_start(reply, end - _READ_AT_ONCE))
        if end - start > MAX_LENGTH and len("".join(reply[start:end].split())) > MAX_LENGTH:
            raise NoAnswerError("the response ends in a sentence too long to be its answer")
        said = list(sentences(reply, tokenize(reply, start, end)))
        if said and not reply[end:].strip() and _breaks_off(said[-1][-1]):
            raise NoAnswerError("the response breaks off before it answers")
        if said and _ASIDE.match(shape(seen(said[0]))):
            # A paragraph that opens as an aside is skipped, but for a closing "So ...".
            said = [sentence for sentence in said[1:][-1:] if sentence[0].role == "so"]
        for sentence in reversed(said):
            outline = shape(seen(sentence))
            if _ASIDE.match(outline):
                continue
            if _UNSETTLED.search(outline):
                raise NoAnswerError("the response ends with the work unsettled")
            is_heading = sentence[0].text in ("step", "case", "part") and len(sentence) < 4
            count += 1
            if count > _MAX_SENTENCES or is_heading or sentence[0].text[0] == "#":
                return
            yield sentence
        end = len(reply[:start].rstrip())
        if not end:
            return


def _breaks_off(last: Token) -> bool:
    if last.role in ("value", "name"):
        return last.text.endswith((*"-+=([{\\^/", " $"))
    return last.role in _UNFINISHED and last.text.isascii() and last.text != ")"


def is_in_passing(
    reply: str, mark: Mark, content: Content, stated: Content | None, wanted: Wanted
) -> bool:
    """Whether a label is not the conclusion: it is said on the way, or it heads the working.

    `stated` is the value that `within` found after the label, if any.
    """
    rest = reply[mark.end :]
    if wanted.kind == "text" or (wanted.kind == "choice" and content.form != "prose"):
        return False
    if mark.rule == "phrase" and len(rest.split(maxsplit=_IN_PASSING)) > _IN_PASSING:
        return True
    if "=" in content.found.text and rest.count("=") > 2 and wanted.kind == "number":
        return True
    if content.form != "prose" or wanted.kind == "words":
        return False
    if wanted.kind == "choice":  # "the answer is a drought", after the letter that opens the reply
        opening = read_options(reply.lstrip().partition("\n")[0][:200], wanted.options)
        return mark.rule == "phrase" and opening is not None and not opening.text
    if stated is None:  # "the answer is correct"
        return mark.rule == "phrase" or bool(rest.strip())
    return _CONCLUSION.search(rest[-400:]) is not None


def within(reply: str, mark: Mark, content: Content, wanted: Wanted) -> Content | None:
    """The value that a mark's prose asserts: in its last sentence, or else in its first."""
    said = list(sentences(reply, tokenize(reply, *content.found.span)))
    if wanted.kind == "choice" and read_options(content.found.text, wanted.options):
        return None
    if len(said) > 1:
        said = [said[-1], said[0]]
    lead = "link" if mark.rule == "phrase" else "answer"
    for sentence in said:
        if found := stated(reply, sentence, wanted, lead):
            edges = (sentence[0].start, sentence[-1].end) if mark.is_open else content.edges
            return Content(found._replace(rule=mark.rule), edges)
    return None
