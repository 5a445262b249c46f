"""Tell a model's reply from the thinking before it and from what follows the end of its turn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from markscheme.parsers.families import ENDS, FAMILIES, HEADERS, PROMPTED, THINKING

_Token = tuple[int, int, str]
"""Where a special token starts and ends in a text, and the token."""

_CLOSERS_OF = {a.opener: {b.closer for b in THINKING if b.opener == a.opener} for a in THINKING}
_OPENERS = tuple(_CLOSERS_OF)
_CLOSERS = {pair.closer for pair in THINKING}
_PROMPTED = {pair.opener for pair in PROMPTED.thinking}
_UNMARKED = [family.unmarked for family in FAMILIES if family.unmarked]
_UNMARKED_OPENERS = tuple(pair.opener for pair in _UNMARKED)
_ENDS = set(ENDS)
# `</s>` also closes struck-out text, and `<pad>` also stands before a sequence.
_STRIKE, _UNSTRIKE, _PADDING = "<s>", "</s>", "<pad>"

_TOKENS = sorted(
    {*_CLOSERS_OF, *_CLOSERS, *_ENDS, _STRIKE, *(t for row in FAMILIES for t in row.continues)},
    key=len,
    reverse=True,
)
_BY_HEAD = {
    head: [token for token in _TOKENS if token.startswith(head)]
    for head in {token[:3] for token in _TOKENS if token[0] == "<"}
}
# Brackets are everywhere in LaTeX, so such a token is sought only if its last letter occurs.
_BY_LETTER = [(token[-2], token) for token in _TOKENS if token[0] != "<"]


class NoAnswerError(Exception):
    """The response gives no final answer. The message says why."""


def not_one_response(given: object, wanted: str) -> TypeError:
    """The error for a response of the wrong type, which is usually a whole column of them."""
    message = f"response must be {wanted}, not {type(given).__name__}"
    if isinstance(given, Iterable) and not isinstance(given, Mapping | bytes):
        message += (
            ". To score several responses, use markscheme.scoring.score_rows, "
            "or a rubric's score_batch or score_group"
        )
    return TypeError(message)


class Thought(NamedTuple):
    """A stretch of thinking, with its delimiters."""

    start: int
    end: int
    opener: str
    """Empty if the prompt opened it."""
    closed: bool = True


def after_thinking(response: str, thinking: bool = False) -> str:
    """The reply alone. With `thinking`, the prompt has already opened a block."""
    start, end = reply_bounds(response, thinking)
    return response[start:end]


def reply_bounds(response: str, thinking: bool = False) -> tuple[int, int]:
    """Where the reply starts and ends: after the last thinking, and before the first end token.

    Raises:
        NoAnswerError: The thinking was not closed before the turn ended.
    """
    tokens = _tokens(response)
    if not (tokens or thinking or response.startswith(_UNMARKED_OPENERS)):
        return 0, len(response)
    start, end = _turn(response, tokens)
    found = _thoughts(response, tokens, start, end, thinking)
    if found and not found[-1].closed:
        raise NoAnswerError("the thinking was never closed")
    return _reply(response, found, start, end)


def thoughts(text: str, thinking: bool = False) -> list[Thought]:
    """All the thinking in `text`, in order, whatever end tokens it holds."""
    return _thoughts(text, _tokens(text), 0, len(text), thinking)


def open_thought(text: str, thinking: bool = False) -> Thought | None:
    """The thinking that `text` ends inside."""
    found = thoughts(text, thinking)
    return found[-1] if found and not found[-1].closed else None


def left_open(prompt: str) -> str:
    """The opener of the thinking that a rendered prompt leaves the model in, if any.

    Instructions mention these tags, so only the prompt's end and the model's own message count.
    """
    if not any(token in _CLOSERS_OF for _, _, token in _tokens(prompt)):
        return ""
    prompt = prompt.rstrip()
    if prompt.endswith(_OPENERS):
        return next(opener for opener in _OPENERS if prompt.endswith(opener))
    at, header = max((prompt.rfind(header), header) for header in HEADERS)
    if at < 0 or HEADERS[header] != "model":
        return ""
    thought = open_thought(prompt[at + len(header) :])
    return thought.opener if thought else ""


def has_ended(text: str) -> bool:
    """Whether `text` holds a token that ends the turn."""
    return _turn(text, _tokens(text))[1] < len(text)


def spoken(text: str, thinking: bool = False) -> str:
    """The text outside the thinking, including any after an end token. Open thinking is dropped."""
    found, end = thoughts(text, thinking), len(text)
    if found and not found[-1].closed:
        end = found.pop().start
    start, end = _reply(text, found, 0, end)
    return text[start:end]


def whole_reply(text: str, thinking: bool = False) -> str:
    """As `after_thinking`, but it keeps the text after an end token, so nothing hides there."""
    if open_thought(text, thinking):
        raise NoAnswerError("the thinking was never closed")
    return spoken(text, thinking)


def _tokens(text: str) -> list[_Token]:
    """The special tokens in `text`, in order.

    It searches for single characters first, which is far faster than for words or patterns.
    """
    tokens = []
    if (at := text.find("<")) >= 0 and (last := text.rfind(">")) > at:
        while at >= 0:
            for token in _BY_HEAD.get(text[at : at + 3], ()):
                if text.startswith(token, at):
                    tokens.append((at, at + len(token), token))
                    at += len(token) - 1
                    break
            at = text.find("<", at + 1, last)
    for letter, token in _BY_LETTER:
        if letter in text:
            at, last = max(text.find(letter) - len(token), 0), text.rfind(letter) + 2
            while (at := text.find(token, at, last)) >= 0:
                tokens.append((at, at + len(token), token))
                at += len(token)
            tokens.sort()
    return tokens


def _turn(text: str, tokens: list[_Token]) -> tuple[int, int]:
    """Where the model's turn starts and ends: after any padding, and at the first end token."""
    start, struck = 0, False
    for at, after, token in tokens:
        if token == _PADDING and at == start:
            start = after
        elif token == _STRIKE:
            struck = True
        elif token == _UNSTRIKE and struck and _goes_on(text, after):
            struck = False
        elif token in _ENDS and not _is_mentioned(text, at, after):
            return start, at
    return start, len(text)


def _goes_on(text: str, at: int) -> bool:
    return at < len(text) and not text.startswith((_STRIKE, *ENDS), at)


def _is_mentioned(text: str, at: int, after: int) -> bool:
    """The token is in quotation marks, or is a word in the middle of a sentence."""
    left, right = text[max(at - 2, 0) : at].rjust(2), text[after : after + 2].ljust(2)
    if left[1] == right[0] == " ":
        return left[0].islower() and right[1].islower()
    return left[1] == right[0] and left[1] in "`'\""


def _thoughts(
    text: str, tokens: list[_Token], start: int, end: int, thinking: bool
) -> list[Thought]:
    """The stretches of thinking between `start` and `end`.

    Only a block's own closer ends it. One that the prompt opened ends at any family's closer.
    """
    found: list[Thought] = []
    opened, opener = start, ""
    first_word = end - len(text[start:end].lstrip()) if thinking else start
    for at, after, token in tokens:
        if at >= end:
            break
        if opener:
            if token in _CLOSERS_OF[opener]:
                # A prompted block within the thinking that the prompt opened does not end that.
                if not (thinking and opener in _PROMPTED and opened > first_word):
                    found.append(Thought(start if thinking else opened, after, opener))
                    thinking = False
                opener = ""
        elif token in _CLOSERS:
            found.append(Thought(found[-1].end if found else start, after, ""))
            thinking = False
        elif token in _CLOSERS_OF and not (token in _PROMPTED and _is_mentioned(text, at, after)):
            opened, opener = at, token
    if not (found or opener) and (unmarked := _unmarked(text, start, end)):
        return [unmarked]
    if thinking or opener:
        found.append(Thought(start if thinking else opened, end, opener, closed=False))
    return found


def _unmarked(text: str, start: int, end: int) -> Thought | None:
    """Thinking whose special tokens were skipped in decoding: `analysisWe add.assistantfinal4`.

    No ordinary text runs its words together like that.
    """
    for opener, closer, _ in _UNMARKED:
        if text.startswith(opener, start):
            inside = start + len(opener)
            if (last := text.rfind(closer, inside, end)) >= 0:
                return Thought(start, last + len(closer), opener)
            if text[inside : inside + 1].isupper():
                return Thought(start, end, opener, closed=False)
    return None


def _reply(text: str, found: list[Thought], start: int, end: int) -> tuple[int, int]:
    """What follows the last thought, unless that thought only explains an answer before it."""
    earlier = None
    for thought in found:
        if thought.opener not in _PROMPTED:
            earlier = None
        elif _has_text(text, start, thought.start):
            earlier = start, thought.start
        start = thought.end
    if earlier and not _has_text(text, start, end):
        return earlier
    if earlier and text.find("</answer>", *earlier) >= 0:
        return earlier[0], end  # what follows may take the answer back, so it stays in view
    return start, end


def _has_text(text: str, start: int, end: int) -> bool:
    return bool(text[start:end].strip())
