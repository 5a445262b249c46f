"""verl: `reward.custom_reward_function.path=pkg://markscheme.integrations.verl`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from markscheme.integrations.host import Host, prompt_in
from markscheme.rewards.loading import RubricSource

__all__ = ["compute_score"]

_host: Callable[..., Host] = cache(partial(Host, abstains=False))


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    rubric: RubricSource = "math",
    thinking: bool = False,
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
) -> dict[str, float]:
    """`score` with turn rewards merged in, and the same keys for every sample.

    verl has no way to abstain, so an abstention scores 0 and is logged under `abstained`.

    Args:
        rubric, thinking: Set in `reward_kwargs`. verl does not pass the prompt, so `thinking`
            must say if the chat template opens a `<think>` block.
        reward_router_address, reward_model_tokenizer: Passed when verl has a reward model; unused.
    """
    host = _host(rubric)
    row = {**(extra_info or {}), "data_source": data_source}
    thinking = thinking or host.rubric.reading["thinking"]
    episode = host.read(
        solution_str, prompt_in(row), gold=ground_truth, columns=row, thinking=thinking
    )
    (marks,) = host.score([episode])
    return {"score": marks.reward or 0.0, **host.logged(marks)}
