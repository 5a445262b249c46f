"""One episode's scores as a rubric gathers them: gates, scaling and the weighted sum."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from markscheme.rewards.base import NOT_SCORED, Level, Reward, Scores
from markscheme.rewards.columns import SCORES
from markscheme.settings import check_known
from markscheme.types import (
    Episode,
    Marks,
    OutageError,
    Score,
    Status,
    Verdict,
    inner_parts,
    total,
)


class EarlierScores(dict[str, "float | None"]):
    """What a function gets as `scores`. Reading one that abstained makes it abstain too."""

    def __getitem__(self, name: str) -> float:
        reward = name if name in self else name.partition("/")[0]
        check_known(reward, self, "`scores` has no earlier reward")
        if name not in self and self.get(reward) is not None:
            raise KeyError(name)  # the response may be why that reward gave no such part
        if (value := self.get(name)) is None:
            raise OutageError(f"{name} abstained")
        return value


class EpisodeScores:
    __slots__ = ("episode", "levels", "rewards", "scores", "unscaled")

    def __init__(
        self, episode: Episode, rewards: Sequence[Reward], levels: Mapping[str, Level]
    ) -> None:
        self.episode, self.rewards, self.levels = episode, rewards, levels
        self.scores: dict[str, Scores] = {}
        self.unscaled: dict[str, Scores] = {}

    def with_scores(self) -> Episode:
        """The episode, with the scores so far as its `scores` column unless the row has its own."""
        columns = self.episode.columns
        if SCORES in columns and not isinstance(columns[SCORES], EarlierScores):
            return self.episode
        earlier = EarlierScores()
        for name, scores in self.scores.items():
            earlier[name] = total(*(score.value for score in scores))
            earlier.update(inner_parts(name, scores))
        return replace(self.episode, columns={**columns, SCORES: earlier})

    def gates(self, reward: Reward) -> Sequence[Score | None]:
        """For each score that the reward owes: None if its gate is open, else the score to use."""
        count, name = reward.score_count(self.episode), reward.only_if
        if not name:
            return [None] * count
        scores = self.scores[name]
        if scores and scores[0] is NOT_SCORED:
            scores = scores[1:]
        elif self.levels[name] != "turn":
            return [_gate(name, scores[:1])] * count
        by_turn = [_gate(name, (score,)) for score in scores]
        whole = _gate(name, scores)
        return {"episode": [whole], "turn": by_turn, "both": [whole, *by_turn]}[reward.level]

    def scaled(self, score: Score, name: str) -> Score:
        """The score, multiplied by the value of the reward called `name`, if there is one."""
        if not name or score.value is None:
            return score
        if (factor := self.scores[name][0].value) is None:
            return Score(None, f"{name} abstained")
        return replace(score, value=score.value * factor + 0.0)  # + 0.0 turns -0.0 into 0.0

    def marks(self) -> Marks:
        """The weighted sums."""
        sums: list[float | None] = [0.0] * (1 + len(self.episode.turns))  # the outcome first
        scores, turn_scores, weights = {}, {}, {}
        for reward in self.rewards:
            own, level = self.scores[reward.name], self.levels[reward.name]
            if reward.weight != 1:
                weights[reward.name] = reward.weight
            if level != "turn":
                scores[reward.name] = own[0]
            if level != "episode":
                turn_scores[reward.name] = own if level == "turn" else own[1:]
            if not reward.weight:
                continue
            for place, score in enumerate(own, start=1 if level == "turn" else 0):
                so_far, value = sums[place], score.value
                if so_far is None or value is None:
                    sums[place] = None
                else:
                    sums[place] = so_far + reward.weight * value
        outcome = None if self.episode._left_out else sums[0]
        return Marks(outcome, tuple(sums[1:]), scores, turn_scores, weights)

    def give_verdict(self) -> None:
        """If no reward gave a verdict, derive one from the first reward that checks the answer."""
        if any(own[0].verdict is not None for own in self.scores.values() if own):
            return
        for reward in self.rewards:
            checks = (own.checks_answer for own in reward.used_for(self.episode))
            if self.levels[reward.name] != "turn" and any(checks):
                score, *turns = self.scores[reward.name]
                if score.value is not None:
                    unscaled = self.unscaled.get(reward.name, [score])[0]
                    verdict = Verdict(_status(unscaled), None, score.reason)
                    self.scores[reward.name] = (replace(score, verdict=verdict), *turns)
                return


def _status(score: Score) -> Status:
    """A part called `acc` decides, since verl's functions report it beside a shaped score."""
    if score.failed:
        return Status.UNDECIDED
    right = score.parts["acc"] >= 1 if "acc" in score.parts else score.passed
    return Status.CORRECT if right else Status.INCORRECT


def _gate(name: str, scores: Scores) -> Score | None:
    if any(score.passed for score in scores):
        return None
    if any(score.value is None for score in scores):
        return Score(None, f"{name} abstained")
    return Score(0.0, f"{name} did not pass")
