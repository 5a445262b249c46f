"""Credit by turn in slime, as of August 2026. With this folder on PYTHONPATH:

    --custom-reward-post-process-path for_slime.score_groups
    --custom-advantage-function-path for_slime.take_advantages

Set RUBRIC and CREDIT below. Give `--custom-rm-path` the same rubric: its rewards are then only
logged, but it warns of a reward that fails.
"""

from functools import cache

import by_mask
import torch
from transformers import AutoTokenizer

from markscheme import load_rubric

RUBRIC = load_rubric("search").for_training()
CREDIT = {}  # options of `token_advantages`

load_tokenizer = cache(AutoTokenizer.from_pretrained)


def score_groups(args, samples):
    """Only here are whole groups in view, and only a sample's processed reward travels on."""
    if args.normalize_advantages or args.context_parallel_size > 1:
        raise ValueError("turn credit needs --normalize-advantages and context parallelism off")
    if any(getattr(sample, "group_index", None) is None for sample in samples):
        raise ValueError("this was written for the slime of August 2026: samples lack group_index")
    episodes, masks = [], []
    for sample in samples:
        ids = sample.tokens[len(sample.tokens) - sample.response_length :]
        masks.append(sample.loss_mask or [1] * len(ids))
        said = by_mask.messages(load_tokenizer(args.hf_checkpoint), ids, masks[-1])
        row = {"prompt": sample.prompt, "gold": sample.label, "columns": sample.metadata}
        episodes.append(RUBRIC.read(said, **row, group=sample.group_index, tokens=sum(masks[-1])))
    found = by_mask.advantages(RUBRIC, episodes, masks, **CREDIT)
    return [sample.reward for sample in samples], list(map(torch.tensor, found))


def take_advantages(args, rollout_data):
    pairs = list(zip(rollout_data["rewards"], rollout_data["loss_masks"], strict=True))
    if any(getattr(own, "shape", None) != mask.shape for own, mask in pairs):
        raise ValueError("the rewards did not arrive by token. Is score_groups in use?")
    rollout_data["advantages"] = [own.to(mask.device) for own, mask in pairs]
    rollout_data["returns"] = list(rollout_data["advantages"])
