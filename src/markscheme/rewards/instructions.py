"""The reward for a reply that keeps to its instructions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import field
from functools import cached_property
from typing import Any

from markscheme.checkers.finding import failure
from markscheme.checkers.instructions.rows import COLUMNS, read_instructions
from markscheme.checkers.instructions.units import Rule
from markscheme.checkers.instructions.verify import rules_for, verify_instructions
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.columns import unpacked
from markscheme.parsers.transcripts.episode import prompt_text
from markscheme.rewards.answers import RowAnswer, by_rules
from markscheme.rewards.base import Reward
from markscheme.rewards.columns import read_by
from markscheme.settings import settings
from markscheme.types import Episode, Score


@settings
class Instructions(RowAnswer):
    """1 if the reply follows every instruction in the row, as in IFEval, and otherwise 0.

    With `partial_credit` it pays the share that are followed. It cannot tell whether the reply is
    any good.

    >>> row = {"instruction_id_list": ["punctuation:no_comma"]}
    >>> Rubric(Instructions()).score("Well, no.", **row).reward
    0.0
    """

    partial_credit: bool = False
    rules: dict[str, Callable[..., Any]] = field(default_factory=dict, hash=False)
    """Your own instructions by id. `rule(reply, **kwargs)` says whether one is kept."""

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (*COLUMNS, "gold")

    def check_row(self, episode: Episode) -> None:
        with suppress(BadGoldError):
            read_instructions(episode.columns, episode.gold, self._rules)

    def score(self, episode: Episode) -> Score:
        try:
            asked, wants_share = read_instructions(episode.columns, episode.gold, self._rules)
        except BadGoldError as error:
            return by_rules(failure(error, None))
        verdict, share = verify_instructions(
            _written(episode), asked, prompt_of(episode), bool(self.strict), episode.thinking
        )
        return by_rules(verdict, share if self.partial_credit or wants_share else None)

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return rules_for(bool(self.strict)) | self.rules


def _written(episode: Episode) -> str:
    """The text to check, including anything that looks like a tool call."""
    if episode.turns and episode.results_verified:
        return episode.turns[-1].text
    return episode.text  # the model may have forged a result to split its reply into turns


def prompt_of(episode: Episode) -> str:
    """The prompt, or else the one in `messages`, where open-instruct's rows keep it."""
    with suppress(TypeError):
        return episode.prompt or prompt_text(unpacked(episode.columns.get("messages")))
    return ""


def reads_instructions(reward: Reward) -> bool:
    return "instruction_id_list" in read_by(reward)
