"""The vocabulary that every layer shares."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

VERSION = "0.2.0"


class Status(str, Enum):
    """How a check ended. Members compare equal to their lower-case names."""

    CORRECT = "correct"
    """The answer equals the gold."""
    INCORRECT = "incorrect"
    """The answer was shown to differ from the gold."""
    NO_ANSWER = "no_answer"
    """The response gives no final answer."""
    UNDECIDED = "undecided"
    """Rules can prove neither; a person or a judge could."""
    BAD_GOLD = "bad_gold"
    """The gold is unusable, which is no fault of the model."""

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of checking one response: a `status`, the `answer` found and the `reason`.

    `bool(verdict)` is True only when the status is `correct`.
    """

    status: Status
    answer: str | None
    """The text that was taken as the final answer."""
    reason: str
    """One line that says what decided."""
    past_limit: bool = False
    """The answer is `undecided` because it is too costly to check. Never send it to a judge."""
    span: tuple[int, int] | None = field(default=None, compare=False)
    """Where the answer stands: `response[start:end]`, or that part of an episode's `reply`."""
    rule: str = field(default="", compare=False)
    """What found it: "box", "tag", "field", "label", "phrase", "statement", "fence" or "whole"."""

    def __bool__(self) -> bool:
        return self.status is Status.CORRECT

    @property
    def reward(self) -> float | None:
        """1 for a correct answer, None (an abstention) for a bad gold, otherwise 0."""
        return None if self.status is Status.BAD_GOLD else float(bool(self))


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One attempt to use a tool, and what came of it."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    result: str | None = None
    """What the tool returned; None if it never ran."""
    failed: bool = False
    """The result reports an error."""
    problem: str = ""
    """Why the call is malformed, if it is."""
    id: str = field(default="", compare=False)
    """What pairs it with its result, where the transcript has ids."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One action of the model. The tools' results and the user's reply are the next state."""

    text: str
    """All that the model wrote, with its thinking and any calls that it made in text."""
    reply: str
    """`text` without the calls."""
    calls: tuple[ToolCall, ...] = ()
    feedback: str = ""
    """What the user or the environment said next."""
    forged: bool = False
    """The model wrote something that looks like a tool's result."""
    reward: float | None = None
    """The environment's step reward, if it gives any. A rubric adds it to the turn's own."""
    stop: str = field(default="", compare=False)
    """Why the model stopped, if known: "done", "outage", "error" or a limit like "max_tokens"."""
    span: tuple[int, int] | None = field(default=None, compare=False)
    """Its start and end among the episode's tokens, if our own sampler wrote it."""


@dataclass(frozen=True, slots=True)
class Episode:
    """What a model did on one problem. `read_episode` makes one from text or messages."""

    turns: tuple[Turn, ...]
    prompt: str = ""
    """The last thing that the user said before the model began."""
    gold: Any = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The rest of the problem's row."""
    group: Hashable = None
    """The problem's id. If None, episodes with the same prompt, context and gold form a group."""
    thinking: bool = False
    """The last turn starts inside a `<think>` block."""
    tokens: int | None = None
    """How many tokens the model wrote, where that is known."""
    results_verified: bool = True
    """False for flat text, in which the model could have written the tools' results itself."""
    answer: str | None = None
    """Set by `FirstOf` for a later reward: the answer that an earlier one left undecided."""
    context: tuple[Mapping[str, Any], ...] = field(default=(), compare=False)
    """The messages before the model began, system prompt and all. Empty for a bare `prompt`."""
    tools: tuple[Mapping[str, Any], ...] = field(default=(), compare=False)
    """The schemas of the tools that the model was offered."""
    response: Any = field(default=None, compare=False, repr=False)
    """The text or messages that the turns were read from. None in the trainer's episodes."""
    error: str = ""
    """The error that ended the episode. If set, no reward is run: each gives its lowest score, or
    abstains if the episode has an outage."""

    # These pass between the trainer and the rubric, and are no part of the public interface.
    _interactive: bool = field(default=False, kw_only=True, repr=False)
    """It was played in a custom environment, which may set columns as the model acts. A missing
    column may then be the model's doing, so it gets the lowest score and does not abstain."""
    _left_out: str = field(default="", kw_only=True, repr=False)
    """If set, the outcome is None whatever the rewards give, and this says why: an outage, say."""
    _sifted: bool = field(default=False, kw_only=True, repr=False)
    """Others of its group may have been filtered out, by `only_if`, `FirstOf` or an error. The
    policy can cause that, so a group judge must not abstain on finding this episode alone."""

    @property
    def reply(self) -> str:
        """The last turn, which is the only place where an answer is looked for."""
        return self.turns[-1].reply if self.turns else ""

    @property
    def text(self) -> str:
        """All that the model wrote."""
        return "\n".join(turn.text for turn in self.turns)


@dataclass(frozen=True, slots=True)
class Score:
    """What one reward gives one episode or turn: a `value` before weighting, and the `reason`.

    A value of None abstains. `failed` marks a response that could not be scored, and so has the
    reward's lowest value.
    """

    value: float | None
    """None abstains: the failure was ours, so the model is neither paid nor blamed."""
    reason: str = ""
    failed: bool = False
    """The response could not be scored, perhaps by its own doing, so it has the lowest value."""
    verdict: Verdict | None = None
    by: str = ""
    """Who decided: "rules", "judge", "fitted_judge", or the name of a function in a cascade."""
    error: str = ""
    """The traceback, if the reward raised."""
    pass_mark: float | None = None
    """For a graded reward such as a judge's, the value above which it passes."""
    parts: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Figures that the value was made from. They are logged, and add nothing to it."""
    evidence: tuple[int, int, int] | None = field(default=None, compare=False, repr=False)
    """What a turn was paid for, as `(call, start, end)`: `turn.calls[call].result[start:end]`."""

    @property
    def passed(self) -> bool:
        """Whether it opens an `only_if` gate: a correct verdict, or else a high enough value."""
        if self.failed or self.value is None:
            return False
        if self.verdict is not None:
            return bool(self.verdict)
        if self.pass_mark is None:
            return self.value >= 1
        return self.value > self.pass_mark


@dataclass(frozen=True, slots=True)
class Marks:
    """What a rubric gives one episode.

    `reward` is the one number for the episode: the `outcome` plus the `turn_rewards`. Each of these
    is a weighted sum, and is None if a weighted part of it abstained. `scores` and `turn_scores`
    hold each reward's `Score` by its name, and `parts` their values.
    """

    outcome: float | None
    """The weighted sum of the episode's rewards."""
    turn_rewards: tuple[float | None, ...]
    """The weighted sum of each turn's rewards."""
    scores: Mapping[str, Score]
    turn_scores: Mapping[str, tuple[Score, ...]]
    weights: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    """Each reward's weight by its name, leaving out those of weight 1."""

    @property
    def reward(self) -> float | None:
        """The outcome plus every turn's reward: one number for the episode."""
        return total(self.outcome, *self.turn_rewards)

    @property
    def parts(self) -> dict[str, float | None]:
        """Each reward's value before weighting, summed over the turns.

        The parts that a reward reports of itself follow it, as `reward/part`.
        """
        parts: dict[str, float | None] = {}
        for name, scores in scores_by_reward(self):
            parts[name] = total(*(score.value for score in scores))
            parts.update(inner_parts(name, scores))
        return parts

    @property
    def answer_score(self) -> Score | None:
        """The score of the first reward that checks the answer."""
        return next((score for score in self.scores.values() if score.verdict is not None), None)


def scores_by_reward(marks: Marks) -> Iterator[tuple[str, tuple[Score, ...]]]:
    """Each reward's name, with its score for the episode and then those for the turns."""
    for name, score in marks.scores.items():
        yield name, (score, *marks.turn_scores.get(name, ()))
    for name, scores in marks.turn_scores.items():
        if name not in marks.scores:
            yield name, scores


def inner_parts(name: str, scores: tuple[Score, ...]) -> dict[str, float]:
    """The parts that a reward reports of itself, summed over its scores, as `name/part`."""
    sums: dict[str, float] = {}
    for score in scores:
        for part, value in score.parts.items():
            sums[f"{name}/{part}"] = sums.get(f"{name}/{part}", 0.0) + value
    return sums


def total(*values: float | None) -> float | None:
    """The sum, or None if any value is None."""
    return None if None in values else float(sum(filter(None, values)))


class SetupError(ValueError):
    """A mistake in a config, a rubric or a key. No later row would fare better, so runs stop."""


class OutageError(RuntimeError):
    """A failure of ours or of a service. A reward that raises it abstains."""
