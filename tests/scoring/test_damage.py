"""However a run stops, its output is whole or known to be unfinished, and nothing else is hurt."""

import errno

import pytest

from markscheme.scoring import journal, run, score_files
from markscheme.scoring.reading.sources import find_sources
from markscheme.scoring.scored import read_scored
from markscheme.types import SetupError

ROWS = [{"response": str(n % 2), "gold": "1"} for n in range(6)]


@pytest.fixture
def stopped(save, monkeypatch):
    """Scores into `out` until the disk fills, halfway through the write of that number."""
    monkeypatch.setattr(run, "_CHUNK_ROWS", 2)
    source = save(ROWS)

    def stop(out, at, killed=False, **options):
        writes = iter(range(99))

        def write(file, content):
            if next(writes) == at:
                file.write(content[: len(content) // 2])
                raise OSError(errno.ENOSPC, "No space left on device")
            file.write(content)

        with monkeypatch.context() as patch:
            patch.setattr(journal, "_write_all", write)
            if killed:
                patch.setattr(journal.Journal, "abandon", lambda self: self._log.close())
            with pytest.raises(SetupError, match="No space"):
                score_files(source, out=out, **options)
        return source

    return stop


def count(out):
    """None if it is not there, or says that it is unfinished."""
    try:
        return len(list(read_scored(find_sources([out]))))
    except SetupError as error:
        if "unfinished" in str(error) or "no such file" in str(error):
            return None
        raise


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("at", range(7))
@pytest.mark.parametrize("name", ["new.jsonl", "earlier.jsonl", "earlier.csv"])
def test_a_stop_at_any_write(save, stopped, tmp_path, name, at, killed):
    out = tmp_path / name
    if has_earlier := name.startswith("earlier"):
        score_files(save(ROWS[:1], "old.jsonl"), out=out)
        before = out.read_bytes()
    source = stopped(out, at, killed)
    assert count(out) in ((None, 1) if has_earlier else (None,))
    assert not has_earlier or out.read_bytes() == before
    assert score_files(source, out=out)["accuracy"] == 0.5
    assert count(out) == len(ROWS)
    assert not [*tmp_path.glob("*.resume"), *tmp_path.glob("*.partial")]


def test_a_restart_that_stops_at_once_leaves_no_half_output(stopped, tmp_path):
    stopped(out := tmp_path / "out.jsonl", at=5)
    stopped(out, at=1, restart=True)
    assert count(out) is None


def test_an_output_that_was_changed_is_not_resumed(stopped, tmp_path):
    source = stopped(out := tmp_path / "out.jsonl", at=5)
    out.write_bytes(out.read_bytes().replace(b'"reward": 0.0', b'"reward": 1.0'))
    with pytest.raises(SetupError, match=r"has changed .* --restart"):
        score_files(source, out=out)
    assert score_files(source, out=out, restart=True)["accuracy"] == 0.5


def test_no_input_is_taken_for_a_draft(save, tmp_path):
    source = save(ROWS, ".x.json")
    before = source.read_bytes()
    score_files(source, out=tmp_path / "x.json")
    assert source.read_bytes() == before
