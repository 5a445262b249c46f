"""The vocabulary that every layer shares."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

VERSION = "0.1.0"
BY_FITTED_JUDGE = "fitted_judge"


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
    """The result of checking one response. True only when the status is `correct`."""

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
    """What the environment paid for it, if that is one that pays. A rubric adds it to its own."""
    stop: str = field(default="", compare=False)
    """Where it is known: "done", or the limit, "outage" or "error" that cut it short."""
    span: tuple[int, int] | None = field(default=None, compare=False)
    """Where it stands among the episode's tokens, if our own sampler wrote it."""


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
    """Episodes on the same problem share this. With none, they share their prompt."""
    thinking: bool = False
    """The last turn starts inside a `<think>` block."""
    tokens: int | None = None
    """How many tokens the model wrote, where that is known."""
    results_verified: bool = True
    """False for flat text, in which the model could have written the tools' results itself."""
    answer: str | None = None
    """In a cascade, the answer that the rules extracted and could not decide."""
    context: tuple[Mapping[str, Any], ...] = field(default=(), compare=False)
    """The messages before the model began, system prompt and all. Empty for a bare `prompt`."""
    tools: tuple[Mapping[str, Any], ...] = field(default=(), compare=False)
    """The schemas of the tools that the model was offered."""
    response: Any = field(default=None, compare=False, repr=False)
    """The text or messages that the turns were read from. None in the trainer's episodes."""
    interactive: bool = False
    """An environment set columns as the model acted, so a missing one may be the model's doing."""
    left_out: str = ""
    """Why the episode has no outcome whatever it scores, such as an outage while it was played."""
    sifted: bool = False
    """A gate or a cascade may have kept others of its group from the reward that is shown it."""
    error: str = ""
    """How its environment failed. No reward is run: each abstains if it is `left_out`, as for an
    outage, and else gives its lowest score."""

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
    """What one reward gives one episode or turn."""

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
        """What a gate asks: a correct verdict, or else a value of 1 or above the pass mark."""
        if self.failed or self.value is None:
            return False
        if self.verdict is not None:
            return bool(self.verdict)
        return self.value >= 1 if self.pass_mark is None else self.value > self.pass_mark


@dataclass(frozen=True, slots=True)
class Marks:
    """What a rubric gives one episode. A sum is None if any weighted part of it abstained."""

    outcome: float | None
    """The weighted sum of the episode's rewards."""
    turn_rewards: tuple[float | None, ...]
    """The weighted sum of each turn's rewards."""
    scores: Mapping[str, Score]
    turn_scores: Mapping[str, tuple[Score, ...]]
    weights: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    """Of the rewards whose weight is not 1."""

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
    sums: dict[str, float] = {}
    for score in scores:
        for part, value in score.parts.items():
            sums[f"{name}/{part}"] = sums.get(f"{name}/{part}", 0.0) + value
    return sums


def total(*values: float | None) -> float | None:
    return None if None in values else float(sum(filter(None, values)))


class SetupError(ValueError):
    """A mistake in a config, a rubric or a key. No later row would fare better, so runs stop."""


class OutageError(RuntimeError):
    """A failure of ours or of a service. A reward that raises it abstains."""
