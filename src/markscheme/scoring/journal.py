"""Scored rows on their way to disk, with checkpoints from which a killed run goes on."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from markscheme.parsers.json_numbers import from_json
from markscheme.scoring.reading.records import Row
from markscheme.scoring.reading.unfinished import partial_file, resume_file
from markscheme.scoring.writing import check_format, convert
from markscheme.types import SetupError

FORMAT_VERSION = 1


class Journal:
    """JSON Lines are written in place. Any other format is made from them at the end.

    While the run is unfinished, OUT.resume holds its fingerprint and then a line for each chunk.
    """

    def __init__(self, out: Path, fingerprint: Row, restart: bool) -> None:
        self.out, self.log = out, resume_file(out)
        self.path = partial_file(out) if check_format(out) else out
        out.parent.mkdir(parents=True, exist_ok=True)
        self._log = self.log.open("a+b", buffering=0)
        _lock(self._log.fileno(), out)
        header = {"format": FORMAT_VERSION, **fingerprint}
        self.checkpoints = [] if restart else self._usable_checkpoints(header)
        self._rows = self.path.open("ab", buffering=0)
        self._size = self.checkpoints[-1]["bytes"] if self.checkpoints else 0
        kept = b"".join(map(_encoded, [header, *self.checkpoints]))
        self._log.truncate(len(kept) if self.checkpoints else 0)
        if not self.checkpoints:
            _write_all(self._log, kept)

    def _usable_checkpoints(self, header: Row) -> list[Row]:
        entries = []
        with suppress(ValueError):  # a torn last line
            for line in self.log.read_bytes().split(b"\n")[:-1]:
                entries.append(json.loads(line))
        size = self.path.stat().st_size if self.path.exists() else 0
        usable = [entry for entry in entries[1:] if entry["bytes"] <= size]
        if usable and (changed := [key for key in header if entries[0].get(key) != header[key]]):
            self._log.close()
            raise SetupError(
                f"{self.out} is an unfinished run with a different {' and '.join(changed)}. "
                "Repeat its command to finish it, or add --restart to discard it."
            )
        return usable

    def rows(self) -> Iterator[Row]:
        """Up to the last checkpoint."""
        with self.path.open("rb") as lines:
            while lines.tell() < self._size:
                yield from_json(lines.readline().decode())

    def append(self, lines: bytes, checkpoint: Row) -> None:
        with self._resumable():
            # Only now do a torn tail or an earlier run's rows go: a false start costs nothing.
            self._rows.truncate(self._size)
            _write_all(self._rows, lines)
            self._size += len(lines)
            _write_all(self._log, _encoded({**checkpoint, "bytes": self._size}))

    def finish(self) -> None:
        self._rows.truncate(self._size)
        if self.path != self.out:
            with self._resumable():
                convert(self.rows, self.out)
            self.path.unlink()
        self.close()
        self.log.unlink()

    def close(self) -> None:
        self._rows.close()
        self._log.close()

    def abandon(self) -> None:
        """Stop short. A run that wrote no row leaves nothing behind."""
        self.close()
        if not self._size:
            self.log.unlink(missing_ok=True)
        if self.path.exists() and not self.path.stat().st_size:
            self.path.unlink()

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
