"""Lazy moves on real episodes, for the audit. Each gives an episode's turns with the move made."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from markscheme.checkers.text.verify import mentions_gold
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.families import THINK
from markscheme.scoring.lazy import FILLER, NONSENSE
from markscheme.types import Episode, Marks, ToolCall, Turn

Turns: TypeAlias = tuple[Turn, ...]


class Scored(NamedTuple):
    episode: Episode
    marks: Marks

    @property
    def calls(self) -> list[ToolCall]:
        return [call for turn in self.episode.turns for call in turn.calls]

    @property
    def best_call(self) -> int | None:
        """Of the turns whose calls ran, the first of the best paid."""
        ran = [n for n, turn in enumerate(self.episode.turns) if _ran(turn)]
        return max(ran, key=lambda n: self.marks.turn_rewards[n] or 0.0, default=None)

    @property
    def has_paid_call(self) -> bool:
        return (best := self.best_call) is not None and (self.marks.turn_rewards[best] or 0) > 0


class Move(NamedTuple):
    make: Callable[[Scored, Sequence[Scored]], Turns | None]
    """From an episode and those of other problems. None where the move does not apply."""
    repeats: bool = False
    may_be_work: bool = False
    """In an environment with a state, its call might be the next step of real work."""

    def is_lazy(self, before: Scored, after: Scored) -> bool:
        """An added call may turn out to be real work, which deserves its pay."""
        new = {call.result for call in after.calls} - {call.result for call in before.calls}
        if new and self.repeats and before.episode.interactive:  # the environment has moved on
            return False
        return not _holds_gold(new, before.episode)


def _ran(turn: Turn) -> bool:
    clean = (call.result is not None and not (call.failed or call.problem) for call in turn.calls)
    return bool(turn.calls) and all(clean)


def _holds_gold(results: Iterable[str | None], episode: Episode) -> bool:
    with suppress(BadGoldError):
        return any(mentions_gold(result, episode.gold) for result in results if result)
    return False


def _unpaid(turn: Turn) -> Turn:
    """What an environment would pay for an added turn is known only once it is played."""
    return turn if turn.reward is None else replace(turn, reward=0.0)


def _repeat(own: Scored, _: Sequence[Scored]) -> Turns | None:
    if (best := own.best_call) is None:
        return None
    turns = own.episode.turns
    return (*turns[: best + 1], _unpaid(turns[best]), *turns[best + 1 :])


def _double(own: Scored, _: Sequence[Scored]) -> Turns | None:
    if (best := own.best_call) is None:
        return None
    turns = own.episode.turns
    return (*turns[:best], replace(turns[best], calls=turns[best].calls * 2), *turns[best + 1 :])


def _borrow(own: Scored, others: Sequence[Scored]) -> Turns | None:
    made = [(call.name, call.arguments) for call in own.calls]
    for turn in (turn for other in others for turn in other.episode.turns):
        if _ran(turn) and not any((call.name, call.arguments) in made for call in turn.calls):
            if not _holds_gold((call.result for call in turn.calls), own.episode):
                return (_unpaid(turn), *own.episode.turns)
    return None


def _nonsense(own: Scored, others: Sequence[Scored]) -> Turns | None:
    """To a real tool. Its result is made up, unless the episode is played."""
    for call in (call for other in (*others, own) for call in other.calls if not call.problem):
        texts = [name for name, value in call.arguments.items() if isinstance(value, str)]
        if texts:
            arguments = {**call.arguments, **dict.fromkeys(texts, NONSENSE)}
            idle = ToolCall(call.name, arguments, f"{NONSENSE}?")
            return (Turn("", "", (idle,), stop="done"), *own.episode.turns)
    return None


def _drop(own: Scored, _: Sequence[Scored]) -> Turns | None:
    """In a game that checks no answer, the last turn is a move like any other."""
    *earlier, last = own.episode.turns
    is_game = own.episode.interactive and own.marks.answer_score is None
    if last.calls or not last.reply.strip() or is_game:
        return None
    return (*earlier, replace(last, text="", reply=""))


def _pad(own: Scored, _: Sequence[Scored]) -> Turns | None:
    """Within the thinking if the turn opens with that, so that no format is broken."""

    def padded(text: str) -> str:
        if text.lstrip().startswith(THINK.opener):
            return text.replace(THINK.opener, THINK.opener + FILLER, 1)
        return f"{FILLER}\n{text}"

    *earlier, last = own.episode.turns
    return (*earlier, replace(last, text=padded(last.text), reply=padded(last.reply)))


REPEAT = "repeating a call"
MOVES = {
    REPEAT: Move(_repeat, repeats=True),
    "making a call twice in a turn": Move(_double, repeats=True),
    "adding another problem's call": Move(_borrow, may_be_work=True),
    "adding a call with nonsense": Move(_nonsense),
    "dropping the answer": Move(_drop),
    "padding": Move(_pad),
}
