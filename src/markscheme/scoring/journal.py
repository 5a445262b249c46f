"""Write scored rows as they come, with checkpoints from which a killed run resumes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.formats.flattened import KEY
from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.unfinished import partial_file, resume_file
from markscheme.scoring.writing import check_format, convert
from markscheme.types import SetupError

FORMAT_VERSION = 1


class Journal:
    """New JSON Lines are written in place. Otherwise `out` changes only at the end, all at once.

    While the run is unfinished, OUT.resume holds its fingerprint and then a line for each chunk.
    """

    def __init__(self, out: Path, fingerprint: Row, restart: bool) -> None:
        self.out, self.log, self.path = out, resume_file(out), partial_file(out)
        self._converts = check_format(out)
        holds_earlier = out.exists() and not self.log.exists()
        if not (self._converts or holds_earlier or self.path.exists()):
            self.path = out
        out.parent.mkdir(parents=True, exist_ok=True)
        if self.path != out:  # first, since a log without it would say that `out` is ours to cut
            self.path.touch()
        self._log = self.log.open("a+b", buffering=0)
        header = {"format": FORMAT_VERSION, **fingerprint}
        try:
            _lock(self._log.fileno(), out)
            self.checkpoints = [] if restart else self._usable_checkpoints(header)
            self._rows = self.path.open("ab", buffering=0)
        except BaseException:
            self._log.close()
            raise
        self._size = self.checkpoints[-1]["bytes"] if self.checkpoints else 0
        self._header = header

    def start(self) -> None:
        """Drop all that came after the last checkpoint."""
        kept = b"".join(map(_encoded, [self._header, *self.checkpoints]))
        with self._resumable():
            self._log.truncate(len(kept) if self.checkpoints else 0)
            self._rows.truncate(self._size)
            if not self.checkpoints:
                _write_all(self._log, kept)

    def _usable_checkpoints(self, header: Row) -> list[Row]:
        entries = []
        with suppress(ValueError):  # a torn last line
            for line in self.log.read_bytes().split(b"\n")[:-1]:
                entries.append(json.loads(line))
        size = self.path.stat().st_size if self.path.exists() else 0
        if not size or len(entries) < 2:
            return []
        if changed := [key for key in header if entries[0].get(key) != header[key]]:
            raise SetupError(
                f"{self.out} is an unfinished run with a different {' and '.join(changed)}. "
                "Repeat its command to finish it, or add --restart to discard it."
            )
        usable = [entry for entry in entries[1:] if entry["bytes"] <= size]
        with self.path.open("rb") as rows:
            for entry in usable:
                found = zlib.crc32(rows.read(entry["bytes"] - rows.tell()))
                if entry.get("crc", found) != found:
                    raise self._changed()
        return usable

    def _changed(self) -> SetupError:
        return SetupError(
            f"{self.path} has changed since its run stopped. Add --restart to discard it."
        )

    def rows(self) -> Iterator[Row]:
        """Up to the last checkpoint."""
        with self.path.open("rb") as lines:
            while lines.tell() < self._size:
                try:
                    row = from_json(lines.readline().decode())
                    row[KEY]["status"]
                except (ValueError, KeyError, TypeError):  # older checkpoints have no checksum
                    raise self._changed() from None
                yield row

    def append(self, lines: bytes, checkpoint: Row) -> None:
        with self._resumable():
            _write_all(self._rows, lines)
            place = {"bytes": self._size + len(lines), "crc": zlib.crc32(lines)}
            _write_all(self._log, _encoded(checkpoint | place))
            self._size += len(lines)

    def finish(self) -> None:
        self._rows.close()
        with self._resumable():
            if self._converts:
                convert(self.rows, self.out)
                self.path.unlink()
            elif self.path != self.out:
                self.path.replace(self.out.resolve())
        self.log.unlink()
        self._log.close()

    def abandon(self) -> None:
        """Close an unfinished run. One that kept no row leaves nothing behind."""
        self._rows.close()
        if not self._size:  # at no moment may the log be all that stands beside an earlier output
            in_order = (self.out, self.log) if self.path == self.out else (self.log, self.path)
            for path in in_order:
                path.unlink(missing_ok=True)
        self._log.close()

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "The rows so far are kept; repeat the command to go on."
            cause = error.strerror or error
            raise SetupError(f"cannot write {self.out}: {cause}. {advice}") from None


def _encoded(entry: Row) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def _write_all(file: FileIO, content: bytes) -> None:
    """A write to a nearly full disk can be short without failing."""
    view = memoryview(content)
    while view:
        view = view[file.write(view) :]


def _lock(descriptor: int, out: Path) -> None:
    with suppress(ImportError):  # not on Windows
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"another run is writing {out}") from None
        except OSError:
            pass  # some network file systems have no locks
