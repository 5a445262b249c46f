"""The settings of a training or evaluation run. Each class is one table of the TOML file."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, WrapValidator

from markscheme.rl.credit import Method
from markscheme.settings import build, read_override, read_toml, settings
from markscheme.tools.mcp.server import McpServer
from markscheme.tools.tool import Tool
from markscheme.types import SetupError

Count = Annotated[int, Field(gt=0)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Rows = str | list[Any]
"""Anything that `score` reads, `module:object` for a list or a function, or the rows themselves."""


class Unchosen(str):
    """A default value. The trainer may override `Unchosen("ddp")`, but not a user's `"ddp"`."""


_KEEP_UNCHOSEN = WrapValidator(
    lambda value, validate: value if isinstance(value, Unchosen) else validate(value)
)


@settings
class Data:
    train: Rows | None = None
    eval: Rows | None = None
    prompt: str | None = None
    """The prompt's column, if its name is not a usual one."""
    gold: str | None = None


@settings
class Environment:
    system: str = ""
    examples: tuple[dict[str, str], ...] = ()
    """Messages to show before each prompt."""
    tools: tuple[Callable[..., Any] | str | Tool, ...] = ()
    """Typed functions and `Tool`s, as themselves or as `module:name`; "calculator"; "python"."""
    mcp: tuple[McpServer, ...] = ()
    passages: Rows | None = None
    """Adds a `search` tool, with BM25 over these."""
    search_results: Count = 3
    tool_format: Literal["template", "tags"] = "template"
    """The chat template's own, or `<search>query</search>` answered by `<result>`."""
    tool_timeout: Positive = 30
    max_result_chars: Count = 2000
    custom: Callable[[], Any] | str | None = None
    """Your subclass of `Env`, or a function that makes an instance for each episode."""
    step_timeout: Positive | None = None
    """Seconds for its `reset`, `step` or `close`. An `Env` gets 600, and other classes no limit."""
    max_live: Count = 64
    """Episodes at a time, if each has an environment or a server of its own. At least one group."""
    max_turns: Count = 4
    max_tokens: Count = 512
    """For each turn."""
    max_length: Count = 4096
    """Tokens in a whole episode, with its prompt and results."""
    thinking_budget: Count | None = None
    """Tokens of thinking in each turn. It is stated in the prompt, and enforced."""

    def __post_init__(self) -> None:
        if (self.thinking_budget or 0) >= self.max_tokens:
            raise ValueError("thinking_budget must leave some of max_tokens for the answer")


@settings
class Sampling:
    engine: Literal["transformers", "vllm"] = "transformers"
    temperature: Positive = 1.0
    """The trainer uses the same. There is no top-p, which would change the distribution."""
    batch_size: Count = 64
    """Sequences at a time, for transformers."""
    url: str | None = None
    """A running vLLM server that can read the output folder. With none, one is started."""
    command: tuple[str, ...] = (
        "vllm",
        "serve",
        "{model}",
        "--host",
        "127.0.0.1",
        "--port",
        "{port}",
    )
    gpus: str | None = None
    """CUDA_VISIBLE_DEVICES for that server. With none, it shares the trainer's GPU."""
    gpu_memory: Annotated[float, Field(gt=0, le=1)] | None = None
    """Its share of a GPU: by default 0.3 beside the trainer, and 0.85 alone."""
    transfer: Literal["auto", "nccl", "folder"] = "auto"
    """How whole weights reach vLLM: by default NCCL, if we start it on cards of its own."""
    timeout: Positive = 600


@settings
class Learning:
    steps: Count = 100
    problems: Count = 8
    """Problems in each step."""
    samples: Annotated[int, Field(gt=1)] = 8
    """Episodes for each problem."""
    refills: Whole = 0
    """How many times a step may draw new problems to replace its flat groups (dynamic sampling)."""
    learning_rate: Positive = 1e-6
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the learning rate falls to 0 over the steps."""
    warmup_steps: Whole = 0
    """Steps over which the learning rate first rises."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """AdamW's, on matrices only."""
    max_grad_norm: Positive = 1.0
    credit: Method = "return_to_go"
    normalize: bool = False
    discount: Annotated[float, Field(ge=0, le=1)] = 1.0
    loss: Literal["dr_grpo", "grpo", "dapo"] = "dr_grpo"
    """Divide by a constant, by each episode's length, or by the step's trained tokens."""
    passes: Count = 1
    """Optimiser steps on each batch. Clipping matters from the second on."""
    clip_low: Positive = 0.2
    clip_high: Positive = 0.28
    kl: Annotated[float, Field(ge=0)] = 0.0
    """The weight of the KL divergence from the model as it was loaded."""
    max_importance: Positive = 2.0
    """The cap on each token's weight for the gap between trainer and sampler."""
    truncated: Literal["score", "abstain"] = "score"
    """An episode that hit a limit is scored as it stands, or else left out."""
    lora_rank: Count | None = None
    max_staleness: Whole = 0
    """Batches to sample ahead while one trains, and so the updates that a sample may lag by."""


@settings
class Compute:
    device: str = "auto"
    bf16: bool | None = None
    """By default, on a GPU that has it."""
    gradient_checkpointing: bool | None = None
    """By default, on a GPU."""
    micro_batch_tokens: Count = 1024
    share_prefixes: bool = True
    distributed: Annotated[Literal["ddp", "fsdp"], _KEEP_UNCHOSEN] = Unchosen("ddp")  # type: ignore[assignment]
    """Under torchrun: a copy of the model on each device, or a shard. Unset, a copy if it fits."""
    memory_gib: Positive | None = None
    """Each device's memory, if it is not what the device reports."""


@settings
class WarmUp:
    data: Rows
    """Rows with `messages`, for supervised fine-tuning (SFT) on the assistant's turns."""
    steps: Count = 20
    batch_size: Count = 16
    learning_rate: Positive = 1e-5


@settings
class Logging:
    eval_every: Count = 10
    eval_problems: Count = 256
    eval_samples: Count = 1
    checkpoint_every: Count = 10
    keep_checkpoints: Count = 2
    save_rollouts: bool = True
    tensorboard: bool = False
    wandb: str | None = None
    """A Weights & Biases project."""


@settings
class Config:
    model: str
    """A model or LoRA adapter, on the Hub or in a folder; or a run, for its last checkpoint."""
    data: Data
    rubric: Any = "math"
    """Whatever `load_rubric` takes, or a rubric's table. Strict unless it says otherwise."""
    seed: int = 0
    environment: Environment = field(default_factory=Environment)
    sampling: Sampling = field(default_factory=Sampling)
    learning: Learning = field(default_factory=Learning)
    compute: Compute = field(default_factory=Compute)
    warm_up: WarmUp | None = None
    logging: Logging = field(default_factory=Logging)
    folder: Path = Path()
    """Where relative paths and modules are looked for: for a file, its own folder."""

    @property
    def model_source(self) -> str:
        """`model` as an absolute path if it is a folder beside the config, and else as given."""
        beside = self.folder / self.model
        return str(beside.resolve()) if beside.is_dir() else self.model


def load_config(path: str | os.PathLike[str], *overrides: str) -> Config:
    """Read a TOML file. Each override is like `learning.steps=5`."""
    table = read_toml(Path(path))
    for override in overrides:
        keys, value = read_override(override)
        inner = table
        for key in keys[:-1]:
            inner = inner.setdefault(key, {})
            if not isinstance(inner, dict):
                raise SetupError(f"{override}: {key} is not a table")
        inner[keys[-1]] = value
    return build(Config, {"folder": Path(path).resolve().parent, **table}, str(path))
