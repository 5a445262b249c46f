"""Lines of text from a file, whatever its compression, encoding and line endings."""

from __future__ import annotations

import codecs
import gzip
import io
from pathlib import Path
from typing import IO

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_ARCHIVES = (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Its accented letters are almost never valid UTF-8, so the two can be told apart by byte."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("markscheme.cp1252", _as_windows_1252)


def open_text(path: Path, newline: str = "") -> IO[str]:
    with path.open("rb") as file:
        magic = file.read(8)
    if magic.startswith(_OTHER_ARCHIVES):
        raise ValueError("only gzip is unpacked; unpack this into standard input")
    if magic.startswith(_OLD_WORKBOOK):
        raise ValueError("this is an Office file; save a workbook as CSV")
    opener = gzip.open if magic.startswith(b"\x1f\x8b") else open
    with opener(path, "rb") as raw:
        head = raw.read(512)
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), "")
    if not encoding and head.count(0) > len(head) / 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    errors = "strict" if encoding else "markscheme.cp1252"
    return io.TextIOWrapper(opener(path, "rb"), encoding or "utf-8-sig", errors, newline)
