"""Rewards that compare the final answer with a gold: math, choice, text and the QA metrics."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from markscheme.checkers.golds import choice_of, is_text
from markscheme.checkers.math.verify import Checker, verify_math
from markscheme.checkers.text.aliases import aliases_of
from markscheme.checkers.text.metrics import exact_match, token_f1
from markscheme.checkers.text.verify import verify_text
from markscheme.limits import LimitError
from markscheme.parsers.answers.found import Wanted
from markscheme.parsers.answers.gold import BadGoldError
from markscheme.parsers.answers.normal import without_styling
from markscheme.parsers.answers.reader import read_answer
from markscheme.parsers.replies import NoAnswerError
from markscheme.rewards.base import Reward
from markscheme.settings import settings
from markscheme.types import Episode, Score, Status, Verdict


@settings
class ReadsAnswer(Reward):
    """A reward that checks the answer, and that a rubric's `strict` applies to."""

    strict: bool | None = None
    """Overrides the rubric's setting."""

    @property
    def columns(self) -> tuple[str, ...]:
        return ("gold",)

    @property
    def checks_answer(self) -> bool:
        return True

    def with_strict(self, strict: bool) -> Reward:
        return replace(self, strict=strict) if self.strict is None else self


@settings
class AnswerReward(ReadsAnswer):
    """An answer reward that gives a `Verdict` by rules, and that a judge can back up."""

    def default_name(self) -> str:
        return "answer"

    def backed_up(self, back: Callable[[Reward], Reward]) -> Reward:
        return back(self)

    def verify(self, episode: Episode) -> Verdict:
        raise NotImplementedError

    def score(self, episode: Episode) -> Score:
        return by_rules(self.verify(episode))


@settings
class RowAnswer(ReadsAnswer):
    """An answer reward that finds what to check against in the row, so needs no `gold` column."""

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def default_name(self) -> str:
        return "answer"


def by_rules(verdict: Verdict, share: float | None = None) -> Score:
    """The score for a checker's verdict. A `share` is partial credit, paid in place of 1 or 0."""
    failed = verdict.past_limit or verdict.status is Status.NO_ANSWER
    value = verdict.reward if share is None else share
    return Score(value, verdict.reason, failed, verdict, "rules")


@settings
class MathAnswer(AnswerReward):
    r"""1 if the final answer equals the gold mathematically, and otherwise 0.

    An answer that rules cannot decide gets 0, and an unusable gold abstains. `strict`, `rel_tol`
    and `checker` are those of `verify_math`.

    >>> Rubric(MathAnswer()).score(r"So it is \boxed{\frac{2}{4}}.", gold="0.5").reward
    1.0
    """

    rel_tol: Annotated[float, Field(ge=0, lt=1)] | None = None
    checker: Checker = "markscheme"

    def verify(self, episode: Episode) -> Verdict:
        return verify_math(
            episode.reply,
            gold=episode.gold,
            strict=bool(self.strict) and self.checker == "markscheme",
            thinking=episode.thinking,
            rel_tol=self.rel_tol,
            checker=self.checker,
            question=episode.prompt,
        )


@settings
class ChoiceAnswer(AnswerReward):
    """1 for choosing the right option, and otherwise 0.

    The reply may give the option's letter or, if the row lists the options in `choices_column`, its
    text. The gold is a letter, an option's text, or an index from 0.

    >>> Rubric(ChoiceAnswer()).score("Answer: Mars", gold="B", choices=["Venus", "Mars"]).reward
    1.0
    """

    choices_column: str = "choices"
    """A row without it may have `options`, which count if the gold is one of them."""

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (self.choices_column, "options")

    def verify(self, episode: Episode) -> Verdict:
        gold, choices = choice_of(episode.gold, episode.columns, self.choices_column)
        strict, thinking = bool(self.strict), episode.thinking
        verdict = verify_math(
            episode.reply,
            gold=gold,
            choices=choices,
            strict=strict,
            thinking=thinking,
            question=episode.prompt,
        )
        if verdict.status is Status.NO_ANSWER and not strict and choices and is_text(gold):
            return verify_text(episode.reply, gold=gold, thinking=thinking) or verdict
        return verdict


@settings
class TextAnswer(AnswerReward):
    """1 if a short answer in words matches the gold or one of its aliases, and otherwise 0.

    It is checked by `verify_text`. Other wording is `undecided`, and gets 0 without a judge.

    >>> Rubric(TextAnswer()).score("<answer>the Duna</answer>", gold=["Danube", "Duna"]).reward
    1.0
    """

    @property
    def gold_is_aliases(self) -> bool:
        return True

    def verify(self, episode: Episode) -> Verdict:
        strict = bool(self.strict)
        return verify_text(
            episode.reply, gold=episode.gold, strict=strict, thinking=episode.thinking
        )


@settings
class PaperMetric(ReadsAnswer):
    """A metric from the QA literature, applied to the extracted answer."""

    @property
    def gold_is_aliases(self) -> bool:
        return True

    def measure(self, answer: str, aliases: list[str]) -> float:
        raise NotImplementedError

    def score(self, episode: Episode) -> Score:
        try:
            aliases = aliases_of(episode.gold)
            found = read_answer(episode.reply, Wanted("text", bool(self.strict)), episode.thinking)
            if found.stance == "denied":
                raise NoAnswerError(found.why)
        except BadGoldError as error:
            return Score(None, str(error), verdict=Verdict(Status.BAD_GOLD, None, str(error)))
        except (NoAnswerError, LimitError) as error:
            return Score(0.0, str(error), True, Verdict(Status.NO_ANSWER, None, str(error)))
        answer = without_styling(" or ".join((found.text, *found.rivals))).strip()
        value = self.measure(answer, aliases)
        reason = f"{self.kind().replace('_', ' ')} is {value:.3g}"
        status = Status.CORRECT if value == 1 else Status.INCORRECT
        verdict = Verdict(status, answer, reason, span=found.span, rule=found.rule)
        return Score(value, reason, verdict=verdict, by="rules")


@settings
class ExactMatch(PaperMetric):
    """1 if the answer equals an alias, ignoring case, punctuation and articles, as in SQuAD."""

    def measure(self, answer: str, aliases: list[str]) -> float:
        return exact_match(answer, gold=aliases)


@settings
class TokenF1(PaperMetric):
    """The F1 of the answer's words against the best alias, from 0 to 1, as in SQuAD."""

    def measure(self, answer: str, aliases: list[str]) -> float:
        return token_f1(answer, gold=aliases)


@settings
class SubstringMatch(PaperMetric):
    """1 if the answer contains an alias anywhere, and otherwise 0.

    It is here to compare with papers. Do not train on it: a list of guesses is paid.
    """

    def measure(self, answer: str, aliases: list[str]) -> float:
        return float(any(alias.lower() in answer.lower() for alias in aliases))
