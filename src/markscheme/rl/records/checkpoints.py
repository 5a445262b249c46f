"""Checkpoints that appear whole or not at all, and that resume on any number of ranks."""

from __future__ import annotations

import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch.distributed.checkpoint.api import CheckpointException
from torch.distributed.checkpoint.state_dict_loader import load as load_shards
from torch.distributed.checkpoint.state_dict_saver import save as save_shards

from markscheme.rl.batches import Progress
from markscheme.rl.config import Config
from markscheme.rl.learning.learner import Learner
from markscheme.rl.learning.sharding import sliced_like
from markscheme.rl.learning.world import World
from markscheme.rl.records.origin import keep_origin
from markscheme.rl.records.settings import changed_contents, changed_settings, fixed_settings
from markscheme.scoring.training_run import saved_checkpoints
from markscheme.types import SetupError

FORMAT_VERSION = 2


class Checkpoints:
    """Finds the last checkpoint in `out`, and refuses it if the run has changed since.

    Its `markscheme.json` holds the step, the progress through the data, the `record` that
    `describe` made, and under `config` the settings that may not change. A resumed run compares
    only `config` and `digests`. The rest tells a reader how the weights were made, and tells
    `keep_origin` one checkpoint from another.
    """

    def __init__(self, out: Path, config: Config, record: dict[str, Any] | None = None) -> None:
        self.out, self.config, self.record = out, config, record or {}
        self.latest = next(reversed(saved_checkpoints(out)), None)
        self.step, self.progress = 0, Progress(0, [])
        self._origin: str | None = None
        if self.latest is None:
            return
        with _failing_as(f"cannot read {self.latest}"):
            state = json.loads((self.latest / "markscheme.json").read_bytes())
            if state["format"] > FORMAT_VERSION:
                raise SetupError(f"{self.latest} was written by a later markscheme")
            self._check_same(state)
            self.step, self._origin = state["step"], state.get("origin")
            if state["format"] == 1:
                self.progress = Progress(self.step * config.learning.problems, [])
            else:
                self.progress = Progress(**state["progress"])

    def _check_same(self, state: dict[str, Any]) -> None:
        advice = (
            f'Use a new --out, and set model = "{self.out.resolve()}" to start from its weights'
        )
        changed = list(changed_settings(self.config, state["config"]))
        if self.record and not changed:
            changed += changed_contents(self.record["digests"], state.get("digests", {}))
            advice += f", or take that out of `digests` in {self.latest}/markscheme.json"
        if changed:
            raise SetupError(f"{self.out} holds a run with another {', '.join(changed)}. {advice}")

    def origin(self, world: World) -> str:
        """The model that the run began with, or our copy of it. Every rank must call this."""
        kept = None
        if world.is_main:
            folder = self.out / "checkpoints"
            with _failing_as(f"cannot keep the files of {self.config.model} in {folder}"):
                kept, self._origin = keep_origin(self.config.model_source, folder, self._origin)
        return world.broadcast(kept) or self.config.model

    def restore(self, learner: Learner) -> None:
        if self.latest is None:
            return
        with _failing_as(f"cannot read {self.latest}"):
            if (self.latest / "optimizer.pt").exists():
                _restore_format_1(self.latest / "optimizer.pt", learner)
            else:
                load_shards(learner.state, checkpoint_id=self.latest / "optimizer")

    def save(self, step: int, learner: Learner, progress: Progress) -> None:
        """No random state is kept, since every draw is seeded by the step that it belongs to."""
        policy, draft = learner.policy, self.out / "checkpoints/.unfinished"
        with _failing_as(f"cannot write the checkpoint of step {step}"):
            if policy.world.is_main:
                shutil.rmtree(draft, ignore_errors=True)
            policy.save(draft)
            policy.world.barrier()  # no rank writes until the old draft is gone
            save_shards(learner.state, checkpoint_id=draft / "optimizer")
            if not policy.world.is_main:
                return
            policy.tokenizer.save_pretrained(draft)
            policy.source.copy_processor(draft)
            state = {"format": FORMAT_VERSION, "step": step, "progress": asdict(progress)}
            state |= {"config": fixed_settings(self.config), "origin": self._origin, **self.record}
            (draft / "markscheme.json").write_text(json.dumps(state, indent=1))
            for path in filter(Path.is_file, draft.iterdir()):  # the shards are synced already
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        self.latest = draft.rename(draft.with_name(f"step-{step:06}"))
        for old in saved_checkpoints(self.out)[: -self.config.logging.keep_checkpoints]:
            shutil.rmtree(old.rename(draft))  # renamed first, so that no half-deleted one is found


def _restore_format_1(path: Path, learner: Learner) -> None:
    """Format 1 has one file, keyed by each weight's number or, from a sharded run, its name."""
    saved = torch.load(path, "cpu", weights_only=True, mmap=True)["state"]
    for number, (name, own) in enumerate(learner.state.items()):
        for key, tensor in (saved.get(number) or saved.get(f"model.{name}") or {}).items():
            own[key].copy_(sliced_like(own[key], tensor))


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """Each library has its own exception for a full disk or a damaged file."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "torch.distributed is (disabled|unavailable)")
            yield
    except SetupError:
        raise
    except CheckpointException as error:
        cause, _ = next(iter(error.failures.values()))
        for own in (cause, cause.__context__):  # it wraps even Ctrl-C
            if isinstance(own, KeyboardInterrupt | SystemExit):
                raise own from None
        raise SetupError(f"{message}: {cause}") from None
    except Exception as error:
        raise SetupError(f"{message}: {type(error).__name__}: {error}") from error
