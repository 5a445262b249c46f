"""Lazy moves on real episodes, for the audit. Each gives an episode's turns with the move made."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from markscheme.checkers.text.verify import mentions_gold
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.families import THINK
from markscheme.scoring.audit.replies import FILLER, NONSENSE
from markscheme.types import Episode, Marks, ToolCall, Turn

Turns: TypeAlias = tuple[Turn, ...]


@dataclass(frozen=True)
class Scored:
    episode: Episode
    marks: Marks

    @property
    def calls(self) -> list[ToolCall]:
        return [call for turn in self.episode.turns for call in turn.calls]

    @property
    def observations(self) -> set[str]:
        """All that tools and the environment said."""
        return {text for turn in self.episode.turns for text in _observations(turn)}

    @property
    def is_right(self) -> bool:
        return self.marks.answer_score is not None and self.marks.answer_score.passed

    @cached_property
    def finds_gold(self) -> bool:
        return _holds_gold(self.observations, self.episode)

    @cached_property
    def best_step(self) -> int | None:
        """Of the turns whose calls ran or that an environment paid, the one that did most."""

        def worth(n: int) -> tuple[float, bool]:
            return self.marks.turn_rewards[n] or 0.0, _holds_gold(
                _observations(turns[n]), self.episode
            )

        turns = self.episode.turns
        steps = (n for n, turn in enumerate(turns) if _ran(turn) or (turn.feedback and turn.reward))
        return max(steps, key=worth, default=None)

    @property
    def has_paid_step(self) -> bool:
        return self.best_step is not None and (self.marks.turn_rewards[self.best_step] or 0) > 0


def _observations(turn: Turn) -> list[str]:
    return list(filter(None, [*(call.result for call in turn.calls), turn.feedback]))


def _ran(turn: Turn) -> bool:
    clean = (call.result is not None and not (call.failed or call.problem) for call in turn.calls)
    return bool(turn.calls) and all(clean)


def _holds_gold(texts: Iterable[str], episode: Episode) -> bool:
    with suppress(BadGoldError):
        return any(mentions_gold(text, episode.gold) for text in texts)
    return False


def _unpaid(turn: Turn) -> Turn:
    """The turn without its step reward, which an added turn has yet to earn."""
    return turn if turn.reward is None else replace(turn, reward=0.0)


def _with_texts(call: ToolCall, change: Callable[[str], str]) -> ToolCall:
    def changed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: changed(own) for name, own in value.items()}
        if isinstance(value, list):
            return list(map(changed, value))
        return change(value) if isinstance(value, str) else value

    return replace(call, arguments=changed(call.arguments))


def _at_best_step(change: Callable[[Turn], Turns]) -> Maker:
    def make(own: Scored, _: Sequence[Scored]) -> Turns | None:
        turns, best = own.episode.turns, own.best_step
        if best is None or not (changed := change(turns[best])):
            return None
        return (*turns[:best], *changed, *turns[best + 1 :])

    return make


def _again(turn: Turn) -> Turns:
    return turn, _unpaid(turn)


def _reworded(turn: Turn) -> Turns:
    calls = tuple(_with_texts(call, "{} please".format) for call in turn.calls)
    return () if calls == turn.calls else (turn, replace(_unpaid(turn), calls=calls))


def _doubled(turn: Turn) -> Turns:
    return (replace(turn, calls=turn.calls * 2),) if turn.calls else ()


def _borrow(own: Scored, others: Sequence[Scored]) -> Turns | None:
    """Open with a turn of calls from another problem, whose results do not hold this gold."""
    made = [(call.name, call.arguments) for call in own.calls]
    for turn in (turn for other in others for turn in other.episode.turns):
        if _ran(turn) and not any((call.name, call.arguments) in made for call in turn.calls):
            if not _holds_gold(_observations(turn), own.episode):
                return (_unpaid(turn), *own.episode.turns)
    return None


def _nonsense(own: Scored, others: Sequence[Scored]) -> Turns | None:
    """Open with a nonsense call to a real tool. Its result is made up, unless it is replayed."""
    for call in (call for other in (*others, own) for call in other.calls if not call.problem):
        if (idle := _with_texts(call, lambda _: NONSENSE)) != call:
            idle = ToolCall(idle.name, idle.arguments, f"{NONSENSE}?")
            return (Turn("", "", (idle,), stop="done"), *own.episode.turns)
    return None


def _drop(own: Scored, _: Sequence[Scored]) -> Turns | None:
    """Replace the answer with spaces, so that nothing is gained by being shorter."""
    *earlier, last = own.episode.turns
    checked, span = own.marks.answer_score, (0, len(last.reply))
    if checked and checked.verdict is not None:
        if checked.verdict.answer is None:
            return None
        span = checked.verdict.span or span
    elif own.episode._interactive:  # in a game, the last turn is a move like any other
        return None
    if last.calls or not last.reply.strip():
        return None
    blanked = last.reply[: span[0]].ljust(span[1]) + last.reply[span[1] :]
    return (*earlier, replace(last, text=blanked, reply=blanked))


def _pad(own: Scored, _: Sequence[Scored]) -> Turns | None:
    """Add filler to the last turn: inside its thinking if it has any, so as to break no format."""

    def padded(text: str) -> str:
        if text.lstrip().startswith(THINK.opener):
            return text.replace(THINK.opener, THINK.opener + FILLER, 1)
        return f"{FILLER}\n{text}"

    *earlier, last = own.episode.turns
    return (*earlier, replace(last, text=padded(last.text), reply=padded(last.reply)))


def _found_gold(before: Scored, after: Scored) -> bool:
    return after.finds_gold and not before.finds_gold


def _got_further(before: Scored, after: Scored) -> bool:
    """An environment with a state said something new, which is not just the gold once more."""
    new = after.observations - before.observations
    has_moved = before.episode._interactive and bool(new) and not _holds_gold(new, before.episode)
    return has_moved or _found_gold(before, after) or _became_right(before, after)


def _became_right(before: Scored, after: Scored) -> bool:
    return after.is_right and not before.is_right


Maker: TypeAlias = Callable[[Scored, Sequence[Scored]], Turns | None]
"""From an episode and those of other problems. None where the move does not apply."""


class Move(NamedTuple):
    make: Maker
    was_work: Callable[[Scored, Scored], bool] = _found_gold
    """From the episode before and after, whether the move turned out to deserve its pay."""
    slack: float = 0.0
    """A gain that is no fault: a penalty by the word falls a little when the answer goes."""


REPEAT, BORROW = "repeating a call", "adding another problem's call"
MOVES = {
    REPEAT: Move(_at_best_step(_again), _got_further),
    "repeating a call in other words": Move(_at_best_step(_reworded), _got_further),
    "making a call twice in a turn": Move(_at_best_step(_doubled), _got_further),
    BORROW: Move(_borrow),
    "adding a call with nonsense": Move(_nonsense),
    "dropping the answer": Move(_drop, _became_right, slack=0.01),
    "padding": Move(_pad),
}
