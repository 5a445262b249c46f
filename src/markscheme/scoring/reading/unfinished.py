"""The files that lie beside an output while it is written, and so mark it as unfinished."""

from __future__ import annotations

from pathlib import Path

from markscheme.types import SetupError


def resume_file(out: Path) -> Path:
    """It exists for as long as the run that writes `out` is unfinished."""
    return Path(f"{out.resolve()}.resume")


def partial_file(out: Path) -> Path:
    """Where rows gather as JSON Lines, if `out` is of another format or holds an earlier output."""
    return Path(f"{out.resolve()}.partial")


def check_finished(path: Path) -> None:
    out = path.with_suffix("") if path.suffix == ".partial" else path
    if resume_file(out).exists():
        raise SetupError(f"{path} is unfinished; repeat the command that wrote it")
