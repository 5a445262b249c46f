"""Where a base model, having answered, runs on into a new question of its own."""

from __future__ import annotations

import re
from contextlib import suppress

from markscheme.lazy import regex
from markscheme.limits import MAX_LENGTH
from markscheme.parsers.answers.beside import retagged
from markscheme.parsers.answers.final import last_mark
from markscheme.parsers.answers.found import Wanted
from markscheme.parsers.answers.tokens import seen, sentences, shape, tokenize
from markscheme.parsers.lexicon import words_for
from markscheme.parsers.replies import NoAnswerError

_WORDS = [word.capitalize() for word in words_for("question")]
_QUESTION = f"(?:{'|'.join(_WORDS)})"
NEW_QUESTION = regex(
    rf"""(?x)\n[ \t]*(?=[\[#*{"".join(word[0] for word in _WORDS)}])  # rules out most lines at once
    (?: \[?{_QUESTION}\ ?\d{{0,3}}\ ?[]:：] | Q\d+\.
      | (?P<markdown>\*\*|\#{{1,4}}\ ){_QUESTION}(?:\*\*)?(?::|(?=\n)) )
    (?!\ [a-z][^\n?]{{0,400}}\.(?:\n|$))  # "Problem: this ignores the tax." is a remark"""
)
_NEXT_ITEM = regex(r"\s*[A-J](?:\. [^\n]*)?(?=\n\n[^\n]*[^:\n]\nA\. )")  # as MMLU sets them
_HEADER = regex(r"\n[*#\[ ]*\w+\**[]:]")
_GIVEN = regex(r"\s*[-*•] |.*[:!?]\**$")
_IN_WORDS = regex(r"(?:(?:word|unit|preposition|and|comma|stop) )+$|.*link (?:word|unit) ")


def with_questions_on_new_lines(reply: str) -> str:
    """Put a line break before a `Q:` or `Human:` that has none, keeping the reply's length."""
    reply = reply.replace(". Q: ", ".\nQ: ")
    return re.sub(r"(?<=[].$}])Human:", "\nUser:", reply) if "Human:" in reply else reply


def own_end(text: str, wanted: Wanted) -> int:
    """Where the reply ends: at the first new question after an answer, or else at its end."""
    if wanted.kind == "choice" and (letter := _NEXT_ITEM.match(text)):
        return letter.end()
    start = 0
    for question in NEW_QUESTION.finditer(text):
        said = text[start : question.start()]
        with suppress(NoAnswerError):
            if last_mark(said, said, wanted):
                return question.start()
        if not (start or _restates(said, question)) and _concludes(said, wanted):
            return question.start()
        start = question.end()
    return len(text)


def _restates(said: str, question: re.Match[str]) -> bool:
    """Whether the question is only the prompt's, repeated.

    Chat models repeat it at the start, in Markdown, or with no "Answer:" before the next box.
    """
    if question["markdown"] or NEW_QUESTION.match(f"\n{said.lstrip()}"):
        return True
    rest = question.string[question.end() :]
    return not _HEADER.search(rest) and ("boxed" in rest or "<answer>" in rest)


def _concludes(said: str, wanted: Wanted) -> bool:
    """Whether `said` ends by stating an unmarked answer, and not a given or an introduction."""
    line = said.rstrip().rpartition("\n")[2][-MAX_LENGTH:]
    if not (in_line := list(sentences(line, tokenize(line)))):
        return False
    outline = shape(seen(retagged(in_line[-1], line, wanted)))
    if _GIVEN.match(line) or not {"pending", "if", "aside"}.isdisjoint(outline.split()):
        return False
    if wanted.kind in ("choice", "words", "text") and _IN_WORDS.match(outline):
        return True
    return "value " in outline or "relation " in outline
