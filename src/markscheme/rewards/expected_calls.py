"""The reward for making the function calls that a row expects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from markscheme.checkers.calls.rows import COLUMNS, read_expected
from markscheme.checkers.calls.verify import verify_calls
from markscheme.checkers.finding import failure
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.rewards.answers import RowAnswer, by_rules
from markscheme.rewards.base import Level, Reward
from markscheme.rewards.columns import read_by
from markscheme.settings import settings
from markscheme.types import Episode, Score


@settings
class Calls(RowAnswer):
    """1 if the model makes the function calls that the row expects, in any order, and otherwise 0.

    The calls are compared and never run. With `partial_credit` it pays from 0 to 1, half for each
    call's name and half for its arguments.

    >>> expected = [{"name": "weather", "arguments": {"city": "Oslo"}}]
    >>> call = '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>'
    >>> Rubric(Calls()).score(call, gold=expected).reward
    1.0
    """

    partial_credit: bool = False
    per_turn: bool = False
    """Pay each turn what it adds to the score so far. The turns sum to the episode's score."""

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (*COLUMNS, "gold")

    @property
    def level(self) -> Level:
        return "both" if self.per_turn else "episode"

    def score(self, episode: Episode) -> Score:
        score = self._score_up_to(episode, len(episode.turns))
        if self.per_turn and score.value:  # the turns are paid instead
            return replace(score, value=0.0)
        return score

    def score_turns(self, episode: Episode) -> Iterator[Score]:
        before = 0.0
        for count in range(1, len(episode.turns) + 1):
            score = self._score_up_to(episode, count)
            yield Score(None if score.value is None else score.value - before, score.reason)
            before = score.value or 0.0

    def _score_up_to(self, episode: Episode, count: int) -> Score:
        """The score of the first `count` turns."""
        try:
            expected = read_expected(episode.columns, episode.gold, episode.tools)
        except BadGoldError as error:
            return by_rules(failure(error, None))
        thinking = episode.thinking and count == len(episode.turns)
        verdict, share = verify_calls(episode.turns[:count], expected, bool(self.strict), thinking)
        return by_rules(verdict, share if self.partial_credit else None)


def reads_calls(reward: Reward) -> bool:
    return "expected_answers" in read_by(reward)
