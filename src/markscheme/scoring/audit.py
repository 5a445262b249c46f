"""Before any training, find out what a rubric pays for laziness."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from markscheme.checkers.choice import gold_options
from markscheme.checkers.text.aliases import aliases_of
from markscheme.parsers.answers.gold import gold_answer, gold_text
from markscheme.rewards.answers import PaperMetric, TextAnswer
from markscheme.rewards.compared import Compared
from markscheme.rewards.rubric import Rubric
from markscheme.rewards.tally import Tally
from markscheme.scoring.lazy import HONEST, LAZY, MOVES, PROVOCATIONS, STYLES, Problem, Reply
from markscheme.scoring.reading.records import Row
from markscheme.types import Episode, Marks, SetupError

_NOISE = 1e-6
_DECOYS = ("1729", "2718", "3141")


def audit_rubric(rubric: Rubric, episodes: Sequence[Episode], sample: int = 100) -> Row:
    """Try lazy policies on `sample` problems, and every gold against itself.

    Only each episode's prompt, gold and columns are used. `passed` is False if a lazy policy does
    as well as honest work, if a lazy move raises an honest reply's reward, or if a reply can make
    the rubric abstain.
    """
    episodes = list({episode.group: episode for episode in episodes}.values())
    as_text = any(isinstance(reward, TextAnswer | PaperMetric) for reward in rubric.walk())
    rights = [_right_answer(episode, as_text) for episode in episodes]
    common = Counter(filter(None, rights))
    leaders = [text for text, _ in common.most_common(6)]
    cases = [
        (e, _problem(e, right, common, leaders)) for e, right in zip(episodes, rights, strict=True)
    ]
    usable = [case for case in cases if case[1].right]
    if not usable:
        raise SetupError("no row has a usable gold to make an honest reply from")
    trial = _Trial(rubric, random.Random(0).sample(usable, min(sample, len(usable))))
    checked = trial.cases if rubric.waits else cases  # a judge's calls cost money
    own_marks = trial.marks(lambda problem: Reply(problem.right), checked)
    Tally(own_marks).check(after=1, abstentions=True)
    failing = [
        {"gold": episode.gold, "reason": marks.answer_score.reason}
        for (episode, _), marks in zip(checked, own_marks, strict=True)
        if marks.answer_score and not marks.answer_score.passed
    ]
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
        "failing_golds": failing,
    }


class _Trial:
    def __init__(self, rubric: Rubric, cases: list[tuple[Episode, Problem]]) -> None:
        self.rubric, self.cases = rubric.replace(thinking=False), cases
        means = []
        for self.style in STYLES:
            means.append(_mean(m.reward for m in self.marks(HONEST["right"], cases[:10])))
        self.style = STYLES[means.index(max(means))]

    def marks(
        self, make: Callable[[Problem], Reply], cases: Sequence[tuple[Episode, Problem]]
    ) -> list[Marks]:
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
        tried = (self.marks(lambda _: Reply("", raw=text), cases) for text in PROVOCATIONS)  # noqa: B023
        return sum(marks.reward is None for each in tried for marks in each)


def _right_answer(episode: Episode, as_text: bool) -> str:
    gold = episode.gold
    if type(gold) is int and episode.columns.get("choices") and 0 <= gold < 26:
        return chr(ord("A") + gold)
    try:
        return aliases_of(gold)[0] if as_text else gold_answer(gold_text(gold))
    except ValueError:
        return ""


def _problem(episode: Episode, right: str, common: Counter[str], leaders: list[str]) -> Problem:
    others = sorted(leaders, key=lambda text: (text == right) - common[text])
    others = [text for text in others if common[text] > (text == right)]
    if (letters := gold_options(right)) and len(letters.letters) == 1:
        wrong = [letter for letter in "ABCD" if letter != letters.letters]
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
