"""Start a vLLM server on this machine, and see that it ends when we do."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from shutil import which

import httpx

from markscheme.rl.learning.layout import vllm_share
from markscheme.rl.learning.policy import Policy
from markscheme.types import SetupError

# The server's parent. Its input closes when we exit or are killed, and it then ends its group.
_WATCHDOG = """
import os, signal, subprocess, sys, threading
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
threading.Thread(target=lambda: (os.read(0, 1), os.killpg(0, signal.SIGKILL)), daemon=True).start()
sys.exit(server.wait())
"""
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 512)
_TORCHRUN = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_", "TORCHELASTIC_")


class Server:
    def __init__(self, policy: Policy, log: Path, by_nccl: bool) -> None:
        settings, port = policy.config.sampling, free_port("127.0.0.1")
        self.url = f"http://127.0.0.1:{port}"
        program, *rest = (
            part.replace("{model}", policy.source.weights).replace("{port}", str(port))
            for part in settings.command
        )
        if not (found := find_program(program)):
            raise SetupError(
                f'{program} is missing. Run pip install ".[vllm]", or set sampling.url'
            )
        env = {key: value for key, value in os.environ.items() if not key.startswith(_TORCHRUN)}
        env |= {
            "VLLM_SERVER_DEV_MODE": "1",
            "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
            "VLLM_NO_USAGE_STATS": "1",
        }
        if settings.gpus:
            env["CUDA_VISIBLE_DEVICES"] = settings.gpus
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _WATCHDOG, found, *rest, *_flags(policy, by_nccl)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )
        deadline = time.monotonic() + settings.timeout
        while not self._is_up():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise SetupError(f"vLLM did not start; see {log}")
            time.sleep(1)

    def _is_up(self) -> bool:
        with suppress(httpx.HTTPError):
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        return False

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def find_program(name: str) -> str | None:
    return which(name) or which(name, path=Path(sys.executable).parent)


def free_port(host: str) -> int:
    with socket.create_server((host, 0)) as probe:
        return int(probe.getsockname()[1])


def _flags(policy: Policy, by_nccl: bool) -> list[str]:
    settings, rank = policy.config.sampling, policy.lora_rank
    # Without processed_logprobs, the log-probabilities ignore the temperature.
    flags = ["--logprobs-mode", "processed_logprobs", "--generation-config", "vllm"]
    flags += ["--max-model-len", str(policy.config.environment.max_length)]
    flags += ["--gpu-memory-utilization", str(vllm_share(settings))]
    if policy.source.is_multimodal:
        flags += ["--language-model-only"]
    # vLLM would otherwise prefer Mistral's own format to the files that we write.
    if policy.source.settings.model_type.startswith(("mistral", "ministral", "mixtral")):
        flags += ["--config-format", "hf", "--load-format", "hf", "--tokenizer-mode", "hf"]
    if by_nccl:
        flags += ["--weight-transfer-config", '{"backend": "nccl"}']
    if settings.gpus and "," in settings.gpus:
        flags += ["--tensor-parallel-size", str(settings.gpus.count(",") + 1)]
    if rank:
        allowed = next((r for r in _LORA_RANKS if r >= rank), rank)
        flags += ["--enable-lora", "--max-lora-rank", str(allowed)]
    return flags
