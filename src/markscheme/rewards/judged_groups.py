"""Rewards for which a model judges the episodes of a group against each other."""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Annotated

from pydantic import Field

from markscheme.background import gather
from markscheme.judges.judge import Judgment
from markscheme.judges.prompts import A_OR_B, Question, Section, asked, scale
from markscheme.parsers.transcripts.episode import read_episode
from markscheme.rewards.base import Scores
from markscheme.rewards.groups import in_sets, problem_of
from markscheme.rewards.judged import Judged, judged
from markscheme.settings import settings
from markscheme.types import Episode, OutageError, Score

Shown = list[Section]


@settings
class GroupJudged(Judged):
    """A judge that scores the episodes of a problem relative to each other."""

    question: str = "Which does what was asked more correctly and helpfully?"

    async def compare(self, prompt: Shown, candidates: list[Shown]) -> list[Score]:
        """Score two or more different episodes."""
        raise NotImplementedError

    @property
    def compares(self) -> bool:
        return True

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        scores = await in_sets(episodes, problem_of, lambda _, own: self._group(own), in_loop)
        return [(score,) for score in scores]

    async def _group(self, episodes: list[Episode]) -> list[Score]:
        """Score one problem's episodes. Equal ones score the same, and one too long fails alone."""
        # If the others were filtered out, the policy could have caused it, so it must not abstain.
        if len(episodes) == 1 and not episodes[0]._sifted:
            return [Score(None, "there is no other episode in the group to compare it with")]
        prompts = list(map(asked, episodes))
        shared = prompts[0] if prompts.count(prompts[0]) == len(prompts) else []
        entries = [
            self._entry(episode, [] if shared else own)
            for episode, own in zip(episodes, prompts, strict=True)
        ]
        distinct = sorted({tuple(entry) for entry in entries if isinstance(entry, list)})
        random.Random(repr(distinct)).shuffle(distinct)  # seeded, so that the cache still hits
        if len(distinct) > 1:
            scores = await self.compare(shared, list(map(list, distinct)))
        else:
            scores = [Score(0.5, "no different episode to compare it with")] * len(distinct)
        by_entry = dict(zip(distinct, scores, strict=True))
        return [entry if isinstance(entry, Score) else by_entry[tuple(entry)] for entry in entries]

    def _entry(self, episode: Episode, prompt: Shown) -> Shown | Score:
        try:
            return prompt + self.shown(episode)
        except Exception as error:
            return self.failure(error)


def _side_by_side(candidates: Sequence[Shown], labels: Sequence[str]) -> Shown:
    """The sections that all candidates start with, once, and then the rest of each, labelled."""
    shared = 0
    while all(len(own) > shared + 1 and own[shared] == candidates[0][shared] for own in candidates):
        shared += 1
    sections = [(f"shared_{title}", text) for title, text in candidates[0][:shared]]
    for label, own in zip(labels, candidates, strict=True):
        sections += [(f"{title}_{label}", text) for title, text in own[shared:]]
    return sections


@settings
class PairwiseJudge(GroupJudged):
    """The share of its comparisons that an episode wins before a chat model, from 0 to 1.

    A tie counts half, and each pair is asked in both orders to cancel position bias. An episode
    meets `neighbours` others of its group on each side in a shuffled ring, or with `against_column`
    the response in that column. One that is alone in its group abstains.

        Rubric(PairwiseJudge(model="gpt-4o-mini")).score_group(responses, prompt=prompt)
    """

    against_column: str = ""
    neighbours: Annotated[int, Field(gt=0)] = 2

    @property
    def compares(self) -> bool:
        return not self.against_column

    @property
    def optional_columns(self) -> tuple[str, ...]:
        return (self.against_column,) if self.against_column else ()

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        if self.against_column:
            return await self.await_each(episodes, self.judge_one)
        return await super().score_all(episodes, in_loop)

    async def judge_one(self, episode: Episode, index: int) -> Score:
        if not isinstance(rival := episode.columns.get(self.against_column), str):
            raise OutageError(f"the row has no text in {self.against_column!r}")
        return (
            await self._compare_pair(asked(episode), self.shown(episode), [("response", rival)])
        )[0]

    async def compare(self, prompt: Shown, candidates: list[Shown]) -> list[Score]:
        size = len(candidates)
        steps = range(1, min(self.neighbours, size - 1) + 1)
        pairs = sorted(
            {(min(n, (n + d) % size), max(n, (n + d) % size)) for n in range(size) for d in steps}
        )
        results = await gather(
            self._compare_pair(prompt, candidates[a], candidates[b]) for a, b in pairs
        )
        met: list[list[Score]] = [[] for _ in candidates]
        for pair, scores in zip(pairs, results, strict=True):
            for candidate, score in zip(pair, scores, strict=True):
                met[candidate].append(score)
        return list(map(_mean_of, met))

    async def _both_orders(self, prompt: Shown, first: Shown, second: Shown) -> list[Judgment]:
        """How far `first` wins when it is shown as A, and how far it loses when shown as B."""
        task = f"Compare A with B. {self.question} Length and order are no merit."
        orders = (_side_by_side(pair, "AB") for pair in ([first, second], [second, first]))
        return await gather(self.judge.ask(Question(task, prompt + own, A_OR_B)) for own in orders)

    async def order_flips(self, episodes: Sequence[Episode]) -> list[bool]:
        async def flips(episode: Episode, rival: Episode) -> bool | None:
            try:
                shown = map(self.shown, (episode, rival))
                forward, backward = await self._both_orders(asked(episode), *shown)
            except Exception as error:
                self.failure(error)  # raises only what must stop the run
                return None
            return abs(forward.values[0] + backward.values[0] - 1) >= 0.5

        if column := self.against_column:
            pairs = [(e, read_episode(str(e.columns.get(column) or ""))) for e in episodes]
        else:
            pairs = [
                (a, b) for a, b in pairwise(episodes) if a.group == b.group and a.text != b.text
            ]
        return [flip for flip in await gather(flips(*pair) for pair in pairs) if flip is not None]

    async def _compare_pair(
        self, prompt: Shown, first: Shown, second: Shown
    ) -> tuple[Score, Score]:
        try:
            forward, backward = await self._both_orders(prompt, first, second)
        except Exception as error:  # either may have caused it, so neither gains by it
            return self.failure(error), self.failure(error)
        value = (forward.values[0] + 1 - backward.values[0]) / 2
        won, lost = Judgment([value], forward.reason), Judgment([1 - value], backward.reason)
        return judged(won), judged(lost)


def _mean_of(scores: list[Score]) -> Score:
    if unusable := next((score for score in scores if score.value is None or score.error), None):
        return unusable
    value = fmean(score.value or 0.0 for score in scores)
    reason = f"won {value:.0%} of {len(scores)} comparisons; as A: {scores[0].reason}"
    return Score(value, reason, any(score.failed for score in scores), by="judge", pass_mark=0.5)


@settings
class GroupJudge(GroupJudged):
    """A chat model's mark for each episode relative to the rest of its group, from 0 to 1.

    One call scores the whole group, in shuffled order, on `question`. An episode that is alone in
    its group abstains.

        Rubric(GroupJudge(model="gpt-4o-mini")).score_group(responses, prompt=prompt)
    """

    async def compare(self, prompt: Shown, candidates: list[Shown]) -> list[Score]:
        count = len(candidates)
        task = f"Score responses 1 to {count} against each other, from 0 to 10. {self.question}"
        sections = prompt + _side_by_side(candidates, [str(n + 1) for n in range(count)])
        try:
            values, reason = await self.judge.ask(Question(task, sections, scale(10), count))
        except Exception as error:
            return [self.failure(error)] * count
        return [
            judged(Judgment([v], f"as response {n}: {reason}")) for n, v in enumerate(values, 1)
        ]
