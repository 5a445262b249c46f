"""Keep the model that a run began with, which stays the base of an adapter and the KL reference.

If that model is another run's checkpoint, that run may delete it, so we link or copy its files.
"""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

from markscheme.rl.learning.source import KEPT_ADAPTER, KEPT_WEIGHTS, find_source, is_checkpoint
from markscheme.types import SetupError


def keep_origin(model: str, folder: Path, stored: str | None) -> tuple[str | None, str]:
    """If `model` is a checkpoint, see that `folder` has a copy of it.

    Gives the copy's path, or None if none is needed, and a digest that identifies it. When a run
    resumes, `stored` is the digest from its start.
    """
    weights, adapter = folder / KEPT_WEIGHTS, folder / KEPT_ADAPTER
    if stored != _digest(weights, adapter):  # a new run, or the copy is lost
        source = find_source(model)
        given: list[Path | None] = [None, None]
        if is_checkpoint(Path(source.adapter or source.weights)):
            given = [Path(source.weights), Path(source.adapter) if source.adapter else None]
        if stored not in (None, _digest(*given)):
            raise SetupError(
                f"this run began from another checkpoint than {model} now stands for, and its own "
                f"copy is missing from {folder}"
            )
        _mirror(given[0], weights)
        _mirror(given[1], adapter)
    copies = (str(copy.absolute()) for copy in (adapter, weights) if is_checkpoint(copy))
    return next(copies, None), _digest(weights, adapter)


def _digest(*folders: Path | None) -> str:
    hashed = hashlib.sha256()
    for folder in folders:
        if folder and is_checkpoint(folder):
            hashed.update((folder / "markscheme.json").read_bytes())
    return hashed.hexdigest()


def _mirror(given: Path | None, kept: Path) -> None:
    """Make `kept` a copy of the checkpoint `given`, or remove an old copy if there is none."""
    if given and given.resolve() == kept.resolve():
        return
    draft = kept.with_name(".unfinished")
    shutil.rmtree(draft, ignore_errors=True)
    if is_checkpoint(kept) and not kept.is_symlink():  # from an attempt that reached no checkpoint
        shutil.rmtree(kept.rename(draft))
    if given and is_checkpoint(given):
        draft.mkdir(parents=True)
        for file in given.iterdir():
            if file.is_file() and file.name != "optimizer.pt":
                _link(file.resolve(), draft / file.name)
        draft.rename(kept)


def _link(file: Path, target: Path) -> None:
    try:
        os.link(file, target)
    except OSError:  # another disk, or one with no hard links
        shutil.copyfile(file, target)
