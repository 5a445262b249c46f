"""verl: `reward.custom_reward_function.path=pkg://markscheme.integrations.verl`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from markscheme.integrations.host import Host, logged
from markscheme.rewards.loading import RubricSource

__all__ = ["compute_score"]

_host: Callable[[RubricSource], Host] = cache(Host)


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    rubric: RubricSource = "math",
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
) -> dict[str, float]:
    """`score` with turn rewards merged in, and the same keys for every sample.

    verl has no way to abstain, so an abstention scores 0 and is logged under `abstained`.
    """
    host, row = _host(rubric), {**(extra_info or {}), "data_source": data_source}
    prompt = next(
        (row[key] for key in ("prompt", "question") if isinstance(row.get(key), str)), None
    )
    (marks,) = host.score(
        [host.rubric.read(solution_str, gold=ground_truth, prompt=prompt, columns=row)]
    )
    return {"score": marks.reward or 0.0, **logged(marks)}
