"""Credit by turn in TRL 1.20, for its own tool loop (`tools=` or `environment_factory=`).

    trainer = TurnCreditTrainer(model, "search", args=args, train_dataset=rows, tools=[search])

Each row needs a `prompt` and a `gold`. TRL's `scale_rewards` no longer applies; pass
`credit={"normalize": True}` or any other option of `token_advantages`.
"""

import torch
import trl
from accelerate.utils import gather_object

from markscheme import load_rubric
from markscheme.rl import token_advantages

if not trl.__version__.startswith("1.20."):
    raise ImportError(f"this overrides private methods of TRL 1.20, and you have {trl.__version__}")


class TurnCreditTrainer(trl.GRPOTrainer):
    def __init__(self, model, rubric, *, credit=None, **options):
        self.rubric, self.credit = load_rubric(rubric).for_training(), credit or {}
        super().__init__(model, self.markscheme, **options)
        if self.rubric.compares and self.accelerator.num_processes > 1:
            raise ValueError("each process sees only part of a group, so no judge can compare it")

    def markscheme(self, completions, **_):
        """The reward function. TRL only logs what it returns."""
        self.marks = self.rubric.score_batch(
            self.rubric.read(own, prompt=row["prompt"], gold=row["gold"], columns=row)
            for own, row in zip(completions, self.rows, strict=True)
        )
        return [marks.reward for marks in self.marks]

    def _generate_and_score_completions(self, inputs):
        self.rows = inputs
        batch = super()._generate_and_score_completions(inputs)
        masks = batch["completion_mask"] * batch.get("tool_mask", 1)
        own = [(m.turn_rewards, m.outcome, x) for m, x in zip(self.marks, masks.cpu(), strict=True)]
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
