"""TRL: `GRPOTrainer(reward_funcs=math_reward)`, or `reward_funcs=RewardFunction(rubric)`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from markscheme.integrations.host import Host
from markscheme.rewards.columns import IDS, STATE, STEP, asked_for
from markscheme.rewards.loading import RubricSource
from markscheme.types import Marks

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """A whole rubric as one reward function, because TRL counts a None as 0 beside any other.

    Turn rewards are merged into the one number. An abstention is None.
    """

    def __init__(
        self, rubric: RubricSource, gold_column: str | None = None, name: str = "markscheme"
    ) -> None:
        self.host = Host(rubric, whole_groups=True)
        self.gold_column = gold_column
        self.__name__ = name
        self._is_only_process = int(os.environ.get("WORLD_SIZE", 1)) == 1
        if not self._is_only_process:
            self.host.refuse_comparing("each TRL process sees only some of a problem's episodes")

    def __call__(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] = (),
        completion_ids: Sequence[Sequence[int]] | None = None,
        log_metric: Callable[[str, float], object] | None = None,
        log_extra: Callable[[str, list[Any]], object] | None = None,
        **others: Any,
    ) -> list[float | None]:
        marks = self.marks(prompts, completions, completion_ids, log_metric, log_extra, **others)
        return [each.reward for each in marks]

    def marks(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] = (),
        completion_ids: Sequence[Sequence[int]] | None = None,
        log_metric: Callable[[str, float], object] | None = None,
        log_extra: Callable[[str, list[Any]], object] | None = None,
        **others: Any,
    ) -> list[Marks]:
        """The same call, but with each turn's reward kept apart."""
        if prompts is not None and len(prompts) != len(completions):
            raise ValueError(
                f"{len(prompts)} prompts but {len(completions)} completions. "
                "The prompts come first, as in TRL; pass completions= by name"
            )
        columns = {k: list(v) for k, v in others.items() if _is_column(v, len(completions))}
        state = others.get(STATE)
        step = getattr(state, "global_step", None)
        episodes = []
        for n, completion in enumerate(completions):
            row = {name: values[n] for name, values in columns.items()}
            ids = None if completion_ids is None else completion_ids[n]
            row = asked_for(self.host.rubric.reads, {IDS: ids, STATE: state, STEP: step}) | row
            prompt = None if prompts is None else prompts[n]
            gold = self.host.gold_in(row, self.gold_column)
            # After a tool call, TRL's ids include the results, which the model did not write.
            one_turn = isinstance(completion, str) or len(completion) == 1
            tokens = len(ids) if ids is not None and one_turn else None
            episodes.append(
                self.host.read(completion, prompt, gold=gold, columns=row, tokens=tokens)
            )
        marks = self.host.score(episodes)
        own_name = self._logged_as(state)
        if log_metric and marks:
            for name, value in self._means(marks).items():
                log_metric(f"{own_name}/{name}", value)
        if log_extra:
            reasons = [each.answer_score.reason if each.answer_score else "" for each in marks]
            log_extra(f"{own_name}/reason", reasons)
        return marks

    def _logged_as(self, state: Any) -> str:
        """The name to log under. Of two with one name in a trainer, the second is `NAME_2`."""
        if not hasattr(state, "__dict__"):
            return self.__name__
        namesakes = vars(state).setdefault("markscheme", {}).setdefault(self.__name__, [])
        if id(self) not in namesakes:
            namesakes.append(id(self))
        if not (place := namesakes.index(id(self))):
            return self.__name__
        advice = "TRL merges their means, so give each its own name="
        warnings.warn(f"two reward functions are called {self.__name__}; {advice}", stacklevel=1)
        return f"{self.__name__}_{place + 1}"

    def _means(self, marks: Sequence[Marks]) -> dict[str, float]:
        """The mean of each part. TRL needs every process to log the same names.

        So a part that only abstained shows as 0, and the parts that a function returns, which may
        vary, are logged only when there is one process.
        """
        parts = [each.parts for each in marks]
        names = [reward.name for reward in self.host.rubric.rewards]
        if self._is_only_process:
            names = list(dict.fromkeys(name for own in parts for name in own))
        means = {"abstained": fmean(each.reward is None for each in marks)}
        for name in names:
            values = [value for own in parts if (value := own.get(name)) is not None]
            means[name] = fmean(values) if values else 0.0
        return means


def _is_column(value: Any, size: int) -> bool:
    """The data's columns come mixed with TRL's own arguments, such as `trainer_state`."""
    is_array = getattr(value, "ndim", 0) > 0
    return (is_array or isinstance(value, list | tuple)) and len(value) == size


math_reward = RewardFunction("math", name="math_reward")
