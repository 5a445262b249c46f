"""A file's bytes and its text, whatever its compression and encoding."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import IO, Any

import chardet
from xopen import xopen

if sys.version_info >= (3, 14):
    from zipfile import ZipFile as ZipFile
else:  # Inspect compresses its logs with Zstandard
    from backports.zstd.zipfile import ZipFile as ZipFile

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)
"""Unicode, and the code pages of Excel. Only one is Latin: a few accents cannot tell two apart."""
_BLOCK = 1 << 11
"""Small, since one damaged byte in what chardet is shown rules out UTF-8."""


def suffix_of(name: str | PurePath) -> str:
    """The suffix that tells the format: `.csv` for `Rows.CSV.gz`."""
    path = PurePath(str(name).lower())
    return path.with_suffix("").suffix if path.suffix in COMPRESSED else path.suffix


@dataclass
class File:
    """A file on disk or in an archive, which can be opened more than once."""

    suffix: str
    open: Callable[[], IO[bytes]]

    @classmethod
    def at(cls, path: Path) -> File:
        """It is opened by descriptor, so that xopen goes by the content and not by the name."""
        return cls(suffix_of(path.name), lambda: os.fdopen(os.open(path, os.O_RDONLY), "rb"))

    def starts_with(self, magic: bytes) -> bool:
        with self.open() as raw:
            return raw.read(len(magic)) == magic

    @cached_property
    def encoding(self) -> str:
        """As chardet tells it from the first block that is not ASCII, which may come late."""
        sample = b""
        with self._unpacked("rb") as file, suppress(EOFError):  # reading will say where it ends
            blocks = iter(partial(file.read1, _BLOCK), b"")
            sample = next(blocks, b"")
            if sample.isascii():
                sample = next(filterfalse(bytes.isascii, blocks), sample)
            sample += next(blocks, b"")
        found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
        return found["encoding"] or "utf-8"

    def text(self, newline: str = "") -> AbstractContextManager[IO[str]]:
        return self._unpacked("rt", encoding=self.encoding, errors="replace", newline=newline)

    @contextmanager
    def _unpacked(self, mode: Any, **decoding: Any) -> Iterator[Any]:
        with self.open() as raw, xopen(raw, mode, threads=0, **decoding) as file:
            yield file
