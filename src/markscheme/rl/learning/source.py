"""Where a model's weights are, and loading them."""

from __future__ import annotations

import copy
import json
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file, find_adapter_config_file

from markscheme.rl.learning.anatomy import text_weights
from markscheme.scoring.training_run import saved_checkpoints
from markscheme.settings import require
from markscheme.types import SetupError

KEPT_WEIGHTS, KEPT_ADAPTER = "start", "start-adapter"
"""The folders, beside a run's checkpoints, in which it keeps a checkpoint that it began with."""
_DEQUANTIZED_BY = {"mxfp4": "Mxfp4Config", "fp8": "FineGrainedFP8Config"}


def is_checkpoint(folder: Path) -> bool:
    return (folder / "markscheme.json").exists()


def _last_checkpoint_or(name: str) -> str:
    """A run's folder stands for its last checkpoint, unless it holds weights of its own."""
    folder = Path(name)
    has_weights = any(folder.glob("*.safetensors")) or any(folder.glob("*.bin"))
    if has_weights or not (folder / "metrics.jsonl").exists():
        return name
    if not (checkpoints := saved_checkpoints(folder)):
        raise SetupError(f"the run in {name} has no checkpoint yet")
    return str(checkpoints[-1])


def find_source(name: str) -> Source:
    """`name` is a model or an adapter, on the Hub or in a folder, or the folder of a run."""
    name = _last_checkpoint_or(name)
    with loading(name):
        if not (file := find_adapter_config_file(name)):
            return Source(name)
        saved = json.loads(Path(file).read_bytes())
    if saved.get("peft_type") != "LORA" or not saved.get("base_model_name_or_path"):
        raise SetupError(f"{name} must be a LoRA adapter that names its base model")
    folder, base = Path(file).absolute().parent, saved["base_model_name_or_path"]
    if is_checkpoint(folder) and is_checkpoint(kept := folder.with_name(KEPT_WEIGHTS)):
        base = str(kept)  # wherever the run has been moved to
    if Path(base).is_absolute() and not Path(base).exists():
        raise SetupError(
            f"{name} is an adapter for {base}, which is gone. Its place is set in {file}"
        )
    return Source(base, str(folder), saved["r"])


@dataclass(frozen=True)
class Source:
    weights: str
    adapter: str | None = None
    lora_rank: int | None = None

    @cached_property
    def settings(self) -> Any:
        with loading(self.weights):
            return transformers.AutoConfig.from_pretrained(self.weights)

    @cached_property
    def skeleton(self) -> Any:
        """The model without its weights, which takes no memory."""
        with loading(self.weights), torch.device("meta"):
            return self._loader.from_config(copy.deepcopy(self.settings))

    @property
    def quantization(self) -> str | None:
        return (getattr(self.settings, "quantization_config", None) or {}).get("quant_method")

    @property
    def stays_quantized(self) -> bool:
        return self.quantization not in (None, *_DEQUANTIZED_BY)

    def tokenizer(self) -> Any:
        has_own = self.adapter and (Path(self.adapter) / "tokenizer_config.json").exists()
        with loading(self.weights):
            return transformers.AutoTokenizer.from_pretrained(
                self.adapter if has_own else self.weights
            )

    @property
    def is_multimodal(self) -> bool:
        return self._loader is transformers.AutoModelForImageTextToText

    def copy_processor(self, folder: Path) -> None:
        """Copy the settings for images, sound and video, which vLLM needs to load the model."""
        if not self.is_multimodal:
            return
        for processor in ("processor", "preprocessor", "video_preprocessor"):
            name = f"{processor}_config.json"
            with suppress(OSError):  # no model has all three
                if file := cached_file(self.weights, name):
                    shutil.copyfile(file, folder / name)

    def load(self, dtype: torch.dtype | str, max_length: int) -> Any:
        """Load it on the CPU, with its adapter. In the files' own dtype it is memory-mapped."""
        settings, options = copy.deepcopy(self.settings), {}
        rope = getattr(settings.get_text_config(), "rope_parameters", None) or {}
        if "long_factor" in rope and max_length > rope["original_max_position_embeddings"]:
            # As in vLLM. Else a token's probability would depend on the length of its batch.
            rope["short_factor"] = rope["long_factor"]
        if name := _DEQUANTIZED_BY.get(self.quantization or ""):
            options["quantization_config"] = getattr(transformers, name)(dequantize=True)
        transformers.logging.disable_progress_bar()
        with loading(self.weights):
            model, report = self._loader.from_pretrained(
                self.weights, config=settings, dtype=dtype, output_loading_info=True, **options
            )
        needed = text_weights(model)
        for own, weight in model.named_parameters():
            if own in report["missing_keys"] and weight in needed:  # it would start at random
                raise SetupError(
                    f"cannot load the model {self.weights}: it has no weights for {own}"
                )
        if options:  # or transformers 5.17 would save the weights under their quantized names
            model._weight_conversions = None
        if self.adapter:
            with loading(self.adapter), warnings.catch_warnings():
                warnings.filterwarnings("error", "Found missing adapter keys")
                model = require("peft", "train").PeftModel.from_pretrained(
                    model, self.adapter, is_trainable=True, torch_device="cpu"
                )
            model.peft_config["default"].base_model_name_or_path = self.weights
        return model

    @cached_property
    def _loader(self) -> Any:
        """A model that also reads images is kept whole, so that vLLM knows its weights' names."""
        kind = type(self.settings)
        is_whole = kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        if is_whole and self.adapter and kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            adapted = require("peft", "train").load_peft_weights(self.adapter, "cpu")
            is_whole = any(".language_model." in name for name in adapted)
        if is_whole:
            return transformers.AutoModelForImageTextToText
        return transformers.AutoModelForCausalLM


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except (SetupError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # each library has its own exception for a damaged file
        raise SetupError(f"cannot load the model {name}: {str(error)[:500]}") from error
