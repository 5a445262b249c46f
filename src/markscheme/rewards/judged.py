"""Rewards for which a model judges each episode or turn on its own."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from markscheme.background import gather
from markscheme.checkers.text.aliases import aliases_of
from markscheme.judges.failures import UnjudgeableError
from markscheme.judges.judge import Judge, Judgment
from markscheme.judges.model import Model
from markscheme.judges.prompts import YES_NO, Question, Section, asked, scale, transcript
from markscheme.limits import MAX_LENGTH, LimitError, limited
from markscheme.parsers.answers.final import last_mark
from markscheme.parsers.answers.found import Wanted
from markscheme.parsers.answers.gold import BadGoldError, gold_text
from markscheme.parsers.answers.normal import normalised, without_styling
from markscheme.parsers.answers.reader import read_answer
from markscheme.parsers.replies import NoAnswerError, after_thinking
from markscheme.rewards.answers import ReadsAnswer
from markscheme.rewards.base import Level, Reward, Scores
from markscheme.settings import settings
from markscheme.tools.mcp.link import lasting_link
from markscheme.tools.mcp.server import McpServer
from markscheme.tools.toolbox import Toolbox, ToolSource
from markscheme.types import Episode, OutageError, Score, Status, Verdict

_SAME_ANSWER = (
    "Does the answer say the same as the reference? Wording and notation may differ. Say no if it "
    "differs in value, leaves a part out, hedges between answers, or gives no answer."
)
_HAS_CONTENT = re.compile(r"[^\W_]|[∞∅<>=]")


@settings
class Judged(Reward):
    """The settings and the failure handling of every reward that asks a chat model."""

    model: Model | str
    votes: Annotated[int, Field(gt=0)] = 1
    """Ask this many times, and take the mean."""
    probability: bool = False
    """Weigh each verdict by its log-probability, where the server gives those."""
    tools: tuple[ToolSource, ...] = ()
    """Typed functions, `Tool`s, `McpServer`s, or "calculator", "math_equal" and "python"."""
    max_steps: Annotated[int, Field(gt=0)] = 3
    """Rounds of tool calls before the judge must decide."""
    show_thinking: bool = False
    max_chars: Annotated[int, Field(gt=0)] = 40_000
    """A longer episode gets the lowest score. Cutting it short would hide its faults."""

    @property
    def waits(self) -> bool:
        return True

    @property
    def models(self) -> tuple[Model, ...]:
        return (Model(name=self.model) if isinstance(self.model, str) else self.model,)

    @cached_property
    def judge(self) -> Judge:
        tools = [lasting_link(own) if isinstance(own, McpServer) else own for own in self.tools]
        toolbox = Toolbox(tools) if tools else None
        return Judge(self.models[0], self.votes, self.probability, toolbox, self.max_steps)

    def with_probabilities(self) -> Reward:
        return replace(self, probability=True)

    def failure(self, error: BaseException) -> Score:
        if isinstance(error, UnjudgeableError):
            return Score(self.worst, str(error), failed=True, by="judge")
        if isinstance(error, NoAnswerError | LimitError):
            return Score(self.worst, str(error), failed=True)
        return super().failure(error)

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        return await self.await_each(episodes, self.judge_one)

    async def judge_one(self, episode: Episode, index: int) -> Score:
        raise NotImplementedError

    def shown(self, episode: Episode, turns: int | None = None) -> list[Section]:
        """What the model did, as sections. An empty response raises, as judges often pass one."""
        sections = transcript(episode, self.show_thinking, turns)
        if not any(_HAS_CONTENT.search(text) for _, text in sections):
            raise NoAnswerError("the response is empty")
        if sum(len(text) for _, text in sections) > self.max_chars:
            raise UnjudgeableError(
                f"longer than the judge's limit of {self.max_chars:,} characters"
            )
        return sections


def judged(judgment: Judgment, verdict: Verdict | None = None) -> Score:
    """A judgment as a score, which passes above 0.5."""
    return Score(judgment.values[0], judgment.reason, verdict=verdict, by="judge", pass_mark=0.5)


@settings
class AnswerJudge(ReadsAnswer):
    """A judge of the extracted answer against the gold. It never sees the working."""

    aliases: bool = True
    """A gold that is a list holds alternatives. If False, it holds the parts of one answer."""

    def default_name(self) -> str:
        return "answer"

    @property
    def gold_is_aliases(self) -> bool:
        return self.aliases

    def offered(self, episode: Episode) -> tuple[list[str], str]:
        """The golds, and the answer that the rules extracted, or else the one found here."""
        golds = aliases_of(episode.gold if self.aliases else gold_text(episode.gold))
        if not (answer := episode.answer):
            found = read_answer(self._reply(episode), Wanted("text", bool(self.strict)))
            if found.stance == "denied":
                raise NoAnswerError(found.why)
            answer = limited(without_styling(found.offered))
        if not _HAS_CONTENT.search(answer) or answer.rstrip("* ").endswith((":", "：")):
            raise NoAnswerError("the answer has no content")
        return golds, answer

    def _reply(self, episode: Episode) -> str:
        return after_thinking(episode.reply, episode.thinking).strip()

    def failure(self, error: BaseException) -> Score:
        why = str(error)
        if isinstance(error, BadGoldError):
            return Score(None, why, verdict=Verdict(Status.BAD_GOLD, None, why))
        if isinstance(error, NoAnswerError):
            return Score(self.worst, why, True, Verdict(Status.NO_ANSWER, None, why))
        if isinstance(error, LimitError):
            return Score(self.worst, why, failed=True)
        return super().failure(error)


@settings
class ReferenceJudge(AnswerJudge, Judged):
    """1 if a chat model says that the final answer matches the gold, and otherwise 0.

    The judge sees the extracted answer and not the working. As for every judge, `model` is a name
    or a `Model`, and `votes` or `probability` gives values between 0 and 1. An outage abstains, and
    a refusal or an unreadable verdict gets 0.

        Rubric(ReferenceJudge(model="gpt-4o-mini")).score(reply, gold="Oslo", prompt=question)
    """

    show_question: bool | None = None
    """By default only when not `strict`. Shown it, judges often pass a mere "Let's solve this"."""

    async def judge_one(self, episode: Episode, index: int) -> Score:
        golds, answer = self.offered(episode)
        with_question = not self.strict if self.show_question is None else self.show_question
        sections = [*(asked(episode) if with_question else []), ("reference", "\n".join(golds))]
        task = _SAME_ANSWER + (" Any one line of the reference will do." if len(golds) > 1 else "")
        judgment = await self.judge.ask(Question(task, [*sections, ("answer", answer)], YES_NO))
        status = Status.CORRECT if judgment.values[0] > 0.5 else Status.INCORRECT
        return judged(judgment, Verdict(status, answer, judgment.reason))

    def _reply(self, episode: Episode) -> str:
        reply, wanted = super()._reply(episode), Wanted("text", bool(self.strict))
        if len(reply) > MAX_LENGTH and not last_mark(reply, normalised(reply), wanted):
            return reply.rpartition("\n\n")[2]  # long working ends with its conclusion
        return reply


@settings
class Criterion:
    """One statement that a `ChecklistJudge` asks about, such as "It cites a source.".

    `weight` is negative for a fault that the response should not have. With a `scale` of 1 the
    judge says yes or no, and otherwise gives a whole number from 0 to `scale`.
    """

    text: str = field(kw_only=False)
    weight: float = 1.0
    scale: Annotated[int, Field(ge=1, le=10)] = 1

    def question(self, sections: Sequence[Section]) -> Question:
        if self.scale == 1:
            return Question(f"Is this true of the response? {self.text}", sections, YES_NO)
        task = f"How far is this true of the response, from 0 (not at all) to {self.scale} (fully)?"
        return Question(f"{task} {self.text}", sections, scale(self.scale))


@settings
class ChecklistJudge(Judged):
    """The weighted share of the `criteria` that a chat model says are met, from 0 to 1.

    Each criterion is a separate call. One of negative weight subtracts when it is met. A row may
    bring more criteria in `criteria_column`.

        criteria = ["It cites a source.", Criterion("It is rude.", weight=-2)]
        ChecklistJudge(model="gpt-4o-mini", criteria=criteria)
    """

    criteria: tuple[Criterion | str, ...] = ()
    criteria_column: str = ""
    """A column with more criteria for each row: strings, or tables like `Criterion`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.criteria and not self.criteria_column:
            raise ValueError("give criteria, or a criteria_column")

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (self.criteria_column,) if self.criteria_column else ()

    async def judge_one(self, episode: Episode, index: int) -> Score:
        criteria = self._criteria(episode)
        sections = [*asked(episode), *self.shown(episode)]
        judgments = await gather(
            self.judge.ask(criterion.question(sections)) for criterion in criteria
        )
        pairs = list(zip(criteria, judgments, strict=True))
        earned = sum(criterion.weight * judgment.values[0] for criterion, judgment in pairs)
        if available := sum(max(criterion.weight, 0) for criterion in criteria):
            value = earned / available
        else:  # every criterion is a fault, so a response starts at 1
            value = 1 + earned / sum(-criterion.weight for criterion in criteria)
        reasons = (f"{c.text[:60]} ({j.values[0]:.2g}): {j.reason}" for c, j in pairs)
        return judged(Judgment([max(value, 0.0)], " | ".join(reasons)))

    def _criteria(self, episode: Episode) -> list[Criterion]:
        given: list[Any] = list(self.criteria)
        if isinstance(cell := episode.columns.get(self.criteria_column), str | Mapping):
            given.append(cell)
        elif cell is not None:
            given.extend(cell)
        try:
            criteria = [own for own in map(_criterion, given) if own.weight and own.text]
        except (TypeError, ValueError, AttributeError):
            raise OutageError(f"the row's {self.criteria_column} are not criteria") from None
        if not criteria:
            where = f" in {self.criteria_column!r}" if self.criteria_column else ""
            raise OutageError(f"the row has no weighted criteria{where}")
        return criteria


def _criterion(given: Any) -> Criterion:
    if isinstance(given, Criterion):
        return given
    if isinstance(given, str):
        return Criterion(given)
    text = given.get("text") or given.get("criterion") or given.get("description")
    return Criterion(
        text, weight=given.get("weight", given.get("points", 1)), scale=given.get("scale") or 1
    )


@settings
class TurnJudge(Judged):
    """For each turn: 1 if a chat model answers yes to `question` about it, and otherwise 0.

    The judge sees the episode up to that turn's tool results, and nothing later.

        TurnJudge(model="gpt-4o-mini", question="Was this search useful?", calls_only=True)
    """

    question: str
    calls_only: bool = False
    """Give 0 to a turn with no tool call, without asking."""
    max_turns: Annotated[int, Field(gt=0)] = 64
    """Later turns get the lowest score, so that one episode cannot run up calls without end."""

    @property
    def level(self) -> Level:
        return "turn"

    async def judge_one(self, episode: Episode, index: int) -> Score:
        if self.calls_only and not episode.turns[index].calls:
            return Score(0.0, "no call")
        if index >= self.max_turns:
            raise UnjudgeableError(f"past the judge's limit of {self.max_turns} turns")
        own = replace(episode, turns=episode.turns[index : index + 1])
        own = replace(own, thinking=episode.thinking and index + 1 == len(episode.turns))
        latest = self.shown(own)
        earlier = self.shown(episode, index + 1)[: -len(latest)]
        sections = [(f"earlier_{title}", text) for title, text in earlier] + latest
        task = f"Judge only the latest turn, which is not marked as earlier. {self.question}"
        return judged(await self.judge.ask(Question(task, [*asked(episode), *sections], YES_NO)))
