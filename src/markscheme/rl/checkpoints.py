"""Checkpoints that appear whole or not at all, and from which a run goes on exactly."""

from __future__ import annotations

import json
import os
import re
import shutil
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import torch

from markscheme.rl.config import Config
from markscheme.rl.learning.learner import Learner
from markscheme.settings import stable_repr
from markscheme.types import SetupError

FORMAT_VERSION = 1
_MAY_CHANGE = re.compile(
    r"folder|logging\.|learning\.(steps|learning_rate)|compute\.(?!distributed)|sampling\.(?!temperature)"
)


class Checkpoints:
    def __init__(self, out: Path, config: Config) -> None:
        self.folder, self.config = out / "checkpoints", config
        self.latest = next(reversed(self._saved()), None)
        self.step = 0
        if self.latest is None:
            return
        state = json.loads((self.latest / "markscheme.json").read_bytes())
        if state["format"] > FORMAT_VERSION:
            raise SetupError(f"{self.latest} was written by a later markscheme")
        now = _described(config)
        if changed := [
            key for key, value in state["config"].items() if now.get(key, value) != value
        ]:
            raise SetupError(
                f"{out} holds a run with another {', '.join(changed)}. Use a new --out"
            )
        self.step = state["step"]

    def restore(self, learner: Learner) -> None:
        if self.latest:
            learner.restore(torch.load(self.latest / "optimizer.pt", "cpu", weights_only=True))

    def save(self, step: int, learner: Learner) -> None:
        """No random state is kept, since every draw is seeded by the step that it belongs to."""
        policy, draft = learner.policy, self.folder / ".unfinished"
        if policy.world.is_main:
            shutil.rmtree(draft, ignore_errors=True)
        try:
            policy.save(draft)
            optimizer = learner.state()
            if not policy.world.is_main:
                return
            policy.tokenizer.save_pretrained(draft)
            torch.save(optimizer, draft / "optimizer.pt")
        except Exception as error:  # each library has its own exception for a full disk
            raise SetupError(f"cannot write the checkpoint of step {step}: {error}") from error
        state = {"format": FORMAT_VERSION, "step": step, "config": _described(self.config)}
        (draft / "markscheme.json").write_text(json.dumps(state, indent=1))
        for path in filter(Path.is_file, draft.iterdir()):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        self.latest = draft.rename(self.folder / f"step-{step:06}")
        for old in self._saved()[: -self.config.logging.keep_checkpoints]:
            shutil.rmtree(old.rename(draft))

    def _saved(self) -> list[Path]:
        return sorted(self.folder.glob("step-" + "[0-9]" * 6))


def _described(settings: Any, prefix: str = "") -> dict[str, str]:
    """The settings that decide what is learned, by their dotted names."""
    flat: dict[str, str] = {}
    for name in (prefix + field.name for field in fields(settings)):
        if is_dataclass(value := getattr(settings, name.removeprefix(prefix))) and name != "rubric":
            flat |= _described(value, f"{name}.")
        elif not _MAY_CHANGE.match(name):
            flat[name] = stable_repr(value)[:2000]
    return flat
