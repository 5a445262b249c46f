"""A small local judge of answers: one that `markscheme fit` made, or a published verifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from markscheme.background import compute
from markscheme.judges.failures import UnjudgeableError
from markscheme.judges.verifier import Case, Verifier, verifier_for
from markscheme.rewards.base import FAILURES, Reward, Scores
from markscheme.rewards.calibrated import Calibration
from markscheme.rewards.judged import AnswerJudge
from markscheme.settings import require, settings
from markscheme.types import Episode, Score, SetupError, Status, Verdict

CALIBRATION = "calibration.json"
"""In a judge's folder, the file with its threshold."""
_BY = "fitted_judge"
_REPAIR = "put it in a rubric with a `threshold`, and `calibrate --max-wrong` can save a new one"


@settings
class FittedJudge(AnswerJudge):
    """1 if a local classifier finds that the extracted answer matches the gold, and otherwise 0.

    `model` is a folder that `markscheme fit` wrote, or a Hugging Face classifier. It accepts a
    probability above `threshold`; with `probability=True` it pays the probability itself. It needs
    the `train` extra.

        FirstOf([TextAnswer(), FittedJudge(model="./judge")])
    """

    model: Annotated[str, BeforeValidator(lambda x: str(x) if isinstance(x, Path) else x)]
    """A folder, or a name on the Hub."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """By default the one that was fitted, or else 0.5."""
    probability: bool = False
    device: str = "cpu"
    template: Annotated[tuple[str, ...], Field(max_length=2)] = ()
    """For a published model: its text or pair of texts, with {question}, {gold} and {answer}."""
    label: str = ""
    """For a published model: the label that means a right answer."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in ("{gold}", "{answer}"):
            if self.template and not any(field in text for text in self.template):
                raise ValueError(f"the template has no {field}")

    @property
    def loads_model(self) -> bool:
        return True

    @property
    def made_with(self) -> str:
        """Part of a run's fingerprint, so that it does not resume with a judge fitted again."""
        path = Path(self.model, CALIBRATION)
        return path.read_text() if path.is_file() else repr(self._threshold)

    def with_probabilities(self) -> Reward:
        return replace(self, probability=True)

    def check_setup(self) -> str:
        accepts = f"{self.model} accepts a probability above {self._threshold}"
        if self._verifier.is_fitted:
            return f"{accepts}, which holds only on data like its own"
        shown = " and ".join(map(repr, self._verifier.template))
        return f"{accepts}, and is shown {shown}. Check it with `markscheme calibrate`"

    async def score_all(self, episodes: Sequence[Episode], in_loop: bool) -> list[Scores]:
        work = partial(self._scores, episodes)
        return [(score,) for score in (await compute(work) if in_loop else work())]

    def failure(self, error: BaseException) -> Score:
        if isinstance(error, UnjudgeableError):
            return Score(self.worst, str(error), failed=True, by=_BY)
        return super().failure(error)

    def case(self, episode: Episode) -> Case:
        was_cut = episode.turns and episode.turns[-1].stop in ("max_tokens", "max_length")
        golds, answer = self.offered(episode)
        if was_cut or episode.columns.get("finish_reason") == "length":
            raise UnjudgeableError("the reply was cut short, and its answer may be too")
        return Case(episode.prompt, tuple(golds), answer)

    def _scores(self, episodes: Sequence[Episode]) -> list[Score]:
        scores, cases = {}, {}
        for place, episode in enumerate(episodes):
            try:
                cases[place] = self.case(episode)
            except FAILURES as error:
                scores[place] = self.failure(error)
        try:
            results = self._verifier.probabilities(list(cases.values()))
            for (place, case), result in zip(cases.items(), results, strict=True):
                scores[place] = self._scored(case, result)
        except FAILURES as error:
            scores |= dict.fromkeys(cases, self.failure(error))
        return [scores[place] for place in range(len(episodes))]

    def _scored(self, case: Case, chance: float | UnjudgeableError) -> Score:
        if isinstance(chance, UnjudgeableError):
            return self.failure(chance)
        accepted = chance > self._threshold
        reason = f"the fitted judge gives {chance:.4f}"
        if not self.probability:
            reason += f", and accepts above {self._threshold}"
        verdict = Verdict(Status.CORRECT if accepted else Status.INCORRECT, case.answer, reason)
        value = chance if self.probability else float(accepted)
        return Score(value, reason, verdict=verdict, by=_BY)

    @property
    def _verifier(self) -> Verifier:
        return verifier_for(self.model, self.device, self.template, self.label)

    @cached_property
    def _threshold(self) -> float:
        if self.threshold is not None:
            return self.threshold
        if not self._verifier.is_fitted and not Path(self.model, CALIBRATION).exists():
            return 0.5
        try:
            path = Path(require("transformers.utils", "train").cached_file(self.model, CALIBRATION))
        except OSError:
            raise SetupError(f"{self.model} has lost its {CALIBRATION}; {_REPAIR}") from None
        if (threshold := Calibration.load(path).threshold) is None:
            raise SetupError(f"{path} holds no threshold; {_REPAIR}")
        return threshold
