"""Credit by turn in TRL 1.20, for its own tool loop (`tools=` or `environment_factory=`).

    trainer = TurnCreditTrainer(model, "search", args=args, train_dataset=rows, tools=[search])

The rows are those of `markscheme.integrations.trl`. TRL's `scale_rewards` no longer applies; pass
`credit={"normalize": True}` or any other option of `token_advantages`. Its table of completions
still shows the advantages that it would have used.
"""

import torch
import trl
from accelerate.utils import gather_object

from markscheme.integrations.trl import RewardFunction
from markscheme.rl import token_advantages

if not trl.__version__.startswith("1.20."):
    raise ImportError(f"this overrides private methods of TRL 1.20, and you have {trl.__version__}")


class TurnCreditTrainer(trl.GRPOTrainer):
    def __init__(self, model, rubric, *, credit=None, **options):
        self.reward, self.credit = RewardFunction(rubric), credit or {}
        token_advantages([], [], [], **self.credit)  # a wrong option shows now
        super().__init__(model, self.markscheme, **options)
        if len(self.reward_funcs) > 1:
            raise ValueError(
                "get_reward would not be trained on; read `environments` in the rubric"
            )

    def markscheme(self, completions, **others):
        """The reward function, of which TRL only logs the result."""
        marks = self.reward.marks(completions=completions, **others)
        # Plain text is one turn, even if the model wrote what looks like a tool's result in it.
        self.earned = [
            ([0], own.reward) if isinstance(said, str) else (own.turn_rewards, own.outcome)
            for said, own in zip(completions, marks, strict=True)
        ]
        return [own.reward for own in marks]

    def _generate_and_score_completions(self, inputs):
        batch = super()._generate_and_score_completions(inputs)
        masks = batch["completion_mask"] * batch.get("tool_mask", 1)
        own = [(*earned, mask) for earned, mask in zip(self.earned, masks.cpu(), strict=True)]
        everyone = gather_object(own)  # a group may be spread over several processes
        size = self.num_generations if self.model.training else self.num_generations_eval
        advantages = []
        for start in range(0, len(everyone), size):
            turn_rewards, outcomes, group_masks = zip(*everyone[start : start + size], strict=True)
            advantages += token_advantages(turn_rewards, outcomes, group_masks, **self.credit)
        first = self.accelerator.process_index * len(own)
        batch["advantages"] = torch.tensor(advantages[first:][: len(own)], device=masks.device)
        return batch

    def _prepare_inputs(self, generation_batch):
        """TRL trims each micro-batch's padding, but not from the advantages."""
        batch = super()._prepare_inputs(generation_batch)
        return {**batch, "advantages": batch["advantages"][:, : batch["completion_ids"].size(1)]}
