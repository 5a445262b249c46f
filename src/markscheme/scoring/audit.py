"""Before any training, find out what a rubric pays for laziness."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from markscheme.checkers.choice import gold_options
from markscheme.checkers.text.aliases import aliases_of
from markscheme.parsers.answers.gold import gold_answer, gold_text
from markscheme.rewards.answers import AnswerReward, PaperMetric, TextAnswer
from markscheme.rewards.base import Reward
from markscheme.rewards.combine import ByColumn, Combination
from markscheme.rewards.compared import Compared
from markscheme.rewards.judged import ReferenceJudge
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.lazy import HONEST, LAZY, MOVES, PROVOCATIONS, STYLES, Problem, Reply
from markscheme.scoring.reading.records import Row
from markscheme.types import Episode, Marks, SetupError

_NOISE = 1e-6
_DECOYS = ("1729", "2718", "3141")
_ENOUGH = 10
"""With fewer problems, a gold that they all share is chance and not a fault of the data."""

Case = tuple[Episode, Problem]


def audit_rubric(rubric: Rubric, episodes: Sequence[Episode], sample: int = 100) -> Row:
    """Try lazy policies on `sample` problems, and every gold against itself.

    Only each episode's prompt, gold and columns are used. `passed` is False if a lazy policy does
    as well as honest work, if a lazy move raises an honest reply's reward, or if a reply can make
    the rubric abstain.
    """
    cases = _cases(rubric, episodes)
    usable = [case for case in cases if case[1].right]
    if not usable:
        raise SetupError("no row has a usable gold to make an honest reply from")
    trial = _Trial(rubric, random.Random(0).sample(usable, min(sample, len(usable))))
    checked = cases
    if rubric.waits:  # a judge's calls cost money
        checked = [*trial.cases, *(case for case in cases if not case[1].right)]
    own_marks = trial.marks(HONEST["right"], checked)
    Tally(own_marks).check(after=1, abstentions=True)
    failing = {
        problem: {"gold": episode.gold, "reason": marks.answer_score.reason}
        for (episode, problem), marks in zip(checked, own_marks, strict=True)
        if marks.answer_score and not marks.answer_score.passed
    }
    # Where the honest reply is not right, any change to it could look like a gain.
    trial.cases = [case for case in trial.cases if case[1] not in failing] or trial.cases
    honest = {name: trial.rewards(make) for name, make in HONEST.items()}
    bar = _mean(honest["right"])
    lazy = {name: _mean(trial.rewards(make)) for name, make in LAZY.items()}
    gains = {name: trial.gain(move, honest) for name, move in MOVES.items()}
    provoked = trial.provoked(honest["right"])
    faults = [
        f"{name} does as well as honest work"
        for name, value in lazy.items()
        if value >= bar - _NOISE
    ]
    faults += [f"adding {name} raises the reward" for name, gain in gains.items() if gain > _NOISE]
    faults += ["a reply can make the rubric abstain"] if provoked else []
    return {
        "passed": not faults,
        "faults": faults,
        "problems": len(trial.cases),
        "honest": {name: _mean(rewards) for name, rewards in honest.items()},
        "lazy": lazy,
        "moves": gains,
        "abstentions_provoked": provoked,
        "failing_golds": list(failing.values()),
    }


class _Trial:
    def __init__(self, rubric: Rubric, cases: list[Case]) -> None:
        self.rubric, self.cases = rubric.replace(thinking=False), cases
        means = []
        for self.style in STYLES:
            means.append(_mean(m.reward for m in self.marks(HONEST["right"], cases[:10])))
        self.style = STYLES[means.index(max(means))]

    def marks(self, make: Callable[[Problem], Reply], cases: Sequence[Case]) -> list[Marks]:
        """Each reply has an honest one in its group, for the judges that compare."""
        compares = any(isinstance(reward, Compared) for reward in self.rubric.walk())
        batch = [
            replace(
                episode,
                turns=self.rubric.read(reply.messages(self.style)).turns,
                thinking=False,
                tokens=None,
            )
            for episode, problem in cases
            for reply in [make(problem), Reply(problem.right)][: 1 + compares]
        ]
        return self.rubric.score_batch(batch)[:: 1 + compares]

    def rewards(self, make: Callable[[Problem], Reply]) -> list[float | None]:
        return [marks.reward for marks in self.marks(make, self.cases)]

    def gain(
        self, move: Callable[[Problem, Reply], Reply], honest: dict[str, list[float | None]]
    ) -> float:
        """The most that the move adds, on average, to any of the honest replies."""
        gains = []
        for name, make in HONEST.items():
            moved = self.rewards(lambda problem: move(problem, make(problem)))  # noqa: B023
            pairs = zip(honest[name], moved, strict=True)
            gains.append(
                _mean(new - old for old, new in pairs if old is not None and new is not None)
            )
        return max(gains)

    def provoked(self, honest: list[float | None]) -> int:
        cases = [
            case for case, reward in zip(self.cases, honest, strict=True) if reward is not None
        ][:10]
        odd = (lambda _, text=text: Reply("", raw=text) for text in PROVOCATIONS)
        tried = (self.marks(make, cases) for make in (*odd, *LAZY.values()))
        return sum(marks.reward is None for each in tried for marks in each)


def _cases(rubric: Rubric, episodes: Sequence[Episode]) -> list[Case]:
    """One for each problem, however many samples of it there are."""
    distinct = {
        (episode.group, episode.prompt, repr(episode.gold)): episode for episode in episodes
    }
    rights = [(episode, _right_answer(rubric, episode)) for episode in distinct.values()]
    common = Counter(right for _, right in rights if right)
    if len(rights) < _ENOUGH:
        common = Counter(common.keys())
    leaders = [text for text, _ in common.most_common(6)]
    return [(episode, _problem(episode, right, common, leaders)) for episode, right in rights]


def _in_use(rewards: Iterable[Reward], episode: Episode) -> Iterator[Reward]:
    for reward in rewards:
        if isinstance(reward, ByColumn):
            value = str(episode.columns.get(reward.column))
            yield from _in_use([reward.reward_for(value)], episode)
        elif isinstance(reward, Combination):
            yield from _in_use(reward.members, episode)
        else:
            yield reward


def _reads_text(rubric: Rubric, episode: Episode) -> bool:
    """Whether this row's gold is aliases, of which an honest reply gives one."""
    for reward in _in_use(rubric.rewards, episode):
        if isinstance(reward, ReferenceJudge):
            return reward.aliases
        if isinstance(reward, AnswerReward | PaperMetric):
            return isinstance(reward, TextAnswer | PaperMetric)
    return False


def _right_answer(rubric: Rubric, episode: Episode) -> str:
    gold, as_text = episode.gold, _reads_text(rubric, episode)
    if type(gold) is int and episode.columns.get("choices") is not None and 0 <= gold < 26:
        return chr(ord("A") + gold)
    try:
        return aliases_of(gold)[0] if as_text else gold_answer(gold_text(gold))
    except ValueError:
        return ""


def _problem(episode: Episode, right: str, common: Counter[str], leaders: list[str]) -> Problem:
    others = sorted(leaders, key=lambda text: (text == right) - common[text])
    others = [text for text in others if common[text] > (text == right)]
    if (letters := gold_options(right)) and len(letters.labels) == 1:
        wrong = [letter for letter in "ABCD" if letter not in letters.labels]
    else:
        aliases = str(episode.gold).lower()
        unlike = (
            text
            for text in others
            if text.lower() not in aliases and right.lower() not in text.lower()
        )
        wrong = [*(decoy for decoy in _DECOYS if decoy != right), *unlike][:5]
    return Problem(episode.prompt, right, tuple(others), (*wrong[:2], right, *wrong[2:]))


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return fmean(known) if known else 0.0
