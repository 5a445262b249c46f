"""Which checks suit this machine, and running each where a crash or a hang costs only itself."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import torch

from markscheme.rl.learning.world import World
from markscheme.rl.samplers.vllm_server import find_program

_SECONDS = 470
_TORCHRUN = "-m torch.distributed.run --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
_OFFLINE = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}


class Outcome(NamedTuple):
    check: str
    status: Literal["passed", "failed", "skipped"]
    found: str


def describe_machine(world: World) -> str:
    import transformers

    devices = "no GPU, so this says nothing of CUDA"
    if world.device.type == "cuda":
        devices = f"{torch.cuda.device_count()} x {torch.cuda.get_device_name()}"
    return f"torch {torch.__version__}, transformers {transformers.__version__}, {devices}"


def run_checks(world: World) -> Iterator[Outcome]:
    deadline = time.monotonic() + _SECONDS
    for title, arguments in _plan(world).items():
        if isinstance(arguments, str):
            yield Outcome(title, "skipped", arguments)
        else:
            yield _run(title, [world.device.type, *arguments], deadline - time.monotonic())


def _plan(world: World) -> dict[str, list[str] | str]:
    """Each check's arguments, or why it cannot run."""
    plan: dict[str, list[str] | str] = {n: [n] for n in ("attention", "learning", "resume", "fsdp")}
    on_gpu = world.device.type == "cuda"
    small, large = ("0.5B", "1.5B") if on_gpu else ("40M", "130M")
    for size, kind in (small, "full"), (large, "full"), (large, "LoRA"):
        plan[f"memory, {size} {kind}"] = ["memory", size, kind]
    if on_gpu and world.device_memory() < 38 << 30:
        plan[f"memory, {large} full"] = "it needs a card of 40 GB"
    if not find_program("vllm"):
        return plan | {"vllm": "it is not installed"}
    plan |= {f"vllm, {way}": ["vllm", way] for way in ("folder", "LoRA")}
    if not on_gpu or torch.cuda.device_count() < 2:
        return plan | {"vllm, NCCL": "it needs two GPUs"}
    second = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")[1]
    return plan | {"vllm, NCCL": ["vllm", "NCCL", second]}


def _run(title: str, arguments: list[str], seconds: float) -> Outcome:
    if seconds <= 0:
        return Outcome(title, "failed", "there was no time left for it")
    folder, launcher = Path(tempfile.mkdtemp(prefix="markscheme-")), []
    if title == "fsdp":
        ranks = min(torch.cuda.device_count(), 2) if arguments[0] == "cuda" else 2
        launcher = [*_TORCHRUN.split(), "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    command = [
        sys.executable,
        *launcher,
        "-m",
        "markscheme.rl.doctor.checks",
        str(folder),
        *arguments,
    ]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | _OFFLINE) as process,
    ):
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            (folder / "result").write_text("it ran out of time")
        finally:
            process.terminate()
            shutil.rmtree(folder / "model", ignore_errors=True)
    result = folder / "result"
    found = result.read_text() if result.exists() else "it crashed"
    if process.returncode:
        return Outcome(title, "failed", f"{found}; see {folder / 'log'}")
    shutil.rmtree(folder)
    return Outcome(title, "passed", found)
