"""The model that is trained: loading it, spreading it over devices, and saving it."""

from __future__ import annotations

import copy
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

from markscheme.rl.config import Config
from markscheme.rl.learning.packing import Example, Pack, pack
from markscheme.rl.learning.scorer import Scorer
from markscheme.rl.learning.world import World
from markscheme.settings import require
from markscheme.types import SetupError


class Policy:
    def __init__(self, config: Config, world: World, checkpoint: Path | None = None) -> None:
        self.config, self.world, self.device = config, world, world.device
        compute, on_gpu = config.compute, world.device.type == "cuda"
        has_bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        self.bf16 = has_bf16 if compute.bf16 is None else compute.bf16
        self.has_adapter = config.learning.lora_rank is not None
        self.sharded = world.size > 1 and compute.distributed == "fsdp"
        torch.manual_seed(config.seed)
        self.model = self._trainable(checkpoint)
        self.tokenizer = _pretrained(transformers.AutoTokenizer, config.model_source)
        self.scorer: Any = Scorer(self.model, config.sampling.temperature)
        self.base = self.scorer.base
        self.shares_prefixes = self._check_scorer() and compute.share_prefixes
        self._copy = (
            copy.deepcopy(self.model)
            if self.sharded and config.sampling.engine == "transformers"
            else None
        )
        self._reference = None
        if config.learning.kl and not self.has_adapter:
            frozen = self._load(config.model_source, frozen=True).to(self.device)
            self._reference = Scorer(frozen, config.sampling.temperature)
        saves_memory = on_gpu if (asked := compute.gradient_checkpointing) is None else asked
        if saves_memory and self.base.supports_gradient_checkpointing:
            # Later releases of transformers deprecate the older name.
            enable = getattr(self.base, "activation_checkpointing_enable", None)
            (enable or self.base.gradient_checkpointing_enable)({"use_reentrant": False})
        self._plain_scorer = self.scorer
        if world.size > 1:
            self._distribute()

    def _load(self, source: str, frozen: bool) -> Any:
        """Trained weights stay in float32, since bf16 would round small updates away."""
        dtype = torch.bfloat16 if frozen and self.bf16 and not self.sharded else torch.float32
        model = _pretrained(transformers.AutoModelForCausalLM, source, dtype=dtype)
        for module in model.modules():  # dropout would make us disagree with the sampler
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
            if isinstance(getattr(module, "attention_dropout", None), float):
                module.attention_dropout = 0.0
        return model

    def _trainable(self, checkpoint: Path | None) -> Any:
        if not (rank := self.config.learning.lora_rank):
            return self._load(str(checkpoint or self.config.model_source), frozen=False).to(
                self.device
            )
        peft = require("peft", "train")
        base = self._load(self.config.model_source, frozen=True)
        if checkpoint:
            return peft.PeftModel.from_pretrained(base, checkpoint, is_trainable=True).to(
                self.device
            )
        lora = peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        return peft.get_peft_model(base, lora).to(self.device)

    @torch.no_grad()
    def _check_scorer(self) -> bool:
        """Check our log-probabilities against the model's own. True if they hold when packed."""
        examples = [
            Example(ids, [2, 3, 4], [0.0] * 3, [0.0] * 3)
            for ids in ([3, 4, 5, 6, 7], [3, 4, 8, 9, 2])
        ]
        ids = torch.tensor([example.ids for example in examples], device=self.device)
        logits = (
            self.model(input_ids=ids).logits[:, 1:-1].float() / self.config.sampling.temperature
        )
        expected = logits.log_softmax(-1).gather(2, ids[:, 2:, None]).flatten()
        tolerance = 1e-2 if self.base.dtype == torch.float32 else 0.5
        tolerance /= min(self.config.sampling.temperature, 1)  # which magnifies rounding too

        def agrees(count: int) -> bool:
            ours, _ = self.scorer(pack(examples[:count], self.device))
            return bool((ours - expected[: len(ours)]).abs().max() < tolerance)

        if not agrees(1):
            raise SetupError(
                f"{self.config.model} computes its logits in a way that we do not cover"
            )
        settings = self.base.config
        window = getattr(settings, "sliding_window", None) or self.config.environment.max_length
        layers = set(getattr(settings, "layer_types", None) or ()) - {
            "full_attention",
            "sliding_attention",
        }
        return window >= self.config.environment.max_length and not layers and agrees(2)

    def _distribute(self) -> None:
        if not self.sharded:
            self.scorer = torch.nn.parallel.DistributedDataParallel(
                self.scorer, broadcast_buffers=False
            )
            return
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import fully_shard

        mesh = init_device_mesh(self.device.type, (self.world.size,))
        layers = self.base._no_split_modules or ()
        for module in [m for m in self.model.modules() if type(m).__name__ in layers]:
            fully_shard(module, mesh=mesh)
        fully_shard(self.scorer, mesh=mesh)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    @torch.no_grad()
    def reference_logprobs(self, packed: Pack) -> torch.Tensor | None:
        if not self.config.learning.kl:
            return None
        with self.autocast():
            if self._reference is not None:
                return torch.as_tensor(self._reference(packed)[0])
            with self.model.disable_adapter():
                return torch.as_tensor(self._plain_scorer(packed)[0])

    def whole_model(self) -> Any:
        """A model that one rank can run without the others. Every rank must call this."""
        if self._copy is None:
            return self.model
        self._copy.load_state_dict(self._whole_weights(everywhere=True))
        return self._copy

    def save(self, folder: Path) -> None:
        """As transformers loads it: the weights, or the adapter. Every rank must call this."""
        weights = self._whole_weights(everywhere=False) if self.sharded else None
        if weights and self.base.config.tie_word_embeddings:
            weights.pop("lm_head.weight", None)
        if self.world.is_main:
            self.model.save_pretrained(folder, state_dict=weights)

    def _whole_weights(self, everywhere: bool) -> dict[str, Any]:
        options = StateDictOptions(full_state_dict=True, cpu_offload=not everywhere)
        weights = get_model_state_dict(self.scorer, options=options)
        return {name.removeprefix("model."): weight for name, weight in weights.items()}


def _pretrained(loader: Any, source: str, **options: Any) -> Any:
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(source, **options)
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot load the model {source}: {error}") from None
