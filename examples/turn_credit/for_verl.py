"""Credit by turn in verl 0.9.1's synchronous trainer. With this folder on PYTHONPATH:

    VERL_USE_EXTERNAL_MODULES=for_verl python -m verl.trainer.main_ppo \\
        trainer.v1.trainer_mode=turn_credit algorithm.adv_estimator=grpo \\
        reward.custom_reward_function.path=pkg://markscheme.integrations.verl \\
        +reward.custom_reward_function.reward_kwargs.rubric=my.toml ...

A Ray cluster that is already running needs both variables passed on as well, each as
`+ray_kwargs.ray_init.runtime_env.env_vars.NAME=VALUE`.

verl's reward function sees no mask, so its scores serve for logs, validation and `filter_groups`.
The same rubric scores each batch again here. `norm_adv_by_std_in_grpo` no longer applies; pass
`+algorithm.turn_credit.normalize=true` or any other option of `token_advantages`.
"""

from importlib.metadata import version

import by_mask
import torch
import transfer_queue as tq
from tensordict import TensorDict
from verl.trainer.ppo.v1 import register_trainer
from verl.trainer.ppo.v1.trainer_sync import PPOTrainerSync

from markscheme import load_rubric

if version("verl") != "0.9.1":
    raise ImportError(f"this overrides a private method of verl 0.9.1, not {version('verl')}")

FIELDS = ["uid", "raw_prompt", "responses", "response_mask", "reward_model"]
FIELDS += ["data_source", "extra_info", "extra_fields", "num_turns"]


@register_trainer("turn_credit")
class TurnCreditTrainer(PPOTrainerSync):
    def __init__(self, config):
        if config.algorithm.adv_estimator != "grpo" or config.algorithm.use_kl_in_reward:
            raise ValueError("turn_credit needs adv_estimator=grpo and use_kl_in_reward=false")
        config.trainer.v1.trainer_mode = "sync"  # verl takes any other name for an async trainer
        super().__init__(config)
        given = config.reward.custom_reward_function.reward_kwargs
        self.rubric = load_rubric(given.rubric).for_training()
        if given.get("thinking"):
            self.rubric = self.rubric.replace(thinking=True)

    def _compute_advantage(self, batch, metrics):
        if not all(key.endswith("_0") for key in batch.keys):
            raise ValueError("turn_credit needs an agent loop that gives one output an episode")
        data = tq.kv_batch_get(batch.keys, batch.partition_id, FIELDS)
        rows = [data[n] for n in range(len(batch))]
        masks = [row["response_mask"].tolist() for row in rows]
        credit = self.config.algorithm.get("turn_credit", {})
        found = by_mask.advantages(self.rubric, list(map(self.episode, rows)), masks, **credit)
        # Only now, as its correction for the sampler's error may cut holes in the masks.
        batch = super()._compute_advantage(batch, metrics)
        nested = torch.nested.as_nested_tensor(list(map(torch.tensor, found)), layout=torch.jagged)
        fields = TensorDict({"advantages": nested, "returns": nested}, batch_size=len(batch))
        return tq.kv_batch_put(batch.keys, batch.partition_id, fields)

    def episode(self, row):
        ids, mask = row["responses"].tolist(), row["response_mask"].tolist()
        columns = {**(row["extra_info"] or {}), **row["extra_fields"]}
        columns |= {"data_source": row["data_source"], "num_turns": int(row["num_turns"])}
        return self.rubric.read(
            by_mask.messages(self.tokenizer, ids, mask),
            prompt=row["raw_prompt"],
            gold=row["reward_model"]["ground_truth"],
            columns=columns,
            group=row["uid"],
            tokens=sum(mask),
        )
