"""The model that a run began with, which an adapter and `kl` go on needing.

If it is a checkpoint, its own run may delete it, so the new run keeps its files.
"""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

from markscheme.rl.learning.source import KEPT_ADAPTER, KEPT_WEIGHTS, find_source, is_checkpoint
from markscheme.types import SetupError


def keep_origin(model: str, folder: Path, stored: str | None) -> tuple[str | None, str]:
    """Where in `folder` it is kept, if anywhere, and a digest to store.

    `stored` is that digest if the run is being resumed, and has one.
    """
    weights, adapter = folder / KEPT_WEIGHTS, folder / KEPT_ADAPTER
    if stored != _digest(weights, adapter):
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
    kept = next((str(own.absolute()) for own in (adapter, weights) if is_checkpoint(own)), None)
    return kept, _digest(weights, adapter)


def _digest(*folders: Path | None) -> str:
    texts = (
        (own / "markscheme.json").read_bytes() for own in folders if own and is_checkpoint(own)
    )
    return hashlib.sha256(b"".join(texts)).hexdigest()


def _mirror(given: Path | None, kept: Path) -> None:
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
