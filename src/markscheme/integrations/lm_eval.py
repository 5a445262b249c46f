"""lm-eval: `process_results: !function markscheme.integrations.lm_eval.process_results`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from markscheme.integrations.host import Host, prompt_in
from markscheme.rewards.loading import RubricSource
from markscheme.settings import check_known
from markscheme.types import SetupError

__all__ = ["ProcessResults", "process_results"]


class ProcessResults:
    """It measures, so it is lenient unless the rubric says otherwise. Turn rewards are merged.

    The reward goes under `metric`, and each of `parts` under its name; the task's `metric_list`
    must hold them all. An abstention leaves the document out of that metric.
    """

    def __init__(
        self,
        rubric: RubricSource,
        gold_column: str | None = None,
        metric: str = "exact_match",
        parts: Sequence[str] = (),
    ) -> None:
        self.host = Host(rubric, training=False)
        self.gold_column, self.metric, self.parts = gold_column, metric, parts
        for part in parts:
            check_known(part, [reward.name for reward in self.host.rubric.rewards], "unknown part")

    def __call__(self, doc: Mapping[str, Any], results: Sequence[Any]) -> dict[str, float]:
        samples = results[0] if isinstance(results[0], list) else results  # with `repeats`
        if not all(isinstance(sample, str) for sample in samples):
            raise SetupError("a rubric scores text, so the task needs output_type: generate_until")
        prompt, gold = prompt_in(doc), self.host.gold_in(doc, self.gold_column)
        episodes = [self.host.read(sample, prompt, gold=gold, columns=doc) for sample in samples]
        marks = self.host.score(episodes)
        values = {part: [each.parts[part] for each in marks] for part in self.parts}
        values[self.metric] = [each.reward for each in marks]
        known = {name: [x for x in own if x is not None] for name, own in values.items()}
        return {name: fmean(own) for name, own in known.items() if own}


process_results = ProcessResults("math")
