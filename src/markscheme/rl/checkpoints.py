"""Checkpoints that appear whole or not at all, and from which a run goes on exactly."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any

import torch

from markscheme.rl.config import Config
from markscheme.rl.learning.learner import Learner
from markscheme.scoring.fingerprint import is_default, stored_text
from markscheme.types import SetupError

FORMAT_VERSION = 1
_MAY_CHANGE = re.compile(
    r"folder|logging\.|learning\.(steps|learning_rate)|compute\.(?!distributed)|sampling\.(?!temperature)"
    r"|environment\.(max_live|step_timeout)"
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
        if changed := list(_changed(config, state["config"])):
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


def _described(config: Config) -> dict[str, str]:
    return {name: _text(value) for name, _, value in _deciding(config)}


def _changed(config: Config, stored: dict[str, str]) -> Iterator[str]:
    """An option that the checkpoint does not know was at its default, in effect."""
    for name, field, value in _deciding(config):
        same = stored[name] == _text(value) if name in stored else is_default(field, value)
        if not same:
            yield name


def _text(value: object) -> str:
    return stored_text(value)[:2000]


def _deciding(settings: Any, prefix: str = "") -> Iterator[tuple[str, Field[Any], object]]:
    """The settings that decide what is learned, by their dotted names."""
    for field in fields(settings):
        # A custom environment may be a dataclass itself, whose fields need have no value yet.
        name, value = prefix + field.name, getattr(settings, field.name, None)
        if is_dataclass(value) and name != "rubric":
            yield from _deciding(value, f"{name}.")
        elif not _MAY_CHANGE.match(name):
            yield name, field, value
