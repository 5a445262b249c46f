"""The checks. Each says what it measured, or raises. `python -m` runs one, in its own process."""

from __future__ import annotations

import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModelForCausalLM

from markscheme.rl.config import Config
from markscheme.rl.doctor.models import save_model
from markscheme.rl.learning.layout import choose_layout
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.memory import GIB
from markscheme.rl.learning.packing import Example
from markscheme.rl.learning.policy import Policy
from markscheme.rl.learning.source import Source
from markscheme.rl.learning.world import World
from markscheme.rl.trainer import Metrics, train
from markscheme.settings import build, check_known

_LORA: dict[str, float] = {"lora_rank": 16, "learning_rate": 1e-2}
_RANKS = {"full": None, "LoRA": 16}
_FULL_AND_LORA = {"bf16": {"kl": 1e-3}, "LoRA": _LORA | {"kl": 1e-3}}


class CheckError(Exception):
    pass


def attention(folder: Path, world: World) -> str:
    """Shared and unshared packs against the model's own pass, with a window and without."""
    rng, worst = random.Random(0), {False: 1.0, True: 1.0}
    prompt = rng.choices(range(256), k=70)
    texts = [prompt + rng.choices(range(256), k=length) for length in (2, 30, 41, 150)]
    windows = {"use_sliding_window": True, "sliding_window": 50, "max_window_layers": 1}
    for name, others in {"plain": {}, "window": windows}.items():
        model = save_model(folder / name, "tiny", world.device, **others)
        plain = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).to(world.device)
        examples = [_on_policy(plain, ids, len(prompt)) for ids in texts]
        for bf16, share in product((False, True), repeat=2):
            config = _config(model, world, compute={"bf16": bf16, "share_prefixes": share})
            policy = Policy(config, world)
            is_flash = bf16 and not others
            with sdpa_kernel(SDPBackend.FLASH_ATTENTION) if is_flash else nullcontext():
                Learner(policy, config.learning).backward(examples, [])
            cosine = torch.cosine_similarity(_gradient(policy.model), _gradient(plain), dim=0)
            worst[bf16] = min(worst[bf16], float(cosine))
            _expect(
                policy.logprob_model.packs, f"episodes could not be packed ({name}, bf16 {bf16})"
            )
    found = f"gradient's cosine to a plain pass {worst[False]:.5f}, and in bf16 {worst[True]:.4f}"
    return _expect(worst[False] > 0.9999 and worst[True] > 0.99, found)


def learning(folder: Path, world: World) -> str:
    model = save_model(folder / "model", "tiny", world.device)
    kinds = _FULL_AND_LORA | {"stale": {"max_staleness": 1}}
    return "; ".join(
        f"{name} {_learns(_config(model, world, learning=own), folder / name)}"
        for name, own in kinds.items()
    )


def resume(folder: Path, world: World) -> str:
    model = save_model(folder / "model", "tiny", world.device)
    config = _config(model, world, compute={"bf16": False})
    unbroken = _run(config, folder / "unbroken", 4)[-1]["grad_norm"]
    _run(config, folder / "resumed", 2)
    resumed = _run(config, folder / "resumed", 4)[-1]["grad_norm"]
    found = f"gradient's norm {resumed:.5f}, and unbroken {unbroken:.5f}"
    return _expect(abs(resumed / unbroken - 1) < 1e-3, found)


def fsdp(folder: Path, world: World) -> str:
    """Runs under torchrun. Training starts with FSDP, resumes with DDP, and then with FSDP."""
    model = world.broadcast(world.is_main and save_model(folder / "model", "tiny", world.device))
    found = []
    for name, own in _FULL_AND_LORA.items():
        logged = []
        for steps, kind in ((6, "fsdp"), (8, "ddp"), (12, "fsdp")):
            config = _config(model, world, learning=own, compute={"distributed": kind})
            logged += _run(config, folder / name, steps)
        found.append(f"{name} {_rose(world.broadcast(logged))}")
    return f"{world.size} rank{'s' if world.size > 1 else ''}: {'; '.join(found)}"


def memory(folder: Path, world: World, size: str, kind: str) -> str:
    """Two steps of the longest episodes. On a CPU the peak depends on malloc, so any will pass."""
    check_known(kind, _RANKS, "there is no kind of training called")
    on_gpu = world.device.type == "cuda"
    prompt, length = (384, 512) if on_gpu else (112, 128)
    rng, model = random.Random(0), save_model(folder / "model", size, world.device)
    config = _config(
        model,
        world,
        data={"train": [{"prompt": rng.randbytes(prompt // 2).hex()} for _ in range(8)]},
        environment={"max_tokens": length - prompt, "max_length": length},
        learning={
            "problems": 8,
            "learning_rate": 1e-6,
            "lora_rank": _RANKS[kind],
        },
        compute={"bf16": None, "micro_batch_tokens": 4096 if on_gpu else 1024},
    )
    layout = choose_layout(config, Source(model), world, trains=True)
    assert layout.need
    logged: list[Metrics] = []

    def stop_before_saving(step: int, metrics: Metrics) -> None:
        logged.append(metrics)
        if step == 2:
            raise StopIteration

    with _watching_memory(world.device) as peak, suppress(StopIteration):
        train(replace(config, rubric=_noise), folder / "out", stop_before_saving)
    tokens = logged[-1]["tokens"] * config.learning.problems * config.learning.samples
    found = (
        f"peak {peak() / GIB:.2f} GiB, estimated {layout.need.peak / GIB:.2f}; "
        f"new tokens a second: {tokens / logged[-1]['time/sample']:,.0f} sampled, "
        f"{tokens / logged[-1]['time/learn']:,.0f} trained"
    )
    return _expect(abs(layout.need.peak / peak() - 1) <= 0.2 or not on_gpu, found)


def vllm(folder: Path, world: World, way: str, gpus: str | None = None) -> str:
    config = _config(
        save_model(folder / "model", "tiny", world.device),
        world,
        learning=_LORA if way == "LoRA" else {},
        sampling={"engine": "vllm", "transfer": "nccl" if gpus else "folder", "gpus": gpus},
    )
    quick = *config.sampling.command, "--enforce-eager", "--num-gpu-blocks-override", "2048"
    return _learns(
        replace(config, sampling=replace(config.sampling, command=quick)), folder / "out"
    )


CHECKS: dict[str, Callable[..., str]] = {
    check.__name__: check for check in (attention, learning, resume, fsdp, memory, vllm)
}


def _low_ids(response: str, completion_ids: list[int]) -> float:
    return fmean(token < 64 for token in completion_ids)


def _noise(response: str, completion_ids: list[int]) -> float:
    return random.Random(sum(completion_ids)).random()


def _config(model: str, world: World, **changes: dict[str, Any]) -> Config:
    tables: dict[str, dict[str, Any]] = {
        "data": {"train": [{"prompt": f"Say {word}"} for word in ("red", "green", "blue")]},
        "environment": {"max_tokens": 3, "max_length": 256},
        "sampling": {},
        "learning": {"problems": 4, "learning_rate": 3e-3},
        "compute": {"device": world.device.type, "bf16": True},
    }
    tables = {name: table | changes.get(name, {}) for name, table in tables.items()}
    return build(Config, {"model": model, "rubric": _low_ids, **tables}, "the check")


def _run(config: Config, out: Path, steps: int) -> list[Metrics]:
    logged: list[Metrics] = []
    config = replace(config, learning=replace(config.learning, steps=steps))
    train(config, out, lambda _, metrics: logged.append(metrics))
    return list(filter(None, logged))


def _learns(config: Config, out: Path) -> str:
    return _rose(_run(config, out, 12))


def _rose(logged: list[Metrics]) -> str:
    first, last = (fmean(own["reward"] for own in some) for some in (logged[:2], logged[-2:]))
    gap = max(own.get("sampler_gap", 0) for own in logged if not own.get("staleness"))
    found = f"reward {first:.2f} to {last:.2f}, sampler's gap {gap:.3f}"
    return _expect(last > first + 0.15 and gap < 0.05, found)


def _expect(holds: bool, found: str) -> str:
    if not holds:
        raise CheckError(found)
    return found


def _on_policy(model: Any, ids: list[int], start: int) -> Example:
    """An example with the model's own log-probabilities. Its gradient is added to the model's."""
    row = torch.tensor(ids, device=model.device)
    logprobs = model(row[None]).logits[0, start - 1 : -1].log_softmax(-1)
    chosen = logprobs.gather(1, row[start:, None])[:, 0]
    (-chosen.sum()).backward()
    return Example(ids, list(range(start, len(ids))), [1.0] * len(chosen), chosen.tolist())


def _gradient(model: Any) -> torch.Tensor:
    return torch.cat([weight.grad.flatten() for weight in model.parameters()]).double()


@contextmanager
def _watching_memory(device: torch.device) -> Iterator[Callable[[], float]]:
    """The most that tensors took on a GPU, or that the process grew by on a CPU."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        yield torch.cuda.max_memory_allocated
        return
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.is_set():
            sizes.append(process.memory_info().rss)
            time.sleep(0.005)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: max(sizes) - sizes[0]
    finally:
        done.set()


def main(folder: str, device: str, check: str, *arguments: str) -> None:
    result = Path(folder) / "result"
    try:
        result.write_text(CHECKS[check](Path(folder), World(device), *arguments))
    except Exception as error:
        result.write_text(f"{type(error).__name__}: {error}".partition("\n")[0], errors="replace")
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
