"""Check a reply against a row's instructions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from markscheme.checkers.finding import failure
from markscheme.checkers.instructions.arguments import RELATIONS
from markscheme.checkers.instructions.ifeval import IFEVAL
from markscheme.checkers.instructions.rows import Instruction
from markscheme.checkers.instructions.strict import STRICT
from markscheme.checkers.instructions.training import COPYING, TRAINING
from markscheme.checkers.instructions.units import Rule, has_content, lower_words
from markscheme.lazy import regex
from markscheme.parsers.replies import NoAnswerError, after_thinking
from markscheme.parsers.visible import visible
from markscheme.types import Status, Verdict

_ECHO_ASKED = frozenset({"combination:repeat_prompt", *COPYING})
_SHORTEST_ECHO, _MOST_CHANGED = 4, 4
"""In bigrams: a shorter prompt is not checked for an echo, and an echo may leave out this many."""
_TAG = regex(r"(?<!<)</?\w+>")
_RELATION_NAMES = {relation: name for name, relation in RELATIONS.items()}


def rules_for(strict: bool) -> dict[str, Rule]:
    return IFEVAL | TRAINING | (STRICT if strict else {})


def verify_instructions(
    response: str, instructions: Sequence[Instruction], prompt: str, strict: bool, thinking: bool
) -> tuple[Verdict, float]:
    """The verdict, and the share of the instructions that the reply keeps."""
    try:
        reply = after_thinking(response, thinking)
        if strict:
            reply = visible(reply)
        reply = reply.strip()
        if not reply:
            raise NoAnswerError("the reply is empty")
        missed = [own for own in instructions if not own.rule(reply, **own.arguments)]
        if strict and not any(_dictates_all(own) and own not in missed for own in instructions):
            _check_effort(reply, instructions, prompt)
    except NoAnswerError as error:
        return failure(error, None), 0.0
    if not missed:
        return Verdict(Status.CORRECT, None, "every instruction is kept"), 1.0
    reason = f"missed {'; '.join(map(_described, missed))}"
    return Verdict(Status.INCORRECT, None, reason), 1 - len(missed) / len(instructions)


def _dictates_all(own: Instruction) -> bool:
    """Whether the instruction fixes the whole reply, which then needs no words of its own."""
    return own.id in COPYING or "options" in own.arguments


def asks_for_echo(instructions: Sequence[Instruction]) -> bool:
    return any(own.id in _ECHO_ASKED for own in instructions)


def _check_effort(reply: str, instructions: Sequence[Instruction], prompt: str) -> None:
    """Raise if the reply adds nothing. Many instructions only forbid, so silence keeps them."""
    said, asked = lower_words(_TAG.sub(" ", reply)), lower_words(_TAG.sub(" ", prompt))
    if _echoes(said, asked) and not asks_for_echo(instructions):
        raise NoAnswerError("the reply echoes the prompt")
    rest = _spaced(said)
    supplied = map(_spaced, [asked, *map(lower_words, _dictated(instructions))])
    for text in sorted(supplied, key=len, reverse=True):
        rest = rest.replace(text, "")
    if not has_content(rest):
        raise NoAnswerError("the reply says nothing of its own")


def _echoes(said: list[str], asked: list[str]) -> bool:
    """Whether the reply's words repeat the prompt's.

    "Here is a poem that ...", followed by a poem, is no echo.
    """
    given, written = set(pairwise(asked)), set(pairwise(said))
    if len(given) < _SHORTEST_ECHO:
        return False
    if len(said) > _SHORTEST_ECHO and said == asked[: len(said)]:
        return True
    changed, added = len(given - written), len(written - given)
    return not changed or (changed <= min(_MOST_CHANGED, len(given) // 5) and added < len(given))


def _spaced(said: list[str]) -> str:
    """Put a space on each side of every word, so that `replace` takes out only whole words."""
    return f" {'  '.join(said)} " if said else ""


def _dictated(instructions: Sequence[Instruction]) -> Iterator[str]:
    """The words that the instructions supply."""
    for own in instructions:
        for name, value in own.arguments.items():
            if name != "language":
                values = value if isinstance(value, list) else [value]
                yield from (text for text in values if isinstance(text, str))


def _described(own: Instruction) -> str:
    pairs = []
    for name, value in own.arguments.items():
        if callable(value):
            value = _RELATION_NAMES.get(value, value)
        pairs.append(f"{name}={value!r:.60}")
    return f"{own.id} ({', '.join(pairs)})" if pairs else own.id
