"""TRL: `GRPOTrainer(reward_funcs=math_reward)`, or `reward_funcs=RewardFunction(rubric)`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from markscheme.integrations.host import GOLD_COLUMNS, Host, gold_in
from markscheme.rewards.loading import RubricSource
from markscheme.types import SetupError

__all__ = ["RewardFunction", "math_reward"]


class RewardFunction:
    """A whole rubric as one reward function, because TRL counts a None as 0 beside any other.

    Turn rewards are merged into the one number. An abstention is None.
    """

    def __init__(
        self, rubric: RubricSource, gold_column: str | None = None, name: str = "markscheme"
    ) -> None:
        self.host, self.gold_column, self.__name__ = (
            Host(rubric, whole_groups=True),
            gold_column,
            name,
        )
        if self.host.compares and int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise SetupError(
                "each TRL process sees only part of a group, so a judge cannot compare it"
            )

    def __call__(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] = (),
        completion_ids: Sequence[Sequence[int]] | None = None,
        log_metric: Callable[[str, float], object] | None = None,
        log_extra: Callable[[str, list[Any]], object] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        size = len(completions)
        columns = {
            k: v for k, v in columns.items() if isinstance(v, list | tuple) and len(v) == size
        }
        if self.host.rubric.needs_gold and not {self.gold_column, *GOLD_COLUMNS} & columns.keys():
            raise SetupError(
                f"the data needs a `solution`, `answer` or `gold` column, and has {list(columns)}"
            )
        episodes = []
        for n, completion in enumerate(completions):
            row = {name: values[n] for name, values in columns.items()}
            # TRL's ids include the tools' results, which the model did not write.
            own_ids = completion_ids and (isinstance(completion, str) or len(completion) == 1)
            details = {"prompt": prompts[n] if prompts else None, "columns": row}
            details["tokens"] = len(completion_ids[n]) if completion_ids and own_ids else None
            episodes.append(
                self.host.rubric.read(completion, gold=gold_in(row, self.gold_column), **details)
            )
        marks = self.host.score(episodes)
        if log_metric and marks:
            log_metric(f"{self.__name__}/abstained", fmean(each.reward is None for each in marks))
            for part in marks[0].parts:
                known = [value for each in marks if (value := each.parts[part]) is not None]
                log_metric(f"{self.__name__}/{part}", fmean(known or [0.0]))
        if log_extra:
            log_extra(
                f"{self.__name__}/reason",
                [m.answer_score.reason if m.answer_score else "" for m in marks],
            )
        return [each.reward for each in marks]


math_reward = RewardFunction("math", name="math_reward")
